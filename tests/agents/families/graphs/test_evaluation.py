import sys

import networkx as nx
import pytest

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.evaluation import evaluate_on_graphs
from clustergym.core.figures import new_figure
from clustergym.graphs import as_graph


def report(env_id="LouvainCluster-v0"):
    return evaluate_on_graphs(Agent.load(env_id), {"ring": as_graph(nx.ring_of_cliques(4, 4))}, range(1))


@pytest.mark.parametrize("file", ["community.py", "community/__init__.py", None])
def test_another_module_called_community_is_not_taken_for_python_louvain(tmp_path, monkeypatch, file):
    monkeypatch.delitem(sys.modules, "community", raising=False)
    if file:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text("raise SystemExit('a script that must not be run')")
        monkeypatch.syspath_prepend(tmp_path)
    (rows,) = report().tables.values()
    assert ("python-louvain" in [row["policy"] for row in rows]) == (file is None)


def test_the_plot_has_a_bar_for_each_row():
    found, figure = report(), new_figure(7, 5)
    found.draw(figure)
    ((rows,), (axes,)) = found.tables.values(), figure.axes
    assert [bar.get_width() for bar in axes.patches] == [row["modularity"] for row in rows]
    assert axes.patches[0].get_width() == pytest.approx(6 / 7 - 1 / 4)


def test_the_modularity_agent_stands_beside_both_rules():
    (rows,) = report("LouvainModularity-v0").tables.values()
    scores = {row["policy"]: row["modularity"] for row in rows}
    assert [scores[name] for name in ("agent", "greedy rule", "cooling rule")] == pytest.approx(
        [6 / 7 - 1 / 4] * 3
    )
