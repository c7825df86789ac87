"""Which kernels a lean build keeps for `--model` and `--ops`."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base.errors import UsageError
from tfsmith.models.official import releases
from tfsmith.models.prepare import PreparedModel
from tfsmith.models.recognise import recognise
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import Toolchain
from tfsmith.releases.engine import expand_braces, load_release
from tfsmith.releases.engine.lean import Lean, load_lean, load_parts
from tfsmith.routes.engine.dtypes import BY_NUMBER, numbers
from tfsmith.routes.engine.index import Index, Kernel, load_index
from tfsmith.routes.engine.selection import BASIC_TYPES, Choice, parse_ops
from tfsmith.spec import Spec

_STORED_OPS = Path(__file__).with_name("stored_ops.py")
_ALWAYS_TYPES = BASIC_TYPES | numbers(["string", "resource", "variant"])


@dataclass(frozen=True)
class Wanted:
    ops: tuple[str, ...]
    optional_ops: tuple[str, ...]
    """In a model's file, but not needed for its outputs."""
    types: tuple[int, ...]


def wanted_by(context: Context, spec: Spec, models: Sequence[PreparedModel]) -> Wanted | None:
    """None for every kernel. Python loads a model as it was saved, and not as it was optimised."""
    if not (models or spec.ops):
        return None
    needs, named_types = parse_ops(spec.ops)
    ops = {need.op for need in needs} | {use.op for model in models for use in model.uses}
    types = _ALWAYS_TYPES.union(named_types, *(model.dtypes for model in models))
    stored: set[str] = set()
    for file in map(recognise, spec.models):
        if file.format.kind in ("keras", "h5"):
            context.reporter.warn(
                f"{file.name}: the build holds the kernels of its graph in models/, and Keras "
                "needs more to load the file. Give a SavedModel, or add them with --ops."
            )
            continue
        found = json.loads(
            releases().runtime.run(context, _STORED_OPS, file.path, file.format.kind)
        )
        stored.update(found["ops"])
        types = types.union(found["types"])
    return Wanted(tuple(sorted(ops)), tuple(sorted(stored)), tuple(sorted(types)))


def kernel_index(context: Context, tree: Path, version: str, toolchain: Toolchain) -> Index:
    lean, parts = load_lean(version), load_parts(version).parts.values()
    files = [x for part in parts if part.kernels for b in part.batches for x in part.paths(b)]
    settings = {
        "defines": lean.defines,
        "third_party": lean.third_party,
        "not_indexed": f"^(?!(?:{'|'.join(map(re.escape, files))})$)",
        "portable_groups": (),
    }
    index = load_index(context, tree, load_release(version).model_copy(update=settings), toolchain)
    # All these files compile. The index takes a header beside one of them for a missing one.
    whole = {name: file.model_copy(update={"missing": ()}) for name, file in index.files.items()}
    return index.model_copy(update={"files": whole})


def choose(index: Index, release: Lean, wanted: Wanted, selector: str) -> Choice:
    kernels: dict[str, list[tuple[str, Kernel]]] = defaultdict(list)
    for file, facts in index.files.items():
        for kernel in facts.kernels:
            kernels[kernel.op].append((file, kernel))
    built_in = _expanded(release.built_in)
    if lacking := [op for op in wanted.ops if op not in kernels and op not in built_in]:
        raise UsageError(
            f"a lean build of chosen kernels has none for {', '.join(lacking)}",
            hint="Leave out --model and --ops, for every kernel. XLA's ops need the full route.",
        )
    ops = {*wanted.ops, *wanted.optional_ops, *_expanded(release.always)}
    ops |= {release.fused[op] for op in ops & release.fused.keys()}
    # The runtime is shared with whole builds, so what it calls must exist in every type.
    choice = Choice(frozenset(BY_NUMBER), selector, ops & {*kernels, *built_in})
    for op in ops:
        fitting = [each for each in kernels[op] if set(each[1].types.values()) <= set(wanted.types)]
        # An op such as FFT takes none of the usual types.
        for file, kernel in fitting or kernels[op]:
            choice.keep(file, kernel.text)
    return choice


def _expanded(patterns: Sequence[str]) -> set[str]:
    return {name for pattern in patterns for name in expand_braces(pattern)}
