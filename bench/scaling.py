#!/usr/bin/env python3
"""Time each command on chains of operators, of several depths, under a 4 GB cap on memory."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

COMMANDS = [
    "optimize chain.json -o chain.onnx",
    "optimize chain.onnx -o out.json --verify",
    "optimize chain.json -o out.json --dump dump.json",
    "run chain.json --input x=x.npy",
    "bench chain.json --seconds 0",
    "explain chain.json",
    "compare chain.json --cost nodes --cost simd --seconds 0",
    "extract dump.json",
    "view dump.json -o page.html",
    "saturate chain.terms --rules plain.rules",
]
# Two negations cancel at every fifth step, so rules fire all along the chain.
OPERATORS = ["Tanh", "Neg", "Neg", "Sigmoid", "Erf"]


def write_inputs(folder: Path, depth: int) -> None:
    operators = [OPERATORS[i % len(OPERATORS)] for i in range(depth)]
    nodes = [{"name": f"n{i}", "op": op, "inputs": [f"n{i - 1}" if i else "x"]} for i, op in enumerate(operators)]
    graph = {"inputs": [{"name": "x", "shape": [8]}], "nodes": nodes, "outputs": [f"n{depth - 1}"]}
    (folder / "chain.json").write_text(json.dumps(graph))
    (folder / "chain.terms").write_text("".join(f"({op} " for op in operators) + "x" + ")" * depth)
    (folder / "plain.rules").write_text("cancel: (Neg (Neg ?x)) => ?x")
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (8,)}".ljust(117) + b"\n"
    (folder / "x.npy").write_bytes(b"\x93NUMPY\x01\x00" + bytes([len(header), 0]) + header + bytes(32))


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def seconds_and_megabytes(satura: Path, command: str, folder: Path) -> tuple[float, float]:
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [satura, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=log, preexec_fn=cap_memory
        )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"satura {command} failed: {(folder / 'log').read_text()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--satura", type=Path, default=Path(__file__).parents[1] / "build/satura")
    parser.add_argument("--depths", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--turns", type=int, default=3, help="the best of which counts")
    options = parser.parse_args()
    depths = options.depths
    print("| Command |", *(f"{depth:,} deep |" for depth in depths))
    print("|---" * (len(depths) + 1) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(depth)) for depth in depths]
        for folder, depth in zip(folders, depths, strict=True):
            folder.mkdir()
            # In a process of its own, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_inputs, folder, depth).result()
        for command in COMMANDS:
            best = [
                min(seconds_and_megabytes(options.satura.resolve(), command, folder) for _ in range(options.turns))
                for folder in folders
            ]
            print(f"| `{command}` |", *(f"{s:.2f} s, {mb:.0f} MB |" for s, mb in best), flush=True)


if __name__ == "__main__":
    main()
