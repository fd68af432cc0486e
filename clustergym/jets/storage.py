"""Our own event files: Parquet, which is exact, and a compact NumPy archive, which rounds to 1 MeV.

Both hold the same flat columns. `counts` and `parton_counts` give each event's share of the columns of
particles and of partons; the names of per-event columns start with `event_`.
"""

import functools
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.core.files import PathLike, atomic_path
from clustergym.jets.events import MAX_PARTICLES, Events, concatenate, offsets_of, screened
from clustergym.jets.flat_tables import BLOCK_ROWS, event_facts, events_of_blocks, final_state
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import from_columns, invariant_mass, no_momenta, pick_columns

if TYPE_CHECKING:
    from clustergym.jets.readers.options import EventOptions

VERSION = 1
VERSION_KEY = "clustergym_events_version"
SUFFIXES = (".parquet", ".npz")
#: No real events compress this well.
MAX_EXPANSION = 1000
_AXES = ("px", "py", "pz", "E")
_PARTON, _EVENT = "parton_", "event_"
_ROW_GROUP_BYTES = 2**24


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


def _groups(events: Events) -> list[tuple[str, Events]]:
    return [("", events)] if events.partons is None else [("", events), (_PARTON, events.partons)]


def _from_flat(
    columns: dict[str, np.ndarray], first: int, unit: str | None = None, skip: bool = False
) -> Events:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): columns.pop(name) for name in list(columns) if name.startswith(prefix)
        }

    per_event, partons = under(_EVENT), under(_PARTON)
    picked, offsets = pick_columns(columns), offsets_of(columns.pop("counts", ()))
    if not picked:
        raise no_momenta(columns)
    if "pdg_id" in picked:
        columns["pdg_id"] = columns.pop(picked.pop("pdg_id"))
    momenta = from_columns({quantity: columns.pop(name) for quantity, name in picked.items()}, unit)
    truth = _from_flat(partons, first) if partons else None
    return screened(momenta, offsets, columns, per_event, truth, first_event=first, skip=skip)


def _to_table(events: Events) -> Any:
    arrow = require("pyarrow", "events")
    columns = {_EVENT + name: values for name, values in events.per_event.items()}
    for prefix, group in _groups(events):
        for name, values in (dict(zip(_AXES, group.momenta.T, strict=True)) | group.per_particle).items():
            columns[prefix + name] = arrow.ListArray.from_arrays(group.offsets.astype(np.int32), values)
    return arrow.table(columns, metadata={VERSION_KEY: str(VERSION)})


