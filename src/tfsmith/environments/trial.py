# mypy: ignore-errors
"""Runs inside an environment, on Python 2.7 or later, and prints what TensorFlow computes there.

Usage: trial.py [CUDA_LIBRARY...]
"""

import ctypes
import json
import sys


def multiply(tf, device):
    """The product of two matrices, through a graph and a session, which every release has."""
    v1 = getattr(getattr(tf, "compat", tf), "v1", tf)
    with v1.Graph().as_default(), v1.device(device):
        left = v1.placeholder(v1.float32, [2, 2])
        product = v1.matmul(left, v1.constant([[5.0, 6.0], [7.0, 8.0]]))
        with v1.Session() as session:
            return session.run(product, {left: [[1, 2], [3, 4]]}).tolist()


def main():
    for library in sys.argv[1:]:
        ctypes.CDLL(library)
    import tensorflow as tf

    result = {"version": tf.__version__, "cpu": multiply(tf, "/cpu:0"), "gpu": None}
    if sys.argv[1:] and tf.test.gpu_device_name():
        result["gpu"] = multiply(tf, "/gpu:0")
    sys.stdout.write("\n" + json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
