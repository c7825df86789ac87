"""Lock files: a build's request, its inputs' digests, and the exact packages that it used."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints, ValidationError

from tfsmith.context import Context
from tfsmith.datafiles import Record
from tfsmith.digests import file_digest, tree_digest
from tfsmith.errors import UsageError
from tfsmith.pins import Pins
from tfsmith.planning.plan import Plan
from tfsmith.settings import check_format, option_values, validated_settings
from tfsmith.spec import OPTION_OF, Spec
from tfsmith.text import read_text

FORMAT = 1

_SIZE_LIMIT = 16 << 20
_START_AFRESH = "Delete the lock file, or name another, to have a new one written."
# These change how a build runs or where it lands, and not what it makes.
_UNLOCKED = ("jobs", "memory", "remote_cache", "remote_executor", "offline", "out", "lock")
# Consent to run a model's code has to be given each time, by whoever runs the build.
_LOCKED = tuple(name for name in OPTION_OF if name not in (*_UNLOCKED, "allow_model_code"))


class Lock(Record):
    format: int = FORMAT
    request: dict[str, Any]
    """Settings as `tfsmith.toml` has them. Paths are relative to the lock file."""
    plan: dict[str, Any]
    pins: dict[Annotated[str, StringConstraints(pattern=r"^\w[^/\x00]*$")], tuple[str, ...]]
    """Each pin's lines."""


def with_locked_request(spec: Spec) -> Spec:
    """What `spec` leaves unsaid comes from its lock file, so `--lock` alone repeats a build."""
    if not (spec.lock and spec.lock.exists()):
        return spec
    locked = validated_settings(_read(spec.lock).request, spec.lock)
    return spec.but(
        **{f: value for f, value in locked.items() if f in _LOCKED and not spec.said(f)}
    )


def check_against_lock(spec: Spec, plan: Plan) -> None:
    """Refuse, as a build would, a plan that differs from an existing lock file."""
    if spec.lock and spec.lock.exists():
        _require_same(spec.lock, _read(spec.lock).plan, _essence(spec, plan))


@contextmanager
def locking(context: Context, spec: Spec, plan: Plan) -> Iterator[Context]:
    """A context that obeys the lock file. If there is none yet, a build that succeeds writes it."""
    if spec.lock is None:
        yield context
        return
    if spec.lock.exists():
        lock = _read(spec.lock)
        _require_same(spec.lock, lock.plan, _essence(spec, plan))
        pins = Pins({name: "\n".join(lines) for name, lines in lock.pins.items()})
        yield replace(context, pins=pins)
        if fresh := sorted(pins.used.keys() - pins.locked.keys()):
            context.reporter.warn(f"{spec.lock} has no pins for {', '.join(fresh)}")
        return
    if not os.access(spec.lock.parent, os.W_OK) or not spec.lock.parent.is_dir():
        raise UsageError(
            f"--lock: cannot write in {spec.lock.parent}", hint="Choose a folder that exists."
        )
    pins, essence = Pins(), _essence(spec, plan)
    yield replace(context, pins=pins)
    lines = {name: tuple(text.split("\n")) for name, text in sorted(pins.used.items())}
    _write(
        spec.lock, Lock(request=_request(spec, plan, spec.lock.parent), plan=essence, pins=lines)
    )
    context.reporter.note(f"Wrote {spec.lock}")


def _request(spec: Spec, plan: Plan, folder: Path) -> dict[str, Any]:
    """With what would otherwise depend on the day or the machine made explicit."""

    def relative(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(relative, value))
        if isinstance(value, Path) and not value.is_absolute():
            return Path(os.path.relpath(value, folder))
        return value

    target = spec.target or plan.target.platform
    if Path(target).is_file():
        target = str(relative(Path(target)))
    cpu = plan.target.cpu if spec.cpu else None
    spec = spec.but(tf=plan.tensorflow, want=plan.want, target=target, cpu=cpu)
    request: dict[str, Any] = {}
    for field in filter(spec.said, _LOCKED):
        value = getattr(spec, field)
        texts = option_values(field, relative(value))
        request[OPTION_OF[field]] = value is True or (texts if type(value) is tuple else texts[0])
    return request


def _essence(spec: Spec, plan: Plan) -> dict[str, Any]:
    """All that decides the result. Files count by their contents, so they may move."""
    target = plan.target
    essence = {
        "tensorflow": plan.tensorflow,
        "route": plan.route,
        "want": plan.want,
        "target": [target.platform, target.cpu, target.libc, target.glibc],
        "fully-static": plan.fully_static,
        **plan.tools,
        **{
            OPTION_OF[field]: getattr(spec, field)
            for field in ("signature", "outputs", "ops", "no_xla", "bazel_flags", "cuda")
            if field not in plan.tools
        },
        "model": [_digest(path) for path in spec.models],
        "patch": [_digest(path) for path in spec.patches],
        "sample": [[name, _digest(path)] for name, path in spec.samples],
    }
    plain: dict[str, Any] = json.loads(json.dumps(essence))
    return {name: value for name, value in plain.items() if value}


def _digest(path: Path) -> str:
    return tree_digest(path) if path.is_dir() else file_digest(path)


def _require_same(path: Path, locked: dict[str, Any], found: dict[str, Any]) -> None:
    differences = [
        f"\n  {name}: {json.dumps(locked.get(name))} is locked, not {json.dumps(found.get(name))}"
        for name in locked | found
        if locked.get(name) != found.get(name)
    ]
    if differences:
        raise UsageError(f"{path} is for another build:{''.join(differences)}", hint=_START_AFRESH)


def _read(path: Path) -> Lock:
    try:
        document = json.loads(read_text(path, limit=_SIZE_LIMIT))
        if isinstance(document, dict):
            check_format(path, document.get("format"), FORMAT)
        return Lock.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise UsageError(f"{path} is not a tfsmith lock file: {problem}", hint=_START_AFRESH)


def _write(path: Path, lock: Lock) -> None:
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(lock.model_dump(), indent=2) + "\n")
    partial.replace(path)
