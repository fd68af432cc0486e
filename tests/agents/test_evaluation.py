import pickle

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from scipy import stats
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from clustergym import Agent, InputError, agents, cluster, evaluate
from clustergym.agents.evaluation import Evaluation
from clustergym.agents.families.graphs.cooling import CoolingRule
from clustergym.envs.suites import event_suite, suite
from clustergym.graphs import louvain

ENV, FEW = "LouvainSearch-v0", "random/small/validation"


def by_hand(policy, env_id=ENV, seeds=2, **options):
    env, scores = gym.make(env_id, **options), []
    for seed in range(seeds):
        for instance in suite(FEW):
            observation, terminated = env.reset(seed=seed, options={"graph": instance.graph})[0], False
            while not terminated:
                observation, _, terminated, _, _ = env.step(policy(observation))
            scores.append(env.partition().modularity / instance.best)
    return pytest.approx(np.reshape(scores, (seeds, -1)))


def test_a_function_and_the_references_score_as_they_do_by_hand():
    result = evaluate(lambda _: 2, ENV, 2, FEW, budget=10)
    assert result.scores == by_hand(lambda _: 2, budget=10)
    assert result.instances == tuple(each.name for each in suite(FEW))
    rows = result.references
    assert list(rows) == ["random", "best constant", "greedy", "cooling", "shipped"]
    assert rows["greedy"].scores == by_hand(lambda _: 0, budget=10)
    assert rows["cooling"].scores == by_hand(CoolingRule(), budget=10)
    assert rows["shipped"].scores == by_hand(lambda seen: Agent.load(ENV).predict(seen)[0], budget=10)
    assert rows["best constant"].iqm >= max(result.iqm, rows["greedy"].iqm)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert f"{result.iqm:.5g}" in str(result).splitlines()[2]


def test_the_interquartile_mean_and_its_interval():
    rng, offsets = np.random.default_rng(0), np.linspace(-1, 1, 12)
    results = [Evaluation(offsets + rng.normal(size=(10, 12)), (), "", 0.0) for _ in range(100)]
    assert results[0].iqm == pytest.approx(stats.trim_mean(results[0].scores.ravel(), 0.25))
    assert 85 <= sum(low < 0 < high for low, high in (each.interval for each in results)) < 100


def test_a_model_is_shown_observations_as_its_normalisation_made_them():
    normalised = VecNormalize(make_vec_env(ENV, env_kwargs={"budget": 10}))
    model = DQN("MlpPolicy", normalised, buffer_size=500, seed=0).learn(120)
    expected = by_hand(lambda seen: model.predict(normalised.normalize_obs(seen), deterministic=True)[0])
    assert evaluate(model, ENV, 2, FEW).scores == expected
    model.env = model._vec_normalize_env = None  # as after loading
    assert evaluate(model, ENV, 2, FEW).scores != expected
    assert evaluate((model, normalised), ENV, 2, FEW).scores == expected


def test_a_maskable_model_gets_its_masks():
    model, asked = MaskablePPO("MlpPolicy", gym.make("LouvainCluster-v0"), seed=0), []
    predict = model.predict

    def watched(observation, deterministic=False, action_masks=None):
        asked.append(predict(observation, deterministic=deterministic, action_masks=action_masks)[0])
        assert observation[4 * asked[-1]] >= 0
        return asked[-1], None

    model.predict = watched
    assert cluster(nx.path_graph(30), model).graph.n_nodes == 30
    assert asked


def test_a_torch_module_plays_its_highest_output_without_dropout():
    torch.manual_seed(0)
    layer = torch.nn.Linear(143, 11)
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), layer)
    assert evaluate(module, ENV, 2, FEW).scores == by_hand(
        lambda seen: int(layer(torch.tensor(seen)).argmax())
    )
    assert module.training


def test_our_dqn_plays_as_it_predicts():
    model = agents.DQN(ENV, seed=0, network="flat", buffer_size=100)
    assert evaluate(model, ENV, 2, FEW).scores == by_hand(lambda seen: model.predict(seen)[0])


