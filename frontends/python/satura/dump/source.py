"""Reads a dump from wherever it is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core import Error

Source = str | bytes | os.PathLike[str] | Mapping[str, Any]

VERSION = 1

# The command line takes comments and trailing commas too. Strings are matched first, so that they stay whole.
_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*")'
_COMMENT = re.compile(_STRING + r"|(?://|#)[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")


def _decode(raw: bytes) -> str:
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        for extra in (_COMMENT, _TRAILING_COMMA):
            text = extra.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        return json.loads(text)


def locate(source: Source) -> Path | None:
    """The file that `source` names. A string is JSON text if it starts with a brace or has several lines."""
    if isinstance(source, str):
        return None if "\n" in source or source.lstrip("\ufeff \t").startswith("{") else Path(source)
    return Path(source) if isinstance(source, os.PathLike) else None


def text_of(source: Source) -> str:
    if path := locate(source):
        try:
            source = path.expanduser().read_bytes()
        except OSError as error:
            raise Error(f"cannot read it: {error.strerror}") from error
    if isinstance(source, bytes):
        source = _decode(source)
    if isinstance(source, Mapping):
        return json.dumps(dict(source))
    if not isinstance(source, str):
        raise TypeError(f"a dump is made from a path, JSON text or a dict, not from a {type(source).__name__}")
    return source.lstrip("\ufeff")


def parse(text: str) -> dict[str, Any]:
    """The dump's JSON object. Raises Error if it is none, or is of a later version."""
    try:
        data = _parse(text)
    except json.JSONDecodeError as error:
        raise Error(f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})") from None
    if not isinstance(data, dict) or not isinstance(data.get("nodes"), dict):
        raise Error(
            '"nodes" must be an object from ids to nodes, as in the egraph-serialize format; '
            "`satura optimize GRAPH -o OUT --dump FILE` writes such a file"
        )
    story = data.get("satura", {"version": VERSION})
    if not isinstance(story, Mapping) or story.get("version") != VERSION:
        raise Error(f'"satura" is not of version {VERSION}, which this release reads; upgrade Satura')
    return data
