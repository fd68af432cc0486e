"""The ragged container of events."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, overload

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.core.ragged import are_offsets, gather, offsets_of
from clustergym.jets.kinematics import fault_of, first_unphysical

MAX_PARTICLES = 2_000_000
NEUTRINOS = (12, 14, 16)
#: The values of `per_particle["vertex"]`.
PRIMARY, UNTRACKED, OTHER = 1, 0, -1
#: The plain names of a column that says which event a row is in.
EVENT_COLUMN = r"[in]?(ev|evt|event|entry)(id|idx|index|n|no|nr|num|number)?"
SKIP_ADVICE = "skip_bad_events=True (--skip-bad-events) leaves out such events"


class UnphysicalError(InputError):
    """A row is no four-momentum."""


def check_size(particles: int, place: str) -> None:
    """Refuse an event that is too large, before any room is made for it."""
    if particles > MAX_PARTICLES:
        raise InputError(f"{place} has {particles:,} particles; the limit is {MAX_PARTICLES:,} an event")


class Events:
    """Events of any sizes. `events[i]` is an (n, 4) array of px, py, pz, E in GeV.

    A slice, a mask or a list of indices gives `Events`. Event i is rows `offsets[i]:offsets[i + 1]` of
    `momenta`. Where the source has them, `per_particle` holds `pdg_id`, `collision` (0 for the hard
    scatter, else pile-up) and `vertex` (1 for a track from the primary vertex, -1 for one from another, else
    0), `per_event` holds `label`, `weight`, and the source's own `event` and `run`
    numbers, and `partons` holds the hard process, with each parton's `pdg_id` and `parent` (an index in its
    event, or -1). `skipped` counts the events that `skip_bad_events` left out.

    Args:
        momenta: every particle's px, py, pz, E. Rows of zeros are padding.
        offsets: where each event starts, and then where the last one ends.
        per_particle: columns with a value for each particle.
        per_event: columns with a value for each event.
        partons: the hard process of each event.
        first_event: the place of the first event in its file.

    Example:
        Events(np.array([[3.0, 0, 4, 5], [0, 2, 0, 2]]), [0, 1, 2])[1]
    """

    def __init__(
        self,
        momenta: np.ndarray,
        offsets: np.ndarray,
        per_particle: Mapping[str, np.ndarray] | None = None,
        per_event: Mapping[str, np.ndarray] | None = None,
        partons: "Events | None" = None,
        *,
        first_event: int = 0,
    ) -> None:
        self.momenta = np.require(momenta, np.float64, ["C", "W", "A", "E"])
        self.offsets = np.array(offsets, np.int64)
        self.per_particle = {name: np.asarray(values) for name, values in (per_particle or {}).items()}
        self.per_event = {name: np.asarray(values) for name, values in (per_event or {}).items()}
        self.partons = partons
        self.first_event = first_event  # in its file, for messages
        self.skipped = 0
        self._check_shapes()
        row = first_unphysical(self.momenta)
        if row >= 0:
            raise UnphysicalError(f"{self.name_of_row(row)} {fault_of(self.momenta[row])}")

    def _check_shapes(self) -> None:
        if self.momenta.ndim != 2 or self.momenta.shape[1] != 4:
            raise InputError(f"momenta must be rows of px, py, pz, E, not of shape {self.momenta.shape}")
        if not are_offsets(self.offsets, rows := len(self.momenta)):
            raise InputError(f"offsets must rise from 0 to the number of particles, {rows}")
        if rows > MAX_PARTICLES:
            check_size(self.counts.max(), f"event {self.counts.argmax()}")
        for columns, length in (self.per_particle, rows), (self.per_event, len(self)):
            for name, values in columns.items():
                if values.shape != (length,):
                    raise InputError(f"{name} must have {length} values, not the shape {values.shape}")
        if self.partons is not None and len(self.partons) != len(self):
            raise InputError(f"there are partons for {len(self.partons)} events, not {len(self)}")

    @property
    def counts(self) -> np.ndarray:
        """The number of particles in each event."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def entries(self) -> np.ndarray:
        """Each event's place in its file, from 0."""
        return self.per_event.get("entry", self.first_event + np.arange(len(self)))

    def rows(self, event: int) -> slice:
        """One event's rows of `momenta` and of the arrays in `per_particle`."""
        if not -len(self) <= event < len(self):
            raise IndexError(f"there is no event {event} among {len(self)}")
        event %= len(self)
        return slice(int(self.offsets[event]), int(self.offsets[event + 1]))

    def name_of(self, event: int) -> str:
        """An event as messages name it: by its place in its file, and by its own number if that differs."""
        place = self.entries[event]
        own = self.per_event["event"][event] if "event" in self.per_event else place
        file = f"file {self.per_event['file'][event]}, " if "file" in self.per_event else ""
        if own == place:
            return f"{file}event {own}"
        return f"{file}event number {own}, counted from 0 as event {place}"

    def name_of_row(self, row: int) -> str:
        """A particle as messages name it."""
        event = int(np.searchsorted(self.offsets, row, "right")) - 1
        return f"{self.name_of(event)}: particle {row - self.offsets[event]}"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[event] for event in range(len(self)))

    def __repr__(self) -> str:
        return f"Events({len(self)} events, {len(self.momenta)} particles)"

    @overload
    def __getitem__(self, which: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, which: slice | Sequence[int] | np.ndarray) -> "Events": ...
    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, Integral):
            return self.momenta[self.rows(int(which))]
        rows, offsets = gather(self.offsets, which)
        per_event = {name: values[which] for name, values in self.per_event.items()}
        return self._with_rows(
            rows, offsets, per_event, None if self.partons is None else self.partons[which]
        )

    def _with_rows(self, rows: np.ndarray, offsets: np.ndarray, per_event: Any, partons: Any) -> "Events":
        per_particle = {name: values[rows] for name, values in self.per_particle.items()}
        return Events(self.momenta[rows], offsets, per_particle, per_event, partons)

    def keep(self, mask: np.ndarray) -> "Events":
        """The same events with only the particles for which `mask`, one flag a row, is true."""
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (len(self.momenta),):
            raise InputError(f"the mask must hold one bool for each of the {len(self.momenta)} particles")
        kept = self._with_rows(mask, offsets_of(mask)[self.offsets], self.per_event, self.partons)
        kept.first_event, kept.skipped = self.first_event, self.skipped
        return kept

    def changed(self, momenta: np.ndarray | None = None, **per_particle: np.ndarray) -> "Events":
        """The same events with other momenta, row for row, or with more columns in `per_particle`."""
        momenta, columns = self.momenta if momenta is None else momenta, self.per_particle | per_particle
        changed = Events(momenta, self.offsets, columns, self.per_event, self.partons)
        changed.first_event, changed.skipped = self.first_event, self.skipped
        return changed

    def without(self, bad: np.ndarray) -> "Events":
        """Leave out and count these events. The others keep their places, in `per_event["entry"]`."""
        rest = self[~bad]
        rest.per_event["entry"] = self.entries[~bad]
        rest.first_event, rest.skipped = self.first_event, self.skipped + int(bad.sum())
        return rest

    def neutrinos(self) -> np.ndarray:
        """For each particle, whether its PDG id says that it is a neutrino."""
        return np.isin(np.abs(self.per_particle.get("pdg_id", np.zeros(len(self.momenta)))), NEUTRINOS)

    def visible(self) -> "Events":
        """The same events without neutrinos, where PDG ids say which those are."""
        return self.keep(~self.neutrinos()) if "pdg_id" in self.per_particle else self


