import json
from pathlib import Path

import pytest
from support.binaries import (
    AARCH64,
    AVX,
    AVX2,
    RET,
    archive,
    elf,
    elf_object,
    fatbin,
    macho,
    tarred,
    universal,
    zipped,
)

from tfsmith.audit import cxx
from tfsmith.audit.checks import architectures, audit_check
from tfsmith.cli import main
from tfsmith.targets.resolve import resolve_target, with_gpu

LIBC, LIBCXX = "libc.so.6", "libstdc++.so.6"
NEW = "_ZN3lib5greetERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
OLD = "_ZN3lib5greetERKSs"
RECENT = elf(
    needs=[LIBC, LIBCXX],
    imports=[
        ("puts", LIBC, "GLIBC_2.9"),
        ("statx", LIBC, "GLIBC_2.28"),
        ("_ZNSt6thread4joinEv", LIBCXX, "GLIBCXX_3.4.22"),
    ],
)


def causes(report):
    return sorted(problem.cause for problem in report.problems)


def test_versions_are_ordered_as_numbers_and_name_their_symbols(audited):
    report = audited({"a.so": RECENT}, "centos-7")
    facts = report.files[0]
    assert (facts.glibc, facts.glibcxx, facts.libc) == ("2.28", "3.4.22", "glibc")
    assert facts.forced_by["GLIBC_2.28"] == ("statx",)
    assert causes(report) == ["glibc-version", "libstdcxx-version"]
    assert "statx@GLIBC_2.28" in report.problems[0].detail
    assert "puts" not in report.problems[0].detail
    assert "std::thread::join" in report.problems[1].detail


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("rocky-8", []),
        ("ubuntu-18.04", ["glibc-version"]),
        ("alpine", ["musl"]),
        ("linux-aarch64", ["arch-mismatch"]),
        ("macos-x86_64", ["arch-mismatch"]),
    ],
)
def test_one_library_on_several_targets(audited, target, expected):
    assert causes(audited({"a.so": RECENT}, target)) == expected


def test_packed_relocations_need_the_glibc_that_reads_them(audited):
    facts = audited({"a.so": elf(imports=[("x", LIBC, "GLIBC_ABI_DT_RELR")])}).files[0]
    assert facts.glibc == "2.36"


def test_a_libstdcxx_that_comes_along_replaces_the_targets(audited):
    needs = {"needs": [LIBCXX], "imports": [("f", LIBCXX, "GLIBCXX_3.4.30")]}
    files = {"a.so": elf(**needs, runpath="$ORIGIN"), LIBCXX: elf(soname=LIBCXX)}
    assert causes(audited(files, "centos-7", paths=["a.so"])) == []


def test_avx_is_only_a_warning_where_the_cpu_was_not_said(audited):
    files = {"a.so": elf({"f": AVX + RET})}
    report = audited(files, "ubuntu-22.04")
    assert (causes(report), report.warnings[0].cause) == ([], "illegal-instruction")
    assert causes(audited(files, "linux-x86_64")) == ["illegal-instruction"]
    assert causes(audited(files, resolve_target("ubuntu-22.04", "x86-64-v2"))) != []
    assert causes(audited({"b.so": elf({"f": AVX2 + RET})}, "ubuntu-22.04")) != []


def test_small_pages_fail_on_a_kernel_with_large_ones(audited):
    assert causes(audited({"a.so": elf(machine=AARCH64)}, "raspberry-pi-os")) == []
    small = {"a.so": elf(machine=AARCH64, align=4096)}
    assert causes(audited(small, "raspberry-pi-os")) == ["page-size"]
    assert causes(audited(small, "rocky-8-aarch64")) == ["page-size"]
    assert causes(audited({"a.so": elf(align=4096)}, "rocky-8")) == []


def test_an_option_without_a_target_is_all_that_is_checked(write):
    write({"a.so": elf(needs=[LIBC], imports=[("statx", LIBC, "GLIBC_2.28")])})
    assert main(["audit", "a.so", "--cpu", "x86-64"]) == 0
    assert main(["audit", "a.so", "--glibc", "2.27"]) == 1


@pytest.mark.parametrize(("kind", "expected"), [("rpath", []), ("runpath", ["library-not-found"])])
def test_only_the_old_kind_of_run_path_is_inherited(audited, kind, expected):
    files = {
        "bin/app": elf(program=True, needs=["libone.so"], **{kind: "$ORIGIN/../lib"}),
        "lib/libone.so": elf(needs=["libtwo-x.so"]),
        "lib/libtwo-x.so": elf(),
    }
    report = audited(files, "linux-x86_64", paths=["bin/app"])
    assert report.files[0].resolved == {"libone.so": str(Path("lib/libone.so").resolve())}
    assert causes(report) == expected


