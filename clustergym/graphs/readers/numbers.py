"""Numbers as files spell them."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from clustergym.graphs.readers.source import Source

NUMBER = r"[-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?"
COUNT = re.compile(r"[0-9]{1,30}")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def typed_names(names: Sequence[str]) -> Sequence[Any]:
    """Ints if every name is a plainly written integer, so that `007` and `+7` stay what they are."""
    return list(map(int, names)) if all(map(_PLAIN_INTEGER.fullmatch, names)) else names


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
    """A column of weights, written with decimal points or, where that is certain, decimal commas."""
    try:
        return np.fromiter(map(float, cells), np.float64)
    except ValueError:
        pass
    commas = [cell for cell in cells if "," in cell]
    decimal = not any("." in cell for cell in cells) and not all(map(_MAYBE_THOUSANDS.fullmatch, commas))
    weights = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            weights[row] = float(cell.replace(",", ".") if decimal else cell)
        except ValueError as error:
            cause = f"the weight {cell[:40]!r} is not a number" if cell else "the weight is missing"
            if "," in cell and re.fullmatch(r"[\d.,]+", cell):
                cause = f"the comma in the weight {cell!r} is ambiguous; write numbers as in 1234.5"
            raise source.weight_error(cause, line_of(row)) from error
    return weights