def write_tables(tables: Iterable[Any], path: Path) -> None:
    """Stream Arrow tables into one Parquet file, in row groups small enough to be read back as a stream."""
    parquet, writer = require("pyarrow.parquet", "events"), None
    with ExitStack() as stack:
        for table in tables:
            if writer is None:
                options = {"compression": "zstd", "use_dictionary": False, "write_page_checksum": True}
                writer = stack.enter_context(parquet.ParquetWriter(path, table.schema, **options))
            writer.write_table(table, max(1, len(table) * _ROW_GROUP_BYTES // max(1, table.nbytes)))
    if writer is None:
        raise InputError("there is nothing to write")


def _write_parquet(batches: Iterable[Events], path: Path) -> None:
    write_tables(map(_to_table, batches), path)


def read_parquet(path: Path, size: int, options: "EventOptions") -> Iterator[Events]:
    """Batches from a table of one event a row, whose list columns are the particles, or from a flat one."""
    parquet = require("pyarrow.parquet", "events")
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
            blocks = file.iter_batches(BLOCK_ROWS, use_threads=False)
            yield from events_of_blocks(map(_scalar_columns, blocks), options)
            return
        options.refuse("a table of one event a row", "event_column", "energy_column")
        if version:
            options.refuse("our own files, which are in GeV", "unit")
        first = 0
        for batch in file.iter_batches(size, use_threads=False):
            events = _from_flat(
                dict(_flat_columns(batch, not version)), first, options.unit, options.skip_bad_events
            )
            status = None if version else events.per_particle.get("status")
            yield events if status is None else events.keep(final_state(status))
            first += len(batch)


def _scalar_columns(batch: Any) -> dict[str, np.ndarray]:
    named = zip(batch.schema.names, batch.columns, strict=True)
    return {name: v.to_numpy(zero_copy_only=False) for name, v in named if not hasattr(v, "value_lengths")}


def _flat_columns(batch: Any, is_foreign: bool) -> Iterator[tuple[str, np.ndarray]]:
    sizes: dict[str, np.ndarray] = {}
    scalars = _scalar_columns(batch)
    for name, values in (
        scalars | (event_facts(scalars, np.arange(len(batch))) if is_foreign else {})
    ).items():
        yield _EVENT + name.removeprefix(_EVENT), values.astype(str) if values.dtype == object else values
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name in scalars:
            continue
        counts, flat = column.value_lengths().fill_null(0).to_numpy(), column.flatten()
        key = _PARTON + "counts" if name.startswith(_PARTON) else "counts"
        if not np.array_equal(sizes.setdefault(key, counts), counts):
            raise InputError(f"the lists in {name} differ in length from those in the columns before it")
        records = (
            zip(flat.type.names, flat.flatten(), strict=True) if flat.type.num_fields else [(name, flat)]
        )
        yield from ((field, values.to_numpy(zero_copy_only=False)) for field, values in records)
    yield from sizes.items()


def _to_planes(values: np.ndarray) -> np.ndarray:
    """Whole MeV, with the sign in the lowest bit and equal bytes side by side, which compresses well."""
    if np.abs(values).max(initial=0) >= 2**31 / 1000:
        raise InputError("a .npz file holds momenta up to 2 PeV; write Parquet instead")
    mev = np.rint(values * 1000).astype(np.int32)
    return np.ascontiguousarray(((mev << 1) ^ (mev >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T)


def _from_planes(planes: np.ndarray) -> np.ndarray:
    folded = np.ascontiguousarray(planes.T).view("<u4").ravel().astype(np.int64)
    return ((folded >> 1) ^ -(folded & 1)) / 1000


def _write_npz(batches: Iterable[Events], path: Path) -> None:
    events = concatenate(list(batches))
    events = events.keep(events.momenta[:, 3] >= 0.002)  # softer ones could round to rows of zeros
    columns: dict[str, Any] = {_EVENT + name: values for name, values in events.per_event.items()}
    for prefix, group in _groups(events):
        real = dict(zip(_AXES[:3], group.momenta.T, strict=False)) | {"mass": invariant_mass(group.momenta)}
        planes = {f"{name}_mev": _to_planes(values) for name, values in real.items()}
        columns |= {prefix + name: values for name, values in (planes | group.per_particle).items()}
        columns[prefix + "counts"] = group.counts
    columns[VERSION_KEY] = VERSION
    with path.open("wb") as file:
        np.savez_compressed(file, **columns)


def read_npz(path: Path, skip_bad_events: bool = False) -> Events:
    """The events of our NumPy archive, which is loaded whole."""
    with damage_reported("a NumPy archive"), zipfile.ZipFile(path) as archive:
        if f"{VERSION_KEY}.npy" not in archive.namelist():
            raise InputError("it is a zip archive that clustergym did not write; save spreadsheets as CSV")
        check_expansion(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
        with np.load(path, allow_pickle=False) as stored:
            _check_version(int(stored[VERSION_KEY]))
            columns = {
                name.removesuffix("_mev"): _from_planes(stored[name])
                if name.endswith("_mev")
                else stored[name]
                for name in stored
                if name != VERSION_KEY
            }
        return _from_flat(columns, 0, skip=skip_bad_events)


def checked_output(path: PathLike) -> Path:
    """Refuse a name under which `write_events` cannot write."""
    if Path(path).suffix.lower() not in SUFFIXES or Path(path).is_dir():
        raise InputError(
            f"cannot write events to {path}: it must be a file that ends in {' or '.join(SUFFIXES)}"
        )
    return Path(path)


def write_events(events: Any, path: PathLike) -> None:
    """Write events, or an iterator of batches of them, with their truth, as .parquet or .npz."""
    write = _write_npz if checked_output(path).suffix.lower() == ".npz" else _write_parquet
    with atomic_path(path) as scratch:
        write(map(as_events, events) if isinstance(events, Iterator) else [as_events(events)], scratch)


@functools.cache
def _shipped() -> Events:
    return read_npz(Path(__file__).with_name("sample.npz"))


def sample_events(*labels: str) -> Events:
    """A copy of the shipped events of these processes: by default all but "minbias"."""
    events = _shipped()
    known = list(dict.fromkeys(events.per_event["label"].tolist()))
    for label in set(labels).difference(known):
        raise InputError(f"the shipped sample has {', '.join(known)}; it has no {label!r}")
    return events[np.isin(events.per_event["label"], labels or [name for name in known if name != "minbias"])]
