"""The plain contents of a file that may be compressed."""

import bz2
import gzip
import io
import lzma
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from clustergym.core.errors import InputError, require
from clustergym.core.running.tasks import Task


def _decompressor(start: bytes) -> Callable[..., Any] | None:
    """The `open` that unpacks a file with these first ten bytes or more. None if it is plain."""
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return require("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "events").open
    openers: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
    return next((opener for magic, opener in openers.items() if re.match(magic, start)), None)


def check_size(size: float, limit: float) -> None:
    if size > limit:
        raise InputError(f"it holds more than the limit of {limit:,} bytes")


class Limited(io.RawIOBase):
    """Reads `plain` up to a limit, and closes `file`. `task` is told how far into `file` that is."""

    def __init__(self, file: IO[bytes], plain: Any, limit: float, task: Task | None = None) -> None:
        self._file, self._plain, self._limit, self._size, self._task = file, plain, limit, 0, task

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._plain.readinto(buffer)
        except Exception as error:  # each decompressor has error types of its own
            raise InputError(f"it is cut short or damaged: {error}") from error
        self._size += count
        check_size(self._size, self._limit)
        if self._task:
            self._task.done = self._file.tell()
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(2**22), b""))

    def close(self) -> None:
        if self._task:
            self._task.close()
        self._file.close()
        super().close()


def open_plain(contents: Path | bytes, limit: float = math.inf) -> IO[bytes]:
    """A stream of a file, or of these bytes, unpacked if they are compressed."""
    file = io.BytesIO(contents) if isinstance(contents, bytes) else contents.open("rb")
    unpack = _decompressor(file.read(10))
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    plain = unpack(file) if unpack else file
    task = Task("reading" if isinstance(contents, bytes) else f"reading {contents.name}", size)
    return io.BufferedReader(Limited(file, plain, limit, task), 2**16)
