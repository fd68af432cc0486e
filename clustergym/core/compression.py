"""Which compression a file has, from its first bytes."""

import bz2
import gzip
import lzma
import re
import sys
from collections.abc import Callable
from typing import Any

from clustergym.core.errors import require


def decompressor(start: bytes) -> Callable[..., Any] | None:
    """The `open` that unpacks a file with these first ten bytes or more. None if it is plain."""
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        return require("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "events").open
    openers: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
    return next((opener for magic, opener in openers.items() if re.match(magic, start)), None)
