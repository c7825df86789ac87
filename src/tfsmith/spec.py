"""What the user wants, validated once. `None` and empty mean "not said"."""

from pathlib import Path
from typing import Literal

from tfsmith.datafiles import Record

Product = Literal["static", "c", "cc", "go", "java", "wheel"]


class Spec(Record):
    tf: str | None = None
    source: Path | None = None
    models: tuple[Path, ...] = ()
    signature: str | None = None
    outputs: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    samples: tuple[tuple[str | None, Path], ...] = ()
    """Input name, which may be left out when there is one input, and its `.npy` file."""
    tolerance: float = 1e-4
    allow_model_code: bool = False
    want: tuple[Product, ...] = ()
    origin: Literal["source", "wheel"] = "source"
    target: str | None = None
    cpu: str | None = None
    glibc: str | None = None
    fully_static: bool = False
    python: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    gpu_arch: tuple[str, ...] = ()
    cuda_path: Path | None = None
    cudnn_path: Path | None = None
    compiler: Path | None = None
    bazel: Path | None = None
    jobs: int | None = None
    memory: int | None = None
    """In bytes."""
    remote_cache: str | None = None
    remote_executor: str | None = None
    bazel_flags: tuple[str, ...] = ()
    offline: bool = False
    out: Path = Path("tensorflow-bundle")
