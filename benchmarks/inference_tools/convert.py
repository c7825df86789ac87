"""Writes model.tflite and model.onnx for a frozen graph from `x` to `y`, at a batch size of 1.

Usage, in TensorFlow 2.14 with tf2onnx: convert.py MODEL.pb X.npy FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
import tf2onnx


def main(graph: str, sample: str, folder: str) -> None:
    shape = list(np.load(sample).shape)
    converter = tf.lite.TFLiteConverter.from_frozen_graph(graph, ["x"], ["y"], {"x": shape})
    Path(folder, "model.tflite").write_bytes(converter.convert())
    tf2onnx.convert.from_graph_def(
        tf.GraphDef.FromString(Path(graph).read_bytes()),
        input_names=["x:0"],
        output_names=["y:0"],
        shape_override={"x:0": shape},
        opset=17,
        output_path=str(Path(folder, "model.onnx")),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
