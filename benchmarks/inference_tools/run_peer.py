"""Runs models in one peer, at float32. Usage: run_peer.py litert|onnxruntime|openvino

Each line of input is a JSON request, and is answered by a line:

    {"model": FILE, "threads": N, "inputs": [FILE...], "out": FILE}   Load it, and run it once
    {"seconds": S}                                                    Run it for so long

The first answer's time and memory leave out Python and NumPy. They include loading the peer,
as tf-run's include loading itself.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

Arrays = dict[str, np.ndarray]
Run = Callable[[], np.ndarray]


def litert(module: ModuleType, path: str, threads: int, inputs: Arrays) -> Run:
    interpreter = module.Interpreter(path, num_threads=threads)
    interpreter.allocate_tensors()
    ends = {
        end["name"].removeprefix("serving_default_").removesuffix(":0"): end["index"]
        for end in interpreter.get_input_details()
    }
    (result,) = interpreter.get_output_details()

    def run() -> np.ndarray:
        interpreter.reset_all_variables()  # Its fused LSTM keeps the last run's state.
        for name, x in inputs.items():
            interpreter.set_tensor(ends[name], x)
        interpreter.invoke()
        return interpreter.get_tensor(result["index"])

    return run


def onnxruntime(module: ModuleType, path: str, threads: int, inputs: Arrays) -> Run:
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    session = module.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)[0]


def openvino(module: ModuleType, path: str, threads: int, inputs: Arrays) -> Run:
    # Without the hint it computes in bfloat16 where the CPU can.
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = module.Core().compile_model(path, "CPU", options).create_infer_request()
    for name, x in inputs.items():
        request.set_tensor(name, module.Tensor(x, shared_memory=True))
    return lambda: request.infer(share_outputs=True)[0]


PEERS = {
    "litert": ("ai_edge_litert.interpreter", litert),
    "onnxruntime": ("onnxruntime", onnxruntime),
    "openvino": ("openvino", openvino),
}


def mebibytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def median_ms(run: Run, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def main(peer: str) -> None:
    # OpenVINO reports its import to a server if it finds this package, and does without it if not.
    sys.modules["openvino_telemetry"] = None
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module_name, load = PEERS[peer]
    for request in map(json.loads, sys.stdin):
        if "model" in request:
            run = None  # Frees the last model, and ends its threads.
            resident, start = mebibytes("VmRSS"), time.perf_counter()
            inputs = {Path(file).stem: np.load(file) for file in request["inputs"]}
            run = load(import_module(module_name), request["model"], request["threads"], inputs)
            np.save(request["out"], run())
            answer = [time.perf_counter() - start, mebibytes("VmHWM") - resident]
        else:
            answer = median_ms(run, request["seconds"])
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
