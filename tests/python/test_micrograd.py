"""from_micrograd, against micrograd's own values and gradients."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from micrograd.engine import Value
from micrograd.nn import MLP
from numpy.testing import assert_allclose

import satura


def assert_agrees(loss: Any, inputs: list[Any], parameters: list[Any], optimize: bool = True) -> None:
    graph = satura.from_micrograd(loss, inputs=inputs, parameters=parameters)
    program = satura.compile(graph, gradients=True, optimize=optimize)
    (got,), gradients = program.gradients([x.data for x in inputs] if inputs else None)
    loss.backward()
    assert_allclose(got, loss.data, rtol=1e-4)
    assert_allclose(gradients.ravel(), [p.grad for p in parameters], rtol=1e-3, atol=1e-4)


def perceptron(sizes: list[int]) -> tuple[Any, list[Any], Any]:
    random.seed(1)
    model = MLP(sizes[0], sizes[1:])
    x = [Value(random.uniform(-1, 1)) for _ in range(sizes[0])]
    return model, x, sum((y - 1) ** 2 for y in model(x))


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a * a + b,
        lambda a, b: (a + a) * (b + b),
        lambda a, b: a**3 + b**0.5 + a**-2 + b**1e-05 + a**0,
        lambda a, b: 1 / a - a / b + (2 - b),
        lambda a, b: a.relu() + (-a).relu() * b + (b - b).relu(),
        lambda a, b: a * 0 + a * 1,
        lambda a, b: a,
    ],
)
def test_each_operation(formula: Callable[[Any, Any], Any], optimize: bool) -> None:
    a, b = Value(-1.5), Value(2)
    assert_agrees(formula(a, b), [], [a, b], optimize)


def test_a_perceptron_becomes_matrices_with_the_same_gradients() -> None:
    model, x, loss = perceptron([20, 9, 7, 3])
    assert_agrees(loss, x, model.parameters())
    graph = satura.optimize(satura.from_micrograd(model(x), x)).graph
    assert graph.node_count <= 10
    assert_allclose(graph.interpret({"x": [v.data for v in x]})[0], [y.data for y in model(x)], rtol=1e-4)


def test_depth_beyond_the_recursion_limit() -> None:
    a = total = Value(1.0)
    for _ in range(5 * sys.getrecursionlimit()):
        total = total + a
    (loss,), gradients = satura.compile(satura.from_micrograd(total, parameters=[a])).gradients()
    assert loss == gradients["p0"] == total.data


def test_the_graph_does_not_depend_on_the_order_of_sets() -> None:
    models = [perceptron([6, 5, 2]) for _ in range(2)]
    first, second = (satura.from_micrograd(loss, x, model.parameters()).to_dict() for model, x, loss in models)
    assert first == second


def test_training_follows_micrograd_and_writes_back() -> None:
    def loss_of(model: Any, rows: Any, labels: Any) -> Any:
        hinges = [(1 - label * model(row)).relu() for row, label in zip(rows, labels, strict=True)]
        return sum(hinges) / len(hinges) + 1e-3 * sum(p * p for p in model.parameters())

    ours, theirs = (perceptron([2, 5, 4, 2])[0] for _ in range(2))
    for model in (ours, theirs):
        model.layers[-1].neurons.pop()
    rows, labels = [[Value(0), Value(0)] for _ in range(6)], [Value(0) for _ in range(6)]
    graph = satura.from_micrograd(loss_of(ours, rows, labels), {"x": rows, "y": labels}, ours.parameters())
    program = satura.compile(graph, gradients=True)
    for seed in range(5):
        x = np.random.default_rng(seed).standard_normal((6, 2))
        data = {"x": x, "y": np.sign(x[:, 0])}
        loss = loss_of(theirs, x.tolist(), data["y"].tolist())
        theirs.zero_grad()
        loss.backward()
        gradients = program.gradients(data)[1]
        assert_allclose(program.step(data, 0.1)[0], loss.data, rtol=1e-4)
        for p in theirs.parameters():
            p.data -= 0.1 * p.grad
    program.write_back(ours.parameters(), gradients)
    got, want = ([(p.data, p.grad) for p in model.parameters()] for model in (ours, theirs))
    assert_allclose(got, want, rtol=1e-3, atol=1e-5)


def test_parameters_are_written_back_in_the_form_in_which_they_were_given() -> None:
    a, b = Value(1.0), Value(2.0)
    program = satura.compile(satura.from_micrograd(a * b, parameters=[[a], [b, a]]))
    program.step(None, learning_rate=0.25)
    program.write_back([[a], [b, a]])
    assert (a.data, b.data) == (0.5, 1.75)


def test_misuses_are_refused() -> None:
    a, b = Value(1), Value(2)
    misuses: list[tuple[Any, Any, Any, str]] = [
        (a * b, [1.0], [], "micrograd Values"),
        (a * b, [a], [a], "listed twice"),
        (a * b, [[a], [b, Value(3)]], [], "differ in length"),
        (a * 2, [b], [a], "does not depend"),
        (a * 2, [a], [b], "any of the parameters"),
        (Value(0.7, (a,), "tanh"), [a], [], '"tanh"'),
    ]
    for output, inputs, parameters, message in misuses:
        with pytest.raises(satura.Error, match=message):
            satura.from_micrograd(output, inputs, parameters)
    with pytest.raises(satura.Error, match="2 parameters, but 1"):
        satura.compile(satura.from_micrograd(a * b, parameters=[a, b])).write_back([a])
