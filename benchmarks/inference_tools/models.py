"""The benchmark's models and the peers' copies of them, written once and kept in the cache."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.digests import cache_key
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.provision.python import python_environment

TOOLS = Path(__file__).parent
EXAMPLES = TOOLS.parent.parent / "examples"
EXPORTERS = ("tf2onnx==1.17.0", "onnx<1.17", "transformers==4.40.2")

# Each model of zoo.py: its title, and the Keras that exports it.
MODELS = {
    "mobilenet": ("MobileNetV2", 2),
    "mobilenet_v3": ("MobileNetV3-Small", 3),
    "efficientnet": ("EfficientNet-B0", 3),
    "resnet18": ("ResNet-18, pretrained", 3),
    "resnet50": ("ResNet-50", 2),
    "unet": ("U-Net", 2),
    "encoder": ("Six-layer encoder", 2),
    "vit": ("Vision transformer", 3),
    "minilm": ("MiniLM-L6, pretrained", 2),
    "lstm": ("Two stacked LSTMs", 2),
    "gru": ("Bidirectional GRU", 3),
}


@dataclass(frozen=True)
class Model:
    name: str
    exported: Path
    converted: Path

    @property
    def title(self) -> str:
        return MODELS[self.name][0]

    @property
    def flops(self) -> int:
        """For one example."""
        return int((self.converted / "flops").read_text())

    def inputs(self, batch: int) -> list[Path]:
        return sorted(self.exported.glob(f"b{batch}/*.npy"))

    def expected(self, batch: int) -> Path:
        return self.exported / f"b{batch}/expected/y.npy"


def load_models(context: Context, names: Sequence[str]) -> list[Model]:
    def run(keras: int, script: str, *arguments: str | Path) -> None:
        runtime = releases().runtime
        requirements = [*runtime.requirements, *EXPORTERS]
        python = (
            python_environment(context, "benchmark-models", runtime.python, requirements)
            if keras == 2
            else releases().newest.interpreter(context)
        )
        variables = {"PYTHONPATH": str(EXAMPLES), "TF_ENABLE_ONEDNN_OPTS": "0"}
        variables |= {name: value for name, value in os.environ.items() if name.startswith("HF_")}
        process.run([python, TOOLS / script, *arguments], env=process.child_environment(variables))

    def export(missing: Sequence[str], to: Path) -> None:
        run(2, "zoo.py", "weigh", to, *missing)
        for keras in {MODELS[name][1] for name in missing}:
            run(keras, "zoo.py", "export", to, *(n for n in missing if MODELS[n][1] == keras))

    def convert(missing: Sequence[str], to: Path) -> None:
        run(2, "convert.py", *(each for n in missing for each in (n, exported[n], to / n)))

    scripts = (EXAMPLES / "keras_models.py", TOOLS / "zoo.py")
    key = cache_key([script.read_text() for script in scripts], EXPORTERS)
    exported = _kept(context, "Exporting", names, key, export)
    key = cache_key(key, (TOOLS / "convert.py").read_text())
    converted = _kept(context, "Converting", names, key, convert)
    return [Model(name, exported[name], converted[name]) for name in names]


def _kept(
    context: Context,
    verb: str,
    names: Sequence[str],
    key: str,
    write: Callable[[Sequence[str], Path], None],
) -> dict[str, Path]:
    """A folder for each name. Those that are missing are written together, to import once."""
    cache = context.cache
    with tempfile.TemporaryDirectory(dir=cache.folder("scratch")) as scratch:
        if missing := [name for name in names if not cache.find("benchmarks", f"{name}-{key}")]:
            with context.reporter.task(f"{verb} {', '.join(missing)}"):
                write(missing, Path(scratch))
        return {
            name: cache.entry("benchmarks", f"{name}-{key}", Path(scratch, name).replace)
            for name in names
        }
