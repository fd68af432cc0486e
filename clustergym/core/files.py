"""Atomic writes and the cache folder."""

import errno
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from clustergym.core.errors import InputError

PathLike = str | os.PathLike[str]
Fits = Callable[[str], bool]
ENCODING_ADVICE = "set the encoding option, encoding= (--encoding), for example to cp1252 or utf-16"
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr)|/(?:dev|proc/self)/fd/(\d+)")


def cache_folder() -> Path:
    """Where compiled kernels and downloads are kept; `CLUSTERGYM_CACHE` overrides it."""
    return Path(os.environ.get("CLUSTERGYM_CACHE") or platformdirs.user_cache_dir("clustergym"))


def checked_ending(path: PathLike, contents: str, usual: Sequence[str], fits: Fits | None = None) -> str:
    """The ending of a file to write, in lower case. It must be a `usual` one, or one that `fits`."""
    ending = Path(path).suffix.lower()
    if Path(path).is_dir() or not (ending in usual or (fits and fits(ending))):
        listed = ", ".join([*usual[:-2], " or ".join(usual[-2:])])
        raise InputError(f"cannot write {contents} to {path}: name a file that ends in {listed}")
    return ending


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends without an error."""
    given = Path(path)
    if given.is_dir():
        raise InputError(f"cannot write {given}: it is a folder")
    if given.exists() and not given.is_file():
        yield given  # a pipe or a device must be written to, not replaced
        return
    if named := _DESCRIPTOR.fullmatch(str(given)):  # redirected to a file, whose contents are not ours
        with tempfile.NamedTemporaryFile() as held:
            yield Path(held.name)
            sys.stdout.flush()
            with os.fdopen(os.dup(int(named[2] or 1 + (named[1] == "stderr"))), "wb") as stream:
                shutil.copyfileobj(held, stream)
        return
    target = given.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):  # a failed write does not name its file
            error.filename = str(given)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: PathLike, content: bytes) -> None:
    """Write atomically. On Linux not even a killed process leaves a partial scratch file behind."""
    with atomic_path(path) as scratch:
        try:
            with os.fdopen(os.open(scratch.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as unnamed:
                unnamed.write(content)
                unnamed.flush()
                os.link(f"/proc/self/fd/{unnamed.fileno()}", scratch, src_dir_fd=unnamed.fileno())
        except (AttributeError, OSError):  # this system or file system has no unnamed files
            scratch.write_bytes(content)