def test_a_dependencys_needs_count_too(audited):
    files = {"app": elf(program=True, needs=["a.so"], runpath="${ORIGIN}"), "a.so": RECENT}
    report = audited(files, "ubuntu-18.04", paths=["app"])
    assert [Path(problem.path).name for problem in report.problems] == ["a.so"]


def test_a_library_of_another_architecture_on_the_run_path(audited):
    files = {"app": elf(needs=["a.so"], runpath="$ORIGIN"), "a.so": elf(machine=AARCH64)}
    assert causes(audited(files, "linux-x86_64", paths=["app"])) == ["arch-mismatch"]


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_run_paths_and_links_are_followed_inside_a_tarball(audited, compression):
    members = {
        "./bin/app": elf(program=True, needs=["libx.so.1"], runpath="$ORIGIN/../lib64"),
        "./lib64": "lib",
        "./lib/libx.so.1": "libx.so.1.2",
        "./lib/libx.so.1.2": elf(),
    }
    report = audited({"b.tar": tarred(members, compression)}, "linux-x86_64")
    assert report.files[0].resolved == {"libx.so.1": "b.tar!/lib/libx.so.1.2"}
    assert causes(report) == []


def test_a_wheel_loads_its_own_libraries_but_a_folder_does_not(audited):
    members = {"tf/op.so": elf(needs=["libcore-x.so"]), "tf/lib/libcore-x.so": elf()}
    assert "$ORIGIN/lib" in audited(members, "debian-12", paths=["tf"]).problems[0].fix
    members["t.dist-info/METADATA"] = b"Name: tensorflow_cpu\r\nVersion: 2.9.1\r\n"
    report = audited({"t.whl": zipped(members)}, "debian-12")
    assert (causes(report), {facts.tensorflow for facts in report.files}) == ([], {"2.9.1"})


def test_a_universal_file_needs_one_slice_that_suits(audited):
    both = {"a.dylib": universal(macho("x86_64", macos=(10, 15)), macho(macos=(12, 3)))}
    report = audited(both, "macos-11-x86_64")
    assert [(f.arch, f.macos) for f in report.files] == [("x86_64", "10.15"), ("aarch64", "12.3")]
    assert causes(report) == []
    assert causes(audited(both, "macos-12")) == ["macos-version"]
    assert causes(audited(both, "linux-aarch64")) == ["arch-mismatch"]
    assert architectures(Path("a.dylib")) == {"x86_64", "aarch64"}


def test_macos_run_paths(audited):
    needs = ["@rpath/libb.dylib", "/usr/lib/libc++.1.dylib", "/opt/homebrew/lib/libomp.dylib"]
    files = {"a.dylib": macho(needs=needs, rpaths=["@loader_path/x"]), "x/libb.dylib": macho()}
    (problem,) = audited(files, "macos-arm64", paths=["a.dylib"]).problems
    assert (problem.cause, "libomp" in problem.detail) == ("library-not-found", True)


@pytest.mark.parametrize(
    ("cuda", "cudnn", "gpu", "expected"),
    [
        ("9.0", "7.6", "6.1", []),
        ("9.0", "7", "8.6", []),
        ("9.2", "7", "sm_70", ["cuda-version"]),
        ("9.0", "8.1", "7.0", ["cuda-version"]),
        ("9.0", "7", "5.2", ["cuda-compute-capability"]),
        (None, None, None, ["cuda-missing", "cuda-missing"]),
    ],
)
def test_cuda(audited, cuda, cudnn, gpu, expected):
    library = elf(needs=["libcudart.so.9.0", "libcudnn.so.7"], rodata=fatbin((2, 60), (1, 70)))
    report = audited({"a.so": library}, with_gpu(resolve_target("linux-x86_64"), cuda, cudnn, gpu))
    facts = report.files[0]
    assert (facts.cuda, facts.cudnn, facts.cuda_archs) == ("9.0", "7", ("sm_60", "compute_70"))
    assert causes(report) == expected


def test_an_old_driver(audited):
    target = resolve_target("linux-x86_64").model_copy(update={"cuda": "12.2", "driver": "470.82"})
    assert causes(audited({"a.so": elf(needs=["libcudart.so.12"])}, target)) == ["driver-version"]


def test_a_fatbin_on_its_own(audited):
    assert audited({"k.fatbin": fatbin((2, 100), (2, 75))}).files[0].cuda_archs == (
        "sm_75",
        "sm_100",
    )


