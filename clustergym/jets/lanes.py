"""The engine's vector operations. numba's loop vectoriser does not pay off on runs this short.

They read LANES entries from `start` unchecked; the tiles keep that many empty slots at each end.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic
from numba.np.arrayobj import make_array

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_intrinsic: Callable[..., Any] = intrinsic  # callers do not pass the context, which mypy cannot know


class _Block:
    """Emits code for an operation whose arguments begin start, rapidity, azimuth, rapidities, azimuths."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.types, self.arguments = context, builder, signature.args, arguments

    def lanes(self, argument: int) -> Any:
        """An array's entries from `start`, or one number in every lane."""
        builder, value = self.builder, self.arguments[argument]
        if isinstance(self.types[argument], numba.types.Array):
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
        absolute = get_or_insert_function(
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
