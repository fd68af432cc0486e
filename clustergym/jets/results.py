"""The jets of one event or of many, and how they are gathered from each particle's owner."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.core.errors import InputError, require
from clustergym.core.ragged import entry_of_rows, group, offsets_of
from clustergym.jets.definition import JetDefinition
from clustergym.jets.engine.min_tree import build_tree, clear_tree, lowest_item, set_key, tree_size
from clustergym.jets.engine.recombination import ENGINE, NO_JET, owners_into
from clustergym.jets.events import Events
from clustergym.jets.kinematics import directions, invariant_mass, pseudorapidity, transverse_momentum
from clustergym.jets.nested import Awkward, as_lists, as_records, with_own_constituents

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
    per_jet: dict[str, np.ndarray]
    definition: JetDefinition | None = None

    @property
    def pt(self) -> np.ndarray:
        """The transverse momentum."""
        return transverse_momentum(self.momenta)

    @property
    def mass(self) -> np.ndarray:
        """The invariant mass."""
        return invariant_mass(self.momenta)

    @property
    def rapidity(self) -> np.ndarray:
        """The rapidity, in which ΔR is measured."""
        return directions(self.momenta)[0]

    @property
    def eta(self) -> np.ndarray:
        """The pseudorapidity."""
        return pseudorapidity(self.momenta)

    @property
    def phi(self) -> np.ndarray:
        """The azimuth, from 0 to 2π as in FastJet."""
        return directions(self.momenta)[1]

    @property
    def z_g(self) -> np.ndarray:
        """After `soft_drop`, the softer branch's share of pT where it stopped."""
        return self._given_by("soft_drop", "z_g")

    @property
    def r_g(self) -> np.ndarray:
        """After `soft_drop`, the ΔR between the branches where it stopped."""
        return self._given_by("soft_drop", "r_g")

    @property
    def area(self) -> np.ndarray:
        """After `subtract_pileup`, the active area."""
        return self._given_by("subtract_pileup", "area")

    def _given_by(self, function: str, name: str) -> np.ndarray:
        if name not in self.per_jet:
            raise AttributeError(f"only the jets that {function} returns have {name}")
        return self.per_jet[name]


