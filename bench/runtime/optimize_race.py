#!/usr/bin/env python3
"""Time `satura optimize`, file to file, against ONNX Runtime loading and optimizing the same model."""

import argparse
import tempfile
import time
from pathlib import Path

from race import HERE, NETWORKS, PYTHON, install_peer, report

# Only the session is timed: not Python's start, nor the import.
LOAD = """
import json, time, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
start = time.perf_counter()
onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
print(json.dumps({"seconds": time.perf_counter() - start}))
"""


def table_row(name: str, folder: Path, options: argparse.Namespace) -> list[str]:
    report(folder, PYTHON, HERE / "workloads.py", name, folder)
    ours, theirs = [], []
    for _ in range(options.turns):
        start = time.perf_counter()
        result = report(folder, options.satura, "optimize", "model.onnx", "-o", "optimized.onnx", "--json")
        ours.append(time.perf_counter() - start)
        theirs.append(report(folder, PYTHON, "-c", LOAD)["seconds"])
    megabytes = (folder / "model.onnx").stat().st_size / 2**20
    return [
        name,
        f"{result['before']['nodes']} → {result['after']['nodes']}",
        result["stop_reason"],
        f"{1e3 * min(ours):.0f} / {1e3 * min(theirs):.0f}",
        f"{min(ours) / min(theirs):.1f}",
        f"{megabytes:.0f}",
        f"{result['megabytes']:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=NETWORKS.split()[:6], help=f"some of {NETWORKS}")
    parser.add_argument("--satura", type=lambda text: Path(text).resolve(), default=HERE.parents[1] / "build/satura")
    parser.add_argument("--turns", type=int, default=5, help="the best of which counts")
    options = parser.parse_args()
    titles = ["Network", "Nodes", "Stop", f"ms, Satura / ONNX Runtime {install_peer()}", "Ratio", "File MB", "Peak MB"]
    print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))
    for name in options.workloads:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(table_row(name, Path(folder), options)), "|", flush=True)


if __name__ == "__main__":
    main()
