"""What every table offers: titles, a sample to choose columns by, and blocks of columns."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustergym.core.errors import InputError
from clustergym.core.tables.dialect import is_number, simplified

#: For each decimal mark, the numbers written with it, whose thousands may be grouped.
_CONVENTIONS = {
    point: rf"(?i)^[-+]?((([1-9]\d?\d?([{group}'\s\pZ]\d{{3}})+|\d+)([{point}]\d*)?|[{point}]\d+)"
    r"(e[-+]?\d+)?|nan|inf)$"
    for point, group in (".,", ",.")
}


class Block(NamedTuple):
    """Consecutive rows. `asides` are the comments, empty rows and repeated headers, by the row below each."""

    columns: Sequence[Any]
    lines: Sequence[int]
    asides: Sequence[tuple[int, str]] = ()


class Table:
    """`titles` are the positions "0", "1", ... where there is no header. `sample` is text, by column."""

    titles: list[str]
    sample: Sequence[Sequence[str]]
    blocks: Iterator[Block]
    has_header = True
    preamble: Sequence[str] = ()  # the comments above the first row
    commented = False  # the header is a comment
    all_sampled = True
    is_text = False
    _decimal_marks = ".,"

    @property
    def named(self) -> bool:
        """Whether the titles say anything, as positions and pandas' defaults do not."""
        return any(title and not title.isdigit() for title in self.titles)

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause if line is None else f"{'line' if self.is_text else 'row'} {line}: {cause}")

    def question(self, doubt: str, advice: str) -> InputError:
        """The error for a table that can be read in two ways."""
        listed = ", ".join(map(repr, self.titles[:16])) + ", ..." * (len(self.titles) > 16)
        return InputError(f"{doubt}; the columns are {listed}; {advice}")

    def column(self, name: object, option: str, flag: str = "") -> int:
        """The column that a user named, by its title or its position from 0."""
        for spell in str, str.lower, simplified:
            matches = [at for at, title in enumerate(self.titles) if spell(title) == spell(str(name))]
            if len(matches) == 1:
                return matches[0]
        if str(name).isdecimal() and int(str(name)) < len(self.titles):
            return int(str(name))
        cause = f"{'more than one' if matches else 'no'} column is called {name!r}"
        raise self.question(cause, f"give {option}= (--{flag or option}) a title, or a position from 0")

    def numbers(self, block: Block, columns: dict[int, str], empty: str = "", advice: str = "") -> np.ndarray:
        """One row of floats for each of `columns`, which says what to call it. `empty` fills empty cells.

        Decimal commas and grouped thousands are read where they have one meaning in the whole table.
        """
        given = [block.columns[at] for at in columns]
        if self.is_text:
            cells = pa.concat_arrays(given)
        elif all(is_numeric(column) and not column.null_count for column in given):
            return np.array([column.to_numpy(zero_copy_only=False) for column in given], np.float64)
        else:
            values = [value for column in given for value in column.tolist()]
            cells = pa.array(["" if value is None else str(value) for value in values], pa.string())
        with contextlib.suppress(pa.ArrowInvalid):
            if "." in self._decimal_marks:
                plain = np.from_dlpack(cells.cast(pa.float64())).reshape(len(given), len(block.lines))
                if self._decimal_marks != "." and (plain != np.floor(plain)).any():
                    self._decimal_marks = "."
                return plain
        cells = pc.replace_substring(pc.if_else(pc.equal(cells, ""), empty, cells), "\N{MINUS SIGN}", "-")
        fits = {mark: np.array(pc.match_substring_regex(cells, form)) for mark, form in _CONVENTIONS.items()}
        marks = "".join(mark for mark in self._decimal_marks if fits[mark].all())
        marked = np.array(pc.match_substring_regex(cells, "[.,]"))
        if len(marks) == 1 or (marks and not marked.any()):
            self._decimal_marks = marks
            grouping = rf"['\s\pZ{'.' if marks == ',' else ','}]"
            cells = pc.replace_substring(pc.replace_substring_regex(cells, rf"^\+|{grouping}", ""), ",", ".")
            return np.from_dlpack(cells.cast(pa.float64())).reshape(len(given), len(block.lines))
        faults = ~fits["."] & ~fits[","], ~fits[self._decimal_marks[0]], marked
        at = next(int(fault.argmax()) for fault in faults if fault.any())
        cell, (column, row) = cells[at].as_py(), divmod(at, len(block.lines))
        cause = f"{cell[:40]!r} is not a number{advice}" if cell else f"is missing{advice}"
        if is_number(cell) or re.fullmatch(r"[-\d.,]+\d", cell):
            cause = f"{cell!r} is ambiguous; write every number as in 1234.5, with no thousands separators"
        raise self.error(f"{list(columns.values())[column]} {cause}", block.lines[row])


def is_numeric(column: Any) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return isinstance(column, pa.Array) and any(is_kind(column.type) for is_kind in kinds)


def is_text(column: Any) -> bool:
    return isinstance(column, pa.Array) and column.type in (pa.string(), pa.large_string())


def empty_cells(column: Any) -> np.ndarray:
    if not isinstance(column, pa.Array):
        return np.array([str(value) in ("", "None", "nan", "<NA>") for value in column], bool)
    if is_text(column) and not column.null_count:
        return np.from_dlpack(pc.binary_length(column)) == 0
    return np.array(column.is_null(nan_is_null=True))
