"""The full route's packaging and checks, with official binaries in place of hours of compiling."""

import os
import shutil
import subprocess
import zipfile

import pytest
from support.cli import tfsmith, tfsmith_json
from support.upstream import RELEASE, WHEEL_PATH, official_wheel, stand_in
from support.web import serve

from tfsmith.bundle.manifest import Manifest
from tfsmith.provision.conda import conda_environment
from tfsmith.targets.resolve import resolve_target
from tfsmith.verify.cuda import check_device
from tfsmith.verify.java import check_java
from tfsmith.verify.wheel import check_wheel

OFFICIAL = "--bazel-flag=--define=libraries=official"


def manifest_of(release, **tools):
    target = resolve_target().model_dump(mode="json")
    return Manifest(tensorflow=release, route="full", target=target, tools=tools)


def bundle_with(wheel, folder):
    (folder / "wheel").mkdir()
    shutil.copy(wheel, folder / "wheel")
    return folder


@pytest.mark.parametrize(
    ("project", "release", "python"),
    [
        ("tensorflow", "1.12.0", "2.7"),
        ("tensorflow-cpu", "2.2.0", "3.7"),
        ("tensorflow-cpu", "2.22.0", "3.12"),
    ],
)
def test_official_wheels_pass(context, tmp_path, project, release, python):
    bundle = bundle_with(official_wheel(context, f"{project}=={release}", python), tmp_path)
    checks = check_wheel(context, bundle, manifest_of(release))
    assert [(check.name, check.result) for check in checks] == [("wheel", "passed")], checks


def test_a_wheel_without_its_library_fails(context, tmp_path):
    wheel = official_wheel(context, "tensorflow==1.12.0", "2.7")
    (tmp_path / "wheel").mkdir()
    with (
        zipfile.ZipFile(wheel) as whole,
        zipfile.ZipFile(tmp_path / "wheel" / wheel.name, "w") as cut,
    ):
        for name in whole.namelist():
            if "libtensorflow_framework" not in name:
                cut.writestr(name, whole.read(name))
    (check,) = check_wheel(context, tmp_path, manifest_of("1.12.0"))
    assert check.result == "failed"
    assert "libtensorflow_framework" in check.detail


def test_the_official_java_bindings_pass_and_fail_without_their_library(context, tmp_path):
    folder = tmp_path / "java"
    for artifact in ("libtensorflow", "libtensorflow_jni"):
        coordinates = f"-Dartifact=org.tensorflow:{artifact}:1.15.0"
        options = [f"-DoutputDirectory={folder}", "-Dmdep.stripVersion"]
        subprocess.run(["mvn", "-q", "dependency:copy", coordinates, *options], check=True)
    with zipfile.ZipFile(folder / "libtensorflow_jni.jar") as jar:
        for name in jar.namelist():
            if "/linux-x86_64/lib" in name:
                (folder / name.rpartition("/")[2]).write_bytes(jar.read(name))
    assert check_java(context, tmp_path, manifest_of("1.15.0"))[0].result == "passed"
    (folder / "libtensorflow_jni.so").unlink()
    assert check_java(context, tmp_path, manifest_of("1.15.0"))[0].result == "failed"


@pytest.fixture
def mirror(context, tmp_path):
    wheel = official_wheel(context, f"tensorflow-cpu=={RELEASE}", "3.11")
    stand_in(context, tmp_path / "checkout", wheel)
    with serve({WHEEL_PATH: wheel.read_bytes()}) as site:
        yield site


def test_c_and_cxx_libraries_pass_verification(tmp_path, mirror):
    manifest = tfsmith_json(
        *("build", "--source", "checkout", "--want", "c,cc", "--cpu", "x86-64-v3", OFFICIAL),
        cwd=tmp_path,
        env={"TFSMITH_GITHUB_MIRROR": mirror.url},
    )
    results = {check["name"]: check["result"] for check in manifest["checks"]}
    assert results["cc"] == results["c-shared"] == "passed"

    library = tmp_path / "tensorflow-bundle/lib/libtensorflow.so"
    assert check_device("cpu", library, "/cpu:0", []).result == "passed"
    assert check_device("gpu", library, "/gpu:0", []).result == "failed"


def test_the_emitted_script_builds_without_tfsmith(context, tmp_path, mirror):
    rules = tmp_path / "downloads.cfg"
    rules.write_text(f"rewrite github.com/(.*) {mirror.url}/$1\n")
    script = tfsmith(
        *("plan", "--source", "checkout", "--want", "cc,wheel", "--emit", "script", OFFICIAL),
        f"--bazel-flag=--experimental_downloader_config={rules}",
        cwd=tmp_path,
    ).stdout
    (tmp_path / "build.sh").write_text(script)
    client = conda_environment(context, "micromamba", ["micromamba"]) / "bin"
    done = subprocess.run(
        ["sh", "build.sh", "my bundle"],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{client}:/usr/bin:/bin", "CC": "/no/such/compiler"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed: the wheel ran MatMul" in done.stdout
    assert "passed: libtensorflow_cc ran MatMul" in done.stdout
    assert (tmp_path / "my bundle/include/tensorflow/core/public/session.h").is_file()
