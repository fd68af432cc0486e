"""A process's whole state in one flat array, seen as a named tuple of typed views.

One array is cheap to pass to a kernel, and is copied, pickled and stacked for a vector env like any
other. It starts with a table that gives each field's offset and length.

    class Walk(NamedTuple):
        head: Annotated[Any, record(position=np.int64)]     # one record of mutable scalars
        heights: Annotated[np.ndarray, np.float64]

    WALK = Layout(Walk)
    open_walk = WALK.opener()            # in a kernel: walk = open_walk(state); walk.head.position += 1
    state = WALK.allocate(heights=100)   # in Python: WALK.views(state).heights
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, get_type_hints

import numpy as np

from clustergym.core.compiled.intrinsics import arena_opener
from clustergym.core.errors import InputError

Fields = TypeVar("Fields", bound=tuple[Any, ...])
WORD = 8
MAX_WORDS = 2**32 - 1


def record(**fields: Any) -> np.dtype:
    """The dtype of a group of scalars."""
    return np.dtype(list(fields.items()), align=True)


class Layout(Generic[Fields]):
    """Packs the fields of a named tuple into one uint64 array. A uint64 field can hold another arena."""

    def __init__(self, fields: type[Fields]) -> None:
        self._fields: Any = fields
        hints = get_type_hints(fields, include_extras=True)
        self._dtypes = {name: np.dtype(hint.__metadata__[0]) for name, hint in hints.items()}

    def table(self, **lengths: int) -> tuple[np.ndarray, int]:
        """The words that start an arena with these array lengths, and the size of that arena."""
        entries, end = [], len(self._dtypes)
        for name, dtype in self._dtypes.items():
            length = 1 if dtype.names else int(lengths[name])
            entries.append((end, length))
            end += -(-length * dtype.itemsize // WORD)
        if max(end, *lengths.values(), 0) > MAX_WORDS:
            raise InputError(f"the input needs {end * WORD / 2**30:.0f} GiB of state; the limit is 32 GiB")
        return np.array(entries, np.uint32).view(np.uint64).ravel(), end

    def allocate(self, **lengths: int) -> np.ndarray:
        """A zeroed arena. Pages that are never written cost no memory."""
        table, size = self.table(**lengths)
        state = np.zeros(size, np.uint64)
        state[: len(table)] = table
        return state

    def view(self, state: np.ndarray, name: str) -> Any:
        """One field, for Python."""
        dtype, index = self._dtypes[name], self._fields._fields.index(name)
        offset, length = state[index : index + 1].view(np.uint32).tolist()
        array = np.frombuffer(state, dtype, length, offset * WORD)
        return array[0] if dtype.names else array

    def views(self, state: np.ndarray) -> Fields:
        """Every field, for Python."""
        return self._fields(*(self.view(state, name) for name in self._dtypes))

    def opener(self, *, short_loops: bool = False) -> Callable[[np.ndarray], Fields]:
        """`views` for kernels. Unused fields cost nothing; a view must not outlive its arena.

        `short_loops` keeps those kernels' loops from being unrolled, which slows loops of a few turns.
        """
        return arena_opener(self._fields, list(self._dtypes.values()), short_loops)
