"""Our own event files: Parquet, which is exact, and a compact NumPy archive, which rounds to 1 MeV.

Both hold the same flat columns. `counts` and `parton_counts` give each event's share of the columns of
particles and of partons; the names of per-event columns start with `event_`.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.ragged import offsets_of
from clustergym.core.running.tasks import counted
from clustergym.jets.events import MAX_PARTICLES, Events, screened
from clustergym.jets.kinematics import from_columns, no_momenta, pick_columns
from clustergym.jets.readers.flat_tables import BLOCK_ROWS, event_facts, events_of_blocks, final_state
from clustergym.jets.readers.options import EventOptions

VERSION = 1
VERSION_KEY = "clustergym_events_version"
#: No real events compress this well.
MAX_EXPANSION = 1000
AXES = ("px", "py", "pz", "E")
PARTON, EVENT = "parton_", "event_"


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a broken file into one InputError."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"it is cut short, damaged or not {kind} that holds events: {cause}") from error


def check_expansion(declared: int, stored: int) -> None:
    """Refuse a small file that declares a great deal of data, before making room for it."""
    if declared > MAX_EXPANSION * stored + 32 * MAX_PARTICLES:
        raise InputError(f"it declares {declared:,} bytes of data but stores only {stored:,}")


def _check_version(version: int) -> None:
    if version > VERSION:
        raise InputError(
            f"it has format version {version}, and this clustergym reads up to {VERSION}; upgrade it"
        )


def _from_flat(
    columns: dict[str, np.ndarray], first: int, unit: str | None = None, skip: bool = False
) -> Events:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): columns.pop(name) for name in list(columns) if name.startswith(prefix)
        }

    per_event, partons = under(EVENT), under(PARTON)
    picked, offsets = pick_columns(columns), offsets_of(columns.pop("counts", ()))
    if not picked:
        raise no_momenta(columns)
    if "pdg_id" in picked:
        columns["pdg_id"] = columns.pop(picked.pop("pdg_id"))
    momenta = from_columns({quantity: columns.pop(name) for quantity, name in picked.items()}, unit)
    truth = _from_flat(partons, first) if partons else None
    return screened(momenta, offsets, columns, per_event, truth, first_event=first, skip=skip)


def read_parquet(path: Path, size: int, options: EventOptions) -> Iterator[Events]:
    """Batches from a table of one event a row, whose list columns are the particles, or from a flat one."""
    from pyarrow import parquet

    with (
        damage_reported("Parquet"),
        parquet.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file,
    ):
        version = (file.schema_arrow.metadata or {}).get(VERSION_KEY.encode())
        _check_version(int(version or VERSION))
        for group in map(file.metadata.row_group, range(file.num_row_groups)):
            values = sum(group.column(at).num_values for at in range(group.num_columns))
            check_expansion(8 * values, path.stat().st_size)
        if not any(hasattr(field.type, "value_field") for field in file.schema_arrow):
            yield from events_of_blocks(map(_scalar_columns, _batches(file, BLOCK_ROWS)), options)
            return
        options.refuse("a table of one event a row", "event_column", "energy_column")
        if version:
            options.refuse("our own files, which are in GeV", "unit")
        first = 0
        for batch in _batches(file, size):
            events = _from_flat(
                dict(_flat_columns(batch, not version)), first, options.unit, options.skip_bad_events
            )
            status = None if version else events.per_particle.get("status")
            yield events if status is None else events.keep(final_state(status))
            first += len(batch)


def _batches(file: Any, size: int) -> Iterator[Any]:
    return counted(file.iter_batches(size, use_threads=False), "reading events", file.metadata.num_rows, len)


def _scalar_columns(batch: Any) -> dict[str, np.ndarray]:
    named = zip(batch.schema.names, batch.columns, strict=True)
    return {name: v.to_numpy(zero_copy_only=False) for name, v in named if not hasattr(v, "value_lengths")}


def _flat_columns(batch: Any, is_foreign: bool) -> Iterator[tuple[str, np.ndarray]]:
    sizes: dict[str, np.ndarray] = {}
    scalars = _scalar_columns(batch)
    facts = event_facts(scalars, np.arange(len(batch))) if is_foreign else {}
    for name, values in (scalars | facts).items():
        yield EVENT + name.removeprefix(EVENT), values.astype(str) if values.dtype == object else values
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name in scalars:
            continue
        counts, flat = column.value_lengths().fill_null(0).to_numpy(), column.flatten()
        key = PARTON + "counts" if name.startswith(PARTON) else "counts"
        if not np.array_equal(sizes.setdefault(key, counts), counts):
            raise InputError(f"the lists in {name} differ in length from those in the columns before it")
        records = (
            zip(flat.type.names, flat.flatten(), strict=True) if flat.type.num_fields else [(name, flat)]
        )
        yield from ((field, values.to_numpy(zero_copy_only=False)) for field, values in records)
    yield from sizes.items()


def _from_planes(planes: np.ndarray) -> np.ndarray:
    folded = np.ascontiguousarray(planes.T).view("<u4").ravel().astype(np.int64)
    return ((folded >> 1) ^ -(folded & 1)) / 1000


def read_npz(path: Path, skip_bad_events: bool = False) -> Events:
    """The events of our NumPy archive, which is loaded whole."""
    with damage_reported("a NumPy archive"), zipfile.ZipFile(path) as archive:
        if f"{VERSION_KEY}.npy" not in archive.namelist():
            raise InputError("it is a zip archive that clustergym did not write; save spreadsheets as CSV")
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        with np.load(path, allow_pickle=False) as stored:
            _check_version(int(stored[VERSION_KEY]))
            columns = {name: stored[name] for name in stored if name != VERSION_KEY}
        for name in [name for name in columns if name.endswith("_mev")]:
            columns[name.removesuffix("_mev")] = _from_planes(columns.pop(name))
        return _from_flat(columns, 0, skip=skip_bad_events)
