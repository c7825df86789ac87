"""A default trimmed build against LiteRT, ONNX Runtime, OpenVINO and the official library.

    python benchmarks/inference.py [--bundle DIR] [--model NAME]... [--batch N]...

The first run exports the models and converts them for the peers, which takes some minutes.
All compute in float32, and each output is checked against official TensorFlow's. The engines take
turns; a time is the lowest of the turns' medians. The official library runs MobileNetV2 alone.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import numpy as np
from inference_tools import engines
from inference_tools.engines import PEERS, Case, Engine, Start, TfRun
from inference_tools.models import MODELS, TOOLS, Model, load_models

from tfsmith import cli
from tfsmith.models.official import releases
from tfsmith.provision.context import Context

OURS = "tfsmith"
BATCHES, THREADS = (1, 16), (1, 2)
TOLERANCE = 1e-4
PEER_TOLERANCE = 1e-3
"""Still far below the error of any 16-bit type."""
TURN_SECONDS = 0.1
CASE_SECONDS = 5
"""No further round of a case begins after so long."""
OPS_SHOWN = 5

Times = dict[str, float]
"""Milliseconds, by the engine's title."""


def build_bundle(models: Sequence[Model], out: Path) -> Path:
    files = [f"--model={model.exported / model.name}" for model in models]
    with redirect_stdout(sys.stderr):
        if cli.main(["build", *files, f"--out={out}"]):
            sys.exit(1)
    return out


def check(engine: Engine, case: Case, out: Path) -> None:
    expected = np.load(case.model.expected(case.batch))
    error = abs(np.load(out) - expected).max() / abs(expected).max()
    out.unlink()
    if not error <= (TOLERANCE if engine.title == OURS else PEER_TOLERANCE):
        sys.exit(f"{engine.title} gives {case.model.name} an error of {error:.1e} of its scale")


def latencies(contenders: Sequence[Engine], case: Case, rounds: int, out: Path) -> Times:
    for engine in contenders:
        engine.load(case, out)
        check(engine, case, out)
    best = {engine.title: float("inf") for engine in contenders}
    end = time.monotonic() + CASE_SECONDS
    for _ in range(rounds):
        for engine in contenders:
            best[engine.title] = min(best[engine.title], engine.milliseconds(case, TURN_SECONDS))
        if time.monotonic() > end:
            break
    return best


def starts(contenders: Sequence[Engine], model: Model, out: Path) -> dict[str, Start]:
    """The quickest of three new processes, with the files already in the page cache."""
    turns = [[engine.start(Case(model, 1, 2), out) for engine in contenders] for _ in range(3)]
    return {
        engine.title: min(own, key=lambda start: start.seconds)
        for engine, own in zip(contenders, zip(*turns, strict=True), strict=True)
    }


def over_best_peer(figures: Times) -> float:
    return figures[OURS] / min(value for title, value in figures.items() if title != OURS)


def cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    rows = list(rows)
    rule = "".join("---|" if isinstance(value, str) else "--:|" for value in rows[0])
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{rule}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def print_latencies(
    models: Sequence[Model], batches: Sequence[int], times: dict[Case, Times]
) -> None:
    settings = [(batch, threads) for batch in batches for threads in THREADS]
    header = [f"Batch {b}, {t} thread{'s' * (t > 1)}" for b, t in settings]
    ratios = [[over_best_peer(times[Case(m, *each)]) for each in settings] for m in models]
    rows = [[model.title, *row] for model, row in zip(models, ratios, strict=True)]
    rows.append(["Geometric mean", *map(statistics.geometric_mean, zip(*ratios, strict=True))])
    table("Our time over the best peer's:", ["Model", *header], rows)
    titles = list(next(iter(times.values())))
    for batch in batches:
        rows = []
        for model in models:
            one, two = (times[Case(model, batch, threads)] for threads in THREADS)
            pairs = (f"{cell(one[title])}, {cell(two[title])}" for title in titles)
            rows.append([model.title, *pairs, one[OURS] / two[OURS]])
        title = f"Milliseconds for a batch of {batch}, on one thread and on two:"
        table(title, ["Model", *titles, "Our speed-up"], rows)


def print_starts(found: dict[Model, dict[str, Start]]) -> None:
    def compared(figures: dict[str, Start], get: Callable[[Start], float]) -> list[float]:
        values = {title: get(start) for title, start in figures.items()}
        ratio = over_best_peer(values)
        return [values[OURS], values[OURS] / ratio, ratio]

    table(
        "A new process, batch 1, two threads. The peers' figures leave out Python and NumPy:",
        ["Model", "First result, ms", "Best peer", "Ratio", "Memory, MiB", "Best peer", "Ratio"],
        (
            [
                model.title,
                *compared(figures, lambda start: start.seconds * 1e3),
                *compared(figures, lambda start: start.mebibytes),
            ]
            for model, figures in found.items()
        ),
    )


