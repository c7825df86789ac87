"""Small ELF, Mach-O and ar files, laid out here so that the quick tier needs no compiler."""

import io
import struct
import tarfile
import zipfile

X86_64, AARCH64 = 62, 183
RET = b"\xc3"
CPUID = b"\x0f\xa2"
SSE2 = b"\x66\x0f\xfe\xc1"  # paddd xmm0, xmm1
SSE41 = b"\x66\x0f\x38\x40\xc1"  # pmulld xmm0, xmm1
TZCNT = b"\xf3\x0f\xbc\xc1"
AVX = b"\xc5\xfc\x58\xc1"  # vaddps ymm0, ymm0, ymm1
F16C = b"\xc4\xe2\x79\x13\xc1"  # vcvtph2ps xmm0, xmm1
AVX2 = b"\xc5\xfd\xfe\xc1"  # vpaddd ymm0, ymm0, ymm1
AVX512 = b"\x62\xf1\x7c\x48\x58\xc1"  # vaddps zmm0, zmm0, zmm1

_TEXT = 0x1000
FUNCTION_SIZE = 32


def call(source, destination, offset=0):
    """A call from `offset` in function number `source` to function number `destination`."""
    return b"\xe8" + struct.pack("<i", (destination - source) * FUNCTION_SIZE - offset - 5)


def elf(
    functions=None,
    *,
    machine=X86_64,
    program=False,
    needs=(),
    imports=(),
    soname=None,
    runpath=None,
    rpath=None,
    rodata=b"",
    align=0x10000,
):
    """`functions` maps names to code. An import is a name, or (name, library, version)."""
    functions = functions or {}
    strings = bytearray(b"\0")

    def string(name):
        strings.extend(name.encode() + b"\0")
        return len(strings) - len(name.encode()) - 1

    symbols, versions, needed = [bytes(24)], [0], []
    for item in imports:
        name, *version = (item,) if isinstance(item, str) else item
        symbols.append(struct.pack("<IBBHQQ", string(name), 0x12, 0, 0, 0, 0))
        needed += [version] if version else []
        versions.append(len(needed) + 1 if version else 1)
    for index, name in enumerate(functions):
        address = _TEXT + index * FUNCTION_SIZE
        symbols.append(struct.pack("<IBBHQQ", string(name), 0x12, 0, 1, address, 0))
        versions.append(1)
    verneed = b"".join(
        struct.pack("<HHIII", 1, 1, string(library), 16, 32 * (number < len(needed)))
        + struct.pack("<IHHII", 0, 0, number + 1, string(version), 0)
        for number, (library, version) in enumerate(needed, 1)
    )
    named = [*((1, name) for name in needs), (14, soname), (29, runpath), (15, rpath)]
    tags = [(tag, string(name)) for tag, name in named if name]
    text = b"".join(code.ljust(FUNCTION_SIZE, b"\xcc") for code in functions.values())
    body = bytearray(bytes(_TEXT) + text)

    def place(data):
        body.extend(bytes(-len(body) % 8) + data)
        return len(body) - len(data)

    tags += [(6, place(b"".join(symbols))), (5, place(strings)), (10, len(strings))]
    tags += [(0x6FFFFFF0, place(struct.pack(f"<{len(versions)}H", *versions)))]
    tags += [(0x6FFFFFFE, place(verneed))] if needed else []
    tags += [(0x6FFFFFFB, 0x08000000)] if program else []
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in [*tags, (0, 0)])
    dynamic_at, rodata_at = place(dynamic), place(rodata)
    names = b"\0.text\0.rodata\0"
    sections = [(0, 0, 0, 0, 0), (1, 1, 6, _TEXT, len(text)), (7, 1, 2, rodata_at, len(rodata))]
    sections.append((0, 3, 0, place(names), len(names)))
    sections_at = place(
        b"".join(
            struct.pack("<IIQQQQ24x", name, kind, flags, at, at, size)
            for name, kind, flags, at, size in sections
        )
    )
    head = b"\x7fELF\2\1\1".ljust(16, b"\0")
    head += struct.pack("<HHIQQQI6H", 3, machine, 1, _TEXT, 64, sections_at, 0, 64, 56, 2, 64, 4, 3)
    for kind, at, size in ((1, 0, sections_at), (2, dynamic_at, len(dynamic))):
        head += struct.pack("<II6Q", kind, 5, at, at, at, size, size, align)
    return head + bytes(body[len(head) :])


def macho(arch="aarch64", *, macos=(12, 3), needs=(), rpaths=(), name=None):
    def named(kind, text, size):
        data = text.encode() + bytes(8 - len(text) % 8)
        return struct.pack("<III", kind, size + len(data), size).ljust(size, b"\0") + data

    commands = [struct.pack("<6I", 0x32, 24, 1, macos[0] << 16 | macos[1] << 8, 0, 0)]
    commands += [named(0xC, path, 24) for path in needs]
    commands += [named(0x8000001C, path, 12) for path in rpaths]
    commands += [named(0xD, name, 24)] if name else []
    cpu = {"aarch64": 0x100000C, "x86_64": 0x1000007}[arch]
    table = b"".join(commands)
    return struct.pack("<8I", 0xFEEDFACF, cpu, 0, 6, len(commands), len(table), 0, 0) + table


def universal(*slices):
    head, offset = struct.pack(">II", 0xCAFEBABE, len(slices)), 8 + 20 * len(slices)
    for data in slices:
        head += struct.pack(">5I", 0, 0, offset, len(data), 0)
        offset += len(data)
    return head + b"".join(slices)


def elf_object(name, code, machine=X86_64):
    """A relocatable object that defines one function."""
    strings = b"\0.text\0" + name.encode() + b"\0"
    symbols = bytes(24) + struct.pack("<IBBHQQ", 7, 0x12, 0, 1, 0, len(code))
    parts = [(1, 1, 6, code, 0), (0, 2, 0, symbols, 3), (0, 3, 0, strings, 0)]
    body, table = b"", bytes(64)
    for label, kind, flags, data, link in parts:
        table += struct.pack("<IIQQQQI20x", label, kind, flags, 0, 64 + len(body), len(data), link)
        body += data
    head = struct.pack("<HHIQQQI6H", 1, machine, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, 4, 3)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + head + body + table


def archive(members):
    return b"!<arch>\n" + b"".join(
        f"{name + '/':<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


def fatbin(*entries):
    """Each entry is a kind (1 for PTX, 2 for machine code) and a GPU's number."""
    body = b"".join(
        struct.pack("<HHIQ12xI32x8x", kind, 0x101, 64, 8, number) for kind, number in entries
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def tarred(members, compression="gz"):
    """A member given as text is a link to that name."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as packed:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type, entry.linkname, data = tarfile.SYMTYPE, data, b""
            entry.size = len(data)
            packed.addfile(entry, io.BytesIO(data))
    return stream.getvalue()
