"""Building, reading and writing graphs."""

import copy
import itertools
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import satura
from satura import ops

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 7 - 1

EXPRESSIONS: list[Callable[[Any], Any]] = [
    lambda x: (x + 1) * (2 - x) / 3 - 1 / (x * x + 1),
    lambda x: -(abs(x) ** 2) + 2**x,
    lambda x: x @ np.ones((4, 2)),
    lambda x: np.ones((5, 3), np.float32) @ x + np.float32(2) * x[:, :1],
    lambda x: ((x > 0) & ~(x >= 1)) | ((x < -0.5) ^ (x <= 0)),
    lambda x: x[1, ::-1, 1:3],
    lambda x: x[..., -1],
    lambda x: x[None, :, 2, ..., None],
    lambda x: x[:, [2, 0], -1:0:-2],
    lambda x: x[0][1] - x[-1][0],
    lambda x: x.T.reshape(-1, 2) + x.transpose(2, 1, 0).reshape((12, 2)),
    lambda x: x.sum() + x.mean(axis=(0, 2), keepdims=True) + x.max(axis=-1, keepdims=True),
    lambda x: (x * 5).astype(np.int32) + 1,
    lambda x: (x == 0) | ((x != abs(x)) & (X[1] != x)),
    lambda x: +x.transpose((1, 0, 2)).min(axis=0),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_python_operators_mean_what_they_do_in_numpy(expression: Callable[[Any], Any]) -> None:
    graph = satura.Graph()
    value = expression(graph.input("x", X.shape))
    graph.output(value)
    want = expression(X)
    assert value.shape == want.shape
    for (got,) in (graph.interpret({"x": X}), satura.compile(graph)(X)):
        assert got.dtype.kind == want.dtype.kind
        assert_allclose(got.astype(float), want.astype(float), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("shape", [X.shape, ["a", "b", "c"]])
def test_indexing_agrees_with_numpy(shape: Any) -> None:
    bounds = (None, -(10**30), -4, -3, -1, 0, 2, 5)
    slices = [(slice(None), slice(*part)) for part in itertools.product(bounds, bounds, (None, 2, -1, -2))]
    items = (1, None, ..., slice(1, None), [1, 0], ((0,), (1,)))
    for key in [*slices, *itertools.product(items, repeat=3), *itertools.product(items[:5], repeat=4)]:
        graph = satura.Graph()
        x = graph.input("x", shape)
        try:
            want = X[key]
        except IndexError:
            want = None
        if want is None or sum(isinstance(item, list | tuple) for item in key) > 1:
            with pytest.raises(satura.Error):
                x[key]
            continue
        graph.output(x[key])
        assert_array_equal(graph.interpret({"x": X})[0], want, str(key), strict=True)


def test_values_can_be_looked_up_without_adding_nodes(wasteful: satura.Graph) -> None:
    makers = {node.results[0]: node.op for node in wasteful.nodes}
    assert makers[wasteful.outputs["y"]] == "Relu"
    assert wasteful.inputs["x"] not in [None, "x", *makers, wasteful.copy().inputs["x"]]
    assert wasteful.inputs["x"] != wasteful.outputs["y"]
    assert wasteful.nodes == wasteful.nodes
    assert wasteful.node_count == 6
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(wasteful.inputs["x"] == 0)


def test_a_value_is_copied_with_its_graph_but_not_pickled(wasteful: satura.Graph) -> None:
    graph, x = copy.deepcopy((wasteful, wasteful.inputs["x"]))
    assert x == graph.inputs["x"] != wasteful.inputs["x"]
    with pytest.raises(TypeError, match="pickle its graph"):
        pickle.dumps(x)


def test_any_operator_of_the_table_takes_attributes_and_literals() -> None:
    graph = satura.Graph()
    x = graph.input("x", [2, 4])
    left, right = graph.op_results("Split", 2, x, axis=1, num_outputs=2)
    padded = ops.Pad(ops.LeakyRelu(left, alpha=0.5), [0, 1, 0, 0], 9)
    graph.output(ops.Concat(padded, ops.Clip(ops.Where(right > 2, right, 0), None, 5), axis=1))
    got = graph.interpret({"x": [[-2, 1, 2, 3], [4, -6, 6, 7]]})
    assert_array_equal(got[0], [[9, -1, 1, 0, 3], [9, 4, -3, 5, 5]])
    assert "Softmax" in dir(ops)


def test_a_graph_shows_what_it_holds(regression: satura.Graph) -> None:
    assert regression.inputs["x"].shape == ("batch", 3)
    assert_array_equal(regression.parameters["w"].data, [0.5, -1, 2])
    assert list(regression.outputs) == ["loss"]
    assert [node.op for node in regression.nodes] == ["MatMul", "Add", "Sub", "Mul", "ReduceMean"]
    assert "loss: float32[] = ReduceMean(" in repr(regression)
    ops.Concat(*[regression.parameters["w"]] * 100, axis=0)
    assert "Concat(w, w, w, w, w, w, ... 100 in all, axis=0)" in repr(regression)
    assert "w, " * 100 in str(regression)
    assert regression.with_shapes({"x": (5, 3)}).inputs["target"].shape == (5,)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: x @ np.ones((2, 2)), "MatMul"),
        (lambda x: x.graph.op("Tahn", x), 'did you mean "Tanh"'),
        (lambda x: ops.Softmax(x, axes=1), 'no attribute "axes"'),
        (lambda x: x.graph.input("x"), "defined twice"),
        (lambda x: x.graph.output(x + 1, "x"), "defined twice"),
        (lambda x: x.graph.input("z", [-2]), "not -2"),
        (lambda x: x + satura.Graph().input("z"), "another graph"),
        (lambda x: x.astype("int32") * 0.5, "cannot hold"),
        (lambda x: x * 1e300, "cannot hold"),
        (lambda x: x + "one", "real numbers"),
        (lambda x: x[np.array([True, False, True, True])], "not a mask"),
        (lambda x: x[True], "not a mask"),
        (lambda x: x[9], "Index"),
        (lambda x: [x.graph.output(x) for _ in range(2)], "an output already"),
        (lambda x: satura.optimize(x.graph), "no outputs"),
    ],
)
def test_a_misuse_is_refused_where_it_happens(misuse: Callable[[Any], Any], message: str) -> None:
    with pytest.raises(satura.Error, match=message):
        misuse(satura.Graph().input("x", [4, 3]))


