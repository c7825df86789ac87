"""tf-run's command line, for a .tflite model in LiteRT or an .onnx model in ONNX Runtime."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Model = Callable[[np.ndarray], np.ndarray]


def litert(path: str, threads: int) -> Model:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path, num_threads=threads)
    interpreter.allocate_tensors()
    (given,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()

    def run(x: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(given["index"], x)
        interpreter.invoke()
        return interpreter.get_tensor(result["index"])

    return run


def onnx_runtime(path: str, threads: int) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x:0": x})[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--input", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--repeat", type=int, default=0)
    options = parser.parse_args()

    load = litert if options.model.endswith(".tflite") else onnx_runtime
    model, x = load(options.model, options.threads), np.load(options.input)
    np.save(options.out / "y.npy", model(x))
    milliseconds = []
    for _ in range(options.repeat):
        start = time.perf_counter()
        model(x)
        milliseconds.append((time.perf_counter() - start) * 1e3)
    if milliseconds:
        print(json.dumps({"median_ms": statistics.median(milliseconds)}))


if __name__ == "__main__":
    main()
