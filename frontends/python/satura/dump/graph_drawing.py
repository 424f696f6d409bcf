"""The graphs before and after in Graphviz's language, with a cluster for each kernel."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from .dot import CHOSEN_NODE, MOST_EDGES, REST, digraph, label, short_type
from .picture import Drawing

_KERNEL = 'labeljust=l style="rounded,filled" fillcolor="#fff4d6" color="#d4a72c" fontsize=9 fontcolor="#7d4e00"'
_LEAVES = {
    "input": 'fillcolor="#ddf4ff" color="#0969da"',
    "parameter": 'fillcolor="#fbefff" color="#8250df"',
    "constant": 'fillcolor="#f6f8fa" color="#d0d7de" fontsize=9',
    "output": CHOSEN_NODE,
}


def _duration(seconds: float) -> str:
    unit, scale = ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6) if seconds >= 1e-6 else ("ns", 1e9)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shown_values(values: list[Any], start: int, limit: int) -> list[int]:
    """A run of operators, and the leaves that they read."""
    operators = [number for number, value in enumerate(values) if value["kind"] == "operator"]
    if not operators:
        return list(range(len(values)))[:limit]
    run = operators[start : start + limit]
    operands = (operand for number in run for operand in values[number]["operands"][:MOST_EDGES])
    return sorted({*run, *(operand for operand in operands if values[operand]["kind"] != "operator")})


def _widest_row(values: list[Any], shown: list[int]) -> int:
    """The most operators at one distance from the leaves."""
    depths: dict[int, int] = {}
    for number in (number for number in shown if values[number]["kind"] == "operator"):
        depths[number] = 1 + max((depths.get(operand, 0) for operand in values[number]["operands"]), default=0)
    return max(Counter(depths.values()).values(), default=0)


def _kernel_clusters(side: str, kernels: list[Any], shown: set[int]) -> Iterator[str]:
    """An operator may take several kernels, such as a copy and a product. They share the box of the last."""
    owners = {value: number for number, kernel in enumerate(kernels) for value in kernel["values"]}
    boxes: dict[int, list[Any]] = {}
    for kernel in kernels:
        if kernel["values"]:
            boxes.setdefault(min(owners[value] for value in kernel["values"]), []).append(kernel)
    for number, parts in boxes.items():
        members = " ".join(f"{side}{value}" for value in sorted(shown) if owners.get(value) == number)
        paths = " + ".join(re.split(r" \d", kernel["name"])[0] for kernel in parts)
        title = label(f"{paths}, {_duration(sum(kernel['seconds'] for kernel in parts))}", longest=48)
        if members:
            yield f"subgraph cluster_{side}_{number} {{ {title} {_KERNEL} {members} }}"


def _graph_cluster(side: str, graph: Mapping[str, Any], start: int, limit: int) -> Iterator[str]:
    values = graph.get("values", [])
    order = _shown_values(values, start, limit)
    shown = set(order)
    count = sum(values[number]["kind"] == "operator" for number in order)
    title = f"{side}: {_counted(graph['nodes'], 'operator')}"
    title += f" in {_counted(len(graph['kernels']), 'kernel')}" if "kernels" in graph else ""
    part = f"operators {start + 1} to {start + count}" if 0 < count < graph["nodes"] else ""
    yield f'subgraph cluster_{side} {{ {label(title, part, longest=80)} fontsize=13 fontcolor=black color="#d0d7de"'
    yield "style=rounded margin=12"
    if not order:
        yield f"{side}_rest [{label('no operators here' if values else 'too large to be in the dump')} {REST}]"
    for number in order:
        value = values[number]
        is_operator = value["kind"] == "operator"
        kind = "" if value["kind"] in ("operator", "constant") else short_type(value["type"])
        if len(value.get("operands", [])) > MOST_EDGES:
            kind = _counted(len(value["operands"]), "operand")
        title = label(value["op"].partition(" :")[0] if is_operator else short_type(value["op"]), kind)
        yield f"{side}{number} [{title} {_LEAVES.get(value['kind'], '')}]"
        operands = [operand for operand in value.get("operands", []) if operand in shown]
        yield from (f"{side}{operand} -> {side}{number}" for operand in operands[:MOST_EDGES])
    for place, output in enumerate([output for output in graph.get("outputs", []) if output["value"] in shown][:limit]):
        yield f"{side}_output{place} [{label(output['name'], short_type(output['type']))} {_LEAVES['output']}]"
        yield f"{side}{output['value']} -> {side}_output{place}"
    yield from _kernel_clusters(side, graph.get("kernels", []), shown)
    yield "}"


def draw_graphs(graphs: Mapping[str, Any], start: int, limit: int) -> Drawing:
    sides = (line for side in ("before", "after") for line in _graph_cluster(side, graphs[side], start, limit))
    values = (graphs[side].get("values", []) for side in ("before", "after"))
    return digraph(["ranksep=0.25", *sides], sum(_widest_row(own, _shown_values(own, start, limit)) for own in values))
