"""What the jet envs share: the particles being clustered, the jets reached, and their picture."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.options import without_options
from clustergym.envs.base import SlotEnv
from clustergym.envs.decisions import Decision
from clustergym.jets.engine.recombination import ENGINE, GONE, checked_radius
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.plots import draw_event
from clustergym.jets.results import Jets, jets_of
from clustergym.jets.shipped import sample_events


def given_or_shipped(option: str, events: Any, *labels: str) -> Events:
    """The events given for an env's option, or else the shipped events of these processes."""
    batch = sample_events(*labels) if events is None else without_options(as_events, events)
    if not len(batch):
        raise InputError(f"{option}= holds no events")
    return batch


def one_event(event: Any) -> Events:
    """`reset`'s option."""
    batch = without_options(as_events, event)
    if len(batch) != 1:
        raise InputError(f"an episode takes one event, not {len(batch)}")
    return batch


@dataclass(frozen=True, eq=False)
class JetDecision(Decision):
    """`item` is a pseudojet, named by its first particle. `candidates` are others, -1 (beam) or -2 (drop).

    Attributes:
        momenta: px, py, pz, E by pseudojet. Only the rows that are `current` mean anything.
        current: true for the pseudojets that are still being clustered.
    """

    momenta: np.ndarray
    current: np.ndarray


class JetEnv(SlotEnv):
    #: The current episode's rows of px, py, pz, E.
    particles: np.ndarray

    def __init__(self, radius: float, **slot_options: Any) -> None:
        super().__init__(**slot_options)
        self.radius = checked_radius(radius)

    @abstractmethod
    def _engine_within(self, dynamics: np.ndarray) -> np.ndarray:
        """Where the family's arena keeps the recombination engine."""

    def _engine(self) -> np.ndarray:
        self._require_reset()
        return self._engine_within(self.state[self._dynamics])

    def _in_hand(self, dynamics: np.ndarray) -> tuple[int | None, np.ndarray]:
        """The pseudojet in hand, and the list of partners that the slots' targets point into."""
        return None, np.arange(self.n_slots)

    def decision(self) -> JetDecision:
        engine, targets, count = self._engine(), self._targets(), len(self.particles)
        item, listed = self._in_hand(self.state[self._dynamics])
        return JetDecision(
            item if len(targets) else None,
            listed[targets].astype(np.int64),
            ENGINE.view(engine, "momenta")[: 4 * count].reshape(-1, 4),
            ENGINE.view(engine, "changed_at")[:count] != GONE,
        )

    def jets(self) -> Jets:
        """The jets finished so far, by falling pT, with constituents as indices into `particles`."""
        return jets_of(self._engine(), self.particles)

    def _describe(self) -> str:
        head = ENGINE.view(self._engine(), "head")
        return f"step {head['steps']}, {head['remaining']} pseudojets left, {len(self.jets())} jets finished"

    def _pictured(self) -> Jets:
        """What gets a colour each: the finished jets and the current pseudojets."""
        return jets_of(self._engine(), self.particles, current=True)

    def _draw(self, axes: Any) -> None:
        draw_event(self.particles, self._pictured(), axes=axes)
        if legend := axes.get_legend():
            legend.set_bbox_to_anchor(None)  # a frame has no margin for it
            legend.set_loc("upper right")
