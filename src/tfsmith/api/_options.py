"""Written by scripts/generate.py from `tfsmith.spec.Spec`."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from tfsmith.api._arguments import StrPath, StrPaths


class Options(TypedDict, total=False):
    """The keywords of `plan` and `build`. `tfsmith build --help` describes them."""

    tf: str | None
    source: StrPath | None
    model: StrPaths | None
    signature: str | None
    inputs: str | Sequence[str] | None
    outputs: str | Sequence[str] | None
    ops: str | Sequence[str] | None
    sample: StrPaths | Mapping[str, StrPath] | None
    tolerance: float | str | None
    allow_model_code: bool | None
    want: str | Sequence[str] | None
    package: str | None
    embed: bool | None
    lean: bool | None
    from_: str | None
    target: StrPath | None
    cpu: str | None
    glibc: str | None
    fully_static: bool | None
    python: str | None
    cuda: str | None
    cudnn: str | None
    gpu_arch: str | Sequence[str] | None
    cuda_path: StrPath | None
    cudnn_path: StrPath | None
    compiler: StrPath | None
    bazel: StrPath | None
    no_xla: bool | None
    jobs: float | str | None
    memory: int | str | None
    remote_cache: str | None
    remote_executor: str | None
    bazel_flag: str | Sequence[str] | None
    patch: StrPaths | None
    lock: StrPath | None
    offline: bool | None
    out: StrPath | None
    config: StrPath | None
