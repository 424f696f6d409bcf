"""The notebooks, and the examples of docs/python.md."""

import json
import os
import re
from pathlib import Path
from typing import Any

import nbclient
import nbformat
import pytest

import satura

DOCS = Path(__file__).parents[2] / "docs"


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


def test_the_manuals_examples_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, wasteful: satura.Graph) -> None:
    monkeypatch.chdir(tmp_path)
    wasteful.save("model.onnx")
    names: dict[str, Any] = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert satura.load("small.onnx").node_count == 2
