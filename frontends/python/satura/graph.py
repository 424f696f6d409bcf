"""Compute graphs: building, reading and writing them."""

from __future__ import annotations

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core, arrays
from ._core import Error
from .arrays import Array, Dim, Inputs
from .literals import attribute, literal
from .node import Node
from .optional import require
from .rules import Rules, declarations
from .value import Operand, Value

if TYPE_CHECKING:
    import onnx

_NODES_SHOWN = 30
_PICKLED_FILE = "graph.json"


def _abridged(values: Iterable[object]) -> str:
    shown = [value if isinstance(value, str) else repr(value) for value in values]
    return ", ".join(shown if len(shown) <= 8 else [*shown[:6], f"... {len(shown):,} in all"])


def _unpickle(files: dict[str, bytes]) -> Graph:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return Graph._of(_core.load_graph(Path(folder, _PICKLED_FILE), declarations(None)))


class Graph:
    """A compute graph. `satura.load` reads one, and `Graph()` starts an empty one:

    >>> graph = satura.Graph()
    >>> x = graph.input("x", ["batch", 3])
    >>> graph.output(satura.ops.Relu(x @ np.ones((3, 2)) + 1), "y")

    A graph only grows, and each node is checked as it is added. What is made from a graph does not see later additions.
    """

    def __init__(self, rules: Rules | None = None) -> None:
        """`op` also takes the operators that `rules` declare."""
        self._native = _core.Graph()
        if rules is not None:
            self._native.declare(declarations(rules))
        self._names: dict[str, int] | None = {}

    @staticmethod
    def _of(native: _core.Graph) -> Graph:
        graph = Graph()
        graph._native, graph._names = native, None
        return graph

    def input(self, name: str, shape: Iterable[Dim] | int = (), dtype: DTypeLike = "float32") -> Value:
        """Adds an input. In its shape, a string names a size that is fixed at run time, and None is any size."""
        type_name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
        return self._named(self._native.add_input(self._free(name), type_name, arrays.dims(shape)), name)

    def parameter(self, name: str, data: ArrayLike) -> Value:
        """Adds a float32 parameter with a copy of `data` to start from. It is never folded, and it has a gradient."""
        array = arrays.stored(data, np.float32, f'parameter "{name}"')
        return self._named(self._native.add_parameter(self._free(name), array), name)

    def constant(self, data: ArrayLike, name: str | None = None, dtype: DTypeLike | None = None) -> Value:
        """Adds a copy of `data`. Without `dtype`, float64 becomes float32, and other types stay."""
        array = arrays.stored(data, dtype, "the constant" if name is None else f'constant "{name}"')
        if name is None:
            return Value(self, self._native.add_constant("", array))
        return self._named(self._native.add_constant(self._free(name), array), name)

    def op(self, op: str, /, *operands: Operand, **attributes: Any) -> Value:
        """Adds a node of any operator in the table, with ONNX's operands and attributes, and returns its result.

        A number, a list or an array among the operands becomes a constant: of the other operands' type, or of int64
        where the operator takes indices or sizes. None omits an operand or an attribute.
        """
        return self.op_results(op, 1, *operands, **attributes)[0]

    def op_results(self, op: str, count: int, /, *operands: Operand, **attributes: Any) -> list[Value]:
        """As `op`, for a node with `count` results: `left, right = graph.op_results("Split", 2, x, num_outputs=2)`."""
        if count < 1:
            raise Error(f"a node has 1 or more results, not {count}")
        indices = [self._operand(op, operands, place) for place in range(len(operands))]
        given = {name: attribute(name, value) for name, value in attributes.items() if value is not None}
        return [Value(self, index) for index in self._native.add_node(op, indices, given, count)]

    def output(self, value: Value, name: str | None = None) -> None:
        """Makes `value` the next output, by default under its own name or else as "output_0", "output_1" and so on."""
        index = self._own(value)
        name = name or value.name or f"output_{len(self._native.outputs())}"
        if self._lookup().get(name) != index:
            self._free(name)
        elif (name, index) in self._native.outputs():
            raise Error(f'"{name}" is an output already; to return it twice, give it another name')
        if not value.name:
            self._native.set_name(index, name)
        self._native.add_output(name, self._named(index, name)._index)

    @property
    def inputs(self) -> dict[str, Value]:
        """The inputs by name, in order."""
        return {self._native.name(index): Value(self, index) for index in self._native.inputs()}

    @property
    def parameters(self) -> dict[str, Value]:
        """The parameters by name, in order."""
        return {self._native.name(index): Value(self, index) for index in self._native.parameters()}

    @property
    def outputs(self) -> dict[str, Value]:
        """The outputs by name, in order."""
        return {name: Value(self, index) for name, index in self._native.outputs()}

    @property
    def nodes(self) -> list[Node]:
        """The nodes, each after those that it reads."""
        return [self._node(index) for index in range(self.node_count)]

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return self._native.node_count()

    def operators(self) -> Counter[str]:
        """How many nodes use each operator."""
        return Counter(self._native.node(index)[0] for index in range(self.node_count))

    def value(self, name: str) -> Value:
        """The value of this name, to build on or to make an output."""
        if name not in self._lookup():
            raise arrays.unknown("value", name, self._lookup())
        return Value(self, self._lookup()[name])

    def copy(self) -> Graph:
        """A graph that can grow apart from this one. Their weights are not copied."""
        return Graph._of(self._native.copy())

    def with_shapes(self, shapes: Mapping[str, Iterable[Dim]]) -> Graph:
        """A copy with the shapes of these inputs fixed, and with them every size of the same name."""
        return Graph._of(self._native.with_shapes({name: arrays.dims(shape) for name, shape in shapes.items()}))

    def sample_inputs(self, seed: int = 0) -> dict[str, Array]:
        """Seeded values for the inputs without a default: standard normal floats, and integers that are 0 or 1."""
        return self._native.sample_inputs(seed % 2**64)

    def interpret(self, inputs: Inputs) -> list[Array]:
        """Runs the graph as it stands in the plain reference interpreter. For speed, use `satura.compile`."""
        return self._native.interpret(self._feeds(inputs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the graph as .json or .onnx, by the extension. Large constants may go to files beside it."""
        self._native.save(Path(path).expanduser())

    def to_dict(self) -> dict[str, Any]:
        """The graph in the JSON format, with all data as lists."""
        document: dict[str, Any] = json.loads(self._native.to_json())
        return document

    def to_onnx(self) -> onnx.ModelProto:
        """The graph as an ONNX model, at the opset that it was read with, or else 20."""
        model: onnx.ModelProto = require("onnx", "Graph.to_onnx").load_from_string(self._native.to_onnx())
        return model

    def __copy__(self) -> Graph:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Graph:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        # Through files, so that weights stay binary.
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, _PICKLED_FILE))
            return _unpickle, ({file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())},)

    def __repr__(self) -> str:
        """One line for each of the first nodes; `str` has them all."""
        return self._listing(_NODES_SHOWN, _abridged)

    def __str__(self) -> str:
        return self._listing(self.node_count, ", ".join)

    def _listing(self, most: int, join: Callable[[list[str]], str]) -> str:
        lines = [f"parameters {_abridged(self.parameters.values())}"] if self._native.parameters() else []
        lines += [self._node(index)._line(join) for index in range(min(most, self.node_count))]
        if self.node_count > most:
            lines.append(f"... {self.node_count:,} nodes in all")
        lines.append(f"return {', '.join(map(str, self.outputs.values()))}")
        return "\n  ".join([f"graph({_abridged(self.inputs.values())}):", *lines])

    def _node(self, index: int) -> Node:
        op, operands, results, attributes = self._native.node(index)
        read, made = (tuple(None if i is None else Value(self, i) for i in ids) for ids in (operands, results))
        return Node(op, read, made, attributes)

    def _feeds(self, inputs: Inputs | None) -> dict[str, Array]:
        dtypes = {name: value.dtype for name, value in self.inputs.items()}
        return arrays.feeds({} if inputs is None else inputs, dtypes)

    def _lookup(self) -> dict[str, int]:
        if self._names is None:
            # The later ones win, since only the names of results and constants are mere hints.
            order = [*range(self._native.value_count()), *self._native.parameters(), *self._native.inputs()]
            self._names = {name: index for index in order if (name := self._native.name(index))}
            self._names.update(self._native.outputs())
        return self._names

    def _free(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise Error(f"a name must be a string that is not empty, not {name!r}")
        if name in self._lookup():
            raise Error(f'the name "{name}" is defined twice')
        return name

    def _named(self, index: int, name: str) -> Value:
        self._lookup()[name] = index
        return Value(self, index)

    def _own(self, value: Value) -> int:
        if not isinstance(value, Value):
            raise TypeError(f"expected a satura.Value, not {type(value).__name__}")
        if value.graph is not self:
            raise Error(f"{value!r} belongs to another graph")
        return value._index

    def _operand(self, op: str, operands: tuple[Operand, ...], place: int) -> int | None:
        operand = operands[place]
        if operand is None:
            return None
        if isinstance(operand, Value):
            return self._own(operand)
        return self._native.add_constant("", literal(self._native, op, operands, place))
