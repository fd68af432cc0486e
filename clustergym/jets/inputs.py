"""What users hold, as `Events`: paths, tables, and the arrays of NumPy, awkward, vector and pyjet."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.ragged import offsets_of
from clustergym.jets.events import Events, screened
from clustergym.jets.kinematics import SPELLINGS, from_columns, no_momenta, plain_name
from clustergym.jets.nested import is_lazy, list_depth, map_lists
from clustergym.jets.readers import are_paths, first_events, read_events
from clustergym.jets.readers.flat_tables import (
    event_columns,
    event_facts,
    events_of_columns,
    final_state,
    is_fact,
    particle_columns,
)
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.readers.track_columns import puppi_applied, take_tracks, track_columns

_NO_OPTIONS = EventOptions()
#: All momenta, the events' sizes (None for a single event), and any PDG ids.
_Flat = tuple[np.ndarray, np.ndarray | None, dict[str, np.ndarray]]


def as_events(source: Any, **reading: Any) -> Events:
    """`Events` from whatever holds particles.

    Args:
        source: a file's path, or a list of them; a pandas, polars or Arrow table; or one event or many, as
            arrays of NumPy, awkward, vector or pyjet, or as lists.
        **reading: the fields of `EventOptions`, such as `unit` and `event_column`.

    Returns:
        The events, in GeV.

    Example:
        as_events(frame, event_column="jet_id", unit="MeV")
    """
    return convert(source, **reading)[0]


def convert(source: Any, **reading: Any) -> tuple[Events, bool]:
    """`as_events`, and whether the source was one event rather than a batch."""
    if isinstance(source, str | os.PathLike) or are_paths(source):
        return read_events(source, **reading), False
    if is_lazy(source):
        raise InputError("this needs the particles at hand; call compute() on the dask-awkward array first")
    options = EventOptions.of(**reading) if reading else _NO_OPTIONS
    options.refuse("particles in memory", "collection", "encoding", "delimiter")
    if isinstance(source, Events):
        options.refuse("Events, which are separated and in GeV", "event_column", "energy_column", "unit")
        events, single = source, False
    else:
        events, single = _from_memory(source, options)
    events = first_events(events, options.limit)
    return puppi_applied(events) if options.puppi else events, single


def _from_memory(source: Any, options: EventOptions) -> tuple[Events, bool]:
    try:
        events, single = (_from_table if _is_table(source, options) else _from_arrays)(source, options)
    except InputError:
        raise
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cannot read particles from this {type(source).__name__}: {error}") from error
    return events, single and not events.skipped


def for_each_list(source: Any, compute: Callable[[Events], Any], reading: dict[str, Any]) -> Any:
    """`compute` on the innermost lists of particles of an awkward or dask-awkward array, in its shape."""
    EventOptions.of(**reading).refuse("an array whose shape the result keeps", "limit", "skip_bad_events")
    if list_depth(source) < 1:
        raise InputError(f"expected lists of particles, as ak.zip makes of columns, not {source.type}"[:300])
    slots = particle_columns(source.fields)
    needed = [name for slot in slots for name in slot.values()]
    needed += [name for name in source.fields if plain_name(name) == "status" or not slots]
    needed += track_columns(source.fields).values() if reading.get("puppi") else []
    return map_lists(source, list(dict.fromkeys(needed)), partial(_on_events, compute, reading))


def _on_events(compute: Callable[[Events], Any], reading: dict[str, Any], lists: Any) -> Any:
    return compute(as_events(lists, **reading))


def _is_awkward(source: Any) -> bool:
    return type(source).__module__ != "numpy" and hasattr(source, "layout") and "awkward" in sys.modules


def _is_vector(source: Any) -> bool:
    return type(source).__module__.startswith("vector.")


def _column_names(source: Any) -> list[str]:
    if isinstance(source, np.ndarray):
        return list(source.dtype.names or ())
    if _is_awkward(source):
        return source.fields
    names = source.keys() if hasattr(source, "keys") else getattr(getattr(source, "schema", ()), "names", ())
    return [name for name in (names() if callable(names) else names) if isinstance(name, str)]  # polars calls


def _values(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """A column's values end to end, masked where missing, and its events' sizes if it has two levels."""
    if _is_awkward(column):
        awkward, sizes = sys.modules["awkward"], None
        if column.layout.is_list and column.layout.content.is_numpy:  # spares awkward's slow dispatch
            lists = column.layout.to_ListOffsetArray64(True)
            offsets = np.asarray(lists.offsets.data)
            return np.asarray(lists.content.data)[: offsets[-1]], np.diff(offsets)
        if column.ndim > 1:
            sizes = awkward.to_numpy(awkward.fill_none(awkward.num(column, axis=1), 0))
            column = awkward.flatten(column)
        return awkward.to_numpy(column), sizes
    values = column if np.ma.isMaskedArray(column) else np.asarray(column)
    if values.ndim > 1:
        return values.reshape(-1, *values.shape[2:]), np.full(len(values), values.shape[1])
    if values.dtype == object and values.ndim and len(values) and np.ndim(values[0]):  # a list in each cell
        return np.concatenate(list(values)), np.array([len(cell) for cell in values])
    return values, None


def _is_table(source: Any, options: EventOptions) -> bool:
    """Whether these are flat columns that may hold many events. Vectors are one, unless keyed."""
    names = _column_names(source)
    slots = particle_columns(names)
    if not slots or (
        isinstance(source, np.ndarray) and len(names) == len(slots[0]) and not options.event_column
    ):
        return False  # nothing but momenta, as in pyjet's arrays
    first = source[next(iter(slots[0].values()))]
    if _is_awkward(source) or _is_vector(source) or _is_awkward(first):
        return first.ndim == 1 and (len(slots) > 1 or bool(event_columns(names, options)))
    return not np.ma.isMaskedArray(first) and _values(first)[1] is None


def _index_columns(frame: Any, names: list[str]) -> dict[str, np.ndarray]:
    """The levels of a pandas index. An unnamed one that repeats, as after `explode`, stands for the event."""
    index: Any = getattr(frame, "index", None)
    if not hasattr(index, "get_level_values"):
        return {}
    levels = {name: np.asarray(index.get_level_values(at)) for at, name in enumerate(index.names) if name}
    if index.names[0] is None and not event_columns([*levels, *names], _NO_OPTIONS):
        outer = np.asarray(index.get_level_values(0))
        runs = 1 + np.count_nonzero(outer[1:] != outer[:-1])
        if index.nlevels > 1 or len(outer) > runs == len(set(outer.tolist())):
            levels["event"] = outer
    return {str(name): values for name, values in levels.items()}


def _from_table(source: Any, options: EventOptions) -> tuple[Events, bool]:
    names = _column_names(source)
    slots = particle_columns(names)
    needed = [name for slot in slots for name in slot.values()] + [name for name in names if is_fact(name)]
    columns, shape = _index_columns(source, names), (len(source[needed[0]]),)
    for name in names:
        column = source[name]
        if getattr(column, "ndim", 1) == 1 and np.shape(values := np.asarray(column)) == shape:
            columns[name] = values
        elif name in needed and np.ndim(column):
            raise InputError(f"the columns {needed[0]} and {name} differ in length")
    return events_of_columns(columns, options), len(slots) == 1 and not event_columns(columns, options)


def _from_arrays(source: Any, options: EventOptions) -> tuple[Events, bool]:
    momenta, counts, per_particle = _flatten(source)
    options.refuse("arrays", "energy_column")
    if counts is not None or options.event_column != "none":
        options.refuse("arrays that keep their events apart", "event_column")
    if options.unit is not None:
        momenta = from_columns(dict(zip(("px", "py", "pz", "energy"), momenta.T, strict=True)), options.unit)
    offsets = offsets_of([len(momenta)] if counts is None else counts)
    facts = {}
    if counts is not None:
        given = {name: _values(source[name]) for name in _column_names(source) if is_fact(name)}
        flat = {name: v for name, (v, sizes) in given.items() if sizes is None and v.shape == counts.shape}
        facts = event_facts(flat, np.arange(len(counts)))
    return screened(momenta, offsets, per_particle, facts, skip=options.skip_bad_events), counts is None


def _flatten(source: Any) -> _Flat:
    if isinstance(getattr(source, "particles", None), np.ndarray):  # a jet graph
        source = source.particles
    names = _column_names(source)
    if names:
        return _flatten_named(source, names)
    if _is_awkward(source) and source.ndim == 3:
        values, sizes = _values(source)
        return _rows(values), sizes, {}
    if isinstance(source, list | tuple) and len(source):
        if hasattr(source[0], "px") and np.ndim(source[0].px) == 0 and not _is_awkward(source[0]):
            return _rows([_components(particle) for particle in source]), None, {}
        if not _is_particle(source[0]):
            return _flatten_each(source)
    array = sys.modules["awkward"].to_numpy(source) if _is_awkward(source) else np.asanyarray(source)
    if array.dtype == object and array.ndim == 1:
        return _flatten_each(list(array))
    if array.ndim == 3:
        return _rows(array.reshape(-1, array.shape[2])), np.full(len(array), array.shape[1]), {}
    return _rows(array), None, {}


def _is_particle(item: Any) -> bool:
    plain = isinstance(item, list | tuple | np.ndarray) and not _column_names(item)
    return np.isscalar(item) or (plain and len(item) > 0 and np.isscalar(item[0]))


def _components(particle: Any) -> list[float]:
    """From a vector object, whose components are attributes, or a FastJet one, where they are methods."""
    values = [getattr(particle, name) for name in ("px", "py", "pz", "e")]
    return [value() if callable(value) else value for value in values]


def _cut_away(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The particles that a mask hides. They become padding, so that the others keep their indices."""
    hidden = [np.ma.getmaskarray(values) for values in columns]
    if not all(np.array_equal(mask, hidden[0]) for mask in hidden):
        raise ValueError("a particle lacks a part of its momentum")
    return hidden[0]


