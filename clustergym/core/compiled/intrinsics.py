"""All use of llvmlite and of numba's private parts. A new numba version can break this file alone."""

import contextlib
import functools
import hashlib
import math
import pickle
import platform
import sys
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, entrypoints
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from clustergym.core.errors import InputError
from clustergym.core.files import write_whole

_intrinsic: Callable[..., Any] = intrinsic  # callers do not pass the context, which mypy cannot know


# Compiling and caching


def skip_numba_extensions() -> None:
    """numba would import its every installed extension, which can take a second; no kernel here uses one."""
    entrypoints._already_initialized = True


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


class _CheckedCache(NullCache):
    """A file for each signature. numba's own cache runs whatever it finds, so a damaged file would crash."""

    def __init__(self, function: Callable[..., Any], folder: Path, on_miss: Callable[[], None]) -> None:
        self._folder, self._on_miss = folder, on_miss
        self._name = f"{function.__module__}.{function.__name__}"
        self._line = function.__code__.co_firstlineno

    def _path(self, arguments: tuple[Any, ...], codegen: Any) -> Path:
        tools = numba.__version__, numba.config.BOUNDSCHECK, sys.implementation.cache_tag
        key = repr((self._line, [str(each) for each in arguments], codegen.magic_tuple(), tools))
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        arguments = tuple(getattr(signature, "args", signature))
        # Unpickling imports the arguments' classes, which may have moved.
        with contextlib.suppress(OSError, ImportError, AttributeError):
            stored = self._path(arguments, context.codegen()).read_bytes()
            if stored[4:] and stored[:4] == _checksum(stored[4:]):
                compiled_for, parts = pickle.loads(stored[4:])
                if compiled_for == arguments:  # two types can print alike
                    return CompileResult._rebuild(context, *parts)
        self._on_miss()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        arguments = tuple(getattr(signature, "args", signature))
        content = dumps((arguments, result._reduce()))
        with contextlib.suppress(OSError, InputError):  # the next process compiles again
            write_whole(self._path(arguments, result.codegen), _checksum(content) + content)


class _KernelOnly(CPUDispatcher):
    """It has no entry point for Python, and numba would jump to the missing one."""

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{self.__module__}.{self.__name__} can only be called from a compiled kernel")


def cache_in(compiled: Any, folder: Path, on_miss: Callable[[], None]) -> None:
    """Keep a kernel's machine code in `folder`. `on_miss` is called whenever it has to be compiled."""
    compiled._cache = _CheckedCache(compiled.py_func, folder, on_miss)


def refuse_python_calls(compiled: Any) -> None:
    compiled.__class__ = _KernelOnly


# Arenas


def _borrow(context: Any, builder: Any, kind: Any, start: Any, length: Any) -> Any:
    """Emit an array over memory that it does not own."""
    array = make_array(kind)(context, builder)
    size = context.get_constant(numba.intp, kind.dtype.bitwidth // 8)
    populate_array(array, builder.bitcast(start, array.data.type), [length], [size], size, meminfo=None)
    return array._getvalue()


@_intrinsic
def arena_at(_context: Any, address: Any, length: Any) -> Any:
    """In a kernel, the arena whose `ctypes.data` and `len` these are."""
    words = numba.uint64[::1]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))
        return _borrow(context, builder, words, start, arguments[1])

    return words(numba.int64, numba.int64), generate


@_intrinsic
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


def arena_opener(fields: type, dtypes: Sequence[np.dtype], short_loops: bool) -> Any:
    """What `Layout.opener` gives."""
    items = [numba.from_dtype(dtype) for dtype in dtypes]
    members = [item if isinstance(item, types.Record) else item[::1] for item in items]
    opened = types.BaseTuple.from_types(members, fields)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if short_loops:
            builder.function.attributes.add("optsize")
        words = make_array(signature.args[0])(context, builder, arguments[0]).data
        table = builder.bitcast(words, context.get_value_type(numba.uint32).as_pointer())

        def entry(index: int) -> Any:
            value = builder.load(builder.gep(table, [context.get_constant(numba.intp, index)]))
            return builder.zext(value, context.get_value_type(numba.intp))

        values = []
        for index, (member, dtype) in enumerate(zip(members, dtypes, strict=True)):
            start = builder.gep(words, [entry(2 * index)])
            if dtype.names:
                values.append(builder.bitcast(start, context.get_value_type(member)))
                continue
            values.append(_borrow(context, builder, member, start, entry(2 * index + 1)))
        return context.make_tuple(builder, opened, values)

    @_intrinsic
    def open_arena(_context: Any, state: Any) -> Any:
        return opened(state), generate

    return open_arena


