"""Writes the peers' files for the benchmark's models, with the batch size fixed, as suits them.

Usage, in TensorFlow 2.14 with tf2onnx: convert.py (NAME MODEL_FOLDER OUT_FOLDER)...
"""

import math
import sys
from pathlib import Path

import tensorflow as tf
import tf2onnx
from onnx import ModelProto
from zoo import BATCHES, serving, weighed

PRODUCTS = ("Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput")
PRODUCTS += ("MatMul", "BatchMatMulV2", "Einsum")


def multiplications(op: tf.Operation) -> int:
    """Those of a convolution or a matrix product, done the plain way."""
    if op.type not in PRODUCTS:
        return 0
    shapes, results = [each.shape for each in op.inputs], math.prod(op.outputs[0].shape)
    match op.type:
        case "Conv2D":
            return results * math.prod(shapes[1][:3])
        case "DepthwiseConv2dNative":
            return results * math.prod(shapes[1][:2])
        case "Conv2DBackpropInput":
            return math.prod(shapes[2]) * math.prod(shapes[1][:3])
        case "Einsum":
            letters = op.get_attr("equation").decode().partition("->")[0].replace(",", "")
            return math.prod(dict(zip(letters, [*shapes[0], *shapes[1]], strict=True)).values())
    return results * shapes[0][-1]


def flops(model: tf.keras.Model, graph: tf.Graph) -> int:
    cells = [each for each in model.submodules if hasattr(each, "recurrent_kernel")]
    step = sum(math.prod(c.kernel.shape) + math.prod(c.recurrent_kernel.shape) for c in cells)
    return 2 * (sum(map(multiplications, graph.get_operations())) + step * model.inputs[0].shape[1])


def to_onnx(model: tf.keras.Model, function: tf.types.experimental.GenericFunction) -> ModelProto:
    captured = function.get_concrete_function().captured_inputs
    if any(each.dtype != tf.resource for each in captured):  # from_function makes inputs of those.
        return tf2onnx.convert.from_keras(model, function.input_signature, opset=17)[0]
    return tf2onnx.convert.from_function(function, function.input_signature, opset=17)[0]


def convert(name: str, folder: Path, out: Path) -> None:
    model, inputs = weighed(name, folder)
    out.mkdir()
    for batch in BATCHES:
        function = serving(model, inputs, batch)
        concrete = [function.get_concrete_function()]
        converter = tf.lite.TFLiteConverter.from_concrete_functions(concrete, model)
        (out / f"b{batch}.tflite").write_bytes(converter.convert())
        converted = to_onnx(model, function)
        if any(node.op_type == "Loop" for node in converted.graph.node):
            sys.exit(f"tf2onnx did not fuse the recurrent layers of {name}")
        (out / f"b{batch}.onnx").write_bytes(converted.SerializeToString())
        if batch == 1:
            (out / "flops").write_text(str(flops(model, concrete[0].graph)))


if __name__ == "__main__":
    for at in range(1, len(sys.argv), 3):
        convert(sys.argv[at], Path(sys.argv[at + 1]), Path(sys.argv[at + 2]))
