"""A file's contents, unpacked, with the options it is read under and errors that say where."""

import codecs
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from clustergym.core.compression import decompressor
from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.graphs.graph import MAX_NODES, EdgeWeightError

MAX_BYTES = 4 * 2**30
#: A file may declare this many nodes, plus one for each of its bytes.
FREE_NODES = 5_000_000

_GRAPH_MEMBER = re.compile(r"^out\.|\.(mtx|graph|metis|gml|graphml|gexf|net|edges|mat)$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """What every reader is given. The options are those of `read_graph`."""

    place: str
    name: str
    data: bytes
    encoding: str = "utf-8-sig"
    undirected: bool = False
    weight: str | None = "weight"
    delimiter: str | None = None
    header: bool | None = None

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.place}{f', line {line}' if line else ''}: {cause}")

    @cached_property
    def text(self) -> str:
        advice = "name its encoding with encoding= (--encoding), such as cp1252 or utf-16"
        try:
            text = self.data.decode(self.encoding)
        except LookupError as error:
            raise self.error(f"{self.encoding!r} is not a known text encoding") from error
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error(f"the file is not {self.encoding} text; {advice}", line) from error
        if "\0" in text:
            raise self.error(f"the file holds NUL bytes; if it is text, {advice}")
        return text

    def lines(self) -> IO[str]:
        """A new stream over the text, which keeps each line's own ending."""
        _ = self.text  # refuses what cannot be decoded, before any line is read
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")

    def declared_nodes(self, count: int, line: int | None = None) -> int:
        """A node count that the file states, refused before it can exhaust memory."""
        most = min(FREE_NODES + len(self.data), MAX_NODES)
        if count > most:
            raise self.error(f"{count:,} nodes are declared; a file of this size may have {most:,}", line)
        return count

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.place}: {message}", stacklevel=2)

    def weight_names(self, *usual: str) -> tuple[str, ...]:
        """The lower-case names, best first, that the weights may go under."""
        if self.weight == "weight":
            return ("weight", *usual)
        return () if self.weight is None else (self.weight.lower(),)

    def weight_value(self, text: str, line: int) -> float:
        try:
            return float(text)
        except ValueError as error:
            raise self.weight_error(f"the weight {text[:40]!r} is not a number", line) from error

    def weight_error(self, cause: str, line: int | None) -> InputError:
        return self.error(f"{cause}; to ignore the weights, pass weight=None (--unweighted)", line)

    @contextmanager
    def building(self, line_of_edge: Callable[[int], int] | None = None) -> Iterator[None]:
        """Add the file, and the line where there is one, to what `Graph` refuses."""
        try:
            yield
        except EdgeWeightError as error:
            line = line_of_edge(error.position) if line_of_edge else None
            raise self.weight_error(str(error), line) from error
        except InputError as error:
            raise self.error(str(error)) from error


def unpack(path: PathLike, place: str | None = None) -> tuple[str, str, bytes]:
    """How messages refer to the file, its name inside any wrapping, and its plain contents."""
    place, name = place or str(path), Path(path).name
    try:
        with Path(path).open("rb") as stream:
            data = _read_within_limit(stream)
        if opener := decompressor(data):
            name, data = re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", name), _decompress(opener, data)
        if data[257:262] == b"ustar" and b"\0" in data[:100]:
            name, data = _graph_in_tar(data)
            place = f"{place} ({name})"
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {place}: {getattr(error, 'strerror', None) or error}") from error
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InputError(f"{place}: the file is empty")
    return place, name, data


def _read_within_limit(stream: IO[bytes]) -> bytes:
    contents = io.BytesIO()
    while chunk := stream.read(2**22):
        contents.write(chunk)
        if contents.tell() > MAX_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_BYTES:,} bytes")
    return contents.getvalue()


def _decompress(opener: Callable[..., Any], data: bytes) -> bytes:
    try:
        with opener(io.BytesIO(data)) as stream:
            return _read_within_limit(stream)
    except Exception as error:  # each decompressor has error types of its own
        raise InputError(str(error)) from error


def _graph_in_tar(data: bytes) -> tuple[str, bytes]:
    """The archive's graph. Nothing is extracted to disk."""
    import tarfile

    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            files = {PurePosixPath(member.name): member for member in archive if member.isfile()}
            visible = [path for path in files if not path.name.startswith(".")]
            graphs = [path for path in visible if _GRAPH_MEMBER.search(path.name)] or visible
            # SuiteSparse keeps side tables such as NAME_coord.mtx beside NAME.mtx.
            main = [path for path in graphs if all(other.stem.startswith(path.stem) for other in graphs)]
            if len(main) != 1:
                listed = ", ".join(path.name for path in graphs[:8]) or "nothing"
                raise InputError(f"the archive should hold one graph but holds {listed}; unpack it first")
            stream = archive.extractfile(files[main[0]])
            assert stream is not None
            return main[0].name, _read_within_limit(stream)
    except tarfile.TarError as error:
        raise InputError(f"the archive is damaged ({error})") from error
