"""The wheel of `--want python` for MobileNetV2, beside ai-edge-litert and onnxruntime.

    python benchmarks/python_wheel.py [--bundle DIR] [--rounds N]

A bundle must have `python`, and inference.py's `mobilenet` among its models. Without one, it builds
one. Each engine has an environment of its own, with the same Python and NumPy. Sizes leave out
weights, NumPy and bytecode. The time runs from starting Python to its first result, with default
options, warm files and compiled bytecode. The engines take turns, and each result is checked.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from inference_tools.engines import PEERS
from inference_tools.models import Model, load_models

from tfsmith import cli
from tfsmith.base import process
from tfsmith.provision.context import Context
from tfsmith.provision.python import python_environment, uv

PYTHON, NUMPY = "3.11", f"numpy=={np.__version__}"
TOLERANCE = 1e-3

# What each one's manual shows. `model` and `x` are given, and `y` is the result.
CALLS = {
    "tfsmith": "import {package}\n(y,) = {package}.load(model)(x).values()",
    "litert": """from ai_edge_litert.interpreter import Interpreter
interpreter = Interpreter(model)
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
interpreter.invoke()
y = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])""",
    "onnxruntime": """import onnxruntime
(y,) = onnxruntime.InferenceSession(model).run(None, {"x": x})""",
}
PROGRAM = """import sys, numpy
model, x = sys.argv[1], numpy.load(sys.argv[2])
{call}
sys.stdout.buffer.write(y.tobytes())
sys.stdout.flush()
"""


@dataclass(frozen=True)
class Engine:
    title: str
    python: Path
    site: Path
    package: str
    call: str
    model: str
    seconds: list[float] = field(default_factory=list)

    def megabytes(self, folders: str) -> float:
        files = (path for top in self.site.glob(folders) for path in (top, *top.rglob("*")))
        counted = (
            path
            for path in files
            if path.is_file()
            and path.suffix not in (".pb", ".pyc")
            and not path.relative_to(self.site).parts[0].startswith("numpy")
        )
        return sum(path.stat().st_size for path in counted) / 1e6


def ours(context: Context, bundle: Path, model: Model, site: Path) -> Engine:
    python = python_environment(context, "numpy", PYTHON, [NUMPY])
    (wheel,) = bundle.glob("python/*.whl")
    uv(context, "pip", "install", "--no-deps", "--python", python, "--target", site, wheel)
    package = next(site.glob("*/_runtime.py")).parent.name
    call = CALLS["tfsmith"].format(package=package)
    return Engine("tfsmith", python, site, package, call, model.name)


def peer(context: Context, name: str, model: Model) -> Engine:
    _, package, version, suffix = PEERS[name]
    python = python_environment(context, name, PYTHON, [f"{package}=={version}", NUMPY])
    site, file = next(python.parents[1].glob("lib/*/site-packages")), f"b1.{suffix}"
    title, folder = f"{package} {version}", package.replace("-", "_")
    return Engine(title, python, site, folder, CALLS[name], str(model.converted / file))


def first_result(engine: Engine, model: Model, bytecode: Path) -> float:
    expected = np.load(model.expected(1))
    variables = {"PYTHONPATH": str(engine.site), "PYTHONPYCACHEPREFIX": str(bytecode)}
    command = [engine.python, "-c", PROGRAM.format(call=engine.call), engine.model]
    start = time.perf_counter()
    with process.spawn(
        [*command, *model.inputs(1)], env=process.child_environment(variables)
    ) as child:
        assert child.stdout
        result = child.stdout.read(expected.nbytes)
        seconds = time.perf_counter() - start
        _, errors = child.communicate()
    if child.returncode:
        sys.exit(f"{engine.title} failed: {errors.decode(errors='replace')}")
    error = abs(np.frombuffer(result, expected.dtype) - expected.ravel()).max()
    if not error <= TOLERANCE * abs(expected).max():
        sys.exit(f"{engine.title} is wrong by {error:.1e}")
    return seconds


def build_bundle(model: Model, out: Path) -> Path:
    options = (f"--model={model.exported / model.name}", "--want=python", f"--out={out}")
    with redirect_stdout(sys.stderr):
        if cli.main(["build", *options]):
            sys.exit(1)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    context = Context.create()
    (model,) = load_models(context, ["mobilenet"])
    with tempfile.TemporaryDirectory(dir=context.cache.folder("scratch")) as temporary:
        scratch = Path(temporary)
        bundle = options.bundle or build_bundle(model, scratch / "bundle")
        engines = [ours(context, bundle, model, scratch / "site")]
        engines += [peer(context, name, model) for name in ("litert", "onnxruntime")]
        for _ in range(1 + options.rounds):  # The first compiles the bytecode.
            for engine in engines:
                engine.seconds.append(first_result(engine, model, scratch / "bytecode"))
        print("| | Package, MB | With its requirements, MB | First result, ms: median | least |")
        print("|---|---|---|---|---|")
        for engine in engines:
            sizes = (f"{engine.megabytes(each):.1f}" for each in (f"{engine.package}*", "*"))
            times = (f"{1e3 * pick(engine.seconds[1:]):.0f}" for pick in (statistics.median, min))
            print("|", " | ".join([engine.title, *sizes, *times]), "|")


if __name__ == "__main__":
    main()
