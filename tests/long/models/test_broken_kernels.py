"""Verification allows for rounding. With kernels broken on purpose, it must still fail."""

import re
import shutil
from pathlib import Path

from support.cli import tfsmith
from support.zoo import written_by

from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.official import releases
from tfsmith.provision.sources import pinned_sources, tensorflow_source

# What each kernel does to the value `y(i)` of its result, which has `n` values.
FAULTS = {
    "log1p": "y(i) *= 1.0005f",  # Five times the tolerance.
    "sin": "y(i) *= 1.005f",
    "atan": "if (i == n - 1) y(i) = 0",
    "sinh": "if (i == 7) y(i) = NAN",
    "asinh": "if (i == 7) std::swap(y(i), y(i + 1))",
    "cosh": "if (n == 64) y(i) += 0.01f",  # Only in a batch of one.
    "expm1": "y(i) = std::max(y(i), 0.f)",
    "tan": "y(i) = std::nextafter(y(i), 0.f)",  # No fault: another rounding.
}
BROKEN = """namespace tensorflow {
template <typename Device, typename Functor>
struct Broken : UnaryOp<Device, Functor> {
  using UnaryOp<Device, Functor>::UnaryOp;
  void Compute(OpKernelContext* context) override {
    UnaryOp<Device, Functor>::Compute(context);
    auto y = context->mutable_output(0)->flat<float>();
    for (int64_t i = 0, n = y.size(); i < n; ++i) FAULT;
  }
};"""


def broken_source(context, copy):
    source = tensorflow_source(context)
    for path in pinned_sources()["tensorflow"].used_files(source):
        (copy / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy / path.relative_to(source))
    for op, fault in FAULTS.items():
        path = copy / f"tensorflow/core/kernels/cwise_op_{op}.cc"
        text = path.read_text().replace("namespace tensorflow {", BROKEN.replace("FAULT", fault))
        path.write_text(text.replace("(UnaryOp, CPU,", "(Broken, CPU,"))
    return copy


def test_each_fault_fails_its_model_and_no_bundle_appears(context, tmp_path):
    models = written_by(context, releases().runtime, "victims.py")
    options = [f"--model={path}" for path in models.values()]
    options += ["--source", broken_source(context, tmp_path / "source"), "--want=c"]
    done = tfsmith("build", *options, "--out", tmp_path / "bundle", status=1)
    assert not (tmp_path / "bundle").exists()

    kept = Path(re.search(r"The bundle is kept in (.*?)\. `", done.stderr)[1])
    checks = {check.name: check for check in read_manifest(kept).checks}
    print(done.stderr, *checks.values(), sep="\n")
    for name in models:
        check, is_right = checks[f"model-{name}"], name.endswith(("intact", "otherwise"))
        assert (check.result != "failed") == is_right, check
        # For these no seeded range is steady, so the allowance for rounding was in force.
        warned = f"{name}: on seeded inputs, one rounding step"
        assert bool(re.search(rf"\b{warned}", done.stderr)) == name.startswith("touchy"), name
