from pathlib import Path

import pytest
from support import graphs

from tfsmith.base.errors import UsageError
from tfsmith.models import prepare


@pytest.fixture(autouse=True)
def model(same_machine):
    Path("m.pb").write_bytes(graphs.graph(graphs.placeholder("x")))


@pytest.mark.parametrize(
    ("request_", "route", "want"),
    [
        ("", "full", ["wheel"]),
        ("--want c,cc", "full", ["c", "cc"]),
        ("--model m.pb", "trimmed", ["static", "c"]),
        ("--want static,go", "trimmed", ["static", "go"]),
        ("--from wheel", "wheel", ["c", "cc"]),
    ],
)
def test_the_route_and_the_default_products(plan, request_, route, want):
    found = plan(request_)
    assert (found["route"], found["want"]) == (route, want)
    assert found["reasons"]["route"]


def test_a_trimmed_plan(plan):
    found = plan("--model m.pb --memory 6G --target linux-aarch64")
    assert found["tensorflow"] == "2.14.1"
    assert found["tools"] == {"bazel": "6.5.0", "compiler": "clang 18", "python": "3.11"}
    assert (found["target"]["glibc"], found["jobs"], found["blockers"]) == ("2.17", 3, [])


def test_musl_means_fully_static(plan):
    found = plan("--model m.pb --target alpine")
    assert found["fully_static"]
    assert found["want"] == ["static"]


@pytest.mark.parametrize(
    ("request_", "offer"),
    [
        ("--model m.pb --want wheel", "tfsmith build --model m.pb --want python\n"),
        ("--model m.pb --want wheel", "--want wheel --lean\n"),
        ("--model m.pb --want java --target alpine", "--model m.pb --want static"),
        ("--embed", "Add --model"),
        ("--model m.pb --cuda auto", "tfsmith build --want c --cuda auto"),
        ("--model m.pb --target macos-arm64", "--want c --from wheel --target macos-arm64"),
        ("--model m.pb --tf 2.19", "tfsmith build --tf 2.14.1 --model m.pb"),
        ("--model m.pb --from wheel", "tfsmith build --from wheel"),
    ],
)
def test_a_refusal_offers_the_nearest_command(plan, request_, offer):
    assert offer in plan(request_, status=2)["hint"]


@pytest.mark.parametrize(
    ("ops", "named", "offer"),
    [
        ("NoSuchOp", "'NoSuchOp' (nearest: NoOp", "--ops NoOp"),
        ("Cos,matmul:float64", "'matmul' (nearest: MatMul", "--ops Cos,MatMul:float64"),
        ("tf.nn.bias_add", "(nearest: BiasAdd", "--ops BiasAdd"),
        ("zzzzzzzzzzzzzzzz", "no op 'zzzzzzzzzzzzzzzz'", "--want static,c"),
    ],
)
def test_an_unknown_op_is_refused_with_the_nearest_names(plan, ops, named, offer):
    error = plan("--ops", ops, status=2)
    assert named in error["message"]
    assert error["hint"].endswith(f"tfsmith build {offer}")


@pytest.mark.parametrize(
    ("target", "system", "instead"),
    [
        ("windows", "Windows", "WSL"),
        ("x86_64-pc-windows-msvc", "Windows", "WSL"),
        ("android", "Android", "LiteRT"),
        ("aarch64-linux-android", "Android", "LiteRT"),
        ("ios-arm64", "iOS", "LiteRT"),
        ("linux-armhf", "32-bit Arm", "LiteRT"),
        ("linux/arm/v7", "32-bit Arm", "LiteRT"),
        ("debian-12-armv7l", "32-bit Arm", "LiteRT"),
        ("linux-i686", "32-bit x86", "64-bit"),
        ("linux-ppc64le", "POWER", "LiteRT"),
        ("wasm32", "WebAssembly", "TensorFlow.js"),
    ],
)
def test_a_system_that_is_not_supported_is_not_taken_for_a_typo(plan, target, system, instead):
    error = plan("--target", target, status=2)
    assert f"is not supported: tfsmith does not build for {system}" in error["message"]
    assert instead in error["hint"]
    assert "aarch64" not in error["hint"]


@pytest.mark.parametrize("target", ["ubunto-22.04", "linux-x86-46", "windows.txt"])
def test_a_typo_or_a_missing_report_is_still_one(plan, target):
    assert "neither a profile nor a file" in plan("--target", target, status=2)["message"]


def test_a_near_name_that_no_trimmed_build_holds_is_not_offered(plan):
    error = plan("--ops MapDatset", status=2)
    assert "(nearest: MapDataset" in error["message"]
    assert "is part of tf.data" in error["hint"]
    assert "--ops MapDataset" not in error["hint"]


def test_the_wheel_route_says_what_the_wheel_has_for_the_card(plan):
    newer = plan("--from wheel --tf 2.20 --cuda auto --gpu-arch 12.0")["warnings"]
    assert any("no code for compute capability 12.0, only PTX" in each for each in newer)
    assert any("RTX 50" in each for each in newer)
    coded = plan("--from wheel --gpu-arch 8.6")
    assert "has code for compute capability 8.6" in coded["reasons"]["gpu_arch"]
    assert not any("PTX" in each or "no effect" in each for each in coded["warnings"])
    error = plan("--from wheel --tf 2.20 --gpu-arch 5.2", status=2)
    assert "neither code nor PTX for compute capability 5.2" in error["message"]
    assert "--tf 2.16.2 --from wheel" in error["hint"]


def test_the_wheel_is_one_for_the_cuda_and_the_macos_asked_for(plan):
    assert plan("--from wheel --cuda 11.8")["tensorflow"] == "2.14.1"
    assert "loads CUDA 12" in plan("--from wheel --tf 2.20 --cuda 11.8", status=2)["message"]
    assert "needs macOS 12.0" in plan("--from wheel --target macos-11", status=2)["message"]


def test_build_says_whether_the_model_fits_the_release_on_offer(plan, monkeypatch):
    monkeypatch.setattr(prepare, "prepare_models", lambda context, spec: [])
    error = plan("--model m.pb --tf 2.19", status=2, command="build")
    assert "The model fits 2.14.1" in error["message"]

    def misfit(context, spec):
        raise UsageError(f"{spec.tf} has no op Novel")

    monkeypatch.setattr(prepare, "prepare_models", misfit)
    error = plan("--model m.pb --tf 2.19", status=2, command="build")
    assert "does not fit 2.14.1: 2.14.1 has no op Novel" in error["message"]
