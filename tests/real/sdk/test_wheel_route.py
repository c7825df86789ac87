import shutil
from pathlib import Path

import pytest
from support.bundles import from_wheel, go, moved, pkg_config, results, run
from support.cli import tfsmith, tfsmith_json

from tfsmith.bundle.manifest import read_manifest
from tfsmith.bundle.usage import next_steps
from tfsmith.provision.sources import tensorflow_source
from tfsmith.releases.wheels import all_wheels
from tfsmith.sdk.workbench import Workbench


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    """Built in one place and used from another, with the first gone."""
    folder = tmp_path_factory.mktemp("newest")
    built = from_wheel(folder / "built", "--want", "c,cc,go")
    yield built.rename(folder / "我的 SDK")
    shutil.rmtree(folder)


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # A bundle is a gigabyte, and pytest would keep three runs of them.


def test_the_newest_release_passes_in_every_language(newest):
    assert read_manifest(newest).tensorflow == all_wheels()[-1].version
    assert {results(newest)[name] for name in ("c-shared", "cmake", "cc", "go")} == {"passed"}


@pytest.mark.long
def test_the_oldest_release(scratch):
    found = results(from_wheel(scratch / "out", "--tf", "2.12", "--want", "c,cc"))
    assert {found[name] for name in ("c-shared", "cmake", "cc")} == {"passed"}


def test_c_with_the_machines_gcc(newest, tmp_path):
    tfsmith("init", "c", newest, tmp_path)
    run("gcc", "-Wall", "-Werror", "main.c", *pkg_config(newest, "tensorflow"), cwd=tmp_path)
    assert "y [2]: 19 -3" in run(tmp_path / "a.out")


def test_a_saved_model_with_the_machines_gxx(newest, context, tmp_path):
    source = Path(__file__).with_name("saved_model.cc")
    run("g++", source, *pkg_config(newest, "tensorflow_cc"), cwd=tmp_path)
    model = tensorflow_source(context) / "tensorflow/cc/saved_model/testdata/half_plus_two/00000123"
    assert run(tmp_path / "a.out", model) == "2.5 3\n"


def test_go_needs_only_the_printed_line(newest, context, tmp_path):
    tfsmith("init", "go", newest, tmp_path)
    (tmp_path / "go.sum").unlink()
    (line,) = (each for each in next_steps(newest, read_manifest(newest)) if "=>" in each)
    (tmp_path / "go.mod").write_text(f"module mine\n\ngo 1.22\n\n{line}\n")
    go(context, "mod", "tidy", cwd=tmp_path)
    go(context, "build", cwd=tmp_path)
    assert "product: 19 -3" in run(tmp_path / "mine")


@pytest.mark.long
def test_go_vendors_the_shared_libraries(newest, context, scratch):
    bundle, project = moved(newest, scratch), scratch / "app"
    tfsmith("init", "go", bundle, project)
    go(context, "mod", "tidy", "-diff", cwd=project)
    go(context, "mod", "vendor", cwd=project)
    shutil.rmtree(bundle)
    go(context, "build", cwd=project)
    assert "product: 19 -3" in run(project / "app")


@pytest.mark.long
def test_upstreams_go_tests_pass(newest, context):
    packages = ("./tensorflow/go", "./tensorflow/go/op", "./tensorflow/go/genop/internal")
    # With lld: GNU ld spends most of two minutes on these libraries' symbols.
    bench = Workbench(context, read_manifest(newest).built_for(), newest / "lib")
    command = ("test", "-count=1", "-vet=off", *packages)
    printed = bench.go().run(*command, cwd=newest / "go", compiler=bench.compilers().cc)
    assert [line.split()[0] for line in printed.splitlines()] == ["ok"] * 3


@pytest.mark.long
def test_macos_is_checked_but_not_run(newest, scratch):
    bundle = from_wheel(scratch / "mac", "--target", "macos-arm64", "--want", "c,cc,go")
    found = results(bundle)
    assert {found[name] for name in ("install-names", "signature", "exports")} == {"passed"}
    assert {found[name] for name in ("c-shared", "cc", "go")} == {"not-run"}

    with (bundle / "lib/libtensorflow_framework.dylib").open("r+b") as library:
        library.seek(1 << 20)
        library.write(b"edited")
    checks = {check["name"]: check for check in tfsmith_json("verify", bundle, status=1)["checks"]}
    assert "edited after it was signed" in checks["signature"]["detail"]

    mixed = moved(newest, scratch)
    (mixed / "lib/libtensorflow_cc.so.2").unlink()
    (bundle / "lib/libtensorflow_framework.2.dylib").rename(mixed / "lib/libtensorflow_cc.so.2")
    assert (
        "is for aarch64, but the bundle is for x86_64" in tfsmith("verify", mixed, status=1).stdout
    )
