"""The notebooks, and the examples in the README and the manual."""

import doctest
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import nbclient
import nbformat
import pytest
from dump_examples import PROGRAM, ROOT

import satura

DOCS = ROOT / "docs"


def examples_of(page: Path) -> list[tuple[str, str]]:
    """In order, each Python block and each `satura` command of an sh block, after its language."""
    examples = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            examples.append((language, block))
        elif language == "sh":
            lines = block.replace("\\\n", "").splitlines()
            examples += [(language, line) for line in lines if line.startswith("satura ")]
    return examples


PAGES = [page for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md"))) if examples_of(page)]


@pytest.mark.parametrize("path", sorted(DOCS.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_a_picture(path: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    assert not any(cell.get("outputs") for cell in json.loads(path.read_text())["cells"]), "clear the outputs"
    # The kernel starts in another folder.
    monkeypatch.setenv("PYTHONPATH", os.path.abspath(Path(satura.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    read: Any = nbformat.read
    notebook = read(path, as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    kinds = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert kinds & {"image/svg+xml", "image/png"}


@pytest.fixture
def readers_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, wasteful: satura.Graph) -> None:
    """Goes to a folder with the files that examples name, and puts the program on the path."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DOCS / "examples", "docs/examples")
    for name in ("model.onnx", "model.json"):
        wasteful.save(name)
    Path("bin").mkdir()
    Path("bin/satura").symlink_to(PROGRAM)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)


def run_python(example: str, names: dict[str, Any]) -> None:
    """An example with prompts must also print what it shows."""
    if example.startswith(">>>"):
        session = doctest.DocTestParser().get_doctest(example, names, "the example", None, None)
        assert not doctest.DocTestRunner().run(session).failed
    else:
        exec(example, names)


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page: Path) -> None:
    names: dict[str, Any] = {}
    for language, example in examples_of(page):
        if language == "python":
            run_python(example, names)
        else:
            done = subprocess.run(example, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert done.returncode == 0, f"{example}\n{done.stderr}"
    if page.name == "python.md":
        assert satura.load("small.onnx").node_count == 2


def test_examples_are_found() -> None:
    assert {"README.md", "command-line.md", "python.md"} <= {page.name for page in PAGES}
    assert {language for language, _ in examples_of(DOCS / "dumps.md")} == {"sh", "python"}
