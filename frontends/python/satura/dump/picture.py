"""Pictures that show inline in Jupyter and can be saved."""

from __future__ import annotations

import html
import io
import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core import Error
from ..optional import require
from ..text import write_file


class Picture(ABC):
    """As the last expression of a notebook's cell, it shows itself."""

    @abstractmethod
    def render(self, format: str = "svg") -> bytes:
        """The bytes of a file in that format, such as "svg", "png" or "pdf"."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture in the format that the extension names."""
        target = Path(path)
        if not target.suffix:
            raise Error(f"{target}: add an extension, such as .svg, .png or .pdf")
        write_file(target, self.render(target.suffix[1:].lower()))

    def _repr_svg_(self) -> str:
        text = self.render().decode()
        return text[text.index("<svg") :]

    def __repr__(self) -> str:
        return f'<{type(self).__name__}: show it in a notebook, or call .save("picture.svg")>'


class Drawing(Picture):
    """A graph in Graphviz's language. Only the formats "dot" and "gv" do without the `dot` program."""

    def __init__(self, source: str) -> None:
        self.source = source

    def render(self, format: str = "svg") -> bytes:
        if format in ("dot", "gv"):
            return self.source.encode()
        program = shutil.which("dot")
        if program is None:
            raise Error(
                "drawing a graph needs Graphviz's `dot` on the path; install it with `apt install graphviz`, "
                "`brew install graphviz` or `conda install graphviz`"
            )
        done = subprocess.run([program, f"-T{format}"], input=self.source.encode(), capture_output=True, check=False)
        if done.returncode != 0:
            raise Error(f"Graphviz's dot failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


class Plot(Picture):
    """A chart. Its `figure` is a matplotlib Figure, which may be changed before it is shown or saved."""

    def __init__(self, width: float, height: float) -> None:
        self.figure: Any = require("matplotlib.figure", "plotting").Figure((width, height), layout="constrained")

    def render(self, format: str = "svg") -> bytes:
        content = io.BytesIO()
        # With a fixed salt and no date, the same chart gives the same bytes.
        with require("matplotlib", "plotting").rc_context({"svg.hashsalt": "satura"}):
            self.figure.savefig(content, format=format, dpi=150, metadata={"Date": None} if format == "svg" else None)
        return content.getvalue()


@dataclass(frozen=True, repr=False)
class Page:
    """The viewer's page, which a notebook shows in a frame that cannot reach the notebook."""

    text: str
    height: int

    def _repr_html_(self) -> str:
        style = f"width:100%;height:{int(self.height)}px;border:1px solid #ccc"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.text)}"></iframe>'

    def __repr__(self) -> str:
        return '<Page: show it in a notebook, or write it with Dump.to_html("page.html")>'
