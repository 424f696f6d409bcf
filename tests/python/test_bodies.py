"""Control flow, local functions, shapes that depend on values, and what runtimes disagree on, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from test_declared_operators import expected, require_close

import satura

X = np.float32([[1, -2, 3], [-4, 5, -6]])
TWO_TRANSPOSES = "t = Transpose <perm = [1, 0]> ({}) u = Transpose <perm = [1, 0]> (t)"


def model_of(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "acme": 1]>\n{text}')


def operators(graph):
    found = []
    for node in graph.node:
        found += [] if node.op_type == "Constant" else [node.op_type]
        for attribute in node.attribute:
            found += operators(attribute.g)
    return found


def optimized(model, *calls):
    """The written model's operators. It, the JSON form and the compiled program all give ONNX Runtime's results."""
    graph = satura.optimize(model).graph
    written = graph.to_onnx()
    onnx.checker.check_model(written)
    programs = satura.compile(model), satura.compile(graph.to_dict(), optimize=False)
    for feeds in calls:
        wanted = expected(model.SerializeToString(), feeds)
        require_close(expected(written.SerializeToString(), feeds), wanted)
        for program in programs:
            require_close(program(feeds), wanted)
    return operators(written.graph)


def test_the_branches_of_an_if_are_optimized():
    model = model_of(f"""g (float[N, 3] x, bool c) => (float[N, 3] y) {{
        y = If (c) <then_branch = a () => (float[N, 3] p) {{ {TWO_TRANSPOSES.format("x")} p = Relu (u) }},
                    else_branch = b () => (float[N, 3] q) {{
                        one = Constant <value = float {{1}}> () q = Mul (x, one) }}>
    }}""")
    calls = [{"x": X, "c": np.array(truth)} for truth in (True, False)]
    assert optimized(model, *calls) == ["If", "Relu", "Identity"]


def test_an_if_on_a_function_of_weights_is_its_branch():
    model = model_of("""g (float[2, 3] x) => (float[2, 3] y) <float limit = {0}> {
        total = ReduceSum <keepdims = 0> (w)
        c = Greater (total, limit)
        y = If (c) <then_branch = a () => (float[2, 3] p) { p = Neg (x) },
                    else_branch = b () => (float[2, 3] q) { q = Abs (x) }>
    }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.linspace(0, 1, 5000, dtype=np.float32), "w"))
    assert optimized(model, {"x": X}) == ["Neg"]


def test_a_loop_runs_until_its_condition_and_may_grow_its_state():
    model = model_of(f"""g (float[2, 3] x, float limit) => (float[M, 3] y, float[T] sums) <bool go = {{1}}> {{
        y, sums = Loop (, go, x) <body = step (int64 i, bool c, float[K, 3] s)
                => (bool more, float[L, 3] next, float sum) {{
            {TWO_TRANSPOSES.format("s")}
            size = Abs (x)
            next = Concat <axis = 0> (u, size)
            sum = ReduceSum <keepdims = 0> (next)
            more = Less (sum, limit)
        }}>
    }}""")
    calls = [{"x": X, "limit": np.float32(limit).reshape(())} for limit in (0, 70, 0)]
    assert optimized(model, *[{k: np.asarray(v) for k, v in call.items()} for call in calls]) == [
        "Loop", "Abs", "Concat", "ReduceSum", "Less",
    ]  # fmt: skip


def test_a_scan_reads_outer_values_and_runs_backwards():
    model = model_of("""g (float[T, 3] x, float[3] h) => (float[3] last, float[3, T] all) <float[3] w = {1, 2, 3}> {
        last, all = Scan (h, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
            body = step (float[3] s, float[3] row) => (float[3] next, float[3] out) {
                scaled = Mul (s, w) next = Add (scaled, row) out = Mul (next, h) }>
    }""")
    assert optimized(model, {"x": X, "h": X[0]}) == ["Scan", "Mul", "Add", "Mul"]


FUNCTIONS = """
<domain: "acme", opset_import: ["": 18]> Leak <slope: float = 0.5> (i) => (o)
    { o = LeakyRelu <alpha: float = @slope> (i) }
<domain: "acme", opset_import: ["": 18]> Turn (i) => (o) { o = Transpose <perm = [1, 0]> (i) }
<domain: "acme", opset_import: ["": 18, "acme": 1]> Both (i) => (o, p)
    { t = acme.Turn (i) o = acme.Leak (t) p = Exp (i) }
"""


