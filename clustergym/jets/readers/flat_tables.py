"""Events from flat columns, whether they came from text, ROOT, Parquet or a data frame.

A table has one particle a row, with key columns that separate events, or is wide, with one event a row.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.options import spelt
from clustergym.core.ragged import offsets_of
from clustergym.jets.events import EVENT_COLUMN, MAX_PARTICLES, Events, screened
from clustergym.jets.kinematics import SPELLINGS, from_columns, no_momenta, pick_columns, plain_name
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.readers.track_columns import take_tracks, track_columns

Columns = Mapping[str, np.ndarray]
#: Rows of a binary table that are read at a time.
BLOCK_ROWS = 200_000
_OPTION = spelt("event_column")
_RUN = r"run(id|no|nr|num|number)?"
_LUMI = r"ls|lumi(nosity)?(block|section)?"
_WEIGHT = r"(ev|evt|event|gen|mc)?weight"
_KINEMATIC = "|".join(" ".join(SPELLINGS.values()).split())
#: What describes a particle, and so neither separates events nor is an energy.
_PROPERTY = (
    rf"{_KINEMATIC}|q|(is|has|from).*|.*(pdg|pid|charge|status|type|flav|spin|helicity|colou?r|mother|parent"
    r"|daughter|weight|mask|flag|hits|layer).*"
)
_ENERGY_OR_MASS = r"(e|m)(tot|total|n|kin|lab|inv|0)?([kmgt]?ev.*)?|p[04]|.*(energ|mass).*"
_COMMON_IDS = (11, 13, 21, 22, 111, 130, 211, 310, 321, 2112, 2212, 3122)


class RowError(InputError):
    """A fault in one row of the columns, counted from 0. A reader of text can name the line instead."""

    def __init__(self, row: int | np.integer, fault: str) -> None:
        super().__init__(int(row), fault)
        self.row, self.fault = int(row), fault

    def __str__(self) -> str:
        return f"row {self.row}: {self.fault}"


def _named(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, plain_name(name))]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)[:300]


def _column(given: str, names: list[str], option: str) -> str:
    """The column that a user named, in any case and spacing."""
    alike = [name for name in names if plain_name(name) == plain_name(given)]
    if not alike:
        raise InputError(f"{spelt(option)} names {given!r}, but the columns are {_listed(names)}")
    return given if given in alike else alike[-1]


def event_columns(names: Iterable[str], options: EventOptions) -> list[str]:
    """The columns that together say which event a row is in: the run and lumi block, and last the event.

    Example: `event_columns(["Event", "Run", "px"], EventOptions())` is `["Run", "Event"]`.
    """
    names, given = list(names), options.event_column
    if given is None:
        events = sorted(_named(EVENT_COLUMN, names), key=lambda name: "entry" not in name.lower())
        return [*_named(_RUN, names), *_named(_LUMI, names), *events] if events else []
    if isinstance(given, str):
        if given.lower() == "none":
            return []
        given = [given] if given in names else [name.strip() for name in given.split(",")]
    return [_column(name, names, "event_column") for name in given]


def with_energy(names: list[str], options: EventOptions) -> list[str]:
    """The names, with that of the user's energy column as E, and any rival's as one that is not read."""
    if (given := options.energy_column) is None or given.lower() == "none":
        return names
    energy = plain_name(_column(given, names, "energy_column"))
    rivals = f"{SPELLINGS['energy']} {SPELLINGS['mass']}".split()
    unread = [f"{name} unread" if plain_name(name) in rivals else name for name in names]
    return ["E" if plain_name(name) == energy else other for name, other in zip(names, unread, strict=True)]


def _without_prefix(titles: dict[str, str]) -> dict[str, str]:
    """These titles if they give momenta, or else without the one prefix that those have, as in part_px."""
    prefixes = {title[:-2] for title in titles if title[-2:].lower() in ("px", "pt")}
    if not pick_columns(titles) and len(prefixes) == 1:
        titles = {title.removeprefix(*prefixes): name for title, name in titles.items()}
    return titles if pick_columns(titles) else {}


@functools.lru_cache(64)  # a list of many events asks for each
def _titles(names: tuple[str, ...]) -> list[dict[str, str]]:
    """For each particle of a row, its columns by their titles without a prefix or the particle's number."""
    if titles := _without_prefix({name: name for name in names}):
        return [titles]
    numbered: dict[int, dict[str, str]] = {}
    for name in names:
        if match := re.fullmatch(r"(\D*?)[\W_]*(\d+)[\W_]*(\D*)", name):
            numbered.setdefault(int(match[2]), {})[match[1] + match[3]] = name
    wide = [titles for number in sorted(numbered) if (titles := _without_prefix(numbered[number]))]
    return wide if len(wide) > 1 else []


