"""What training and evaluation need to know about an env family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.figures import plain_text
from clustergym.envs.rollout import Tally

Row = dict[str, Any]

_SB3_DQN = {
    "gamma": 0.0,
    "learning_rate": 2e-3,
    "n_envs": 32,
    "batch_size": 256,
    "train_freq": 1,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "exploration_fraction": 0.3,
}
#: Where the reward says at once whether a move was right, discounting the future only adds noise, and
#: would pay an agent for making episodes longer.
IMITATION_SETTINGS: dict[str, dict[str, Any]] = {
    "dqn": {
        "steps": 150_000,
        "gamma": 0.0,
        "n_steps": 1,
        "hidden": (32, 32),
        "dueling": False,
        "learning_rate": 1e-2,
        "n_envs": 256,
        "batch_size": 256,
        "updates_per_step": 1 / 256,
        "buffer_size": 200_000,
        "learning_starts": 256,
        "final_epsilon": 0.2,
    },
    "sb3-dqn": _SB3_DQN | {"steps": 600_000},
    "masked-dqn": _SB3_DQN | {"steps": 100_000, "hidden": (32, 32)},
    "maskable-ppo": {
        "steps": 300_000,
        "gamma": 0.0,
        "learning_rate": 2e-3,
        "n_envs": 64,
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 4,
    },
}


@dataclass(frozen=True)
class Report:
    """A table per input, with a row per policy."""

    tables: dict[str, list[Row]]
    #: The format of each column that is printed; JSON has them all.
    formats: dict[str, str]
    notes: str
    draw: Callable[[Any], None]  # on a matplotlib figure


@dataclass(frozen=True)
class Task:
    #: Tuned settings by algorithm, the default first. Each has its "steps".
    settings: dict[str, dict[str, Any]]
    #: Env options for training on the user's files, or on the default instances if there are none.
    training_options: Callable[[Sequence[Path], dict[str, Any]], dict[str, Any]]
    #: Figures on instances kept from training, given the env's options. "score" selects the agent.
    validate: Callable[[Agent, dict[str, Any]], dict[str, float]]
    #: Given the agent, the user's files, options for reading them, the env's options and the seeds.
    evaluate: Callable[[Agent, Sequence[Path], dict[str, Any], dict[str, Any], range], Report]
    #: A later agent is preferred unless its score is lower by more than this much noise.
    score_noise: float = 0.0
    #: Env options that training uses unless the user sets them.
    env_defaults: dict[str, Any] = field(default_factory=dict)


def agreement_columns(tallies: Sequence[Tally]) -> Row:
    """Agreement with the rule over these episodes, each decision counting once."""

    def share(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    decisions, agreed = np.zeros((2, max(len(tally.decisions) for tally in tallies)), int)
    for tally in tallies:
        decisions[: len(tally.decisions)] += tally.decisions
        agreed[: len(tally.agreed)] += tally.agreed
    return {
        "agreement": share(agreed.sum(), decisions.sum()),
        "hard": share(sum(tally.hard_agreed for tally in tallies), sum(tally.hard for tally in tallies)),
        "by_level": [share(*pair) for pair in zip(agreed, decisions, strict=True)],
        "decisions_by_level": decisions.tolist(),
        "dummies": sum(tally.dummies for tally in tallies),
    }


def draw_bars(
    tables: Mapping[str, list[Row]], column: str, label: str, style: str, figure: Any, bound: str = ""
) -> None:
    """A chart of `column` by policy for each table. The row called `bound` is no policy, and is grey."""
    figure.set_size_inches(8, 0.6 + 1.9 * len(tables))
    for axes, (name, rows) in zip(
        figure.subplots(len(tables), squeeze=False)[:, 0], tables.items(), strict=True
    ):
        colours = [{"agent": "tab:orange", bound: "0.7"}.get(row["policy"], "tab:blue") for row in rows]
        bars = axes.barh([row["policy"] for row in rows], [row[column] for row in rows], color=colours)
        axes.bar_label(bars, fmt=style, padding=2, fontsize=8)
        axes.set_title(plain_text(name), fontsize=10)
        axes.margins(x=0.15)
        axes.invert_yaxis()
    figure.supxlabel(label, fontsize=10)
