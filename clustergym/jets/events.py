"""The ragged container of events, and the conversion of other libraries' arrays to it."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, overload

import numpy as np

from clustergym.core.errors import InputError
from clustergym.jets.kinematics import (
    fault_of,
    first_unphysical,
    from_columns,
    no_momenta,
    pick_columns,
    plain_name,
)

MAX_PARTICLES = 2_000_000
NEUTRINOS = (12, 14, 16)
SKIP_ADVICE = "skip_bad_events=True (--skip-bad-events) leaves out such events"


class UnphysicalError(InputError):
    """A row is no four-momentum."""


def offsets_of(counts: Any) -> np.ndarray:
    """Where each of these runs starts, and then where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def check_size(particles: int, place: str) -> None:
    """Refuse an event that is too large, before any room is made for it."""
    if particles > MAX_PARTICLES:
        raise InputError(f"{place} has {particles:,} particles; the limit is {MAX_PARTICLES:,} an event")


class Events:
    """Events of any sizes. `events[i]` is an (n, 4) array of px, py, pz, E in GeV.

    A slice, a mask or a list of indices gives `Events`. Event i is rows `offsets[i]:offsets[i + 1]` of
    `momenta`. Where the source has them, `per_particle` holds `pdg_id` and `collision` (0 for the hard
    scatter, else pile-up), `per_event` holds `label`, `weight`, and the source's own `event` and `run`
    numbers, and `partons` holds the hard process, with each parton's `pdg_id` and `parent` (an index in its
    event, or -1). `skipped` counts the events that `skip_bad_events` left out.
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
            event = int(np.searchsorted(self.offsets, row, "right")) - 1
            place = f"{self.name_of(event)}: particle {row - self.offsets[event]}"
            raise UnphysicalError(f"{place} {fault_of(self.momenta[row])}")

    def _check_shapes(self) -> None:
        if self.momenta.ndim != 2 or self.momenta.shape[1] != 4:
            raise InputError(f"momenta must be rows of px, py, pz, E, not of shape {self.momenta.shape}")
        offsets, rows = self.offsets, len(self.momenta)
        if (
            offsets.ndim != 1
            or not len(offsets)
            or offsets[0]
            or offsets[-1] != rows
            or (self.counts < 0).any()
        ):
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

    def rows(self, event: int) -> slice:
        """One event's rows of `momenta` and of the arrays in `per_particle`."""
        if not -len(self) <= event < len(self):
            raise IndexError(f"there is no event {event} among {len(self)}")
        event %= len(self)
        return slice(int(self.offsets[event]), int(self.offsets[event + 1]))

    def name_of(self, event: int) -> str:
        """An event as messages name it: by its place in its file, and by its own number if that differs."""
        place = self.first_event + event
        own = self.per_event["event"][event] if "event" in self.per_event else place
        if self.skipped or own == place:  # after a gap, only the number is known
            return f"event {own}"
        return f"event number {own}, counted from 0 as event {place}"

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
        counts = self.counts[which]
        offsets = offsets_of(counts)
        rows = np.repeat(self.offsets[:-1][which] - offsets[:-1], counts) + np.arange(offsets[-1])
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

    def without(self, bad: np.ndarray) -> "Events":
        """Leave out and count these events. The others keep their numbers, in `per_event["event"]`."""
        rest = self[~bad]
        rest.per_event.setdefault("event", self.first_event + np.flatnonzero(~bad))
        rest.first_event, rest.skipped = self.first_event, self.skipped + int(bad.sum())
        return rest

    def visible(self) -> "Events":
        """The same events without neutrinos, where PDG ids say which those are."""
        ids = self.per_particle.get("pdg_id")
        return self if ids is None else self.keep(~np.isin(np.abs(ids), NEUTRINOS))


def screened(
    momenta: np.ndarray, offsets: np.ndarray, *truth: Any, first_event: int = 0, skip: bool = False
) -> Events:
    """`Events` of a user's numbers. One with an unphysical particle is an error, or with `skip` is left out."""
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
    return Events(momenta, offsets, *truth, first_event=first_event).without(bad)


def concatenate(parts: Sequence[Events]) -> Events:
    """Join events end to end, keeping the truth that all the parts have."""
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


def as_events(source: Any) -> Events:
    """`Events` from a file's path, one event, or many: NumPy, awkward, vector, pyjet or pandas, or lists."""
    return convert(source)[0]


def convert(source: Any) -> tuple[Events, bool]:
    """`as_events`, and whether the source was one event rather than a batch."""
    if isinstance(source, Events):
        return source, False
    if isinstance(source, str | os.PathLike):
        from clustergym.jets.readers import read_events  # the readers build on this module

        return read_events(source), False
    try:
        momenta, counts, per_particle = _flatten(source)
    except InputError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cannot read particles from this {type(source).__name__}: {error}") from error
    offsets = np.array([0, len(momenta)]) if counts is None else offsets_of(counts)
    return Events(momenta, offsets, per_particle), counts is None


_Flat = tuple[np.ndarray, np.ndarray | None, dict[str, np.ndarray]]


