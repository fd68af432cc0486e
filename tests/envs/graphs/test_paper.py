import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from clustergym.envs.rollout import play


def test_state_and_rewards_match_a_plain_python_sweep():
    graph, rng = nx.les_miserables_graph(), np.random.default_rng(0)
    graph.add_edge("Valjean", "Valjean", weight=4)
    env = gym.make("LouvainPaper-v0", graph=graph)
    observation, _ = env.reset(seed=0)
    for *_, data in graph.edges.data():
        data["weight"] = 1e-6 + (data["weight"] - 1) / 30 * (1 - 1e-6)
    community = {node: number for number, node in enumerate(graph)}

    def score(labels):
        return nx.community.modularity(graph, nx.utils.groups(labels).values())

    order = list(dict.fromkeys(each for node in graph for each in (node, *graph[node])))
    for node in order:
        shown = [node, *(other for other in graph[node] if other != node)][:5]
        rows = [
            [
                graph[node][other]["weight"] if other != node else 0,
                graph.degree(other, "weight"),
                graph[other].get(other, {"weight": 0})["weight"],
                community[other],
                graph.size("weight"),
            ]
            for other in shown
        ]
        assert observation.reshape(5, 5) == pytest.approx(np.array(rows + [[-1] * 5] * (5 - len(rows))))
        scores, action = [score(community | {node: community[other]}) for other in shown], rng.integers(5)
        observation, reward, terminated, _, info = env.step(action)
        is_best = action < len(shown) and scores[action] > max(scores) - 1e-14
        assert (reward, terminated) == (10_000 if is_best else -1000, node == order[-1])
        community[node] = community[shown[action if action < len(shown) else 0]]
    assert info["modularity"] - info["split_gain"] == pytest.approx(score(community))


def test_a_slice_limits_the_sweep():
    env = gym.make("LouvainPaper-v0", graph=nx.path_graph(30), nodes=slice(10, None)).unwrapped
    assert play(env, "expert").decisions.tolist() == [20]
    assert env.partition().communities()[:9] == [{node} for node in range(9)]
