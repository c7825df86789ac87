"""Seeded fuzzing of tf-run's readers, under the address and undefined-behaviour sanitizers."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from support.bundles import pkg_config
from support.graphs import graph, node, placeholder, signature, type_attribute

from tfsmith.base import process

UNDER_TEST = "fail file model_file npy_parse npy_read npy_write report signature types"
# For a longer search, multiply the trials: TFSMITH_FUZZ_EFFORT=100.
EFFORT = int(os.environ.get("TFSMITH_FUZZ_EFFORT", "1"))


def arrays():
    values = np.arange(6).reshape(2, 3)
    for dtype in ("<f4", ">c8", "?", "<u2", "S3", ">U2"):
        for array, version in ((values, (1, 0)), (values.T, (3, 0)), (values[:0], (2, 0))):
            stream = io.BytesIO()
            np.lib.format.write_array(stream, array.astype(dtype), version)
            yield stream.getvalue()


def graphs():
    copy = node("y", "Identity", "x", T=type_attribute("float32"))
    nodes = (placeholder("x", shape=[-1, 3]), placeholder("s", "string"), copy)
    yield graph(*nodes)
    yield graph(*nodes, signature({"a": "x:0", "b": "s"}, {"c": "y:0"}, init="y"))
    yield graph(*nodes, signature({"a": "x:0"}, {"c": "y:0"}, described=[("float32", [-1, 3])]))
    yield graph(placeholder("x", shape=[]), signature({}, {"c": "x:0"}))


@pytest.fixture(scope="module")
def fuzzer(sanitized, native, trimmed_bundle):
    sources = [native / f"tf_run/{name}.c" for name in UNDER_TEST.split()]
    harness = Path(__file__).with_name("readers_fuzz.c")
    flags = ["-D_exit=refused", *pkg_config(trimmed_bundle, "tensorflow")]
    return sanitized("fuzzer,address,undefined", "-x", "c", harness, *sources, *flags)


@pytest.mark.parametrize(
    ("reader", "examples", "trials"), [("npy", arrays, 50_000), ("signature", graphs, 10_000)]
)
def test_no_file_upsets_a_reader(fuzzer, tmp_path, reader, examples, trials):
    (tmp_path / "corpus").mkdir()
    for number, content in enumerate(examples()):
        (tmp_path / "corpus" / str(number)).write_bytes(content)
    # tf-run reads one model and exits, and frees nothing.
    variables = {"READER": reader, "ASAN_OPTIONS": "detect_leaks=0", "TF_CPP_MIN_LOG_LEVEL": "3"}
    options = ["-seed=1", f"-runs={trials * EFFORT}", "-max_len=512", "-close_fd_mask=3"]
    options += ["-reload=0", "-rss_limit_mb=0", "-malloc_limit_mb=256"]
    done = process.run([fuzzer, "corpus", *options], cwd=tmp_path, env=variables, check=False)
    assert done.returncode == 0, done.stderr[-4000:]
    assert f"Done {trials * EFFORT} runs" in done.stderr
