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

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from clustergym.core.errors import InputError

Fields = TypeVar("Fields", bound=tuple[Any, ...])
WORD = 8
MAX_WORDS = 2**32 - 1


def record(**fields: Any) -> np.dtype:
    """The dtype of a group of scalars."""
    return np.dtype(list(fields.items()), align=True)


def _borrow(context: Any, builder: Any, kind: Any, start: Any, length: Any) -> Any:
    """Emit an array over memory that it does not own."""
    array = make_array(kind)(context, builder)
    size = context.get_constant(numba.intp, kind.dtype.bitwidth // 8)
    populate_array(array, builder.bitcast(start, array.data.type), [length], [size], size, meminfo=None)
    return array._getvalue()


@intrinsic
def arena_at(_context: Any, address: Any, length: Any) -> Any:
    """In a kernel, the arena whose `ctypes.data` and `len` these are."""
    words = numba.uint64[::1]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))
        return _borrow(context, builder, words, start, arguments[1])

    return words(numba.int64, numba.int64), generate


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, ask for `array[index]` to be cached. It reads nothing, so any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(value) for value in (0, 3, 1)]  # for reading, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *flags]
        )

    return numba.void(array, numba.int64), generate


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
        items = [numba.from_dtype(dtype) for dtype in self._dtypes.values()]
        members = [item if isinstance(item, numba.types.Record) else item[::1] for item in items]
        opened = numba.types.BaseTuple.from_types(members, self._fields)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if short_loops:
                builder.function.attributes.add("optsize")
            words = make_array(signature.args[0])(context, builder, arguments[0]).data
            table = builder.bitcast(words, context.get_value_type(numba.uint32).as_pointer())

            def entry(index: int) -> Any:
                value = builder.load(builder.gep(table, [context.get_constant(numba.intp, index)]))
                return builder.zext(value, context.get_value_type(numba.intp))

            values = []
            for index, (member, dtype) in enumerate(zip(members, self._dtypes.values(), strict=True)):
                start = builder.gep(words, [entry(2 * index)])
                if dtype.names:
                    values.append(builder.bitcast(start, context.get_value_type(member)))
                    continue
                values.append(_borrow(context, builder, member, start, entry(2 * index + 1)))
            return context.make_tuple(builder, opened, values)

        @intrinsic
        def open_arena(_context: Any, state: Any) -> Any:
            return opened(state), generate

        return open_arena
