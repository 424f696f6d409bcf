#!/usr/bin/env python3
"""Race Satura against ONNX Runtime, and print a table of time and peak memory.

The newest onnxruntime that this Python can run is installed with pip in a cache folder, and the minilm workload is
downloaded from Hugging Face. Satura's results must agree with ONNX Runtime's before anything is timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PEER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "satura" / "peers"
PEER /= f"onnxruntime-{sys.implementation.cache_tag}"
PYTHON = PEER / "bin/python"
NETWORKS = "resnet18 mobilenet_v2 squeezenet1_1 encoder tiny_gpt minilm resnet50 densenet121 shufflenet squeeze_excite"
CHAINS = "tanh_chain_256k tanh_chain_16m long_chain_256k long_chain_16m"
WORKLOADS = [*NETWORKS.split(), *CHAINS.split()]
MOST_ERROR = 2e-4
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the peer's processes


def install_peer() -> str:
    if not (PEER / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
    packages = ["onnxruntime", "onnx", "huggingface_hub"]
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--upgrade", *packages], check=True, stdout=sys.stderr)
    return subprocess.check_output([PYTHON, "-c", "import onnxruntime as o; print(o.__version__)"], text=True).strip()


def report(folder: Path, *command: object) -> dict[str, Any]:
    """The command's JSON output, with its peak memory under "megabytes"."""
    words = list(map(str, command))
    with (
        tempfile.TemporaryFile("w+") as messages,
        subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=messages) as process,
    ):
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            messages.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{messages.read()}")
    return {**json.loads(output or "{}"), "megabytes": usage.ru_maxrss / 1024}


def table_row(name: str, folder: Path, options: argparse.Namespace) -> list[str]:
    report(folder, PYTHON, HERE / "workloads.py", name, folder)
    names = (folder / "inputs.txt").read_text().splitlines()
    graph = ["model.onnx", *(f"--input={input_name}=input_{i}.npy" for i, input_name in enumerate(names)), "--json"]
    report(folder, options.satura, "run", *graph, "--output-dir", ".")
    report(folder, options.satura, "optimize", "model.onnx", "-o", "optimized.onnx", "--json")
    error = report(folder, PYTHON, HERE / "peer.py")["error"]
    if not error <= MOST_ERROR:
        sys.exit(f"on {name}, Satura's results differ from ONNX Runtime's by {error:.2g}")
    cells, peaks = [name], [0.0, 0.0]
    for threads in options.threads:
        ours = [options.satura, "bench", *graph, "--threads", threads, "--seconds", options.seconds]
        theirs = [PYTHON, HERE / "peer.py", threads, options.seconds]
        turns = [(report(folder, *ours), report(folder, *theirs)) for _ in range(options.turns)]
        best = [min(turn[side]["median_ms"] for turn in turns) for side in (0, 1)]
        peaks = [max(peaks[side], *(turn[side]["megabytes"] for turn in turns)) for side in (0, 1)]
        cells += [f"{best[0]:.3g} / {best[1]:.3g}", f"{best[1] / best[0]:.2f}"]
    return [*cells, f"{peaks[0]:.0f} / {peaks[1]:.0f}", f"{error:.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"some of {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--satura", type=lambda text: Path(text).resolve(), default=HERE.parents[1] / "build/satura")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1, help="for each side's turn")
    parser.add_argument("--turns", type=int, default=3, help="the best of which counts")
    options = parser.parse_args()
    if unknown := sorted(set(options.workloads) - set(WORKLOADS)):
        parser.error(f"there is no workload {unknown[0]}")
    if not options.satura.exists():
        sys.exit(f"{options.satura} is missing; run ./dev build")
    print(f"Each pair is Satura / ONNX Runtime {install_peer()}.\n")
    timings = [title for count in options.threads for title in (f"ms, threads={count}", "Speed-up")]
    titles = ["Workload", *timings, "Peak MB", "Error"]
    print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))
    for name in options.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(table_row(name, Path(folder), options)), "|", flush=True)


if __name__ == "__main__":
    main()
