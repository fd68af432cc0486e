import gymnasium as gym
import numpy as np
import pytest

from clustergym import cluster
from clustergym.agents.families.graphs.cooling import cooling_rule
from clustergym.graphs.generators import random_graph, team_graph


def test_the_network_is_the_rule_as_written():
    push, noise, cap = 0.5, 0.2, 1.5
    agent = cooling_rule(push, noise, cap)
    env = gym.make("LouvainModularity-v0", graph=team_graph(300, mixing=0.5), passes=5).unwrapped
    (observation, _), terminated, departures = env.reset(seed=0), False, 0
    while not terminated:
        slots = observation.reshape(-1, len(env.features))
        seen = dict(zip(env.features, slots[slots[:, 0] >= 0].T, strict=True))
        heat = np.minimum(seen["passes_left"], cap * seen["modularity"])
        heat *= seen["first_sweep"] * (1 - seen["refining"])
        gain = seen["link"] - seen["expected"]
        score = gain + heat * (noise * seen["noise"] - push * seen["stay_link"])
        action = agent.predict(observation)[0]
        assert score[action] == pytest.approx(score.max(), abs=1e-5)
        departures += gain[action] < gain.max() - 1e-3
        observation, _, terminated, _, _ = env.step(action)
    assert departures > 20


@pytest.mark.parametrize(
    "graph", [team_graph(3000, 5000, mixing=0.4), random_graph(600, 5000, mean_degree=200)], ids=repr
)
@pytest.mark.parametrize("rule", [cooling_rule(), "cooling"], ids=["moves", "operations"])
def test_it_beats_the_greedy_rule(graph, rule):
    cooling, greedy = (
        np.mean([cluster(graph, agent, seed=seed).modularity for seed in range(4)])
        for agent in (rule, "greedy")
    )
    assert cooling > greedy
