"""The kernels' arithmetic against plain loops, in every form, and the choice among the forms."""

from pathlib import Path

import pytest
from support.fusion import FORMS

from tfsmith.base import process
from tfsmith.provision.qemu import CPU_MODELS, launcher
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.targets.resolve import resolve_target

CHECK = ([str(Path(__file__).with_name("arithmetic_check.cc"))], ("-O1", "-Wall", "-Werror"))
FAMILIES = [
    *("convolutions", "products", "winograd", "depthwise", "transposed"),
    *("pooling", "resizes", "means", "programs", "attention"),
]
# The most units in the last place by which each function may miss. erfc's tail rounds x * x.
MOST_ERROR = {
    **{"sqrt": 0.5, "rsqrt": 1.5, "reciprocal": 0.5, "cube": 1.5, "exp": 2, "sigmoid": 4},
    **{"tanh": 4, "erf": 8, "erfc": 80, "elu": 3, "softplus": 5},
}
long = pytest.mark.long


@pytest.fixture(scope="module")
def link(compiled, tmp_path_factory):
    def build(compiler, *units):
        program = tmp_path_factory.mktemp("arithmetic") / "check"
        process.run([*compiler, "-pthread", *compiled(compiler, CHECK, *units), "-o", program])
        return program

    return build


@pytest.fixture(scope="module")
def host_compiler(context):
    return clang_toolchain(context, resolve_target()).cxx


@pytest.fixture(scope="module")
def program(link, host_compiler, arithmetic):
    return link(host_compiler, *arithmetic.values())


def run(command, seeds, *form):
    """The program fails at a wrong result. Returns the form that it used."""
    printed = process.run([*command, str(seeds), *form]).stdout
    report = dict(line.split() for line in printed.splitlines())
    assert all(int(report[family]) > 20 * seeds for family in FAMILIES), report
    assert all(float(report[name]) <= most for name, most in MOST_ERROR.items()), report
    return report["form"]


def with_options(unit, *options):
    return unit[0], (*unit[1], *options)


@pytest.mark.parametrize("seeds", [100, pytest.param(800, marks=long)])
@pytest.mark.parametrize("form", FORMS)
def test_kernels_equal_plain_loops(program, form, seeds):
    assert run([program], seeds, form) == form


# qemu has no AVX-512. Where this CPU has it, the test above runs the real thing.
@pytest.mark.parametrize("form", [pytest.param("avx512", marks=[long] * ("avx512" in FORMS))])
def test_a_form_laid_out_on_sse(link, host_compiler, arithmetic, form):
    units = arithmetic | {form: with_options(arithmetic[form], "-DTFSMITH_AVX512_ON_SSE")}
    assert run([link(host_compiler, *units.values())], 100, f"{form}-on-sse") == form


def test_neon(context, link, arithmetic):
    target = resolve_target("linux-aarch64", "armv8-a")
    program = link(clang_toolchain(context, target).cxx, *arithmetic.values())
    assert run([*launcher(context, target), program], 12) == "neon"


def test_the_best_form_is_the_default(program):
    assert run([program], 4) == run([program], 4, "") == FORMS[-1]


@pytest.mark.parametrize(
    ("cpu", "best", "lacked"),
    [
        (CPU_MODELS["x86-64"], "sse", "avx2"),
        (CPU_MODELS["x86-64-v3"] + ",-fma", "sse", "avx2"),
        (CPU_MODELS["x86-64-v3"], "avx2", "avx512"),
    ],
    ids=["no-avx", "no-fma", "no-avx512"],
)
def test_an_older_cpu_gets_its_own_form(context, program, cpu, best, lacked):
    command = [*launcher(context, resolve_target(), cpu_model=cpu), program]
    assert run(command, 3) == best
    for refused in (lacked, "neon", "AVX2 "):
        assert process.run([*command, "1", refused]).stdout == "form none\n"


@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
@pytest.mark.parametrize("form", ["sse", *(pytest.param(form, marks=long) for form in FORMS[1:])])
def test_kernels_under_the_sanitizers(
    sanitizing, host_compiler, compiled, arithmetic, tmp_path, sanitizers, form
):
    # Instrumenting takes long, optimised code above all. So the other forms are the plain objects.
    others = dict(arithmetic)
    watched = (CHECK, others.pop("kernels"), others.pop("baseline" if form == "sse" else form))
    compiler = sanitizing(sanitizers)
    objects = compiled(compiler, *(with_options(unit, "-O0") for unit in watched))
    objects += compiled(host_compiler, *others.values())
    process.run([*compiler, *objects, "-o", tmp_path / "check"])
    assert run([tmp_path / "check"], 12, form) == form