@pytest.mark.parametrize("size", [3, 100])
def test_a_dict_may_hold_arrays(size: int) -> None:
    weights = np.asfortranarray(np.random.default_rng(0).standard_normal((size, size)))
    graph = satura.load(
        {
            "inputs": [{"name": "x", "shape": (np.int64(size),)}],
            "constants": [{"name": "w", "data": weights}, {"name": "i", "data": np.array([2, 0])}],
            "nodes": [
                {"name": "h", "op": "MatMul", "inputs": ["w", "x"]},
                {"name": "y", "op": "Gather", "inputs": ["h", "i"]},
            ],
            "outputs": ["y"],
        }
    )
    assert_array_equal(graph.value("w").data, weights.astype(np.float32))
    assert_allclose(graph.interpret({"x": np.ones(size)})[0], weights.sum(axis=1)[[2, 0]], rtol=1e-4)


def test_a_graph_survives_every_round_trip(tmp_path: Path) -> None:
    graph = satura.Graph()
    weights = np.random.default_rng(0).standard_normal((50, 40))
    graph.output(ops.Tanh(graph.input("x", ["n", 50]) @ weights), "y")
    graph.save(tmp_path / "a b.json")
    graph.save(str(tmp_path / "é.onnx"))
    model = graph.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    inputs = graph.sample_inputs()
    sources: list[Any] = [tmp_path / "a b.json", str(tmp_path / "é.onnx"), graph.to_dict(), model]
    for source in [*sources, model.SerializeToString(), pickle.loads(pickle.dumps(graph))]:
        assert_array_equal(satura.load(source).interpret(inputs)[0], graph.interpret(inputs)[0])


def test_a_loaded_graph_can_be_extended(wasteful: satura.Graph) -> None:
    graph = satura.load(wasteful.to_dict())
    graph.output(graph.value("y").sum(), "total")
    assert graph.interpret({"x": np.ones((4, 3))})[1] == 72
    assert list(wasteful.outputs) == ["y"]


def test_bad_sources_have_the_command_lines_messages(tmp_path: Path) -> None:
    with pytest.raises(satura.Error, match=r"missing\.onnx"):
        satura.load(tmp_path / "missing.onnx")
    with pytest.raises(satura.Error, match=r'^node "t": unknown operator "Tahn"; did you mean "Tanh"\?'):
        satura.load({"nodes": [{"name": "t", "op": "Tahn", "inputs": [1]}], "outputs": ["t"]})
    with pytest.raises(satura.Error, match=r"\\xff\.json"):
        satura.load(os.fsdecode(b"\xff.json"))
    with pytest.raises(satura.Error, match="ONNX"):
        satura.load(b"no model")
