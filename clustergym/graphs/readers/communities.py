"""Tables of nodes and their communities."""

import re
from collections.abc import Hashable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike, atomic_path
from clustergym.graphs.convert import GraphLike, as_graph
from clustergym.graphs.readers.source import Source, unpack
from clustergym.graphs.readers.spelling import typed_names
from clustergym.graphs.readers.table import Table

_TITLES = (
    ("node", "nodeid", "id", "vertex", "name"),
    ("community", "modularityclass", "cluster", "class", "group", "partition", "target", "label"),
)
#: What a spreadsheet would run. Apostrophes in front count too, so that adding one is reversible.
_FORMULA = re.compile(r"(?!-[0-9]+\Z)['\s]*[-=+@]")
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]|^\s*[#%]')


def community_lines(nodes: Iterable[Hashable], labels: ArrayLike) -> Iterator[str]:
    """A `node,community` CSV. A name that a spreadsheet would run gets an apostrophe in front."""
    names, values = list(nodes), np.asarray(labels)
    if values.shape != (len(names),):
        raise InputError(f"there are {len(names)} nodes, but the labels have the shape {values.shape}")
    yield "node,community\n"
    for name, label in zip(map(_cell, names), map(_cell, values.tolist()), strict=True):
        yield f"{name},{label}\n"


def write_communities(path: PathLike, nodes: Iterable[Hashable], labels: ArrayLike) -> None:
    """Write `community_lines` to a file."""
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(community_lines(nodes, labels))


def read_partition(
    path: PathLike,
    graph: GraphLike,
    *,
    encoding: str = "utf-8-sig",
    delimiter: str | None = None,
    header: bool | None = None,
) -> np.ndarray:
    """Each of the graph's nodes' community, in node order, from a table of nodes and communities.

    Whole-number communities come back as written; other names are numbered in order of appearance.
    """
    nodes = as_graph(graph).nodes
    source = Source(*unpack(path), encoding, delimiter=delimiter, header=header)
    position = {_inert(node).strip(): index for index, node in enumerate(nodes)}
    if len(position) < len(nodes):
        raise source.error("two of the graph's nodes are spelled alike, so a table cannot tell them apart")
    table = Table(source, _TITLES)
    labels, strangers = [""] * len(nodes), []
    for line, cells in table.rows():
        if not max(table.keys) < len(cells) <= (len(table.header) or 2) or not cells[table.keys[1]]:
            raise source.error(f"expected a node and its community, not {' '.join(cells)[:60]!r}", line)
        name, label = (cells[key] for key in table.keys)
        index = position.get(name, position.get(_inert(name)))
        if index is None:
            strangers.append(f"{name!r} on line {line}")
        elif labels[index] not in ("", label):
            raise source.error(f"node {name!r} is in both {labels[index]!r} and {label!r}", line)
        else:
            labels[index] = label
    if not all(labels):
        missing = f"{labels.count('')} of the graph's nodes, such as {nodes[labels.index('')]!r}"
        instead = f"; the table has {strangers[0]}, which the graph has not" if strangers else ""
        raise source.error(f"no community is given for {missing}{instead}")
    if strangers:
        source.warn(f"rows for {len(strangers)} unknown nodes are ignored, such as {strangers[0]}")
    return _numbered(labels)


def _numbered(labels: list[str]) -> np.ndarray:
    distinct = list(dict.fromkeys(labels))
    numbers = typed_names(distinct)
    if not all(isinstance(number, int) and abs(number) < 2**63 for number in numbers):
        numbers = range(len(distinct))
    return np.fromiter(map(dict(zip(distinct, numbers, strict=True)).__getitem__, labels), np.int64)


def _inert(value: object) -> str:
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _cell(value: object) -> object:
    if type(value) is int:
        return value
    text = _inert(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
