"""Graphs that several test files use."""

from collections.abc import Iterator

import numpy as np
import pytest

import satura
from satura import ops


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """The measured cost model keeps its timings in a file, and ONNX Runtime would report its use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SATURA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture
def wasteful() -> satura.Graph:
    """Relu(6 x), in six nodes."""
    graph = satura.Graph()
    x = graph.input("x", [4, 3])
    graph.output(ops.Relu((x.T.T * 2 + 0) * 3), "y")
    return graph


@pytest.fixture
def regression() -> satura.Graph:
    """The mean squared error of a linear model, for any size of batch."""
    graph = satura.Graph()
    x, target = graph.input("x", ["batch", 3]), graph.input("target", ["batch"])
    error = x @ graph.parameter("w", np.array([0.5, -1, 2])) + graph.parameter("b", 0.25) - target
    graph.output((error * error).mean(), "loss")
    return graph
