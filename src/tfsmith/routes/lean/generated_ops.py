"""A generated class for each op. `generator` is a command that runs upstream's own here."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.files import remove_tree
from tfsmith.releases.engine.lean import Lean
from tfsmith.routes.engine.workspace import GENERATED, Workspace

_API_DEFS = "tensorflow/core/api_def/base_api"
_JAVA_API_DEFS = "tensorflow/core/api_def/java_api"
_JAVA_CORE = "tensorflow/java/src/main/java/org/tensorflow/op/core"
_FOLDER = "tensorflow/cc/ops"
_DECLARED = re.compile(r'(?:REGISTER_OP|TF_NewOpDefinitionBuilder)\(\s*"(\w+)"')


def write_cxx(generator: Sequence[str | Path], release: Lean, workspace: Workspace) -> None:
    """`tensorflow::ops`, which the C API's gradients and loops need too."""
    arguments = []
    for header, files in release.cc_ops.items():
        texts = ((workspace.tree / file).read_text(encoding="utf-8") for file in files)
        arguments += [f"{_FOLDER}/{header}", ",".join(_DECLARED.findall("".join(texts)))]
    with tempfile.TemporaryDirectory(dir=workspace.root.parent) as scratch:
        Path(scratch, _FOLDER).mkdir(parents=True)
        process.run([*generator, workspace.tree / _API_DEFS, *arguments], cwd=Path(scratch))
        for path in Path(scratch, _FOLDER).iterdir():
            workspace.write(f"{GENERATED}/{_FOLDER}/{path.name}", path.read_text(encoding="utf-8"))


def write_java(generator: Sequence[str | Path], workspace: Workspace) -> list[Path]:
    """The sources of `org.tensorflow.op`'s packages, with the three that are not generated."""
    folder = workspace.root.parent / "java-ops"
    remove_tree(folder)
    options = [f"--output_dir={folder}", f"--api_dirs={_API_DEFS},{_JAVA_API_DEFS}"]
    process.run([*generator, *options], cwd=workspace.tree)
    return sorted([*folder.rglob("*.java"), *(workspace.tree / _JAVA_CORE).glob("*.java")])
