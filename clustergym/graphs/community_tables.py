"""Tables of nodes and their communities."""

import logging
import re
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike, atomic_path, checked_ending
from clustergym.core.options import without_options
from clustergym.core.tables.dialect import all_numbers, simplified
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.readers.formats import is_another_format
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.readers.source import unpack
from clustergym.graphs.readers.spelling import MISSING, as_shown, typed_names

if TYPE_CHECKING:
    from clustergym.core.tables.table import Table

_NODES = ("node", "nodeid", "id", "vertex", "name", "label")
_COMMUNITIES = ("community", "modularityclass", "cluster", "partition", "membership", "louvain", "leiden")
_PERHAPS_COMMUNITIES = ("class", "group", "target")
_log = logging.getLogger(__name__)
#: What a spreadsheet would run. Apostrophes in front count too, so that adding one is reversible.
_FORMULA = re.compile(r"(?!-[0-9]+\Z)['\s]*[-=+@]")
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]|^\s*[#%]')


def node_columns(nodes: Iterable[Hashable], labels: ArrayLike, /, **more: ArrayLike) -> dict[str, Any]:
    """The columns `node`, `community` and any more, which must be equally long."""
    names, columns = list(nodes), {"community": labels} | more
    for title, values in columns.items():
        if np.shape(values) != (len(names),):
            what = "labels" if title == "community" else f"values of {title}"
            raise InputError(
                f"there are {len(names)} nodes, but the {what} have the shape {np.shape(values)}"
            )
    return {"node": names} | {title: np.asarray(values) for title, values in columns.items()}


def table_lines(columns: Mapping[str, Any], delimiter: str = ",") -> Iterator[str]:
    """A CSV of lists or arrays. A name that a spreadsheet would run gets an apostrophe in front."""

    def cells(column: Any) -> Iterator[str]:
        if not isinstance(column, np.ndarray):
            return map(_cell, column)
        return map(str if column.dtype.kind in "biuf" else _cell, column.tolist())

    yield delimiter.join(cells(columns)) + "\n"
    for row in zip(*map(cells, columns.values()), strict=True):
        yield delimiter.join(row) + "\n"


def _may_hold_csv(ending: str) -> bool:
    return not (is_another_format(ending) or ending in (".gz", ".bz2", ".xz", ".zst", ".png", ".pdf", ".svg"))


def check_ending(path: PathLike, also: Collection[str] = ()) -> str:
    """A file's ending, unless it promises a format that is neither a table's nor among `also`."""
    return checked_ending(path, "communities", (".csv", ".tsv", ".parquet", *also), _may_hold_csv)


def write_table(path: PathLike, columns: Mapping[str, Any]) -> None:
    """Write arrays, and lists of names, in the format that `write_communities` takes from the ending."""

    def typed(column: Any) -> Any:
        if isinstance(column, np.ndarray) or all(type(name) is int and abs(name) < 2**63 for name in column):
            return column
        return [*map(str, column)]

    ending = check_ending(path)
    with atomic_path(path) as scratch:
        if ending == ".parquet":
            import pyarrow.parquet

            table = pyarrow.table({title: typed(column) for title, column in columns.items()})
            pyarrow.parquet.write_table(table, scratch)
            return
        with scratch.open("w", encoding="utf-8", newline="") as file:
            file.writelines(table_lines(columns, "\t" if ending == ".tsv" else ","))


def write_communities(path: PathLike, nodes: Iterable[Hashable], labels: ArrayLike) -> None:
    """Write a table with the columns `node` and `community`.

    Args:
        path: a name that ends in .parquet or .tsv gives that format, and most others CSV.
        nodes: the nodes' names.
        labels: each one's community.

    Example:
        write_communities("communities.csv", found.nodes, found.labels)
    """
    write_table(path, node_columns(nodes, labels))


def read_partition(
    path: PathLike,
    graph: GraphLike,
    *,
    column: str | int | None = None,
    partial: bool = False,
    **reading: Any,
) -> np.ndarray:
    """Read a table of nodes and their communities.

    Args:
        path: a text or Parquet table.
        graph: whose nodes the table names.
        column: that of the communities, where several could be.
        partial: put each node that the table lacks in a community of its own, instead of refusing it.
        **reading: the table's `encoding`, `delimiter` and `header`.

    Returns:
        Each node's community, in the graph's node order. Whole numbers come back as written, and other
        names are numbered in order of appearance.

    Example:
        clustergym.cluster(graph, start=read_partition("nodes.csv", graph, column="louvain"))
    """
    nodes, options = without_options(as_graph, graph).nodes, GraphOptions.of(**reading)
    options.refuse(
        "a table of communities", "undirected", "weight", "source", "target", "bipartite", "format"
    )
    position = {_key(node): index for index, node in enumerate(nodes)}
    labels, strangers = [""] * len(nodes), []

    def is_header(cells: list[str], _: object) -> bool:
        titled = {*map(simplified, cells)} & {
            *_NODES,
            *_COMMUNITIES,
            *_PERHAPS_COMMUNITIES,
            simplified(str(column)),
        }
        return (
            len(cells) > 1
            and bool(titled)
            and ((cells[0] == "node" and cells[1] == "community") or _key(cells[0]) not in position)
        )

    source = unpack(path, options)
    with source.table(is_header) as table:
        if len(position) < len(nodes):
            raise InputError("two of the graph's nodes are spelled alike, so a table cannot tell them apart")
        columns = _columns(table, position, column) if nodes else ()
        for block in table.blocks if nodes else ():
            for line, name, label in zip(
                block.lines, *(block.columns[at].tolist() for at in columns), strict=True
            ):
                index, label = (
                    position.get(str(name), position.get(_key(name))),
                    "" if label is None else str(label),
                )
                if not label:
                    raise table.error(f"expected a node and its community, not only {name!r}", line)
                if index is None:
                    strangers.append(f"{name!r} on line {line}")
                elif labels[index] not in ("", label):
                    raise table.error(f"node {name!r} is in both {labels[index]!r} and {label!r}", line)
                else:
                    labels[index] = label
        if all_numbers([label for label in set(labels) if label not in MISSING]):
            labels = ["" if label in MISSING else label for label in labels]
        missing = [at for at, label in enumerate(labels) if not label]
        if missing and (
            not partial or len(missing) == len(nodes) or 2 * len(strangers) > len(nodes) - len(missing)
        ):
            instead = f"; the table has {strangers[0]}, which the graph has not" if strangers else ""
            some = f"{len(missing)} of the graph's nodes, such as {nodes[missing[0]]!r}"
            raise InputError(f"no community is given for {some}{instead}")
    if strangers:
        ignored = f"rows for {len(strangers)} unknown nodes are ignored, such as {strangers[0]}"
        warnings.warn(f"{source.place}: {ignored}", stacklevel=2)
    titles = " and ".join(repr(table.titles[at]) for at in columns)
    _log.info(f"read {source.place}: columns {titles}; {len(missing):,} nodes that it lacks start alone")
    numbers = _numbered(labels)
    numbers[missing] = numbers.max(initial=0) + 1 + np.arange(len(missing))
    return numbers


def _columns(table: "Table", position: dict[str, int], named: str | int | None) -> tuple[int, int]:
    """The nodes' column, which is the one that holds the graph's names, and the communities'."""
    plain = [*map(simplified, table.titles)]
    if len(plain) < 2 or not table.sample:
        raise InputError("expected rows of a node and its community")
    given = [] if named is None else [table.column(named, "column", "start-column")]
    sure = given or [at for at, title in enumerate(plain) if title in _COMMUNITIES]

    def fit(at: int) -> tuple[bool, bool, int]:
        mostly_nodes = 2 * len({*map(_key, table.sample[at])} & position.keys()) > len(table.sample[at])
        return mostly_nodes and (bool(plain[at]) or len(plain) == 2), plain[at] in _NODES[:-1], -at

    node = max((at for at in range(len(plain)) if at not in sure[:1]), key=fit)
    if not table.named:  # whole-number communities could pass for nodes
        node = next(at for at, title in enumerate(plain) if at not in given and (title or len(plain) == 2))
    others = [at for at, title in enumerate(table.titles) if at != node and title]
    likely = [at for at in others if plain[at] in _PERHAPS_COMMUNITIES]
    unnamed = [at for at in others if plain[at] not in _NODES or len(plain) == 2]
    for choice in sure, likely, unnamed:
        if len(choice) == 1:
            return node, choice[0]
        if choice:
            break
    raise table.question(
        "it is not clear which column holds the communities", "name it with column= (--start-column)"
    )


def _numbered(labels: list[str]) -> np.ndarray:
    distinct = list(dict.fromkeys(labels))
    numbers = typed_names([label or "0" for label in distinct])
    if not all(isinstance(number, int) and abs(number) < 2**63 for number in numbers):
        numbers = range(len(distinct))
    return np.fromiter(map(dict(zip(distinct, numbers, strict=True)).__getitem__, labels), np.int64)


def _inert(value: object) -> str:
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _key(node: object) -> str:
    """A node's name as it comes back from a table that we wrote."""
    return re.sub(r"\r\n?", "\n", as_shown(_inert(node))).strip()


def _cell(value: object) -> str:
    if type(value) is int:
        return str(value)
    text = _inert(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
