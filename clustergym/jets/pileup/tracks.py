"""Tracks: which particles are known to come from the primary vertex, and which from another."""

import math

import numpy as np

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.jets.events import OTHER, PRIMARY, UNTRACKED, Events
from clustergym.jets.kinematics import transverse_momentum

TRACKER_EDGE = 2.5
#: Leptons, π, K, p, Σ, Ξ and Ω: the charged particles that live long enough to leave a track.
_POSITIVE = (-11, -13, 211, 321, 2212, -3112, 3222, -3312, -3334)


def charges(events: Events) -> np.ndarray:
    """Each particle's charge by its `pdg_id`, or 0 if it would leave no track."""
    ids = events.per_particle["pdg_id"]
    return np.isin(ids, _POSITIVE).astype(np.int8) - np.isin(-ids, _POSITIVE)


def with_tracks(
    events: Events,
    seed: int | None = 0,
    *,
    efficiency: float = 0.85,
    min_pt: float = 0.5,
    max_eta: float = TRACKER_EDGE,
) -> Events:
    """Simulate a tracker on generated events. It misses tracks, but never mistakes a track's vertex.

    Args:
        events: with `pdg_id`. A particle is pile-up if its `collision` is not 0.
        seed: fixes which tracks are missed.
        efficiency: the share of the charged particles within the two cuts that is tracked.
        min_pt: the softest track, in GeV.
        max_eta: the tracker's edge in pseudorapidity.

    Returns:
        The same events with `per_particle["vertex"]`: 1 for a track from the primary vertex, -1 for one
        from another, and 0 for all else.

    Example:
        >>> tracked = with_tracks(sample_events("qcd"), efficiency=0.9)
    """
    if "pdg_id" not in events.per_particle:
        raise InputError("tracks cannot be simulated: these events have no pdg_id to say what is charged")
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    pt = transverse_momentum(events.momenta)
    found = charges(events) != 0
    found &= pt > real_number("min_pt", min_pt, 0)
    found &= np.abs(events.momenta[:, 2]) < math.sinh(real_number("max_eta", max_eta, 0, 100)) * pt
    found &= rng.random(len(pt)) < real_number("efficiency", efficiency, 0, 1)
    vertex = found * np.where(events.per_particle.get("collision", 0), OTHER, PRIMARY)
    return events.changed(vertex=vertex.astype(np.int8))


def vertices(events: Events) -> np.ndarray:
    """`per_particle["vertex"]`, checked, as kernels take it."""
    if "vertex" not in events.per_particle:
        raise InputError('these events have no tracks, in per_particle["vertex"]; with_tracks simulates some')
    given = events.per_particle["vertex"]
    for row in np.flatnonzero((given != PRIMARY) & (given != UNTRACKED) & (given != OTHER))[:1]:
        raise InputError(
            f"{events.name_of_row(row)} has the vertex {given[row]}; "
            "it must be 1 for a track from the primary vertex, -1 for one from another, or 0"
        )
    return np.require(given, np.int8, ["C", "W"])


def subtract_charged(events: Events) -> Events:
    """Charged-hadron subtraction: leave out the tracks from other vertices.

    Args:
        events: with `per_particle["vertex"]`.

    Returns:
        The same events without those particles.

    Example:
        >>> cleaner = subtract_charged(with_tracks(sample_events("qcd")))
    """
    return events.keep(vertices(events) != OTHER)
