"""Event files, told apart by their contents. Momenta come out in GeV."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.jets.events import Events, concatenate
from clustergym.jets.kinematics import gev_per
from clustergym.jets.readers.hepmc import read_hepmc
from clustergym.jets.readers.lhe import read_lhe
from clustergym.jets.readers.root import read_root
from clustergym.jets.readers.table import read_table
from clustergym.jets.readers.text import Line, batched, numbered_lines
from clustergym.jets.readers.top_tagging import read_top_tagging
from clustergym.jets.storage import read_npz, read_parquet

_HEAD_LINES = 200


def read_events(
    path: PathLike,
    *,
    collection: str | None = None,
    limit: int | None = None,
    unit: str | None = None,
    encoding: str = "utf-8-sig",
) -> Events:
    """Read HepMC 2 or 3, LHE, Delphes or PFNano ROOT, FastJet text, CSV, top-tagging HDF5, or our own files.

    Args:
        collection: in a ROOT file, "towers" (the default), "tracks", "particles", "eflow" or a branch.
        limit: read only this many events.
        unit: "MeV", "GeV" or "TeV", for a table that does not name its own. The default is GeV.
        encoding: of a text file.
    """
    return concatenate(
        list(stream_events(path, collection=collection, limit=limit, unit=unit, encoding=encoding))
    )


def stream_events(
    path: PathLike,
    batch_size: int = 500,
    *,
    collection: str | None = None,
    limit: int | None = None,
    unit: str | None = None,
    encoding: str = "utf-8-sig",
) -> Iterator[Events]:
    """As `read_events`, in batches of at most `batch_size` events, for files larger than memory."""
    wanted = None if limit is None else whole_number("limit", limit, 1)
    size = min(whole_number("batch_size", batch_size, 1), wanted or batch_size)
    seen = 0
    try:
        for batch in _read(Path(path), size, collection, unit, encoding):
            if wanted is not None and seen + len(batch) > wanted:
                batch = batch[: wanted - seen]
            batch.first_event = seen
            seen += len(batch)
            yield batch
            if seen == wanted:
                return
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not seen:
        raise InputError(f"{path}: there are no events in it")


def _read(path: Path, size: int, collection: str | None, unit: str | None, encoding: str) -> Iterator[Events]:
    with path.open("rb") as file:
        magic = file.read(4)
    binary = {b"PAR1": read_parquet, b"PK\x03\x04": read_npz, b"\x89HDF": read_top_tagging}.get(magic)
    if collection is not None and magic != b"root":
        raise InputError("only ROOT files have collections")
    if magic == b"root" or binary:
        _refuse_unit(unit)
        return binary(path, size) if binary else read_root(path, size, collection)
    lines: Iterator[Line] = numbered_lines(path, encoding)
    head = list(itertools.islice(lines, _HEAD_LINES))
    lines = itertools.chain(head, lines)
    for _, text in head:
        if re.match(r"HepMC::|E\s+\d+\s+-?\d|<(LesHouchesEvents|\?xml|init|event)\b", text, re.IGNORECASE):
            _refuse_unit(unit)
            return batched(read_lhe(lines) if text.startswith("<") else read_hepmc(lines), size)
    return batched(read_table(lines, None if unit is None else gev_per(unit)), size)


def _refuse_unit(unit: str | None) -> None:
    if unit is not None:
        raise InputError("the unit option is for tables; this format sets its own unit")
