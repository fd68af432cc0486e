"""Tables of one particle a row: CSV with named columns, and FastJet's text files of px, py, pz, E."""

import csv
import itertools
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from clustergym.core.errors import InputError
from clustergym.jets.events import check_size, is_event_column
from clustergym.jets.kinematics import from_columns, gev_per, no_momenta, pick_columns, plain_name
from clustergym.jets.readers.text import Line, Record, bad_line

_SEPARATORS = (";", "\t", "|", ",", " ")
_UNIT = re.compile(r"[\s_/(\[]+(?:([kmgt]?ev)(?:/c\^?[2²]?)?|(rad|deg)[a-z]*)[)\]]?$", re.IGNORECASE)
_NUMBER = re.compile(r"[-+\u2212]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
#: Thousands separators, where a decimal mark after them shows that this is what they are.
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,\s])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
_UNITLESS = ("eta", "rapidity", "phi", "pdg_id")
_TITLE_LINES = 1000


class _Shape(NamedTuple):
    """How a table's lines are cut into cells, and what the cells hold."""

    separator: str
    width: int
    columns: dict[str, int]
    scales: dict[str, float]
    event_columns: list[int]
    header: list[str]


def _cells(text: str, separator: str) -> list[str]:
    if '"' in text:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split() if separator == " " else text.split(separator)


def _named_shape(text: str, separator: str, unit: float | None) -> _Shape | None:
    cells = _cells(text.lstrip("# "), separator)
    units = [_UNIT.search(cell.strip()) for cell in cells]
    names = [_UNIT.sub("", cell.strip()) for cell in cells]
    if not pick_columns(names):  # "jet_px" or "part.px", if all share the prefix
        prefixes = {name[:-2] for name in names if plain_name(name[-2:]) in ("px", "pt")}
        names = [name.removeprefix(*prefixes) for name in names] if len(prefixes) == 1 else names
    columns = {quantity: names.index(name) for quantity, name in pick_columns(names).items()}
    if not columns or (separator == " " and any(re.fullmatch(r"[(\[].*", name) for name in names)):
        return None
    plain = [plain_name(name) for name in names]
    for at in columns.values():
        if plain.count(plain[at]) > 1:
            raise InputError(f"there is more than one column named {names[at]}")
    named = {
        quantity: (match[1] or match[2]).lower() for quantity, at in columns.items() if (match := units[at])
    }
    sizes = {quantity: gev_per(name) for quantity, name in named.items() if quantity not in _UNITLESS}
    default = unit or next(iter(sizes.values()), 1.0)
    scales = {quantity: sizes.get(quantity, default) for quantity in columns if quantity not in _UNITLESS}
    scales["phi"] = np.pi / 180 if named.get("phi") == "deg" else 1.0
    numbered = [at for at, name in enumerate(plain) if is_event_column(name)][:1]
    numbered += [at for at, name in enumerate(plain) if numbered and name in ("run", "runnumber")]
    return _Shape(separator, len(cells), columns, scales, numbered, cells)


def _unnamed_shape(number: int, text: str, separator: str, unit: float | None) -> _Shape | None:
    cells = [cell.strip() for cell in _cells(text.rstrip(separator), separator)]
    if len(cells) < 2 or not all(map(_NUMBER.fullmatch, cells)):
        return None
    if len(cells) < 4 or len(cells) > 5 or (len(cells) == 5 and not cells[4].lstrip("-+").isdigit()):
        raise bad_line(
            number, text, "a header that names the columns, or else px, py, pz, E and perhaps a PDG id"
        )
    columns = dict(zip(("px", "py", "pz", "energy", "pdg_id"), range(len(cells)), strict=False))
    return _Shape(separator, len(cells), columns, dict.fromkeys(columns, unit or 1.0), [], [])


def _with_units_row(shape: _Shape, below: list[Line], unit: float | None) -> tuple[_Shape, list[Line]]:
    """Take the line below the header as part of it, if it names units and holds no numbers."""
    cells = _cells(below[0][1], shape.separator) if below else []
    units = [_UNIT.search(f" {cell.strip()}") for cell in cells]
    if len(cells) != shape.width or not any(units) or any(_NUMBER.match(cell.strip()) for cell in cells):
        return shape, below
    names = [
        name + (f"({match[0].strip(' ([])')})" if match else "")
        for name, match in zip(shape.header, units, strict=True)
    ]
    return (_named_shape("\t".join(names), "\t", unit) or shape)._replace(separator=shape.separator), []


