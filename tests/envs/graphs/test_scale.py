import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustergym import InputError
from clustergym.graphs import Graph
from clustergym.graphs.generators import labelled_graph


def walked(graph, groups):
    """Every observation and reward from the finest scale to the coarsest, and the expert's wishes."""
    env = gym.make("LouvainScale-v0")
    steps, over = [(env.reset(seed=0, options={"graph": graph, "groups": groups})[0], 0.0, 0)], False
    while not over:
        observation, reward, over, _, _ = env.step(1)
        steps.append((observation, reward, env.expert_action()))
    return [np.array(column) for column in zip(*steps, strict=True)]


def test_the_truth_changes_the_reward_and_nothing_that_the_agent_sees():
    graph, groups = labelled_graph(400, 1, kind="social")
    seen, paid, advised = walked(graph, groups)
    for other in (np.random.default_rng(0).permutation(groups), np.zeros(400), None):
        observations, rewards, expert = walked(graph, other)
        assert np.array_equal(observations, seen) and np.array_equal(expert, advised)
        assert abs(rewards - paid).max() > 0.05


@pytest.mark.parametrize("factor", [2.0**-600, 2.0**600])
def test_features_do_not_depend_on_the_unit_of_weight(factor):
    graph, groups = labelled_graph(300, 2, kind="neighbours")
    sources, targets, weights = graph.edges()
    plain, scaled = (Graph.from_edges(sources, targets, weights * each, nodes=300) for each in (1, factor))
    assert np.array_equal(walked(plain, groups)[0], walked(scaled, groups)[0])


def test_rewards_are_changes_in_scikit_learns_ari_on_a_users_named_graph():
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"member {node}")
    clubs = dict(graph.nodes(data="club"))
    env = gym.make("LouvainScale-v0", graph=[graph], groups=[clubs])
    env.reset(seed=0)
    reached = adjusted_rand_score(list(clubs.values()), env.partition().labels)
    for action, resolution in [(3, 2**1.5), (2, 2**0.5), (2, 2**-0.5), (0, 2**-0.5)]:
        decision = env.decision()
        _, reward, over, _, info = env.step(action)
        reached += reward
        assert reached == pytest.approx(adjusted_rand_score(list(clubs.values()), env.partition().labels))
        assert (env.partition().resolution, over) == (pytest.approx(resolution), action == 0)
        assert decision.candidates[action] == decision.item + action == env.scale
    assert info["ari"] == pytest.approx(reached) and info["best_ari"] >= info["ari"] > 0.5


def test_a_function_gives_fresh_graphs():
    env = gym.make("LouvainScale-v0", graph=lambda seed: labelled_graph(60, seed))
    env.reset(seed=0)
    first = env.graph
    env.reset()
    assert env.graph is not first and env.graph.n_nodes == 60 and env.outcome()["best_ari"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [0, 1]}, "needs the graph"),
        ({"graph": []}, "empty list"),
        ({"graph": nx.path_graph(3)}, "needs groups="),
        ({"graph": [nx.path_graph(3)] * 2, "groups": [[0, 0, 1]]}, "lists 2 graphs"),
        ({"graph": nx.path_graph(3), "groups": [0, 1]}, "each of 3 nodes"),
        ({"graph": lambda seed: nx.path_graph(3)}, "a graph and its groups"),
    ],
)
def test_bad_sources_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gym.make("LouvainScale-v0", **options).reset()
