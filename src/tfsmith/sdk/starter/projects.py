"""Writing a C, C++ or Go project that uses a bundle."""

import os
import re
import shutil
from pathlib import Path
from typing import Literal

from tfsmith.base.errors import UsageError
from tfsmith.base.templates import render
from tfsmith.bundle.manifest import Manifest, TensorEntry, read_manifest
from tfsmith.bundle.usage import GO_MODULE, go_replacement
from tfsmith.sdk.linkage import MODEL_HEADER, Libraries, install_model_header
from tfsmith.sdk.starter.sample import DATA_TYPES, Sample, identity_sample, model_sample, to_raw

Language = Literal["c", "cpp", "go"]

_TEMPLATES = Path(__file__).parent / "templates"
_REQUIREMENT = re.compile(r"\S+/\S+ v\d\S*")
_PRODUCTS = {"c": "c", "cpp": "cc", "go": "go"}


def languages(bundle: Path) -> list[Language]:
    offered: dict[Language, str] = {
        "c": "lib/pkgconfig/tensorflow.pc",
        "cpp": "lib/pkgconfig/tensorflow_cc.pc",
        "go": "go/go.mod",
    }
    return [language for language, sign in offered.items() if (bundle / sign).exists()]


def builds_graphs(manifest: Manifest, language: Language) -> bool:
    """Whether the project makes its own graph, which takes a library with all of TensorFlow."""
    return manifest.route != "trimmed" and language != "c"


def create_project(language: Language, bundle: Path, folder: Path, model: str | None) -> None:
    """`tfsmith init`: check the request, then write the project into a new or empty folder."""
    manifest = read_manifest(bundle)
    offered = languages(bundle)
    if language not in offered and not (language == "cpp" and "c" in offered):
        raise UsageError(
            f"{bundle} was built without `{_PRODUCTS[language]}`",
            hint=f"Build it again with --want {','.join([*manifest.want, _PRODUCTS[language]])}.",
        )
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder", hint="Name a new folder.")
    bundle = bundle.resolve()
    sample = _chosen_sample(bundle, manifest, model, language)
    write_project(language, bundle, manifest, sample, folder.resolve())


def write_project(
    language: Language, bundle: Path, manifest: Manifest, sample: Sample, folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    has_cxx_api = "cpp" in languages(bundle)
    uses_header = language == "c" or (language == "cpp" and not has_cxx_api)
    own_graph = builds_graphs(manifest, language) and not uses_header
    suffix = {"c": "c", "cpp": "cc", "go": "go"}[language]
    program = f"{'graph' if own_graph else 'model'}.{suffix}"
    if uses_header and language == "cpp":
        program = "header.cc"
    if uses_header and not (bundle / "include" / MODEL_HEADER).exists():  # An older bundle.
        install_model_header(folder)
    shutil.copyfile(_TEMPLATES / language / program, folder / f"main.{suffix}")
    if not own_graph:
        _write_sample(sample, folder / ("sample.go" if language == "go" else "sample.h"))
    if language == "go":
        _write_go_module(bundle, folder)
    else:
        render(
            _TEMPLATES / language / "CMakeLists.txt.j2",
            folder / "CMakeLists.txt",
            bundle=_cmake_literal(bundle),
            libraries=Libraries.of(bundle),
            has_cxx_api=has_cxx_api,
        )


def _write_go_module(bundle: Path, folder: Path) -> None:
    """As `go mod tidy` would leave it: with protobuf only if the bindings' own package needs it."""
    sources = (path.read_text("utf-8") for path in (bundle / "go/tensorflow/go").glob("*.go"))
    uses_protobuf = any('/protobuf/proto"' in text for text in sources)
    required = _REQUIREMENT.findall((bundle / "go/go.mod").read_text()) if uses_protobuf else []
    replacement = go_replacement(bundle)
    if re.search(r"\s", str(bundle)):  # `go mod vendor` writes such a path, and cannot read it.
        (folder / "_tensorflow").symlink_to(bundle / "go")
        replacement = f"replace {GO_MODULE} => ./_tensorflow"
    render(
        _TEMPLATES / "go/go.mod.j2",
        folder / "go.mod",
        indirect=required,
        replacement=replacement,
    )
    if required:
        shutil.copyfile(bundle / "go/go.sum", folder / "go.sum")


def literal(text: str | Path) -> str:
    """A string literal that means the same bytes in C, C++ and Go."""
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in _bytes(text))
    return f'"{"".join(plain)}"'


def _bytes(text: str | Path) -> bytes:
    return str(text).encode(errors="surrogateescape")


def _cmake_literal(path: Path) -> str:
    return '"' + "".join(f"\\{c}" if c in '\\"$' else c for c in str(path)) + '"'


def _chosen_sample(
    bundle: Path, manifest: Manifest, name: str | None, language: Language
) -> Sample:
    candidates = [model for model in manifest.models if name in (None, model.name)]
    if name and not candidates:
        names = ", ".join(model.name for model in manifest.models) or "none"
        raise UsageError(f"{bundle} has no model {name}", hint=f"Its models: {names}.")
    if not candidates:
        return identity_sample()
    for model in candidates:
        if sample := model_sample(bundle, model, language):
            return sample
    raise UsageError(
        f"{bundle} holds no inputs for {candidates[0].name} that a {language} starter can read",
        hint="Build it again with --sample NAME=FILE.npy; docs/reference/sdk.md has the types.",
    )


def _write_sample(sample: Sample, destination: Path) -> None:
    data = destination.parent / "sample"
    data.mkdir(exist_ok=True)
    graph = sample.graph
    if isinstance(graph, bytes):
        (data / sample.model.file).write_bytes(graph)
        graph = data / sample.model.file
    inputs = []
    for number, entry in enumerate(sample.model.inputs):
        array, file = sample.inputs[entry.name], data / f"input-{number}.bin"
        file.write_bytes(to_raw(array, entry.dtype))
        inputs.append(_described(entry) | {"shape": array.shape, "file": literal(file)})
    render(
        _TEMPLATES / f"{destination.name}.j2",
        destination,
        model=literal(graph),
        init=literal(sample.model.init or ""),
        inputs=inputs,
        outputs=[_described(entry) for entry in sample.model.outputs],
        rank=max([1, *(array.ndim for array in sample.inputs.values())]),
    )


def _described(entry: TensorEntry) -> dict[str, object]:
    node, _, index = entry.tensor.partition(":")
    return {
        "name": literal(entry.name),
        "node": literal(node),
        "index": int(index) if index.isdecimal() else 0,
        "dtype": entry.dtype,
        "number": DATA_TYPES[entry.dtype],
    }
