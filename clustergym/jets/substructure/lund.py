"""A jet's primary declusterings: undo Cambridge/Aachen's merges, and follow the harder branch."""

import math
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.ragged import offsets_of
from clustergym.jets.algorithms.exact import recombine
from clustergym.jets.definition import JetDefinition
from clustergym.jets.engine.recombination import MAX_RADIUS
from clustergym.jets.events import Events
from clustergym.jets.inputs import for_each_list
from clustergym.jets.kinematics import TWO_PI, direction, invariant_mass
from clustergym.jets.nested import Awkward, as_lists, as_records
from clustergym.jets.results import History
from clustergym.jets.substructure.sources import Plain, constituents_of, nested_constituents, on_threads

_CAMBRIDGE = JetDefinition("cambridge", MAX_RADIUS)


class Spine(NamedTuple):
    """Each jet's declusterings, and then one more row for the particle that is left, with a z of 0."""

    counts: np.ndarray  # of each jet's rows
    depth: np.ndarray  # by particle: the last of its jet's rows that holds it, or -1
    momenta: np.ndarray  # the rest by row: of both branches together
    z: np.ndarray
    softer_pt: np.ndarray
    along: np.ndarray  # from the harder branch to the softer, in rapidity
    around: np.ndarray  # and in azimuth

    @property
    def delta(self) -> np.ndarray:
        return np.sqrt(self.along**2 + self.around**2)


class _Tree(NamedTuple):
    """Room for one jet's nodes: its particles, and then its merges in order."""

    momenta: np.ndarray
    children: np.ndarray
    node_of: np.ndarray  # by pseudojet
    depth: np.ndarray


@inlined
def _pt2(momenta: np.ndarray, node: int) -> float:
    return momenta[node, 0] ** 2 + momenta[node, 1] ** 2


@subroutine
def _grow(particles: np.ndarray, kept: np.ndarray, absorbed: np.ndarray, tree: _Tree) -> tuple[int, int]:
    """Replay the merges. Returns the number of nodes, and the root, which is -1 for an empty jet."""
    nodes, root = len(particles), -1
    for node in range(nodes):
        tree.node_of[node] = node
        for axis in range(4):
            tree.momenta[node, axis] = particles[node, axis]
    for step in range(len(kept)):
        if kept[step] < 0:
            break
        a = tree.node_of[np.uint64(kept[step])]
        if absorbed[step] < 0:  # only particles along the beam stay apart from the rest
            root = int(a) if root < 0 or _pt2(tree.momenta, a) > _pt2(tree.momenta, root) else root
            continue
        b, merged = tree.node_of[np.uint64(absorbed[step])], np.uint64(nodes)
        for axis in range(4):
            tree.momenta[merged, axis] = tree.momenta[a, axis] + tree.momenta[b, axis]
        tree.children[merged, 0], tree.children[merged, 1] = a, b
        tree.node_of[np.uint64(kept[step])] = nodes
        nodes += 1
    return nodes, root


@subroutine
def _descend(tree: _Tree, leaves: int, node: int, spine: Spine, first: int) -> int:
    """Write the rows from `node` down, mark each softer branch with its row, and count the rows."""
    p, row = tree.momenta, first
    while True:
        for axis in range(4):
            spine.momenta[row, axis] = p[node, axis] if node >= 0 else 0.0
        if node < leaves:
            spine.z[row] = spine.softer_pt[row] = spine.along[row] = spine.around[row] = 0.0
            if node >= 0:
                tree.depth[node] = row - first
            return row - first + 1
        hard, soft = int(tree.children[node, 0]), int(tree.children[node, 1])
        if _pt2(p, hard) < _pt2(p, soft):
            hard, soft = soft, hard
        start = direction(p[hard, 0], p[hard, 1], p[hard, 2], p[hard, 3])
        end = direction(p[soft, 0], p[soft, 1], p[soft, 2], p[soft, 3])
        around, pt = end[1] - start[1], math.sqrt(_pt2(p, soft))
        spine.along[row] = end[0] - start[0]
        spine.around[row] = around - TWO_PI * (around > math.pi) + TWO_PI * (around < -math.pi)
        spine.softer_pt[row], spine.z[row] = pt, pt / (pt + math.sqrt(_pt2(p, hard)))
        tree.depth[soft], node, row = row - first, hard, row + 1


