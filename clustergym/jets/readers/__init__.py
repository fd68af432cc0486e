"""Event files, told apart by their contents. Momenta come out in GeV."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.compression import open_plain
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.jets.events import Events, concatenate
from clustergym.jets.readers.hepmc import read_hepmc
from clustergym.jets.readers.lhe import read_lhe
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.readers.root import read_root
from clustergym.jets.readers.stored import read_npz, read_parquet
from clustergym.jets.readers.text import Line, batched, numbered_lines
from clustergym.jets.readers.top_tagging import read_top_tagging
from clustergym.jets.readers.track_columns import puppi_applied

_HEAD_LINES, _BATCH = 200, 500
_FOR_TABLES = "unit", "delimiter", "event_column", "energy_column"
_NO_TABLE = "this format, which sets its own unit and layout"


def read_events(path: PathLike | Iterable[PathLike], **reading: Any) -> Events:
    """Read HepMC 2 or 3, LHE, ROOT, FastJet text, CSV, Parquet, top-tagging HDF5, or our own files.

    Args:
        path: the file, or several to be read in turn. Its contents decide the format.
        reading: the fields of `EventOptions`: `collection`, `limit`, `unit`, `encoding`, `delimiter`,
            `event_column`, `energy_column`, `skip_bad_events` and `puppi`.

    Returns:
        Its events, with momenta in GeV. Of several files, `per_event["file"]` counts them from 0.

    Example:
        read_events("delphes.root", collection="tracks", limit=100)
    """
    return concatenate(list(stream_events(path, **reading)))


def stream_events(
    path: PathLike | Iterable[PathLike], batch_size: int = _BATCH, **reading: Any
) -> Iterator[Events]:
    """As `read_events`, in batches, for files larger than memory.

    Args:
        path: the file, or several to be read in turn.
        batch_size: the most events in a batch.
        reading: the fields of `EventOptions`.

    Returns:
        The batches, each read when it is asked for.

    Example:
        sum(len(batch) for batch in stream_events("huge.hepmc.zst"))
    """
    size, options = whole_number("batch_size", batch_size, 1), EventOptions.of(**reading)
    if isinstance(path, str | os.PathLike):
        return _stream(path, size, options)
    paths = list(path) if isinstance(path, Iterable) else []
    if not are_paths(paths):
        raise InputError(f"expected the path of a file, or a list of at least one, not {path!r:.100}")
    return _stream_files(paths, size, options)


def are_paths(source: Any) -> bool:
    """Whether this is a list of files."""
    is_list = isinstance(source, list | tuple) and len(source) > 0
    return is_list and all(isinstance(each, str | os.PathLike) for each in source)


def _shared_facts(paths: list[PathLike], options: EventOptions) -> dict[str, Any]:
    """A type for each of run, event and weight that any file has. A bad file is found before any work."""
    heads = [next(_stream(path, 1, replace(options, limit=1))).per_event for path in paths]
    kinds = {}
    for name in "run", "event", "weight":
        found = [head[name].dtype.kind for head in heads if name in head]
        if found:
            whole = name != "weight" and set(found) <= set("iu")
            kinds[name] = np.int64 if whole else np.float64 if set(found) <= set("iuf") else str
    return kinds


def _stream_files(paths: list[PathLike], size: int, options: EventOptions) -> Iterator[Events]:
    kinds, left = _shared_facts(paths, options), options.limit
    for index, path in enumerate(paths):
        for batch in _stream(path, size, replace(options, limit=left)):
            facts = batch.per_event
            lacking = {
                "run": np.zeros(len(batch), int),
                "event": batch.entries,
                "weight": np.ones(len(batch)),
            }
            for name, kind in kinds.items():
                facts[name] = facts.get(name, lacking[name]).astype(kind)
            facts |= {"entry": batch.entries, "file": np.full(len(batch), index)}
            left = None if left is None else left - len(batch) - batch.skipped
            yield batch
        if left == 0:
            return


def first_events(events: Events, count: int | None) -> Events:
    """The first `count` of these events, among which the skipped ones count. None is all."""
    if count is None or len(events) + events.skipped <= count:
        return events
    kept = events[events.entries < events.first_event + count] if events.skipped else events[:count]
    kept.first_event, kept.skipped = events.first_event, count - len(kept)
    return kept


def _pieces(events: Events, size: int) -> Iterator[Events]:
    if len(events) <= size:
        yield events
        return
    for start in range(0, len(events), size):
        piece = events[start : start + size]
        piece.first_event, piece.skipped = events.first_event + start, 0 if start else events.skipped
        yield piece


def _stream(path: PathLike, size: int, options: EventOptions) -> Iterator[Events]:
    seen, limit = 0, options.limit
    try:
        for batch in _read(Path(path), min(size, limit or size), options):
            batch.first_event = seen
            wanted = first_events(batch, None if limit is None else limit - seen)
            seen += len(wanted) + wanted.skipped
            yield from _pieces(puppi_applied(wanted) if options.puppi else wanted, size)
            if seen == limit:
                return
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not seen:
        raise InputError(f"{path}: there are no events in it")


def _read(path: Path, size: int, options: EventOptions) -> Iterator[Events]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic != b"root" and options.collection is not None:
        raise InputError("only ROOT files have collections")
    if magic in (b"root", b"PAR1"):
        options.refuse("a binary file", "delimiter")
        return (read_root if magic == b"root" else read_parquet)(path, size, options)
    if magic in (b"PK\x03\x04", b"\x89HDF"):
        options.refuse(_NO_TABLE, *_FOR_TABLES)
        if magic == b"\x89HDF":
            return read_top_tagging(path, size, options.skip_bad_events)
        return iter([read_npz(path, options.skip_bad_events)])
    lines: Iterator[Line] = numbered_lines(path, options.encoding)
    head = list(itertools.islice(lines, _HEAD_LINES))
    lines = itertools.chain(head, lines)
    for _, text in head:
        if re.match(
            r"HepMC::|E\s+-?\d+\s+-?\d|<(!--|(LesHouchesEvents|\?xml|init|event)\b)", text, re.IGNORECASE
        ):
            options.refuse(_NO_TABLE, *_FOR_TABLES)
            records = read_lhe(lines) if text.startswith("<") else read_hepmc(lines)
            return batched(records, size, options.skip_bad_events)
    return _read_table(path, size, options)


def _read_table(path: Path, size: int, options: EventOptions) -> Iterator[Events]:
    from clustergym.jets.readers.table import read_table  # Arrow is imported only to read a table

    with open_plain(path) as file:
        yield from read_table(file, size, options)
