"""A text table with two key columns: find its separator and header, and give its rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import NUMBER, is_number, load_columns

Row = tuple[int, list[str]]
Titles = tuple[Sequence[str], Sequence[str]]

BLANKS = " "
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 10
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)  # a first line that Excel understands
_COMMENT = re.compile(r"\s*([#%]|```)")
#: Numbers with a space among them, or what networkx writes; their commas and tabs mislead.
_SPACED = re.compile(rf"(?=.* )\d+\s+\d+(\s+{NUMBER})*$|[^\s,;]+ [^\s,;]+ \{{.*\}}$")
#: Titles such as "gene1 gene2" and "user_a user_b".
_TWIN_TITLES = re.compile(r"(\D{3,})(?:1 \1[2]|a \1b|x \1y)")
#: A leading zero, a plus sign or a negative zero, outside decimals and exponents.
_UNPLAIN = [re.compile(p) for p in (r"0(?<![\d.]0)(?<![eE][-+]0)\d", r"\+(?<![eE]\+)", r"-(?<![eE]-)0")]


def simplified(title: str) -> str:
    """A column's title without case, spacing, punctuation or a unit in brackets."""
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", title.lower())


class Table:
    """`keys` are the two key columns: those with one of `titles`, or else the first two."""

    def __init__(self, source: Source, titles: Titles) -> None:
        self.source = source
        self.header: list[str] = []
        self.keys = (0, 1)
        self._skipped = 0
        self._comment = _COMMENT
        self.delimiter = self._find_delimiter()
        self.sample = list(islice(self.rows(strict=False), _SAMPLE_ROWS))
        self._find_header(titles)
        if self.header and self.delimiter != BLANKS:  # under a header, "#tag,#other" is a row
            more_cells = f".*{re.escape(self.delimiter)}"
            self._comment = re.compile(rf"```(?!{more_cells})|\s*[#%](?![^\W\d]{more_cells})")
        self.sample = list(islice(self.rows(), _SAMPLE_ROWS))

    def column(self, titles: Sequence[str]) -> int | None:
        """The column, other than the keys, with the first of these titles that there is."""
        others = ["" if index in self.keys else title for index, title in enumerate(self.header)]
        return _find(others, titles)

    def rows(self, strict: bool = True) -> Iterator[Row]:
        """Each row's line number and trimmed cells, without comments, empty rows or empty last cells."""
        numbered = islice(enumerate(self.source.lines(), 1), self._skipped, None)
        separator = None if self.delimiter == BLANKS else self.delimiter
        for number, line in numbered:
            marked = "#" in line or "%" in line or "`" in line
            if marked and self._comment.match(line):
                continue
            if '"' in line:
                cells = self._split_quoted(number, line, numbered, strict)
            elif separator:
                cells = [*map(str.strip, line.split(separator))]
            else:
                cells = line.split()
            if marked and not separator and "#" in cells[2:]:
                del cells[cells.index("#", 2) :]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]

    def numeric_columns(self) -> list[np.ndarray] | None:
        """Every column at once, if the keys are plainly written integers and all else is numbers."""
        if not self.sample or not all(map(is_number, self.sample[0][1])):
            return None
        first_line, cells = self.sample[0]
        start = sum(map(len, islice(self.source.lines(), first_line - 1)))
        if any(pattern.search(self.source.text, start) for pattern in _UNPLAIN):
            return None
        dtypes = ["i8" if index in self.keys else "f8" for index in range(len(cells))]
        separator = None if self.delimiter == BLANKS else self.delimiter
        lines = self.source.lines()
        return load_columns(lines, dtypes, delimiter=separator, comments=None, skiprows=first_line - 1)

    def _split_quoted(
        self, number: int, line: str, following: Iterator[tuple[int, str]], strict: bool
    ) -> list[str]:
        def lines() -> Iterator[str]:
            yield line.replace("\t", " ").strip() if self.delimiter == BLANKS else line
            if self.delimiter != BLANKS:  # a spreadsheet's cell may run over several lines
                yield from (text for _, text in following)

        try:
            cells = next(csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=strict))
        except csv.Error as error:
            raise self.source.error(
                f"a quotation mark is not closed or out of place ({error})", number
            ) from error
        return [cell.strip() for cell in cells]

    def _find_delimiter(self) -> str:
        if hint := _SEPARATOR_HINT.match(self.source.lines().readline()):
            self._skipped = 1
        given = self.source.delimiter or (hint and hint[1])
        if given:
            given = "\t" if given in ("\\t", "tab") else given
            if len(given) != 1 or given in '"\r\n':
                raise self.source.error(f"the delimiter must be one character, not {given!r}")
            return given
        content = (line.strip() for line in self.source.lines() if not _COMMENT.match(line))
        opening = "\n".join(islice(filter(None, content), _SAMPLE_ROWS))
        lines = re.sub(r'(?<![^\s,;|"])"[^"]*"', '""', opening).split("\n")
        if 2 * sum(bool(_SPACED.match(line)) for line in lines) > len(lines):
            return BLANKS
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;,|"}
        best = max(counts, key=counts.__getitem__)
        if best == "\t" and len({len(line.split()) for line in lines}) == 1:
            lined_up = any(not re.match(r"[^\t]+\t[^\t]", line) for line in lines)  # by any tabs and spaces
            return BLANKS if lined_up else best
        return best if 2 * counts[best] >= len(lines) else BLANKS

    def _find_header(self, titles: Titles) -> None:
        rows = [cells for _, cells in self.sample]
        if self.source.header is False:
            return
        for at, cells in enumerate(rows[:_MAX_TITLE_ROWS]):
            first, second = _find(cells, titles[0]), _find(cells, titles[1])
            if first is None or second is None or first == second:
                continue
            # "from to" is an edge in a network of words, if the rows around it look the same.
            like_above = at > 0 and all(len(above) == len(cells) for above in rows[:at])
            if not like_above or _numeric(rows[at + 1 :]) or (cells[2:] and not is_number(cells[2])):
                return self._take_header(at, (first, second))
        starts = [at for at, cells in enumerate(rows[:_MAX_TITLE_ROWS]) if len(cells) > 1]
        if not self.source.header and (n_titles := self._count_titles(rows)):
            self._skipped = self.sample[n_titles - 1][0]
            starts = [at for at in starts if at >= n_titles]
        for at in starts[:1] if self.source.header else reversed(starts):
            if self.source.header or _looks_like_header(rows[starts[0] : at], rows[at], rows[at + 1 :]):
                named = [index for index, title in enumerate(rows[at]) if title]
                return self._take_header(at, (named[0], named[1]) if len(named) > 1 else (0, 1))

    def _count_titles(self, rows: list[list[str]]) -> int:
        """How many leading rows are prose, set off from the table by an empty line or by their shape."""
        for at in range(1, min(len(rows), _MAX_TITLE_ROWS)):
            above, numeric = rows[at - 1], _numeric(rows[at:])
            if is_number(above[0]) or (len(above) > 1 and self.delimiter != BLANKS):
                break
            gap = self.sample[at][0] > self.sample[at - 1][0] + 1
            if len(above) == 1 and len(rows[at]) > 1 and (gap or numeric):
                return at
            is_weighted_edge = len(above) == len(rows[at]) == 3 and is_number(above[2])
            if numeric and not is_weighted_edge and (gap or len(above) != len(rows[at])):
                return at
        return 0

    def _take_header(self, at: int, keys: tuple[int, int]) -> None:
        self._skipped, self.header = self.sample[at]
        self.keys = keys


