"""Training runs that can be stopped and resumed."""

from clustergym.agents.training.run import Run, checkpoint_path, train

__all__ = ["Run", "checkpoint_path", "train"]