def test_graphs_of_ones_own_are_scored_by_modularity():
    graph = nx.Graph(nx.karate_club_graph().edges)
    result = evaluate(ENV, seeds=1, suite={"karate": graph})
    assert (result.instances, result.metric) == (("karate",), "modularity")
    assert result.scores[0, 0] == pytest.approx(0.4197896, abs=1e-7)


def test_the_other_envs_have_references_too():
    rows = evaluate(lambda _: 0, "LouvainModularity-v0", 1, FEW).references
    assert rows["cooling"].mean > rows["greedy"].mean > rows["random"].mean
    for env_id in ("KtCluster-v0", "JetMass-v0"):
        result = evaluate(env_id, env_id, 1, event_suite("test")[::40])
        assert result.mean > result.references["random"].mean


@pytest.mark.parametrize(
    "answer", [11, -1, 0.5, 1.0, True, None, "greedy", np.zeros(11), np.array([1, 2]), (1, None)], ids=repr
)
def test_a_wrong_output_gets_a_clear_error(answer):
    with pytest.raises(InputError, match="the policy must return one whole number from 0 to 10"):
        evaluate(lambda _: answer, ENV, 1, FEW)
    with pytest.raises(InputError, match="the policy must return"):
        cluster(nx.path_graph(9), lambda _: answer)


@pytest.mark.parametrize("answer", [np.int32(3), np.array(3), np.array([3]), torch.tensor(3)], ids=repr)
def test_an_action_may_be_of_any_library(answer):
    assert evaluate(lambda _: answer, ENV, 2, FEW, budget=3).scores == by_hand(lambda _: 3, budget=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": 3}, "the policy must be a function"),
        ({"policy": torch.nn.Linear(143, 4)}, "must return 11 values"),
        ({"policy": torch.nn.Linear(20, 11)}, r"batch of shape \(1, 143\)"),
        ({"policy": "LouvainCluster-v0"}, "trained on LouvainCluster-v0"),
        ({"env_id": "Louvain-v9"}, "there is no env"),
        ({"env_id": "CartPole-v1"}, "not a clustergym env"),
        ({"seeds": 0}, "seeds must be"),
        ({"suite": []}, "at least one graph"),
        ({"suite": [nx.empty_graph(2)]}, "has no edges"),
        ({"graph": nx.path_graph(3)}, "as suite="),
        ({"bugdet": 3}, "bugdet"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"policy": lambda _: 0, "suite": FEW} | arguments)


def test_a_model_of_another_env_is_refused():
    model = DQN("MlpPolicy", "CartPole-v1", buffer_size=10)
    for use in (lambda: evaluate(model), lambda: cluster(nx.path_graph(4), model)):
        with pytest.raises(InputError, match=r"shape \(4,\) and has 2 actions"):
            use()


def test_cluster_shows_a_policy_what_the_env_does_and_keeps_its_floor():
    graph, seen = suite(FEW)[0].graph, []
    found = cluster(graph, lambda observation: seen.append(observation) or 8, seed=3, passes=9)
    env = gym.make(ENV, graph=graph, budget=9)
    assert seen[0] == pytest.approx(env.reset(seed=3)[0])
    assert all(observation in env.observation_space for observation in seen)
    assert found.modularity >= louvain(graph, seed=3).modularity


def test_the_shipped_agent_and_the_rule_halve_the_greedy_gap():
    rows = evaluate(ENV, ENV, 2, "hard/small/validation").references
    gaps = {name: 1 - row.mean for name, row in rows.items()}
    assert max(gaps["shipped"], gaps["cooling"]) < min(gaps["greedy"] / 2, gaps["random"])


def test_a_policy_plays_through_the_wrappers_of_a_registered_env(monkeypatch):
    def make(**options):
        box = gym.spaces.Box(0, 1, (1,))
        return gym.wrappers.TransformObservation(gym.make(ENV, **options), lambda seen: seen[2:3], box)

    monkeypatch.setitem(gym.registry, "Left-v0", gym.envs.registration.EnvSpec("Left-v0", make))
    result = evaluate(lambda left: int(4 * left.item()), "Left-v0", 2, FEW)
    assert result.scores == by_hand(lambda seen: int(4 * seen[2].item()))
    assert result.mean > result.references["greedy"].mean