def _members(jet_of_row: np.ndarray, n_jets: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are in jets, jet by jet, and the jets' offsets among them."""
    inside = np.flatnonzero(jet_of_row >= 0)
    order, offsets = group(jet_of_row[inside], n_jets)
    return inside[order], offsets


def _split(members: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    return [members[start:end] for start, end in pairwise(offsets.tolist())]


class Jets(_JetTable):
    """One event's jets, hardest first, with their `pt`, `rapidity`, `eta`, `phi`, `mass` and `constituents`.

    Args:
        momenta: (n_jets, 4) of px, py, pz, E.
        labels: each particle's jet, or -1.
        history: the steps of the recombination, if there was one.

    Attributes:
        particles: the event.
        per_jet: further columns, such as `z_g` or `area`.
        original: after grooming or subtraction, the same jets before it, row for row.

    Example:
        cluster_jets(sample_events()[0], min_pt=20).constituents[0]
    """

    particles: np.ndarray | None = None
    original: "Jets | None" = None

    def __init__(self, momenta: np.ndarray, labels: np.ndarray, history: History | None = None) -> None:
        self.momenta, self.labels, self.history, self.per_jet = momenta, labels, history, {}

    def __len__(self) -> int:
        return len(self.momenta)

    def __repr__(self) -> str:
        return f"Jets({len(self)} jets of {len(self.labels)} particles)"

    @cached_property
    def constituents(self) -> list[np.ndarray]:
        """The indices of each jet's particles, rising."""
        return _split(*_members(self.labels, len(self)))

    def as_batch(self) -> "JetBatch":
        """These jets as a batch of one event, without their history."""
        if self.particles is None:
            raise InputError("these jets were made without their particles; take them from cluster_jets")
        event = Events(self.particles, offsets_of([len(self.particles)]))
        batch = JetBatch(event, self.momenta, np.array([len(self)]), self.labels, None)
        batch.per_jet, batch.definition = dict(self.per_jet), self.definition
        batch.original = None if self.original is None else self.original.as_batch()
        return batch

    def dendrogram(self, jet: int) -> np.ndarray:
        """A jet's merges as a SciPy linkage matrix of d_ij, whose leaf i is `constituents[jet][i]`."""
        if self.history is None:
            raise InputError("only jets straight from a recombination have a merge history; cones have none")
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
    """The jets of many events. `pt`, `mass` and the other columns of `Jets` run over all of them.

    `batch[i]` is event i's `Jets`, which start at row `offsets[i]`.

    Args:
        events: the particles.
        momenta: (n_jets, 4) of px, py, pz, E, event after event.
        counts: the number of jets in each event.
        labels: each particle's jet within its event, or -1.
        history: the steps of the recombination, if there was one.

    Attributes:
        per_jet: further columns, such as `z_g` or `area`. `write_jets` writes them, and any that you add.
        original: after grooming or subtraction, the same jets before it, row for row.

    Example:
        cluster_jets(sample_events(), min_pt=20).to_awkward()
    """

    original: "JetBatch | None" = None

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
        self.history, self.per_jet = history, {}

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Jets]:
        return (self[event] for event in range(len(self)))

    def __repr__(self) -> str:
        return f"JetBatch({len(self.momenta)} jets in {len(self)} events)"

    @overload
    def __getitem__(self, event: int) -> Jets: ...
    @overload
    def __getitem__(self, event: slice | Sequence[int] | np.ndarray) -> list[Jets]: ...
    def __getitem__(self, event: Any) -> Jets | list[Jets]:
        if not isinstance(event, Integral):
            return [self[index] for index in np.arange(len(self))[event]]
        rows, index, history = self.events.rows(int(event)), int(event) % len(self), None
        if self.history is not None:
            end = rows.start + np.count_nonzero(self.history.pseudojet[rows] != UNUSED_STEP)
            history = History(*(column[rows.start : end] for column in self.history))
        own = slice(self.offsets[index], self.offsets[index + 1])
        jets = Jets(self.momenta[own], self.labels[rows], history)
        jets.particles, jets.definition = self.events.momenta[rows], self.definition
        jets.per_jet = {name: values[own] for name, values in self.per_jet.items()}
        jets.original = None if self.original is None else self.original[index]
        return jets

    def jet_rows(self) -> np.ndarray:
        """Each particle's jet as a row of `momenta`, or -1."""
        return np.where(self.labels < 0, -1, self.labels + np.repeat(self.offsets[:-1], self.events.counts))

    def member_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Every jet's constituents end to end, as rows of `events.momenta`, and the jets' offsets."""
        return _members(self.jet_rows(), len(self.momenta))

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """Every jet's constituents end to end, as indices within their events, and the size of each jet."""
        rows, offsets = self.member_rows()
        sizes = np.diff(offsets)
        return rows - np.repeat(self.events.offsets[entry_of_rows(self.offsets)], sizes), sizes

    @cached_property
    def constituents(self) -> list[np.ndarray]:
        """For each jet of the batch, its particles' indices within its event."""
        members, sizes = self.members()
        return _split(members, offsets_of(sizes))

    def take(self, rows: np.ndarray) -> "JetBatch":
        """Only the jets in these rows of `momenta`, which may be in any order within an event."""
        event = entry_of_rows(self.offsets)[rows]
        counts = np.bincount(event, minlength=len(self))
        label_of = np.full(len(self.momenta) + 1, NO_JET, np.int32)  # the last is for particles in no jet
        label_of[rows] = np.arange(len(rows)) - offsets_of(counts)[event]
        taken = JetBatch(self.events, self.momenta[rows], counts, label_of[self.jet_rows()], self.history)
        taken.per_jet = {name: values[rows] for name, values in self.per_jet.items()}
        taken.definition = self.definition
        taken.original = None if self.original is None else self.original.take(rows)
        return taken

    def link(self, original: "JetBatch", rows: np.ndarray | None = None) -> "JetBatch":
        """Record that these jets were made from these rows of `original`; by default from all, in turn."""
        self.original = original if rows is None else original.take(rows)
        rows = np.arange(len(self.momenta)) if rows is None else rows
        self.per_jet["original_jet"] = rows - np.repeat(original.offsets[:-1], self.counts)
        return self

    def records(self, constituents: tuple[np.ndarray, np.ndarray]) -> Awkward:
        """Events of jets, with these values and offsets as their constituents."""
        fields = dict(zip(("px", "py", "pz", "E"), self.momenta.T.copy(), strict=True))
        fields |= {"constituents": as_lists(*constituents), **self.per_jet}
        return as_lists(as_records(fields, "Momentum4D"), self.offsets)

    def to_awkward(self, particles: Awkward | None = None) -> Awkward:
        """Events of jets with px, py, pz, E, `constituents` and `per_jet`, which `vector` treats as momenta.

        Args:
            particles: the awkward array that was clustered. The constituents are then its records, with all
                their fields, and its missing events stay missing. Without it they are indices.

        Example:
            cluster_jets(candidates).to_awkward(candidates).constituents.charge
        """
        awkward = require("awkward", "events")
        if particles is None:
            members, sizes = self.members()
            return self.records((members, offsets_of(sizes)))
        if not isinstance(particles, awkward.Array) or particles.ndim < 2:
            raise InputError("to_awkward takes the awkward array of events of particles that was clustered")
        if len(particles) > self.events.entries.max(initial=-1) and len(particles) != len(self):
            particles = particles[self.events.entries]  # some were skipped, or beyond the limit
        if not np.array_equal(awkward.fill_none(awkward.num(particles), 0), self.events.counts):
            raise InputError("these are not the particles that were clustered: the events' sizes differ")
        own = with_own_constituents(self.records(self.member_rows()), awkward.flatten(particles))
        return awkward.mask(own, ~awkward.is_none(particles)) if particles.layout.is_option else own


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
    events: Events,
    owners: np.ndarray,
    min_pt: float = 0.0,
    history: History | None = None,
    shares: np.ndarray | None = None,
) -> JetBatch:
    """Jets from each particle's owner: a number below its event's size that its jet shares, or -1.

    A jet's momentum is the sum of its particles' `shares`, which by default are their own momenta.
    """
    labels = np.array(owners, np.int32)
    if labels.shape != (len(events.momenta),):
        raise InputError(f"expected an owner for each of {len(events.momenta)} particles, not {labels.shape}")
    most = int(events.counts.max(initial=0))
    scratch = _Scratch(
        np.empty(most, np.int32), np.empty((most, 4)), np.empty(most, np.int32), np.empty(tree_size(most))
    )
    jets, counts = np.empty_like(events.momenta), np.empty(len(events), np.int64)
    shares = events.momenta if shares is None else shares
    _rank_jets(shares, events.offsets, labels, float(min_pt), scratch, jets, counts)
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
