"""The decorators that compile a function with numba, and where their results are cached."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from clustergym.core.compiled.intrinsics import cache_in, refuse_python_calls
from clustergym.core.compiled.source_key import source_key
from clustergym.core.files import cache_folder


def _kernel_folder() -> Path:
    return Path(numba.config.CACHE_DIR or cache_folder() / "kernels")


@functools.cache
def _announce_compiling() -> None:
    print(f"clustergym: compiling for first use; later runs load from {_kernel_folder()}", file=sys.stderr)


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        source = Path(function.__code__.co_filename)
        if numba.config.DISABLE_JIT:
            return compiled
        if options.get("no_cpython_wrapper"):
            refuse_python_calls(compiled)
        elif source.is_file() and not function.__closure__:  # the source does not tell a closure's values
            cache_in(compiled, _kernel_folder() / source_key(source), _announce_compiling)
        return compiled

    return decorate


#: Callable from Python, and free to allocate.
kernel = _compiler()
#: Callable from Python. It cannot allocate or return arrays, and so pays for no reference counts.
lean_kernel = _compiler(_nrt=False)
#: As `lean_kernel`, but sums may be reordered so that they vectorise.
simd_kernel = _compiler(_nrt=False, fastmath={"reassoc", "contract", "nsz"})
#: Callable from kernels only, which makes it quicker to compile. It cannot allocate.
subroutine = _compiler(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
#: A `subroutine` that is always inlined, for hot loops.
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
