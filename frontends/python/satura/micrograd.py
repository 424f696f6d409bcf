"""Graphs from micrograd's Values. micrograd itself is not imported."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import arrays
from ._core import Error
from .graph import Graph
from .value import Value

_BINARY = {"+": "Add", "*": "Mul"}


class Scalar(Protocol):
    """A micrograd.engine.Value."""

    data: float
    grad: float
    _prev: set[Any]
    _op: str
    _backward: FunctionType


Scalars: TypeAlias = "Scalar | Iterable[Scalars]"


def _is_scalar(item: object) -> bool:
    return hasattr(item, "_prev") and hasattr(item, "_op")


def _items(nested: Any, what: str) -> Iterator[Any]:
    if isinstance(nested, str) or not isinstance(nested, Iterable):
        raise Error(f"{what} must be micrograd Values or lists of them, but one is of type {type(nested).__name__}")
    return iter(nested)


def _listed(nested: Any, what: str) -> Any:
    """As nested lists, which can be walked more than once."""
    return nested if _is_scalar(nested) else [_listed(item, what) for item in _items(nested, what)]


def _flat(nested: Any) -> list[Scalar]:
    return [scalar for item in nested for scalar in _flat(item)] if isinstance(nested, list) else [nested]


def parameter_list(parameters: Scalars) -> list[Scalar]:
    """Each Value once, in the order of the graph's parameters."""
    return list(dict.fromkeys(_flat(_listed(parameters, "parameters"))))


def _shape(nested: Any, what: str) -> tuple[int, ...]:
    if not isinstance(nested, list):
        return ()
    shapes = {_shape(item, what) for item in nested}
    if len(shapes) != 1:
        raise Error(f"the rows of {what} differ in length" if shapes else f"{what} is empty")
    return (len(nested), *shapes.pop())


def _operands(scalar: Scalar) -> list[Scalar]:
    """`_prev` is a set: x*x and x+x keep one child, and its order changes from run to run."""
    children = list(scalar._prev)
    if scalar._op not in _BINARY or len(children) > 2:
        return children
    if len(children) == 1:
        return children * 2
    # The closure that computes the gradient still knows which operand came first.
    backward = scalar._backward
    cell = dict(zip(backward.__code__.co_freevars, backward.__closure__ or (), strict=True)).get("self")
    return children[::-1] if cell is not None and cell.cell_contents is children[1] else children


class _Translator:
    def __init__(self) -> None:
        self.graph = Graph()
        self._native = self.graph._native
        self._indices: dict[Scalar, int] = {}
        self._constants: dict[str, int] = {}
        self._used: set[int] = set()

    def declare(self, scalar: Scalar, index: int) -> None:
        if self._indices.setdefault(scalar, index) != index:
            raise Error(f"{scalar} is listed twice among the inputs and parameters")

    def declare_elements(self, nested: Any, value: Value) -> None:
        if not isinstance(nested, list):
            self.declare(nested, value._index)
            return
        for number, item in enumerate(nested):
            self.declare_elements(item, Value(self.graph, self._add("Index", [value._index], {"index": number})))

    def reads(self, scalar: Scalar) -> bool:
        return self._indices[scalar] in self._used

    def translate(self, nested: Any) -> int:
        if isinstance(nested, list):
            return self._add("Array", [self.translate(item) for item in nested], {})
        # With a stack of our own, since a sum of a thousand terms is already deeper than Python's.
        indices = self._indices
        pending: list[tuple[Scalar, list[Scalar] | None]] = [(nested, None)]
        while pending:
            scalar, operands = pending.pop()
            if operands is not None:
                indices[scalar] = self._node(scalar, [indices[operand] for operand in operands])
            elif scalar in indices:
                self._used.add(indices[scalar])
            elif not scalar._prev:
                indices[scalar] = self._constant(scalar.data)
            else:
                operands = _operands(scalar)
                pending.append((scalar, operands))
                pending += [(operand, None) for operand in reversed(operands)]
        return indices[nested]

    def _node(self, scalar: Scalar, operands: list[int | None]) -> int:
        op = scalar._op
        if op in _BINARY:
            return self._add(_BINARY[op], operands, {})
        if op == "ReLU":
            return self._add("Relu", operands, {})
        if op.startswith("**"):  # the exponent is nowhere else
            return self._add("Pow", [*operands, self._constant(float(op[2:]))], {})
        raise Error(f'{scalar} was made by "{op}", but micrograd has only +, *, ** and ReLU')

    def _add(self, op: str, operands: list[int | None], attributes: dict[str, int]) -> int:
        return self._native.add_node(op, operands, attributes, 1)[0]

    def _constant(self, number: float) -> int:
        key = float(number).hex()  # which tells -0 from 0
        if key not in self._constants:
            self._constants[key] = self.graph.constant(float(number))._index
        return self._constants[key]


def from_micrograd(
    output: Scalars | Mapping[str, Scalars],
    inputs: Scalars | Mapping[str, Scalars] | None = None,
    parameters: Scalars = (),
) -> Graph:
    """The graph of scalars that computed `output`. Optimizing it makes matrices of its layers.

    >>> x = [Value(0.0) for _ in range(784)]
    >>> graph = satura.from_micrograd(loss_of(model(x)), inputs=x, parameters=model.parameters())
    >>> program = satura.compile(graph, gradients=True)
    >>> program.step({"x": image}, learning_rate=0.01)
    >>> program.write_back(model.parameters())

    Args:
        output: A Value or nested lists of them, which become the output "output". A dict gives several their names.
            To train, the first must be the loss.
        inputs: A Value or nested lists of them, which become one array, the input "x". A dict gives several.
        parameters: The Values that training changes. They become "p0", "p1" and so on.

    Every other Value without operands is a constant. As in any trace, a Python `if` on a Value's data is fixed too.
    """
    translator = _Translator()
    graph = translator.graph
    named = inputs if isinstance(inputs, Mapping) else {} if inputs is None else {"x": inputs}
    given = {name: _listed(nested, f'input "{name}"') for name, nested in named.items()}
    for name, nested in given.items():
        if nested != [] or isinstance(inputs, Mapping):
            translator.declare_elements(nested, graph.input(name, _shape(nested, f'input "{name}"')))
    trained = parameter_list(parameters)
    starts = arrays.stored([float(scalar.data) for scalar in trained], np.float32, "a parameter")
    for number, scalar in enumerate(trained):
        translator.declare(scalar, graph.parameter(f"p{number}", starts[number, ...])._index)
    for name, nested in (output if isinstance(output, Mapping) else {"output": output}).items():
        scalars = _listed(nested, f'output "{name}"')
        _shape(scalars, f'output "{name}"')
        graph.output(Value(graph, translator.translate(scalars)), name)
    for kind, declared in (("inputs", _flat(list(given.values()))), ("parameters", trained)):
        if declared and not any(map(translator.reads, declared)):
            raise Error(f"the output does not depend on any of the {kind}; give the very Values that it was made from")
    return graph
