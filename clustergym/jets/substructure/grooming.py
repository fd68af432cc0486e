"""Soft drop and trimming."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.core.errors import real_number
from clustergym.core.ragged import offsets_of
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.engine.recombination import NO_JET, checked_radius
from clustergym.jets.events import Events, totals
from clustergym.jets.inputs import as_events, for_each_list
from clustergym.jets.kinematics import invariant_mass, pseudorapidity, transverse_momentum
from clustergym.jets.nested import Awkward, as_lists, as_records
from clustergym.jets.results import JetBatch, Jets
from clustergym.jets.substructure.lund import Spine, spine_of
from clustergym.jets.substructure.sources import members_of, nested_constituents

_Entries = JetBatch | Events | np.ndarray | list | str


class _Groomed(NamedTuple):
    momenta: np.ndarray
    kept: np.ndarray  # by particle
    per_jet: dict[str, np.ndarray]


def soft_drop_rows(spine: Spine, z_cut: float, beta: float, radius: float) -> np.ndarray:
    """Each jet's first row that passes the cut, or else its last."""
    ends = np.cumsum(spine.counts)
    with np.errstate(divide="ignore", invalid="ignore"):  # a negative β, at no angle
        passes = spine.z > (z_cut * (spine.delta / radius) ** beta if beta else z_cut)
    passes[ends - 1] = True
    passing = np.flatnonzero(passes)
    return passing[np.searchsorted(passing, ends - spine.counts)]


def _soft_drop(z_cut: float, beta: float, radius: float, n_jobs: int, jets: Events) -> _Groomed:
    spine = spine_of(jets, n_jobs)
    rows = soft_drop_rows(spine, z_cut, beta, radius)
    kept = spine.depth >= np.repeat(rows - offsets_of(spine.counts)[:-1], jets.counts)
    splits = rows < np.cumsum(spine.counts) - 1
    found = {"z_g": np.where(splits, spine.z[rows], -1.0), "r_g": np.where(splits, spine.delta[rows], -1.0)}
    return _Groomed(spine.momenta[rows], kept, found)


def hard_subjets(subjets: JetBatch, least_pt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which subjets have at least their jet's `least_pt`, and their sum for each jet."""
    hard = subjets.pt >= np.repeat(least_pt, subjets.counts)
    return hard, totals(Events(subjets.momenta, subjets.offsets), hard)


def _trim(subjet_radius: float, fraction: float, n_jobs: int, jets: Events) -> _Groomed:
    subjets = cluster_jets(jets, "kt", subjet_radius, n_jobs=n_jobs)
    whole = totals(Events(subjets.momenta, subjets.offsets))
    hard, momenta = hard_subjets(subjets, fraction * transverse_momentum(whole))
    return _Groomed(momenta, np.append(hard, False)[subjets.jet_rows()], {})


def _as_records(groomer: Callable[[Events], _Groomed], jets: Events) -> Awkward:
    momenta, kept, per_jet = groomer(jets)
    rows = np.flatnonzero(kept)
    fields = {
        "pt": transverse_momentum(momenta),
        "eta": pseudorapidity(momenta),
        "phi": np.arctan2(momenta[:, 1], momenta[:, 0]),
        "mass": invariant_mass(momenta),
        "constituents": as_lists(rows, np.searchsorted(rows, jets.offsets)),
    }
    return as_records(fields | per_jet, "Momentum4D")


def _groom(jets: Any, groomer: Callable[[Events], _Groomed], reading: dict[str, Any]) -> Any:
    if (nested := nested_constituents(jets)) is not None:
        return for_each_list(nested, partial(_as_records, groomer), reading)
    rows: Any = slice(None)
    if isinstance(jets, Jets | JetBatch):
        original, rows, members = members_of(jets, reading)
    else:
        members = as_events(jets, **reading)
        labels = np.where(members.momenta[:, 3] > 0, np.int32(0), np.int32(NO_JET))
        original = JetBatch(members, totals(members), np.ones(len(members), np.int64), labels, None)
    momenta, kept, per_jet = groomer(members)
    labels = np.full_like(original.labels, NO_JET)
    labels[rows] = np.where(kept, original.labels[rows], np.int32(NO_JET))
    groomed = JetBatch(original.events, momenta, original.counts, labels, None)
    groomed.per_jet = per_jet
    groomed.link(original)
    return groomed[0] if isinstance(jets, Jets) else groomed


@overload
def soft_drop(
    jets: Jets, z_cut: float = ..., beta: float = ..., radius: float = ..., **options: Any
) -> Jets: ...
@overload
def soft_drop(
    jets: _Entries, z_cut: float = ..., beta: float = ..., radius: float = ..., **options: Any
) -> JetBatch: ...
@overload
def soft_drop(
    jets: Awkward, z_cut: float = ..., beta: float = ..., radius: float = ..., **options: Any
) -> Awkward: ...
def soft_drop(
    jets: Any, z_cut: float = 0.1, beta: float = 0.0, radius: float = 0.8, *, n_jobs: int = 1, **reading: Any
) -> Jets | JetBatch | Awkward:
    """Undo Cambridge/Aachen's merges, dropping the softer branch, until its share of pT > z_cut (ΔR/R)^β.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        z_cut: the share of pT that a branch needs at the angle R.
        beta: β. The larger it is, the less is dropped at small angles.
        radius: R.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        The groomed jets in the same order, with `z_g`, `r_g`, `constituents` and `original`. Where no branch
        passes, one particle is left, and `z_g` and `r_g` are -1, as in FastJet. An awkward or dask-awkward
        array gives one of its own kind and shape, with records of pt, eta, phi, mass, z_g, r_g and its own
        constituents.

    Example:
        soft_drop(cluster_jets(events, "antikt", 0.8, min_pt=300)).mass
    """
    cut = real_number("z_cut", z_cut, 0, 1), real_number("beta", beta, -100, 100), checked_radius(radius)
    return _groom(jets, partial(_soft_drop, *cut, n_jobs), reading)


@overload
def trim(jets: Jets, subjet_radius: float = ..., fraction: float = ..., **options: Any) -> Jets: ...
@overload
def trim(jets: _Entries, subjet_radius: float = ..., fraction: float = ..., **options: Any) -> JetBatch: ...
@overload
def trim(jets: Awkward, subjet_radius: float = ..., fraction: float = ..., **options: Any) -> Awkward: ...
def trim(
    jets: Any, subjet_radius: float = 0.2, fraction: float = 0.05, *, n_jobs: int = 1, **reading: Any
) -> Jets | JetBatch | Awkward:
    """Recluster each jet into kt subjets, and keep those that have a fraction of its pT.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        subjet_radius: the subjets' R.
        fraction: the least share of the pT of all the constituents together.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        The trimmed jets, as from `soft_drop` but without `z_g` and `r_g`.

    Example:
        trim(cluster_jets(events, "antikt", 1.0, min_pt=300)).mass
    """
    cut = checked_radius(subjet_radius), real_number("fraction", fraction, 0, 1)
    return _groom(jets, partial(_trim, *cut, n_jobs), reading)
