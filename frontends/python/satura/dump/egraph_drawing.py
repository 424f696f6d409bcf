"""An e-graph in Graphviz's language, with a cluster for each class."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping

from ..text import printable
from .dot import CHOSEN_NODE, MOST_EDGES, REST, digraph, label, short_type
from .index import Class, Index, Node
from .picture import Drawing

_WIDEST = 5  # the most nodes of one class, and operands of one node, that a small neighbourhood shows
_CHOSEN_EDGE = 'color="#1a7f37" penwidth=1.5'


def _op_lines(node: Node, eclass: Class) -> list[str]:
    """The operator and its attributes; of many attributes, those that tell it from its like in the class."""
    attributes = node.op.split(" :")[1:]
    if len(attributes) > 2:
        likes = {other.op for other in eclass.nodes if other.operator == node.operator}
        attributes = [attribute for attribute in attributes if any(attribute not in op.split(" :") for op in likes)]
    return [short_type(node.operator), *(f":{one}" for one in attributes[:2])]


def _class_cluster(number: int, eclass: Class, nodes: list[Node], is_root: bool) -> Iterator[str]:
    is_named = eclass.name != eclass.id and all(node.op != eclass.name for node in nodes)
    kind = eclass.facts.get("type", "")
    is_typed = all(node.op != kind for node in nodes) and "splat" not in eclass.facts
    title = label(
        f"{printable(eclass.name, 24) if is_named else ''}  {short_type(kind) if is_typed else ''}".strip(), longest=48
    )
    border = 'color="#0969da" penwidth=1.6' if is_root else 'color="#d0d7de"'
    yield f'subgraph cluster_{number} {{ {title} labeljust=l style="rounded,filled" fillcolor="#f6f8fa" {border}'
    for place, node in enumerate(nodes):
        origin = f"({node.rule})" if node.rule not in (None, "input") else ""
        style = CHOSEN_NODE if node.id == eclass.facts.get("chosen") else ""
        yield f"n{number}_{place} [{label(*_op_lines(node, eclass), origin)} {style}]"
    if len(nodes) < len(eclass.nodes):
        yield f"n{number}_rest [{label(f'+{len(eclass.nodes) - len(nodes)} more')} {REST}]"
    yield "}"


def _operand_edges(name: str, node: Node, numbers: Mapping[str, int], style: str, ordered: bool) -> Iterator[str]:
    drawn = [(place, child) for place, child in enumerate(node.children) if child in numbers][:MOST_EDGES]
    for place, child in drawn:
        # An edge cannot end at the cluster in which it starts, so it loops on its own node.
        head = (
            f"{name} [style=dashed" if child == node.eclass else f"n{numbers[child]}_0 [lhead=cluster_{numbers[child]}"
        )
        order = f'taillabel="{place + 1}" labeldistance=1.3' if ordered and len(node.children) > 1 else ""
        yield f"{name} -> {head} {style} {order}]"
    if len(drawn) < len(node.children):
        yield f"{name}_rest [{label(f'+{len(node.children) - len(drawn)}')} {REST}]"
        yield f"{name} -> {name}_rest [style=dotted]"


def _widest_row(shown: Mapping[str, list[Node]], starts: list[str]) -> int:
    """The most nodes at one distance from the classes `starts`."""
    unseen, row, widest = dict(shown), set(starts), 0
    while nodes := [node for name in row for node in unseen.pop(name, [])]:
        widest = max(widest, len(nodes))
        row = {child for node in nodes for child in node.children}
    return widest


def draw_egraph(index: Index, around: list[Node], limit: int, commutative: list[str]) -> Drawing:
    fullest = heapq.nlargest(1, index.classes, key=lambda name: len(index.classes[name].nodes))
    start = list(dict.fromkeys(node.eclass for node in around)) or index.roots or fullest
    if not around and len(index.nodes) <= limit:
        shown = {name: eclass.nodes for name, eclass in index.classes.items()}
    else:
        centres = start[: max(limit // _WIDEST, 1)]
        shown = index.neighbourhood(centres, {node.id for node in around}, limit, max(_WIDEST, limit // 10))
    count = sum(map(len, shown.values()))
    # The class that stands for an omitted operand is always there, and seldom read.
    shown = {name: nodes for name, nodes in shown.items() if not index.classes[name].is_unused_blank}
    numbers = {name: number for number, name in enumerate(shown)}
    roots = set(index.roots)
    lines = ["ranksep=0.27 edge [minlen=2]"]
    if count < len(index.nodes):
        caption = f"{count} of {len(index.nodes):,} nodes; choose others with draw(around=..., limit=...)"
        lines.append(label(caption, longest=len(caption)))
    for name, nodes in shown.items():
        lines += _class_cluster(numbers[name], index.classes[name], nodes, name in roots)
    for name, nodes in shown.items():
        for place, node in enumerate(nodes):
            style = _CHOSEN_EDGE if node.id == index.classes[name].facts.get("chosen") else ""
            lines += _operand_edges(f"n{numbers[name]}_{place}", node, numbers, style, node.op not in commutative)
    return digraph(lines, _widest_row(shown, start))