def _flatten(source: Any) -> _Flat:
    """All momenta, the events' sizes (None for a single event), and any PDG ids."""
    if isinstance(getattr(source, "particles", None), np.ndarray):  # a jet graph
        source = source.particles
    names = _column_names(source)
    if names:
        return _flatten_named(source, names)
    if _is_awkward(source) and source.ndim == 3:
        awkward = sys.modules["awkward"]
        return _rows(awkward.to_numpy(awkward.flatten(source), allow_missing=False)), _sizes(source), {}
    if isinstance(source, list | tuple) and len(source):
        if hasattr(source[0], "px") and np.ndim(source[0].px) == 0 and not _is_awkward(source[0]):
            return _rows([_components(particle) for particle in source]), None, {}
        if not _is_particle(source[0]):
            return _flatten_each(source)
    array = np.asarray(source)
    if array.dtype == object and array.ndim == 1:
        return _flatten_each(list(array))
    if array.ndim == 3:
        return _rows(array.reshape(-1, array.shape[2])), np.full(len(array), array.shape[1]), {}
    return _rows(array), None, {}


def _is_awkward(source: Any) -> bool:
    return type(source).__module__ != "numpy" and hasattr(source, "layout") and "awkward" in sys.modules


def _is_particle(item: Any) -> bool:
    plain = isinstance(item, list | tuple | np.ndarray) and not _column_names(item)
    return np.isscalar(item) or (plain and len(item) > 0 and np.isscalar(item[0]))


def _components(particle: Any) -> list[float]:
    """From a vector object, whose components are attributes, or a FastJet one, where they are methods."""
    values = [getattr(particle, name) for name in ("px", "py", "pz", "e")]
    return [value() if callable(value) else value for value in values]


def _column_names(source: Any) -> list[str]:
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    names = source.fields if _is_awkward(source) else source.keys() if hasattr(source, "keys") else ()
    return [name for name in names if isinstance(name, str)]


def _rows(values: Any) -> np.ndarray:
    if np.iscomplexobj(values) or np.ma.is_masked(values):
        raise InputError("momenta must be real numbers, with none missing")
    array = np.asarray(values, np.float64)
    if array.shape != (0,) and (array.ndim != 2 or array.shape[1] != 4):
        raise InputError(f"an event must be rows of px, py, pz, E, not an array of shape {array.shape}")
    return array.reshape(-1, 4)


def _sizes(ragged: Any) -> np.ndarray:
    awkward = sys.modules["awkward"]
    return awkward.to_numpy(awkward.num(ragged, axis=1), allow_missing=False)


def _flatten_each(events: Sequence[Any]) -> _Flat:
    parts = []
    for index, event in enumerate(events):
        try:
            momenta, counts, per_particle = _flatten(event)
        except (TypeError, ValueError) as error:
            raise InputError(f"event {index}: {error}") from error
        if counts is not None:
            raise InputError(f"event {index} is itself a batch of events")
        parts.append((momenta, per_particle.get("pdg_id")))
    ids = [ids for _, ids in parts if ids is not None]
    per_particle = {"pdg_id": np.concatenate(ids)} if len(ids) == len(parts) else {}
    return (
        np.concatenate([part[0] for part in parts]),
        np.array([len(part[0]) for part in parts]),
        per_particle,
    )


def _flatten_named(source: Any, names: list[str]) -> _Flat:
    picked = pick_columns(names)
    if not picked:
        raise no_momenta(names)
    columns, sizes = {}, []
    for quantity, name in picked.items():
        column = source[name]
        if _is_awkward(column) and column.ndim == 2:
            awkward = sys.modules["awkward"]
            sizes.append(_sizes(column))
            column = awkward.to_numpy(awkward.flatten(column), allow_missing=False)
        column = np.asarray(column)
        if column.ndim == 2:
            sizes.append(np.full(len(column), column.shape[1]))
        elif column.ndim != 1:
            raise InputError(
                f"{name} has {column.ndim} dimensions; expected particles, or events of particles"
            )
        columns[quantity] = column.ravel()
    if len({len(column) for column in columns.values()}) > 1 or not all(
        np.array_equal(size, sizes[0]) for size in sizes
    ):
        raise InputError(f"the columns {', '.join(picked.values())} differ in length")
    per_particle = {"pdg_id": columns.pop("pdg_id").astype(np.int32)} if "pdg_id" in columns else {}
    numbers = [name for name in names if is_event_column(name)]
    if numbers and not sizes:  # a flat table of many events
        sizes.append(_run_lengths(np.asarray(source[numbers[0]]), numbers[0]))
    return from_columns(columns), sizes[0] if sizes else None, per_particle


def _run_lengths(numbers: np.ndarray, name: str) -> np.ndarray:
    starts = np.flatnonzero(np.r_[True, numbers[1:] != numbers[:-1]][: len(numbers)])
    if len(np.unique(numbers[starts])) < len(starts):
        raise InputError(f"the rows of an event must be together; sort the table by {name}")
    return np.diff(starts, append=len(numbers))


def is_event_column(name: str) -> bool:
    """Whether a column of a flat table says which event a row is in."""
    return (
        re.fullmatch(r"[in]?(ev|evt|event|entry)(id|idx|index|n|no|nr|num|number)?", plain_name(name))
        is not None
    )