def test_a_local_function_runs_with_its_attributes_and_stays_unless_opening_gains():
    text = (
        "g (float[2, 3] x) => (float[3, 2] y, float[2, 3] z) { a = acme.Leak <slope = 3.0> (x) y, z = acme.Both (a) }"
    )
    assert optimized(model_of(text + FUNCTIONS), {"x": X}) == ["LeakyRelu", "Both"]


def test_local_functions_that_cancel_go():
    text = "g (float[2, 3] x) => (float[2, 3] y) { a = acme.Turn (x) b = acme.Turn (a) y = Relu (b) }"
    assert optimized(model_of(text + FUNCTIONS), {"x": X}) == ["Relu"]


def test_shapes_may_depend_on_values():
    model = model_of("""g (float[2, 3] x) => (float[N] y, float[K] top)
        <float[3, 3] w = {1, 0, 0, 0, 2, 0, 0, 0, 3}, float zero = {0}, int64[1] flat = {-1}> {
        p = MatMul (x, w)
        positive = Greater (p, zero)
        places = NonZero (positive)
        rows = Transpose (places)
        picked = GatherND (p, rows)
        y = Sqrt (picked)
        count = Shape (y)
        all = Reshape (x, flat)
        top, where = TopK (all, count)
    }""")
    optimized(model, {"x": X}, {"x": np.abs(X)}, {"x": X})


@pytest.mark.parametrize(
    ("weights", "node"),
    [
        ("int64[1] s = {-1}, int64[1] e = {9223372036854775807}, int64[1] a = {3}", "Slice (w, s, e, a, s)"),
        ("int64[0] a = {}", "Squeeze (w, a)"),
        ("", 'MaxPool <kernel_shape = [1, 2], dilations = [1, 2], auto_pad = "SAME_UPPER"> (w)'),
        ("float[1, 1, 1, 1] k = {2}", 'Conv <strides = [1, 4], auto_pad = "SAME_UPPER"> (w, k)'),
        ("", "AveragePool <kernel_shape = [1, 5], strides = [1, 2]> (w)"),
    ],
)
def test_a_node_that_runtimes_disagree_on_is_neither_folded_nor_respelled(weights, node):
    listed = ", ".join(filter(None, ["float[1, 1, 1, 4] w = {1, 2, 4, 3}", weights]))
    model = model_of(f"g (float x) => (float[] y) <{listed}> {{ t = {node} y = Add (t, x) }}")
    feeds = {"x": np.zeros((), np.float32)}
    written = satura.optimize(model).graph.to_onnx()
    assert operators(written.graph) == operators(model.graph)
    require_close(expected(written.SerializeToString(), feeds), expected(model.SerializeToString(), feeds))


def test_a_quantized_group_keeps_its_form():
    model = model_of("""g (float[2, 3] x) => (float[2, 2] y)
        <float s = {0.1}, int8 z = {0}, int8[3, 2] w = {1, 2, 3, 4, 5, 6}, float[2] b = {1, 2}> {
        q = QuantizeLinear (x, s, z)
        d = DequantizeLinear (q, s, z)
        weights = DequantizeLinear (w, s, z)
        p = MatMul (d, weights)
        y = Add (p, b)
    }""")
    assert optimized(model, {"x": X}) == operators(model.graph)


def test_python_takes_declarations_wherever_it_takes_rules():
    rules = "operator (Fma ?a ?b ?c) in our.device = (Add (Mul ?a ?b) ?c)"
    graph = satura.Graph(rules)
    x = graph.input("x", [2, 3])
    graph.output(graph.op("Fma", x, x, 2) * x + x, "y")
    result = satura.optimize(graph, rules=rules, cost={"default": 10, "Fma": 1})
    written = result.graph.to_onnx()
    assert operators(written.graph) == ["Fma", "Fma"]
    wanted = [(X * X + 2) * X + X]
    require_close(expected(written.SerializeToString(), {"x": X}), wanted)
    del written.functions[:]
    require_close(satura.compile(written, rules=rules)({"x": X}), wanted)