def test_two_protobufs(audited):
    symbol = "_ZN6google8protobuf7Message5ClearEv"
    files = {
        "liba.so": elf({symbol: RET, "_init": RET, "a": RET}),
        "libb.a": archive({"b.o": elf_object(symbol, RET)}),
        "libc2.so": elf({"_init": RET}),
    }
    (problem,) = audited(files).problems
    assert problem.cause == "duplicate-symbol"
    assert "a symbol (two copies of protobuf): google::protobuf::Message::Clear" in problem.detail


def test_alternatives_are_not_duplicates(audited):
    assert (
        causes(audited({"l.so": elf({"f": RET}), "l.a": archive({"o": elf_object("f", RET)})}))
        == []
    )
    Path("link.so").symlink_to("l.so")
    assert causes(audited({}, paths=["l.so", "link.so"])) == []


def test_mixed_abis_name_the_function_that_will_not_link(audited):
    report = audited({"lib.so": elf({OLD: RET}), "app": elf(program=True, imports=[NEW])})
    assert [facts.cxx11_abi for facts in report.files] == [False, True]
    (problem,) = report.problems
    assert (problem.cause, problem.path) == ("cxx-abi", "app")
    assert "lib::greet will not link" in problem.detail
    assert "-D_GLIBCXX_USE_CXX11_ABI=0" in problem.fix


@pytest.mark.parametrize(
    ("name", "abi"),
    [
        (b"_ZN3net9SslSocket4openEv", None),
        (b"_ZN1a1fEPS_Ss", False),
        (b"_ZN1a1fEPS0_Ss", False),
        (b"_ZN3lib4nameB5cxx11Ev", True),
        (b"SslInit", None),
    ],
)
def test_the_abi_of_a_name(name, abi):
    assert cxx.abi_of(name) is abi


def test_a_bundles_check(write):
    write({"b/lib/a.so": RECENT, "b/include/a.h": b"int f();"})
    assert audit_check(Path("b"), resolve_target("rocky-8")).result == "passed"
    failed = audit_check(Path("b"), resolve_target("centos-7"))
    assert failed.result == "failed"
    assert failed.detail.startswith("lib/a.so: it needs GLIBC_2.28")


def test_the_command_line(write, capsys):
    write({"a\x1b[2J.so": RECENT})
    assert main(["audit", "a\x1b[2J.so"]) == 0
    printed = capsys.readouterr().out
    assert "2.28, for statx" in printed
    assert "\x1b" not in printed
    assert main(["audit", "a\x1b[2J.so", "--glibc", "2.17", "--target", "debian-12", "--json"]) == 1
    document = json.loads(capsys.readouterr().out)
    promised = {"path", "arch", "needs", "glibc", "glibcxx", "cxx11_abi", "cpu_level", "cuda_archs"}
    assert promised <= document["files"][0].keys()
    assert list(document["problems"][0]) == ["cause", "path", "detail", "fix"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "needs a bundle"),
        ({"format": 2, "tensorflow": "2.14.1", "route": "trimmed"}, "has format 2"),
        ({"format": 1, "tensorflow": "2.14.1", "route": "wheel"}, "lists no ops"),
    ],
)
def test_model_needs_a_trimmed_bundle(write, capsys, manifest, message):
    write({"b/a.so": elf(), "b/manifest.json": json.dumps(manifest).encode()})
    assert main(["audit", "b", "--model", "m.pb"]) == 2
    assert message in capsys.readouterr().err


def field(number, *parts):
    body = b"".join(parts)
    return bytes([number << 3 | 2, len(body)]) + body


def test_the_ops_of_a_frozen_graph_and_its_functions(write, capsys):
    def node(op):
        return field(1, b"n") + field(2, op)

    function = field(1, field(1, b"helper")) + field(3, node(b"Tanh"))
    graph = b"".join(field(1, node(op)) for op in (b"Const", b"Erf", b"helper"))
    manifest = {"format": 1, "tensorflow": "2.14.1", "route": "trimmed", "ops": ["Const"]}
    manifest["target"] = {"cpu": "x86-64-v3"}
    bundle = {"b/tf-run": elf({"f": RET}), "b/manifest.json": json.dumps(manifest).encode()}
    write({"b.tgz": tarred(bundle), "m.pb": graph + field(2, field(1, function))})
    assert main(["audit", "b.tgz", "--model", "m.pb", "--json"]) == 1
    document = json.loads(capsys.readouterr().out)
    assert document["models"][0]["missing_ops"] == ["Erf", "Tanh"]
    assert document["problems"][0]["cause"] == "op-not-registered"
    assert document["files"][0]["cpu_level"] == "x86-64-v3"
