"""What the process is busy with, and how far it is. Work notes it here, and a display may look."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

Item = TypeVar("Item")
#: The bars of tasks shorter than this many seconds would only flicker.
_BRIEF = 0.5
#: Oldest first.
_under_way: dict["Task", None] = {}


class Task:
    """A piece of work, under way until it is closed. Setting `done` is cheap enough for any loop.

    Example:
        with Task("clustering", total=n_passes) as task:
            task.done += 1
    """

    def __init__(self, name: str, total: float | None = None, done: float = 0) -> None:
        self.update(name, done, total)
        self.started = time.monotonic()
        _under_way[self] = None

    def update(self, name: str, done: float, total: float | None) -> None:
        self.name, self.done, self.total = name, done, total

    def advance(self, amount: float) -> None:
        self.done += amount

    def share(self) -> float | None:
        """How much is done, from 0 to 1, if that is known."""
        return min(self.done / total, 1) if (total := self.total) else None

    def close(self) -> None:
        _under_way.pop(self, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TimedTask(Task):
    """One whose total is its time limit, in seconds."""

    def share(self) -> float | None:
        self.done = time.monotonic() - self.started
        return super().share() if self.total != math.inf else None


def counted(
    items: Iterable[Item], name: str, total: float, size: Callable[[Item], float] = lambda _: 1
) -> Iterator[Item]:
    """These items, as a task that advances by the size of each."""
    with Task(name, total) as task:
        for item in items:
            yield item
            task.advance(size(item))


def leading_task() -> Task | None:
    """The outermost task that knows its total and has lasted, or else the outermost."""
    before = time.monotonic() - _BRIEF
    return min(_under_way.copy(), key=lambda task: not task.total or task.started > before, default=None)
