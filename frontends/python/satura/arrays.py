"""What users give as arrays, in the form that the native module takes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import Error

Array = NDArray[Any]
Dim = int | str | None
Inputs = Mapping[str, ArrayLike]


def dense(data: ArrayLike, what: str) -> Array:
    """`data` as an array that is row-major, aligned and in native byte order. It is copied only if it is not."""
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise Error(f"{what} is no array: {error}") from None
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise Error(f"{what} must be an array of real numbers, not of {array.dtype}")
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def converted(data: ArrayLike, dtype: str, name: str) -> Array:
    """`data` as a value of the input `name`. Raises Error if that would lose more than rounding."""
    array = dense(data, f'input "{name}"')
    return array if dtype == "unknown" or array.dtype == dtype else _core.converted_input(array, dtype, name)


def stored(data: ArrayLike, dtype: DTypeLike | None, what: str) -> Array:
    """`data` as a constant. Without a type, float64 becomes float32 and other types stay."""
    array = dense(data, what)
    target = np.dtype(dtype if dtype is not None else np.float32 if array.dtype == np.float64 else array.dtype)
    if array.dtype == target:
        return array
    with np.errstate(all="ignore"):
        result = array.astype(target)
    if not (np.isinf(result) == np.isinf(array) if target.kind == "f" else result == array).all():
        raise Error(f"{what} holds a number that {target} cannot hold")
    return dense(result, what)


def dims(shape: Iterable[Dim] | int) -> list[Dim]:
    """A shape as the JSON format has it: sizes, names, and None, "?" or -1 for a size of which nothing is known."""
    if shape is None:
        raise TypeError("a shape needs an entry for each axis, with None for a size that is not known")
    result: list[Dim] = []
    for dim in shape if isinstance(shape, Iterable) and not isinstance(shape, str) else [shape]:
        if dim is None or dim in ("", "?", -1):
            result.append(None)
        elif isinstance(dim, str):
            result.append(dim)
        elif 0 <= operator.index(dim) < 2**63:
            result.append(operator.index(dim))
        else:
            raise Error(f"a shape holds sizes, names and None, but not {dim}")
    return result


def unknown(kind: str, name: object, known: Iterable[str]) -> Error:
    """The error for a name that the graph does not have."""
    return Error(f'the graph has no {kind} "{name}"{_core.suggestion(str(name), list(known))}')


def feeds(inputs: Inputs, dtypes: Mapping[str, str]) -> dict[str, Array]:
    """The inputs, each in its type."""
    if not isinstance(inputs, Mapping):
        raise TypeError(f"inputs must be a dict from names to arrays, not {type(inputs).__name__}")
    for name in inputs:
        if name not in dtypes:
            raise unknown("input", name, dtypes)
    return {name: converted(data, dtypes[name], name) for name, data in inputs.items()}
