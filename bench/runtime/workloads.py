"""Write one workload of the race into a folder: model.onnx, input_N.npy, and the inputs' names in inputs.txt."""

import math
import sys
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Workload = tuple[onnx.ModelProto, dict[str, Array]]
MODELS = Path(__file__).resolve().parent / "models"
ONNX_NETWORKS = Path(onnx.__file__).parent / "backend/test/data/light"


def normal(name: str, shape: Sequence[int], deviation: float = 1) -> Array:
    return (np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape) * deviation).astype(np.float32)


def layer_weights(name: str, shape: Sequence[int]) -> Array:
    """Values that keep activations near 1. A vector is positive, since it may be a variance."""
    if len(shape) == 1:
        return np.abs(normal(name, shape, 0.2)) + np.float32(0.5)
    return normal(name, shape, 1 / math.sqrt(math.prod(shape[1:])))


def with_inputs(model: onnx.ModelProto) -> Workload:
    feeds = {}
    for info in model.graph.input:
        shape = [dim.dim_value for dim in info.type.tensor_type.shape.dim]
        if info.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            feeds[info.name] = normal(info.name, shape)
        elif info.name == "mask":
            feeds[info.name] = (np.arange(shape[1]) < shape[1] - 9).astype(np.int64).reshape(shape)
        else:
            feeds[info.name] = np.random.RandomState(1).randint(65, size=shape).astype(np.int64)
    return model, feeds


def exported(name: str) -> Workload:
    """A PyTorch export. Its large weights are not stored: each names the deviation from which to draw it."""
    model = onnx.load(MODELS / f"{name}.onnx")
    for tensor in model.graph.initializer:
        if tensor.doc_string.startswith("normal:"):
            tensor.raw_data = normal(tensor.name, tensor.dims, float(tensor.doc_string[7:])).tobytes()
    return with_inputs(model)


def classic(name: str) -> Workload:
    """A network that ships with the onnx package, with drawn weights in place of its uniform ones."""
    model = onnx.load(ONNX_NETWORKS / f"light_{name}.onnx")
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "ConstantOfShape":
            stored[node.output[0]] = layer_weights(node.output[0], stored[node.input[0]].tolist())
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    read = {operand for node in nodes for operand in node.input}
    weights = [numpy_helper.from_array(value, key) for key, value in stored.items() if key in read]
    inputs = [info for info in graph.input if info.name not in stored]
    rebuilt = helper.make_graph(nodes, name, inputs, graph.output, weights)
    return with_inputs(helper.make_model(rebuilt, opset_imports=model.opset_import, ir_version=8))


class Network:
    """A graph from one float input, "x", to its last node."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, op: str, *operands: str | float | Array, **attributes: Any) -> str:
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"w{len(self.weights)}")
            if not isinstance(operand, str):
                self.weights.append(numpy_helper.from_array(np.asarray(operand, np.float32), names[-1]))
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def conv(self, x: str, channels: int, filters: int, size: int = 1, stride: int = 1, group: int = 1) -> str:
        name = f"conv{len(self.nodes)}"
        weights, bias = layer_weights(name, (filters, channels // group, size, size)), normal(name, (filters,), 0.1)
        return self.add("Conv", x, weights, bias, pads=[size // 2] * 4, strides=[stride] * 2, group=group)

    def swish(self, x: str) -> str:
        return self.add("Mul", x, self.add("Sigmoid", x))

    def workload(self, shape: Sequence[int], result_shape: Sequence[int]) -> Workload:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        y = helper.make_tensor_value_info(self.nodes[-1].output[0], onnx.TensorProto.FLOAT, result_shape)
        graph = helper.make_graph(self.nodes, "workload", [x], [y], self.weights)
        return with_inputs(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9))


def squeeze_excite() -> Workload:
    """Inverted residual blocks with squeeze-and-excite gates and swish, on a batch of two."""
    net, channels = Network(), 16
    x = net.swish(net.conv("x", 3, channels, 3, 2))
    for filters, size, stride in [(24, 3, 2), (24, 3, 1), (40, 5, 2), (40, 5, 1), (80, 3, 2), (112, 5, 1), (112, 5, 1)]:
        wide = 6 * channels
        y = net.swish(net.conv(net.swish(net.conv(x, channels, wide)), wide, wide, size, stride, wide))
        squeezed = net.swish(net.conv(net.add("GlobalAveragePool", y), wide, channels // 4))
        y = net.conv(net.add("Mul", y, net.add("Sigmoid", net.conv(squeezed, channels // 4, wide))), wide, filters)
        x, channels = net.add("Add", x, y) if filters == channels else y, filters
    net.add("GlobalAveragePool", x)
    return net.workload((2, 3, 192, 192), (2, channels, 1, 1))


def tanh_chain(size: int) -> Workload:
    net = Network()
    net.add("Max", net.add("Add", net.add("Mul", net.add("Tanh", "x"), 2), 1), 0.1)
    return net.workload([size], [size])


def long_chain(size: int) -> Workload:
    net, y = Network(), "x"
    for k in range(10):
        y = net.add("Max", net.add("Add", net.add("Mul", y, 0.5 + k / 32), "x"), -0.5 - k / 32)
        y = net.add("Min", net.add("Mul", y, "x"), 1 + k / 32)
    return net.workload([size], [size])


def minilm() -> Workload:
    """Pretrained, with dynamic shapes: two sequences of 64 tokens, of which the second ends in padding."""
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    mask = (np.arange(64) < np.array([[64], [41]])).astype(np.int64)
    tokens = np.random.RandomState(1).randint(1000, 30000, mask.shape) * mask
    return model, {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


def piper() -> Workload:
    """A published voice, without its noise. The length of its speech depends on values."""
    model = onnx.load(hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"))
    phonemes = np.random.RandomState(1).randint(3, 60, (1, 40))
    return model, {"input": phonemes, "input_lengths": np.array([40]), "scales": np.array([0, 1, 0], np.float32)}


WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{path.stem: partial(exported, path.stem) for path in MODELS.glob("*.onnx")},
    **{name: partial(classic, name) for name in ("resnet50", "densenet121", "shufflenet")},
    "squeeze_excite": squeeze_excite,
    "minilm": minilm,
    "piper": piper,
    "tanh_chain_256k": partial(tanh_chain, 1 << 18),
    "tanh_chain_16m": partial(tanh_chain, 1 << 24),
    "long_chain_256k": partial(long_chain, 1 << 18),
    "long_chain_16m": partial(long_chain, 1 << 24),
}


def write_inputs(feeds: dict[str, Array], folder: Path) -> None:
    for index, array in enumerate(feeds.values()):
        np.save(folder / f"input_{index}.npy", array)
    (folder / "inputs.txt").write_text("\n".join(feeds))


def write(name: str, folder: Path) -> None:
    model, feeds = WORKLOADS[name]()
    onnx.save(model, folder / "model.onnx")
    write_inputs(feeds, folder)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
