"""How much of a left side an e-graph holds, where it holds no whole match."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from ..text import printable
from .index import Index, Node

# A variable or a literal is a string. Any other pattern is a list: an operator and its operands, or "..." for any.
Pattern = Any


@dataclass(frozen=True)
class _Fit:
    found: int  # the number of the pattern's operators that are in place
    operands: tuple[str, ...] = ()  # the classes under the root, in the pattern's order


def _text(pattern: Pattern) -> str:
    return pattern if isinstance(pattern, str) else f"({' '.join(map(_text, pattern))})"


def _size(pattern: Pattern) -> int:
    return 0 if isinstance(pattern, str) else 1 + sum(map(_size, pattern[1:]))


class _Fitter:
    """Lays a pattern over classes from the top, leaving aside whether a repeated variable is one class."""

    def __init__(self, index: Index, commutative: list[str]) -> None:
        self.index = index
        self.commutative = commutative
        self.fits: dict[tuple[int, str], _Fit] = {}

    def orders(self, pattern: Pattern, node: Node) -> list[tuple[str, ...]]:
        if node.operator != pattern[0] or not node.children:
            return []
        if pattern[1:] == ["..."]:
            return [()]
        if len(node.children) != len(pattern) - 1:
            return []
        order = tuple(node.children)
        return [order, order[::-1]] if len(order) == 2 and node.op in self.commutative else [order]

    def fit(self, pattern: Pattern, eclass: str) -> _Fit:
        if isinstance(pattern, str):
            return _Fit(0)
        key = (id(pattern), eclass)
        if key not in self.fits:
            fits = (
                _Fit(1 + sum(self.fit(*pair).found for pair in zip(pattern[1:], order, strict=False)), order)
                for node in self.index.classes[eclass].nodes
                for order in self.orders(pattern, node)
            )
            self.fits[key] = max(fits, key=lambda fit: fit.found, default=_Fit(0))
        return self.fits[key]

    def ends(self, pattern: Pattern, eclass: str) -> Iterator[tuple[Pattern, str]]:
        """The leaves of the pattern, and its parts that are missing, each with the class that it lies over."""
        fit = self.fit(pattern, eclass)
        if fit.found == 0:
            yield pattern, eclass
        for pair in zip(pattern[1:], fit.operands, strict=False):
            yield from self.ends(*pair)

    def name(self, eclass: str) -> str:
        return f'"{printable(self.index.classes[eclass].name, 60)}"'

    def missing(self, pattern: Pattern, eclass: str) -> str:
        nodes = self.index.classes[eclass].nodes
        held = dict.fromkeys(
            f"{node.operator} with {len(node.children)} operands" if node.operator == pattern[0] else node.operator
            for node in nodes
            if node.children
        )
        has = f"holds only {printable(', '.join(held), 80)}" if held else "is a leaf"
        return f"it wants {_text(pattern)} at {self.name(eclass)}, which {has}"

    def describe(self, pattern: Pattern, eclass: str) -> list[str]:
        found = self.fit(pattern, eclass).found
        if found == 0:
            arity = "" if pattern[1:] == ["..."] else f" of {len(pattern) - 1} operand{'s' * (len(pattern) != 2)}"
            return [f"{_text(pattern)}: the e-graph has no {pattern[0]}{arity}"]
        lines = [f"{_text(pattern)} comes closest at {self.name(eclass)}, with {found} of {_size(pattern)} operators"]
        bound: dict[str, str] = {}
        for end, under in self.ends(pattern, eclass):
            if not isinstance(end, str):
                lines.append(self.missing(end, under))
            elif end.startswith("?") and bound.setdefault(end, under) != under:
                lines.append(f"{end} would be both {self.name(bound[end])} and {self.name(under)}")
        return list(dict.fromkeys(lines))


def closest_match(index: Index, forms: list[list[Pattern]], commutative: list[str]) -> list[str]:
    """Sentences on the form of a rule that comes closest. A form has one or more left sides."""
    fitter = _Fitter(index, commutative)
    if not forms or not index.classes:
        return []

    def best_places(form: list[Pattern]) -> list[tuple[Pattern, str]]:
        return [max(product([left], index.classes), key=lambda pair: fitter.fit(*pair).found) for left in form]

    def closeness(places: list[tuple[Pattern, str]]) -> tuple[int, int]:
        return sum(fitter.fit(*pair).found for pair in places), -sum(_size(left) for left, _ in places)

    places = max(map(best_places, forms), key=closeness)
    lines = [line for pair in places for line in fitter.describe(*pair)]
    if len(places) > 1 and all(fitter.fit(left, eclass).found == _size(left) for left, eclass in places):
        lines.append("each left side is there, but they do not agree on the variables that they share")
    return list(dict.fromkeys(lines))
