"""sweep, on threads, on local processes and on a Dask cluster."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import distributed
import pytest

import satura

RULE_SETS = {"all": None, "none": satura.RuleSet(library=False)}


def test_there_is_a_row_for_each_combination_and_failures_stay_apart(wasteful: satura.Graph, tmp_path: Path) -> None:
    graphs: dict[str, Any] = {"good": wasteful, "missing": tmp_path / "missing.json"}
    with ThreadPoolExecutor(2) as pool:
        table = satura.sweep(graphs, RULE_SETS, ["nodes", lambda use: 1 / 0], executor=pool)
    assert table["graph"] == ["good"] * 4 + ["missing"] * 4
    assert table["rules"] == ["all", "all", "none", "none"] * 2
    assert table["cost_after"] == [2, None, 6, None, *[None] * 4]
    assert table["error"][:2] == [None, "ZeroDivisionError: division by zero"]
    assert all("missing.json" in error for error in table["error"][4:])


def test_one_graph_or_table_needs_no_list(wasteful: satura.Graph) -> None:
    graphs = [wasteful, wasteful.to_dict(), wasteful.to_onnx().SerializeToString()]
    tables = [{"base": "nodes", "operators": {"Relu": 10}}, {"Relu": 10}, {"operators": {"Relu": 10}}]
    with ThreadPoolExecutor(1) as pool:
        for graph, table in zip(graphs, tables, strict=True):
            assert satura.sweep(graph, None, table, executor=pool)["cost_after"] == [11]


def test_a_job_that_exits_loses_no_other(wasteful: satura.Graph) -> None:
    with ThreadPoolExecutor(1) as pool:
        table = satura.sweep(wasteful, cost_models=[lambda use: sys.exit(3), "nodes"], executor=pool)
    assert table["error"] == ["SystemExit: 3", None]


def test_local_processes_take_lambdas_and_outlive_a_crash(wasteful: satura.Graph) -> None:
    models: dict[str, Any] = {"crash": lambda use: os._exit(1), "twice": lambda use: 2, "nodes": "nodes"}
    table = satura.sweep([wasteful], cost_models=models, keep_results=True)
    assert table["cost_after"] == [None, 4, 2]
    assert [error is None for error in table["error"]] == [False, True, True]
    assert table[1]["result"].verify()


def test_a_dask_cluster(wasteful: satura.Graph, tmp_path: Path) -> None:
    start: Any = distributed.LocalCluster
    connect: Any = distributed.Client
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        start(n_workers=1, threads_per_worker=2, local_directory=tmp_path, **loopback) as cluster,
        connect(cluster) as client,
    ):
        models: list[Any] = ["nodes", lambda use: None]
        table = satura.sweep([wasteful], RULE_SETS, models, executor=client.get_executor(), keep_results=True)
        with pytest.raises(TypeError, match="get_executor"):
            satura.sweep(wasteful, executor=client)
    assert table["cost_after"] == [2, None, 6, None]
    assert "must give a number" in table[1]["error"]
    assert table[0]["result"].graph.operators() == {"Mul": 1, "Relu": 1}
