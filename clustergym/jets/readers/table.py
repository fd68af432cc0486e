"""Text tables of particles: CSV with named columns, and FastJet's files of px, py, pz, E."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from clustergym.core.errors import InputError
from clustergym.core.tables.dialect import all_numbers, is_number
from clustergym.core.tables.table import Block, Table
from clustergym.core.tables.text import TextTable
from clustergym.jets.events import Events, check_size
from clustergym.jets.kinematics import from_columns, gev_per, no_momenta
from clustergym.jets.readers.flat_tables import (
    Columns,
    RowError,
    event_columns,
    events_of_blocks,
    particle_columns,
    with_energy,
)
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.readers.text import Record, batched

_UNIT = re.compile(r"(?i)(?:^|[\s_/(\[]+)(?:([kmgt]?ev)(?:/c\^?[2²]?)?|(rad|deg)[a-z]*|(°))[)\]]?$")
_FASTJET = ["px", "py", "pz", "energy", "pdg_id"]


class _Run(NamedTuple):
    """Consecutive rows within one part of the file. No event spans two parts."""

    part: int
    columns: Columns
    lines: Sequence[int]
    collisions: np.ndarray  # the rows at which one starts


def _bare(titles: Sequence[str]) -> list[str]:
    return [_UNIT.sub("", title) for title in titles]


def _scales(titles: Sequence[str], slot: dict[str, int], unit: str | None) -> dict[int, float]:
    """What turns each of a particle's columns into GeV or radians."""
    named = {
        name: found[found.lastindex or 0] for name, at in slot.items() if (found := _UNIT.search(titles[at]))
    }
    sized = [name for name in slot if name not in ("eta", "rapidity", "phi", "pdg_id")]
    sizes = {name: gev_per(named[name]) for name in sized if name in named}
    if unit is None and "px" in sizes:  # the parts of a four-momentum share a unit
        sizes = {name: sizes["px"] for name in sized if name != "mass"} | sizes
    if unit is None and len(sizes) < len(sized) and {*sizes.values()} - {1.0}:
        bare = ", ".join(titles[slot[name]] for name in sized if name not in sizes)
        raise InputError(f"only some columns name their unit; give that of {bare} with unit= (--unit)")
    sizes = dict.fromkeys(sized, gev_per(unit or "GeV")) | sizes
    sizes["phi"] = math.pi / 180 if named.get("phi", "rad").lower() != "rad" else 1.0
    return {at: sizes.get(name, 1.0) for name, at in slot.items()}


def _other(column: pa.Array) -> np.ndarray:
    for kind in pa.int64(), pa.float64():
        with contextlib.suppress(pa.ArrowInvalid):
            column[:1].cast(kind)  # a failing cast reads on to the end
            return np.from_dlpack(column.cast(kind))
    return column.to_numpy(zero_copy_only=False)


def _ends_of_parts(block: Block, gaps: str) -> list[int]:
    """The rows before which an event must end. `gaps` is what empty rows do: "end", "ask" or nothing."""
    ends = [row for row, text in block.asides if text == "header" or text.upper().startswith("#END")]
    empty = Counter(row for row, text in block.asides if not text)
    is_uneven = empty and len({empty[row] for row in range(1, len(block.lines))}) > 1  # not double spacing
    if gaps == "ask" and not ends and is_uneven:
        advice = "if they separate events, set event_column= (--event-column) to blank, or else to none"
        raise InputError(f"line {block.lines[next(filter(None, empty))]} follows an empty row; {advice}")
    return sorted(ends + [*empty] * (gaps == "end"))


def _below_units(table: Table) -> tuple[list[str], Iterator[Block]]:
    """The titles with any units that the first row gives, and the rows after it."""
    units = [column[0] for column in table.sample]
    if not any(map(_UNIT.search, units)) or any(map(is_number, units)):
        return table.titles, table.blocks
    titles = [
        f"{title} {unit}" if _UNIT.search(unit) else title
        for title, unit in zip(table.titles, units, strict=True)
    ]
    columns, lines, asides = next(table.blocks)
    moved_up = [(max(row - 1, 0), text) for row, text in asides]
    return titles, chain([Block([column[1:] for column in columns], lines[1:], moved_up)], table.blocks)


