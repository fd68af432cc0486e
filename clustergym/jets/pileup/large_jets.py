"""Large-radius jets cut out of their events, each with its event's level of pile-up.

They are `Events` of one jet each. `per_event` holds `rho`, `threshold` and the jet's `event`.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.core.ragged import entry_of_rows, offsets_of
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.engine.recombination import NO_JET, checked_radius
from clustergym.jets.events import PRIMARY, Events, concatenate, totals
from clustergym.jets.kinematics import TWO_PI, direction, directions, is_padding, transverse_momentum
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.pileup.tracks import vertices
from clustergym.jets.results import JetBatch, gather
from clustergym.jets.shipped import sample_events

RADIUS, MIN_PT = 0.8, 300.0
#: Pile-up is measured within this rapidity, in patches of about these sides.
MAX_RAPIDITY, RHO_PATCH, SOFTKILLER_PATCH = 2.5, 0.55, 0.4
_ACTIVITY_GRID = 12, 16
#: The mean `track_activity` of hard collisions at 13 TeV.
USUAL_ACTIVITY = 0.21
_EVENTS_AT_ONCE = 50
#: Jets cut out of their events have about this radius at most, and this pT and size at least.
_BARE_RADIUS, _BARE_PT, _BARE_SIZE = 1.2, 100.0, 10


@kernel
def _patch_medians(
    momenta: np.ndarray, offsets: np.ndarray, edge: float, side: float, summed: bool
) -> np.ndarray:
    """Each event's median over patches of the pT per area if `summed`, and else of the highest pT."""
    rows, columns = max(round(2 * edge / side), 1), round(TWO_PI / side)
    area, medians = 2 * edge * TWO_PI / (rows * columns), np.empty(len(offsets) - 1)
    for event in range(len(medians)):
        patches = np.zeros(rows * columns)
        for row in range(offsets[event], offsets[event + 1]):
            px, py, pz, energy = momenta[row]
            rapidity, azimuth = direction(px, py, pz, energy)
            if abs(rapidity) < edge and not is_padding(momenta, row):
                at = min(int((rapidity + edge) / (2 * edge) * rows), rows - 1) * columns
                at += min(int(azimuth / TWO_PI * columns), columns - 1)
                pt = math.sqrt(px * px + py * py)
                patches[at] = patches[at] + pt / area if summed else max(patches[at], pt)
        medians[event] = np.median(patches)
    return medians


def rho_of(events: Events, max_rapidity: float = MAX_RAPIDITY) -> np.ndarray:
    """Each event's pile-up, in GeV of pT per area."""
    edge = real_number("max_rapidity", max_rapidity, 0.1, 10)
    return _patch_medians(events.momenta, events.offsets, edge, RHO_PATCH, True)


def pileup_levels(events: Events, max_rapidity: float = MAX_RAPIDITY) -> dict[str, np.ndarray]:
    """Each event's `rho`, and its SoftKiller `threshold`, which empties half the patches."""
    return {
        "rho": rho_of(events, max_rapidity),
        "threshold": _patch_medians(
            events.momenta, events.offsets, float(max_rapidity), SOFTKILLER_PATCH, False
        ),
    }


@functools.cache
def _usual_levels() -> tuple[list[float], list[float]]:
    """The mean `rho` and `threshold` of the shipped minimum-bias collisions, from none of them to 300."""
    empty, pool = Events(np.empty((0, 4)), np.zeros(11)), sample_events("minbias")
    levels = [pileup_levels(overlay(empty, pool, count, 0)) for count in (0, 5, 10, 20, 40, 80, 160, 300)]
    return [level["rho"].mean() for level in levels], [level["threshold"].mean() for level in levels]


def checked_level(name: str, given: Any, n_events: int) -> np.ndarray:
    """A user's number for all events, or for each, as one for each."""
    values = np.asarray(given)
    is_valid = values.dtype.kind in "iuf" and np.isfinite(values).all() and (values >= 0).all()
    if not is_valid or values.shape not in ((), (n_events,)):
        raise InputError(f"{name} must be a number of at least 0, or one for each of the {n_events} events")
    return np.full(n_events, values, np.float64)


def given_levels(n_events: int, rho: Any, threshold: Any = None) -> dict[str, np.ndarray]:
    """As `pileup_levels`, from a user's numbers. The threshold defaults to the usual one at each `rho`."""
    rho = checked_level("rho", rho, n_events)
    if threshold is None:
        return {"rho": rho, "threshold": np.interp(rho, *_usual_levels())}
    return {"rho": rho, "threshold": checked_level("threshold", threshold, n_events)}


def are_bare_jets(events: Events, jets: Events, radius: float) -> bool:
    """Whether most of the events that hold these `large_jets` have no particle outside a hard jet."""
    holders = np.unique(jets.per_event["event"])[:_EVENTS_AT_ONCE]
    quiet = events[np.intersect1d(holders, jets.per_event["event"][jets.per_event["rho"] == 0])]
    quiet = quiet.keep(quiet.momenta[:, 3] > 0)
    labels = cluster_jets(quiet, "antikt", max(radius, _BARE_RADIUS), min_pt=_BARE_PT).labels
    outside = np.diff(offsets_of(labels < 0)[quiet.offsets])
    return 2 * int(np.count_nonzero((outside == 0) & (quiet.counts >= _BARE_SIZE))) > len(holders)


