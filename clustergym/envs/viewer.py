"""Turns an env's drawing into a video frame or a window."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clustergym.core.errors import require

_FIGURE: dict[str, Any] = {"figsize": (6.4, 6.4), "dpi": 80}


class Viewer:
    def __init__(self) -> None:
        self._figure: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Viewer, ()  # a copy of an env opens a figure of its own

    def _paint(self, draw: Callable[[Any], None], title: str) -> None:
        self._figure.clear()
        axes = self._figure.add_axes((0.1, 0.08, 0.86, 0.86))
        draw(axes)
        axes.set_title(title, fontsize=10)

    def frame(self, draw: Callable[[Any], None], title: str) -> np.ndarray:
        if self._figure is None:
            self._figure = require("matplotlib.figure", "plot").Figure(**_FIGURE)
            require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(self._figure)
        self._paint(draw, title)
        self._figure.canvas.draw()
        return np.array(self._figure.canvas.buffer_rgba())[..., :3].copy()

    def show(self, draw: Callable[[Any], None], title: str, seconds: float) -> None:
        if self._figure is None:
            self._figure = require("matplotlib.pyplot", "plot").figure("clustergym", **_FIGURE)
            if self._figure.canvas.required_interactive_framework:
                self._figure.show()
        self._paint(draw, title)
        self._figure.canvas.draw_idle()
        self._figure.canvas.start_event_loop(seconds)

    def close(self) -> None:
        if self._figure is not None and self._figure.canvas.manager is not None:
            require("matplotlib.pyplot", "plot").close(self._figure)
        self._figure = None
