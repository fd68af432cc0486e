"""Tuned settings and selection scores for the kt envs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.families.kt.evaluation import evaluate_on_events, score_policy
from clustergym.agents.families.task import IMITATION_SETTINGS, Report, Task
from clustergym.envs.suites.events import PROCESSES
from clustergym.jets import EventOptions, Events, concatenate, read_events, sample_events

_TRAINING, _VALIDATION, _UNSEEN = PROCESSES.values()


def read_visible(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Events]:
    EventOptions.of(**reading)  # refused even where there is no file to read
    return {str(file): read_events(file, **reading).visible() for file in files}


def _training_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    samples = list(read_visible(files, reading).values())
    return {"events": concatenate(samples) if samples else sample_events(*_TRAINING)}


def _validate(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    row, _ = score_policy(agent.make_env(**env_options), agent.network, sample_events(*_VALIDATION), range(1))
    return {"agreement": row["agreement"], "identical_jets": row["identical"], "score": row["agreement"]}


def _evaluate(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    samples = read_visible(files, reading) or {", ".join(_UNSEEN): sample_events(*_UNSEEN)}
    return evaluate_on_events(agent, samples, seeds, **env_options)


#: The slot network compares slots one feature at a time, and the rule weighs two; it stops short of 99%.
FLAT_DQN = IMITATION_SETTINGS["dqn"] | {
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
_BY_ANGLE_AND_PT = replace(_BY_ANGLE, settings=IMITATION_SETTINGS | {"dqn": FLAT_DQN})


TASKS = {
    "KtCluster-v0": _BY_ANGLE_AND_PT,
    "AntiKtCluster-v0": _BY_ANGLE_AND_PT,
    "CambridgeCluster-v0": _BY_ANGLE,
}