def large_jets(
    events: Events,
    radius: float,
    min_pt: float,
    max_rapidity: float = MAX_RAPIDITY,
    n_jobs: int = 1,
    levels: dict[str, np.ndarray] | None = None,
) -> Events:
    """The anti-kt jets above `min_pt`. `per_particle["row"]` is a particle's row of `events.momenta`.

    The `levels` of pile-up are measured on the events unless they are given.
    """
    found = cluster_jets(events, "antikt", radius, min_pt=min_pt, n_jobs=n_jobs)
    (rows, offsets), event = found.member_rows(), entry_of_rows(found.offsets)
    levels = {name: values[event] for name, values in (levels or pileup_levels(events, max_rapidity)).items()}
    return Events(events.momenta[rows], offsets, {"row": rows}, levels | {"event": event})


def groomed_batch(events: Events, jets: Events, weights: np.ndarray) -> JetBatch:
    """The `large_jets` of these events with weighted particles, by falling pT, linked to the whole jets."""
    event, rows = jets.per_event["event"], jets.per_particle["row"]
    owners = np.full(len(events.momenta), NO_JET)
    owners[rows] = np.repeat(np.arange(len(jets)) - np.searchsorted(event, event), jets.counts)
    whole = gather(events, owners)
    weight = np.zeros(len(owners))
    weight[rows] = weights
    owners[weight == 0] = NO_JET
    scaled = events.momenta * np.where(weight, weight, 1.0)[:, None]
    groomed = gather(events.changed(scaled, groom_weight=weight), owners)
    members, offsets = groomed.member_rows()
    return groomed.link(whole, whole.jet_rows()[members[offsets[:-1]]])


def _within(events: Events, edge: float) -> Events:
    """Momenta, `collision` and any `vertex` alone, which makes overlaying quicker."""
    columns = {"collision": events.per_particle.get("collision", np.zeros(len(events.momenta), np.int32))}
    columns |= {"vertex": vertices(events)} if "vertex" in events.per_particle else {}
    return Events(events.momenta, events.offsets, columns).keep(np.abs(directions(events.momenta)[0]) < edge)


def track_activity(events: Events) -> np.ndarray:
    """The share of each event's patches that hold a primary track. It measures the underlying event."""
    rows, (n_rows, n_columns) = np.flatnonzero(vertices(events) == PRIMARY), _ACTIVITY_GRID
    rapidity, azimuth = directions(events.momenta[rows])
    strip = np.clip((rapidity / MAX_RAPIDITY + 1) / 2 * n_rows, 0, n_rows - 1).astype(int)
    held = np.zeros((len(events), n_rows, n_columns), bool)
    held[
        np.searchsorted(events.offsets, rows, "right") - 1,
        strip,
        (azimuth / TWO_PI * n_columns).astype(int) % n_columns,
    ] = True
    return held.mean(axis=(1, 2))


def checked_radii(radius: Any) -> tuple[float, ...]:
    """One radius or several, as a tuple."""
    if not np.size(radius):
        raise InputError("radius must be a number, or a list of some")
    return tuple(map(checked_radius, np.ravel(radius).tolist()))


def jets_under_pileup(
    events: Events,
    minimum_bias: Events,
    collisions: int | Sequence[int],
    radius: float | Sequence[float] = RADIUS,
    min_pt: float = MIN_PT,
    seed: int = 0,
    annotate: Callable[[Events, np.ndarray], dict[str, np.ndarray]] | None = None,
) -> Events:
    """The central `large_jets` after an overlay, with shuffled rows and the truth `per_particle["hard"]`.

    Jets with less than half of `min_pt` from the hard scatter are mere pile-up, and are left out.
    The events take each pair of `collisions` and `radius` in turn. `annotate` sees the whole events after
    the overlay, and which rows are in jets, and gives more columns for `per_particle`.
    """
    levels = [whole_number("collisions", count, 0) for count in np.ravel(collisions).tolist()]
    if not levels:
        raise InputError("collisions must be a whole number, or a list of some")
    radii, rng = checked_radii(radius), np.random.default_rng(whole_number("pileup_seed", seed, 0))
    turns, edge, parts = list(itertools.product(radii, levels)), MAX_RAPIDITY + max(radii), []
    events, minimum_bias = (_within(each.visible(), edge) for each in (events, minimum_bias))
    for turn, (own_radius, count) in enumerate(turns):
        for first in range(turn, len(events), _EVENTS_AT_ONCE * len(turns)):
            chosen = np.arange(first, len(events), len(turns))[:_EVENTS_AT_ONCE]
            piled = overlay(events[chosen], minimum_bias, count, int(rng.integers(2**63)))
            jets = large_jets(piled, own_radius, min_pt)
            order = np.argsort(entry_of_rows(jets.offsets) + rng.random(len(jets.momenta)))
            in_jets = np.zeros(len(piled.momenta), bool)
            in_jets[jets.per_particle["row"]] = True
            columns = piled.per_particle | (annotate(piled, in_jets) if annotate else {})
            columns["hard"] = columns.pop("collision") == 0
            columns = {name: values[jets.per_particle["row"][order]] for name, values in columns.items()}
            per_jet = {"event": chosen[jets.per_event["event"]], "radius": np.full(len(jets), own_radius)}
            if "vertex" in columns:
                per_jet["activity"] = track_activity(piled)[jets.per_event["event"]]
            parts.append(Events(jets.momenta[order], jets.offsets, columns, jets.per_event | per_jet))
    jets = concatenate(parts)
    is_real = transverse_momentum(totals(jets, jets.per_particle["hard"])) >= min_pt / 2
    return jets[is_real & (np.abs(directions(totals(jets))[0]) < MAX_RAPIDITY)]
