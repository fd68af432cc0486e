"""A training run's progress and TensorBoard scalars."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from clustergym.core.errors import require
from clustergym.core.files import PathLike
from clustergym.core.running.tasks import Task

_REPORTS = 200


class Monitor(ExitStack):
    def __init__(self, done: int, total: int, progress_bar: bool, tensorboard_log: PathLike | None) -> None:
        super().__init__()
        self._writer = None
        if tensorboard_log is not None:
            writer = require("torch.utils.tensorboard", "train").SummaryWriter(str(tensorboard_log))
            self._writer = self.enter_context(writer)
        self._task, self._bar = self.enter_context(Task("training", total, done)), None
        if progress_bar:  # for callers in Python, since rich also draws in notebooks
            from rich.console import Console
            from rich.progress import Progress

            self._bar = self.enter_context(Progress(console=Console(stderr=True)))
            self._row = self._bar.add_task("training", total=total, completed=done)
        self._every, self._due, self._total = total / _REPORTS, done, total
        self._running: Any = 0.0
        self._returns: list[float] = []

    def step(self, steps: int, rewards: np.ndarray, ended: np.ndarray, **scalars: float) -> None:
        """Note one step of a vector env, and report now and then."""
        if self._writer:
            self._running = self._running + rewards
            self._returns += self._running[ended].tolist()
            self._running[ended] = 0
        if steps >= min(self._due, self._total):
            scalars |= {"episode_return": float(np.mean(self._returns))} if self._returns else {}
            self.report(steps, {f"train/{name}": value for name, value in scalars.items()})
            self._due, self._returns = int(steps + self._every), []

    def report(self, steps: int, scalars: dict[str, float], note: str | None = None) -> None:
        self._task.update(f"training: {note}" if note else self._task.name, steps, self._total)
        if self._bar:
            self._bar.update(self._row, completed=steps, description=note)
        if self._writer:
            for name, value in scalars.items():
                self._writer.add_scalar(name, value, steps)
