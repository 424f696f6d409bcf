"""ONNX Runtime's side of the race, on the workload in the current folder.

`peer.py THREADS SECONDS` prints the median time of a call. `peer.py` alone checks Satura's results.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort

FEEDS = {name: np.load(f"input_{i}.npy") for i, name in enumerate(Path("inputs.txt").read_text().splitlines())}


def session(path: str, threads: int = 1) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def median_ms(threads: int, seconds: float) -> float:
    """With the inputs bound and the outputs allocated beforehand, as Satura has them."""
    peer = session("model.onnx", threads)
    binding = peer.io_binding()
    for name, array in FEEDS.items():
        binding.bind_cpu_input(name, array)
    outputs = [ort.OrtValue.ortvalue_from_numpy(array) for array in peer.run(None, FEEDS)]
    for info, value in zip(peer.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(info.name, value)
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < 5:
        peer.run_with_iobinding(binding)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def largest_error() -> float:
    """Of Satura's executor and of its optimized model, as a share of the largest value of the original's result."""
    want = session("model.onnx").run(None, FEEDS)
    executed = [np.load(f"output_{i}.npy") for i in range(len(want))]
    errors = [
        np.abs(got - right).max() / np.abs(right).max()
        for results in (executed, session("optimized.onnx").run(None, FEEDS))
        for got, right in zip(results, want, strict=True)
    ]
    return float(np.max(errors))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps({"median_ms": median_ms(int(sys.argv[1]), float(sys.argv[2]))}))
    else:
        print(json.dumps({"error": largest_error()}))
