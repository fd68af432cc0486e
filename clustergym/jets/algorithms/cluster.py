"""`cluster_jets`: every algorithm, on one event or many."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.core.ragged import offsets_of
from clustergym.core.running.jobs import run_jobs, worker_count
from clustergym.jets.algorithms.cones import CONES, cone_owners
from clustergym.jets.algorithms.neighbour_graph import hierarchical_kt
from clustergym.jets.engine.recombination import (
    BEAM,
    MAX_RADIUS,
    POWERS,
    allocate,
    apply,
    checked_radius,
    closest,
    fill_owners,
    load,
    open_engine,
    power_of,
)
from clustergym.jets.events import SKIP_ADVICE, Events
from clustergym.jets.inputs import convert
from clustergym.jets.kinematics import plain_name
from clustergym.jets.results import UNUSED_STEP, History, blank_history, gather, record_jets

ALGORITHMS = (*POWERS, "genkt", "hierarchical-kt", *CONES)
_USE_KT = 'use algorithm="kt" (--algorithm kt)'
_BY_PLAIN_NAME = {plain_name(name): name for name in ALGORITHMS}


@lean_kernel
def _follow_rule(
    state: np.ndarray,
    momenta: np.ndarray,
    offsets: np.ndarray,
    radius: float,
    power: float,
    until: tuple[bool, int, float],
    owners: np.ndarray,
    history: History,
) -> None:
    """Cluster each event until few pseudojets, or only large distances, are left."""
    engine = open_engine(state)
    exclusive, fewest, d_cut = until
    for event in range(len(offsets) - 1):
        start, end = offsets[event], offsets[event + 1]
        load(state, momenta[start:end], radius, power)
        while engine.head.remaining > fewest:
            pseudojet, partner, distance = closest(state)
            if distance > d_cut:
                break
            apply(state, pseudojet, partner)
        fill_owners(state, not exclusive, exclusive, owners[start:end])
        for step in range(engine.head.steps):
            history.pseudojet[start + step] = engine.step_pseudojet[step]
            history.partner[start + step] = engine.step_partner[step]
            history.distance[start + step] = engine.step_distance[step]


def in_shares(events: Events, work: Callable[[np.ndarray], None], n_jobs: int) -> None:
    """Call `work` on threads with runs of the offsets that hold about equally many particles."""
    workers = worker_count(n_jobs)
    if workers == 1:
        return work(events.offsets)
    cuts = np.searchsorted(events.offsets, np.linspace(0, events.offsets[-1], 4 * workers + 1))
    list(
        run_jobs(
            work, (events.offsets[first : last + 1] for first, last in pairwise(np.unique(cuts))), workers
        )
    )


def _stopping_point(power: float, n_jets: int | None, d_cut: float | None) -> tuple[bool, int, float]:
    if n_jets is None and d_cut is None:
        return False, 0, math.inf
    if n_jets is not None and d_cut is not None:
        raise InputError("give n_jets or d_cut for exclusive jets, not both")
    if power < 0:
        raise InputError(
            "anti-kt, like any negative power, finishes the hardest jets first, so its exclusive jets are "
            f"the softest leftovers; {_USE_KT}, or take the hardest of the inclusive jets"
        )
    if d_cut is not None:
        return True, 0, real_number("d_cut", d_cut, 0)
    return True, whole_number("n_jets", n_jets, 1, 2**31), math.inf


def _large_enough(events: Events, n_jets: int, skip: bool) -> Events:
    if not n_jets:
        return events
    sizes = np.diff(offsets_of(events.momenta[:, 3] > 0)[events.offsets])
    if skip:
        return events.without(sizes < n_jets)
    for event in np.flatnonzero(sizes < n_jets)[:1]:
        raise InputError(
            f"{events.name_of(event)}: {n_jets} jets asked of {sizes[event]} particles; {SKIP_ADVICE}"
        )
    return events


def _refuse_arbitrary_losses(events: Events, history: History, radius: float) -> None:
    """With p = 0 all pseudojets are equally far from the beam, so only their order says which it takes."""
    for step in np.flatnonzero((history.pseudojet != UNUSED_STEP) & (history.partner == BEAM))[:1]:
        event = int(np.searchsorted(events.offsets, step, "right")) - 1
        raise InputError(
            f"{events.name_of(event)}: Cambridge at R = {radius:g} would lose jets of any pT to the beam; "
            f"{_USE_KT}, or radius={MAX_RADIUS:g} (--radius {MAX_RADIUS:g}) with n_jets or a d_cut below 1"
        )


def cluster_jets(
    events: Any,
    algorithm: str = "antikt",
    radius: float = 0.4,
    *,
    power: float | None = None,
    min_pt: float = 0.0,
    n_jets: int | None = None,
    d_cut: float | None = None,
    seed_pt: float = 0.0,
    overlap: float = 0.75,
    n_jobs: int = 1,
    **reading: Any,
) -> Any:
    """Cluster one event into `Jets`, or many into a `JetBatch`, adding four-momenta (the E-scheme).

    Args:
        events: anything that `as_events` takes. Rows of zeros are padding, and join no jet.
        algorithm: "kt", "cambridge", "antikt", "genkt" or "hierarchical-kt", or a cone: "cone" (with
            progressive removal), "split-merge" or "split-drop".
        radius: R.
        power: the p of "genkt".
        min_pt: leave out softer jets.
        n_jets, d_cut: exclusive jets, by stopping at this many or before the first larger distance.
            They are for kt, and for Cambridge with a radius that spans the event.
        seed_pt: the softest particle that seeds a cone.
        overlap: the share of the softer cone's pT above which two cones are not split.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`. `skip_bad_events` also leaves out events of
            fewer than `n_jets` particles; the result's `events.skipped` counts them all.

    Example:
        cluster_jets("events.hepmc", "kt", 1.0, n_jets=2, skip_bad_events=True)
    """
    name = _BY_PLAIN_NAME.get(plain_name(str(algorithm)))
    if name is None:
        raise InputError(f"the algorithm must be one of {', '.join(ALGORITHMS)}, not {algorithm!r}")
    radius, min_pt = checked_radius(radius), real_number("min_pt", min_pt, 0)
    batch, single = convert(events, **reading)
    is_exact = name in POWERS or name == "genkt"
    if is_exact:
        power = power_of(name, power)
        until = _stopping_point(power, n_jets, d_cut)
        batch = _large_enough(batch, until[1], reading.get("skip_bad_events", False))
    momenta, history = batch.momenta, None
    owners = np.empty(len(momenta), np.int32)
    if name not in CONES:
        history = blank_history(len(owners))
    if is_exact:

        def work(offsets: np.ndarray) -> None:
            state = allocate(int((offsets[1:] - offsets[:-1]).max(initial=0)))
            _follow_rule(state, momenta, offsets, radius, power, until, owners, history)

    else:
        if (power, n_jets, d_cut) != (None, None, None):
            raise InputError(f"power, n_jets and d_cut are for the exact kt family, not for {name}")
        cone = name, radius, real_number("seed_pt", seed_pt, 0), real_number("overlap", overlap, 0, 1)

        def work(offsets: np.ndarray) -> None:
            for start, end in pairwise(offsets):
                if history is None:
                    owners[start:end] = cone_owners(momenta[start:end], *cone)
                else:
                    record_jets(hierarchical_kt(momenta[start:end], radius).jets, start, owners, history)

    in_shares(batch, work, n_jobs)
    if power == 0 and until[0] and history is not None:
        _refuse_arbitrary_losses(batch, history, radius)
    jets = gather(batch, owners, min_pt, history)
    return jets[0] if single and len(jets) else jets
