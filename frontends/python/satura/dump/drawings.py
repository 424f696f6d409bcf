"""E-graphs and compute graphs in Graphviz's language. Ids are numbered here, so names reach it only as labels."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..table import printable
from .index import Class, Index, Node
from .picture import Drawing

_LONGEST_LINE = 36
_WIDEST = 5  # the most nodes of one class, and operands of one node, that a small neighbourhood shows
_MOST_EDGES = 12  # of one node
_FONT = 'fontname="Helvetica,Arial,sans-serif"'
_DEFAULTS = f"""graph [{_FONT} fontsize=9 fontcolor="#57606a" compound=true nodesep=0.22 pad=0.15]
node [{_FONT} fontsize=11 shape=box style="rounded,filled" fillcolor=white color="#8c959f" height=0.3 width=0.4
      margin="0.09,0.04"]
edge [{_FONT} fontsize=8 fontcolor="#57606a" color="#9aa4ae" arrowsize=0.6]"""
_CHOSEN_NODE = 'fillcolor="#c9f0d3" color="#1a7f37" penwidth=1.6'
_CHOSEN_EDGE = 'color="#1a7f37" penwidth=1.5'
_REST = 'shape=plaintext style="" fontsize=9 fontcolor="#57606a"'
_KERNEL = 'labeljust=l style="rounded,filled" fillcolor="#fff4d6" color="#d4a72c" fontsize=9 fontcolor="#7d4e00"'
_LEAVES = {
    "input": 'fillcolor="#ddf4ff" color="#0969da"',
    "parameter": 'fillcolor="#fbefff" color="#8250df"',
    "constant": 'fillcolor="#f6f8fa" color="#d0d7de" fontsize=9',
    "output": _CHOSEN_NODE,
}


def _label(*lines: str, longest: int = _LONGEST_LINE) -> str:
    """Graphviz reads backslashes and HTML entities even in a quoted string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return 'label="' + "\\n".join(printable(line, longest).translate(escapes) for line in lines if line) + '"'


def _op_lines(node: Node, eclass: Class) -> list[str]:
    """The operator and its attributes; of many attributes, those that tell it from its like in the class."""
    attributes = node.op.split(" :")[1:]
    if len(attributes) > 2:
        likes = {other.op for other in eclass.nodes if other.operator == node.operator}
        attributes = [attribute for attribute in attributes if any(attribute not in op.split(" :") for op in likes)]
    return [_short_type(node.operator), *(f":{one}" for one in attributes[:2])]


def _short_type(text: object) -> str:
    return re.sub(r"^float(?=\d+\[)", "f", str(text))


def _digraph(lines: list[str]) -> Drawing:
    return Drawing("\n".join(["digraph {", _DEFAULTS, *lines, "}\n"]))


def _class_cluster(number: int, eclass: Class, nodes: list[Node], is_root: bool) -> Iterator[str]:
    is_named = eclass.name != eclass.id and all(node.op != eclass.name for node in nodes)
    kind = eclass.facts.get("type", "")
    is_typed = all(node.op != kind for node in nodes) and "splat" not in eclass.facts
    title = _label(
        f"{printable(eclass.name, 24) if is_named else ''}  {_short_type(kind) if is_typed else ''}".strip(), longest=48
    )
    border = 'color="#0969da" penwidth=1.6' if is_root else 'color="#d0d7de"'
    yield f'subgraph cluster_{number} {{ {title} labeljust=l style="rounded,filled" fillcolor="#f6f8fa" {border}'
    for place, node in enumerate(nodes):
        origin = f"({node.rule})" if node.rule not in (None, "input") else ""
        style = _CHOSEN_NODE if node.id == eclass.facts.get("chosen") else ""
        yield f"n{number}_{place} [{_label(*_op_lines(node, eclass), origin)} {style}]"
    if len(nodes) < len(eclass.nodes):
        yield f"n{number}_rest [{_label(f'+{len(eclass.nodes) - len(nodes)} more')} {_REST}]"
    yield "}"


