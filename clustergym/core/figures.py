"""Saving a matplotlib figure without pyplot or a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clustergym.core.errors import require
from clustergym.core.files import PathLike, atomic_path, checked_ending


def new_figure(width: float, height: float) -> Any:
    return require("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def legend_beside(axes: Any, **options: Any) -> None:
    """A legend to the right of the axes, where it covers no data."""
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small", **options)


def plain_text(name: str) -> str:
    """A user's name for something, kept from being read as mathematics."""
    return name.replace("$", r"\$")


def check_figure_path(path: PathLike | None) -> None:
    """Refuse, before the work that it shows, a name whose ending is no format of matplotlib's."""
    if path:
        formats = {"", *new_figure(1, 1).canvas.get_supported_filetypes()}
        checked_ending(path, "a figure", (".png", ".pdf", ".svg"), lambda ending: ending[1:] in formats)


def save_figure(figure: Any, path: PathLike, dpi: int = 110) -> None:
    """In the format that the path's ending names."""
    check_figure_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format=Path(path).suffix[1:] or "png", dpi=dpi, bbox_inches="tight")


@contextmanager
def saved_figure(path: PathLike, size: tuple[float, float] = (7, 5)) -> Iterator[Any]:
    """Yield a figure to draw on, and then save it."""
    figure = new_figure(*size)
    yield figure
    save_figure(figure, path)


def given_or_current(axes: Any) -> Any:
    """`axes`, or else pyplot's current ones."""
    return require("matplotlib.pyplot", "plot").gca() if axes is None else axes
