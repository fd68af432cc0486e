"""Saving a matplotlib figure without pyplot or a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clustergym.core.errors import require
from clustergym.core.files import PathLike, atomic_path


@contextmanager
def saved_figure(path: PathLike, size: tuple[float, float] = (7, 5)) -> Iterator[Any]:
    """Yield a figure to draw on, and write it in the format that the path's ending names."""
    figure = require("matplotlib.figure", "plot").Figure(figsize=size, dpi=110, layout="constrained")
    yield figure
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format=scratch.suffix[1:] if "." in scratch.name[1:] else "png")


def given_or_current(axes: Any) -> Any:
    """`axes`, or else pyplot's current ones."""
    return require("matplotlib.pyplot", "plot").gca() if axes is None else axes
