"""Lowering rules offer the kernels, and extraction chooses among them."""

import json
import re

import numpy as np
import pytest
from dump_examples import run_satura

import satura

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


class Model:
    """A JSON graph, with values for its inputs."""

    def __init__(self, **inputs):
        self.inputs = inputs
        self.constants = []
        self.nodes = []

    def operand(self, value):
        if not isinstance(value, np.ndarray):
            return value
        name = f"c{len(self.constants)}"
        self.constants.append(
            {"name": name, "shape": value.shape, "dtype": str(value.dtype), "data": value.ravel().tolist()}
        )
        return name

    def __call__(self, op, *operands, **attrs):
        name = f"n{len(self.nodes)}"
        self.nodes.append({"name": name, "op": op, "inputs": list(map(self.operand, operands)), "attrs": attrs})
        return name

    def save(self, folder):
        inputs = [{"name": name, "shape": x.shape, "dtype": str(x.dtype)} for name, x in self.inputs.items()]
        graph = {
            "inputs": inputs,
            "constants": self.constants,
            "nodes": self.nodes,
            "outputs": [self.nodes[-1]["name"]],
        }
        path = folder / "graph.json"
        path.write_text(json.dumps(graph))
        return path

    def run(self, path, *flags):
        for name, value in self.inputs.items():
            np.save(path.parent / f"{name}.npy", value)
            flags += ("--input", f"{name}={path.parent / name}.npy")
        run_satura("run", path, "--output-dir", path.parent, *flags)
        return np.load(path.parent / "output_0.npy")

    def lowered(self, folder, *flags):
        """The report, once the lowered graph has given the reference's result."""
        path, out = self.save(folder), folder / "lowered.json"
        report = json.loads(run_satura("optimize", path, "--lower", "-o", out, "--json", *flags))
        want = self.run(path, "--reference")
        np.testing.assert_allclose(self.run(out, "--no-optimize"), want, atol=2e-5 * np.abs(want).max())
        return report

    def kernels(self, folder, *flags):
        return self.lowered(folder, *flags)["after"]["operators"]


def residual_block():
    g = Model(x=normal(1, 32, 24, 24))
    first = g("Relu", g("Conv", "x", normal(32, 32, 3, 3) / 17, normal(32), pads=[1] * 4))
    second = g("Conv", first, normal(32, 32, 3, 3) / 17, pads=[1] * 4)
    g("MaxPool", g("Relu", g("Add", second, first)), kernel_shape=[2, 2], strides=[2, 2])
    return g


def table(folder, **content):
    (folder / "table.json").write_text(json.dumps(content))
    return "--cost", folder / "table.json"


def test_layouts_cancel_between_kernels(tmp_path):
    kernels = residual_block().kernels(tmp_path)
    assert (kernels["Winograd"], kernels["ToChannelsLast"], kernels["FromChannelsLast"]) == (2, 1, 1)
    assert kernels["MaxPoolChannelsLast"] == 1


def test_a_level_a_table_and_a_calibration_decide_among_kernels(tmp_path):
    g = residual_block()
    assert g.kernels(tmp_path, "--math", "finite")["DirectConv"] == 2
    assert "Winograd" not in g.kernels(tmp_path, *table(tmp_path, base="simd", operators={"Winograd": "forbidden"}))
    assert g.kernels(tmp_path, *table(tmp_path, operators={"Conv": 10, "PairedConv": 0.5}))["PairedConv"] == 2
    assert g.kernels(tmp_path, *table(tmp_path, simd={"pairing_gain": 50, "product_flops": 1e9}))["PairedConv"] == 2
    assert g.kernels(tmp_path, *table(tmp_path, simd={"window_rate": 1e7, "pairing_gain": 0.1}))["DirectConv"] == 2


@pytest.mark.parametrize("flags", [("--cost", "flops"), ("--no-default-rules",), ("--iterations", "0")])
def test_kernels_are_chosen_whatever_became_of_the_algebra(tmp_path, flags):
    assert residual_block().kernels(tmp_path, *flags)["Winograd"] == 2


