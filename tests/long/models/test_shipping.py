"""Models as teams export them, from the command line to an answer: pictures, text and Examples."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import bundles, zoo
from support.bundles import results, run, tf_run
from support.cli import tfsmith, tfsmith_json
from support.zoo import written_by

from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.compare import compare
from tfsmith.models.official import releases
from tfsmith.provision.sources import tensorflow_source

SUPPORT = Path(zoo.__file__).parent
CODECS = {"libjpeg-turbo", "libpng", "giflib"}
# Its vocabulary is e, é, 東 and o, from 2 on. It folds only ASCII letters, and drops the comma.
TEXT, IDS = "Eé,東xo", [2, 3, 4, 1, 5]


@pytest.fixture(scope="module")
def models(context):
    runtime = releases().runtime
    return {
        **written_by(context, runtime, "media.py"),
        "examples": written_by(context, runtime, "touchy.py")["examples"],
        **written_by(context, runtime, "applications.py", "EfficientNetB0.h5", "64", "0"),
    }


@pytest.fixture(scope="module")
def bundle(models, tmp_path_factory):
    out = tmp_path_factory.mktemp("shipping") / "bundle"
    options = [f"--model={path}" for path in models.values()]
    tfsmith("build", *options, "--want=c,cc,go,python,savedmodel", "--out", out)
    return out


@pytest.fixture(scope="module")
def photograph(context):
    return tensorflow_source(context) / "tensorflow/examples/label_image/data/grace_hopper.jpg"


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT, encoding="utf-8")
    return tmp_path / "text.txt"


@pytest.fixture(scope="module")
def official(context, tmp_path_factory):
    def outputs(model, *files):
        out = tmp_path_factory.mktemp("official")
        script = SUPPORT / "zoo_scripts/official_outputs.py"
        releases().runtime.run(context, script, out, model, *files)
        found = (out / f"{number}.npz" for number in range(len(files)))
        return [dict(np.load(path)) if path.exists() else None for path in found]

    return outputs


@pytest.fixture(scope="module")
def scores(official, models, photograph):
    return official(models["classifier"], photograph)[0]["scores"]


def test_each_is_verified_with_no_sample(bundle):
    assert set(results(bundle).values()) == {"passed"}, read_manifest(bundle).checks


def test_inspect_finds_nothing_in_the_way(models):
    found = tfsmith_json("inspect", models["classifier"])
    assert "DecodeJpeg" in found["ops"] and not found["problems"]


def test_a_photograph_goes_in_as_bytes(bundle, photograph, scores):
    found = tf_run(bundle, "classifier", "--bytes", photograph)
    assert not compare(scores, found["scores"], 1e-5).problem


def test_upstreams_own_images_give_its_pixels_or_its_refusal(
    context, bundle, models, official, tmp_path
):
    """CMYK, palettes, animations and damaged files among them."""
    files = sorted((tensorflow_source(context) / "tensorflow/core/lib").glob("*/testdata/*"))
    files = [path for path in files if path.suffix in (".jpg", ".png", ".gif", ".bmp")]
    for path in {path.suffix: path for path in files}.values():
        files.append(tmp_path / f"half{path.suffix}")
        files[-1].write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    expected = official(models["any_image"], *files)
    assert len(files) > 30 and 4 <= expected.count(None) < 15
    command = [bundle / "bin/tf-run", bundle / "models/any_image.pb", "--out", tmp_path]
    for path, outputs in zip(files, expected, strict=True):
        done = subprocess.run([*command, "--bytes", path], capture_output=True)
        assert done.returncode in ((0,) if outputs else (1, 2)), (path, done.stderr)
        if outputs:
            assert np.array_equal(np.load(tmp_path / "pixels.npy"), outputs["pixels"]), path


def test_sharp_edges_get_the_pixels_of_upstreams_16_bit_arithmetic(
    bundle, models, official, tmp_path
):
    blocks = np.random.RandomState(0).randint(0, 2, (37, 50, 1)) * 255
    np.save(tmp_path / "text.npy", np.uint8(np.kron(blocks, np.ones((4, 4, 3)))[:37, :50]))
    file = tmp_path / "text.jpg"
    file.write_bytes(tf_run(bundle, "encoded", "--input", tmp_path / "text.npy")["jpeg"].item())
    expected = official(models["any_image"], file)[0]["pixels"]
    assert np.abs(expected - np.int32(np.load(tmp_path / "text.npy"))).max() > 100  # An overflow.
    assert np.array_equal(tf_run(bundle, "any_image", "--bytes", file)["pixels"], expected)


def test_text_is_split_folded_and_converted(bundle, text, tmp_path):
    assert tf_run(bundle, "characters", "--bytes", text)["ids"].tolist() == [IDS]
    text.write_text("ÉCOLE Straße ΟΔΟΣ", encoding="utf-8")
    found = tf_run(bundle, "cases", "--bytes", text)
    assert found["lower"].item().decode() == "école straße οδος"
    assert found["upper"].item().decode() == "ÉCOLE STRASSE ΟΔΟΣ"
    text.write_text("東京", encoding="shift_jis")
    assert tf_run(bundle, "shift_jis", "--bytes", text)["utf8"].item().decode() == "東京"


def test_a_serialised_example_goes_in_as_bytes(bundle, tmp_path):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    size = field(1, b"size") + field(2, field(2, field(1, np.float32([1, 2, 3, 0]).tobytes())))
    colour = field(1, b"colour") + field(2, field(1, field(1, b"red")))
    (tmp_path / "example").write_bytes(field(1, field(1, colour) + field(1, size)))
    found = tf_run(bundle, "examples", "--bytes", tmp_path / "example")
    assert found["colour"].tolist() == [7] and found["size"].tolist() == [[[1, 2], [3, 0]]]


def test_python_takes_bytes_and_text(bundle, photograph, scores, tmp_path):
    zipfile.ZipFile(*(bundle / "python").iterdir()).extractall(tmp_path)
    program = """if True:
        import sys, tfmodel
        print(tfmodel.load("classifier")([open(sys.argv[1], "rb").read()])["scores"].tolist())
        print(tfmodel.load("characters")(text=[[sys.argv[2]]])["ids"].tolist())
    """
    printed = run(sys.executable, "-c", program, photograph, TEXT, cwd=tmp_path)
    found, ids = map(json.loads, printed.splitlines())
    assert ids == [IDS] and not compare(scores, np.float32(found), 1e-5).problem


def test_upstreams_go_loader_opens_the_saved_models(
    context, bundle, photograph, scores, text, tmp_path
):
    project = tmp_path / "project"
    tfsmith("init", "go", bundle, project)
    for starter in project.glob("*.go"):
        starter.unlink()
    shutil.copy(SUPPORT / "clients/go/main.go", project)
    bundles.go(context, "build", cwd=project)
    found = json.loads(run(project / "app", bundle / "models/classifier", photograph))
    assert not compare(scores, np.float32(found), 1e-5).problem
    assert json.loads(run(project / "app", bundle / "models/characters", text)) == [IDS]


def test_the_rust_crate_opens_a_saved_model(bundle, text, tmp_path):
    project = shutil.copytree(SUPPORT / "clients/rust", tmp_path / "client")
    # Where pkg-config finds no TensorFlow, the crate would download one.
    variables = os.environ | {"PKG_CONFIG_PATH": str(bundle / "lib/pkgconfig")}
    subprocess.run(["pkg-config", "--exists", "tensorflow"], env=variables, check=True)
    subprocess.run(["cargo", "build"], cwd=project, env=variables, check=True)
    program, model = project / "target/debug/client", bundle / "models/characters"
    assert json.loads(run(program, model, text, LD_LIBRARY_PATH=bundle / "lib")) == IDS


def test_official_tensorflow_opens_a_saved_model_and_fills_its_table(bundle, official, text):
    assert official(bundle / "models/characters", text)[0]["ids"].tolist() == [IDS]


def test_a_build_holds_only_the_libraries_and_data_that_its_ops_need(bundle, models, tmp_path):
    def extras(bundle):
        manifest = read_manifest(bundle)
        licensed = {path.stem for path in (bundle / "licenses").iterdir()}
        names = {source.name for source in manifest.sources} & {*CODECS, "icu"}
        assert names == licensed & {*CODECS, "icu"}
        return names, manifest.sizes.get("third party icu-data", 0)

    assert extras(bundle)[0] == {*CODECS, "icu"} and extras(bundle)[1] > 4e6
    tfsmith("build", "--model", models["cases"], "--want=c", "--out", tmp_path / "text")
    names, size = extras(tmp_path / "text")
    assert names == {"icu"} and 0 < size < 1e5
    assert results(tmp_path / "text")["model-cases"] == "passed"
    tfsmith("build", "--ops=DecodeJpeg", "--want=c", "--out", tmp_path / "jpeg")
    assert extras(tmp_path / "jpeg") == (CODECS, 0)
