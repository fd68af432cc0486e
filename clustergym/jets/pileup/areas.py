"""Jets' active areas, and the subtraction of pile-up in proportion to them."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.core.ragged import entry_of_rows
from clustergym.core.running.jobs import run_jobs
from clustergym.jets.algorithms.exact import recombine
from clustergym.jets.definition import KT_FAMILY, JetDefinition
from clustergym.jets.engine.recombination import NO_JET
from clustergym.jets.kinematics import TWO_PI, directions, from_columns, transverse_momentum
from clustergym.jets.pileup.large_jets import MAX_RAPIDITY, checked_level, rho_of
from clustergym.jets.results import JetBatch, Jets

Clustered = TypeVar("Clustered", Jets, JetBatch)
GHOST_AREA = 0.01
#: Ghosts cover the jets up to this rapidity, beyond which a collider has no particles to speak of.
_FARTHEST = 10.0


class Areas(NamedTuple):
    """Active areas, one entry a jet.

    Attributes:
        area: in rapidity times azimuth.
        momenta: the four-vector area: the jet's momentum from an even background of 1 GeV per area.

    Example:
        active_areas(jets).area
    """

    area: np.ndarray
    momenta: np.ndarray


def ghost_labels(jets: Jets, ghosts: np.ndarray) -> np.ndarray:
    """The jet that each ghost would join, or -1. Ghosts are given with a pT of about 1, and then shrunk."""
    definition, particles = _definition_of(jets), np.asarray(jets.particles)
    shrunk = ghosts * 1e-100 ** (1 / max(abs(definition.rule.power), 1))  # pT^2p must stay in range
    both = np.concatenate([particles, shrunk])
    owners = recombine(both, np.array([0, len(both)]), definition).owners[len(particles) :]
    return np.append(jets.labels, NO_JET)[np.minimum(owners, len(particles))]  # a jet's first is its owner


def _definition_of(jets: Any) -> JetDefinition:
    definition = jets.definition if isinstance(jets, Jets | JetBatch) else None
    if definition is None or definition.algorithm not in KT_FAMILY or definition.rule.exclusive:
        raise InputError(
            f"areas are for the inclusive jets that cluster_jets finds by {', '.join(KT_FAMILY)}"
        )
    return definition


def _ghosts(low: float, high: float, area: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """One in each cell of a grid, at a random place and with a pT near 1; and the area of a cell."""
    rows, columns = (math.ceil(length / math.sqrt(area)) for length in (high - low, TWO_PI))
    along, around = np.indices((rows, columns)).reshape(2, -1) + rng.random((2, rows * columns))
    placed = {"rapidity": low + along * (high - low) / rows, "phi": around * TWO_PI / columns}
    pt = rng.uniform(0.95, 1.05, len(along))
    return from_columns(placed | {"pt": pt}), (high - low) * TWO_PI / len(along)


def _event_areas(jets: Jets, ghost_area: float, rng: np.random.Generator) -> np.ndarray:
    """Each jet's area, and then its four-vector area."""
    rapidity = directions(np.asarray(jets.particles)[jets.labels >= 0])[0]
    rapidity = rapidity[np.abs(rapidity) < _FARTHEST]
    if not len(rapidity):
        return np.zeros((len(jets), 5))
    margin = min(2 * _definition_of(jets).rule.radius, _FARTHEST)
    ghosts, cell = _ghosts(rapidity.min() - margin, rapidity.max() + margin, ghost_area, rng)
    labels, unit = ghost_labels(jets, ghosts) + 1, ghosts.T / transverse_momentum(ghosts)
    return cell * np.column_stack([np.bincount(labels, each, len(jets) + 1)[1:] for each in (None, *unit)])


def active_areas(
    jets: Jets | JetBatch, *, ghost_area: float = GHOST_AREA, seed: int = 0, n_jobs: int = 1
) -> Areas:
    """Cluster each event again among ghosts, which are too soft to change a jet, and count each jet's.

    Args:
        jets: inclusive jets of the kt family, from `cluster_jets`.
        ghost_area: the area for each ghost. A smaller one is slower, and less noisy.
        seed: fixes the ghosts, together with each event's place in its file.
        n_jobs: threads, or -1 for every core.

    Returns:
        Each jet's `area`, and its four-vector area as `momenta`.

    Example:
        active_areas(cluster_jets(events, "antikt", 0.4, min_pt=20)).area
    """
    _definition_of(jets)
    batch = jets.as_batch() if isinstance(jets, Jets) else jets
    ghost_area, seed = real_number("ghost_area", ghost_area, 1e-4, 1), whole_number("seed", seed, 0)
    entries = batch.events.entries.tolist()

    def measure(event: int) -> np.ndarray:
        return _event_areas(batch[event], ghost_area, np.random.default_rng([seed, entries[event]]))

    found = np.concatenate([np.empty((0, 5)), *run_jobs(measure, range(len(batch)), n_jobs)])
    return Areas(found[:, 0].copy(), found[:, 1:].copy())


def subtract_pileup(
    jets: Clustered,
    rho: Any = None,
    *,
    min_pt: float = 0.0,
    max_rapidity: float = MAX_RAPIDITY,
    **ghosts: Any,
) -> Clustered:
    """Take rho times its four-vector area from each jet.

    Args:
        jets: inclusive jets of the kt family, from `cluster_jets` on whole events.
        rho: the pile-up's pT per area in GeV, as one number or one for each event. By default it is each
            event's median over patches of about 0.55 by 0.55.
        min_pt: leave out jets that are softer afterwards. Those that had less pT than was taken always go.
        max_rapidity: rho is measured within this, so the particles must reach as far.
        ghosts: `ghost_area`, `seed` and `n_jobs`, as for `active_areas`.

    Returns:
        The jets by falling pT, with their `area` and `original`, and `rho` in `per_jet`.

    Example:
        subtract_pileup(cluster_jets(events, "antikt", 0.4, min_pt=20), min_pt=20).pt
    """
    _definition_of(jets)
    for name in ghosts.keys() - {"ghost_area", "seed", "n_jobs"}:
        raise InputError(f"there is no option {name!r}; those for ghosts are ghost_area, seed and n_jobs")
    batch, min_pt = jets.as_batch() if isinstance(jets, Jets) else jets, real_number("min_pt", min_pt, 0)
    rho = rho_of(batch.events, max_rapidity) if rho is None else checked_level("rho", rho, len(batch))
    areas, event = active_areas(batch, **ghosts), entry_of_rows(batch.offsets)
    pileup = rho[event, None] * areas.momenta
    subtracted = JetBatch(batch.events, batch.momenta - pileup, batch.counts, batch.labels, batch.history)
    subtracted.per_jet = batch.per_jet | {"area": areas.area, "rho": rho[event]}
    pt = subtracted.link(batch).pt
    left = np.flatnonzero((transverse_momentum(pileup) <= batch.pt) & (pt >= min_pt))
    subtracted = subtracted.take(left[np.lexsort((-pt[left], event[left]))])
    return subtracted[0] if isinstance(jets, Jets) else subtracted
