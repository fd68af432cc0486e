import doctest
import importlib

import gymnasium as gym
import numpy as np
import pytest

from clustergym.agents.agent import PRETRAINED, Agent, Interface
from clustergym.agents.training.plots import plot_learning_curve
from clustergym.core.figures import new_figure
from clustergym.core.weights import load_weights, save_weights


def flat_agent(env_id="LouvainCluster-v0"):
    interface = Interface.of(gym.make(env_id))
    return Agent(
        interface,
        "flat",
        False,
        [(np.ones((interface.n_actions, interface.n_inputs)), np.zeros(interface.n_actions))],
    )


def test_the_wrong_env_is_named():
    with pytest.raises(ValueError, match="trained on LouvainCluster-v0, and does not fit LouvainPaper-v0"):
        flat_agent().check_fits(gym.make("LouvainPaper-v0"))
    with pytest.raises(ValueError, match="5 actions, but the env has 32 and 8"):
        flat_agent().make_env(n_slots=8)
    with pytest.raises(ValueError, match="CartPole-v1, which is not a clustergym env"):
        flat_agent("CartPole-v1").make_env()
    with pytest.raises(ValueError, match="expected observations of 20 values"):
        flat_agent().predict(np.zeros(7))


@pytest.mark.parametrize(
    "change",
    [{"n_actions": 6}, {"network": "by_slot"}, {"network": "gated"}, {"network": "other"}, {"features": 3}],
)
def test_a_description_that_does_not_fit_the_weights_is_refused(tmp_path, change):
    flat_agent().save(tmp_path / "a")
    description, arrays = load_weights(tmp_path / "a", "agent")
    save_weights(tmp_path / "a", "agent", description | change, arrays)
    with pytest.raises(ValueError, match="does not describe an agent"):
        Agent.load(tmp_path / "a")


def test_the_learning_curve_draws_each_recorded_figure():
    agent = flat_agent()
    with pytest.raises(ValueError, match="no learning curve"):
        plot_learning_curve(agent)
    curve = [
        {"steps": 0, "ratio": 0.2, "agreement": 0.3, "score": 9},
        {"steps": 50, "ratio": 0.9, "agreement": 0.8, "score": 9},
    ]
    agent.origin.update(algorithm="dqn", curve=curve)
    axes = plot_learning_curve(agent, new_figure(4, 3).subplots())
    assert {line.get_label(): line.get_xydata().tolist() for line in axes.lines} == {
        "modularity / the rule's": [[0, 0.2], [50, 0.9]],
        "agreement": [[0, 0.3], [50, 0.8]],
    }


@pytest.mark.parametrize(
    "module",
    [
        "agents.agent",
        "agents.dqn.learner",
        "agents.training.plots",
        "agents.sb3.adapters",
        "agents.training.run",
        "envs.rollout",
        "envs.vector",
    ],
)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(importlib.import_module(f"clustergym.{module}"))
    assert tried > failed == 0


@pytest.mark.parametrize("file", sorted(PRETRAINED.iterdir()), ids=lambda file: file.stem)
def test_shipped_agents_fit_their_envs(file):
    agent = Agent.load(file.stem)
    env = agent.make_env()
    action, _ = agent.predict(env.reset(seed=0)[0])
    assert env.action_masks()[action]
    assert file.stat().st_size < 1_000_000
