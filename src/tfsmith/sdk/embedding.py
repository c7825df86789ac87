"""`--embed`: each model as an object file, and as a program that is tf-run with that inside."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.errors import UsageError
from tfsmith.base.templates import render
from tfsmith.bundle.manifest import ModelEntry
from tfsmith.provision.toolchain import Toolchain

HEADER = "include/tfsmith/embedded.h"

_TEMPLATES = Path(__file__).parent / "templates"


def symbol(name: str) -> str:
    """The C name of a model's `TfsmithEmbedded`."""
    spelt = "".join(each if each.isascii() else f"u{ord(each):04x}" for each in name)
    return "tfsmith_embedded_" + re.sub(r"\W", "_", spelt)


def program_file(model: ModelEntry) -> str:
    return f"bin/{model.name}"


def object_file(model: ModelEntry) -> str:
    return f"models/{model.name}.o"


def refuse_clashes(names: Sequence[str]) -> None:
    taken: dict[str, str] = {}
    for name in names:
        if name == "tf-run":
            problem = "would write the model tf-run over bin/tf-run"
        elif taken.setdefault(symbol(name), name) != name:
            problem = f"would call both {taken[symbol(name)]} and {name} {symbol(name)}"
        else:
            continue
        raise UsageError(f"--embed {problem}", hint=f"Rename the model {name}.")


def embed(
    toolchain: Toolchain, parts: Path, bundle: Path, models: Sequence[ModelEntry], *, objects: bool
) -> None:
    """`parts` holds tf-run as an object, and the flags that link it. `objects` are kept if set."""
    for model in models:
        name = symbol(model.name)
        with tempfile.TemporaryDirectory(dir=bundle) as scratch:
            folder = Path(scratch)
            (folder / "model.pb").symlink_to(bundle / model.file)
            render(
                _TEMPLATES / "embedded.s.j2",
                folder / "model.s",
                symbol=name,
                name=list(model.name.encode()),
                arch=toolchain.target.arch,
            )
            process.run([*toolchain.cc, "-c", "model.s"], cwd=folder)
            own = f"-Wl,--defsym=tfsmith_own_model={name}"
            link = [*toolchain.cxx, str(parts / "tf-run.o"), "model.o", own, f"@{parts / 'flags'}"]
            process.run([*link, "-o", bundle / program_file(model)], cwd=folder)
            if objects:
                (folder / "model.o").rename(bundle / object_file(model))
    if objects:
        symbols = {object_file(model): symbol(model.name) for model in models}
        render(_TEMPLATES / "embedded.h.j2", bundle / HEADER, symbols=symbols)