def _operand_edges(name: str, node: Node, numbers: Mapping[str, int], style: str, ordered: bool) -> Iterator[str]:
    drawn = [(place, child) for place, child in enumerate(node.children) if child in numbers][:_MOST_EDGES]
    for place, child in drawn:
        # An edge cannot end at the cluster in which it starts, so it loops on its own node.
        head = (
            f"{name} [style=dashed" if child == node.eclass else f"n{numbers[child]}_0 [lhead=cluster_{numbers[child]}"
        )
        order = f'taillabel="{place + 1}" labeldistance=1.3' if ordered and len(node.children) > 1 else ""
        yield f"{name} -> {head} {style} {order}]"
    if len(drawn) < len(node.children):
        yield f"{name}_rest [{_label(f'+{len(node.children) - len(drawn)}')} {_REST}]"
        yield f"{name} -> {name}_rest [style=dotted]"


def draw_egraph(index: Index, centres: list[str] | None, limit: int, commutative: list[str]) -> Drawing:
    if centres is None and len(index.nodes) <= limit:
        shown = {name: eclass.nodes for name, eclass in index.classes.items()}
    else:
        start = centres or index.roots or [max(index.classes.values(), key=lambda eclass: len(eclass.nodes)).id]
        shown = index.neighbourhood(start[: max(limit // _WIDEST, 1)], limit, max(_WIDEST, limit // 10))
    count = sum(map(len, shown.values()))
    # The class that stands for an omitted operand is always there, and seldom read.
    shown = {name: nodes for name, nodes in shown.items() if not index.classes[name].is_unused_blank}
    numbers = {name: number for number, name in enumerate(shown)}
    roots = set(index.roots)
    lines = ["ranksep=0.27 edge [minlen=2]"]
    if count < len(index.nodes):
        caption = f"{count} of {len(index.nodes):,} nodes; choose others with draw(around=..., limit=...)"
        lines.append(_label(caption, longest=len(caption)))
    for name, nodes in shown.items():
        lines += _class_cluster(numbers[name], index.classes[name], nodes, name in roots)
    for name, nodes in shown.items():
        for place, node in enumerate(nodes):
            style = _CHOSEN_EDGE if node.id == index.classes[name].facts.get("chosen") else ""
            lines += _operand_edges(f"n{numbers[name]}_{place}", node, numbers, style, node.op not in commutative)
    return _digraph(lines)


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
    operands = (operand for number in run for operand in values[number]["operands"][:_MOST_EDGES])
    return sorted({*run, *(operand for operand in operands if values[operand]["kind"] != "operator")})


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
        title = _label(f"{paths}, {_duration(sum(kernel['seconds'] for kernel in parts))}", longest=48)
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
    yield f'subgraph cluster_{side} {{ {_label(title, part, longest=80)} fontsize=13 fontcolor=black color="#d0d7de"'
    yield "style=rounded margin=12"
    if not order:
        yield f"{side}_rest [{_label('no operators here' if values else 'too large to be in the dump')} {_REST}]"
    for number in order:
        value = values[number]
        is_operator = value["kind"] == "operator"
        kind = "" if value["kind"] in ("operator", "constant") else _short_type(value["type"])
        if len(value.get("operands", [])) > _MOST_EDGES:
            kind = _counted(len(value["operands"]), "operand")
        label = _label(value["op"].partition(" :")[0] if is_operator else _short_type(value["op"]), kind)
        yield f"{side}{number} [{label} {_LEAVES.get(value['kind'], '')}]"
        operands = [operand for operand in value.get("operands", []) if operand in shown]
        yield from (f"{side}{operand} -> {side}{number}" for operand in operands[:_MOST_EDGES])
    for place, output in enumerate([output for output in graph.get("outputs", []) if output["value"] in shown][:limit]):
        yield f"{side}_output{place} [{_label(output['name'], _short_type(output['type']))} {_LEAVES['output']}]"
        yield f"{side}{output['value']} -> {side}_output{place}"
    yield from _kernel_clusters(side, graph.get("kernels", []), shown)
    yield "}"


def draw_graphs(graphs: Mapping[str, Any], start: int, limit: int) -> Drawing:
    sides = (line for side in ("before", "after") for line in _graph_cluster(side, graphs[side], start, limit))
    return _digraph(["ranksep=0.25", *sides])
