"""Models that were not written for tfsmith, put into one bundle, and a table of how each fared.

    cd tests && python -m support.outside [--prepare-only] [--no-keras] [--out BUNDLE]

The page goes to standard output, and each model's row to standard error.
`--prepare-only` stops before anything is compiled. `--no-keras` keeps only TensorFlow's own.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.cli import TFSMITH
from support.zoo import pretrained, written_by

from tfsmith.base.errors import TfsmithError
from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.official import releases
from tfsmith.models.prepare import prepare_each
from tfsmith.models.recognise import recognise
from tfsmith.provision.context import Context
from tfsmith.provision.sources import tensorflow_source
from tfsmith.spec import Spec
from tfsmith.verify.models import check_name

# The Keras that writes it, its file (a SavedModel if there is no extension), and the image's side.
APPLICATIONS = (
    (2, "MobileNet.h5", 64),
    (2, "MobileNetV3Small.keras", 64),
    (2, "ResNet50V2.h5", 64),
    (2, "InceptionV3.keras", 107),
    (2, "NASNetMobile.h5", 64),
    (2, "EfficientNetB0", 64),
    (2, "RegNetX002", 64),
    (3, "MobileNetV2.h5", 64),
    (3, "VGG16.keras", 32),
    (3, "Xception.keras", 71),
    (3, "DenseNet121.keras", 64),
    (3, "EfficientNetV2B0", 64),
    (3, "ConvNeXtTiny.keras", 32),
)
PRETRAINED = {"vision": "ResNet-50", "text": "MiniLM", "speech": "Whisper"}
HEADING = """# Outside models

Models that were not written for tfsmith: each SavedModel in TensorFlow 2.14.1's source outside
`fuzz_generated`; 13 of `keras.applications`, with seeded weights, small images and no classifier;
and pretrained ResNet-50 (from JPEG bytes), all-MiniLM-L6-v2 and Whisper tiny (with its decoding
loop). They go into one bundle, with no `--sample`, and this page is written by:

```sh
cd tests && python -m support.outside{options} > ../docs/reference/outside-models.md
```

`passed`, `failed` and `not-run` are the compiled bundle's [check](models.md#verification).
"""
# What is wrong with each model that is refused. Any other refusal is a fault in tfsmith.
FAULTS_OF_THE_MODEL = (
    "has no signature",
    "weights are missing",
    "weights or assets cannot be loaded",
    "no op TRTEngineOp",
)


@dataclass
class Row:
    label: str
    path: Path
    result: str = "prepared"
    detail: str = ""
    warning: str = ""

    def refuse(self, error):
        self.result = "refused"
        self.detail = error.message.replace(f"{self.path}: ", "").replace(f"{self.path}/", "")


def outside_models(context, applications=APPLICATIONS):
    tree = tensorflow_source(context) / "tensorflow"
    folders = {path.parent for path in tree.rglob("saved_model.pb*")}
    rows = [
        Row(str(folder.relative_to(tree)), folder)
        for folder in sorted(folders)
        if "fuzz_generated" not in folder.parts
    ]
    for keras, file, size in applications:
        release = releases().runtime if keras == 2 else releases().newest
        (path,) = written_by(context, release, "applications.py", file, str(size)).values()
        rows.append(Row(f"Keras {keras} {file if '.' in file else file + ' SavedModel'}", path))
    return rows


def pretrained_models(context):
    return [
        Row(f"Pretrained {title}", pretrained(context, name) / name)
        for name, title in PRETRAINED.items()
    ]


def prepare(context, rows):
    for row in rows:
        try:
            recognise(row.path)
        except TfsmithError as error:
            row.refuse(error)
    known = [row for row in rows if row.result == "prepared"]
    outcomes = prepare_each(context, Spec(models=tuple(row.path for row in known)))
    for row, outcome in zip(known, outcomes, strict=True):
        if isinstance(outcome, TfsmithError):
            row.refuse(outcome)
        else:
            row.warning = " ".join(warning.splitlines()[0] for warning in outcome.warnings)


def build(rows, out):
    """Build one bundle of the prepared models, and give each its check. Returns its folder."""
    prepared = [row for row in rows if row.result == "prepared"]
    models = [f"--model={row.path}" for row in prepared]
    command = [*TFSMITH, "build", *models, "--want=static", f"--out={out}"]
    done = subprocess.run(command, capture_output=True, text=True)
    kept = re.search(r"The bundle is kept in (.*?)\. `", done.stderr)
    assert done.returncode == 0 or kept, done.stderr
    bundle = Path(kept[1]) if kept else out
    manifest = read_manifest(bundle)
    checks = {check.name: check for check in manifest.checks}
    for row, model in zip(prepared, manifest.models, strict=True):
        check = checks[check_name(model)]
        row.result, row.detail = check.result, check.detail
    return bundle


def table(rows):
    def cell(row):
        text = row.detail + (f" (warned: {row.warning})" if row.warning else "")
        return " ".join(text.split()).replace("|", "\\|")

    lines = [f"| `{row.label}` | {row.result} | {cell(row)} |" for row in rows]
    return "\n".join(["| Model | Result | Detail |", "|---|---|---|", *lines])


def summary(rows):
    def kind(row):
        fault = next((each for each in FAULTS_OF_THE_MODEL if each in row.detail), row.label)
        reason = "" if row.result in ("passed", "prepared") else f": {fault}"
        sources = {"Keras": "`keras.applications`", "Pretrained": "Hugging Face, pretrained"}
        source = sources.get(row.label.split()[0], "TensorFlow's source")
        return f"| {source} | {row.result}{reason} |"

    lines = [f"{cells} {count} |" for cells, count in sorted(Counter(map(kind, rows)).items())]
    if not any(row.label.startswith("Keras") for row in rows):
        lines.append(f"| `keras.applications` | not run | {len(APPLICATIONS)} |")
    return "\n".join(["| From | Result | Models |", "|---|---|---|", *lines])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prepare-only", action="store_true")
    parser.add_argument("--no-keras", action="store_true")
    parser.add_argument("--out", type=Path, help="keep the bundle here")
    arguments = parser.parse_args()
    context = Context.create()
    rows = outside_models(context, () if arguments.no_keras else APPLICATIONS)
    rows += [] if arguments.no_keras else pretrained_models(context)
    prepare(context, rows)
    if not arguments.prepare_only:
        with tempfile.TemporaryDirectory() as scratch:
            build(rows, arguments.out or Path(scratch, "bundle"))
    options = " --prepare-only" * arguments.prepare_only + " --no-keras" * arguments.no_keras
    print(table(rows), file=sys.stderr)
    print(HEADING.format(options=options), summary(rows), sep="\n")


if __name__ == "__main__":
    main()
