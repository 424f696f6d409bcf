"""A program's parameters, or their gradients, in one array."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import arrays
from ._core import Error

Floats = NDArray[np.float32]


def _assign(target: Floats, data: ArrayLike, what: str) -> None:
    array = arrays.stored(data, np.float32, what)
    if array.ndim > 0 and array.shape != target.shape:
        raise Error(f"{what} has the shape {list(target.shape)}, but was given {list(array.shape)}")
    target[...] = array


class Layout:
    """Where each parameter lies in the array."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], offsets: Sequence[int]) -> None:
        self.offsets = offsets
        self.places = dict(zip(shapes, zip(offsets, shapes.values(), strict=True), strict=True))

    @cached_property
    def declared_order(self) -> NDArray[np.intp]:
        """The position of each element, parameter by parameter."""
        sizes = np.array([math.prod(shape) for _, shape in self.places.values()], np.intp)
        shifts = np.array(self.offsets, np.intp) - (np.cumsum(sizes) - sizes)
        positions = np.repeat(shifts, sizes)
        positions += np.arange(len(positions))
        return positions


class Parameters(Mapping[str, Floats]):
    """An array for each parameter's name. All are views of `packed`, so they can be changed in place or assigned to.

    Attributes:
        packed: All the elements in the order that suits the kernels, with some padding. A program's parameters and its
            gradients are packed alike, so any optimizer is a few lines: `parameters.packed -= 0.1 * gradients.packed`.
    """

    def __init__(self, packed: Floats, layout: Layout) -> None:
        self._packed = packed
        self._layout = layout

    @property
    def packed(self) -> Floats:
        """See the class."""
        return self._packed

    @packed.setter
    def packed(self, data: ArrayLike) -> None:
        if data is not self._packed:
            _assign(self._packed, data, "`packed`")

    def ravel(self) -> Floats:
        """A copy of all the elements, in the order in which the parameters were declared."""
        return self._packed[self._layout.declared_order]

    def __getitem__(self, name: str) -> Floats:
        offset, shape = self._layout.places[name]
        return self._packed[offset : offset + math.prod(shape)].reshape(shape)

    def __setitem__(self, name: str, data: ArrayLike) -> None:
        if name not in self:
            raise arrays.unknown("parameter", name, self)
        _assign(self[name], data, f'parameter "{name}"')

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.places)

    def __len__(self) -> int:
        return len(self._layout.places)

    def __repr__(self) -> str:
        return f"<Parameters: {len(self._layout.declared_order):,} numbers under {len(self):,} names>"
