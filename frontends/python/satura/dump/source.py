"""Reads a dump from wherever it is."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import _core
from .._core import Error
from ..files import plain
from ..text import well_formed
from .schema import check_story

Source = str | bytes | os.PathLike[str] | Mapping[str, Any]


def locate(source: Source) -> Path | None:
    """The file that `source` names. A string is JSON text if it starts with a brace or has several lines."""
    if isinstance(source, str):
        return None if "\n" in source or source.lstrip("\ufeff \t").startswith("{") else Path(source)
    return Path(source) if isinstance(source, os.PathLike) else None


def text_of(source: Source) -> str:
    if path := locate(source):
        return _core.read_text(path.expanduser())
    if isinstance(source, bytes):
        return _core.decode_text(source)
    if isinstance(source, Mapping):
        source = json.dumps(dict(source), ensure_ascii=False, default=plain)
    if not isinstance(source, str):
        raise TypeError(f"a dump is made from a path, JSON text or a dict, not from a {type(source).__name__}")
    return well_formed(source.lstrip("\ufeff"))


def parse(text: str) -> dict[str, Any]:
    """The dump's JSON object. Raises Error if it is none, or is damaged or of a later version."""
    data = _core.parse_json(text)
    if not isinstance(data, dict) or not isinstance(data.get("nodes"), dict):
        raise Error(
            '"nodes" must be an object from ids to nodes, as in the egraph-serialize format; '
            "`satura optimize GRAPH -o OUT --dump FILE` writes such a file"
        )
    if "satura" in data:
        check_story(data["satura"])
    return data
