"""Each verdict on the CPU, against what happens on an emulated one."""

import resource
import signal
import subprocess

import pytest

from tfsmith.audit.report import audit
from tfsmith.provision.qemu import CPU_MODELS, launcher

X86_MODELS = {
    "x86-64": CPU_MODELS["x86-64"],
    "x86-64-v2": CPU_MODELS["x86-64-v2"],
    "x86-64-v2+avx": "SandyBridge",
    "x86-64-v3": CPU_MODELS["x86-64-v3"],
}
WAYS = ["BUILTIN", "CLONES", "HEAP", "TABLE", "INLINE"]


def runs(context, toolchain, program, model):
    command = [*launcher(context, toolchain.target, cpu_model=model), program]
    status = subprocess.run(
        command,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    ).returncode
    assert status in (0, -signal.SIGILL)
    return status == 0


def lowest_that_runs(context, x86, program):
    working = (level for level, model in X86_MODELS.items() if runs(context, x86, program, model))
    return next(working, "x86-64-v4")


def verdict(path):
    (facts,) = audit([path]).files
    return facts.cpu


@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize(
    ("march", "level"),
    [
        *((level, level) for level in ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4")),
        ("sandybridge", "x86-64-v2+avx"),
    ],
)
def test_each_level(context, x86, make, march, level, linking):
    program = make("program", x86.cc, "plain.c", "-O2", f"-march={march}", "-s", linking)
    assert verdict(program).level == lowest_that_runs(context, x86, program) == level


@pytest.mark.parametrize("options", ["-O0", "-O2", "-O2 -static"])
@pytest.mark.parametrize("way", WAYS)
def test_code_that_is_chosen_at_run_time_is_not_required(context, x86, make, way, options):
    program = make("program", x86.cc, "dispatch.c", f"-D{way}", "-s", *options.split())
    cpu = verdict(program)
    assert cpu.level == "x86-64"
    assert "avx2" in cpu.present or options == "-O0"
    assert runs(context, x86, program, X86_MODELS[cpu.level])


@pytest.mark.parametrize("level", ["x86-64-v2", "x86-64-v3"])
@pytest.mark.parametrize("way", ["BUILTIN", "CLONES", "HEAP"])
def test_a_choice_does_not_hide_a_high_baseline(context, x86, make, way, level):
    program = make("program", x86.cc, "dispatch.c", f"-D{way}", "-O2", f"-march={level}", "-s")
    assert verdict(program).level == lowest_that_runs(context, x86, program) == level


@pytest.mark.parametrize(
    ("options", "level"),
    [*((f"dispatch.c -D{way}", "x86-64") for way in WAYS), ("plain.c -mavx2", "x86-64-v3")],
)
def test_libraries_and_archives(x86, make, tmp_path, options, level):
    flags = ["-O2", "-fPIC", "-DLIBRARY", "-ffunction-sections", "-c"]
    member = make("a.o", x86.cc, *options.split(), *flags)
    paths = [make("a.so", x86.cc, member, "-shared", "-s")]
    for name, how in (("a.a", ["rc"]), ("thin.a", ["rcT"]), ("bsd.a", ["--format=bsd", "rc"])):
        subprocess.run([x86.tool("llvm-ar"), *how, name, "a.o"], cwd=tmp_path, check=True)
        paths.append(tmp_path / name)
    assert {verdict(path).level for path in paths} == {level}


@pytest.mark.parametrize(
    ("fault", "level"), [("NONE", "x86-64"), ("LEAK", "x86-64-v3"), ("CONSTRUCTOR", "x86-64-v3")]
)
def test_a_trimmed_runtime_needs_all_but_its_optional_forms(context, x86, make, fault, level):
    member = make("forms.o", x86.cc, "forms.c", "-O2", "-fPIC", f"-D{fault}", "-c")
    linking = (member, "-s", '-Wl,--package-metadata={"name":"tfsmith"}')
    program, library = make("program", x86.cc, *linking), make("a.so", x86.cc, *linking, "-shared")
    archive = member.with_suffix(".a")
    subprocess.run([x86.tool("llvm-ar"), "rc", archive, member], check=True)
    assert lowest_that_runs(context, x86, program) == level
    for cpu in map(verdict, (program, library, archive)):
        assert (cpu.level, cpu.confidence) == (level, "high")
        assert "avx512f" in cpu.present


def test_a_program_that_links_the_optional_forms_does_not_need_them(x86, make):
    cpu = verdict(make("program", x86.cc, "forms.c", "-O2", "-s"))
    assert cpu.level == "x86-64"
    assert {"avx2", "avx512f"} <= set(cpu.present)


@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize(
    ("flag", "level"),
    [
        ("-mno-outline-atomics", "armv8-a"),
        ("-moutline-atomics", "armv8-a"),
        ("-march=armv8.1-a", "armv8-a+lse"),
    ],
)
def test_arm_atomics(context, arm, make, flag, level, linking):
    program = make("program", arm.cc, "atomics.c", "-O2", "-s", flag, linking)
    assert verdict(program).level == level
    assert runs(context, arm, program, "cortex-a53") == (level == "armv8-a")
    assert runs(context, arm, program, "max")
