"""The one weights format: a safetensors file whose header holds a versioned JSON description.

One file can be replaced atomically, which a pair of files cannot, and nothing in it is ever unpickled.
"""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike, write_whole

FORMAT_VERSION = 1
Arrays = dict[str, np.ndarray]


def _checksum(text: str, arrays: Arrays) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"


def save_weights(
    path: PathLike, kind: str, description: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write named arrays and what they are. `kind` says who may load them, such as "agent"."""
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, "description": description})
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(stored, {"clustergym": text, "crc32": _checksum(text, stored)})
    write_whole(path, content)


def load_weights(path: PathLike, kind: str, newest: int | None = None) -> tuple[dict[str, Any], Arrays]:
    """The description and arrays that `save_weights` wrote. `newest` caps the description's "version"."""
    if not Path(path).is_file():
        raise InputError(f"there is no {kind} file at {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        text = metadata["clustergym"]
        header = json.loads(text)
        version = int(header["format_version"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a clustergym {kind} file ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade clustergym to read it")
    if metadata.get("crc32") != _checksum(text, arrays):
        raise InputError(f"{path} is damaged: its checksum does not match")
    if header["kind"] != kind:
        raise InputError(f"{path} is of the kind {header['kind']!r}, where {kind!r} is needed")
    if newest is not None and (own := header["description"]["version"]) > newest:
        raise InputError(f"{path} has {kind} version {own}; upgrade clustergym to read it")
    return header["description"], arrays
