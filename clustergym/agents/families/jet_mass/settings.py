"""Tuned settings and the selection score for the envs that remove pile-up."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.evaluation import (
    agent_masses,
    bias_and_resolution,
    evaluate_groomer,
    residuals,
    true_masses,
)
from clustergym.agents.families.jet_mass.events import training_mix
from clustergym.agents.families.kt.settings import FLAT_DQN, read_visible
from clustergym.agents.families.task import IMITATION_SETTINGS, Report, Task
from clustergym.jets import concatenate, sample_events


def _grooming_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    samples = list(read_visible(files, reading).values())
    return {"events": concatenate(samples)} if samples else training_mix()


def _validate_groomer(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    jets = agent.make_env(**{"events": sample_events("zprime", "qcd")[::2]} | env_options).sample
    bias, resolution = bias_and_resolution(residuals(agent_masses(agent, jets), true_masses(jets)))
    return {"resolution": float(resolution), "bias": float(bias), "score": -float(resolution)}


def _evaluate_groomer(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    samples = read_visible(files, reading) or {
        name: sample_events(name) for name in ("boosted-top", "boosted-w")
    }
    return evaluate_groomer(agent, samples, seeds, **env_options)


#: The shaped reward judges each step at once too. The network is small because it runs once per particle.
_GROOMING_DQN = FLAT_DQN | {
    "hidden": (32, 16),
    "loss": "mse",
    "final_epsilon": 0.2,
    "buffer_size": 1_000_000,
}
_GROOMING = Task(
    IMITATION_SETTINGS | {"dqn": _GROOMING_DQN},
    _grooming_options,
    _validate_groomer,
    _evaluate_groomer,
    score_noise=float("inf"),  # too few jets to choose by: the last network is kept
)

#: A weight changes nothing that follows, so random ones teach as much as good ones. Many envs mean many jets.
_WEIGHTING_DQN = _GROOMING_DQN | {
    "steps": 16_000_000,
    "network": "gated",
    "hidden": (64, 32),
    "final_epsilon": 1.0,
    "n_envs": 2048,
    "updates_per_step": 1 / 512,
    "buffer_size": 500_000,
}
_WEIGHTING = replace(
    _GROOMING,
    settings=IMITATION_SETTINGS | {"dqn": _WEIGHTING_DQN},
    # Most detectors' files give neutral particles no mass.
    training_options=lambda files, reading: _grooming_options(files, reading) | {"massless": 0.3},
)

TASKS = {"JetMass-v0": _GROOMING, "JetMassTracks-v0": _WEIGHTING}