def print_profiles(
    ours: TfRun, cases: Sequence[Case], times: dict[Case, Times], peaks: Sequence[float]
) -> None:
    rows = []
    for case in cases:
        model, batch = case.model, case.batch
        gflops = [model.flops * batch / times[Case(model, batch, t)][OURS] / 1e6 for t in THREADS]
        shares = ", ".join(f"{ours / peak:.0%}" for ours, peak in zip(gflops, peaks, strict=True))
        profile = ours.profile(case, TURN_SECONDS)
        total = sum(profile.values())
        ops = [f"{op} {ms / total:.0%}" for op, ms in profile.items()][:OPS_SHOWN]
        rows.append([model.title, model.flops / 1e9, shares, ", ".join(ops)])
    table(
        f"Batch {cases[0].batch}, against a measured peak of {peaks[0]:.0f} GFLOP/s on one core "
        f"and {peaks[1]:.0f} on two. FLOPs are those of plain products and convolutions:",
        ["Model", "GFLOP each", "Share of the peak, 1 and 2 threads", "Time by op, 1 thread"],
        rows,
    )


def print_official(context: Context, ours: TfRun, model: Model, rounds: int, out: Path) -> None:
    program, libraries = engines.official_tf_run(context, out.parent)
    contenders = [ours] + [
        TfRun(
            f"Official {releases().newest.version}, oneDNN {word}",
            *(program, ours.bundle, ours.timer, {"TF_ENABLE_ONEDNN_OPTS": setting}),
        )
        for word, setting in (("on", "1"), ("off", "0"))
    ]
    one, two = (latencies(contenders, Case(model, 1, t), rounds, out) for t in THREADS)
    rows = []
    for title, start in starts(contenders, model, out).items():
        code = sum(path.stat().st_size for path in ([ours.program] if title == OURS else libraries))
        rows.append([title, code / 1e6, start.seconds, start.mebibytes, one[title], two[title]])
    header = [model.title, "Code, MB", "Start, s", "Memory, MiB", "1 thread, ms", "2 threads, ms"]
    table("The bundle's .pb through tf-run's source, at batch 1:", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bundle", type=Path, help="one of these models; default: build it")
    parser.add_argument("--model", action="append", choices=MODELS, help="default: all")
    parser.add_argument("--batch", action="append", type=int, choices=BATCHES, help="default: both")
    parser.add_argument("--rounds", type=int, default=3, help="the most turns for each engine")
    parser.add_argument("--latency-only", action="store_true", help="leave out the other tables")
    options = parser.parse_args()
    names, batches = options.model or list(MODELS), options.batch or BATCHES
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for name in names:
        if options.bundle and not (options.bundle / f"models/{name}.pb").exists():
            parser.error(f"{options.bundle} has no model {name}; choose others with --model")

    context = Context.create()
    models, python = load_models(context, names), engines.peers_python(context)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        out = scratch / "y.npy"
        bundle = options.bundle or build_bundle(models, scratch / "bundle")
        timer = engines.compile_c(context, scratch / "measure", TOOLS / "measure.c")
        ours = TfRun(OURS, bundle.absolute() / "bin/tf-run", bundle, timer)
        peers = [stack.enter_context(engines.running_peer(name, python)) for name in PEERS]
        times, started = {}, {}
        for model in models:
            context.reporter.note(f"Timing {model.title}")
            for case in (Case(model, batch, threads) for batch in batches for threads in THREADS):
                times[case] = latencies([ours, *peers], case, options.rounds, out)
            if not options.latency_only:
                started[model] = starts([ours, *peers], model, out)
        print(", ".join(f"{title} {version}" for title, _, version, _ in PEERS.values()))
        print_latencies(models, batches, times)
        if options.latency_only:
            return
        print_starts(started)
        flags = ("-march=native", "-ffp-contract=fast")
        program = engines.compile_c(context, scratch / "peak", *flags, TOOLS / "peak.c")
        peaks = [engines.peak_gflops(program, cores) for cores in THREADS]
        print_profiles(ours, [Case(model, batches[0], 1) for model in models], times, peaks)
        for model in models:
            if model.name == "mobilenet":
                print_official(context, ours, model, options.rounds, out)


if __name__ == "__main__":
    main()