def particle_columns(names: Iterable[str]) -> list[dict[str, str]]:
    """For each particle of a row, the column of each quantity. Empty if these names give no momenta.

    Example: `particle_columns(["pt1", "eta1", "phi1", "pt2", "eta2", "phi2"])[1]["pt"]` is "pt2".
    """
    return [
        {quantity: titles[title] for quantity, title in pick_columns(titles).items()}
        for titles in _titles(tuple(names))
    ]


def _is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf"


def _is_whole(values: np.ndarray) -> np.ndarray:
    return (values == np.round(values)) & (np.abs(values) < 2**63)


def _numbers(values: np.ndarray, name: str) -> np.ndarray:
    if _is_numeric(values):
        return values
    for row, cell in enumerate(values.tolist()):
        try:
            float(cell)
        except (TypeError, ValueError):
            raise RowError(row, f"{name} must be a number, not {str(cell)[:40]!r}") from None
    return values.astype(np.float64)


def _refuse_unread_energy(others: Columns, size: np.ndarray) -> None:
    """Particles of these |p| are about to be taken as massless; stop if another column may say otherwise."""
    real = size > 0
    for name, values in others.items():
        if not (_is_numeric(values) and values[real].any()):
            continue
        ratio = values[real] / size[real]
        near_momentum = ratio.min() > 0.99 and np.median(ratio) < 2
        fits = near_momentum and not _named(f"{_PROPERTY}|{EVENT_COLUMN}", [name])
        if (fits or _named(_ENERGY_OR_MASS, [name])) and not np.allclose(ratio, 1, 1e-3):
            raise InputError(
                f"no column is named as the energy or the mass, but {name} may be one; "
                f"set energy_column= (--energy-column) to {name}, or to none if the particles are massless, "
                "or call it mass"
            )


def final_state(status: np.ndarray) -> np.ndarray:
    """Which particles have status 1. Other codes for the final state, as Pythia's own, are refused."""
    if not _is_numeric(status):
        return np.ones(len(status), bool)
    if len(status) and 1 not in status:
        raise InputError(
            "no particle has status 1, which marks the final state; remove that column to read all"
        )
    return status == 1


def _particles(columns: Columns, titles: dict[str, str], options: EventOptions) -> dict[str, np.ndarray]:
    """One particle of each row: its `momenta`, whether it is `final`, and any `pdg_id` and tracks."""
    picked = pick_columns(titles)
    plain = [plain_name(title) for title in titles]
    for title in picked.values():
        if plain.count(plain_name(title)) > 1:
            raise InputError(f"there is more than one column named {title}")
    given = {quantity: _numbers(columns[titles[title]], title) for quantity, title in picked.items()}
    if "°" in picked.get("phi", ""):  # other units make a title unknown, but this sign passes for punctuation
        given["phi"] = np.radians(given["phi"])
    found = take_tracks({name: columns[titles[title]] for name, title in track_columns(titles).items()})
    if (ids := given.pop("pdg_id", None)) is not None:
        for row in np.flatnonzero(~_is_whole(ids) | (np.abs(ids) >= 2**31))[:1]:
            if not all(np.isnan(values[row]) for values in given.values()):  # else an absent particle
                raise RowError(row, f"the PDG id must be a whole number, not {ids[row]:g}")
        found["pdg_id"] = np.nan_to_num(ids).astype(np.int32)
    if not given.keys() & {"energy", "mass"} and options.energy_column is None:
        others = {title: columns[name] for title, name in titles.items() if title not in picked.values()}
        _refuse_unread_energy(others, from_columns(given)[:, 3])
    found["momenta"] = from_columns(given, options.unit)
    found["final"] = np.ones(len(found["momenta"]), bool)
    for title in _named("status", titles):
        found["final"] = final_state(columns[titles[title]])
    return found


