"""Builds that reuse most of the first one's objects."""

import shutil

from support.bundles import results, run
from support.cli import tfsmith

from tfsmith.provision.sources import source

PLAIN = ("build", "--lean", "--cpu=x86-64")
ASK = """
import sys, tensorflow as tf
print(sys.version, tf.abs.__doc__)
try:
    tf.argmax(tf.zeros([0]))
except tf.errors.InvalidArgumentError as error:
    print(error.message)
"""


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_a_patch_reaches_cpp_and_python_in_a_wheel_for_another_python(context, bundle, folder):
    checkout = shutil.copytree(source(context, "tensorflow-whole"), folder / "checkout")
    replace_in(checkout / "tensorflow/core/kernels/argmax_op.cc", "is empty in", "PATCHED IN C++")
    replace_in(checkout / "tensorflow/python/ops/math_ops.py", "Computes the absolute", "Patched")
    tfsmith(*PLAIN, "--python=3.10", "--source", checkout, "--out", folder / "patched")
    assert set(results(folder / "patched").values()) == {"passed"}
    tfsmith("env", folder / "patched", "--out", folder / "patched-env")
    printed = run(folder / "patched-env/bin/python", "-c", ASK)
    assert printed.startswith("3.10.")
    assert "Patched value" in printed
    assert "PATCHED IN C++" in printed


def test_kernels_for_this_machines_cpu_train_beside_the_baseline_ones(bundle, folder):
    tfsmith("build", "--lean", "--cpu=native", "--out", folder / "native")
    assert set(results(folder / "native").values()) == {"passed"}


def test_a_patch_that_does_not_compile_is_reported_with_its_line(context, bundle, folder):
    checkout = shutil.copytree(source(context, "tensorflow-whole"), folder / "broken")
    replace_in(checkout / "tensorflow/core/kernels/cwise_ops_common.cc", "MatchSignature", "Typo")
    said = tfsmith(*PLAIN, "--source", checkout, "--out", folder / "never", status=2).stderr
    assert "cwise_ops_common.cc:24" in said
    assert "no member named 'Typo'" in said
