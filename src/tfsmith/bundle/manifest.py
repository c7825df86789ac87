"""`manifest.json`: what a bundle holds, what it was made from, and what was checked."""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, with_config
from typing_extensions import TypedDict

from tfsmith.base.errors import UsageError, refuse_newer_format
from tfsmith.base.text import read_text
from tfsmith.targets.target import Architecture, CpuLevel, OperatingSystem, Target

FORMAT = 1
MANIFEST = "manifest.json"

_SIZE_LIMIT = 32 << 20
_REBUILD = "Restore the file, or build the bundle again into a new folder."


def _inside_bundle(name: str) -> str:
    if "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise ValueError(f"{name!r} is not a path inside the bundle")
    return name


BundlePath = Annotated[str, AfterValidator(_inside_bundle)]
_T = TypeVar("_T")
RouteFact = Annotated[_T | None, Field(exclude_if=lambda value: value is None)]
"""A key that only some routes write."""


class Stored(BaseModel):
    """Keys that a later release added are kept, so that reading and rewriting loses nothing."""

    model_config = ConfigDict(frozen=True, extra="allow")


class TensorEntry(Stored):
    name: str
    tensor: str
    dtype: str
    shape: tuple[int | None, ...] | None
    """`None` for a size or a rank that is not fixed."""


class ModelEntry(Stored):
    name: str
    file: BundlePath
    ops: tuple[str, ...]
    inputs: tuple[TensorEntry, ...]
    outputs: tuple[TensorEntry, ...]
    init: str | None = None

    @property
    def saved_model(self) -> str:
        """Where `--want savedmodel` puts it."""
        return f"{self.file.removesuffix('.pb')}/saved_model.pb"


class SourceEntry(Stored):
    name: str
    version: str
    sha256: str


class Check(Stored):
    name: str
    result: Literal["passed", "failed", "not-run"]
    detail: str = ""


@with_config(extra="allow")
class TargetEntry(TypedDict, total=False):
    """The keys of a `Target` that are known, and how the program was linked."""

    name: str
    os: OperatingSystem
    arch: Architecture
    cpu: CpuLevel
    libc: str | None
    glibc: str | None
    cpu_features: list[str] | None
    cpu_assumed: bool
    glibcxx: str | None
    cxxabi: str | None
    macos: str | None
    page_size: int | None
    cuda: str | None
    cudnn: str | None
    gpu_archs: list[str] | None
    driver: str | None
    fully_static: bool


class Manifest(Stored):
    format: int = FORMAT
    tensorflow: str
    route: str
    want: tuple[str, ...] = ()
    target: TargetEntry = {}
    tools: dict[str, str] = {}
    sources: tuple[SourceEntry, ...] = ()
    files: dict[BundlePath, str] = {}
    models: tuple[ModelEntry, ...] = ()
    tolerance: float = 1e-4
    checks: tuple[Check, ...] = ()
    ops: RouteFact[list[str]] = None
    """The ops that have a kernel, where some were left out."""
    dtypes: RouteFact[list[str]] = None
    sizes: RouteFact[dict[str, int]] = None
    """Bytes of code, by the part that they came from."""
    compiling: RouteFact[dict[str, int]] = None
    """The compilers' processor `seconds`, summed over all objects, and their `largest_process`."""
    generated_python: RouteFact[str] = None
    """Where a wheel's generated Python files came from, if this build did not generate them."""
    cuda_libraries: RouteFact[list[str]] = None
    """The folders, outside the bundle, of the CUDA that it was built against."""

    def built_for(self) -> Target:
        known = {key: value for key, value in self.target.items() if key in Target.model_fields}
        try:
            return Target.model_validate(known)
        except ValidationError as error:
            raise UsageError(
                f"the target in {MANIFEST} is damaged: {_first_problem(error)}", hint=_REBUILD
            ) from error


def read_manifest(bundle: Path) -> Manifest:
    path = bundle / MANIFEST
    if not path.is_file():
        reason = f"it has no {MANIFEST}" if bundle.is_dir() else "there is no such folder"
        raise UsageError(
            f"{bundle} is not a bundle: {reason}",
            hint="Name the folder that `tfsmith build --out` wrote.",
        )
    try:
        document = json.loads(read_text(path, limit=_SIZE_LIMIT))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}", hint=_REBUILD) from error
    stated = document.get("format") if isinstance(document, dict) else None
    if type(stated) is not int or stated < 1:
        raise UsageError(f"{path} is not a tfsmith manifest: it has no format", hint=_REBUILD)
    refuse_newer_format(path, stated, FORMAT)
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise UsageError(f"{path} is damaged: {_first_problem(error)}", hint=_REBUILD) from error


def write_manifest(bundle: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest.model_dump(mode="json"), indent=2)
    (bundle / MANIFEST).write_text(text + "\n", encoding="utf-8")


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
