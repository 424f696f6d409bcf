"""The shape of a dump's story, as far as the tables and pictures read it."""

from __future__ import annotations

import json
from typing import Any

from .._core import Error
from ..text import printable

VERSION = 1
LEVELS = ("exact", "finite", "real")

# A shape is a type, a tuple of the allowed words, a list of the items' shape, or a dict in which `?` marks a key that
# may be missing.
_VALUE = {"kind": ("operator", "input", "parameter", "constant"), "op": str, "type": str, "operands?": [int]}
_GRAPH = {
    "nodes": int,
    "values?": [_VALUE],
    "outputs?": [{"name": str, "type": str, "value": int}],
    "kernels?": [{"name": str, "seconds": float, "values": [int]}],
}
_TURN = {"name": str, "matches": int, "refusals": [int], "new_nodes": int, "merges": int, "bans": int, "seconds": float}
_STORY = {
    "version": int,
    "stop_reason": str,
    "iterations": [{"number": int, "nodes": int, "classes": int, "rules": [_TURN]}],
    "rules": [{"name": str, "level?": LEVELS, "refusal_reasons?": [str], "left_sides?": [list]}],
    "feeds?": [{"from": str, "to": str, "matches": int}],
    "commutative?": [str],
    "math?": LEVELS,
    "needed_rules?": [str],
    "graphs?": {"before": _GRAPH, "after": _GRAPH},
}
_NOUNS = {int: "a whole number", float: "a number", str: "a string", list: "a list", dict: "an object"}


def _check(value: Any, shape: Any, place: str) -> None:
    if isinstance(shape, tuple):
        fits, wanted = value in shape, f"one of {', '.join(shape)}"
    else:
        kind = shape if isinstance(shape, type) else type(shape)
        fits, wanted = type(value) is kind or (kind is float and type(value) is int), _NOUNS[kind]
    if not fits:
        raise Error(f"{place} must be {wanted}, not {printable(json.dumps(value, ensure_ascii=False), 40)}")
    if isinstance(shape, list):
        for number, item in enumerate(value):
            _check(item, shape[0], f"{place}[{number}]")
    elif isinstance(shape, dict):
        for key, part in shape.items():
            if (name := key.removesuffix("?")) in value:
                _check(value[name], part, f"{place}.{name}")
            elif name == key:
                raise Error(f'{place} has no "{name}"')


def check_story(story: Any) -> None:
    """Raises Error, with the place, for a story of another version or one that is damaged."""
    version = story.get("version") if isinstance(story, dict) else None
    if isinstance(version, int) and version != VERSION:
        raise Error(f'"satura" is not of version {VERSION}, which this release reads; upgrade Satura')
    _check(story, _STORY, "satura")