# Calling any family's step kernel from one compiled loop, which is then compiled and cached only once

_STEP = types.Tuple((types.float64, types.boolean))(types.uint64[::1], types.int64, types.float32[::1])


@functools.cache
def kernel_address(step_kernel: Any) -> int:
    """Valid in this process only."""
    compiled = step_kernel.get_compile_result(_STEP)
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@_intrinsic
def call_step(_context: Any, address: Any, state: Any, action: Any, observation: Any) -> Any:
    """`step(state, action, observation)` for the kernel at `address`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        pointer = convention.get_function_type(_STEP.return_type, _STEP.args).as_pointer()
        function = builder.inttoptr(arguments[0], pointer)
        status, result = convention.call_function(
            builder, function, _STEP.return_type, _STEP.args, arguments[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return _STEP.return_type(types.int64, *_STEP.args), generate


# The jet engine's vector operations: numba's loop vectoriser does not pay off on runs this short.
# They read LANES entries from `start` unchecked; the tiles keep that many empty slots at each end.

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Block:
    """Emits code for an operation whose arguments begin start, rapidity, azimuth, rapidities, azimuths."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.types, self.arguments = context, builder, signature.args, arguments

    def lanes(self, argument: int) -> Any:
        """An array's entries from `start`, or one number in every lane."""
        builder, value = self.builder, self.arguments[argument]
        if isinstance(self.types[argument], types.Array):
            data = make_array(self.types[argument])(self.context, builder, value).data
            first = builder.gep(data, [self.arguments[0]])
            return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=8)
        return self.shuffled(builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0)), [0] * LANES)

    def shuffled(self, vector: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(order))

    def choose(self, comparison: str, left: Any, right: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(comparison, left, right), left, right)

    def separations(self) -> Any:
        """`kinematics.separation` in every lane, with the same rounding."""
        builder = self.builder
        absolute = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.fabs.v{LANES}f64"
        )
        along = builder.fsub(self.lanes(1), self.lanes(3))
        around = builder.call(absolute, [builder.fsub(self.lanes(2), self.lanes(4))])
        around = self.choose("<", around, builder.fsub(_VECTOR([2 * math.pi] * LANES), around))
        return builder.fadd(builder.fmul(along, along), builder.fmul(around, around))


@_intrinsic
def least_separation(
    _context: Any, start: Any, rapidity: Any, azimuth: Any, rapidities: Any, azimuths: Any
) -> Any:
    """The least ΔR² from a point to the entries."""

    def generate(*call: Any) -> Any:
        block = _Block(*call)
        least = block.separations()
        for stride in (4, 2, 1):
            least = block.choose("<", least, block.shuffled(least, [lane ^ stride for lane in range(LANES)]))
        return block.builder.extract_element(least, ir.IntType(32)(0))

    return numba.float64(numba.int64, rapidity, azimuth, rapidities, azimuths), generate


@_intrinsic
def close_lanes(
    _context: Any,
    start: Any,
    rapidity: Any,
    azimuth: Any,
    rapidities: Any,
    azimuths: Any,
    gaps: Any,
    bound: Any,
) -> Any:
    """Bit i is set if entry `start + i` has a ΔR² from a point of at most `bound`, or at most its gap."""

    def generate(*call: Any) -> Any:
        block = _Block(*call)
        limits = block.choose(">", block.lanes(5), block.lanes(6))
        close = block.builder.fcmp_ordered("<=", block.separations(), limits)
        return block.builder.zext(block.builder.bitcast(close, ir.IntType(LANES)), ir.IntType(64))

    return numba.int64(numba.int64, rapidity, azimuth, rapidities, azimuths, gaps, bound), generate


@_intrinsic
def first_lane(_context: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return numba.int64(numba.int64), generate


# Memory that kernels reach by its address, and words that threads share. Whoever lends it keeps it alive.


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
