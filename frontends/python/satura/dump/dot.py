"""The look that both drawings share. They number their ids, so names reach Graphviz only through `label`."""

from __future__ import annotations

import re

from ..text import printable
from .picture import Drawing

_LONGEST_LINE = 36
_MOST_IN_A_ROW = 10
MOST_EDGES = 12  # of one node
_FONT = 'fontname="Helvetica,Arial,sans-serif"'
_DEFAULTS = f"""graph [{_FONT} fontsize=9 fontcolor="#57606a" compound=true nodesep=0.22 pad=0.15]
node [{_FONT} fontsize=11 shape=box style="rounded,filled" fillcolor=white color="#8c959f" height=0.3 width=0.4
      margin="0.09,0.04"]
edge [{_FONT} fontsize=8 fontcolor="#57606a" color="#9aa4ae" arrowsize=0.6]"""
CHOSEN_NODE = 'fillcolor="#c9f0d3" color="#1a7f37" penwidth=1.6'
REST = 'shape=plaintext style="" fontsize=9 fontcolor="#57606a"'


def label(*lines: str, longest: int = _LONGEST_LINE) -> str:
    """Graphviz reads backslashes and HTML entities even in a quoted string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return 'label="' + "\\n".join(printable(line, longest).translate(escapes) for line in lines if line) + '"'


def short_type(text: object) -> str:
    return re.sub(r"^float(?=\d+\[)", "f", str(text))


def digraph(lines: list[str], widest_row: int) -> Drawing:
    """Labels are wider than they are high, so with many in a row the picture fits a page better on its side."""
    direction = "LR" if widest_row > _MOST_IN_A_ROW else "TB"
    return Drawing("\n".join(["digraph {", _DEFAULTS, f"rankdir={direction}", *lines, "}\n"]))
