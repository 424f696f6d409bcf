"""Small graphs that algebra can improve, as JSON graphs."""

import math
import random
from collections.abc import Callable
from functools import partial, reduce
from typing import Any


class Builder:
    """`g.Add(x, 1.0)` appends a node and returns its name."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.graph: dict[str, Any] = {"version": 1, "inputs": [], "constants": [], "nodes": []}

    def declare(self, section: str, **fields: object) -> str:
        name = f"{section}{len(self.graph[section])}"
        self.graph[section].append({"name": name, **fields})
        return name

    def __getattr__(self, op: str) -> Callable[..., str]:
        return lambda *operands, **attributes: self.declare("nodes", op=op, inputs=operands, attrs=attributes)

    def x(self, *shape: int) -> str:
        return self.declare("inputs", shape=shape)

    def drawn(self, shape: tuple[int, ...], draw: Callable[[], float]) -> str:
        return self.declare("constants", shape=shape, data=[round(draw(), 6) for _ in range(math.prod(shape))])

    def w(self, *shape: int) -> str:
        fan_in = shape[0] if len(shape) == 2 else math.prod(shape[1:])
        return self.drawn(shape, partial(self.random.gauss, 0, 1 / math.sqrt(fan_in)))

    def positive(self, *shape: int) -> str:
        return self.drawn(shape, partial(self.random.uniform, 0.5, 1.5))

    def ints(self, *values: int) -> str:
        return self.declare("constants", dtype="int64", shape=[len(values)], data=values)

    def batch_norm(self, x: str, size: int) -> str:
        return self.BatchNormalization(x, self.positive(size), self.w(size), self.w(size), self.positive(size))

    def dense(self, x: str, rows: int, columns: int) -> str:
        return self.Gemm(x, self.w(rows, columns), self.w(columns))

    def conv(self, x: str, channels: int, size: int) -> str:
        return self.Conv(x, self.w(channels, channels, size, size), pads=[size // 2] * 4)


def lora(g: Builder) -> str:
    x = g.x(128, 384)
    return g.Add(g.MatMul(x, g.w(384, 384)), g.Mul(g.MatMul(g.MatMul(x, g.w(384, 16)), g.w(16, 384)), 2.0))


def repvgg_block(g: Builder) -> str:
    x = g.x(1, 64, 28, 28)
    return g.Relu(reduce(g.Add, [g.batch_norm(y, 64) for y in (g.conv(x, 64, 3), g.conv(x, 64, 1), x)]))


def layout_churn(g: Builder) -> str:
    y = g.Transpose(g.x(1, 28, 28, 32), perm=[0, 3, 1, 2])
    return g.Transpose(g.Tanh(g.Mul(y, g.positive(32, 1, 1))), perm=[0, 2, 3, 1])


def idle_dropout(g: Builder) -> str:
    return g.Relu(g.Dropout(g.x(4096), 0.0, g.declare("constants", dtype="bool", shape=[], data=[True])))


GRAPHS: dict[str, Callable[[Builder], str]] = {
    "matrix_chain": lambda g: g.MatMul(g.MatMul(g.x(512, 512), g.x(512, 512)), g.x(512, 1)),
    "sum_of_product": lambda g: g.ReduceSum(g.MatMul(g.x(512, 512), g.x(512, 512))),
    "factor_product": lambda g: g.Add(g.MatMul(x := g.x(128, 384), g.x(384, 384)), g.MatMul(x, g.x(384, 384))),
    "transposed_product": lambda g: g.Transpose(g.MatMul(g.Transpose(g.x(128, 128)), g.Transpose(g.x(128, 128)))),
    "two_dense_layers": lambda g: g.dense(g.dense(g.x(128, 384), 384, 384), 384, 384),
    "bottleneck_stays": lambda g: g.dense(g.dense(g.x(128, 384), 384, 16), 16, 384),
    "lora": lora,
    "dense_batch_norm": lambda g: g.batch_norm(g.dense(g.x(128, 64), 64, 384), 384),
    "repvgg_block": repvgg_block,
    "batch_norm_before_conv": lambda g: g.conv(g.batch_norm(g.x(1, 64, 28, 28), 64), 64, 1),
    "affine_after_batch_norm": lambda g: g.Add(g.Mul(g.batch_norm(g.x(1, 8, 28, 28), 8), g.w(8, 1, 1)), g.w(8, 1, 1)),
    "reduce_twice": lambda g: g.ReduceSum(g.ReduceSum(g.x(2, 64, 64), g.ints(0), keepdims=0), g.ints(1), keepdims=0),
    "reduce_of_shifted": lambda g: g.ReduceSum(g.Add(g.x(256, 256), g.w(256, 256)), g.ints(1)),
    "broadcast_into_add": lambda g: g.Add(g.Expand(g.x(256), g.ints(256, 256)), g.x(256, 256)),
    "reshape_transpose_reshape": lambda g: g.Relu(
        g.Reshape(g.Transpose(g.Reshape(g.x(64, 64), g.ints(64, 1, 64)), perm=[1, 0, 2]), g.ints(4096))
    ),
    "layout_churn": layout_churn,
    "idle_dropout": idle_dropout,
}


def json_graph(name: str) -> dict[str, Any]:
    builder = Builder()
    output = GRAPHS[name](builder)
    return {**builder.graph, "outputs": [output]}
