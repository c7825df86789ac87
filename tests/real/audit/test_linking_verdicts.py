"""Each verdict on libraries and symbols, against what a real loader or linker does."""

import json
import re
import subprocess

import pytest
from support.cli import tfsmith_json
from support.zoo import zoo_models

from tfsmith.audit.report import audit
from tfsmith.provision.qemu import launcher
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.targets.resolve import resolve_target

CENTOS = resolve_target("centos-7")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def causes(paths, target=None):
    return [problem.cause for problem in audit(paths, target).problems]


def test_glibc_against_an_old_loader_and_readelf(context, x86, make):
    newer = clang_toolchain(context, resolve_target("rocky-8"))
    old = x86.sysroot / "lib64"
    loader = (old / "ld-linux-x86-64.so.2", "--library-path", old)
    recent, plain = make("recent", newer.cc, "recent.c"), make("plain", newer.cc, "plain.c")

    assert run(*loader, plain).returncode == 0
    assert causes([plain], CENTOS) == []
    assert "GLIBC_2.25' not found" in run(*loader, recent).stderr
    report = audit([recent], CENTOS)
    assert [problem.cause for problem in report.problems] == ["glibc-version"]
    listing = run(x86.tool("llvm-readelf"), "--dyn-syms", "-d", recent).stdout
    assert list(report.files[0].needs) == re.findall(r"Shared library: \[(.*)\]", listing)
    forcing = tuple(re.findall(r"(\w+)@GLIBC_2\.25", listing))
    assert report.files[0].forced_by == {"GLIBC_2.25": forcing} == {"GLIBC_2.25": ("getrandom",)}


def test_a_file_without_section_headers_reads_the_same(x86, make):
    program = make("program", x86.cc, "plain.c", "-O2", "-mavx2")
    before = audit([program]).files
    run(x86.tool("llvm-objcopy"), "--strip-sections", program, check=True)
    assert audit([program]).files == before


def test_run_paths_against_the_loader(context, arm, make, tmp_path):
    (tmp_path / "lib").mkdir()
    library = make("lib/libwork.so", arm.cc, "plain.c", "-DLIBRARY", "-shared", "-fPIC")
    linking = ["-Llib", "-Wl,--no-as-needed", "-lwork", "-Wl,-rpath,$ORIGIN/lib"]
    program = make("program", arm.cc, "atomics.c", *linking)
    command = [*launcher(context, arm.target), program]

    assert run(*command).returncode == 0
    assert audit([program], arm.target).files[0].resolved["libwork.so"] == str(library)
    assert causes([program], arm.target) == []
    assert causes([program], CENTOS) == ["arch-mismatch"]
    library.unlink()
    assert "libwork.so: cannot open" in run(*command).stderr
    assert causes([program], arm.target) == ["library-not-found"]


@pytest.mark.parametrize("library_abi", [0, 1])
def test_abis_against_the_linker(x86, make, tmp_path, library_abi):
    define = f"-D_GLIBCXX_USE_CXX11_ABI={library_abi}"
    library = make("libgreet.so", x86.cxx, "greet.cc", define, "-shared", "-fPIC")
    client = make("client.o", x86.cxx, "greet.cc", "-DCLIENT", "-c")
    links = run(*x86.cxx, client, library, "-o", tmp_path / "app").returncode == 0
    report = audit([client, library])

    assert links == bool(library_abi)
    assert [facts.cxx11_abi for facts in report.files] == [True, bool(library_abi)]
    assert [problem.cause for problem in report.problems] == ([] if links else ["cxx-abi"])


def test_duplicates_against_the_linker(x86, make, tmp_path):
    one = make("one.o", x86.cxx, "greet.cc", "-c")
    other = make("other.o", x86.cxx, "greet.cc", "-c")
    client = make("client.o", x86.cxx, "greet.cc", "-DCLIENT", "-c")

    assert causes([client, one]) == []
    linked = run(*x86.cxx, client, one, other, "-o", tmp_path / "app")
    assert linked.stderr.count("duplicate symbol") == 1
    (problem,) = audit([client, one, other]).problems
    assert problem.detail.endswith("both define a symbol: lib::greet")


def test_mach_o_from_a_real_linker(x86, make, tmp_path):
    clang, slices, objects = [x86.tool("clang"), "--no-default-config"], [], []
    for arch, version in (("x86_64", "10.14"), ("arm64", "12.0")):
        target = f"--target={arch}-apple-macos{version}"
        objects.append(make(f"{arch}.o", clang, target, "atomics.c", "-O2", "-c"))
        platform = ["-arch", arch, "-platform_version", "macos", version, version]
        slices.append(make(arch, [x86.tool("ld64.lld")], *platform, "-dylib", objects[-1]))
    both = tmp_path / "both.dylib"
    run(x86.tool("llvm-lipo"), "-create", *slices, "-output", both, check=True)
    run(x86.tool("llvm-ar"), "--format=darwin", "rc", tmp_path / "a.a", objects[1], check=True)

    found = {(facts.arch, facts.macos, facts.cpu_level) for facts in audit([both]).files}
    assert found == {("x86_64", "10.14", "x86-64"), ("aarch64", "12.0", "armv8-a+lse")}
    assert causes([both], resolve_target("macos-11")) == ["macos-version"]
    assert causes([both], resolve_target("macos-11-x86_64")) == []
    (facts,) = audit([tmp_path / "a.a"]).files
    assert (facts.kind, facts.macos, facts.cpu_level) == ("archive", "12.0", "armv8-a+lse")


def test_our_own_bundle(context, trimmed_bundle, tmp_path):
    model = next(path for path in zoo_models(context).values() if path.is_dir())
    report = tfsmith_json("audit", trimmed_bundle, "--target=centos-7", "--model", model)
    assert {facts["tensorflow"] for facts in report["files"]} == {"2.14.1"}
    for facts in report["files"]:
        only_weights = facts["path"].endswith(".o")
        assert facts["cpu_level"] == (None if only_weights else "x86-64-v2"), facts["path"]
    assert report["models"][0]["missing_ops"] == []

    manifest = json.loads((trimmed_bundle / "manifest.json").read_text())
    dropped = report["models"][0]["ops"][0]
    manifest["ops"].remove(dropped)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    report = tfsmith_json("audit", tmp_path, "--model", model, status=1)
    assert report["models"][0]["missing_ops"] == [dropped]
