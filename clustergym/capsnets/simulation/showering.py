"""Decaying and showering a Les Houches file of ttH or ttbb, without showering what cannot be selected."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import BOTTOM, ELECTRON, MUON, azimuth_difference
from clustergym.core.errors import require
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.pythia import BATCH, batch_events, start_pythia


class DecayCuts(NamedTuple):
    """Loose cuts on the quarks and the lepton after the decays, which nearly every selected event passes.

    Every b quark is above `min_pt`, within `max_eta` and `min_separation` from the others. Some b quark and
    the light quarks together are above `min_top_pt`, and the pT of all quarks add up to `min_total_pt`.
    """

    min_pt: float = 20.0
    max_eta: float = 2.5
    min_separation: float = 0.3
    max_lepton_eta: float = 2.6
    min_top_pt: float = 145.0
    min_total_pt: float = 350.0

    def passes(self, particles: Sequence[Any]) -> bool:
        """For Pythia's particles. It is asked of every decay, so it keeps to scalars and gives up early."""
        bottoms, total, light_x, light_y = [], 0.0, 0.0, 0.0
        for particle in particles:
            kind = particle.idAbs()
            if kind in (ELECTRON, MUON) and abs(particle.eta()) > self.max_lepton_eta:
                return False
            if kind == BOTTOM:
                if particle.pT() < self.min_pt or abs(particle.eta()) > self.max_eta:
                    return False
                bottoms.append(particle)
            elif kind < BOTTOM:
                light_x, light_y = light_x + particle.px(), light_y + particle.py()
            total += particle.pT() if kind <= BOTTOM else 0
        return (
            total >= self.min_total_pt
            and any(math.hypot(b.px() + light_x, b.py() + light_y) >= self.min_top_pt for b in bottoms)
            and all(
                math.hypot(b.eta() - other.eta(), azimuth_difference(b.phi(), other.phi()))
                >= self.min_separation
                for b, other in itertools.combinations(bottoms, 2)
            )
        )


def shower(
    path: Path, settings: Sequence[str], cuts: DecayCuts, outside: bool, seed: int, label: str
) -> Events:
    """The file's events whose decays pass the cuts, or with `outside` that fail them.

    Their "source" is the same number for those that come from copies of one event in the file.
    """

    class Veto(require("pythia8mc", "generate").UserHooks):  # type: ignore[misc]
        def canVetoProcessLevel(self) -> bool:
            return True

        def doVetoProcessLevel(self, record: Any) -> bool:
            particles = (record[row] for row in range(record.size()))
            return cuts.passes([particle for particle in particles if particle.isFinal()]) == outside

    veto, parts = Veto(), []
    pythia = start_pythia([*settings, "Beams:frameType = 4", f"Beams:LHEF = {path}"], seed, veto)
    while not pythia.infoPython().atEndOfFile():
        if len(batch := pythia.nextBatch(BATCH)):
            parts.append(batch_events(batch, label))
            parts[-1].per_event["source"] = np.asarray(batch["info"]["x1"])  # the first parton's momentum
    return concatenate(parts)
