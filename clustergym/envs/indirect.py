"""Calling any family's step kernel from one compiled loop, which is then compiled and cached only once."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_STEP = types.Tuple((types.float64, types.boolean))(types.uint64[::1], types.int64, types.float32[::1])


@functools.cache
def kernel_address(step_kernel: Any) -> int:
    """Valid in this process only."""
    compiled = step_kernel.get_compile_result(_STEP)
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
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
