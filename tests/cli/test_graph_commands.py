import csv
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from clustergym.cli import app, main

EDGES = "Source,Target\n007,NA\nNA,=x\n=x,007\n=x,d\nd,e\ne,f\nf,d\n"


@pytest.fixture
def edges(tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES)
    return tmp_path / "edges.csv"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_cluster_prints_or_writes_the_same_csv(edges, tmp_path):
    printed = run("cluster", edges)
    assert list(csv.reader(printed.splitlines())) == [
        ["node", "community"],
        *([name, "0"] for name in ("007", "NA", "'=x")),
        *([name, "1"] for name in "def"),
    ]
    summary = json.loads(
        run("cluster", edges, "-o", tmp_path / "out.csv", "--json", "--plot", tmp_path / "p.png")
    )
    assert summary == {"nodes": 6, "edges": 7, "communities": 2, "modularity": pytest.approx(5 / 14)}
    assert (
        (tmp_path / "out.csv").read_text()
        == printed
        == run("cluster", edges, "--start", tmp_path / "out.csv")
    )
    # Empty axes are black and white, so colour in both halves shows that both pictures were drawn.
    coloured = np.ptp(imread(tmp_path / "p.png")[..., :3], axis=2) > 0.3
    assert all(half.sum() > 200 for half in np.array_split(coloured, 2, axis=1))


def test_ctrl_c_returns_the_best_so_far(edges):
    script = """
import signal, threading, os
from clustergym.graphs.search.pool import Worker
from clustergym.cli import main
use_the_time = Worker.use_the_time
def interrupted(worker):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    use_the_time(worker)
Worker.use_the_time = interrupted
main()
"""
    command = [sys.executable, "-c", script, "cluster", edges, "--time-limit", "600", "--json"]
    done = subprocess.run(command, capture_output=True, timeout=200, check=True)
    assert json.loads(done.stdout)["communities"] == 2


def test_train_then_evaluate_then_cluster(edges, tmp_path):
    agent = tmp_path / "agent.safetensors"
    options = "--steps", 20_000, "--env", "n_slots=6", "--plot", tmp_path / "curve.svg", "--json"
    assert json.loads(run("train", "-o", agent, *options))["curve"][-1]["agreement"] > 0.99
    assert "agreement" in (tmp_path / "curve.svg").read_text()
    (rows,) = json.loads(run("evaluate", agent, edges, "--json", "--plot", tmp_path / "bars.png")).values()
    scores = {row["policy"]: row["modularity"] for row in rows}
    assert list(scores) == ["agent", "Louvain", "python-louvain", "heaviest link", "always stay", "random"]
    assert scores["agent"] == scores["Louvain"] == pytest.approx(5 / 14)
    graph = nx.barbell_graph(3, 0)
    assert scores["always stay"] == pytest.approx(nx.community.modularity(graph, [{node} for node in graph]))
    assert "0.3571" in run("evaluate", agent, edges)
    assert json.loads(run("cluster", edges, "--agent", agent, "--json"))["communities"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", "missing.csv"], "missing.csv"),
        (["cluster", "edges.csv", "-o", "edges.csv"], "is an input"),
        (["cluster", "edges.csv", "--resolution", "-1"], "resolution is negative"),
        (["evaluate", "edges.csv"], "not a clustergym agent file"),
        (["evaluate", "LouvainCluster-v0", "--env", "slots=3"], "slots"),
        (["train", "--set", "gamma"], "NAME=VALUE"),
    ],
)
def test_bad_input_is_one_line(edges, monkeypatch, arguments, message):
    monkeypatch.chdir(edges.parent)
    monkeypatch.setattr(sys, "argv", ["clustergym", *arguments])
    with pytest.raises(SystemExit, match=rf"^error: .*{message}.*$"):
        main()
    assert edges.read_text() == EDGES


def test_help_has_examples_and_loads_no_kernels():
    for command in ("cluster", "train", "evaluate"):
        assert f"Example: clustergym {command}" in run(command, "--help")
    script = "import sys, clustergym.cli; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
