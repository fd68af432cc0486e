"""What the readers of text share: lines from a possibly compressed file, and batches from single events."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.compression import open_plain
from clustergym.core.errors import InputError
from clustergym.core.files import ENCODING_ADVICE
from clustergym.core.ragged import offsets_of
from clustergym.jets.events import Events, screened

Line = tuple[int, str]
MAX_LINE = 2**20
#: A batch of large events ends early, so that its memory is bounded too.
BATCH_PARTICLES = 500_000


class Record(NamedTuple):
    """One event as a parser found it."""

    momenta: np.ndarray
    per_particle: dict[str, Any]
    per_event: dict[str, Any]


def numbered_lines(path: Path, encoding: str) -> Iterator[Line]:
    """Each line that is not blank, stripped of spaces, with its number."""
    try:
        with io.TextIOWrapper(open_plain(path), encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"line {number} is longer than the limit of {MAX_LINE:,} characters")
                if not line.isspace():
                    yield number, line.strip(" \n")
    except UnicodeError as error:
        raise InputError(f"it cannot be read as {encoding} text ({error}); {ENCODING_ADVICE}") from error


def bad_line(number: int, text: str, expected: str) -> InputError:
    """The error for a line that is not what its format needs."""
    return InputError(f"line {number} is cut short or malformed: expected {expected}, found {text[:120]!r}")


def particle_id(text: str) -> int:
    """A PDG id, or a ValueError."""
    value = int(text)
    if abs(value) >= 2**31:
        raise ValueError(text)
    return value


def batched(records: Iterable[Record], size: int, skip_bad_events: bool = False) -> Iterator[Events]:
    """Group single events into `Events` of at most `size`."""
    held: list[Record] = []
    first = particles = 0
    for record in records:
        held.append(record)
        particles += len(record.momenta)
        if len(held) == size or particles >= BATCH_PARTICLES:
            yield _joined(held, first, skip_bad_events)
            held, first, particles = [], first + len(held), 0
    if held:
        yield _joined(held, first, skip_bad_events)


def _joined(records: list[Record], first: int, skip: bool) -> Events:
    per_particle = {
        name: np.concatenate([np.asarray(record.per_particle[name], np.int32) for record in records])
        for name in records[0].per_particle
    }
    per_event = {
        name: np.array([record.per_event[name] for record in records]) for name in records[0].per_event
    }
    momenta = np.concatenate([record.momenta for record in records])
    offsets = offsets_of([len(record.momenta) for record in records])
    return screened(momenta, offsets, per_particle, per_event, first_event=first, skip=skip)
