"""From a model to a right answer in each language, by the guides, and again with new weights."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.bundles import results, run
from support.cli import tfsmith, tfsmith_json
from support.guides import GUIDES, run_c_guide
from support.manual import blocks
from support.zoo import written_by

from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.provision.python import python_environment, uv

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def context():
    return Context.create()


@pytest.fixture(scope="module")
def rounds(context):
    """Folders with `model.keras`, `x.npy` and Keras's own `y.npy`."""
    return written_by(context, releases().runtime, "retrained.py")


@pytest.fixture(scope="module")
def sdk(rounds, tmp_path_factory):
    """The fresh model, in all forms."""
    out = tmp_path_factory.mktemp("first") / "sdk"
    build(rounds["fresh"], out)
    return out


def build(folder, out):
    options = ("--want=static,c,java,python", "--embed", "--out", out)
    return tfsmith("build", "--model", folder / "model.keras", *options)


def assert_right(found, folder):
    expected = np.load(folder / "y.npy")[: len(found)]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * abs(expected).max())


def test_the_c_guide(sdk, rounds, tmp_path):
    (tmp_path / "sdk").symlink_to(sdk)
    from_file, embedded = map(float, run_c_guide(tmp_path))
    first = np.load(rounds["fresh"] / "y.npy")[0, 0]
    assert [from_file, embedded] == pytest.approx([first, first], rel=1e-4)


def test_asking_for_a_wheel_leads_to_one(rounds, tmp_path):
    model = rounds["fresh"] / "model.keras"
    error = tfsmith("build", "--model", model, "--want", "wheel", status=2, cwd=tmp_path).stderr
    assert "--want python" in error and "--lean" in error
    offer = next(line for line in error.splitlines() if line.lstrip().startswith("tfsmith build"))
    tfsmith(*shlex.split(offer)[1:], cwd=tmp_path)
    bundle = tmp_path / "tensorflow-bundle"
    assert results(bundle)["python"] == "passed"
    assert not (bundle / "lib").exists()


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_the_wheel_from_many_threads(sdk, rounds, context, tmp_path, version):
    python = python_environment(context, "numpy", version, ["numpy"])
    (wheel,) = (sdk / "python").iterdir()
    uv(context, "pip", "install", "--no-deps", "--python", python, "--target", tmp_path, wheel)
    script = (HERE / "call_from_threads.py", rounds["fresh"] / "x.npy", tmp_path / "y.npy")
    run(python, "-W", "error", *script, PYTHONPATH=tmp_path)
    assert_right(np.load(tmp_path / "y.npy"), rounds["fresh"])


def test_the_java_guide_with_maven(sdk, rounds, tmp_path):
    page = GUIDES / "java.md"
    shutil.copytree(sdk, tmp_path / "sdk", symlinks=True)
    (dependency,), (source,), (script,) = (blocks(page, kind) for kind in ("xml", "java", "sh"))
    (tmp_path / "pom.xml").write_text(
        re.sub("<!--.*-->", dependency, (HERE / "pom.xml").read_text())
    )
    for folder in ("java", "resources"):
        (tmp_path / "src/main" / folder).mkdir(parents=True)
    (tmp_path / "src/main/java/App.java").write_text(source)
    # The machine's Maven and its settings, with a repository that is not the user's own.
    variables = {name: os.environ[name] for name in ("HOME", "JAVA_HOME") if name in os.environ}
    variables["MAVEN_OPTS"] = f"{os.getenv('MAVEN_OPTS', '')} -Dmaven.repo.local={tmp_path}/m2"
    after_the_build = script.partition("\n")[2]
    run("bash", "-euc", f"{after_the_build}mvn -B -q package", cwd=tmp_path, **variables)
    for folder in ("sdk", "m2", "src"):
        shutil.rmtree(tmp_path / folder)
    printed = run("java", "-cp", tmp_path / "target/app-1.jar", "App")
    assert float(printed) == pytest.approx(np.load(rounds["fresh"] / "y.npy")[0, 0], rel=1e-4)


@pytest.mark.parametrize("name", ["trained", "retrained"])
def test_new_weights_compile_nothing_and_run_in_the_old_runtime(sdk, rounds, tmp_path, name):
    out = tmp_path / "v2"
    progress = build(rounds[name], out).stderr
    assert not any(word in progress for word in ("Compiling", "Linking"))

    old, new = (read_manifest(bundle).files for bundle in (sdk, out))
    changed = {file for file in old.keys() | new.keys() if old.get(file) != new.get(file)}
    with_weights = {file for file in changed if not file.startswith(("checks/", "python/"))}
    assert with_weights == {"models/model.pb", "models/model.o", "bin/model"}

    graph = out / "models/model.pb"
    assert tfsmith_json("inspect", graph, "--bundle", sdk)["problems"] == []
    run(sdk / "bin/tf-run", graph, "--input", rounds[name] / "x.npy", "--out", tmp_path)
    assert_right(np.load(tmp_path / "y.npy"), rounds[name])


def test_an_embedded_program_alone_in_a_chroot(rounds, tmp_path):
    folder, root = rounds["fresh"], tmp_path / "root"
    options = ("--target=alpine", "--embed", "--out", tmp_path / "b")
    tfsmith("build", "--model", folder / "model.keras", *options)
    root.mkdir()
    for file in (tmp_path / "b/bin/model", folder / "x.npy"):
        shutil.copy(file, root)
    run("unshare", "--map-root-user", f"--root={root}", "/model", "--input=/x.npy", "--out=/")
    assert_right(np.load(root / "y.npy"), folder)


def test_embedding_for_arm(rounds, tmp_path):
    options = ("--target=linux-aarch64", "--want=static,java", "--embed", "--out", tmp_path / "b")
    tfsmith("build", "--model", rounds["fresh"] / "model.keras", *options)
    found = results(tmp_path / "b")
    assert {found[name] for name in ("embed", "c-embedded", "architecture", "audit")} == {"passed"}
