"""What each cost model, extractor and rule is worth on one graph."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from . import _core
from ._core import Error
from .arrays import Inputs
from .costs import Cost, CostModel
from .dump import Picture, plot_costs
from .files import GraphSource
from .options import Extractor, Options, Settings
from .progress import ProgressLine
from .result import Result
from .saturation import finished, optimize, optimize_with
from .table import Table

_COMPARED = (
    *("cost_model", "extractor", "graph", "nodes", "kernels", "flops", "bytes"),
    *("predicted_ms", "measured_ms", "extraction_ms", "gap", "error", "failure"),
)
_ABLATED = ("rule", "cost", "cost_change", "nodes", "nodes_change", "egraph_nodes", "egraph_change", "stop_reason")


class Comparison(Table):
    """A row for each cost model and extractor.

    Rows with the same `graph` chose the same graph, and 0 is the input. `predicted_ms` is by the "simd" model. `error`
    is the largest difference from the input's outputs, as a share of their magnitude. `gap` is from "exact".
    A model that forbids every graph has one last row, with only its name and the `failure`.
    """

    def plot(self) -> Picture:
        """Predicted against measured time."""
        return plot_costs(self)


def compare(
    graph: GraphSource,
    inputs: Inputs | None = None,
    *,
    cost_models: Iterable[Cost] = (),
    extractors: Iterable[Extractor] = (),
    seconds: float = 0.3,
    **options: Unpack[Options],
) -> Comparison:
    """Saturates once, extracts under each cost model with each extractor, and times the distinct results.

    By default it takes the built-in models and all the extractors. Inputs that are not given get seeded values. Each
    graph is timed for `seconds`, by default on one thread; with 0, nothing runs.
    """
    settings = Settings(options)
    own = finished(graph, settings.rules)
    if not 0 <= seconds < float("inf"):
        raise Error(f"seconds must be zero or more, not {seconds}")
    if isinstance(cost_models, str | os.PathLike | Mapping) or isinstance(extractors, str):
        raise TypeError("cost_models and extractors are lists")
    models = [*cost_models, *([options["cost"]] if "cost" in options else [])]
    chosen = [*extractors, *([options["extractor"]] if "extractor" in options else [])]
    natives: list[Any] = [CostModel(model, settings.rules).native for model in models]
    with ProgressLine(settings.progress) as line:
        given = own._feeds(inputs)
        rows = _core.compare(own._native, settings.native(trace=False), natives, chosen, given, seconds, line.say)
    return Comparison((dict(zip(_COMPARED, row, strict=True)) for row in rows), _COMPARED)


def _sizes(result: Result) -> tuple[float, int, int]:
    return result.report["after"]["cost"], result.report["after"]["nodes"], result.report["egraph"]["nodes"]


def ablation(baseline: Result, rules: Iterable[str] | None) -> Table:
    """The table of `ablate`, against a result that is already there."""
    settings = baseline._settings
    fired = [rule["name"] for rule in baseline.report["rules"] if rule["name"] in settings.rules]
    names = fired if rules is None else [rules] if isinstance(rules, str) else list(rules)
    rows = []
    with ProgressLine(settings.progress) as line:
        for number, name in enumerate(names, 1):
            line.say(f"without {name} ({number} of {len(names)})")
            result = optimize_with(
                baseline.original, settings.replaced(rules=settings.rules.without(name), progress=False)
            )
            figures = [x for new, old in zip(_sizes(result), _sizes(baseline), strict=True) for x in (new, new - old)]
            rows.append(dict(zip(_ABLATED, (name, *figures, result.report["stop_reason"]), strict=True)))
    return Table(rows, _ABLATED).sorted_by("cost_change", descending=True)


def ablate(graph: GraphSource, drop: Iterable[str] | None = None, **options: Unpack[Options]) -> Table:
    """Optimizes without each rule in turn, and reports the change in cost and size, the largest loss first.

    `drop` names the rules; by default they are those that changed the e-graph, since no other can make a difference.
    A row has the result's cost and nodes and the e-graph's nodes, each with its change from the run with every rule.
    """
    return ablation(optimize(graph, **options), drop)
