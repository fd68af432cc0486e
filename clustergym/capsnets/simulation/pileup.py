"""Pile-up in simulated events: laid over them before the detector, and perhaps groomed away after it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from clustergym.capsnets.samples.calorimeter import COVERAGE
from clustergym.capsnets.samples.selection import parsed_selection
from clustergym.core.errors import InputError, whole_number
from clustergym.core.running.chunks import chunk_seeds, digest
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.pythia import PROCESSES, pythia_events
from clustergym.jets.generation.runs import MAX_PILEUP
from clustergym.jets.kinematics import pseudorapidity
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.pileup.tracks import with_tracks
from clustergym.jets.results import JetBatch
from clustergym.jets.shipped import sample_events

#: Takes events, `radius` and `min_pt`.
Groomer = Callable[..., JetBatch]
_POOL, _COLLISIONS_AT_ONCE = 1000, 5000
#: Of the selection's least pT: jets that are softer before grooming are left out.
_SOFTEST_GROOMED = 0.5


def _fingerprint(groomer: Groomer) -> str:
    """What it makes of fixed events, with tracks and without: a retrained agent must not meet old chunks."""
    events = overlay(sample_events("boosted-top")[:4], sample_events("minbias"), 20, seed=0)
    masses = [groomer(own, radius=1.0, min_pt=200.0).mass for own in (events, with_tracks(events))]
    return digest(repr(np.concatenate(masses).round(1).tolist()), 8)


@dataclass(frozen=True)
class Pileup:
    collisions: int = 0
    groomer: Groomer | None = field(default=None, repr=False)
    fingerprint: str = ""

    @classmethod
    def checked(cls, collisions: int, groomer: Groomer | None) -> "Pileup":
        if groomer is not None and not callable(groomer):
            raise InputError(f"the groomer must be a function such as clustergym.groom_jets, not {groomer!r}")
        return cls(
            whole_number("pileup", collisions, 0, MAX_PILEUP),
            groomer,
            _fingerprint(groomer) if groomer else "",
        )

    def description(self) -> str:
        """To follow a detector's name, so that samples that differ in this are not joined."""
        return f" with {self.collisions} collisions" * bool(self.collisions) + ", groomed" * bool(
            self.groomer
        )

    def _groomed(self, seen: Events, selection: str) -> Events:
        if self.groomer is None:
            return seen
        cuts = parsed_selection(selection)[1]
        jets = self.groomer(seen, radius=cuts.radius, min_pt=_SOFTEST_GROOMED * cuts.min_pt)
        return jets.events.keep(jets.labels >= 0)

    def seen(
        self, events: Events, detector: Callable[[Events, int], Events], selection: str, seed: int
    ) -> Events:
        """What the detector sees of the events. After grooming, that is the groomed jets' constituents."""
        if not self.collisions:
            return self._groomed(detector(events, seed), selection)
        pool = pythia_events(PROCESSES["minbias"], _POOL, chunk_seeds(1, "minbias", seed)[0], "minbias")
        pool, step = (
            pool.keep(np.abs(pseudorapidity(pool.momenta)) < COVERAGE),
            _COLLISIONS_AT_ONCE // self.collisions,
        )
        parts = []
        for first in range(0, len(events), step):
            overlay_seed, detector_seed = chunk_seeds(2, "pile-up", seed, first)
            busy = overlay(events[first : first + step], pool, self.collisions, overlay_seed)
            parts.append(self._groomed(detector(busy, detector_seed), selection))
        return concatenate(parts)


NO_PILEUP = Pileup()