def totals(events: Events, kept: np.ndarray | None = None) -> np.ndarray:
    """Each event's four-momentum, of the rows that are `kept`."""
    sums = np.zeros((len(events), 4))
    kept = np.ones(len(events.momenta), bool) if kept is None else kept
    _add_up(events.momenta, events.offsets, kept, sums)
    return sums


@lean_kernel
def _add_up(momenta: np.ndarray, offsets: np.ndarray, kept: np.ndarray, sums: np.ndarray) -> None:
    for event in range(len(sums)):
        px = py = pz = energy = 0.0
        for row in range(offsets[event], offsets[event + 1]):
            if kept[row]:
                px, py, pz = px + momenta[row, 0], py + momenta[row, 1], pz + momenta[row, 2]
                energy += momenta[row, 3]
        sums[event, 0], sums[event, 1], sums[event, 2], sums[event, 3] = px, py, pz, energy


def screened(
    momenta: np.ndarray, offsets: np.ndarray, *truth: Any, first_event: int = 0, skip: bool = False
) -> Events:
    """`Events` from outside. One with an unphysical particle is an error, or with `skip` is left out."""
    if not skip:
        try:
            return Events(momenta, offsets, *truth, first_event=first_event)
        except UnphysicalError as error:
            raise InputError(f"{error}; {SKIP_ADVICE}") from None
    momenta, bad, start = np.array(momenta, np.float64, order="C"), np.zeros(len(offsets) - 1, bool), 0
    while (row := first_unphysical(momenta[start:])) >= 0:
        event = np.searchsorted(offsets, start + row, "right") - 1
        bad[event], start = True, offsets[event + 1]
        momenta[offsets[event] : start] = 0
    events = Events(momenta, offsets, *truth, first_event=first_event)
    events.per_event.pop("entry", None)  # a stored one is a place in another file
    return events.without(bad)


def concatenate(parts: Sequence[Events]) -> Events:
    """Join events end to end.

    Args:
        parts: the events to join.

    Returns:
        All of them, with the truth that all the parts have.

    Example:
        concatenate([sample_events("qcd"), sample_events("tt")])
    """
    if len(parts) <= 1:
        return parts[0] if parts else Events(np.empty((0, 4)), np.zeros(1))

    def joined(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        return {name: np.concatenate([table[name] for table in tables]) for name in shared}

    partons = [part.partons for part in parts if part.partons is not None]
    whole = Events(
        np.concatenate([part.momenta for part in parts]),
        offsets_of(np.concatenate([part.counts for part in parts])),
        joined([part.per_particle for part in parts]),
        joined([part.per_event for part in parts]),
        concatenate(partons) if len(partons) == len(parts) else None,
    )
    whole.skipped = sum(part.skipped for part in parts)
    return whole