def _rows(values: Any) -> np.ndarray:
    if np.iscomplexobj(values):
        raise InputError("momenta must be real numbers")
    array = np.asarray(values, np.float64)
    if array.shape != (0,) and (array.ndim != 2 or array.shape[1] != 4):
        raise InputError(f"an event must be rows of px, py, pz, E, not an array of shape {array.shape}")
    if np.ma.is_masked(values):
        array = np.where(_cut_away(values.T)[:, None], 0.0, array)
    return array.reshape(-1, 4)


def _flatten_each(events: Sequence[Any]) -> _Flat:
    parts, tables = [], []
    for index, event in enumerate(events):
        try:
            momenta, counts, per_particle = _flatten(event)
        except (TypeError, ValueError) as error:
            raise InputError(f"event {index}: {error}") from error
        keys = event_columns(_column_names(event), _NO_OPTIONS)
        if counts is not None or any(len(np.unique(np.asarray(event[name]))) > 1 for name in keys):
            raise InputError(f"event {index} is itself a batch of events")
        parts.append(momenta)
        tables.append(per_particle)
    shared = [name for name in tables[0] if all(name in table for table in tables)] if tables else []
    per_particle = {name: np.concatenate([table[name] for table in tables]) for name in shared}
    return np.concatenate(parts), np.array(list(map(len, parts))), per_particle


