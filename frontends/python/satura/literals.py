"""What Python's numbers, lists and arrays mean as a node's operands and attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core, arrays
from ._core import Error
from .arrays import Array
from .value import Value


def attribute(name: str, value: Any) -> Any:
    """An attribute's value as the native module takes it."""
    if name in ("to", "dtype") and not isinstance(value, int):
        return _core.dtype_number(value if isinstance(value, str) else np.dtype(value).name)
    if isinstance(value, str):
        return value
    array = arrays.dense(value, f'the attribute "{name}"')
    if name == "value":
        return arrays.stored(array, None, f'the attribute "{name}"')
    if array.ndim > 1:
        raise Error(f'the attribute "{name}" must be a number, a string or a flat list')
    return (array if array.dtype.kind == "f" else arrays.stored(array, np.int64, f'the attribute "{name}"')).tolist()


def literal(graph: _core.Graph, op: str, operands: tuple[Any, ...], place: int) -> Array:
    """The operand at `place`, which is no Value, as a constant of the type that the operator needs there."""
    others = (
        other.dtype
        for i, other in enumerate(operands)
        if isinstance(other, Value) and not graph.own_operand_type(op, i)
    )
    dtype = graph.own_operand_type(op, place) or next((name for name in others if name != "unknown"), "float32")
    what = f"operand {place + 1} of {op}"
    array = arrays.dense(operands[place], what)
    if array.dtype == bool and graph.own_operand_type(op, place) == "int64":
        raise Error(f"{what} must hold integers, not a mask")
    return arrays.stored(array, dtype, what)
