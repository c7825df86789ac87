"""Models made ready for a trimmed build, and kept in the cache by their content."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfsmith.base.datafiles import Record
from tfsmith.base.digests import cache_key, code_digest, file_digest
from tfsmith.base.errors import TfsmithError, UsageError
from tfsmith.base.files import remove_tree
from tfsmith.bundle.manifest import ModelEntry
from tfsmith.models import batch, job, names
from tfsmith.models.journal import Journal
from tfsmith.models.official import releases
from tfsmith.models.problems import Problem, Refused
from tfsmith.models.recognise import ModelFile, recognise
from tfsmith.models.seeded import read_sample
from tfsmith.provision.context import Context
from tfsmith.spec import Spec

_KIND = "models"
_WORKER = "tfsmith.models.worker.__main__"


class OpUse(Record):
    """An op, and the `DataType` numbers in each of its type attributes, defaults included."""

    op: str
    types: dict[str, list[int]]
    encoding: str = ""
    """Of the text that it reads, if it has an attribute for that."""


@dataclass(frozen=True)
class PreparedModel:
    entry: ModelEntry
    graph: Path
    uses: tuple[OpUse, ...]
    """The distinct nodes of the graph and its function library."""
    dtypes: tuple[int, ...]
    """The `DataType` number of every tensor type in it."""
    checks: Path
    """The inputs to verify it with, and official TensorFlow's outputs for them."""
    warnings: tuple[str, ...]
    used_options: frozenset[str]
    signatures: tuple[str, ...]
    obstacles: tuple[Problem, ...]
    """Its ops that official TensorFlow has and a trimmed build cannot hold."""


@dataclass(frozen=True)
class _Request:
    name: str
    file: ModelFile
    job: job.Job
    key: str


def prepare_models(context: Context, spec: Spec, *, trimmed: bool = True) -> list[PreparedModel]:
    """Freeze, optimise and check each of `spec.models`. Raises the first model's failure."""
    prepared = []
    for path, outcome in zip(spec.models, prepare_each(context, spec), strict=True):
        if isinstance(outcome, TfsmithError):
            raise outcome
        if outcome.obstacles and trimmed and not spec.source:  # That may have more kernels.
            raise Refused(outcome.obstacles, subject=f"{path}: ")
        prepared.append(outcome)
    _refuse_unused_options(spec, prepared)
    for model in prepared:
        for warning in model.warnings:
            context.reporter.warn(f"{model.entry.name}: {warning}")
    return prepared


def prepare_each(context: Context, spec: Spec) -> list[PreparedModel | TfsmithError]:
    """Like `prepare_models`, but a model that TensorFlow fails on does not stop the others."""
    requests = _requests(spec)
    missing = {r.key: r for r in requests if not context.cache.find(_KIND, r.key)}
    made = _fill_cache(context, missing) if missing else {}
    outcomes = (made.get(r.key, context.cache.folder(_KIND) / r.key) for r in requests)
    return [
        _load(outcome, request)
        if isinstance(outcome, Path)
        else batch.failure(outcome, request.file.path)
        for outcome, request in zip(outcomes, requests, strict=True)
    ]


