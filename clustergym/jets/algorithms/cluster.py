"""`cluster_jets`: every algorithm, on one event or many."""

from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, overload

import numpy as np

from clustergym.core.errors import InputError, real_number
from clustergym.core.files import PathLike
from clustergym.core.options import spelt
from clustergym.core.ragged import entry_of_rows, offsets_of
from clustergym.core.running.jobs import run_jobs, worker_count
from clustergym.jets.algorithms.cones import cone_owners
from clustergym.jets.algorithms.exact import Outcome, blank_outcome, recombine
from clustergym.jets.algorithms.neighbour_graph import hierarchical_kt
from clustergym.jets.definition import CONES, SPHERICAL, USE_KT, JetDefinition
from clustergym.jets.engine.recombination import BEAM, MAX_RADIUS
from clustergym.jets.events import SKIP_ADVICE, Events
from clustergym.jets.inputs import convert, for_each_list
from clustergym.jets.nested import Awkward, Lazy, is_lazy, list_depth
from clustergym.jets.results import UNUSED_STEP, History, JetBatch, Jets, gather, record_jets

_SETTINGS = [field.name for field in fields(JetDefinition)][1:]
#: Checking a definition costs as much as clustering a small event.
_plain_definition = lru_cache(64)(JetDefinition)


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


def _large_enough(events: Events, n_jets: int | None, skip: bool) -> Events:
    if not n_jets:
        return events
    sizes = np.diff(offsets_of(events.momenta[:, 3] > 0)[events.offsets])
    if skip:
        return events.without(sizes < n_jets)
    for event in np.flatnonzero(sizes < n_jets)[:1]:
        raise InputError(
            f"{events.name_of(event)}: {n_jets} jets asked of {sizes[event]} particles; {SKIP_ADVICE}, "
            f"and {spelt('up_to')} keeps them"
        )
    return events


def _refuse_arbitrary_losses(events: Events, history: History, definition: JetDefinition) -> None:
    """With p = 0 all pseudojets are equally far from the beam, so only their order says which it takes."""
    for step in np.flatnonzero((history.pseudojet != UNUSED_STEP) & (history.partner == BEAM))[:1]:
        event = int(np.searchsorted(events.offsets, step, "right")) - 1
        advice, wide = ("use durham", 4) if definition.algorithm in SPHERICAL else (USE_KT, MAX_RADIUS)
        raise InputError(
            f"{events.name_of(event)}: Cambridge at R = {definition.radius:g} would lose jets of any pT to "
            f"the beam; {advice}, or radius={wide:g} (--radius {wide:g}) with n_jets or a d_cut below 1"
        )


def _cluster_share(
    momenta: np.ndarray, definition: JetDefinition, outcome: Outcome, offsets: np.ndarray
) -> None:
    name, radius = definition.algorithm, definition.rule.radius
    if name in CONES:
        for start, end in pairwise(offsets):
            cone = name, radius, definition.seed_pt, definition.overlap
            outcome.owners[start:end] = cone_owners(momenta[start:end], *cone)
    elif name == "hierarchical-kt":
        for start, end in pairwise(offsets):
            jets = hierarchical_kt(momenta[start:end], radius).jets
            record_jets(jets, start, outcome.owners, outcome.history)
    else:
        recombine(momenta, offsets, definition, outcome)


def _cluster(events: Events, definition: JetDefinition, min_pt: float, n_jobs: int, skip: bool) -> JetBatch:
    events = _large_enough(events, definition.n_jets, skip)
    outcome = blank_outcome(events.momenta, definition)
    in_shares(events, partial(_cluster_share, events.momenta, definition, outcome), n_jobs)
    if definition.power == 0 and definition.rule.exclusive:
        _refuse_arbitrary_losses(events, outcome.history, definition)
    history = None if definition.algorithm in CONES else outcome.history
    jets = gather(events, outcome.owners, min_pt, history, outcome.shares)
    jets.definition = definition
    if definition.algorithm in SPHERICAL:
        return jets.take(np.lexsort((-jets.momenta[:, 3], entry_of_rows(jets.offsets))))
    return jets


def _cluster_to_records(definition: JetDefinition, min_pt: float, n_jobs: int, events: Events) -> Awkward:
    jets = _cluster(events, definition, min_pt, n_jobs, False)
    return jets.records(jets.member_rows())


_Algorithm = str | JetDefinition
_OneEvent = np.ndarray[tuple[int, int], Any]


@overload
def cluster_jets(
    events: Events | PathLike, algorithm: _Algorithm = ..., radius: float | None = ..., **options: Any
) -> JetBatch: ...
@overload
def cluster_jets(
    events: _OneEvent, algorithm: _Algorithm = ..., radius: float | None = ..., **options: Any
) -> Jets: ...
@overload
def cluster_jets(
    events: Lazy, algorithm: _Algorithm = ..., radius: float | None = ..., **options: Any
) -> Lazy: ...
@overload
def cluster_jets(
    events: object, algorithm: _Algorithm = ..., radius: float | None = ..., **options: Any
) -> Jets | JetBatch: ...
def cluster_jets(
    events: Any,
    algorithm: _Algorithm = "antikt",
    radius: float | None = None,
    *,
    min_pt: float = 0.0,
    n_jobs: int = 1,
    **options: Any,
) -> Jets | JetBatch | Lazy:
    """Cluster particles into jets.

    Args:
        events: anything that `as_events` takes. Rows of zeros are padding, and join no jet.
        algorithm: a `JetDefinition`, or the name of one of `ALGORITHMS`.
        radius: R, by default 0.4.
        min_pt: leave out softer jets.
        n_jobs: threads, or -1 for every core.
        options: the other fields of `JetDefinition`: `power`, `n_jets`, `up_to`, `d_cut`, `y_cut`,
            `recombination`, `seed_pt` and `overlap`; and those of `EventOptions`, such as `unit`.
            `skip_bad_events` also leaves out events of fewer than `n_jets` particles; the result's
            `events.skipped` counts them all.

    Returns:
        `Jets` for one event and a `JetBatch` for many, by falling pT, or by falling energy for e+e-.
        A dask-awkward array, or events of jets of particles, gives an array of its own kind, in which each
        list of particles has become a list of jets, as from `JetBatch.to_awkward(particles)`.

    Example:
        cluster_jets("events.hepmc", "kt", 1.0, n_jets=2, skip_bad_events=True)
    """
    settings = {name: options.pop(name) for name in _SETTINGS if name in options}
    if isinstance(algorithm, str) and isinstance(radius, float | None) and not settings:
        algorithm = _plain_definition(algorithm, radius)
    elif not isinstance(algorithm, JetDefinition):
        algorithm = JetDefinition(algorithm, radius, **settings)
    elif settings or radius is not None:
        raise InputError(f"{next(iter(settings), 'radius')} belongs in the JetDefinition, not beside it")
    min_pt = real_number("min_pt", min_pt, 0)
    if is_lazy(events) or list_depth(events) > 1:
        return for_each_list(events, partial(_cluster_to_records, algorithm, min_pt, n_jobs), options)
    batch, single = convert(events, **options)
    jets = _cluster(batch, algorithm, min_pt, n_jobs, options.get("skip_bad_events", False))
    return jets[0] if single and len(jets) else jets
