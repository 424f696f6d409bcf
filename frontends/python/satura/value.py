"""Values of a graph, which Python's operators combine."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._core import Error
from .arrays import Array, Dim

if TYPE_CHECKING:
    from .graph import Graph

Operand: TypeAlias = "Value | ArrayLike | None"
Axes = int | Sequence[int] | None

_LAST = 2**63 - 1


def _binary(op: str) -> Callable[[Value, Operand], Value]:
    return lambda value, other: value.graph.op(op, value, other)


def _reflected(op: str) -> Callable[[Value, Operand], Value]:
    return lambda value, other: value.graph.op(op, other, value)


class Value:
    """An input, a parameter, a constant or a node's result in a Graph.

    Arithmetic, `@`, `<`, `<=`, `>`, `>=`, `&`, `|`, `^`, `~` and indexing add nodes to that graph, and `satura.ops` has
    every other operator. A number or an array on the other side becomes a constant of this value's type. Operators
    mean what they do in ONNX, so `/` on integers rounds toward zero. `==` asks whether two Values are the same one.
    """

    __slots__ = ("_index", "graph")
    __array_ufunc__ = None  # so that `array * value` comes here

    def __init__(self, graph: Graph, index: int) -> None:
        self.graph = graph
        self._index = index

    @property
    def name(self) -> str:
        """Its name; empty for most results of a graph that was built in Python."""
        return self.graph._native.name(self._index)

    @property
    def shape(self) -> tuple[Dim, ...] | None:
        """Sizes, names of sizes, and None for a size that is not known. None if even the rank is not."""
        return self.graph._native.shape(self._index)

    @property
    def dtype(self) -> str:
        """NumPy's name of its type."""
        return self.graph._native.dtype(self._index)

    @property
    def data(self) -> Array | None:
        """A copy of a constant's elements, a parameter's starting value or an input's default; otherwise None."""
        return self.graph._native.data(self._index)

    def __str__(self) -> str:
        return self.name or f"%{self._index}"

    def __repr__(self) -> str:
        return f"{self}: {self.graph._native.type_text(self._index)}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.graph is other.graph and self._index == other._index

    def __hash__(self) -> int:
        return hash(self._index)

    def __bool__(self) -> NoReturn:
        raise TypeError("a Value is neither true nor false until the graph runs; use satura.ops.Where")

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        raise TypeError("a Value has no elements until the graph runs; give Values to an operator one by one")

    def __len__(self) -> int:
        if not self.shape or not isinstance(self.shape[0], int):
            raise TypeError(f"{self!r} has no first axis of a fixed size")
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return (self[index] for index in range(len(self)))

    __add__, __radd__ = _binary("Add"), _reflected("Add")
    __sub__, __rsub__ = _binary("Sub"), _reflected("Sub")
    __mul__, __rmul__ = _binary("Mul"), _reflected("Mul")
    __truediv__, __rtruediv__ = _binary("Div"), _reflected("Div")
    __pow__, __rpow__ = _binary("Pow"), _reflected("Pow")
    __matmul__, __rmatmul__ = _binary("MatMul"), _reflected("MatMul")
    __and__, __rand__ = _binary("And"), _reflected("And")
    __or__, __ror__ = _binary("Or"), _reflected("Or")
    __xor__, __rxor__ = _binary("Xor"), _reflected("Xor")
    __lt__, __gt__ = _binary("Less"), _binary("Greater")
    __le__, __ge__ = _binary("LessOrEqual"), _binary("GreaterOrEqual")

    def __neg__(self) -> Value:
        return self.graph.op("Neg", self)

    def __abs__(self) -> Value:
        return self.graph.op("Abs", self)

    def __invert__(self) -> Value:
        return self.graph.op("Not", self)

    def __getitem__(self, key: Any) -> Value:
        """Takes integers, slices, `...`, None, and at most one array or Value of indices, along its axis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        if sum(isinstance(item, Value | list | np.ndarray) for item in keys) > 1:
            raise Error("only one axis can be indexed by an array; use satura.ops.GatherND")
        result, axis = self, 0
        for place, item in enumerate(keys):
            if item is Ellipsis:
                axis = result._rank() - sum(later is not None for later in keys[place + 1 :])
            elif item is None:
                result, axis = self.graph.op("Unsqueeze", result, [axis]), axis + 1
            elif isinstance(item, slice):
                result, axis = result._sliced(item, axis), axis + 1
            elif isinstance(item, Value | list | np.ndarray):
                result = self.graph.op("Gather", result, item, axis=axis)
                axis += item._rank() if isinstance(item, Value) else np.ndim(item)
            elif axis == 0:
                result = self.graph.op("Index", result, index=operator.index(item))
            else:
                result = self.graph.op("Gather", result, operator.index(item), axis=axis)
        return result

    @property
    def T(self) -> Value:
        """With the axes reversed."""
        return self.transpose()

    def transpose(self, *axes: int) -> Value:
        """With the axes in this order, or reversed."""
        return self.graph.op("Transpose", self, perm=axes or None)

    def reshape(self, *shape: int | Sequence[int]) -> Value:
        """With another shape, in which one size may be -1."""
        sizes = np.array(shape, np.int64).ravel()
        return self.graph.op("Reshape", self, sizes, allowzero=0 in sizes)

    def astype(self, dtype: DTypeLike) -> Value:
        """Cast to another type."""
        return self.graph.op("Cast", self, to=dtype)

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Value:
        """The sum along the axes, or of all elements."""
        return self._reduced("ReduceSum", axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Value:
        """The mean along the axes, or of all elements."""
        return self._reduced("ReduceMean", axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Value:
        """The largest element along the axes, or of all."""
        return self._reduced("ReduceMax", axis, keepdims)

    def _reduced(self, op: str, axis: Axes, keepdims: bool) -> Value:
        axes = None if axis is None else np.atleast_1d(axis)
        return self.graph.op(op, self, axes, keepdims=keepdims, noop_with_empty_axes=axis is not None)

    def _sliced(self, part: slice, axis: int) -> Value:
        if part == slice(None):
            return self
        step = 1 if part.step is None else part.step
        first, last = (0, _LAST) if step > 0 else (_LAST, -_LAST)
        start, stop = first if part.start is None else part.start, last if part.stop is None else part.stop
        return self.graph.op("Slice", self, [start], [stop], [axis], [step])

    def _rank(self) -> int:
        if self.shape is None:
            raise Error(f"the rank of {self} is not known")
        return len(self.shape)
