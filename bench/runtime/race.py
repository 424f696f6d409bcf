#!/usr/bin/env python3
"""Race Satura against ONNX Runtime and OpenVINO on real models, and print a table of time and memory.

The newest peers that this Python can run are installed with pip in a cache folder. So is PyTorch, if a model must be
exported; the models come from Hugging Face and are kept there too. Satura's results must agree with ONNX Runtime's
before anything is timed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "satura" / "peers"
PYTHON = CACHE / f"runtimes-{sys.implementation.cache_tag}/bin/python"
EXPORTER = CACHE / f"exporter-{sys.implementation.cache_tag}/bin/python"
EXPORTED = "distilgpt2 distilbert t5_encoder whisper_encoder vit resnet18_trained convnext deeplab lstm_tagger"
REAL = [*EXPORTED.split(), "minilm", "piper"]
NETWORKS = "resnet18 mobilenet_v2 squeezenet1_1 encoder tiny_gpt minilm resnet50 densenet121 shufflenet squeeze_excite"
CHAINS = "tanh_chain_256k tanh_chain_16m long_chain_256k long_chain_16m"
WORKLOADS = list(dict.fromkeys([*REAL, *NETWORKS.split(), *CHAINS.split()]))
MOST_ERROR = 1e-3
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the peer's processes


def install(python: Path, *packages: str) -> None:
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True, stdout=sys.stderr)


def install_peer(name: str = "onnxruntime") -> str:
    # Beside NumPy, OpenVINO depends only on a package that sends telemetry.
    install(PYTHON, "--upgrade", name, *(["--no-deps"] if name == "openvino" else ["onnx", "huggingface_hub"]))
    script = f"from importlib.metadata import version; print(version({name!r}))"
    return subprocess.check_output([PYTHON, "-c", script], text=True).strip()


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


def folder_of(name: str) -> Path:
    folder = CACHE / "models" / name
    if not (folder / "inputs.txt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if name in EXPORTED.split():
            install(EXPORTER, "torch", "torchvision", "timm", "transformers", "onnx")
            report(folder, EXPORTER, HERE / "exports.py", name, folder)
        else:
            report(folder, PYTHON, HERE / "workloads.py", name, folder)
    return folder


def price_error(kernels: list[dict[str, Any]]) -> float:
    """The median factor between a kernel's predicted and measured times."""
    ratios = [kernel["predicted_ms"] / kernel["ms"] for kernel in kernels if kernel["predicted_ms"] > 0]
    return float(statistics.median(max(ratio, 1 / ratio) for ratio in ratios))


def table_row(name: str, options: argparse.Namespace) -> list[str]:
    folder = folder_of(name)
    names = (folder / "inputs.txt").read_text().splitlines()
    graph = ["model.onnx", *(f"--input={input_name}=input_{i}.npy" for i, input_name in enumerate(names)), "--json"]
    graph += ["--cost", options.cost]
    report(folder, options.satura, "run", *graph, "--output-dir", ".")
    report(folder, options.satura, "optimize", "model.onnx", "-o", "optimized.onnx", "--json")
    error = report(folder, PYTHON, HERE / "peer.py")["error"]
    if not error <= MOST_ERROR:
        sys.exit(f"on {name}, Satura's results differ from ONNX Runtime's by {error:.2g}")

    def ours(threads: int, *flags: str) -> list[object]:
        return [options.satura, "bench", *graph, "--threads", threads, "--seconds", options.seconds, *flags]

    def theirs(threads: int, runtime: str, file: str = "model.onnx") -> list[object]:
        return [PYTHON, HERE / "peer.py", runtime, file, threads, options.seconds]

    def race(*commands: list[object]) -> list[dict[str, Any]]:
        turns = [[report(folder, *command) for command in commands] for _ in range(options.turns)]
        return [min(side, key=lambda result: result["median_ms"]) for side in zip(*turns, strict=True)]

    def cells(results: list[dict[str, Any]]) -> list[str]:
        times = [result["median_ms"] for result in results]
        return [" / ".join(f"{ms:.3g}" for ms in times), f"{min(times[1:]) / times[0]:.2f}"]

    first, *others = options.threads
    satura, ort, vino, plain, rewritten = race(
        ours(first, "--profile"),
        theirs(first, "onnxruntime"),
        theirs(first, "openvino"),
        ours(first, "--no-optimize"),
        theirs(first, "onnxruntime", "optimized.onnx"),
    )
    row = [name, *cells([satura, ort, vino])]
    for threads in others:
        row += cells(race(ours(threads), theirs(threads, "onnxruntime"), theirs(threads, "openvino")))
    return [
        *row,
        f"{plain['median_ms'] / satura['median_ms']:.2f} / {ort['median_ms'] / rewritten['median_ms']:.2f}",
        f"{satura['load_ms'] + satura['compile_ms']:.0f} / {ort['load_ms']:.0f}",
        f"{satura['megabytes']:.0f} / {ort['megabytes']:.0f}",
        f"{price_error(satura['kernels']):.2f}",
        f"{error:.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"by default the first {len(REAL)} of {', '.join(WORKLOADS)}")
    parser.add_argument("--satura", type=lambda text: Path(text).resolve(), default=HERE.parents[1] / "build/satura")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=1, help="for each side's turn")
    parser.add_argument("--turns", type=int, default=3, help="the best of which counts")
    parser.add_argument("--cost", default="simd", help="a cost model, or the absolute path of a calibration")
    options = parser.parse_args()
    if unknown := sorted(set(options.workloads) - set(WORKLOADS)):
        parser.error(f"there is no workload {unknown[0]}")
    if not options.satura.exists():
        sys.exit(f"{options.satura} is missing; run ./dev build")
    print(f"Satura / ONNX Runtime {install_peer()} / OpenVINO {install_peer('openvino')}\n")
    timings = [title for count in options.threads for title in (f"ms, threads={count}", "Speed-up")]
    titles = ["Workload", *timings, "Gain of rewriting", "ms to start", "Peak MB", "Price error", "Error"]
    print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))
    for name in options.workloads or REAL:
        print("|", " | ".join(table_row(name, options)), "|", flush=True)


if __name__ == "__main__":
    main()
