"""Builds the least of XNNPACK that runs float32 convolutions and dense layers on x86-64."""

import json
import re
import resource
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.archives import unpack
from tfsmith.base.digests import cache_key, file_digest
from tfsmith.provision import debian
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.releases.engine import expand_braces
from tfsmith.targets.resolve import resolve_target

SOURCES = {
    "xnnpack_0.0~git20241108.4ea82e5": (
        "90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99"
    ),
    "pthreadpool_0.0~git20240616.560c60d": (
        "4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708"
    ),
    "cpuinfo_0.0~git20250327.39ea79a": (
        "2a10028948f7f0663c56cc34405484391ee3d7ccdf09fe51d73897937b99d9d4"
    ),
    "fxdiv_0.0~git20200417.b408327": (
        "7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b"
    ),
}
DRIVER = Path(__file__).with_name("run_layer.c")

_COMMON = """
    xnnpack/src/{allocator,cache,indirection,init,log,memory,microkernel-utils,microparams-init}.c
    xnnpack/src/{mutex,operator-delete,operator-run,operator-utils,params}.c
    xnnpack/src/enums/{microkernel,operator}-type.c xnnpack/src/reference/packing.cc
    xnnpack/src/configs/{dwconv,experiments,gemm,hardware,vmulcaddc}-config.c
    xnnpack/src/operators/{convolution-nhwc,fully-connected-nc}.c
    pthreadpool/src/{fastpath,memory,portable-api,pthreads}.c
    cpuinfo/src/{api,cache,init,log}.c cpuinfo/src/linux/{cpulist,multiline,processors,smallfile}.c
    cpuinfo/src/x86/{info,init,isa,name,topology,uarch,vendor}.c
    cpuinfo/src/x86/cache/{descriptor,deterministic,init}.c cpuinfo/src/x86/linux/{cpuinfo,init}.c
"""
_KERNELS = re.compile(r"src/(?:f32-(?:i?gemm|dwconv|vmulcaddc)|x32-packw)/\S+\.c")
_INSTRUCTIONS = {"sse": (), "sse2": (), "avx": ("-mavx",), "fma3": ("-mfma",)}
_INSTRUCTIONS |= {"avx512f": ("-mavx512f",)}
_FLAGS = """
    -O2 -DNDEBUG -D_GNU_SOURCE -ffunction-sections -fdata-sections -fno-exceptions -w
    -fno-asynchronous-unwind-tables -Ixnnpack/include -Ixnnpack/src -Ipthreadpool/include
    -Icpuinfo/include -Icpuinfo/src -Ifxdiv/include -DXNN_LOG_LEVEL=0 -DCPUINFO_LOG_LEVEL=0
    -DXNN_ENABLE_AVX512F=1 -DXNN_ENABLE_CPUINFO=1 -DXNN_ENABLE_GEMM_M_SPECIALIZATION=1
    -DXNN_ENABLE_DWCONV_MULTIPASS=1 -DPTHREADPOOL_USE_FASTPATH=1
"""


def build(context: Context) -> Path:
    """A folder with the program `run_layer`, and in `cost.json` what compiling it took."""
    key = cache_key(Path(__file__).read_text(), DRIVER.read_text())
    return context.cache.entry("benchmarks", f"xnnpack-{key}", lambda to: _fill(context, to))


def _fill(context: Context, folder: Path) -> None:
    toolchain = clang_toolchain(context, resolve_target("linux-x86_64"))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        _fetch(context, root)
        units = [*_units(root), (str(DRIVER), ())]

        def compile_one(number: int) -> str:
            file, flags = units[number]
            compiler = toolchain.cxx if file.endswith(".cc") else toolchain.cc
            command = [*compiler, *_FLAGS.split(), *flags, "-c", file, "-o", f"{number}.o"]
            process.run(command, cwd=root)
            return f"{number}.o"

        before = _child_seconds()
        with context.reporter.task("Compiling XNNPACK"), ThreadPoolExecutor(2) as pool:
            objects = list(pool.map(compile_one, range(len(units))))
        cost = {"files": len(units), "seconds": _child_seconds() - before}
        small = ("-Wl,--gc-sections", "-Wl,--icf=all", "-s", "-lm", "-lpthread")
        process.run([*toolchain.cxx, *objects, *small, "-o", folder / "run_layer"], cwd=root)
    (folder / "cost.json").write_text(json.dumps(cost))


def _fetch(context: Context, root: Path) -> None:
    if not (mirror := debian.debian_mirror(context)):
        raise SystemExit("XNNPACK's source comes from Debian. Set TFSMITH_DEBIAN_MIRROR.")
    for source, sha256 in SOURCES.items():
        archive, name = root / f"{source}.orig.tar.xz", source.partition("_")[0]
        debian.fetch_from_pool(context, mirror, archive.name, archive)
        if file_digest(archive) != sha256:
            raise SystemExit(f"{archive.name} is not the file that is pinned")
        unpack(archive, root / name, strip_top=name != "xnnpack", keep=lambda n: "test/" not in n)


def _units(root: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from ((file, ()) for pattern in _COMMON.split() for file in expand_braces(pattern))
    for name, flags in _INSTRUCTIONS.items():
        listing = (root / f"xnnpack/cmake/gen/{name}_microkernels.cmake").read_text()
        in_use = listing.partition("SET(NON_PROD")[0]
        yield from ((f"xnnpack/{file}", flags) for file in _KERNELS.findall(in_use))


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
