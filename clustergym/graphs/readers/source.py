"""A file's contents, unpacked, with the options it is read under and errors that say where."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from clustergym.core.compression import Limited, check_size, open_plain
from clustergym.core.errors import InputError
from clustergym.core.files import ENCODING_ADVICE, PathLike
from clustergym.graphs.graph import MAX_NODES, EdgeWeightError
from clustergym.graphs.readers.options import UNWEIGHTED_ADVICE, GraphOptions

if TYPE_CHECKING:  # Arrow is imported only to read a table
    from clustergym.core.tables.dialect import Recogniser
    from clustergym.core.tables.table import Table

MAX_BYTES = 4 * 2**30
#: A file may declare this many nodes, plus one for each of its bytes.
FREE_NODES = 5_000_000

_OPENING = 4096
_GRAPH_MEMBER = re.compile(r"^out\.|\.(mtx|graph|metis|gml|graphml|gexf|net|edges|mat)$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """What every reader is given. `open` gives a new stream of the plain contents, which `opening` begins."""

    place: str
    name: str
    open: Callable[[], IO[bytes]]
    opening: bytes
    options: GraphOptions

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.place}{f', line {line}' if line else ''}: {cause}")

    @cached_property
    def data(self) -> bytes:
        with self.building(), self.open() as stream:
            return stream.read().removeprefix(codecs.BOM_UTF8)

    @cached_property
    def text(self) -> str:
        try:
            text = self.data.decode(self.options.encoding)
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise self.error(
                f"the file is not {self.options.encoding} text; {ENCODING_ADVICE}", line
            ) from error
        if "\0" in text:
            raise self.error(f"the file holds NUL bytes; if it is text, {ENCODING_ADVICE}")
        return text

    def lines(self) -> IO[str]:
        """A new stream over the text, which keeps each line's own ending."""
        _ = self.text  # refuses what cannot be decoded, before any line is read
        return io.TextIOWrapper(open_plain(self.data), self.options.encoding, newline="")

    def declared_nodes(self, count: int, line: int | None = None) -> int:
        """A node count that the file states, refused before it can exhaust memory."""
        most = min(FREE_NODES + len(self.data), MAX_NODES)
        if count > most:
            raise self.error(f"{count:,} nodes are declared; a file of this size may have {most:,}", line)
        return count

    def weight_names(self, *usual: str) -> tuple[str, ...]:
        """The lower-case names, best first, that the weights may go under."""
        if self.options.weight == "weight":
            return ("weight", *usual)
        return () if self.options.weight is None else (str(self.options.weight).lower(),)

    def weight_value(self, text: str, line: int) -> float:
        try:
            return float(text)
        except ValueError as error:
            raise self.weight_error(f"the weight {text[:40]!r} is not a number", line) from error

    def weight_error(self, cause: str, line: int | None) -> InputError:
        return self.error(cause + UNWEIGHTED_ADVICE, line)

    @contextmanager
    def table(self, known: "Recogniser") -> Iterator["Table"]:
        """The contents as a table of text or Parquet, whose errors name the file."""
        with self.building(), self.open() as stream:
            if self.opening.startswith(b"PAR1") and b"\0" in self.opening:
                from clustergym.core.tables.frames import parquet_table

                yield parquet_table(stream.read())
            else:
                from clustergym.core.tables.text import TextTable

                yield TextTable(
                    stream, self.options.encoding, self.options.delimiter, self.options.header, known
                )

    @contextmanager
    def building(self, line_of_edge: Callable[[int], int] | None = None) -> Iterator[None]:
        """Add the file, and the line where there is one, to what `Graph` refuses."""
        try:
            yield
        except EdgeWeightError as error:
            line = line_of_edge(error.position) if line_of_edge else None
            raise self.weight_error(str(error), line) from error
        except InputError as error:
            raise InputError(
                f"{self.place}{',' if str(error).startswith('line ') else ':'} {error}"
            ) from error


def unpack(path: PathLike, options: GraphOptions, place: str | None = None) -> Source:
    """The file, or the graph inside it if it is compressed or an archive."""
    file, place = Path(path), place or str(path)
    try:
        check_size(file.stat().st_size, MAX_BYTES)
        contents: Path | bytes = file
        if not file.is_file():  # a pipe can be read only once
            with file.open("rb") as pipe:
                contents = Limited(pipe, pipe, MAX_BYTES).readall()
        opener = partial(open_plain, contents, MAX_BYTES)
        with opener() as stream:
            name, opening = re.sub(r"(?i)\.(gz|bz2|xz|zst)$", "", file.name), stream.read(_OPENING)
            if opening[257:262] == b"ustar" and b"\0" in opening[:100]:
                name, data = _graph_in_tar(opening + stream.read())
                place, opening = f"{place} ({name})", data[:_OPENING]
                opener = partial(open_plain, data, MAX_BYTES)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {place}: {getattr(error, 'strerror', None) or error}") from error
    if len(opening) < _OPENING and not opening.removeprefix(codecs.BOM_UTF8).strip():
        raise InputError(f"{place}: the file is empty")
    return Source(place, name, opener, opening.removeprefix(codecs.BOM_UTF8), options)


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
            return main[0].name, Limited(stream, stream, MAX_BYTES).readall()
    except tarfile.TarError as error:
        raise InputError(f"the archive is damaged ({error})") from error
