"""Entries of any sizes in flat arrays: entry i owns the rows `offsets[i]:offsets[i + 1]`."""

from typing import Any

import numpy as np


def offsets_of(counts: Any) -> np.ndarray:
    """Where each of these runs starts, and then where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def are_offsets(offsets: np.ndarray, rows: int) -> bool:
    """Whether they rise from 0 to this number of rows."""
    has_ends = offsets.ndim == 1 and len(offsets) and offsets[0] == 0 and offsets[-1] == rows
    return bool(has_ends and (np.diff(offsets) >= 0).all())


def entry_of_rows(offsets: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def gather(offsets: np.ndarray, which: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the entries that a slice, a mask or a list of indices picks, and their new offsets."""
    starts = offsets[:-1][which]
    counts = offsets[1:][which] - starts
    picked = offsets_of(counts)
    return np.repeat(starts - picked[:-1], counts) + np.arange(picked[-1]), picked


def group(entry_of_row: np.ndarray, entries: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that brings each entry's rows together, as they came, and the offsets in that order."""
    return np.argsort(entry_of_row, kind="stable"), offsets_of(np.bincount(entry_of_row, minlength=entries))
