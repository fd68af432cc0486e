"""Numbers and names as files spell them."""

import html
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

#: What R, pandas, databases and spreadsheets write for a missing number.
MISSING = frozenset(["NA", "NaN", "nan", "<NA>", "NULL", "null", "None", "n/a", "N/A", "#N/A"])
COUNT = re.compile(r"[0-9]{1,30}")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


def as_shown(name: str) -> str:
    """A name without the differences that nobody can see: no-break spaces, and how accents are composed."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ")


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
