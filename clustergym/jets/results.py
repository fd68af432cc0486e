"""The jets of one event or of many, and how they are gathered from each particle's owner."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.core.errors import InputError, require
from clustergym.core.ragged import offsets_of
from clustergym.jets.engine.min_tree import build_tree, clear_tree, lowest_item, set_key, tree_size
from clustergym.jets.engine.recombination import ENGINE, NO_JET, owners_into
from clustergym.jets.events import Events
from clustergym.jets.kinematics import directions, invariant_mass, transverse_momentum

UNUSED_STEP = -1


class History(NamedTuple):
    """The steps taken. A pseudojet is named by its first particle; a partner of -1 is the beam."""

    pseudojet: np.ndarray
    partner: np.ndarray
    distance: np.ndarray


def blank_history(n_particles: int) -> History:
    """Room for the steps of a batch. An event's steps start at the row of its first particle."""
    return History(
        np.full(n_particles, UNUSED_STEP, np.int32), np.empty(n_particles, np.int32), np.empty(n_particles)
    )


class _JetTable:
    """What one event's jets and a batch's have in common: arrays with one entry a jet."""

    momenta: np.ndarray

    @property
    def pt(self) -> np.ndarray:
        return transverse_momentum(self.momenta)

    @property
    def mass(self) -> np.ndarray:
        return invariant_mass(self.momenta)

    @property
    def rapidity(self) -> np.ndarray:
        return directions(self.momenta)[0]

    @property
    def phi(self) -> np.ndarray:
        """The azimuth, from 0 to 2π as in FastJet."""
        return directions(self.momenta)[1]


def _group(labels: np.ndarray, n_jets: int) -> tuple[np.ndarray, np.ndarray]:
    """The particles that are in jets, jet by jet, and the size of each jet."""
    sizes = np.bincount(labels + 1, minlength=n_jets + 1)
    return np.argsort(labels, kind="stable")[sizes[0] :], sizes[1:]


class Jets(_JetTable):
    """One event's jets by falling pT. `momenta` is (n_jets, 4); `labels` gives each particle's jet, or -1."""

    def __init__(self, momenta: np.ndarray, labels: np.ndarray, history: History | None = None) -> None:
        self.momenta, self.labels, self.history = momenta, labels, history

    def __len__(self) -> int:
        return len(self.momenta)

    def __repr__(self) -> str:
        return f"Jets({len(self)} jets of {len(self.labels)} particles)"

    @cached_property
    def constituents(self) -> list[np.ndarray]:
        """The indices of each jet's particles, rising."""
        members, sizes = _group(self.labels, len(self))
        bounds = offsets_of(sizes).tolist()
        return [members[start:end] for start, end in pairwise(bounds)]

    def dendrogram(self, jet: int) -> np.ndarray:
        """A jet's merges as a SciPy linkage matrix of d_ij, whose leaf i is `constituents[jet][i]`."""
        if self.history is None:
            raise InputError("only the kt family has a merge history; cones have none")
        members = self.constituents[jet].tolist()
        nodes = {particle: (leaf, 1) for leaf, particle in enumerate(members)}
        rows: list[tuple[float, ...]] = []
        for kept, absorbed, height in zip(*(column.tolist() for column in self.history), strict=True):
            if absorbed in nodes:
                (left, left_size), (right, right_size) = nodes[kept], nodes.pop(absorbed)
                nodes[kept] = len(members) + len(rows), left_size + right_size
                rows.append((left, right, height, left_size + right_size))
        return np.array(rows, np.float64).reshape(-1, 4)


def record_jets(jets: Jets, start: int, owners: np.ndarray, history: History) -> None:
    """Write one event's jets into the arrays of a batch in which its particles begin at row `start`."""
    owners[start : start + len(jets.labels)] = jets.labels
    for column, steps in zip(history, jets.history or (), strict=True):
        column[start : start + len(steps)] = steps


