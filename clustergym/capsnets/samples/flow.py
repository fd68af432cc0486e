"""A particle-flow detector: tracks, and the towers that are left once the tracks' energy is taken out."""

from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import (
    ELECTROMAGNETIC,
    HADRONIC,
    Layer,
    collider_coordinates,
    gathered,
    read_layers,
)
from clustergym.core.errors import whole_number
from clustergym.core.ragged import entry_of_rows
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import from_columns
from clustergym.jets.pileup.tracks import charges, with_tracks

#: Below 1 GeV, this share of the usual efficiency is left.
_SOFT_EFFICIENCY = 0.75


class FlowDetector(NamedTuple):
    """`curl` is the pT in GeV below which the field keeps a charged particle from the calorimeter.

    A track's pT is smeared by `resolution` times cosh η, which doubles by 80 GeV, and by at most 15%.
    """

    layers: tuple[Layer, Layer] = (
        ELECTROMAGNETIC._replace(significance=2.0),
        HADRONIC._replace(threshold=1.0, significance=2.0),
    )
    curl: float = 0.35
    efficiency: float = 0.9
    least_pt: float = 0.5
    resolution: float = 0.02

    def __call__(self, particles: Any, seed: int = 0) -> Events:
        """The massless tracks and neutral towers of events with PDG ids, each with its `vertex`."""
        events, rng = as_events(particles), np.random.default_rng(whole_number("seed", seed, 0))
        events = with_tracks(
            events, int(rng.integers(2**63)), efficiency=self.efficiency, min_pt=self.least_pt
        )
        (pt, eta, phi), vertex = collider_coordinates(events.momenta), events.per_particle["vertex"]
        tracked = (vertex != 0) & ((pt > 1) | (rng.random(len(pt)) < _SOFT_EFFICIENCY))
        spread = np.minimum(self.resolution * np.cosh(np.clip(eta, -3, 3)) * np.hypot(1, pt / 45), 0.15)
        tracks = from_columns({"pt": pt * rng.lognormal(0, spread) * tracked, "eta": eta, "phi": phi})
        sine = self.curl * charges(events) / np.maximum(pt, 1e-9)
        bent = from_columns({"pt": pt, "eta": eta, "phi": phi - np.arcsin(np.clip(sine, -1, 1))})
        arriving = events.changed(bent, explained=tracks[:, 3]).keep(np.abs(sine) < 1)
        towers = read_layers(arriving, self.layers, rng)
        seen = [(entry_of_rows(events.offsets)[tracked], tracks[tracked], vertex[tracked])]
        seen += [(event, momenta, np.zeros(len(event), np.int8)) for event, momenta in towers]
        return gathered(events, seen, "vertex")


def random_detector(rng: np.random.Generator) -> FlowDetector:
    """One of a range that spans fast simulations of ATLAS and CMS, coarse ones included."""
    (rows, columns), significance = rng.integers((56, 34), (80, 73)).tolist(), rng.uniform(0.8, 2.2)
    joined = rng.random() < 0.6
    fine = (rows, columns) if joined else (side := int(rng.integers(250, 370)), side)
    layers = (
        Layer(fine[0], fine[1], 0.1, 0.007, rng.uniform(0.25, 0.6), significance, joined),
        Layer(rows, columns, rng.uniform(0.5, 1.1), 0.03, rng.uniform(0.6, 1.5), significance, joined),
    )
    curl, efficiency, least_pt = (
        rng.uniform(0.3, 0.75),
        rng.uniform(0.87, 0.97),
        rng.triangular(0.1, 0.3, 0.7),
    )
    return FlowDetector(layers, curl, efficiency, least_pt, rng.uniform(0.01, 0.08))