def install_models(prepared: Sequence[PreparedModel], staging: Path) -> None:
    for model in prepared:
        (staging / model.entry.file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(model.graph, staging / model.entry.file)
        shutil.copytree(model.checks, staging / job.CHECKS / model.entry.name, dirs_exist_ok=True)


def _requests(spec: Spec) -> list[_Request]:
    files = [recognise(path) for path in spec.models]
    for _, sample in spec.samples:
        read_sample(sample)
    requests = []
    for file, name in zip(files, names.model_names(file.name for file in files), strict=True):
        samples = {
            _unqualified(key or "", name): str(path.absolute()) for key, path in spec.samples
        }
        wanted = job.Job(
            path=str(file.path.absolute()),
            kind=file.format.kind,
            signature=spec.signature,
            inputs=[_unqualified(each, name) for each in spec.inputs],
            outputs=[_unqualified(output, name) for output in spec.outputs],
            samples=samples,
            alone=len(files) == 1
            or not spec.given_options("signature", "inputs", "outputs", "samples"),
            tolerance=spec.tolerance,
            allow_model_code=spec.allow_model_code,
        )
        digests = {key: file_digest(Path(path)) for key, path in samples.items()}
        content = replace(wanted, path=file.digest(), samples=digests)
        requests.append(
            _Request(name, file, wanted, cache_key(vars(content), code_digest(_WORKER)))
        )
    return requests


def _unqualified(option: str, model: str) -> str:
    """`MODEL:NAME` means `NAME` to that model, and nothing to the others."""
    name = option.removeprefix(f"{model}:")
    return option if name.isdecimal() else name  # `node:1` may be a node with the model's name.


def _fill_cache(context: Context, requests: Mapping[str, _Request]) -> dict[str, Any]:
    """For each request, its entry in the cache, or what the worker said of its failure."""
    made = {}
    name = cache_key(sorted(requests))
    scratch = context.cache.folder("scratch") / f"models-{name}"
    with context.cache.lock(scratch.name):
        remove_tree(scratch)
        # Another build may have done the work while we waited for the lock.
        todo = {scratch / k: r for k, r in requests.items() if not context.cache.has(_KIND, k)}
        try:
            for folder, request in todo.items():
                folder.mkdir(parents=True)
                request.job.write(folder)
            batch.work(context, {f: releases().reader_of(r.file.format) for f, r in todo.items()})
        finally:
            # After Ctrl-C too, so that the models already done are not done again.
            for folder, request in todo.items():
                if (folder / job.FAILURE).exists():
                    made[request.key] = job.read_json(folder / job.FAILURE)
                elif (folder / job.RESULT).exists():
                    made[request.key] = _keep(context, folder, request.key)
            remove_tree(scratch)
    return made


def _keep(context: Context, folder: Path, key: str) -> Path:
    def fill(entry: Path) -> None:
        for name in (job.GRAPH, job.CHECKS, job.RESULT):
            shutil.move(folder / name, entry / name)

    if not (journal := Journal(folder)).is_repeatable:
        key = cache_key(key, journal.deaths)  # Not where the next build looks, so it tries again.
    return context.cache.entry(_KIND, key, fill)


def _load(folder: Path, request: _Request) -> PreparedModel:
    result = job.read_json(folder / job.RESULT)
    uses = tuple(OpUse(**use) for use in result["uses"])
    entry = ModelEntry(
        name=request.name,
        file=f"models/{request.name}.pb",
        ops=tuple(sorted({use.op for use in uses})),
        inputs=result["inputs"],
        outputs=result["outputs"],
        init=result["init"],
    )
    return PreparedModel(
        entry,
        folder / job.GRAPH,
        uses,
        tuple(result["dtypes"]),
        folder / job.CHECKS,
        tuple(result["warnings"]),
        frozenset(result["used_options"]),
        tuple(result["signatures"]),
        tuple(Problem(**each) for each in result["obstacles"]),
    )


def _refuse_unused_options(spec: Spec, prepared: Sequence[PreparedModel]) -> None:
    """With several models, each takes the options that it knows. Some model must take each."""
    options = [("--inputs", name) for name in spec.inputs]
    options += [("--outputs", name) for name in spec.outputs]
    options += [("--sample", name or "") for name, _ in spec.samples]
    options += [("--signature", spec.signature)] if spec.signature else []
    for flag, value in options if prepared else ():
        if not any(
            f"{flag} {_unqualified(value, model.entry.name)}" in model.used_options
            for model in prepared
        ):
            raise UsageError(
                f"{flag} {value or 'with no name'} fits none of the models",
                hint="Build with one model to have its names listed.",
            )
