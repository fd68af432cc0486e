"""Memory that kernels reach by its address, and words that threads share. Whoever lends it keeps it alive."""

import platform
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_intrinsic: Callable[..., Any] = intrinsic


@_intrinsic
def array_at(_context: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """In a kernel, the contiguous array whose `ctypes.data` this is. `numba.carray` needs the runtime."""
    is_flat = isinstance(shape, numba.types.Integer)
    kind = numba.types.Array(dtype.dtype, 1 if is_flat else len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        lengths = [arguments[1]] if is_flat else cgutils.unpack_tuple(builder, arguments[1])
        strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        start = builder.inttoptr(arguments[0], array.data.type)
        populate_array(array, start, lengths, strides, strides[-1], None)
        return array._getvalue()

    return kind(
        numba.int64, numba.int64 if is_flat else numba.types.UniTuple(numba.int64, kind.ndim), dtype
    ), generate


def _word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]]
    )


@_intrinsic
def atomic_read(_context: Any, words: Any, index: Any) -> Any:
    """`words[index]`, of int64. What its writer wrote earlier is visible afterwards."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_word(context, builder, signature, arguments), "acquire", 8)

    return numba.int64(words, numba.int64), generate


def _atomic(operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = _word(context, builder, signature, arguments)
        return builder.atomic_rmw(operation, word, arguments[2], "acq_rel")

    @_intrinsic
    def change(_context: Any, words: Any, index: Any, value: Any) -> Any:
        return numba.int64(words, numba.int64, numba.int64), generate

    return change


#: `(words, index, value)`: add to, or replace, an int64 in one step, and return what it was.
atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@_intrinsic
def pause(_context: Any) -> Any:
    """In a loop that waits for another thread, leave the core's units to its twin."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        if platform.machine().lower() in ("x86_64", "amd64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])

    return numba.void(), generate
