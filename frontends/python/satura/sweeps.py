"""Experiments over many graphs, rule sets and cost models, on local processes or a cluster."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any, Unpack

from ._core import Error
from .costs import Cost, CostModel
from .files import GraphSource
from .optional import require
from .options import Options, Settings
from .progress import ProgressLine
from .rules import Rules, RuleSet
from .saturation import finished, optimize_with
from .table import Row, Table

_COLUMNS = (
    *("graph", "rules", "cost_model", "cost_before", "cost_after", "nodes_before", "nodes_after", "kernels"),
    *("egraph_nodes", "iterations", "stop_reason", "seconds", "error"),
)


@dataclass
class _Job:
    row: Row
    arguments: tuple[Any, ...]
    failure: BaseException | None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        self.failure = None
        try:
            yield
        except (Exception, SystemExit) as error:
            self.failure = error

    def message(self) -> str | None:
        if self.failure is None:
            return None
        return (
            str(self.failure) if isinstance(self.failure, Error) else f"{type(self.failure).__name__}: {self.failure}"
        )


def _work(pickled_graph: bytes, settings: Settings, keep_result: bool) -> Row:
    graph = pickle.loads(pickled_graph)
    start = time.perf_counter()
    result = optimize_with(graph, settings)
    report = result.report
    return {
        **{f"{key}_{when}": report[when][key] for key in ("cost", "nodes") for when in ("before", "after")},
        "kernels": report["after"]["kernels"],
        "egraph_nodes": report["egraph"]["nodes"],
        "iterations": report["iterations"],
        "stop_reason": report["stop_reason"],
        "seconds": time.perf_counter() - start,
        "result": result if keep_result else None,
    }


def _label(item: Any, number: int) -> str:
    if item is None:
        return "library"
    if isinstance(item, os.PathLike) or (isinstance(item, str) and "=>" not in item and "\n" not in item):
        return str(os.fspath(item))
    return str(getattr(item, "__name__", number))


def _is_one(items: Any) -> bool:
    """Whether this is no collection, but one graph, rule set or cost model."""
    if isinstance(items, Mapping):
        is_graph = isinstance(items.get("outputs"), list | tuple) and "nodes" in items
        is_table = isinstance(items.get("operators"), Mapping) or any(isinstance(x, Real) for x in items.values())
        return is_graph or is_table
    return isinstance(items, str | bytes | os.PathLike | RuleSet) or not isinstance(items, Iterable)


def _with_any(read: Callable[[Any, RuleSet | None], Any], source: Any, rule_sets: list[RuleSet]) -> Any:
    """Reads a graph or a cost table, which may name the operators that one of the rule sets declares."""
    for rules in rule_sets:
        with contextlib.suppress(Error):
            return read(source, rules)
    return read(source, None)


def _prepared(items: Any, prepare: Callable[[Any], Any]) -> list[tuple[str, Any]]:
    """Each item's label, and what `prepare` made of it or raised."""
    if _is_one(items):
        items = [items]
    labelled = items.items() if isinstance(items, Mapping) else ((_label(x, i), x) for i, x in enumerate(items))
    outcomes: list[tuple[str, Any]] = []
    for label, item in labelled:
        try:
            outcomes.append((label, prepare(item)))
        except Exception as error:
            outcomes.append((label, error))
    return outcomes


def _run(jobs: list[_Job], executor: Executor, line: ProgressLine) -> None:
    futures: dict[Future[Row], _Job] = {}
    try:
        for job in jobs:
            with job.guarded():
                futures[executor.submit(_work, *job.arguments)] = job
        for done, future in enumerate(as_completed(futures), 1):
            with futures[future].guarded():
                futures[future].row.update(future.result())
            line.say(f"{done} of {len(futures)} jobs done")
    finally:
        for future in futures:
            future.cancel()


def _run_locally(jobs: list[_Job], line: ProgressLine) -> None:
    # Unlike the standard pool, loky's sends functions from a notebook, and does not run the main script again.
    loky = require("loky", "satura.sweep")
    pool = loky.ProcessPoolExecutor(min(len(jobs), loky.cpu_count()))
    try:
        _run(jobs, pool, line)
    finally:
        pool.shutdown(kill_workers=True)
    # A process that dies takes all the unfinished jobs along. Halving them sets the culprit apart.
    lost = [job for job in jobs if isinstance(job.failure, BrokenExecutor)]
    if len(jobs) > 1:
        for half in filter(None, (lost[: len(lost) // 2], lost[len(lost) // 2 :])):
            _run_locally(half, line)


def sweep(
    graphs: Iterable[GraphSource] | Mapping[str, GraphSource],
    rule_sets: Iterable[Rules | None] | Mapping[str, Rules | None] = (None,),
    cost_models: Iterable[Cost] | Mapping[str, Cost] = ("simd",),
    *,
    executor: Executor | None = None,
    keep_results: bool = False,
    **options: Unpack[Options],
) -> Table:
    """Optimizes each graph with each rule set under each cost model, and returns a row for each, in that order.

    Each of the three is one item, a list, or a dict that gives the rows their labels. A rule set is what `rules=`
    takes, so None is the library. Files are read here, and the workers need only have Satura installed.

    `executor` is any `concurrent.futures.Executor`, such as a Dask client's `get_executor()`. By default there is a
    local process for each core. A job that fails has its message under "error", and the others go on.
    With `keep_results`, the column "result" holds each job's Result.
    """
    if "rules" in options or "cost" in options:
        raise TypeError("sweep takes rule_sets and cost_models in place of rules and cost")
    if executor is not None and not isinstance(executor, Executor):
        hint = "; give its get_executor()" if hasattr(executor, "get_executor") else ""
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}{hint}")
    settings = Settings(options)
    library = options.get("default_rules", True)
    sets = _prepared(rule_sets, lambda rules: RuleSet([] if rules is None else rules, library=library))
    usable = [rules for _, rules in sets if isinstance(rules, RuleSet)]
    jobs = []
    for combination in itertools.product(
        _prepared(graphs, lambda graph: pickle.dumps(_with_any(finished, graph, usable))),
        sets,
        _prepared(cost_models, lambda cost: _with_any(CostModel, cost, usable)),
    ):
        labels, (graph, rules, cost) = zip(*combination, strict=True)
        own = settings.replaced(rules=rules, cost=cost, progress=False)
        refusal = next((part for part in (graph, rules, cost) if isinstance(part, Exception)), None)
        jobs.append(_Job(dict(zip(_COLUMNS, labels, strict=False)), (graph, own, keep_results), refusal))
    ready = [job for job in jobs if job.failure is None]
    with ProgressLine(settings.progress) as line:
        if executor is not None:
            _run(ready, executor, line)
        elif ready:
            _run_locally(ready, line)
    rows = ({**job.row, "error": job.message()} for job in jobs)
    return Table(rows, (*_COLUMNS, "result") if keep_results else _COLUMNS)
