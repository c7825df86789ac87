"""The lean wheel, as its users meet it."""

import json
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.bundles import results, run
from support.cluster import JOBS, assert_trained_together, isolated_cluster
from support.cluster import results as task_results

from tfsmith.models.official import releases
from tfsmith.provision.python import python_environment
from tfsmith.provision.qemu import CPU_MODELS, launcher
from tfsmith.targets.resolve import resolve_target

SCRIPTS = Path(__file__).parents[2] / "support/lean"

LACKING = {
    "XLA's": r"_?Xla.*",
    "LiteRT's and MLIR's": "AudioMicrofrontend|TfLiteSubgraphExecute|CustomAggregator",
    "SQLite": "CreateSummaryDbWriter|(Experimental)?SqlDataset",
    "others": "SobolSample|TileGrad",
}

FIT_A_LINE = """
import tensorflow as tf
x, w = tf.random.stateless_normal([64, 32], [1, 2]), tf.Variable(tf.zeros([32, 1]))
for _ in range(60):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(x @ w - x[:, :1]))
    w.assign_sub(0.2 * tape.gradient(loss, w))
print(round(float(w[0, 0]), 1))
"""


def test_the_build_proves_that_it_trains(bundle):
    assert results(bundle)["wheel-training"] == "passed"
    assert set(results(bundle).values()) == {"passed"}


def test_pip_takes_it_for_tensorflow_and_brings_none_of_the_extras(python):
    frozen = run(python, "-m", "pip", "list", "--format=freeze").lower()
    assert "tensorflow==2.14.1\n" in frozen
    assert not any(name in frozen for name in ("tensorboard", "libclang", "gcs"))
    run(python, "-m", "pip", "check")


def test_what_is_kept_works_and_what_is_left_out_says_so(python):
    run(python, SCRIPTS / "features.py")


def test_auditwheel_finds_it_manylinux2014(context, bundle):
    auditor = python_environment(context, "auditwheel", "3.11", ["auditwheel"])
    shown = " ".join(run(auditor, "-m", "auditwheel", "show", *bundle.glob("wheel/*")).split())
    assert 'consistent with the following platform tag: "manylinux_2_17_x86_64"' in shown


def test_each_op_that_lacks_a_kernel_has_a_reason(context, python):
    official = json.loads(releases().runtime.run(context, SCRIPTS / "kernels.py"))
    lean = json.loads(run(python, SCRIPTS / "kernels.py"))
    lacking = [op for op in official if not set(official[op]) <= set(lean.get(op, ()))]
    reasons = Counter(
        next((why for why, names in LACKING.items() if re.fullmatch(names, op)), op)
        for op in lacking
    )
    summary = f"{len(official) - len(lacking)} of {len(official)} ops have all their kernels"
    print(summary, reasons)
    assert set(reasons) == set(LACKING)
    assert len(lacking) <= 0.05 * len(official)


@pytest.mark.parametrize("instructions", ["ALL", "AVX2", "SSE41"])
def test_onednn_gives_what_official_tensorflow_gives(context, python, instructions):
    """Our oneDNN has fewer implementations, and each level of processor falls back on others."""
    switches = {"TF_ENABLE_ONEDNN_OPTS": 1, "ONEDNN_MAX_CPU_ISA": instructions}
    official = releases().runtime.interpreter(context)
    # TensorFlow asks the processor itself about bfloat16, whatever oneDNN's limit is.
    types = ["float32", *["bfloat16"] * (instructions == "ALL")]
    expected, actual = (
        json.loads(run(each, SCRIPTS / "onednn.py", *types, **switches))
        for each in (official, python)
    )
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        tolerance = (0.03 if "bfloat16" in name else 1e-4) * np.abs(values).max()
        np.testing.assert_allclose(actual[name], values, atol=tolerance, err_msg=name)


def test_a_custom_op_compiles_with_the_machines_compiler_and_loads(python, tmp_path):
    ask = (
        "from tensorflow import sysconfig as s; print(*s.get_compile_flags(), *s.get_link_flags())"
    )
    flags = run(python, "-c", ask).split()
    run("g++", "-shared", "-fPIC", SCRIPTS / "keep_first.cc", "-o", tmp_path / "op.so", *flags)
    use = """
import tensorflow as tf
op = tf.load_op_library("./op.so").keep_first
print(op([5, 4, 3]).numpy())
try:
    op(tf.zeros([0], tf.int32))
except tf.errors.InvalidArgumentError as error:
    print("nothing to keep" in error.message)
"""
    assert run(python, "-c", use, cwd=tmp_path) == "[5 0 0]\nTrue\n"


def test_it_trains_on_a_cpu_without_avx_where_the_official_wheel_dies(context, python):
    emulator = launcher(context, resolve_target(), cpu_model="Nehalem")
    assert run(*emulator, python, "-c", FIT_A_LINE) == "1.0\n"
    official = [*emulator, releases().runtime.interpreter(context), "-c", FIT_A_LINE]
    ended = subprocess.run(official, capture_output=True)
    assert -ended.returncode in (signal.SIGILL, signal.SIGABRT), ended.stderr


def test_bfloat16_works_where_onednn_is_on_and_lacks_it(context, python):
    emulator = launcher(context, resolve_target(), cpu_model=CPU_MODELS["x86-64-v3"])
    layer = """
import tensorflow as tf
x, w, b = (tf.ones(shape, tf.bfloat16) for shape in ([1, 2, 2, 3], [2, 2, 3, 1], [1]))
layer = tf.function(lambda x: tf.nn.bias_add(tf.nn.conv2d(x, w, 1, "VALID"), b))
edges = [[0, 0], [0, 1], [0, 1], [0, 0]]
padded = tf.function(lambda x: tf.nn.conv2d(tf.pad(x, edges), w, 1, "VALID"))
print(float(layer(x)[0, 0, 0, 0]), float(padded(x)[0, 1, 1, 0]))
"""
    assert run(*emulator, python, "-c", layer) == "13.0 3.0\n"


def test_two_workers_and_a_parameter_server_train_on_yarn(python):
    options = ["--env", python.parent.parent, "--workers", 2, "--memory", "1G"]
    with isolated_cluster("--memory", "6G", "--cores", "4") as cluster:
        served = cluster.yarn("submit", JOBS / "train_with_server.py", *options, "--ps", 1)
        mirrored = cluster.yarn("submit", JOBS / "train.py", *options)
    for worker in ("worker:0", "worker:1"):
        found = task_results(served.stdout)[worker]
        assert found["on"] == "/job:ps/task:0"
        assert [round(weight, 1) for weight in found["weights"]] == [2, -3, 0.5]
    assert_trained_together(mirrored.stdout)