def _key(values: np.ndarray, name: str) -> np.ndarray:
    """A key column as whole numbers where it holds them, and as text where it holds objects."""
    if values.dtype.kind in "OSU":
        values = np.char.strip(values.astype(str))
        empty = np.isin(values, ("", "None", "nan", "<NA>"))
    else:
        empty = values != values
    for row in np.flatnonzero(empty)[:1]:
        raise RowError(row, f"the event number is empty; fill in {name} on every row")
    return values.astype(np.int64) if values.dtype.kind == "f" and _is_whole(values).all() else values


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each row starts a run of equal values."""
    return np.r_[True, values[1:] != values[:-1]][: len(values)]


def _refuse_unknown_key(columns: Columns, titles: dict[str, str]) -> None:
    """All rows are about to be one event; stop if a column of whole numbers may say otherwise."""
    for title, name in titles.items():
        values = columns[name]
        if not _is_numeric(values) or _named(_PROPERTY, [title]) or not _is_whole(values).all():
            continue
        runs = values[_changes(values)]
        if not 1 < len(runs) < len(values) or runs.min() < 0 or np.isin(runs, _COMMON_IDS).all():
            continue
        distinct = len(np.unique(runs))
        if distinct == len(runs) or (distinct > 2 and 4 * len(runs) <= len(values)):
            raise InputError(
                f"{name} may separate events, and none of the columns {_listed(columns)} is known to; "
                f"set {_OPTION} to {name}, or to none if all rows are one event"
            )


def _event_starts(keys: Columns, are_guessed: bool, seen: set[tuple[object, ...]]) -> np.ndarray:
    """The first row of each event. `seen` holds the keys of the events before, and gains these."""
    changes = {name: _changes(values) for name, values in keys.items()}
    starts = np.flatnonzero(np.any(list(changes.values()), axis=0))
    rivals = _named(EVENT_COLUMN, keys) if are_guessed else []
    outer = [changes[name] for name in keys if name not in rivals]
    if any(np.any([changes[name], *outer], axis=0).sum() != len(starts) for name in rivals):
        raise InputError(f"{' and '.join(rivals)} separate the rows differently; set {_OPTION} to one")
    for row, key in zip(starts, zip(*(v[starts].tolist() for v in keys.values()), strict=True), strict=True):
        if key in seen:
            raise RowError(
                row,
                f"event {key[-1]} comes again; sort the table by {_listed(keys)}, "
                f"or name all the columns that tell events apart in {_OPTION}",
            )
        seen.add(key)
    return starts


def is_fact(name: str) -> bool:
    """Whether `event_facts` may use a column of this name."""
    return bool(_named(f"{_RUN}|{EVENT_COLUMN}|{_WEIGHT}", [name]))


def event_facts(columns: Columns, starts: np.ndarray, keys: Columns | None = None) -> dict[str, np.ndarray]:
    """The `run`, `event` and `weight` of the events that start at these rows, where columns give them."""
    facts = {}
    for fact, pattern in ("run", _RUN), ("event", EVENT_COLUMN), ("weight", _WEIGHT):
        if fact == "event" and keys:
            facts[fact] = list(keys.values())[-1][starts]
            continue
        for name in _named(pattern, columns)[:1]:
            values = (keys or {}).get(name, columns[name])
            constant = np.isin(np.flatnonzero(_changes(values)), starts).all() and len(values) >= len(starts)
            if constant and (_is_numeric(values) or name in (keys or ())):
                facts[fact] = values[starts].astype(np.float64) if fact == "weight" else values[starts]
    return facts


def events_of_columns(
    columns: Columns,
    options: EventOptions,
    first_event: int = 0,
    seen: set[tuple[object, ...]] | None = None,
) -> Events:
    """The events of a table, or of a block of it that holds whole events.

    Args:
        columns: all of its columns by name, as 1-D arrays. Momenta are in `options.unit`, and phi in
            radians unless its title has a degree sign.
        options: `event_column`, `unit` and `skip_bad_events` are used.
        first_event: how many events came before this block, skipped ones included.
        seen: one set for all the blocks of a table, so that an event that comes again is noticed.

    Returns:
        The particles of status 1, with the table's own `run`, `event` and `weight` in `per_event`.

    Example:
        events_of_columns({name: frame[name].to_numpy() for name in frame}, EventOptions(unit="MeV"))
    """
    columns = dict(zip(with_energy(list(columns), options), columns.values(), strict=True))
    slots = _titles(tuple(columns))
    if not slots:
        raise no_momenta(columns)
    keys = {name: _key(columns[name], name) for name in event_columns(columns, options)}
    parts = [_particles(columns, titles, options) for titles in slots]
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    flat = {name: np.stack([part[name] for part in parts], axis=1) for name in shared}  # by row and slot
    final = flat.pop("final")
    if len(slots) > 1:
        starts = np.arange(len(final))
        final &= flat["momenta"].any(axis=2) & ~np.isnan(flat["momenta"]).all(axis=2)  # unused slots
    elif keys:
        starts = _event_starts(keys, options.event_column is None, set() if seen is None else seen)
    else:
        starts = np.zeros(1, np.int64)
        if options.event_column is None:
            _refuse_unknown_key(columns, slots[0])
    offsets = offsets_of(final.sum(axis=1))[np.append(starts, len(final))]
    kept = slice(None) if final.all() else final.ravel()
    flat = {name: values.reshape(final.size, *values.shape[2:])[kept] for name, values in flat.items()}
    facts = event_facts(columns, starts, keys)
    return screened(
        flat.pop("momenta"), offsets, flat, facts, first_event=first_event, skip=options.skip_bad_events
    )


def _whole_events(blocks: Iterable[Columns], options: EventOptions) -> Iterator[Columns]:
    """The same rows, with each block's last event held back until its end is seen."""
    held: Columns = {}
    for block in blocks:
        rows = {name: np.concatenate([held[name], block[name]]) for name in block} if held else block
        length, keys = len(next(iter(rows.values()))), event_columns(rows, options)
        cut = np.flatnonzero(np.any([_changes(rows[name]) for name in keys], axis=0)).max(initial=0)
        if len(_titles(tuple(rows))) != 1 or length - cut > MAX_PARTICLES:  # wide, or to be refused
            cut = length
        if cut:
            yield {name: values[:cut] for name, values in rows.items()}
        held = {name: values[cut:] for name, values in rows.items()} if cut < length else {}
    if held:
        yield held


def events_of_blocks(
    blocks: Iterable[Columns], options: EventOptions, first_event: int = 0
) -> Iterator[Events]:
    """`events_of_columns` for a table that comes in blocks of rows, cut anywhere."""
    seen: set[tuple[object, ...]] = set()
    first_row = 0
    for columns in _whole_events(blocks, options):
        try:
            events = events_of_columns(columns, options, first_event, seen)
        except RowError as error:
            raise RowError(first_row + error.row, error.fault) from None
        first_event += len(events) + events.skipped
        first_row += len(next(iter(columns.values())))
        yield events
