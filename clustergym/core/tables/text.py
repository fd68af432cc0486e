"""A text table. Its dialect and header are found once, from its first rows, and Arrow parses the rest."""

import contextlib
import io
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from clustergym.core.errors import InputError
from clustergym.core.files import ENCODING_ADVICE
from clustergym.core.tables import dialect
from clustergym.core.tables.dialect import BLANKS, COMMENT, Recogniser, Row, all_numbers, split_rows
from clustergym.core.tables.table import Block, Table

BLOCK_CHARACTERS = 2**21
_LEAST_ROWS = 500  # in a block, since a matrix has a cost for each column of each block
_SPACE, _NEWLINE = b" \n"
MAX_LINE = 2**24
_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 40_000
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[^\S\n]*(?=\n)', re.IGNORECASE)  # a first line that Excel knows
_NO_COMMENTS = "(?!)"  # matches nothing
_RULE = re.compile(r"(?=.*--)[-+:|,;\s]+")  # under the titles, in Markdown and from databases


def _pieces(file: IO[bytes], encoding: str) -> Iterator[tuple[int, str, bytes]]:
    """The file in pieces of whole rows: each one's first line number, text and UTF-8."""
    line, size, text = 1, BLOCK_CHARACTERS, ""
    try:
        reader = io.TextIOWrapper(file, encoding, "surrogateescape")
        while text := reader.read(size):
            text += (rest := reader.readline(MAX_LINE))
            if len(rest) == MAX_LINE:
                raise InputError(f"a line is longer than the limit of {MAX_LINE:,} characters")
            for _ in range(1000 if '"' in text and text.count('"') % 2 else 0):  # within a quoted cell
                text += (rest := reader.readline(MAX_LINE))
                if rest.count('"') % 2:
                    break
            if "\0" in text:
                raise InputError(f"the file holds NUL bytes; if it is text, {ENCODING_ADVICE}")
            # Files joined on Windows each keep their byte order mark, and `copy` ends them with Ctrl-Z.
            text = text.replace("\ufeff", "").removesuffix("\x1a")
            yield line, text, text.encode()
            line, size = line + text.count("\n"), min(max(size, _LEAST_ROWS * len(rest)), 2**27)
    except (UnicodeError, LookupError) as error:
        line += text.count("\n", 0, getattr(error, "start", 0))
        raise InputError(f"line {line}: the file is not {encoding} text; {ENCODING_ADVICE}") from error


