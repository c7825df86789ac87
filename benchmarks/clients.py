"""MobileNetV2's latency from each language with default options, and beside a busy process.

    python benchmarks/clients.py [--bundle DIR] [--rounds N]

A bundle must have `static`, `cc`, `go` and `python`, and inference.py's `mobilenet` among its
models. Without one, it builds one. The programs take turns; a time is the lowest of their medians.
"""

import argparse
import json
import resource
import shutil
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from inference_tools.models import TOOLS, Model, load_models
from python_wheel import ours

from tfsmith import cli
from tfsmith.base import process
from tfsmith.bundle.manifest import read_manifest
from tfsmith.provision.context import Context
from tfsmith.sdk.starter.projects import write_project
from tfsmith.sdk.starter.sample import verification_sample
from tfsmith.sdk.workbench import Workbench
from tfsmith.targets.resolve import resolve_target
from tfsmith.verify.consumers import pkg_config_flags

RUNS, BUSY_RUNS = 40, 300
PYTHON_CLIENT = """import statistics, sys, timeit, numpy
sys.path.insert(0, sys.argv[1])
model, x = __import__(sys.argv[2]).load("mobilenet"), numpy.load(sys.argv[3])
print(1e3 * statistics.median(timeit.repeat(lambda: model(x), number=1, repeat=int(sys.argv[4]))))
"""

Command = list[str | Path]


def clients(context: Context, bundle: Path, model: Model, scratch: Path) -> dict[str, Command]:
    bench, manifest = Workbench(context, resolve_target()), read_manifest(bundle)
    (entry,) = (each for each in manifest.models if each.name == model.name)
    nodes = [port.tensor.removesuffix(":0") for port in (*entry.inputs, *entry.outputs)]
    arguments = [bundle / entry.file, *nodes, str(RUNS)]
    compilers, pkg_config = bench.compilers(), bench.tool("pkg-config.bin")
    for name, package, define in (("c", "tensorflow", "-DC_API"), ("cc", "tensorflow_cc", "-w")):
        query = ("--define-prefix", "--static", "--cflags", "--libs", package)
        flags = ["-std=c++17", define, *pkg_config_flags(pkg_config, bundle, *query)]
        process.run([compilers.cxx, TOOLS / "client.cc", "-o", scratch / name, *flags])
    project = scratch / "project"
    project.mkdir()
    write_project("go", bundle, manifest, verification_sample(bundle, manifest, "go"), project)
    for source in project.glob("*.go"):
        source.unlink()
    shutil.copy(TOOLS / "client.go", project)
    bench.go().run("build", "-o", scratch / "go", cwd=project, compiler=compilers.cc)
    wheel = ours(context, bundle, model, scratch / "site")
    python_arguments = [wheel.site, wheel.package, *model.inputs(1), str(RUNS)]
    return {
        "C, with a TF_Graph": [scratch / "c", *arguments],
        "C++": [scratch / "cc", *arguments],
        "Go": [scratch / "go", *arguments],
        "Python": [wheel.python, "-c", PYTHON_CLIENT, *python_arguments],
    }


def milliseconds(command: Command) -> float:
    printed = json.loads(process.run(command).stdout)
    return printed["median_ms"] if isinstance(printed, dict) else printed


def mean_and_processor_ms(command: Command) -> tuple[float, float]:
    """For each inference, start-up included."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, before = time.perf_counter(), used()
    process.run([*command, f"--repeat={BUSY_RUNS}"])
    return (time.perf_counter() - start) * 1e3 / BUSY_RUNS, (used() - before) * 1e3 / BUSY_RUNS


def print_beside_busy(tf_run: Command, rounds: int) -> None:
    found: dict[int, list[tuple[float, float]]] = {1: [], 2: []}
    with process.spawn([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            for _ in range(rounds):
                for threads, turns in found.items():
                    turns.append(mean_and_processor_ms([*tf_run, f"--threads={threads}"]))
        finally:
            busy.kill()
    print("\n| Beside a busy process | Mean, ms | Processor time, ms |\n|---|--:|--:|")
    for threads, turns in found.items():
        print("| {} thread{} | {:.2f} | {:.2f} |".format(threads, "s" * (threads > 1), *min(turns)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    context = Context.create()
    (model,) = load_models(context, ["mobilenet"])
    with tempfile.TemporaryDirectory(dir=context.cache.folder("scratch")) as temporary:
        scratch = Path(temporary)
        bundle = (options.bundle or scratch / "bundle").absolute()
        wanted = (f"--model={model.exported / model.name}", "--want=static,cc,go,python")
        with redirect_stdout(sys.stderr):
            if not options.bundle and cli.main(["build", *wanted, f"--out={bundle}"]):
                sys.exit(1)
        (x,) = model.inputs(1)
        tf_run: Command = [bundle / "bin/tf-run", bundle / "models/mobilenet.pb", f"--input={x}"]
        commands = {"tf-run": [*tf_run, f"--repeat={RUNS}"]}
        commands |= clients(context, bundle, model, scratch)
        rounds = [list(map(milliseconds, commands.values())) for _ in range(2 * options.rounds)]
        cells = (f"{min(times):.2f}" for times in zip(*rounds, strict=True))
        print(f"| | {' | '.join(commands)} |\n|---|{'--:|' * len(commands)}")
        print(f"| Latency, ms | {' | '.join(cells)} |")
        print_beside_busy(tf_run, options.rounds)


if __name__ == "__main__":
    main()
