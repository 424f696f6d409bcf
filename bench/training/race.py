"""Times one training step of a 784-50-10 perceptron from Python: micrograd, PyTorch eager, NumPy by hand and Satura.

A step takes one sample, computes the squared error and every gradient, and updates the weights. All start from the
same weights and run on one thread, and must agree on the loss after the first steps. PyTorch is optional.

    python bench/training/race.py [--seconds 0.3]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import importlib
import importlib.util
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from micrograd.engine import Value
from micrograd.nn import MLP
from numpy.typing import NDArray

import satura

SIZES = (784, 50, 10)
RATE = 1e-3
TURNS = 3

Floats = NDArray[np.float32]
Weights = list[tuple[Floats, Floats]]
Step = Callable[[], Any]


def micrograd_model(weights: Weights) -> Any:
    model = MLP(SIZES[0], list(SIZES[1:]))
    numbers = np.concatenate([np.column_stack(layer).ravel() for layer in weights])
    for parameter, number in zip(model.parameters(), numbers.tolist(), strict=True):
        parameter.data = number
    return model


def squared_error(model: Any, x: list[Any], target: list[Any]) -> Any:
    return sum((y - t) ** 2 for y, t in zip(model(x), target, strict=True))


def micrograd_step(weights: Weights, x: Floats, target: Floats) -> Step:
    model = micrograd_model(weights)
    parameters = model.parameters()

    def step() -> Any:
        loss = squared_error(model, [Value(number) for number in x.tolist()], target.tolist())
        model.zero_grad()
        loss.backward()
        for parameter in parameters:
            parameter.data -= RATE * parameter.grad
        return loss.data

    return step


def torch_step(weights: Weights, x: Floats, target: Floats) -> Step:
    """With no modules and no optimizer object, which is eager mode at its fastest."""
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    parameters = w1, b1, w2, b2 = [torch.tensor(array, requires_grad=True) for layer in weights for array in layer]
    sample, wanted = torch.from_numpy(x), torch.from_numpy(target)

    def step() -> Any:
        y = torch.addmv(b2, w2, torch.addmv(b1, w1, sample).relu())
        loss = torch.nn.functional.mse_loss(y, wanted, reduction="sum")
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            torch._foreach_sub_(parameters, gradients, alpha=RATE)
        return loss.item()

    return step


def numpy_step(weights: Weights, x: Floats, target: Floats) -> Step:
    parameters = w1, b1, w2, b2 = [array.copy() for layer in weights for array in layer]

    def step() -> Any:
        hidden = np.maximum(w1 @ x + b1, 0)
        error = w2 @ hidden + b2 - target
        outer = 2 * RATE * error
        inner = (outer @ w2) * (hidden > 0)
        changes = np.outer(inner, x), inner, np.outer(outer, hidden), outer
        for parameter, change in zip(parameters, changes, strict=True):
            parameter -= change
        return error @ error

    return step


def satura_step(weights: Weights, x: Floats, target: Floats) -> Step:
    model = micrograd_model(weights)
    inputs = {"x": [Value(0) for _ in x], "target": [Value(0) for _ in target]}
    loss = squared_error(model, **inputs)
    start = time.perf_counter()
    graph = satura.from_micrograd(loss, inputs, model.parameters())
    middle = time.perf_counter()
    program = satura.compile(graph, gradients=True, threads=1, progress=False)
    end = time.perf_counter()
    print(f"{graph.node_count:,} nodes: from_micrograd takes {middle - start:.2f} s, compile {end - middle:.2f} s\n")
    return lambda: program.step({"x": x, "target": target}, RATE)[0]


def median_seconds(step: Step, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each of a contestant's three turns")
    seconds = parser.parse_args().seconds
    sys.setrecursionlimit(10_000)  # for micrograd's backward
    draw = np.random.default_rng(0).standard_normal
    weights = [
        (draw((m, n), np.float32) / np.float32(n**0.5), draw(m, np.float32)) for n, m in itertools.pairwise(SIZES)
    ]
    x, target = draw(SIZES[0], np.float32), draw(SIZES[-1], np.float32)
    makers = {"micrograd": micrograd_step, "PyTorch eager": torch_step, "NumPy": numpy_step, "Satura": satura_step}
    if importlib.util.find_spec("torch") is None:
        del makers["PyTorch eager"]
    steps = {name: make(weights, x, target) for name, make in makers.items()}
    losses = {name: [float(step()) for _ in range(2)] for name, step in steps.items()}
    if not np.allclose(list(losses.values()), losses["micrograd"], rtol=1e-3):
        sys.exit(f"the losses disagree: {losses}")
    turns = [{name: median_seconds(step, seconds) for name, step in steps.items()} for _ in range(TURNS)]
    best = {name: min(turn[name] for turn in turns) for name in steps}
    print(satura.Table({"": name, "µs a step": 1e6 * t, "÷ Satura": t / best["Satura"]} for name, t in best.items()))


if __name__ == "__main__":
    main()