class TextTable(Table):
    """Reads `file` once. `delimiter` and `header` are found unless given, and `known` recognises a header."""

    is_text = True

    def __init__(
        self, file: IO[bytes], encoding: str, delimiter: str | None, header: bool | None, known: Recogniser
    ) -> None:
        pieces = _pieces(file, encoding)
        _, opening, _ = next(pieces, (1, "", b""))
        is_whole = len(opening) < BLOCK_CHARACTERS
        if hint := _SEPARATOR_HINT.match(opening):
            opening, delimiter = opening[hint.end() :], delimiter or hint[1]
        self.delimiter = dialect.find_delimiter(opening, delimiter)
        self._comment, self._header, self._header_row = COMMENT, list[str](), Row(0, [], "")
        self.preamble = _leading_comments(opening)
        skipped = self._find_header(self._sampled(opening, 1), header, known)
        opening = "".join(opening.split("\n", skipped)[skipped:])
        self._settle_comments(opening)
        rows = [row for row in self._sampled(opening, skipped + 1) if row.cells != self._header]
        self.titles = self._header
        if self._header and dialect.has_row_names(self._header_row, rows):
            self.titles = ["", *self._header]
        width = max((len(row.cells) for row in rows), default=0)
        self.has_header = bool(self._header) and (self.named or len(self.titles) >= width)
        if not self.has_header:
            self.titles = [str(at) for at in range(width)]
        padded = [row.cells + [""] * (len(self.titles) - len(row.cells)) for row in rows]
        self.sample = [*zip(*padded, strict=False)][: len(self.titles)]
        self.all_sampled &= is_whole
        first = (skipped + 1, opening, opening.encode())
        self.blocks = (self._block(*piece) for piece in chain([first], pieces))

    def _sampled(self, text: str, line: int) -> list[Row]:
        rows = (
            row for row in split_rows(text, line, self.delimiter, self._comment, strict=False) if row.cells
        )
        sample = list(islice(rows, 40))
        width = max((len(row.cells) for row in sample), default=1)
        sample += islice(rows, min(_SAMPLE_ROWS, _SAMPLE_CELLS // width))
        self.all_sampled = next(rows, None) is None
        return sample

    def _find_header(self, rows: list[Row], header: bool | None, known: Recogniser) -> int:
        """Find the header, in a row or in the last comment above the rows. Returns the lines to skip."""
        titles = dialect.joined_units if self.delimiter == BLANKS else list
        at, found = dialect.find_start(rows, self.delimiter, header, lambda a, below: known(titles(a), below))
        if self.preamble and header is not False and not (found and known(titles(rows[at].cells), [])):
            uncommented = self.preamble[-1].lstrip("#% \t") + "\n"
            last = next(split_rows(uncommented, 0, self.delimiter, _NO_COMMENTS, strict=False))
            cells, below = titles(last.cells), [row.cells for row in rows]
            fits = not any(map(dialect.is_number, cells)) and len(cells) == max(map(len, below), default=0)
            if fits and (known(cells, below) or (self.delimiter != BLANKS and not found and len(cells) > 4)):
                self._header_row, self._header, self.commented = last, cells, True
                return 0
        if found:
            self._header_row, self._header = rows[at], titles(rows[at].cells)
            if rows[at + 1 :] and _RULE.fullmatch(rows[at + 1].text):
                return rows[at + 1].line
            return rows[at].line + "".join(rows[at].cells).count("\n")
        return rows[at - 1].line if at else 0

    def _settle_comments(self, text: str) -> None:
        """`#tag,#other` is a row under a header, or where such names stand in the second column too."""
        rows = [row.cells for row in self._sampled(text, 1)]
        tagged = any(re.match(r"[#%]\w", cell) for cells in rows for cell in cells[1:2])
        if tagged or (self._header and self.delimiter != BLANKS):
            commented_out = not tagged and all_numbers([cells[0] for cells in rows])
            more = r".*\s\S" if self.delimiter == BLANKS else f".*{re.escape(self.delimiter)}"
            name = r"[^\W\d]" if commented_out else r"\w"
            self._comment = rf"```(?!{more})|[ \t]*[#%](?!{name}{more})"
            if self.commented:
                self._comment += "|" + "|".join(map(re.escape, self.preamble))

    def _block(self, line: int, text: str, data: bytes) -> Block:
        """By the fastest way that works: Arrow; Arrow without the comments and empty rows; row by row."""
        if block := self._parsed(line, text, data):
            return block
        # Only a quoted cell can hold what looks like a comment or an empty row.
        parts = re.split(rf"\n((?:{self._comment}).*|[ \t]*(?=\n))", f"\n{text}") if '"' not in text else []
        rest = "".join(parts[::2])[1:]
        if len(parts) < 2 or not (block := self._parsed(0, rest, rest.encode())):
            return self._by_row(line, text)
        places, rows = np.cumsum([part.count("\n") for part in parts[:-1:2]]), np.arange(len(block.lines))
        asides = [(row, aside.strip()) for row, aside in zip(places.tolist(), parts[1::2], strict=True)]
        return Block(block.columns, (line + rows + np.searchsorted(places, rows, "right")).tolist(), asides)

    def _parsed(self, line: int, text: str, data: bytes) -> Block | None:
        """Through Arrow, if each line is one full row."""
        quoted = '"' in text
        if any(mark in text for mark in "#%`") and re.search(rf"\n(?:{self._comment})", f"\n{text}"):
            return None
        if self.named and f"\n{self._header_row.text.strip()}" in f"\n{text}":
            return None
        if quoted and (text.count('"') % 2 or (self.delimiter != BLANKS and f'{self.delimiter} "' in text)):
            return None
        if self.delimiter == BLANKS:
            data = _single_spaced(data) if not quoted else data.replace(b"\t", b" ")
            if b"{" in data or (b"#" in data and b" # " in data):
                return None
        names = [str(at) for at in range(len(self.titles))]
        with contextlib.suppress(pa.ArrowInvalid):
            parsed = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
            )
            columns = [column.combine_chunks() for column in parsed.columns]
            if not data.isascii() or (b" " in data and (quoted or self.delimiter != BLANKS)):
                columns = [pc.utf8_trim_whitespace(column) for column in columns]
            filled = pc.min(pc.binary_length(columns[0])).as_py() > 0
            if filled and not (quoted and len(parsed) != text.count("\n") + (text[-1] != "\n")):
                return Block(columns, range(line, line + len(parsed)))
        return None

    def _by_row(self, first_line: int, text: str) -> Block:
        rows, lines, asides = list[list[str]](), [], []
        separator = None if self.delimiter == BLANKS else self.delimiter
        for line, cells, written in split_rows(text, first_line, self.delimiter, self._comment):
            if not cells or (cells == self._header and self.named):
                asides.append((len(rows), "header" if cells else written.strip(f'{self.delimiter}" \t\n')))
            elif len(cells) > len(self.titles):
                expected = "the header has" if self.has_header else "those above have"
                raise self.error(f"the row has {len(cells)} cells, but {expected} {len(self.titles)}", line)
            elif self.named and written[-1] != "\n" and len(written.split(separator)) < len(self._header):
                raise InputError(f"line {line} is cut short: {written[:120]!r}")
            else:
                rows.append(cells)
                lines.append(line)
        columns = zip_longest(self.titles, *rows, fillvalue="")
        return Block([pa.array(column[1:], pa.string()) for column in columns], lines, asides)


def _single_spaced(data: bytes) -> bytes:
    """With one space between cells, and none at either end of a line."""
    codes = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    if (before_blank := (codes[:-1] == _SPACE) & (codes[1:] <= _SPACE)).any():
        codes = codes[np.r_[~before_blank, True]]
    if (leading := (codes[:-1] == _NEWLINE) & (codes[1:] == _SPACE)).any():
        codes = codes[np.r_[True, ~leading]]
    return codes[1:-1].tobytes()


def _leading_comments(text: str) -> list[str]:
    leading = re.match(r"(?:\s*[#%].*)*+", text)
    return [line.strip() for line in leading[0].split("\n") if line.strip()] if leading else []
