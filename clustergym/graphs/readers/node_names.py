"""From two columns of names to node numbers."""

import contextlib
import re
import unicodedata
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustergym.core.tables.table import is_text
from clustergym.graphs.readers.spelling import typed_names

#: Text is numbered once this much has gathered, so that memory does not grow with the length of the names.
_HELD_BYTES = 2**28
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(\.0+)?|[1-9](\.[0-9]+)?[eE]\+[01]?[0-9]")


def _integers(column: Any, is_written: bool) -> np.ndarray | None:
    """The column, if it holds whole numbers that are plainly written: 007 and +7 are not 7."""
    with contextlib.suppress(pa.ArrowInvalid):
        if is_written:
            column[:1].cast(pa.int64())  # a failing cast reads on to the end
            values = column.cast(pa.int64())
            return np.from_dlpack(values) if values.cast(pa.string()).equals(column) else None
        if isinstance(column, pa.Array) and (
            pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        ):
            return np.from_dlpack(column.cast(pa.int64()))
    return None


def _interleaved(tails: Any, heads: Any) -> Any:
    order = np.arange(2 * len(tails)).reshape(2, -1).T.ravel()
    return pa.concat_arrays([tails, heads]).take(
        pa.Array.from_buffers(pa.int64(), len(order), [None, pa.py_buffer(order)])
    )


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
            self._numbers = [
                np.array([number.setdefault(name, len(number)) for pair in pairs for name in pair])
            ]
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
            self._names, are_plain = (
                self._held[0].tolist(),
                pc.all(pc.string_is_ascii(self._held.pop())).as_py(),
            )
            pa.default_memory_pool().release_unused()
            if self._is_written and not are_plain:
                _warn_of_respellings(self._names)
        names, ends = (
            self._names,
            np.hstack([part.reshape(-1, 2).T for part in self._numbers]).astype(np.uint32),
        )
        if self._is_written and all(map(_WHOLE.fullmatch, names)) and any(map(str.isdigit, names)):
            names = [str(int(float(name))) for name in names]  # pandas writes 2 as 2.0, and R 100000 as 1e+05
        if self._is_written and isinstance((typed := typed_names(names))[0], int):
            distinct, places = np.unique(np.array(typed, object), return_inverse=True)
            return distinct.tolist(), places[ends]
        return names, ends


def _in_rising_order(parts: list[np.ndarray]) -> tuple[Sequence[int], np.ndarray]:
    lowest, highest = min(int(part.min()) for part in parts), max(int(part.max()) for part in parts)
    if highest - lowest > 4 * sum(part.size for part in parts):
        encoded = pa.chunked_array([part[side] for side in (0, 1) for part in parts]).dictionary_encode()
        distinct, places = np.unique(encoded.chunks[-1].dictionary, return_inverse=True)
        codes = np.concatenate([np.from_dlpack(chunk.indices) for chunk in encoded.chunks])
        return distinct.tolist(), places.astype(np.uint32).take(codes).reshape(2, -1)
    ends, used = (
        np.hstack([(part - lowest).astype(np.uint32) for part in parts]),
        np.zeros(highest - lowest + 1, bool),
    )
    used[ends] = True
    if used.all():
        return range(lowest, highest + 1), ends
    return (np.flatnonzero(used) + lowest).tolist(), (np.cumsum(used, dtype=np.uint32) - 1)[ends]


def _warn_of_respellings(names: list[str]) -> None:
    """A pasted no-break space, or an accent that is composed in another way, splits a node in two."""
    spelling: dict[str, str] = {}
    for name in names:
        if (other := spelling.setdefault(unicodedata.normalize("NFKC", name), name)) != name:
            return warnings.warn(f"{name!a} and {other!a} are read as different nodes", stacklevel=2)
