"""What the checks of a full build say when they cannot run."""

from tfsmith.bundle.manifest import Manifest
from tfsmith.targets.host import host_target
from tfsmith.targets.resolve import resolve_target
from tfsmith.verify import cuda
from tfsmith.verify.java import check_java
from tfsmith.verify.wheel import check_wheel


def manifest_for(target):
    return Manifest(tensorflow="2.14.1", route="full", target=target.model_dump(mode="json"))


def test_a_cuda_build_is_not_run_without_a_gpu(context, tmp_path, monkeypatch):
    monkeypatch.setattr(cuda, "_GPU_DEVICES", (tmp_path / "no-device",))
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libtensorflow.so").touch()
    (check,) = cuda.check_cuda(context, tmp_path, manifest_for(host_target()))
    assert (check.result, check.detail) == ("not-run", "this machine has no NVIDIA GPU")


def test_another_platforms_wheel_and_jar_are_not_run(context, tmp_path):
    other = resolve_target("macos-arm64" if host_target().os == "linux" else "linux-x86_64")
    for check in (check_wheel, check_java):
        assert check(context, tmp_path, manifest_for(other))[0].result == "not-run"


def test_a_file_that_is_no_wheel_fails(context, tmp_path):
    (tmp_path / "wheel").mkdir()
    (tmp_path / "wheel/tensorflow-2.14.1-cp311-cp311-any.whl").write_text("cut short")
    (check,) = check_wheel(context, tmp_path, manifest_for(host_target()))
    assert check.result == "failed"
