"""What to tell the user about a finished bundle."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfsmith.bundle.manifest import Check, Manifest

GO_MODULE = "github.com/tensorflow/tensorflow"


def check_lines(checks: Sequence[Check]) -> list[str]:
    width = max((len(check.name) for check in checks), default=0)
    return [f"{check.result:8}{check.name:{width}}  {check.detail}".rstrip() for check in checks]


def go_replacement(bundle: Path) -> str:
    """The line of a go.mod that names the bundle's module, quoted only where Go itself would."""
    module = str(bundle / "go")
    if re.search(r"""[ "'`()\[\]{},]|//|/\*""", module) or not module.isprintable():
        module = json.dumps(module, ensure_ascii=False)
    return f"replace {GO_MODULE} => {module}"


def next_steps(out: Path, manifest: Manifest) -> list[str]:
    """A line for each way to use the bundle at `out`."""
    out = out.expanduser().resolve()

    def quoted(name: str = "") -> str:
        return shlex.quote(str(out / name))

    lines = []
    if manifest.models and "bin/tf-run" in manifest.files:
        model = manifest.models[0]
        named = len(model.inputs) > 1
        inputs = [f"{entry.name}=FILE.npy" if named else "FILE.npy" for entry in model.inputs]
        options = shlex.join([part for value in inputs for part in ("--input", value)])
        lines.append(f"Run it:  {quoted('bin/tf-run')} {quoted(model.file)} {options} --out DIR")
        if model.name != "tf-run" and f"bin/{model.name}" in manifest.files:
            lines.append(f"Or:      {quoted(f'bin/{model.name}')} {options} --out DIR")
    if "lib/pkgconfig/tensorflow.pc" in manifest.files:
        lines.append(f"C:       tfsmith init c {quoted()} DIR")
    if manifest.files.keys() & {"lib/pkgconfig/tensorflow.pc", "lib/pkgconfig/tensorflow_cc.pc"}:
        lines.append(f"C++:     tfsmith init cpp {quoted()} DIR")
    if "go/go.mod" in manifest.files:
        lines.append(f"Go:      tfsmith init go {quoted()} DIR")
        lines.append("Or add this line to your go.mod, and run `go mod tidy`:")
        lines.append(go_replacement(out))
    if "java/pom.xml" in manifest.files:
        files = (f"-Dfile={out / 'java/libtensorflow.jar'}", f"-DpomFile={out / 'java/pom.xml'}")
        lines.append(f"Java:    mvn install:install-file {shlex.join(files)}")
    lines += [
        f"Python:  pip install {quoted(n)}" for n in manifest.files if n.startswith("python/")
    ]
    if any(name.startswith("wheel/") for name in manifest.files):
        lines.append(f"Python:  tfsmith env {quoted()} --out DIR")
    return lines
