"""The decorators that compile a function with numba, and their on-disk cache."""

import contextlib
import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps

from clustergym.core.errors import InputError
from clustergym.core.files import cache_folder, write_whole
from clustergym.core.source_key import source_key


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


class _CheckedCache(NullCache):
    """A file for each signature. numba's own cache runs whatever it finds, so a damaged file would crash."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._folder, self._name = folder, f"{function.__module__}.{function.__name__}"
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


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        source = Path(function.__code__.co_filename)
        if numba.config.DISABLE_JIT:
            return compiled
        if options.get("no_cpython_wrapper"):
            compiled.__class__ = _KernelOnly
        elif source.is_file() and not function.__closure__:  # the source does not tell a closure's values
            folder = Path(numba.config.CACHE_DIR or cache_folder() / "kernels", source_key(source))
            compiled._cache = _CheckedCache(function, folder)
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
