"""The decorators that compile a function with numba, and their on-disk cache."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from clustergym.core.files import cache_folder

_PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from clustergym\.([\w.]+) import \(?([\w\s,]+?)\)?$", re.MULTILINE)


@functools.cache
def _fingerprint(source: Path) -> str:
    """Hash a file and all it imports from this package: numba alone would miss edits to a callee."""
    text = source.read_bytes().replace(b"\r\n", b"\n")
    digest = hashlib.sha256(text + str(numba.config.BOUNDSCHECK).encode())
    for module, names in _OWN_IMPORT.findall(text):
        stem = _PACKAGE.joinpath(*module.decode().split("."))
        for imported in [stem, *(stem / name for name in re.findall(r"\w+", names.decode()))]:
            if imported.with_suffix(".py").is_file():
                digest.update(_fingerprint(imported.with_suffix(".py")).encode())
    return digest.hexdigest()[:16]


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        source = Path(function.__code__.co_filename)
        if numba.config.DISABLE_JIT or options.get("no_cpython_wrapper") or not source.is_file():
            return compiled
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(Path(users_folder or cache_folder() / "kernels", _fingerprint(source)))
        with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
            compiled.enable_caching()
        numba.config.CACHE_DIR = users_folder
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
