"""Optimize, verify and time the examples in this folder, and a perceptron written one scalar at a time."""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

EXAMPLES = ["conv_block", "scalar_dot", "tanh_chain", "matrix_chain"]
ROW = "{:<28}{:>18}{:>16}{:>22}{:>16}"


def perceptron(sizes: Sequence[int]) -> dict[str, Any]:
    """A ReLU network with trainable weights, as micrograd builds it. Its output is a squared-error loss."""
    nodes: list[dict[str, Any]] = []
    parameters: list[dict[str, Any]] = []
    draws = random.Random(0)

    def node(op: str, *inputs: str | float, **attrs: int) -> str:
        nodes.append({"name": f"n{len(nodes)}", "op": op, "inputs": inputs, "attrs": attrs})
        return str(nodes[-1]["name"])

    def weight(fan_in: int) -> str:
        parameters.append({"name": f"w{len(parameters)}", "shape": [], "data": [draws.gauss(0, fan_in**-0.5)]})
        return str(parameters[-1]["name"])

    def total(terms: list[str]) -> str:
        result = terms[0]
        for term in terms[1:]:
            result = node("Add", result, term)
        return result

    values = [node("Index", "x", index=i) for i in range(sizes[0])]
    for depth, width in enumerate(sizes[1:], 2):
        sums = [
            total([weight(len(values)), *(node("Mul", weight(len(values)), x) for x in values)]) for _ in range(width)
        ]
        values = sums if depth == len(sizes) else [node("Relu", value) for value in sums]
    loss = total([node("Pow", value, 2) for value in values])
    return {"inputs": [{"name": "x", "shape": sizes[:1]}], "parameters": parameters, "nodes": nodes, "outputs": [loss]}


def report(program: str, *arguments: object) -> Any:
    return json.loads(subprocess.check_output([program, *map(str, arguments), "--json"]))


def microseconds(program: str, graph: Path, *flags: str) -> float:
    return 1e3 * float(report(program, "bench", graph, "--threads", 1, "--seconds", 0.3, *flags)["median_ms"])


def show(program: str, name: str, graph: Path, output: Path) -> None:
    result = report(program, "optimize", graph, "-o", output, "--verify")
    before, after = result["before"], result["after"]
    # Arrays of parameters are packed before the graph runs.
    packed = after["operators"].get("Array", 0) if '"parameters"' in output.read_text() else 0
    times = microseconds(program, graph, "--no-optimize"), microseconds(program, graph)
    columns = [
        f"{before['nodes']} > {after['nodes'] - packed}",
        f"{before['kernels']} > {after['kernels']}",
        f"{times[0]:.2f} > {times[1]:.2f}",
        f"{result['verify']['relative_error']:.1e}",
    ]
    print(ROW.format(name, *columns), flush=True)


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "satura"
    print("Each example before > after optimization, on Satura's kernels and one thread.\n")
    print(ROW.format("", "nodes", "kernels", "microseconds", "relative error"))
    with tempfile.TemporaryDirectory() as folder:
        output, network = Path(folder, "optimized.json"), Path(folder, "perceptron.json")
        for name in EXAMPLES:
            show(program, f"{name}.json", Path(__file__).with_name(f"{name}.json"), output)
        network.write_text(json.dumps(perceptron([784, 50, 10])))
        show(program, "scalar 784-50-10 perceptron", network, output)
        step = microseconds(program, network, "--grad")
        print(f"\nThe perceptron's loss and all its gradients take {step:.1f} microseconds a step.")


if __name__ == "__main__":
    main()
