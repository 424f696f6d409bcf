"""Text from users, made fit for tables, pictures and files."""

import os
import unicodedata
from pathlib import Path

from . import _core


def _is_printable(character: str) -> bool:
    """Python counts neither other spaces nor the joiners of emoji and of Persian."""
    return character.isprintable() or character in "\u200c\u200d" or unicodedata.category(character) == "Zs"


def printable(text: str, longest: int) -> str:
    """The text on one line of at most `longest` characters, with what cannot be printed replaced."""
    shown = text if len(text) <= longest else text[: longest - 1] + "…"
    return "".join(character if _is_printable(character) else "\ufffd" for character in shown)


def well_formed(text: str) -> str:
    """With U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """As the command line does: it makes missing folders, and replaces the file at one stroke or not at all."""
    _core.write_file(Path(path).expanduser(), well_formed(content).encode() if isinstance(content, str) else content)
