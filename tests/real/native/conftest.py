import os
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest

from tfsmith.base import process
from tfsmith.base.digests import cache_key
from tfsmith.models.official import releases
from tfsmith.native import sources
from tfsmith.provision.conda import conda_environment
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.releases.toolchains import CLANG
from tfsmith.routes.engine.units import fused_kernel_units
from tfsmith.targets.resolve import resolve_target

WARNINGS = ("-Wall", "-Wextra", "-Werror")


@pytest.fixture(scope="session")
def native():
    """The folder of our C and C++."""
    return files("tfsmith") / "native"


@pytest.fixture(scope="session")
def compiled(native, pytestconfig):
    """Compiles units side by side. Each is a pair: files that go together, and their options.

    An object is kept in pytest's cache, under the text that the compiler read.
    """
    folder = pytestconfig.cache.mkdir("native")

    def compile_one(compiler, names, options):
        command = [*compiler, "-std=c++17", "-fPIC", "-pthread", "-I", native.parent, *options]
        source = folder / f"{cache_key(names)}.cc"
        source.write_text("".join(f'#include "{name}"\n' for name in names))
        built = folder / f"{cache_key(command, process.run([*command, '-E', source]).stdout)}.o"
        if not built.exists():
            process.run([*command, "-c", source, "-o", built])
        return built

    def compile_all(compiler, *units):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda unit: compile_one(compiler, *unit), units))

    return compile_all


@pytest.fixture(scope="session")
def arithmetic():
    """The units that need no TensorFlow: each form by its file's stem, and `kernels`."""
    options = ("-O1", "-ffp-contract=fast", *WARNINGS)
    forms = {name.split("/")[-1][:-3]: ([name], options) for name in sources("forms/*.cc")}
    return forms | {"kernels": (sources("kernels/*.cc"), ("-O1", *WARNINGS))}


@pytest.fixture(scope="session")
def plugin(context, compiled, arithmetic, tmp_path_factory):
    """The fusion pass and its kernels, for `tf.load_op_library` in official TensorFlow 2.14."""
    python = releases().runtime.interpreter(context)
    (wheel,) = python.parent.parent.glob("lib/*/site-packages/tensorflow")
    # Only an edited TensorFlow calls the sessions' defaults and our pools.
    elsewhere = sources("forms/*.cc", "kernels/*.cc", "session/*.cc", "threads/*.cc")
    names = [name for unit in fused_kernel_units() for name in unit.files if name not in elsewhere]
    options = ("-DNDEBUG", "-DEIGEN_MAX_ALIGN_BYTES=64", "-isystem", wheel / "include")
    compiler = clang_toolchain(context, resolve_target()).cxx
    objects = compiled(compiler, (names, options), *arithmetic.values())
    # The C++ library is the one that TensorFlow has already loaded.
    libraries = ["-nostdlib++", wheel / "libtensorflow_framework.so.2"]
    built = tmp_path_factory.mktemp("plugin") / "plugin.so"
    process.run([*compiler, "-shared", *objects, *libraries, "-o", built])
    return built


@pytest.fixture(scope="session")
def sanitizing(context):
    """The product's Clang, with options that make any finding of these sanitizers fatal."""
    toolchain = clang_toolchain(context, resolve_target())
    runtimes = conda_environment(context, "sanitizers", [f"compiler-rt_linux-64={CLANG}"])
    return lambda sanitizers: [
        *(*toolchain.cxx, f"-resource-dir={runtimes}/lib/clang/{CLANG}"),
        *(f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-gline-tables-only"),
        "-Wno-pass-failed",  # An instrumented loop cannot be vectorised.
    ]


@pytest.fixture(scope="session")
def sanitized(sanitizing, native, tmp_path_factory):
    """Builds a program under sanitizers."""

    def build(sanitizers, *arguments):
        program = tmp_path_factory.mktemp("sanitized") / "program"
        options = ["-pthread", *WARNINGS, "-I", native.parent]
        process.run([*sanitizing(sanitizers), *options, *arguments, "-o", program])
        return program

    return build