class JetBatch(_JetTable):
    """The jets of many events. `batch[i]` is event i's `Jets`, from row `offsets[i]` of `momenta`."""

    def __init__(
        self,
        events: Events,
        momenta: np.ndarray,
        counts: np.ndarray,
        labels: np.ndarray,
        history: History | None,
    ) -> None:
        self.events, self.momenta, self.counts, self.labels = events, momenta, counts, labels
        self.offsets = offsets_of(counts)
        self.history = history

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Jets]:
        return (self[event] for event in range(len(self)))

    def __repr__(self) -> str:
        return f"JetBatch({len(self.momenta)} jets in {len(self)} events)"

    def __getitem__(self, event: Any) -> Any:
        if not isinstance(event, Integral):
            return [self[index] for index in np.arange(len(self))[event]]
        rows, index, history = self.events.rows(int(event)), int(event) % len(self), None
        if self.history is not None:
            end = rows.start + np.count_nonzero(self.history.pseudojet[rows] != UNUSED_STEP)
            history = History(*(column[rows.start : end] for column in self.history))
        return Jets(self.momenta[self.offsets[index] : self.offsets[index + 1]], self.labels[rows], history)

    def jet_rows(self) -> np.ndarray:
        """Each particle's jet as a row of `momenta`, or -1."""
        return np.where(self.labels < 0, -1, self.labels + np.repeat(self.offsets[:-1], self.events.counts))

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """Every jet's constituents end to end, as indices within their events, and the size of each jet."""
        rows, jet_sizes = _group(self.jet_rows(), len(self.momenta))
        return rows - np.repeat(self.events.offsets[:-1], self.events.counts)[rows], jet_sizes

    def to_awkward(self) -> Any:
        """Events of jets with px, py, pz, E and constituents, which `vector` treats as momenta."""
        awkward = require("awkward", "events")
        fields = dict(zip(("px", "py", "pz", "E"), self.momenta.T.copy(), strict=True))
        fields["constituents"] = awkward.unflatten(*self.members())
        return awkward.unflatten(awkward.zip(fields, depth_limit=1, with_name="Momentum4D"), self.counts)


class _Scratch(NamedTuple):
    """Room for ranking the jets of one event. A jet's place is its order of first appearance."""

    place: np.ndarray  # by owner
    sums: np.ndarray  # by place
    rank: np.ndarray  # by place
    queue: np.ndarray


@subroutine
def _sum_jets(momenta: np.ndarray, labels: np.ndarray, place: np.ndarray, sums: np.ndarray) -> int:
    """Replace each owner in `labels` by its place, add up the momenta there, and count the places."""
    places = 0
    for particle in range(len(labels)):
        place[particle] = NO_JET
        for axis in range(4):
            sums[particle, axis] = 0.0
    for particle in range(len(labels)):
        owner = labels[particle]
        if not 0 <= owner < len(labels):
            labels[particle] = NO_JET
            continue
        unseen = place[owner] == NO_JET
        labels[particle] = place[owner] = at = places if unseen else place[owner]
        places += unseen
        for axis in range(4):
            sums[at, axis] += momenta[particle, axis]
    return places


@lean_kernel
def _rank_jets(
    momenta: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    min_pt: float,
    scratch: _Scratch,
    jets: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write each event's jets by falling pT, and replace each owner in `labels` by its jet's rank."""
    place, sums, rank, queue = scratch
    written = 0
    for event in range(len(counts)):
        own = labels[offsets[event] : offsets[event + 1]]
        places = _sum_jets(momenta[offsets[event] : offsets[event + 1]], own, place, sums)
        leaves, count = clear_tree(queue, places), 0
        for at in range(places):
            rank[at], pt = NO_JET, math.sqrt(sums[at, 0] ** 2 + sums[at, 1] ** 2)
            queue[leaves + at] = -pt if pt >= min_pt else np.inf
        build_tree(queue, leaves)
        while queue[1] < np.inf:
            at = lowest_item(queue, leaves)
            set_key(queue, leaves, at, np.inf)
            for axis in range(4):
                jets[written + count, axis] = sums[at, axis]
            rank[at] = count
            count += 1
        for particle in range(len(own)):
            own[particle] = NO_JET if own[particle] == NO_JET else rank[own[particle]]
        counts[event] = count
        written += count


def gather(
    events: Events, owners: np.ndarray, min_pt: float = 0.0, history: History | None = None
) -> JetBatch:
    """Jets from each particle's owner: a number below its event's size that its jet shares, or -1."""
    labels = np.array(owners, np.int32)
    if labels.shape != (len(events.momenta),):
        raise InputError(f"expected an owner for each of {len(events.momenta)} particles, not {labels.shape}")
    most = int(events.counts.max(initial=0))
    scratch = _Scratch(
        np.empty(most, np.int32), np.empty((most, 4)), np.empty(most, np.int32), np.empty(tree_size(most))
    )
    jets, counts = np.empty_like(events.momenta), np.empty(len(events), np.int64)
    _rank_jets(events.momenta, events.offsets, labels, float(min_pt), scratch, jets, counts)
    jets.resize((counts.sum(), 4), refcheck=False)  # gives back the unused room without a copy
    return JetBatch(events, jets, counts, labels, history)


def jets_of(state: np.ndarray, particles: np.ndarray, *, current: bool = False) -> Jets:
    """The jets that an engine has finished on these particles, and with `current` its pseudojets too."""
    engine = ENGINE.views(state)
    owners = np.empty(engine.head["particles"], np.int32)
    owners_into(state, True, current, owners)
    jets = gather(Events(particles, np.array([0, len(particles)])), owners)[0]
    steps = engine.step_pseudojet, engine.step_partner, engine.step_distance
    jets.history = History(*(column[: engine.head["steps"]].copy() for column in steps))
    return jets
