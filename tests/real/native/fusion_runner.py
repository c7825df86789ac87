"""Runs graphs in official TensorFlow 2.14, by its own kernels and by each form of ours.

Usage: fusion_runner.py PLUGIN CASES ROUNDS FORM...

CASES is a Python file of functions under `@case`. ROUNDS multiplies their seeds. It prints JSON:
for each function, a list of what `judge` says of each seed's graph.
"""

import json
import multiprocessing
import os
import runpy
import sys
import zlib
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np
import tensorflow.compat.v1 as tf

PLUMBING = {"_Arg", "_Retval", "_Recv", "_Send", "Const", "NoOp", "Snapshot"}
FAMILIES, MODELS = {}, []


def case(expected="", *, seeds=1, fails=False):
    """`expected` lists the ops that are to run, bar plumbing. `_Dense` is `_TfsmithDense`."""
    return lambda build: FAMILIES.setdefault(build.__name__, (build, expected, seeds, fails))


class Model:
    """What a case builds its graph with. The case returns the tensors to fetch."""

    def __init__(self, name, seed, expected):
        self.random = np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.name, self.seed, self.expected = name, seed, expected.split()
        self.graph, self.feeds = tf.Graph(), {}
        self.is_poisoned = seed % 3 == 2
        self.ignored = set()  # Ops that are not counted.
        self.options = {}  # Of OptimizerOptions.
        self.uses_grappler = False
        # An error may be this share of the value, plus that share of `scale`.
        self.tolerance = (1e-5, 1e-5)
        self.scale = None  # By default, the largest finite value.

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def one_in(self, chances):
        return self.between(1, chances) == 1

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def weights(self, *shape, scale=1):
        return np.asarray(self.random.normal(size=shape) * scale, np.float32)

    def feed(self, *shape, value=None):
        """A placeholder that says nothing of its shape, so that only the kernels can check it."""
        if value is None:
            value = self.weights(*shape)
            if self.is_poisoned and value.size > 4:
                for _ in range(self.between(0, 2)):
                    value.flat[self.between(0, value.size - 1)] = self.pick(np.nan, np.inf, -np.inf)
        placeholder = tf.placeholder(tf.float32)
        self.feeds[placeholder] = value
        return placeholder

    def feed_as(self, dtype, value):
        placeholder = tf.placeholder(dtype)
        self.feeds[placeholder] = value
        return placeholder

    def feed_integers(self, value):
        return self.feed_as(tf.int32, value)

    def fresh(self, *shape):
        """A tensor that nothing else holds, and so may be overwritten."""
        return tf.raw_ops.Snapshot(input=self.feed(*shape))

    def run(self, session, fetches):
        """A case may replace this. It returns the values, and the metadata of their run."""
        metadata = tf.RunMetadata()
        options = tf.RunOptions(output_partition_graphs=True)
        return session.run(fetches, self.feeds, options, metadata), metadata


def outcome(model, threads):
    # Every pool is the session's own, since this process is a fork.
    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
    config.use_per_session_threads = True
    config.graph_options.rewrite_options.disable_meta_optimizer = not model.uses_grappler
    options = {"opt_level": tf.OptimizerOptions.L0} | model.options
    config.graph_options.optimizer_options.CopyFrom(tf.OptimizerOptions(**options))
    with tf.Session(graph=model.graph, config=config) as session:
        try:
            values, metadata = model.run(session, model.fetches)
        except tf.errors.OpError as error:
            return type(error).__name__, [], []
    ops = [node.op for part in metadata.partition_graphs for node in part.node]
    ops = [op.replace("_Tfsmith", "_") for op in ops if op not in PLUMBING | model.ignored]
    return None, [np.asarray(value) for value in values if value is not None], sorted(ops)


def outcomes(variables, threads):
    os.environ.update(variables)
    found = []
    for model in MODELS:
        print(variables, model.name, model.seed, file=sys.stderr, flush=True)  # In case it crashes.
        found.append(outcome(model, threads))
    return found


def in_child(threads, **variables):
    """A process chooses its form once."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        try:
            return child.submit(outcomes, variables, threads).result()
        except BrokenExecutor:
            sys.exit("That case crashed.")


def difference(ours, theirs, tolerance, scale):
    if ours.shape != theirs.shape:
        return f"shape {ours.shape}, not {theirs.shape}"
    scale = scale or np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
    with np.errstate(all="ignore"):
        is_close = np.isclose(ours, theirs, tolerance[0], tolerance[1] * scale, equal_nan=True)
    if is_close.all():
        return None
    at = tuple(np.argwhere(~np.atleast_1d(is_close))[0])[: ours.ndim]
    return f"{ours[at]}, not {theirs[at]}, at {at} of {ours.shape}; {(~is_close).sum()} differ"


def judge(model, plain, fused, alone):
    """`alone` is the last form on one thread."""
    error, values, ops = plain
    wrong = {}
    for form, (our_error, our_values, our_ops) in fused.items():
        if our_error != error:
            wrong[form] = [f"ended with {our_error}, not {error}"]
            continue
        pairs = zip(our_values, values, strict=True)
        found = (difference(*pair, model.tolerance, model.scale) for pair in pairs)
        wrong[form] = [text for text in found if text]
        if not error and our_ops != sorted(model.expected):
            wrong[form].append(f"ran {our_ops}, not {sorted(model.expected)}")
    pairs = zip(alone[1], our_values, strict=True)
    return {
        "wrong": wrong,
        "error": error,
        "compared": len(values),
        "plain_ops": ops,
        "needs_threads": not all(np.array_equal(*pair, equal_nan=True) for pair in pairs),
    }


def main(plugin, cases, rounds, *forms):
    os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"
    tf.load_op_library(plugin)
    tf.disable_v2_behavior()
    sys.modules["fusion_runner"] = sys.modules[__name__]  # The cases import `case` from it.
    runpy.run_path(cases)
    for name, (build, expected, seeds, _) in FAMILIES.items():
        for seed in range(seeds * int(rounds) if seeds > 1 else 1):
            MODELS.append(model := Model(name, seed, expected))
            with model.graph.as_default():
                model.fetches = tf.nest.flatten(build(model))

    plain = in_child(1, TFSMITH_FUSION="0")
    fused = {form: in_child(2, TFSMITH_VECTORS=form) for form in forms}
    alone = in_child(1, TFSMITH_VECTORS=forms[-1])
    verdicts = {name: [] for name in FAMILIES}
    for at, model in enumerate(MODELS):
        verdict = judge(model, plain[at], {form: fused[form][at] for form in forms}, alone[at])
        verdicts[model.name].append(verdict | {"must_fail": FAMILIES[model.name][3]})
    json.dump(verdicts, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
