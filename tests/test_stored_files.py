"""Files that each format version wrote, and what they gave then. Never rewrite them: add new ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from clustergym.agents.agent import Agent
from clustergym.agents.dqn.learner import DQN
from clustergym.agents.training.run import Run, train
from clustergym.capsnets import load_sample, load_tagger
from clustergym.core.compiled.network import KINDS
from clustergym.envs.rollout import play
from clustergym.jets import read_events

STORED = Path(__file__).with_name("stored")


def test_an_agent_and_its_checkpoint():
    model = DQN.load(STORED / "checkpoint-v1.safetensors", "LouvainCluster-v0")
    agent, observations = (
        Agent.load(STORED / "agent-v1.safetensors"),
        model.replay.observations[:6].reshape(-1, 20),
    )
    for each in (agent, model):
        assert each.predict(observations)[0].tolist() == [1, 0, 0, 0, 2, 0, 3, 0, 0, 0, 4, 2]
    agent.make_env()
    assert model.learn(20, reset_num_timesteps=False).num_timesteps == 620


@pytest.mark.parametrize("kind", KINDS)
def test_an_agent_of_each_network_kind(kind):
    agent = Agent.load(STORED / f"agent-{kind}-v1.safetensors")
    with np.load(STORED / "agent-choices-v1.npz") as stored:
        observations, actions = stored[f"{kind}_observations"], stored[f"{kind}_actions"]
    assert agent.kind == kind
    assert agent.predict(observations)[0].tolist() == actions.tolist()
    trained_with = {"rewards": (1, -0.1)} if agent.interface.env_id == "LouvainCluster-v0" else {}
    assert play(agent.make_env(**trained_with), agent.network).reward > 0


def test_an_unfinished_run_resumes(tmp_path):
    shutil.copy(STORED / "unfinished-v1.checkpoint.safetensors", tmp_path / "a.checkpoint.safetensors")
    (tmp_path / "edges.csv").write_text("a,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n")
    settings = {"hidden": (4,), "n_envs": 2, "buffer_size": 16}
    run = Run(steps=64, settings=settings, files=(tmp_path / "edges.csv",))
    with pytest.warns(UserWarning, match="by name only"):
        curve = train(run, tmp_path / "a.safetensors").origin["curve"]
    assert curve[0] == Agent.load(STORED / "unfinished-v1.checkpoint.safetensors").origin["curve"][0]
    assert curve[-1]["steps"] == 64


@pytest.mark.parametrize("name", ["events-v1.parquet", "events-v1.npz"])
def test_an_event_set(name):
    events = read_events(STORED / name)
    assert events.counts.tolist() == [337, 225]
    assert events.momenta.sum(axis=0) == pytest.approx([11.24, 30.18, -2998.38, 7169.72], abs=0.01)
    assert events.per_event["label"].tolist() == ["boosted-top"] * 2
    assert events.partons.counts.tolist() == [10, 10]


def test_a_tagger_and_a_sample():
    sample = load_sample(STORED / "sample-v1.safetensors")
    assert sample.class_sizes() == {"wide": 10, "narrow": 10}
    scores = load_tagger(STORED / "tagger-v1.safetensors", "cpu").scores(sample)
    assert scores[[0, 1, -1]] == pytest.approx([0.401128, 0.211515, -0.320052], abs=1e-4)