def _find(cells: Sequence[str], titles: Sequence[str]) -> int | None:
    found = [simplified(cell) for cell in cells]
    return next((found.index(title) for title in map(simplified, titles) if title and title in found), None)


def _numeric(rows: list[list[str]], columns: slice = slice(2)) -> bool:
    """Whether these columns have values, all of them numbers."""
    cells = [cell for row in rows for cell in row[columns]]
    return bool(cells) and all(map(is_number, cells))


def _looks_like_header(above: list[list[str]], cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of unfamiliar titles differs from the rows below as no row of data would."""
    first, second = [*filter(None, cells), ""][:2]
    names = {cell for row in below for cell in row[:2]}
    if not cells[0] and len(cells) > 2:  # a data frame's unnamed index
        return not above
    if any(map(is_number, cells[:3])) or first in names or second in names:
        return False
    if _numeric(below):
        return not any(_numeric([row]) for row in above if len(row) > 1)
    if any(len(row) > 1 for row in above):
        return False
    if {simplified(first), simplified(second)} & {"source", "target"}:
        return True
    if (
        len(cells) > 2
        and not re.match(r"(?i)[-+.\d#]|n/?an?$|inf|null|none|$", cells[2])
        and _numeric(below, slice(2, 3))
    ):
        return True
    twins = _TWIN_TITLES.fullmatch(f"{simplified(first)} {simplified(second)}")
    return bool(twins and names and not any(simplified(name).startswith(twins[1]) for name in names))
