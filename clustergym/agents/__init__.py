"""Agents: training, storing and judging them. Only the training modules load torch."""

from typing import TYPE_CHECKING

from clustergym.core.lazy import lazy_names

if TYPE_CHECKING:
    from clustergym.agents.agent import Agent
    from clustergym.agents.dqn.learner import DQN
    from clustergym.agents.training.run import Run, train

__all__ = ["DQN", "Agent", "Run", "train"]
# Loaded on first use, since numba and torch take a while to import.
__getattr__ = lazy_names(
    __name__, {"Agent": "agent", "DQN": "dqn.learner", "Run": "training.run", "train": "training.run"}
)
