"""Every case of cases/graphs.json, through each way of clustering."""

import json
from fractions import Fraction

import gymnasium as gym
import networkx as nx
import pytest

import clustergym
from clustergym.graphs import louvain, modularity
from tests.conftest import CASES_FOLDER
from tests.graphs.strategies import all_connected

CASES = json.loads((CASES_FOLDER / "graphs.json").read_text())["cases"]
MESSAGES = {
    "resolution_negative": "resolution is negative",
    "negative_edge": r"\(2, 3\) has a negative weight",
    "nan_weight": r"\(2, 3\) has a NaN weight",
    "inf_weight": r"\(2, 3\) has an infinite weight",
    "all_zero_weights": "total weight is zero, so modularity is undefined",
}


def by_expert(graph, resolution, seed):
    env = gym.make("LouvainCluster-v0", graph=graph, resolution=resolution).unwrapped
    env.reset(seed=seed)
    while not env.step(env.expert_action())[2]:
        pass
    return env.partition()


def graph_of(case):
    options = case["options"]
    graph = (
        nx.DiGraph()
        if options.get("directed")
        else nx.MultiGraph()
        if options.get("multigraph")
        else nx.Graph()
    )
    graph.add_nodes_from(case["nodes"])
    graph.add_weighted_edges_from((u, v, float(weight)) for u, v, weight in case["edges"])
    return graph


@pytest.mark.parametrize("method", [louvain, by_expert, clustergym.cluster], ids=lambda each: each.__name__)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, method):
    graph, expected = graph_of(case), case["expected"]
    options = {"resolution": case["options"].get("resolution", 1), "seed": case["options"].get("seed", 0)}
    if "error_cause" in expected:
        with pytest.raises(ValueError, match=MESSAGES[case["name"]]):
            method(graph, **options)
        return
    found = method(graph, **options)
    assert list(found.nodes) == case["nodes"]
    assert all_connected(graph.to_undirected(), found)
    assert found.labels.tolist() == method(graph, **options).labels.tolist()
    if "labels" in expected:
        assert found.labels.tolist() == expected["labels"]
        with pytest.raises(ValueError, match="undefined"):
            _ = found.modularity
    if "exact" in expected:
        best = float(Fraction(expected["exact"]))
        assert modularity(graph, expected["an_optimal_labelling"], options["resolution"]) == pytest.approx(
            best
        )
        may_miss = "need not reach" in case.get("note", "") and method is not clustergym.cluster
        assert found.modularity <= best + 1e-12 if may_miss else found.modularity == pytest.approx(best)


def test_the_best_neighbour_is_shown_even_when_it_is_the_fifth():
    case = next(case for case in CASES if case["name"] == "best_neighbour_is_fifth")
    gains = sorted(case["expected"]["node0_gain_by_target"].values())
    env = gym.make("LouvainCluster-v0", graph=graph_of(case), n_slots=3, render_mode="ansi").unwrapped
    seed = next(seed for seed in range(99) if env.reset(seed=seed) and "node 0 of" in env.render())
    shown = sorted(env.reset(seed=seed)[0].reshape(3, -1)[1:, env.features.index("gain")])
    assert shown[0] / shown[1] == pytest.approx(gains[0] / gains[-1])
    env.step(env.expert_action())
    assert {0, 5} in env.partition().communities()