def _find_shape(lines: Iterator[Line], unit: float | None) -> tuple[_Shape, list[Line]]:
    """Read past titles to the header or the first particle. Also returns the lines still to be used."""
    markers: list[Line] = []
    title, commented = "", None
    for number, text in itertools.islice(lines, _TITLE_LINES):
        if text.startswith(("#END", "#SUBSTART")):
            markers.append((number, text))
            continue
        closed = re.sub(r"\s+(?=[(\[])", "", text)  # "pt (GeV)" is one name
        shapes = (_named_shape(closed, separator, unit) for separator in _SEPARATORS)
        shape = next(filter(None, shapes), None)
        if text.startswith("#"):
            commented = shape or commented
            continue
        if shape:
            return _with_units_row(shape, list(itertools.islice(lines, 1)), unit)
        if commented and len(_cells(text, commented.separator)) == commented.width:
            return commented, [*markers, (number, text)]
        words = [cell.strip() for cell in re.split(r"[;\t|,]|\s+", title) if cell.strip()]
        for separator in _SEPARATORS:
            cells = _cells(text, separator)
            if len(words) == len(cells) > 3 and all(_NUMBER.fullmatch(cell.strip()) for cell in cells):
                raise no_momenta(words)  # a header, but not one that we know
            if shape := _unnamed_shape(number, text, separator, unit):
                return shape, [*markers, (number, text)]
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in re.split(r"[;|,\s]+", text)) >= 3:
            raise no_momenta(words) if words else bad_line(number, text, "a header, or px, py, pz, E")
        title = text
    raise InputError(
        "found no particles: expected HepMC, LHE, or a table of px, py, pz, E or pt, eta, phi, mass"
    )


class _Rows:
    """Gathers the rows of one event after another, and turns their text into numbers."""

    def __init__(self, shape: _Shape) -> None:
        self.shape, self.pick = shape, itemgetter(*shape.columns.values())
        self.decimal_marks: dict[str, str] = {}
        self.start_event()

    def start_event(self) -> None:
        self.cells: list[str] = []
        self.numbers: list[int] = []
        self.subevent_starts: list[int] = []

    def add(self, number: int, cells: list[str]) -> None:
        self.cells.extend(self.pick(cells))
        self.numbers.append(number)
        check_size(len(self.numbers), "an event")

    def _number(self, at: int) -> float:
        cell, columns = self.cells[at].strip(), list(self.shape.columns)
        place = f"line {self.numbers[at // len(columns)]}: {columns[at % len(columns)]}"
        if grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        for mark in ".,":
            if mark in cell:
                self.decimal_marks.setdefault(mark, cell)
        try:
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
        except ValueError:
            raise InputError(f"{place} must be a number, not {cell[:40]!r}") from None
        if len(self.decimal_marks) > 1:
            both = " and ".join(map(repr, self.decimal_marks.values()))
            raise InputError(
                f"{place}: {both} use different decimal marks; save with no thousands separators"
            )
        return value

    def _values(self) -> np.ndarray:
        text = "".join(self.cells)
        if "," not in self.decimal_marks and "_" not in text:
            try:
                values = np.array(list(map(float, self.cells)))
            except ValueError:
                pass  # the careful way below reads decimal commas, or names the bad cell
            else:
                if "." in text and not self.decimal_marks:
                    self.decimal_marks["."] = next(cell for cell in self.cells if "." in cell)
                return values
        return np.array([self._number(at) for at in range(len(self.cells))])

    def finish(self) -> Record:
        names, scales = list(self.shape.columns), self.shape.scales
        columns = dict(zip(names, self._values().reshape(-1, len(names)).T, strict=True))
        per_particle = {}
        if "pdg_id" in columns:
            ids = per_particle["pdg_id"] = columns.pop("pdg_id")
            for row in np.flatnonzero((ids != np.round(ids)) | (np.abs(ids) >= 2**31))[:1]:
                raise InputError(
                    f"line {self.numbers[row]}: the PDG id must be a whole number, not {ids[row]:g}"
                )
        if not self.shape.header:
            subevent = np.searchsorted(self.subevent_starts, np.arange(len(self.numbers)), "right")
            per_particle["collision"] = np.maximum(subevent - 1, 0)
        with np.errstate(over="ignore"):
            momenta = from_columns({name: values * scales.get(name, 1.0) for name, values in columns.items()})
        self.start_event()
        return Record(momenta, per_particle, {})


def _read_rows(lines: Iterator[Line], unit: float | None) -> Iterator[Record]:
    shape, unused = _find_shape(lines, unit)
    rows, needed = _Rows(shape), max([*shape.columns.values(), *shape.event_columns]) + 1
    current: object = None
    finished: set[object] = set()
    for number, text in itertools.chain(unused, lines):
        if text.lstrip('"').startswith(("#", "```")):
            if text.upper().startswith("#END"):
                yield rows.finish()
            elif text.upper().startswith("#SUBSTART"):
                rows.subevent_starts.append(len(rows.numbers))
            continue
        cells = _cells(text, shape.separator)
        if cells == shape.header or not text.strip(f'{shape.separator} \t"'):
            continue
        if len(cells) < max(needed, len(shape.header) - shape.header.count("")) or any(
            map(str.strip, cells[shape.width :])
        ):
            raise bad_line(number, text, f"{shape.width} columns")
        event = [cells[at].strip() for at in shape.event_columns]
        if event != current:
            if not all(event):
                raise InputError(f"line {number}: the event number is empty; fill it in on every row")
            if tuple(event) in finished:
                raise InputError(f"line {number}: event {event[0]} comes again; sort the rows by event")
            if rows.numbers:
                yield rows.finish()
            current = event
            finished.add(tuple(event))
        rows.add(number, cells)
    if rows.numbers:
        yield rows.finish()


def read_table(lines: Iterator[Line], unit: float | None) -> Iterator[Record]:
    """The events of a table. `unit` is the size in GeV of momenta whose column names no unit."""
    try:
        yield from _read_rows(lines, unit)
    except csv.Error as error:
        raise InputError(f"it is not a valid CSV table: {error}") from error
