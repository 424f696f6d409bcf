"""The limits that docs/limits.md states, tried on the program under a cap on its memory."""

import json
import resource
import subprocess
import sys

import pytest
from dump_examples import PROGRAM, ROOT


def satura_under_cap(folder, *arguments, cap=4 << 30):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

    return subprocess.run([PROGRAM, *arguments], cwd=folder, capture_output=True, text=True, preexec_fn=cap_memory)


def graph_text(shape, op="Tanh", **more):
    nodes = [{"name": "y", "op": op, "inputs": ["x"]}]
    return json.dumps({"inputs": [{"name": "x", "shape": shape}], "nodes": nodes, "outputs": ["y"], **more})


def test_every_command_takes_a_chain_200000_deep():
    script = [sys.executable, ROOT / "bench/scaling.py", "--satura", PROGRAM, "--depths", "200000", "--turns", "1"]
    assert subprocess.check_output(script, text=True).count(" MB |") == 10


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (graph_text([1] * 33), "limit of 32 axes"),
        (graph_text([2**20, 2**20]), "limit of 68719476736 elements"),
        (graph_text([1], comment="@").replace('"@"', "[" * 100_000), "limit of 256"),
        (graph_text([1], constants=[{"name": "w", "shape": [2**35], "data": [1]}]), "but there are 1"),
    ],
    ids=["rank", "elements", "nesting", "declared size"],
)
def test_a_graph_beyond_a_limit_is_refused(tmp_path, text, words):
    (tmp_path / "graph.json").write_text(text)
    result = satura_under_cap(tmp_path, "optimize", "graph.json", "-o", "out.json")
    assert (result.returncode, "graph.json" in result.stderr, words in result.stderr) == (2, True, True), result.stderr


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_optimizing_allocates_nothing_for_a_declared_size(tmp_path, mode):
    graph = json.loads(graph_text([2**24], constants=[{"name": "pads", "dtype": "int64", "data": [1, 1]}]))
    graph["nodes"] = [{"name": "y", "op": "Pad", "inputs": ["x", "pads"], "attrs": {"mode": mode}}]
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    result = satura_under_cap(tmp_path, "optimize", "graph.json", "-o", "out.json", cap=128 << 20)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["huge.json", "huge.onnx"])
def test_a_file_beyond_the_limit_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(5 << 30)
    result = satura_under_cap(tmp_path, "optimize", name, "-o", "out.json")
    assert result.returncode == 2
    assert "larger than the limit" in result.stderr


@pytest.mark.parametrize("command", [["bench"], ["compare"], ["optimize", "--verify", "-o", "out.json"]])
def test_a_tensor_that_does_not_fit_in_memory_is_a_message(tmp_path, command):
    (tmp_path / "graph.json").write_text(graph_text([2**34]))
    result = satura_under_cap(tmp_path, *command, "graph.json")
    assert result.returncode == 2
    assert "memory" in result.stderr


@pytest.mark.parametrize("threads", ["1", "2"])
def test_an_e_graph_that_outgrows_memory_is_a_message(tmp_path, threads):
    (tmp_path / "grow.rules").write_text("fork: (f ?a) => (g (f (left ?a)) (f (right ?a)))")
    (tmp_path / "seed.terms").write_text("(f a)")
    flags = ["--scheduler", "simple", "--node-limit", "1000000000", "--threads", threads]
    result = satura_under_cap(tmp_path, "saturate", "seed.terms", "--rules", "grow.rules", *flags, cap=300 << 20)
    assert result.returncode == 2
    assert "out of memory" in result.stderr
