"""Numbers and names as files spell them."""

import contextlib
import html
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from clustergym.graphs.readers.source import Source

NUMBER = r"[-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
COUNT = re.compile(r"[0-9]{1,30}")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
#: For each decimal mark, the numbers written with it, whose thousands may be grouped.
_CONVENTIONS = {
    point: re.compile(rf"[-+]?([1-9]\d{{0,2}}([{group}'\s]\d{{3}})+|\d+)([{point}]\d+)?([eE][-+]?\d+)?")
    for point, group in (".,", ",.")
}


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def typed_names(names: Sequence[str]) -> Sequence[Any]:
    """Ints if every name is a plainly written integer, so that `007` and `+7` stay what they are."""
    return list(map(int, names)) if all(map(_PLAIN_INTEGER.fullmatch, names)) else names


def unescaped(quoted: str) -> str:
    """What stood between quotation marks, without the escapes that GML and Pajek writers use."""
    return re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), quoted.replace('\\"', '"'))


def load_columns(lines: Iterable[str], dtypes: Sequence[str], **options: Any) -> list[np.ndarray] | None:
    """A table of numbers through NumPy's fast parser, or None if any row does not fit `dtypes`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # an empty table
        warnings.simplefilter("error", DeprecationWarning)  # older NumPy would round 1.5 to an integer
        try:
            table = np.loadtxt(lines, [("", dtype) for dtype in dtypes], ndmin=1, **options)
        except ValueError:
            return None
    return [table[name] for name in table.dtype.names or ()]


def parse_weights(source: Source, cells: list[str], line_of: Callable[[int], int]) -> np.ndarray:
    """A column of weights. Decimal commas and grouped thousands are read where they have one meaning."""
    with contextlib.suppress(ValueError):
        return np.fromiter(map(float, cells), np.float64)
    points = [point for point, pattern in _CONVENTIONS.items() if all(map(pattern.fullmatch, cells))]
    if len(points) == 1 or (points and not any("," in cell or "." in cell for cell in cells)):
        marks = re.compile(rf"[^\deE+\-{points[0]}]")
        return np.array([float(marks.sub("", cell).replace(",", ".")) for cell in cells])
    for row, cell in enumerate(cells):
        if not cell:
            raise source.weight_error("the weight is missing", line_of(row))
        if not any(pattern.fullmatch(cell) for pattern in _CONVENTIONS.values()) and not _is_float(cell):
            raise source.weight_error(f"the weight {cell[:40]!r} is not a number", line_of(row))
    row = next(row for row, cell in enumerate(cells) if not _is_float(cell))
    raise source.error(f"the weight {cells[row]!r} is ambiguous; write numbers as in 1234.5", line_of(row))


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
