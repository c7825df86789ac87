"""`manifest.json`: what a bundle holds, what it was made from, and what was checked."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1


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
    file: str
    ops: tuple[str, ...]
    inputs: tuple[TensorEntry, ...]
    outputs: tuple[TensorEntry, ...]
    init: str | None = None


class SourceEntry(Stored):
    name: str
    version: str
    sha256: str


class Check(Stored):
    name: str
    result: Literal["passed", "failed", "not-run"]
    detail: str = ""


class Manifest(Stored):
    format: int = FORMAT
    tensorflow: str
    route: str
    want: tuple[str, ...] = ()
    target: dict[str, Any] = {}
    tools: dict[str, str] = {}
    sources: tuple[SourceEntry, ...] = ()
    files: dict[str, str] = {}
    models: tuple[ModelEntry, ...] = ()
    tolerance: float = 1e-4
    checks: tuple[Check, ...] = ()
