#!/usr/bin/env python3
"""How well the simd cost model predicts run time, and how fast its pick runs, built in and calibrated.

Runs `satura compare` on the algebra graphs and on five networks, which come from ../runtime. Exits with 1 if a
target is missed.
"""

import argparse
import functools
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import algebra

HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parent / "runtime"
GRAPHS = [*algebra.GRAPHS, "resnet18", "mobilenet_v2", "squeezenet1_1", "encoder", "tiny_gpt"]
MOST_MEDIAN_ERROR = {"simd": 0.5, "calibrated": 0.25}
MOST_LAG = 0.05


@dataclass
class Score:
    """Of one model on one graph. An error is the predicted time over the measured one, less 1."""

    measured_ms: float
    error: float  # on its own pick
    all_errors: list[float]  # on each distinct graph, the input among them
    lag: float  # of its pick behind the fastest row


@functools.cache
def python_with_onnx() -> Path:
    race = runpy.run_path(str(RUNTIME / "race.py"))
    race["install_peer"]()
    return Path(race["PYTHON"])


def graph_file(name: str, folder: Path) -> Path:
    path = folder / name / ("model.json" if name in algebra.GRAPHS else "model.onnx")
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    if name in algebra.GRAPHS:
        path.write_text(json.dumps(algebra.json_graph(name)))
    else:
        subprocess.run([python_with_onnx(), RUNTIME / "workloads.py", name, path.parent], check=True)
    return path


def score(report: dict[str, Any]) -> Score:
    def error(row: dict[str, Any]) -> float:
        return float(row["predicted_ms"] / row["measured_ms"] - 1)

    rows = report["rows"]
    pick = next(row for row in rows if (row["cost_model"], row["extractor"]) == ("simd", "search"))
    distinct = {row["result"]: row for row in (report["input"], *rows)}
    lag = pick["measured_ms"] / min(row["measured_ms"] for row in rows) - 1
    return Score(pick["measured_ms"], error(pick), [error(row) for row in distinct.values()], lag)


def summarize(model: str, scores: dict[str, Score]) -> bool:
    """Prints one line, and returns whether the model meets its targets."""
    on_picks = statistics.median(abs(each.error) for each in scores.values())
    errors = [abs(error) for each in scores.values() for error in each.all_errors]
    close = sum(each.lag <= MOST_LAG for each in scores.values())
    worst = max(scores, key=lambda name: scores[name].lag)
    print(
        f"{model}: median error {on_picks:.0%} on its picks, {statistics.median(errors):.0%} on all {len(errors)} "
        f"graphs (at most {max(errors):.0%}); its pick is within {MOST_LAG:.0%} of the fastest row on {close} of "
        f"{len(scores)}, and at worst {scores[worst].lag:.0%} behind, on {worst}"
    )
    return max(on_picks, statistics.median(errors)) <= MOST_MEDIAN_ERROR[model] and close == len(scores)


def measure(options: argparse.Namespace, scratch: Path) -> bool:
    def satura(*words: object) -> dict[str, Any]:
        command = [options.satura, *map(str, words), "--json"]
        return dict(json.loads(subprocess.check_output(command, env={**os.environ, "SATURA_CACHE_DIR": str(scratch)})))

    files = {name: graph_file(name, options.keep or scratch) for name in options.graphs or GRAPHS}
    figures = json.loads(options.calibration.read_text()) if options.calibration else satura("calibrate")
    (scratch / "calibrated.json").write_text(json.dumps(figures))
    flags = {"simd": [], "calibrated": ["--cost", scratch / "calibrated.json"]}
    scores: dict[str, dict[str, Score]] = {model: {} for model in MOST_MEDIAN_ERROR}
    print("| Graph | Measured ms | Error, built in | Error, calibrated | Lag, built in | Lag, calibrated |")
    print("|---" * 6 + "|")
    for name, path in files.items():
        for model, graphs in scores.items():
            report = satura("compare", path, *flags[model], "--seconds", options.seconds)
            (path.parent / f"{model}.report.json").write_text(json.dumps(report))
            graphs[name] = score(report)
        both = [graphs[name] for graphs in scores.values()]
        cells = [f"{both[0].measured_ms:.3g}", *(f"{s.error:+.0%}" for s in both), *(f"{s.lag:.0%}" for s in both)]
        print("|", " | ".join([name, *cells]), "|", flush=True)
    print()
    met = [summarize(model, scores[model]) for model in scores]
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", help=f"some of {', '.join(GRAPHS)}; by default all")
    parser.add_argument("--satura", type=lambda text: Path(text).resolve(), default=HERE.parents[1] / "build/satura")
    parser.add_argument("--seconds", type=float, default=0.2, help="for timing each distinct result")
    parser.add_argument("--calibration", type=Path, help="a file from `satura calibrate`, in place of a new fit")
    parser.add_argument("--keep", type=Path, help="a folder for the reports, and for the graphs, which are then reused")
    options = parser.parse_args()
    if unknown := sorted(set(options.graphs) - set(GRAPHS)):
        parser.error(f"there is no graph {unknown[0]}")
    if not options.satura.exists():
        sys.exit(f"{options.satura} is missing; run ./dev build")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if measure(options, Path(scratch)) else 1)


if __name__ == "__main__":
    main()
