"""From two columns of names to node numbers."""

import contextlib
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from clustergym.core.errors import InputError
from clustergym.core.tables.table import is_numeric, is_text
from clustergym.graphs.readers.spelling import MISSING, as_shown

#: Text is numbered once this much has gathered, so that memory does not grow with the length of the names.
_HELD_BYTES = 2**28
#: Plainly, or as 2.0 or 1e+05. In 1.000 the point may group thousands.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})|-?(?:0|[1-9][0-9]*)\.(?!000$)0+|-?[0-9](?:\.[0-9]+)?e\+[0-9]+")


def _integers(column: Any, is_written: bool) -> np.ndarray | None:
    """The column, if it holds whole numbers that are plainly written: 007 and +7 are not 7."""
    with contextlib.suppress(pa.ArrowInvalid):
        if is_written:
            column[:1].cast(pa.int64())  # a failing cast reads on to the end
            values = column.cast(pa.int64())
            return np.from_dlpack(values) if values.cast(pa.string()).equals(column) else None
        if is_numeric(column) and column.type != pa.bool_():
            return np.from_dlpack(column.cast(pa.int64()))
    return None


def _interleaved(tails: Any, heads: Any) -> Any:
    """Row by row. The order is wrapped as a buffer, since `pa.array` would import pandas."""
    order = np.arange(2 * len(tails)).reshape(2, -1).T.ravel()
    indices = pa.Array.from_buffers(pa.int64(), len(order), [None, pa.py_buffer(order)])
    return pa.concat_arrays([tails, heads]).take(indices)


class NodeNames:
    """Numbers whole-number names in rising order, and any others in order of first mention."""

    def __init__(self, is_written: bool) -> None:
        self._is_written = is_written
        self._integers: list[np.ndarray] = []
        self._held: list[Any] = []  # the names so far, and then text that is not yet numbered
        self._numbers: list[np.ndarray] = []
        self._names: list[Any] = []
        self._n_known = self._held_bytes = 0

    def add(self, tails: Any, heads: Any) -> None:
        """Text comes in any number of blocks, and a frame in one."""
        whole = [None] if self._held else [_integers(column, self._is_written) for column in (tails, heads)]
        if all(column is not None for column in whole):
            self._integers.append(np.array(whole))
        elif is_text(tails) and is_text(heads):
            while self._integers:
                self._hold(pa.array(self._integers.pop(0).T.ravel()).cast(pa.string()))
            self._hold(_interleaved(tails, heads))
        else:
            number: dict[Hashable, int] = {}
            pairs = zip(tails.tolist(), heads.tolist(), strict=True)
            numbers = [number.setdefault(name, len(number)) for pair in pairs for name in pair]
            self._numbers = [np.array(numbers)]
            self._names = list(number)

    def _hold(self, text: Any) -> None:
        self._held.append(text)
        self._held_bytes += text.nbytes
        if self._held_bytes > _HELD_BYTES:
            self._number_text()

    def _number_text(self) -> None:
        chunks = pa.chunked_array(self._held).dictionary_encode().chunks
        self._numbers += [np.from_dlpack(chunk.indices).copy() for chunk in chunks[bool(self._n_known) :]]
        self._held, self._n_known, self._held_bytes = [chunks[-1].dictionary], len(chunks[-1].dictionary), 0

    def numbered(self) -> tuple[Sequence[Any], np.ndarray]:
        """The nodes, and the numbers of the edges' first ends and of their second."""
        if self._integers:
            return _in_rising_order(self._integers)
        if self._held:
            self._number_text()
            self._names = self._held.pop().tolist()
        ends = np.hstack([part.reshape(-1, 2).T for part in self._numbers]).astype(np.uint32)
        return _as_meant(self._names, ends) if self._is_written else (self._names, ends)


def _as_meant(names: list[str], ends: np.ndarray) -> tuple[Sequence[Any], np.ndarray]:
    """One node for each name that a file spells in several ways, as pandas writes 2 as 2.0."""
    missing = MISSING.intersection(names)
    if len(names) > 2 * len(missing) and all(_is_whole(name) or name in missing for name in names):
        for name in missing:
            raise InputError(f"the nodes are numbers, but one is {name!r}; remove the rows that lack a node")
        numbers = [int(name) if name.lstrip("-").isdigit() else int(float(name)) for name in names]
        distinct, places = np.unique(np.array(numbers, object), return_inverse=True)
        return distinct.tolist(), places.astype(np.uint32)[ends]
    if all(map(str.isascii, names)):
        return names, ends
    first: dict[str, tuple[int, str]] = {}
    places = np.array([first.setdefault(as_shown(name), (len(first), name))[0] for name in names], np.uint32)
    return [name for _, name in first.values()], places[ends]


def _is_whole(name: str) -> bool:
    found = _WHOLE.fullmatch(name)
    return bool(found and (found[1] or (float(name).is_integer() and abs(float(name)) < 1e15)))


def _in_rising_order(parts: list[np.ndarray]) -> tuple[Sequence[int], np.ndarray]:
    lowest, highest = min(int(part.min()) for part in parts), max(int(part.max()) for part in parts)
    if highest - lowest > 4 * sum(part.size for part in parts):
        encoded = pa.chunked_array([part[side] for side in (0, 1) for part in parts]).dictionary_encode()
        distinct, places = np.unique(encoded.chunks[-1].dictionary, return_inverse=True)
        codes = np.concatenate([np.from_dlpack(chunk.indices) for chunk in encoded.chunks])
        ends = places.astype(np.uint32).take(codes.astype(np.int32, copy=False))
        return distinct.tolist(), ends.reshape(2, -1)
    ends = np.hstack([(part - lowest).astype(np.uint32) for part in parts])
    used = np.zeros(highest - lowest + 1, bool)
    used[ends] = True
    if used.all():
        return range(lowest, highest + 1), ends
    return (np.flatnonzero(used) + lowest).tolist(), (np.cumsum(used, dtype=np.uint32) - 1)[ends]
