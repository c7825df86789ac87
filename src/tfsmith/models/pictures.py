"""Seeded pictures, and the two file formats that TensorFlow can read but not write."""

import struct

import numpy as np

from tfsmith.models.compare import Array

_GIF_COLOURS = 128
# With 128 colours a code has eight bits, so long as the table is cleared before it fills.
_GIF_RUN = 120


def seeded_pixels(height: int, width: int, channels: int, seed: int) -> Array:
    """Waves with some grain, which a resize does not flatten as it would noise. None is zero."""
    random = np.random.RandomState(seed)
    rows, columns, _ = np.ogrid[: 1 : height * 1j, : 1 : width * 1j, :1]
    down, across, phase = random.uniform(-9, 9, (3, channels))
    waves = 128 + 100 * np.sin(rows * down + columns * across + phase)
    return np.asarray(waves + random.randint(-12, 13, waves.shape), np.uint8)


def bmp(pixels: Array) -> bytes:
    height, width, channels = pixels.shape
    rows = pixels[::-1, :, [2, 1, 0, 3][:channels] if channels > 1 else [0]].reshape(height, -1)
    # Padding is not zero, with which a .npy string cannot end.
    data = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)], constant_values=1).tobytes()
    palette = b"".join(bytes([grey] * 3 + [0]) for grey in range(256)) if channels == 1 else b""
    header = struct.pack("<IiiHH24x", 40, width, height, 1, 8 * channels) + palette
    start = 14 + len(header)
    return struct.pack("<2sI4xI", b"BM", start + len(data), start) + header + data


def gif(pixels: Array) -> bytes:
    """One frame, not compressed. Its first channel picks the colours."""
    height, width, _ = pixels.shape
    indices = (pixels[:, :, 0] // 2).tobytes()
    clear, end = bytes([_GIF_COLOURS]), bytes([_GIF_COLOURS + 1])
    runs = [clear + indices[at : at + _GIF_RUN] for at in range(0, len(indices), _GIF_RUN)]
    return b"".join(
        [
            struct.pack("<6sHHB2x", b"GIF89a", width, height, 0xF6),
            seeded_pixels(_GIF_COLOURS, 1, 3, 0).tobytes(),
            struct.pack("<c4xHHxB", b",", width, height, 7),
            *(bytes([len(block)]) + block for block in (*runs, end, b"")),
            b";",
        ]
    )
