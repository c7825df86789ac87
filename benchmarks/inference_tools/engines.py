"""The engines that are compared, behind one interface: load a case, then time it in turns."""

import json
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inference_tools.models import TOOLS, Model

from tfsmith import native
from tfsmith.base import process
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.provision.python import python_environment
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.targets.resolve import resolve_target

# A peer's name in run_peer.py: its title, its package and version, and the file that it reads.
PEERS = {
    "litert": ("LiteRT", "ai-edge-litert", "2.3.0", "tflite"),
    "onnxruntime": ("ONNX Runtime", "onnxruntime", "1.31.1", "onnx"),
    "openvino": ("OpenVINO", "openvino", "2026.4.1", "onnx"),
}


@dataclass(frozen=True)
class Case:
    model: Model
    batch: int
    threads: int


@dataclass(frozen=True)
class Start:
    seconds: float
    """To the first result."""
    mebibytes: float
    """At the peak."""


@dataclass
class TfRun:
    """tf-run, which starts quickly enough to be started for each turn."""

    title: str
    program: Path
    bundle: Path
    timer: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    _milliseconds: dict[Case, float] = field(default_factory=dict)

    def _run(self, case: Case, *options: str, timed: bool = False) -> str:
        command = [self.program, self.bundle / f"models/{case.model.name}.pb", *options]
        command += [f"--input={file.stem}={file}" for file in case.model.inputs(case.batch)]
        command = [*[self.timer] * timed, *command, f"--threads={case.threads}"]
        return process.run(command, env=process.child_environment(self.variables)).stdout

    def start(self, case: Case, out: Path) -> Start:
        seconds, kibibytes = map(float, self._run(case, f"--out={out.parent}", timed=True).split())
        return Start(seconds, kibibytes / 1024)

    def load(self, case: Case, out: Path) -> None:
        printed = self._run(case, f"--out={out.parent}", "--repeat=1")
        self._milliseconds[case] = json.loads(printed)["min_ms"]

    def _repeat(self, case: Case, seconds: float, *options: str) -> Any:
        count = max(round(seconds * 1e3 / self._milliseconds[case]), 1)
        return json.loads(self._run(case, f"--repeat={count}", *options))

    def milliseconds(self, case: Case, seconds: float) -> float:
        return self._repeat(case, seconds)["median_ms"]

    def profile(self, case: Case, seconds: float) -> dict[str, float]:
        return {row["op"]: row["ms"] for row in self._repeat(case, seconds, "--profile")["profile"]}


@dataclass
class Peer:
    """A process of run_peer.py. Between turns it is stopped, so that its threads cannot spin."""

    name: str
    python: Path
    child: subprocess.Popen[bytes]

    @property
    def title(self) -> str:
        return PEERS[self.name][0]

    def _ask(self, **request: object) -> Any:
        self.child.send_signal(signal.SIGCONT)
        self.child.stdin.write(f"{json.dumps(request, default=str)}\n".encode())
        self.child.stdin.flush()
        if not (answer := self.child.stdout.readline()):
            said = self.child.stderr.read().decode(errors="replace")
            raise SystemExit(f"{self.title} failed on {request}:\n{said}")
        self.child.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def start(self, case: Case, out: Path) -> Start:
        with running_peer(self.name, self.python) as fresh:
            return fresh.load(case, out)

    def load(self, case: Case, out: Path) -> Start:
        model = case.model.converted / f"b{case.batch}.{PEERS[self.name][3]}"
        inputs = case.model.inputs(case.batch)
        return Start(*self._ask(model=model, threads=case.threads, inputs=inputs, out=out))

    def milliseconds(self, _: Case, seconds: float) -> float:
        return self._ask(seconds=seconds)


Engine = TfRun | Peer


def peers_python(context: Context) -> Path:
    requirements = [f"{package}=={version}" for _, package, version, _ in PEERS.values()]
    return python_environment(context, "inference-peers", "3.11", requirements)


@contextmanager
def running_peer(name: str, python: Path) -> Iterator[Peer]:
    with process.spawn([python, "-P", TOOLS / "run_peer.py", name], stdin=subprocess.PIPE) as child:
        try:
            yield Peer(name, python, child)
        finally:
            child.kill()


def compile_c(context: Context, program: Path, *arguments: str | Path) -> Path:
    compiler = clang_toolchain(context, resolve_target()).cc
    process.run([*compiler, "-O2", *arguments, "-o", program])
    return program


def official_tf_run(context: Context, scratch: Path) -> tuple[Path, tuple[Path, ...]]:
    """tf-run linked against the newest wheel, and the libraries that it takes from there."""
    python = releases().newest.interpreter(context)
    wheel = next(python.parent.parent.glob("lib/*/site-packages/tensorflow"))
    libraries = (wheel / "libtensorflow_cc.so.2", wheel / "libtensorflow_framework.so.2")
    sources = [native.INCLUDE_ROOT / name for name in native.sources("tf_run/*.c")]
    flags = ["-DTFSMITH_CPU_LEVEL=0", f"-I{wheel / 'include'}", f"-I{native.INCLUDE_ROOT}"]
    flags += ["-Wl,--allow-shlib-undefined", "-Xlinker", f"-rpath={wheel}"]
    allocators = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign")
    flags += [f"-Wl,--wrap={name}" for name in allocators]  # For tf-run's memory.c.
    return compile_c(context, scratch / "tf-run", *flags, *sources, *libraries), libraries


def peak_gflops(program: Path, cores: int) -> float:
    """The best of three runs of peak.c on so many cores at once."""

    def once() -> float:
        children = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(cores)]
        return sum(float(child.communicate()[0]) for child in children)

    return max(once() for _ in range(3))
