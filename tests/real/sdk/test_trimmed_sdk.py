import json
import shutil

import pytest
from support.bundles import go, moved, needed, pkg_config, results, run
from support.cli import tfsmith, tfsmith_json

from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.compare import compare
from tfsmith.sdk.starter.sample import from_raw, model_sample
from tfsmith.sdk.workbench import Workbench

GLIBC = {"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1"}
GLIBC |= {"ld-linux-x86-64.so.2", "libresolv.so.2"}


@pytest.fixture(scope="module")
def bundle(trimmed_bundle, tmp_path_factory):
    return moved(trimmed_bundle, tmp_path_factory.mktemp("moved"))


def assert_correct(bundle, model, program, *options):
    run(program, *options, program.parent)
    expected = model_sample(bundle, model, "c").expected or {}
    for number, output in enumerate(model.outputs):
        actual = from_raw((program.parent / f"output-{number}.bin").read_bytes(), output.dtype)
        if output.name in expected:
            assert not compare(expected[output.name].ravel(), actual, 1e-4).problem


def test_every_way_of_linking_was_verified(bundle):
    names = ("c-static", "c-shared", "c-embedded", "cmake", "cc", "go", "java", "embed")
    assert {results(bundle)[name] for name in names} == {"passed"}


def test_pkg_config_chooses_the_archive_only_with_static(bundle, tmp_path):
    tfsmith("init", "c", bundle, tmp_path)
    for options, shared in (((), True), (("--static",), False)):
        run("gcc", "main.c", *pkg_config(bundle, *options, "tensorflow"), cwd=tmp_path)
        assert needed(tmp_path / "a.out") - GLIBC == ({"libtensorflow.so"} if shared else set())
        assert_correct(bundle, read_manifest(bundle).models[0], tmp_path / "a.out")


def test_the_c_starter_runs_every_model(bundle, tmp_path):
    flags = pkg_config(bundle, "tensorflow")
    for model in read_manifest(bundle).models:
        project = tmp_path / model.name
        tfsmith("init", "c", bundle, project, "--model", model.name)
        run("gcc", "-std=c11", "-Wall", "-Werror", "main.c", *flags, cwd=project)
        assert_correct(bundle, model, project / "a.out")


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_cmake_with_the_machines_compilers(bundle, context, tmp_path, language):
    manifest = read_manifest(bundle)
    cmake = Workbench(context, manifest.built_for()).tool("cmake")
    tfsmith("init", language, bundle, tmp_path)
    run(cmake, "-B", "build", cwd=tmp_path)
    run(cmake, "--build", "build", cwd=tmp_path)
    assert_correct(bundle, manifest.models[0], tmp_path / "build/app")


def test_without_the_cxx_api_the_cpp_starter_uses_the_header(trimmed_bundle, tmp_path):
    bundle, project = moved(trimmed_bundle, tmp_path), tmp_path / "app"
    (bundle / "lib/pkgconfig/tensorflow_cc.pc").unlink()
    shutil.rmtree(bundle / "include/tfsmith")  # As in the first release's bundles.
    (model,) = (each for each in read_manifest(bundle).models if each.name == "vocabulary")
    tfsmith("init", "cpp", bundle, project, "--model", model.name)
    flags = pkg_config(bundle, "tensorflow")
    run("g++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "main.cc", *flags, cwd=project)
    assert_correct(bundle, model, project / "a.out")


def test_a_go_project_is_tidy_and_vendors_into_one_file(trimmed_bundle, context, tmp_path):
    bundle, project = moved(trimmed_bundle, tmp_path), tmp_path / "app"
    # Verification ran the first model. Strings take another path through the starter.
    models = read_manifest(bundle).models
    model = max(models, key=lambda each: any(t.dtype == "string" for t in each.inputs))
    tfsmith("init", "go", bundle, project, "--model", model.name)
    go(context, "mod", "tidy", "-diff", cwd=project)
    go(context, "mod", "vendor", cwd=project)
    shutil.rmtree(bundle)
    go(context, "build", cwd=project)
    assert needed(project / "app") <= GLIBC
    assert_correct(trimmed_bundle, model, project / "app", "-model", trimmed_bundle / model.file)


def test_go_has_wrappers_for_the_bundles_ops_only(bundle, context):
    go(context, "build", "./tensorflow/go/op", cwd=bundle / "go")
    wrappers = (bundle / "go/tensorflow/go/op/wrappers.go").read_text()
    ops = json.loads((bundle / "manifest.json").read_text())["ops"]
    for name in ("Placeholder", "MatMul", "Conv2D", "Cholesky", "DecodeJpeg"):
        assert (f"\nfunc {name}(scope" in wrappers) == (name in ops)


def test_a_library_that_cannot_link_fails_verification(trimmed_bundle, tmp_path):
    broken = moved(trimmed_bundle, tmp_path)
    (broken / "lib/pkgconfig/tensorflow_cc.pc").unlink()  # Spares the test a C++ compile.
    for archive in list(broken.glob("**/lib/libtensorflow.a")):
        archive.unlink()
        archive.write_bytes(b"!<arch>\n")
    for name in ("java/libtensorflow.jar", "bin/linear"):
        (broken / name).unlink()
        shutil.copy(broken / "bin/cnn", broken / name)
    checks = {check["name"]: check for check in tfsmith_json("verify", broken, status=1)["checks"]}
    failing = ("files", "c-static", "cmake", "go", "java", "embed")
    assert {checks[name]["result"] for name in failing} == {"failed"}
    assert "TF_" in checks["c-static"]["detail"]
    assert checks["c-shared"]["result"] == "passed"
