"""Tuned settings and selection scores for the jet envs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.groom_evaluation import (
    TRUTH,
    Measured,
    agent_masses,
    bias_and_resolution,
    evaluate_groomer,
)
from clustergym.agents.groom_events import training_mix
from clustergym.agents.jet_evaluation import evaluate_on_events, score_policy
from clustergym.agents.task import IMITATION_SETTINGS, Report, Task
from clustergym.jets import Events, concatenate, read_events, sample_events
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.large_jets import totals

#: The shipped processes, split three ways.
_TRAINING, _VALIDATION, _UNSEEN = ("qcd", "tt"), ("tth",), ("zprime", "boosted-top", "boosted-w")


def _read(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Events]:
    return {str(file): read_events(file, **reading).visible() for file in files}


def _training_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    samples = list(_read(files, reading).values())
    return {"events": concatenate(samples) if samples else sample_events(*_TRAINING)}


def _validate(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    row, _ = score_policy(agent.make_env(**env_options), agent.network, sample_events(*_VALIDATION), range(1))
    return {"agreement": row["agreement"], "identical_jets": row["identical"], "score": row["agreement"]}


def _evaluate(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    samples = _read(files, reading) or {", ".join(_UNSEEN): sample_events(*_UNSEEN)}
    return evaluate_on_events(agent, samples, seeds, **env_options)


#: The slot network compares slots one feature at a time, and the rule weighs two; it stops short of 99%.
_FLAT_DQN = IMITATION_SETTINGS["dqn"] | {
    "steps": 8_000_000,
    "network": "flat",
    "hidden": (64, 64),
    "learning_rate": 4e-3,
    "n_envs": 512,
    "batch_size": 1024,
    "exploration_fraction": 0.05,
    "final_epsilon": 0.3,
}
_BY_ANGLE = Task(IMITATION_SETTINGS, _training_options, _validate, _evaluate, score_noise=0.0003)
_BY_ANGLE_AND_PT = replace(_BY_ANGLE, settings=IMITATION_SETTINGS | {"dqn": _FLAT_DQN})


def _grooming_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    samples = list(_read(files, reading).values())
    return {"events": concatenate(samples)} if samples else training_mix()


def _validate_groomer(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    jets = agent.make_env(**{"events": sample_events("zprime", "qcd")[::2]} | env_options).sample
    truth = invariant_mass(totals(jets, jets.per_particle["hard"]))
    bias, resolution = bias_and_resolution(
        Measured({"": agent_masses(agent, jets)}, {}, truth).residuals("", TRUTH)
    )
    return {"resolution": float(resolution), "bias": float(bias), "score": -float(resolution)}


def _evaluate_groomer(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    samples = _read(files, reading) or {name: sample_events(name) for name in ("boosted-top", "boosted-w")}
    return evaluate_groomer(agent, samples, seeds, **env_options)


#: The shaped reward judges each step at once too. The network is small because it runs once per particle.
_GROOMING_DQN = _FLAT_DQN | {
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

TASKS = {
    "JetMass-v0": _GROOMING,
    "KtCluster-v0": _BY_ANGLE_AND_PT,
    "AntiKtCluster-v0": _BY_ANGLE_AND_PT,
    "CambridgeCluster-v0": _BY_ANGLE,
}