def _runs(table: Table, names: list[str], unit: str | None, gaps: str) -> Iterator[_Run]:
    titles, blocks = _below_units(table)
    slots = [{key: names.index(name) for key, name in slot.items()} for slot in particle_columns(names)]
    scales, part = {at: scale for slot in slots for at, scale in _scales(titles, slot, unit).items()}, 0
    for block in blocks:
        numbers = table.numbers(block, {at: names[at] for at in scales}, "nan" * (len(slots) > 1))
        with np.errstate(over="ignore"):
            scaled = dict(zip(scales, numbers * np.array([*scales.values()])[:, None], strict=True))
        rows = {
            name: scaled[at] if at in scaled else _other(block.columns[at]) for at, name in enumerate(names)
        }
        ends = _ends_of_parts(block, gaps)
        gaps = "" if ends and gaps == "ask" else gaps
        marks = np.array([row for row, text in block.asides if text.upper().startswith("#SUBSTART")], int)
        for start, end in pairwise([0, *ends, len(block.lines) + 1]):
            lines, is_closed = block.lines[start:end], end <= len(block.lines)
            may_be_empty = is_closed and gaps != "end" and not table.named  # FastJet's #END after #END
            if len(lines) or may_be_empty:
                columns = {name: values[start:end] for name, values in rows.items()}
                yield _Run(part, columns, lines, marks[(start <= marks) & (marks < end)] - start)
            part += is_closed


def _fastjet_event(runs: Iterator[_Run]) -> Record:
    held, starts, count = [], [], 0
    for run in runs:
        held.append(run.columns)
        starts += [*(run.collisions + count)]
        check_size(count := count + len(run.lines), "an event")
        ids = run.columns.get("pdg_id", np.zeros(0))
        for row in np.flatnonzero((ids != np.round(ids)) | (np.abs(ids) >= 2**31))[:1]:
            raise InputError(f"line {run.lines[row]}: the PDG id must be a whole number, not {ids[row]:g}")
    columns = {name: np.concatenate([each[name] for each in held]) for name in held[0]}
    per_particle = {"pdg_id": columns.pop("pdg_id")} if "pdg_id" in columns else {}
    per_particle["collision"] = np.maximum(np.searchsorted(starts, np.arange(count), "right") - 1, 0)
    return Record(from_columns(columns), per_particle, {})


def _named_events(runs: Iterator[_Run], options: EventOptions, first_event: int) -> Iterator[Events]:
    lines: list[Sequence[int]] = []

    def noting_lines() -> Iterator[Columns]:
        for run in runs:
            lines.append(run.lines)
            yield run.columns

    try:
        yield from events_of_blocks(noting_lines(), options, first_event)
    except RowError as error:
        raise InputError(f"line {next(islice(chain(*lines), error.row, None))}: {error.fault}") from None


def read_table(file: IO[bytes], size: int, options: EventOptions) -> Iterator[Events]:
    """The events of a text table, in batches."""
    table = TextTable(
        file, options.encoding, options.delimiter, None, lambda cells, _: bool(particle_columns(_bare(cells)))
    )
    names = with_energy(_bare(table.titles), options) if table.named else _FASTJET[: len(table.titles)]
    if not table.sample and table.named:
        return
    if table.named and not particle_columns(names):
        raise no_momenta(table.titles)
    if not table.named and not any(map(all_numbers, table.sample)):
        raise InputError(
            "found no particles: expected HepMC, LHE, or a table of px, py, pz, E or pt, eta, phi, mass"
        )
    if not table.named and (len(table.titles) not in (4, 5) or "." in "".join(chain(*table.sample[4:]))):
        raise InputError(
            "expected a header that names the columns, or else px, py, pz, E and perhaps a PDG id"
        )
    for name in [name for at, name in enumerate(names) if name and name in names[:at]][:1]:
        raise InputError(f"there is more than one column named {name}")
    by_gaps = options.event_column == "blank" and "blank" not in names
    rest = replace(
        options,
        unit=None,
        energy_column=options.energy_column and "none",
        event_column="none" if by_gaps else options.event_column,
    )
    keyed = event_columns(names, rest) or len(particle_columns(names)) > 1 or options.event_column
    runs = _runs(table, names, options.unit, "end" if by_gaps else "" if keyed else "ask")
    parts, count = (part for _, part in groupby(runs, lambda run: run.part)), 0
    if not table.named:
        yield from batched(map(_fastjet_event, parts), size, options.skip_bad_events)
    for part in parts:
        for events in _named_events(part, rest, count):
            count += len(events) + events.skipped
            yield events
