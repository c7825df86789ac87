"""The README's example, and what the libraries promise."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.bundles import needed, pkg_config, results, run
from support.cli import tfsmith

from tfsmith.provision.conda import conda_environment
from tfsmith.provision.qemu import launcher
from tfsmith.targets.resolve import resolve_target

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[2]
GLIBC = {"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1"}
RUN = ("bin/tf-run", "models/mobilenet.pb", "--input", "../x.npy", "--out")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main job 模型")
    subprocess.run([sys.executable, CHECKOUT / "examples/make_model.py"], cwd=folder, check=True)
    tfsmith("build", "--model", "mobilenet.pb", "--out", "dist", cwd=folder)
    return folder / "dist"


def assert_agrees(dist, folder):
    (output,) = folder.iterdir()
    expected = np.load(dist.parent / "y.npy")
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(np.load(output), expected, rtol=0, atol=1e-4 * abs(expected).max())


def test_mobilenet_agrees_with_official_tensorflow_and_says_nothing(dist, tmp_path):
    done = subprocess.run([*RUN, tmp_path], cwd=dist, env={}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert_agrees(dist, tmp_path)
    assert set(results(dist).values()) == {"passed"}


@pytest.mark.parametrize("file", ["bin/tf-run", "lib/libtensorflow.so"])
def test_it_is_small_and_needs_only_an_old_glibc(dist, file):
    assert (dist / file).stat().st_size <= 6_000_000
    assert needed(dist / file) - {"ld-linux-x86-64.so.2"} <= GLIBC
    versions = re.findall(r"Name: (\w+)_([\d.]+)", run("readelf", "-V", dist / file))
    assert {library for library, _ in versions} == {"GLIBC"}
    assert max(tuple(map(int, version.split("."))) for _, version in versions) <= (2, 17)


@pytest.mark.parametrize(("file", "table"), [("libtensorflow.a", "-g"), ("libtensorflow.so", "-D")])
def test_only_the_c_api_is_global(dist, file, table):
    names = run("nm", table, "--defined-only", "--just-symbols", dist / "lib" / file).split()
    assert "TF_SessionRun" in names
    assert [name for name in names if not name.startswith("TF_")] == []


def test_the_archive_links_beside_another_protobuf_and_zlib(dist, context, tmp_path):
    other = conda_environment(context, "other-protobuf", ["libprotobuf=3.19", "zlib=1.2"])
    bundle = shutil.copytree(dist, tmp_path / "bundle", symlinks=True)
    theirs = [
        f"-I{other}/include",
        f"-L{other}/lib",
        f"-Wl,-rpath,{other}/lib",
        "-lprotobuf",
        "-lz",
    ]
    ours = pkg_config(bundle, "--static", "tensorflow")
    run("g++", HERE / "two_protobufs.cc", *ours, *theirs, "-o", tmp_path / "both")
    assert "libtensorflow.so" not in needed(tmp_path / "both")
    assert run(tmp_path / "both").split() == ["3.19", "theirs.proto", "2.14.1", "Placeholder"]


def test_every_source_has_its_licence(dist):
    sources = {
        source["name"] for source in json.loads((dist / "manifest.json").read_text())["sources"]
    }
    assert {"tensorflow", "protobuf", "abseil", "eigen"} <= sources
    assert sources < {path.stem for path in (dist / "licenses").iterdir() if path.stat().st_size}


def test_on_a_cpu_that_is_too_old_it_says_what_is_missing(dist, context, tmp_path):
    qemu = launcher(context, resolve_target("linux-x86_64"), cpu_model="core2duo")
    done = subprocess.run([*qemu, *RUN, tmp_path], cwd=dist, capture_output=True, text=True)
    assert done.returncode == 2 and "sse4" in done.stderr.lower()


def test_a_fully_static_program_runs_in_an_empty_chroot(dist, tmp_path):
    tfsmith(
        "build", "--model", dist.parent / "mobilenet.pb", "--target=alpine", "--out", tmp_path / "b"
    )
    root = tmp_path / "root"
    root.mkdir()
    for file in ("b/bin/tf-run", "b/models/mobilenet.pb", dist.parent / "x.npy"):
        shutil.copy(tmp_path / file, root)
    program = ("/tf-run", "/mobilenet.pb", "--input", "/x.npy", "--out", "/results")
    run("unshare", "--map-root-user", f"--root={root}", *program)
    assert_agrees(dist, root / "results")


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_builds_the_same_bundle(dist, tmp_path, origin):
    if origin == "wheel":
        run_pip("wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{commit_copy(tmp_path / 'repository').as_uri()}"
    run_pip("install", "--no-deps", "--target", tmp_path / "site", package)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    where = run(sys.executable, "-c", "import tfsmith; print(tfsmith.__file__)", **installed)
    assert where.startswith(str(tmp_path))
    tfsmith("build", "--model", dist.parent / "mobilenet.pb", cwd=tmp_path, env=installed)
    built, original = (
        json.loads((bundle / "manifest.json").read_text())["files"]
        for bundle in (tmp_path / "tensorflow-bundle", dist)
    )
    assert built == original


def run_pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def commit_copy(repository):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(CHECKOUT / "src", repository / "src")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=repository)
    return repository