def test_a_lowered_graph_goes_back_to_portable_operators(tmp_path):
    residual_block().lowered(tmp_path)
    for name in ("back.json", "back.onnx"):
        report = json.loads(
            run_satura("optimize", tmp_path / "lowered.json", "-o", tmp_path / name, "--json", "--verify")
        )
        assert report["after"]["operators"]["Conv"] == 2


def test_why_not_shows_the_price_of_a_kernel_that_lost(tmp_path):
    result = satura.optimize(residual_block().save(tmp_path), lower=True)
    answer = result.why_not("direct-conv")
    assert re.search(r"offered DirectConv \(cost \d.* but Winograd \(cost \d", str(answer))
    assert "winograd" in " ".join(result.explain()["rule"])


def heads(g, name):
    return g("Reshape", name, np.array([2, 3, 200, -1]))


ATTENTION = {
    "scaled": lambda g, s: g("Softmax", g("Mul", s, 0.25)),
    "divided_and_biased": lambda g, s: g("Softmax", g("Add", "bias", g("Div", s, 4))),
    "kept": lambda g, s: g("Softmax", g("Where", "mask", g("Mul", s, 0.25), -1e9)),
    "dropped_and_biased": lambda g, s: g("Softmax", g("Add", g("Where", "mask", -1e4, s), "bias")),
    "without_nan": lambda g, s: g("Where", g("IsNaN", p := g("Softmax", g("Add", s, "bias"))), 0, p),
    "masked_by_heads": lambda g, s: g("Reshape", g("Softmax", g("Add", heads(g, s), "bias")), np.array([6, 200, 200])),
}


@pytest.mark.parametrize("spelling", ATTENTION)
@pytest.mark.parametrize("flags", [(), ("--no-default-rules",)])
def test_attention_is_found_however_it_is_spelled(tmp_path, spelling, flags):
    g = Model(
        q=normal(6, 200, 8), k=normal(6, 200, 8), v=normal(6, 200, 8), bias=normal(200), mask=normal(200, 200) > 0
    )
    g("MatMul", ATTENTION[spelling](g, g("MatMul", "q", g("Transpose", "k", perm=[0, 2, 1]))), "v")
    kernels = g.kernels(tmp_path, *flags)
    assert kernels["BlockAttention"] == 1
    assert not {"Softmax", "MatMul", "Weigh"} & set(kernels)


def test_a_declared_attention_with_shared_heads_runs_by_blocks(tmp_path):
    g = Model(q=normal(1, 4, 200, 8), k=normal(1, 2, 200, 8), v=normal(1, 2, 200, 8))
    g("Attention", "q", "k", "v", is_causal=1)
    assert g.kernels(tmp_path)["BlockAttention"] == 1


def test_a_recurrent_layer_with_an_unusual_cell_is_named_as_slow(tmp_path):
    for attrs, slow in (({}, []), ({"clip": 1.0}, ["Scan calls its body apart, and allocates"])):
        g = Model(x=normal(9, 1, 8))
        g("LSTM", "x", normal(1, 64, 8), normal(1, 64, 16) / 4, hidden_size=16, **attrs)
        report = g.lowered(tmp_path)
        assert [step["slow_path"] for step in report["slow_paths"]] == slow
        profile = json.loads(run_satura("bench", tmp_path / "graph.json", "--profile", "--json", "--seconds", "0"))
        assert [kernel["slow_path"] for kernel in profile["kernels"] if "slow_path" in kernel] == slow


def test_taps_in_the_padding_are_left_out(tmp_path):
    g = Model(x=normal(1, 64, 8, 8))
    g("Conv", "x", normal(32, 64, 3, 3), normal(32), dilations=[12, 12], pads=[12] * 4)
    g.lowered(tmp_path)
    constants = json.loads((tmp_path / "lowered.json").read_text())["constants"]
    sizes = [np.size(np.load(tmp_path / each["file"]) if "file" in each else each["data"]) for each in constants]
    assert max(sizes) == 32 * 64


def test_kernels_cannot_be_written_as_onnx(tmp_path):
    with pytest.raises(AssertionError, match="which ONNX lacks"):
        run_satura("optimize", residual_block().save(tmp_path), "--lower", "-o", tmp_path / "out.onnx")
