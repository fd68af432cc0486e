import subprocess
import sys
import time

import networkx as nx
import numpy as np
import pytest

from clustergym import Agent, InputError, cluster, sweep
from clustergym.agents.families.scale.evaluation import evaluate_on_groups
from clustergym.agents.training import Run, train
from clustergym.core.figures import new_figure
from clustergym.graphs.generators import labelled_graph, planted_graph


def test_the_shipped_agent_beats_every_classic_rule_on_unseen_graphs():
    graphs = [labelled_graph(seed=3_000_000 + seed) for seed in range(100)]
    report = evaluate_on_groups(Agent.load("LouvainScale-v0"), {"unseen": graphs}, range(1))
    agent, *rules, best = report.tables["unseen"]
    assert best["ari"] > agent["ari"] > max(rule["ari"] for rule in rules) + 0.04
    assert agent["gap_closed"] > 0.7


def test_auto_passes_the_resolution_limit_on_a_named_weighted_disconnected_graph():
    graph = nx.relabel_nodes(nx.ring_of_cliques(60, 6), str)
    nx.set_edge_attributes(graph, 2.5, "weight")
    graph.add_edge("x", "y")
    graph.add_node("alone")
    assert cluster(graph).n_communities < 50
    found = cluster(graph, resolution="auto")
    assert found.n_communities == 62
    assert found.to_series()[["0", "5", "6"]].tolist() == [0, 0, 1]


def test_auto_the_sweep_and_the_resolution_chosen_agree():
    graph = labelled_graph(600, 5, kind="citation")[0]
    found, swept = cluster(graph, resolution="auto", seed=3), sweep(graph, seed=3)
    table = swept.table()
    assert table[table.chosen].resolution.tolist() == [found.resolution] and found.resolution < 1
    assert np.array_equal(
        cluster(graph, resolution=found.resolution, seed=3, start=swept.partition()).labels, found.labels
    )
    assert table.communities.tolist() == [swept.partition(row).n_communities for row in table.index]
    stability, mark = swept.plot(new_figure(6, 4).subplots()).lines
    assert np.array_equal(stability.get_ydata(), table.stability) and mark.get_xdata()[0] == found.resolution


def test_choosing_counts_against_the_time_limit(monkeypatch):
    from clustergym.agents.families.scale import apply

    limits, graph = [], planted_graph(100)
    monkeypatch.setattr(apply, "sweep", lambda *given: time.sleep(0.05) or sweep(*given))
    apply.cluster_at_scale(
        lambda graph, time_limit, **_: limits.append(time_limit) or cluster(graph),
        graph,
        "auto",
        None,
        None,
        0,
        60,
        may_start=False,
        may_shorten=False,
    )
    assert 0 < limits[0] <= 59.95


def test_auto_loads_no_torch():
    script = "import sys, clustergym as c; c.cluster([(0, 1)], 'auto', 'auto'); exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": "best"}, 'a finite number, "auto"'),
        ({"resolution": None}, "a finite number"),
        ({"resolution": "auto", "n_communities": 2}, "not both"),
        ({"resolution": Agent.load("LouvainCluster-v0")}, "needs one of LouvainScale-v0"),
        ({"agent": "LouvainScale-v0"}, "pass it as resolution="),
    ],
)
def test_bad_choices_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        cluster(nx.path_graph(5), **options)


def test_a_user_trains_an_agent_to_prefer_their_own_groups(tmp_path):
    """The shipped agent finds the cliques; this user's groups are the rings that they form."""
    graph = nx.disjoint_union_all([nx.ring_of_cliques(6, 8)] * 3)
    graph.add_edges_from([(0, 48), (49, 96)])
    files = tmp_path / "edges.txt", tmp_path / "groups.csv"
    nx.write_edgelist(graph, files[0], data=False)
    files[1].write_text("node,group\n" + "".join(f"{node},ring {node // 48}\n" for node in graph))
    settings = {
        "n_envs": 32,
        "hidden": (32,),
        "batch_size": 64,
        "updates_per_step": 1 / 16,
        "target_update_interval": 20,
    }
    train(Run("LouvainScale-v0", steps=12_000, settings=settings, files=files), tmp_path / "mine.safetensors")
    assert cluster(files[0], resolution="auto").n_communities == 18
    assert cluster(files[0], resolution=tmp_path / "mine.safetensors").n_communities == 3
    with pytest.raises(InputError, match="files in pairs"):
        train(Run("LouvainScale-v0", files=files[:1]), tmp_path / "none.safetensors")
