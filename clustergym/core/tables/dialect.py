"""How a text table is written: what separates its cells, and where its titles are."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clustergym.core.errors import InputError

BLANKS = " "
COMMENT = r"[ \t]*(?:[#%]|```)"
_NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
#: Numbers with a space among them, or what networkx writes; their commas and tabs mislead.
_SPACED = re.compile(rf"(?=.* ){_NUMBER}(\s+{_NUMBER})+$|[^\s,;]+ [^\s,;]+ \{{.*\}}$")
_MISSING = re.compile(r"(?i)[-+.\d#{]|n/?an?$|inf$|null$|none$|$")
_MAX_TITLE_ROWS = 30

#: Whether a row's cells are titles that a reader knows, given the rows below.
Recogniser = Callable[[list[str], list[list[str]]], bool]


class Row(NamedTuple):
    line: int
    cells: list[str]  # trimmed, without empty last ones; none for a comment
    text: str


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text) is not None


def all_numbers(cells: Sequence[str]) -> bool:
    """Whether there are values, all of them numbers."""
    return any(cells) and all(map(is_number, filter(None, cells)))


def simplified(title: str) -> str:
    """A column's title without case, spacing, punctuation or a unit in brackets."""
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", title.lower())


def find_delimiter(opening: str, given: str | None) -> str:
    """The mark that at least half of the first rows hold outside quotes, or else `BLANKS`."""
    if given:
        given = "\t" if given in ("\\t", "tab") else given
        if len(given.encode()) != 1 or given in '"\r\n':
            raise InputError(f"the delimiter must be one ASCII character, not {given!r}")
        return given
    lines = [line.strip() for line in opening[: 2**18].split("\n", 2000)[:2000] if line.strip()]
    content = [line for line in lines if not re.match(COMMENT, line)] or lines
    lines = re.sub(r'(?<![^\s,;|"])"[^"]*"', '""', "\n".join(content[:200])).split("\n")
    if 2 * sum(bool(_SPACED.match(line)) for line in lines) > len(lines):
        return BLANKS
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,|"}
    best = max(counts, key=counts.__getitem__)
    if best == "\t" and len({len(line.split()) for line in lines}) == 1:
        lined_up = any(not re.match(r"[^\t]+\t[^\t]", line) for line in lines)  # by any tabs and spaces
        return BLANKS if lined_up else best
    return best if 2 * counts[best] >= len(lines) else BLANKS


def split_rows(
    text: str, first_line: int, delimiter: str, comment: str, strict: bool = True
) -> Iterator[Row]:
    """Row by row, which is slow: for the sample, and for rows that Arrow's parser cannot take."""
    numbered, is_comment = enumerate(io.StringIO(text), first_line), re.compile(comment).match
    for number, line in numbered:
        if is_comment(line):
            cells = []
        elif '"' in line:
            # A spreadsheet's cell may run over several lines.
            following = () if delimiter == BLANKS else (more for _, more in numbered)
            opened = line.replace("\t", " ").strip() if delimiter == BLANKS else line
            lines = (each for part in ([opened], following) for each in part)
            try:
                cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))
            except csv.Error as error:
                raise InputError(f"line {number}: a quotation mark is not closed or out of place") from error
            cells = [*map(str.strip, cells)]
        else:
            cells = line.split() if delimiter == BLANKS else [*map(str.strip, line.split(delimiter))]
        if delimiter == BLANKS and "#" in cells[2:]:
            del cells[cells.index("#", 2) :]
        elif "{" in line and cells[2:] and cells[2][:1] == "{" and cells[-1][-1:] == "}":
            cells[2:] = [f"{delimiter.strip()} ".join(cells[2:])]  # the attributes that networkx writes
        while cells and not cells[-1]:
            cells.pop()
        yield Row(number, cells, line)