def _flatten_named(source: Any, names: list[str]) -> _Flat:
    slots = particle_columns(names)
    if len(slots) == 1:
        given = {quantity: source[name] for quantity, name in slots[0].items()}
    elif _is_vector(source) and hasattr(source, "t"):  # in coordinates that only vector knows
        given = {"px": source.x, "py": source.y, "pz": source.z, "energy": source.t}
    else:
        raise no_momenta(names)
    for quantity, spellings in ("pdg_id", SPELLINGS["pdg_id"].split()), ("status", ["status"]):
        for name in names:
            if quantity not in given and plain_name(name) in spellings:
                given[quantity] = source[name]
    given |= {
        quantity: source[name]
        for quantity, name in track_columns(names).items()
        if not _column_names(source[name])
    }
    flat = {quantity: _values(column) for quantity, column in given.items()}
    first, sizes = next(iter(flat.values()))
    for quantity, (values, counts) in flat.items():
        if values.ndim != 1:
            raise InputError(f"{quantity} must hold particles, or events of particles, and no deeper lists")
        if len(values) != len(first) or not np.array_equal(counts, sizes):  # type: ignore[arg-type]
            raise InputError(f"the columns {', '.join(flat)} differ in length")
    columns = {quantity: values for quantity, (values, _) in flat.items()}
    ids, status = columns.pop("pdg_id", None), columns.pop("status", None)
    per_particle = take_tracks(columns)
    momenta = from_columns(columns)
    if any(map(np.ma.is_masked, columns.values())):
        momenta[_cut_away(list(columns.values()))] = 0
    if status is not None:
        momenta[~final_state(np.ma.filled(status, 1))] = 0
    if ids is not None:
        per_particle["pdg_id"] = np.ma.filled(ids, 0).astype(np.int32)
    return momenta, sizes, per_particle
