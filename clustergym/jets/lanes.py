"""The engine's one vector operation. numba's loop vectoriser does not pay off on runs this short."""

import math
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic
from numba.np.arrayobj import make_array

LANES = 8
_intrinsic: Callable[..., Any] = intrinsic  # callers do not pass the context, which mypy cannot know


@_intrinsic
def close_lanes(
    _context: Any,
    rapidities: Any,
    azimuths: Any,
    gaps: Any,
    start: Any,
    rapidity: Any,
    azimuth: Any,
    bound: Any,
) -> Any:
    """Bit i is set if entry `start + i` has a ΔR² from the point of at most `bound`, or at most its gap."""
    vector = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(index: int) -> Any:
            data = make_array(signature.args[index])(context, builder, arguments[index]).data
            return builder.load(
                builder.bitcast(builder.gep(data, [arguments[3]]), vector.as_pointer()), align=8
            )

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        def choose(comparison: str, left: Any, right: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)

        absolute = get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.fabs.v{LANES}f64"
        )
        along = builder.fsub(load(0), spread(arguments[4]))
        around = builder.call(absolute, [builder.fsub(load(1), spread(arguments[5]))])
        around = choose("<", around, builder.fsub(vector([2 * math.pi] * LANES), around))
        squared = builder.fadd(builder.fmul(along, along), builder.fmul(around, around))
        close = builder.fcmp_ordered("<=", squared, choose(">", load(2), spread(arguments[6])))
        return builder.zext(builder.bitcast(close, ir.IntType(LANES)), ir.IntType(64))

    real = numba.float64
    return numba.int64(rapidities, azimuths, gaps, numba.int64, real, real, real), generate


@_intrinsic
def first_lane(_context: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return numba.int64(numba.int64), generate