def joined_units(cells: list[str]) -> list[str]:
    """Titles that blanks separate, with `pt (GeV)` as one."""
    return re.sub(r"\0(?=[(\[])", " ", "\0".join(cells)).split("\0")


def has_row_names(header: Row, rows: list[Row]) -> bool:
    """Whether the header is one cell short, as R writes it above a column of row names."""
    names = [row.cells[0] for row in rows]
    if {len(row.cells) for row in rows} != {len(header.cells) + 1} or len(set(names)) < len(names):
        return False
    # A few rows that start 1, 2, 3 and go on with numbers may be edges under a short title.
    is_telling = len(header.cells) > 1 and (len(names) >= 8 or not is_number(rows[0].cells[1]))
    counted = names == [str(at + 1) for at in range(len(names))] and not is_number(header.cells[0])
    quoted = header.text.count('"') == 2 * len(header.cells) > 2 and rows[0].text.startswith('"')
    return quoted or (counted and is_telling) or names == header.cells[: len(names)]


def find_start(rows: list[Row], delimiter: str, header: bool | None, known: Recogniser) -> tuple[int, bool]:
    """Which row begins the table, below any title, and whether that row is a header."""
    cells = [row.cells for row in rows]
    if header is False or not rows:
        return 0, False
    for at, here in enumerate(cells[:_MAX_TITLE_ROWS]):
        if any(map(is_number, here[:2])):
            continue
        # "from to" is an edge in a network of words, if the rows around it look the same.
        alike = at > 0 and all(len(above) == len(here) for above in cells[:at]) and not _gap(rows, at)
        if known(here, cells[at + 1 :]) and (not alike or _differs(here, cells[at + 1 :])):
            return at, True
    if has_row_names(rows[0], rows[1:]):
        return 0, True
    start = 0 if header else _count_titles(rows, delimiter)
    for at in range(start, min(len(rows), _MAX_TITLE_ROWS)):
        here, is_wide = cells[at], len(cells[at]) > 1
        if (is_wide or is_number(here[0])) if header else (is_wide and _differs(here, cells[at + 1 :])):
            return at, True
        if is_wide and (any(map(is_number, here)) or len(here) == len(cells[-1])):  # a row of data
            break
    return start, False


def _gap(rows: list[Row], at: int) -> bool:
    return rows[at].line > rows[at - 1].line + 1


def _count_titles(rows: list[Row], delimiter: str) -> int:
    """How many leading rows are prose, set off from the table by an empty line or by their shape."""
    for at in range(1, min(len(rows), _MAX_TITLE_ROWS)):
        above, here = rows[at - 1].cells, rows[at].cells
        if is_number(above[0]) or (len(above) > 1 and delimiter != BLANKS):
            break
        numeric = all_numbers([cell for row in rows[at:] for cell in row.cells[:2]])
        if len(above) == 1 < len(here) and (numeric or _gap(rows, at)):
            return at
        is_weighted_edge = len(above) == len(here) == 3 and is_number(above[2])
        if numeric and not is_weighted_edge and (_gap(rows, at) or len(above) != len(here)):
            return at
    return 0


def _differs(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of unfamiliar titles differs from the rows below as no row of data would."""
    below = [row for row in below if row != cells]  # files joined end to end repeat their header
    columns = [[row[at] for row in below if at < len(row)] for at in range(min(len(cells), 20))]
    has_index = not cells[0] and (not below or any(columns[0]))  # a data frame's, and no empty margin
    if has_index and (len(cells) > 2 or cells[1:] == ["0"]):
        return True
    if cells == [str(at) for at in range(len(cells))]:  # pandas' default titles
        return bool(below) and not any(cell.isdigit() for column in columns[:2] for cell in column)
    if any(map(is_number, cells[:3])) or {*cells[:2]} & {cell for row in below for cell in row[:2]} - {""}:
        return False
    return any(
        all_numbers(column) and not _MISSING.match(cell) for cell, column in zip(cells, columns, strict=False)
    )
