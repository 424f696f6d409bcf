"""The Dump class."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..table import Row, Table
from . import drawings, plots
from .index import Index, suggestion
from .picture import Drawing, Page, Plot
from .source import Source, locate, read
from .why_not import WhyNot, why_not

_COUNTS = ("matches", "refused", "new_nodes", "merges", "bans", "seconds")


def _totals(turns: Iterable[Any]) -> Row:
    rows = [{**turn, "refused": sum(turn["refusals"])} for turn in turns]
    return {key: sum(row[key] for row in rows) for key in _COUNTS}


def _require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if number < 1:
            raise ValueError(f"{name} must be 1 or more, not {number}")


class Dump:
    """An e-graph in the egraph-serialize format and, if Satura wrote it, the story of the run that made it."""

    def __init__(self, source: Source) -> None:
        """From a path, JSON text or bytes, or the parsed object. Raises ValueError if it is no e-graph."""
        try:
            self.data = read(source)
            self._index = Index(self.data)
        except ValueError as error:
            path = locate(source)
            raise ValueError(f"{path}: {error}" if path else str(error)) from None

    def __reduce__(self) -> tuple[type[Dump], tuple[Any]]:
        return Dump, (self.data,)

    def __repr__(self) -> str:
        story = self.data.get("satura")
        run = f"; {story['stop_reason']} after {len(story['iterations'])} iterations" if story else ""
        return f"<Dump: {len(self._index.nodes):,} nodes in {len(self._index.classes):,} classes{run}>"

    def _story(self, key: str, writer: str = "Satura") -> Any:
        if key not in self.data.get("satura", {}):
            raise ValueError(f'this dump has no "{key}"; only a dump from {writer} has')
        return self.data["satura"][key]

    @property
    def needed_rules(self) -> list[str]:
        """The rules that lead from the input graph to the optimized one, in order of first use."""
        return list(self._story("needed_rules", "a traced optimization"))

    def nodes(self) -> Table:
        """Each node with its children's classes, its cost, and the iteration and the rule that made it."""
        classes = self._index.classes
        return Table(
            {
                "node": node.id,
                "class": node.eclass,
                "op": node.op,
                "children": list(node.children),
                "cost": node.cost,
                "iteration": node.iteration,
                "rule": node.rule,
                "chosen": classes[node.eclass].facts.get("chosen") == node.id,
            }
            for node in self._index.nodes.values()
        )

    def classes(self) -> Table:
        """Each class with its size, its facts and its chosen node."""
        roots = set(self._index.roots)
        return Table(
            {"class": name, "nodes": len(eclass.nodes), "root": name in roots, **eclass.facts}
            for name, eclass in self._index.classes.items()
        )

    def rules(self, matched: bool = True) -> Table:
        """Each rule's totals, the most prolific first. With `matched=False`, the rules that never matched too."""
        turns: dict[str, list[Any]] = {rule["name"]: [] for rule in self._story("rules")}
        for step in self._story("iterations"):
            for turn in step["rules"]:
                turns.setdefault(turn["name"], []).append(turn)
        needed = self.data["satura"].get("needed_rules")
        rows = (
            {"rule": name, **_totals(own), "needed": None if needed is None else name in needed}
            for name, own in turns.items()
            if own or not matched
        )
        return Table(rows, ("rule", *_COUNTS, "needed")).sorted_by("new_nodes", descending=True)

    def iterations(self, by_rule: bool = False) -> Table:
        """Each iteration with the e-graph's size after it; or, `by_rule`, a row for each rule that matched in it."""
        steps = self._story("iterations")
        if by_rule:
            turns = ((step["number"], turn) for step in steps for turn in step["rules"])
            rows = ({"iteration": number, "rule": turn["name"], **_totals([turn])} for number, turn in turns)
            return Table(rows, ("iteration", "rule", *_COUNTS))
        rows = ({"iteration": step["number"], **_totals(step["rules"]), **step} for step in steps)
        return Table(rows, ("iteration", "nodes", "classes", *_COUNTS))

    def feeds(self) -> Table:
        """How many accepted matches of the rule `to` held a node that the rule `from` made."""
        return Table(self._story("feeds"), ("from", "to", "matches")).sorted_by("matches", descending=True)

    def why_not(self, rule: str) -> WhyNot:
        """How far a rule got: whether its level admitted it, what matched, which guard refused, what it lost to."""
        totals = {row["rule"]: row for row in self.rules(matched=False)}
        if rule not in totals:
            raise ValueError(f'the run had no rule "{rule}"{suggestion(rule, totals)}')
        entry = next((entry for entry in self._story("rules") if entry["name"] == rule), {"name": rule})
        return why_not(self._index, self.data["satura"], entry, totals[rule])

    def draw(self, around: str | None = None, limit: int = 40) -> Drawing:
        """The e-graph, with classes as boxes, roots framed in blue and chosen nodes in green.

        If it has more than `limit` nodes, about that many are drawn, from the roots outward. `around` starts from a
        name, a class id, a node id, the nodes that a rule made or those of an operator instead.
        """
        _require_positive(limit=limit)
        centres = None if around is None else self._index.find(around)
        return drawings.draw_egraph(self._index, centres, limit, self.data.get("satura", {}).get("commutative", []))

    def draw_graphs(self, start: int = 0, limit: int = 30) -> Drawing:
        """The graphs before and after, with a box around the operators that run as one kernel.

        Of each graph it draws `limit` operators, having skipped the first `start`.
        """
        _require_positive(limit=limit)
        return drawings.draw_graphs(self._story("graphs", "an optimization"), max(start, 0), limit)

    def plot_growth(self, top: int = 8) -> Plot:
        """The nodes that the `top` rules added in each iteration that changed the e-graph, and its size."""
        _require_positive(top=top)
        return plots.plot_growth(self._story("iterations"), self.data["satura"].get("first_size"), top)

    def plot_feeds(self, top: int = 20) -> Plot:
        """The matrix of `feeds`, for the `top` busiest rules."""
        _require_positive(top=top)
        return plots.plot_feeds(self.feeds(), top)

    def to_json(self) -> str:
        """The dump as JSON text."""
        return json.dumps(self.data)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The page that `satura view` writes. It is also written to `path`, if there is one."""
        page: str = importlib.import_module("satura._core").view_html(self.to_json())
        if path is not None:
            Path(path).write_bytes(page.encode())
        return page

    def view(self, height: int = 600) -> Page:
        """That page, inline in a notebook."""
        return Page(self.to_html(), height)
