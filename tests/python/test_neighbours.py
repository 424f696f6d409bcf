"""Satura in one process with other packages that bring their own protobuf and ONNX."""

import importlib.util
import subprocess
import sys

import pytest

ONNX_AND_RUNTIME = """
graph = satura.Graph()
graph.output(satura.ops.Relu(graph.input("x", [2]) * 2 * 3), "y")
model = satura.optimize(graph.to_onnx(), extractor="exact").graph.to_onnx()
onnx.checker.check_model(model, full_check=True)
x = numpy.array([-1, 1], numpy.float32)
session = onnxruntime.InferenceSession(model.SerializeToString())
assert session.run(None, {"x": x})[0].tolist() == satura.compile(model)({"x": x})[0].tolist() == [0, 6]
"""

TORCH = """
import io
layer, x, file = torch.nn.Linear(3, 2), torch.ones(4, 3), io.BytesIO()
torch.onnx.export(layer, (x,), file, input_names=["x"], dynamo=False)
(got,) = satura.compile(file.getvalue())({"x": x})
assert torch.allclose(torch.from_numpy(got), layer(x), atol=1e-6)
"""


@pytest.mark.parametrize(
    "order",
    [
        "satura, onnx, onnxruntime",
        "onnxruntime, onnx, satura",
        "satura, torch, onnxruntime, onnx",
        "torch, onnx, satura, onnxruntime",
        "onnx, onnxruntime, torch, satura",
    ],
)
def test_any_order_of_import(order: str) -> None:
    if "torch" in order and importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    script = f"import {order}, numpy\n{ONNX_AND_RUNTIME}{TORCH if 'torch' in order else ''}"
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "nanobind" not in done.stderr  # which reports leaks at exit
