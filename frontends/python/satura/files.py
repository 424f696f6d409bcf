"""Graphs from files, dicts and ONNX models."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from . import _core, arrays
from ._core import Error
from .graph import Graph
from .rules import Rules, declarations

_MOST_INLINE = 4096  # elements; a larger array reaches the reader as a file, which is faster than text


@runtime_checkable
class OnnxModel(Protocol):
    """An onnx.ModelProto, which is known by its members so that onnx need not be installed."""

    ir_version: int

    def SerializeToString(self) -> bytes: ...


GraphSource = Graph | str | os.PathLike[str] | Mapping[str, Any] | OnnxModel | bytes


def plain(value: Any) -> Any:
    """For `json.dumps`: what stands for a NumPy array or number, or for another kind of mapping."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise Error(f"JSON has nothing like a {type(value).__name__}")


def _with_array(entry: Any, scratch: Path | None, number: str) -> Any:
    """A constant or a parameter whose data is an array takes its type and shape, as it would from a file."""
    if not isinstance(entry, Mapping) or not isinstance(entry.get("data"), np.ndarray | np.generic):
        return entry
    dtype = entry.get("dtype")
    array = arrays.stored(entry["data"], None if dtype == "bfloat16" else dtype, f'"{entry.get("name")}"')
    fields = {"shape": array.shape, **entry, "dtype": dtype if isinstance(dtype, str) else array.dtype.name}
    if scratch is None or array.size <= _MOST_INLINE:
        return {**fields, "data": array if array.size else []}
    np.save(scratch / f"{number}.npy", array)
    del fields["data"]
    return {**fields, "file": f"{number}.npy"}


def _from_dict(document: Mapping[str, Any], folder: Path | None, rules: _core.RuleSet) -> _core.Graph:
    with tempfile.TemporaryDirectory() as temporary:
        fields = dict(document)
        for key in ("constants", "parameters"):
            if isinstance(fields.get(key), list | tuple):
                scratch = Path(temporary) if folder is None else None
                fields[key] = [_with_array(entry, scratch, f"{key}{i}") for i, entry in enumerate(fields[key])]
        try:
            text = json.dumps(fields, default=plain)
            return _core.parse_json_graph(text, temporary if os.listdir(temporary) else folder, rules)
        except Error as error:
            # The place in a text that the user never saw would only mislead.
            raise Error(re.sub(r"^line \d+, column \d+: ", "", str(error))) from None


def load(source: GraphSource, folder: str | os.PathLike[str] | None = None, rules: Rules | None = None) -> Graph:
    """A graph from a .json or .onnx file, a dict in the JSON format, or an onnx.ModelProto or its bytes.

    In a dict, the `data` of a constant or a parameter may be a NumPy array. `folder` is where a dict or a model has its
    side files, if any. Its nodes may be of the operators that `rules` declare. A Graph is returned as it is.
    """
    side_files = None if folder is None else Path(folder).expanduser()
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | os.PathLike):
        return Graph._of(_core.load_graph(Path(source).expanduser(), declarations(rules)))
    if isinstance(source, Mapping):
        return Graph._of(_from_dict(source, side_files, declarations(rules)))
    if isinstance(source, bytes | OnnxModel):
        model = source if isinstance(source, bytes) else source.SerializeToString()
        return Graph._of(_core.parse_onnx(model, side_files, declarations(rules)))
    hint = "; give its .graph" if isinstance(getattr(source, "graph", None), Graph) else ""
    raise TypeError(f"expected a Graph, a path, a dict or an onnx.ModelProto, not {type(source).__name__}{hint}")