@lean_kernel
def _fill_spine(momenta: np.ndarray, offsets: np.ndarray, history: History, tree: _Tree, spine: Spine) -> int:
    rows = 0
    for jet in range(len(offsets) - 1):
        start, end = offsets[jet], offsets[jet + 1]
        nodes, root = _grow(
            momenta[start:end], history.pseudojet[start:end], history.partner[start:end], tree
        )
        for node in range(nodes):
            tree.depth[node] = -1
        spine.counts[jet] = _descend(tree, end - start, root, spine, np.int64(rows))
        rows += spine.counts[jet]
        for node in range(nodes - 1, end - start - 1, -1):
            if tree.depth[node] >= 0:
                tree.depth[tree.children[node, 0]] = tree.depth[tree.children[node, 1]] = tree.depth[node]
        for particle in range(end - start):
            spine.depth[start + particle] = tree.depth[particle]
    return rows


def _spine(momenta: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    nodes, room = 2 * int(np.diff(offsets).max(initial=0)), len(momenta) + len(offsets)
    tree = _Tree(
        np.empty((nodes, 4)),
        np.empty((nodes, 2), np.int64),
        np.empty(nodes, np.int64),
        np.empty(nodes, np.int32),
    )
    counts, depth = np.empty(len(offsets) - 1, np.int64), np.empty(len(momenta), np.int32)
    spine = Spine(counts, depth, np.empty((room, 4)), *(np.empty(room) for _ in range(4)))
    rows = _fill_spine(momenta, offsets, recombine(momenta, offsets, _CAMBRIDGE).history, tree, spine)
    return counts, depth, *(column[:rows] for column in spine[2:])


def spine_of(jets: Events, n_jobs: int = 1) -> Spine:
    """The declusterings of jets that are one an event."""
    return Spine(*on_threads(_spine, jets, n_jobs))


@dataclass(frozen=True, eq=False)
class Declusterings:
    """Points of the Lund plane, jet after jet, each jet's from its last merge inwards. `[i]` picks a jet.

    Args:
        delta: the ΔR between the two branches.
        kt: the softer one's pT times `delta`.
        z: its share of their summed pT.
        mass: of both together.
        psi: its angle around the harder one, atan2(Δy, Δφ).
        offsets: jet i has the rows `offsets[i]:offsets[i + 1]`.

    Example:
        lund_declusterings(jets)[0].kt
    """

    delta: np.ndarray
    kt: np.ndarray
    z: np.ndarray
    mass: np.ndarray
    psi: np.ndarray
    offsets: np.ndarray

    def _columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)[:-1]}

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, jet: int) -> "Declusterings":
        start, end = self.offsets[:-1][jet], self.offsets[1:][jet]
        own = {name: values[start:end] for name, values in self._columns().items()}
        return Declusterings(**own, offsets=offsets_of([end - start]))

    def to_awkward(self) -> Awkward:
        """A list of records for each jet."""
        return as_lists(as_records(self._columns()), self.offsets)


def _declusterings(n_jobs: int, jets: Events) -> Declusterings:
    spine = spine_of(jets, n_jobs)
    splits = np.ones(len(spine.z), bool)
    splits[np.cumsum(spine.counts) - 1] = False
    delta, mass, psi = spine.delta, invariant_mass(spine.momenta), np.arctan2(spine.along, spine.around)
    kt = spine.softer_pt * delta
    return Declusterings(
        delta[splits], kt[splits], spine.z[splits], mass[splits], psi[splits], offsets_of(spine.counts - 1)
    )


def _as_records(n_jobs: int, jets: Events) -> Awkward:
    return _declusterings(n_jobs, jets).to_awkward()


@overload
def lund_declusterings(jets: Plain, *, n_jobs: int = ..., **reading: Any) -> Declusterings: ...
@overload
def lund_declusterings(jets: Awkward, *, n_jobs: int = ..., **reading: Any) -> Awkward: ...
def lund_declusterings(jets: Any, *, n_jobs: int = 1, **reading: Any) -> Declusterings | Awkward:
    """The primary Lund plane: recluster with Cambridge/Aachen, and undo the merges along the harder branch.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        `Declusterings`. An awkward or dask-awkward array gives one of its own kind and shape, with a list of
        records of the same columns for each jet.

    Example:
        lund = lund_declusterings(jets)
        np.histogram2d(np.log(0.8 / lund.delta), np.log(lund.kt))
    """
    if (nested := nested_constituents(jets)) is not None:
        return for_each_list(nested, partial(_as_records, n_jobs), reading)
    return _declusterings(n_jobs, constituents_of(jets, reading))
