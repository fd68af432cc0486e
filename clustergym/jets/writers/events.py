"""Writing our own event files. `readers/stored.py` describes them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike, atomic_path, checked_ending
from clustergym.jets.events import Events, concatenate
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.readers.stored import AXES, EVENT, PARTON, VERSION, VERSION_KEY

SUFFIXES = (".parquet", ".npz")
_ROW_GROUP_BYTES = 2**24


def _groups(events: Events) -> list[tuple[str, Events]]:
    return [("", events)] if events.partons is None else [("", events), (PARTON, events.partons)]


def _to_table(events: Events) -> Any:
    import pyarrow as arrow

    columns = {EVENT + name: values for name, values in events.per_event.items()}
    for prefix, group in _groups(events):
        for name, values in (dict(zip(AXES, group.momenta.T, strict=True)) | group.per_particle).items():
            columns[prefix + name] = arrow.ListArray.from_arrays(group.offsets.astype(np.int32), values)
    return arrow.table(columns, metadata={VERSION_KEY: str(VERSION)})


def write_tables(tables: Iterable[Any], path: Path) -> None:
    """Stream Arrow tables into one Parquet file, in row groups small enough to be read back as a stream."""
    from pyarrow import parquet

    writer = None
    with ExitStack() as stack:
        for table in tables:
            if writer is None:
                options = {"compression": "zstd", "use_dictionary": False, "write_page_checksum": True}
                writer = stack.enter_context(parquet.ParquetWriter(path, table.schema, **options))
            writer.write_table(table, max(1, len(table) * _ROW_GROUP_BYTES // max(1, table.nbytes)))
    if writer is None:
        raise InputError("there is nothing to write")


def _to_planes(values: np.ndarray) -> np.ndarray:
    """Whole MeV, with the sign in the lowest bit and equal bytes side by side, which compresses well."""
    if np.abs(values).max(initial=0) >= 2**31 / 1000:
        raise InputError("a .npz file holds momenta up to 2 PeV; write Parquet instead")
    mev = np.rint(values * 1000).astype(np.int32)
    return np.ascontiguousarray(((mev << 1) ^ (mev >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T)


def _write_npz(batches: Iterable[Events], path: Path) -> None:
    events = concatenate(list(batches))
    events = events.keep(events.momenta[:, 3] >= 0.002)  # softer ones could round to rows of zeros
    columns: dict[str, Any] = {EVENT + name: values for name, values in events.per_event.items()}
    for prefix, group in _groups(events):
        real = dict(zip(AXES[:3], group.momenta.T, strict=False)) | {"mass": invariant_mass(group.momenta)}
        planes = {f"{name}_mev": _to_planes(values) for name, values in real.items()}
        columns |= {prefix + name: values for name, values in (planes | group.per_particle).items()}
        columns[prefix + "counts"] = group.counts
    columns[VERSION_KEY] = VERSION
    with path.open("wb") as file:
        np.savez_compressed(file, **columns)


def write_events(events: Any, path: PathLike) -> None:
    """Write events, or an iterator of batches of them, with their truth, as .parquet or .npz.

    Args:
        events: anything that `as_events` takes, or an iterator of such batches.
        path: the file, which appears only when it is complete.

    Example:
        write_events(stream_events("events.hepmc"), "events.parquet")
    """
    ending = checked_ending(path, "events", SUFFIXES)
    batches = map(as_events, events) if isinstance(events, Iterator) else [as_events(events)]
    with atomic_path(path) as scratch:
        if ending == ".npz":
            _write_npz(batches, scratch)
        else:
            write_tables(map(_to_table, batches), scratch)
