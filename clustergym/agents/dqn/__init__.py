"""Our DQN, which trains on many envs at once."""

from clustergym.agents.dqn.learner import DQN, DQNConfig

__all__ = ["DQN", "DQNConfig"]
