"""One line on standard error that says how long work is getting on."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Self

Progress = bool | Callable[[str], object] | None

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 0.1


class ProgressLine:
    """Erases itself when its `with` block ends."""

    def __init__(self, progress: Progress) -> None:
        """None shows work that lasts over a second, on a terminal or in a notebook. A function gets each text."""
        self._callback = progress if callable(progress) else None
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = is_watched if progress is None else progress is True
        self._due = time.monotonic() + (_QUIET_SECONDS if progress is None else 0)
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)

    def say(self, text: str) -> None:
        """Replaces the line."""
        if self._callback is not None:
            self._callback(text)
        elif self._shown and time.monotonic() >= self._due:
            self._width = max(self._width, len(text), 1)
            print(f"\r{text:{self._width}}", end="", file=sys.stderr, flush=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def say_iteration(self, number: int, nodes: int, classes: int) -> None:
        """Tells of an iteration that has ended."""
        self.say(f"iteration {number}: {nodes:,} nodes in {classes:,} classes")
