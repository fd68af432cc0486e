"""Edge lists: SNAP, KONECT, networkx, and CSV or TSV as Gephi and spreadsheets save them."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import mixed_graph
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import is_number, parse_weights, typed_names
from clustergym.graphs.readers.table import Table, simplified

_ENDS = tuple(
    [word + suffix for suffix in ("", "id", "node", "nodeid", "name") for word in words.split()]
    for words in ("source src from origin start sender", "target dst dest destination to tgt end receiver")
)
_WEIGHT_TITLES = ("weights", "edgeweight", "wt", "w", "value", "count", "strength")
_NOT_WEIGHTS = re.compile(r"^$|id$|time|date|year|label|key|index|type")
_KONECT = re.compile(r"\s*%\s*(sym|asym|bip)(?:[ \t]+\w+)?[ \t]*[\r\n]", re.IGNORECASE)
_RESPELLED = re.compile(r"[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]+)")
_MAX_UNTITLED_COLUMNS = 4  # KONECT's source, target, weight and time


class _Rows(NamedTuple):
    nodes: Sequence[Any]
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    directed: np.ndarray


def read(source: Source) -> Graph:
    table = Table(source, (_ENDS[0], _ENDS[1]))
    if not table.sample:
        raise source.error("the file has no edges")
    if table.header[1:3] == [cells[0] for _, cells in table.sample[:2]] and len(table.header) > 2:
        raise source.error("this is an adjacency matrix; save it as one edge a row", table.sample[0][0])
    if {simplified(title) for title in table.header[:2]} & {"type", "weight"} and table.keys == (0, 1):
        raise source.error(
            f"the header {table.header} has no two columns of nodes, such as Source and Target"
        )
    weight_column = _weight_column(table)
    rows = _numeric_rows(table, weight_column) or _text_rows(table, weight_column)
    konect = _KONECT.match(source.text)
    if konect and konect[1].lower() == "bip":
        rows = _two_sided(rows)
    rows.directed[:] |= bool(konect and konect[1].lower() == "asym")
    with source.building(table.line_of):
        return _graph(rows, source.undirected)


def _graph(rows: _Rows, undirected: bool) -> Graph:
    nodes, sources, targets, weights, directed = rows
    if not directed.any():
        if weights is None:
            return Graph.from_edges(sources, targets, nodes=nodes).without_weights()
        return Graph.from_arcs(sources, targets, weights, nodes=nodes, undirected=True)
    if weights is None:  # a repeated row adds nothing
        low = np.where(directed, sources, np.minimum(sources, targets)).astype(np.int64)
        weights = np.zeros(len(sources))
        weights[np.unique(low * len(nodes) + (sources - low + targets), return_index=True)[1]] = 1
    return mixed_graph(sources, targets, weights, directed, nodes, undirected)


def _weight_column(table: Table) -> int | None:
    source = table.source
    if source.weight is None:
        return None
    if not table.header and (source.weight == "weight" or _has_attributes(table)):
        return 2
    column = table.column(source.weight_names(*_WEIGHT_TITLES))
    if column is None and source.weight != "weight":
        raise source.error(
            f"no column is called {source.weight!r}; the header is {table.header or 'missing'}"
        )
    for index, (title, cell) in enumerate(zip(table.header, table.sample[0][1], strict=False)):
        unused = column is None and index not in table.keys and not _NOT_WEIGHTS.search(simplified(title))
        if unused and is_number(cell):
            source.warn(f"the column {title!r} is ignored; to weigh by it, pass weight={title!r} (--weight)")
            break
    return column


def _has_attributes(table: Table) -> bool:
    """Whether rows end in a dictionary, as networkx writes them."""
    cells = table.sample[0][1]
    return not table.header and len(cells) > 2 and cells[2].startswith("{") and cells[-1].endswith("}")


def _numeric_rows(table: Table, weight_column: int | None) -> _Rows | None:
    width = len(table.sample[0][1])
    if not max(table.keys) < width <= (len(table.header) or _MAX_UNTITLED_COLUMNS):
        return None
    columns = table.numeric_columns()
    if columns is None:
        return None
    nodes, ends = _renumber(np.stack([columns[key] for key in table.keys]))
    weights = columns[weight_column] if weight_column is not None and weight_column < width else None
    return _Rows(nodes, ends[0], ends[1], weights, np.zeros(ends.shape[1], bool))


def _renumber(names: np.ndarray) -> tuple[Sequence[int], np.ndarray]:
    """The distinct integer names in rising order, and each name's place among them."""
    lowest, highest = int(names.min()), int(names.max())
    if highest - lowest > 4 * names.size:
        distinct, places = np.unique(names, return_inverse=True)
        return distinct.tolist(), places.reshape(names.shape)
    offsets, used = names - lowest, np.zeros(highest - lowest + 1, bool)
    used[offsets] = True
    if used.all():
        return range(lowest, highest + 1), offsets
    return (np.flatnonzero(used) + lowest).tolist(), (np.cumsum(used) - 1)[offsets]


def _text_rows(table: Table, weight_column: int | None) -> _Rows:
    source, (tail, head), type_column = table.source, table.keys, table.column(["type", "direction"])
    attributes = _has_attributes(table)
    width = len(table.header) or _MAX_UNTITLED_COLUMNS
    index: dict[str, int] = defaultdict(count().__next__)
    sources, targets, weight_cells, arcs = array("I"), array("I"), [], []
    for line, cells in table.rows():
        if attributes:
            cells = [*cells[:2], _attribute(source, " ".join(cells[2:]), line)]
        if len(cells) > width:
            expected = f"the header has {width}" if table.header else "there is no header to name them"
            advice = "if it is no edge list, name its format with format= (--format)"
            raise source.error(f"the row has {len(cells)} cells, but {expected}; {advice}", line)
        if cells == table.header:  # files joined end to end
            raise source.error("the header is repeated", line)
        cells += [""] * (width - len(cells))
        if not (cells[tail] and cells[head]):
            raise source.error(
                f"an edge needs two nodes, but the row is {' '.join(cells).strip()[:60]!r}", line
            )
        if type_column is not None and cells[type_column].lower() == "directed":
            arcs.append(len(sources))
        sources.append(index[cells[tail]])
        targets.append(index[cells[head]])
        if weight_column is not None:
            weight_cells.append(cells[weight_column])
    weights = None
    if any(weight_cells):
        cells = [cell or "1" for cell in weight_cells] if attributes else weight_cells
        weights = parse_weights(source, cells, table.line_of)
    elif source.weight not in (None, "weight"):
        raise source.error(f"no edge has a value for {source.weight!r}")
    nodes, ends = typed_names(list(index)), np.array([sources, targets])
    if isinstance(nodes[0], int):
        order = sorted(range(len(nodes)), key=nodes.__getitem__)
        nodes, ends = [nodes[at] for at in order], np.argsort(order)[ends]
    else:
        _warn_of_respellings(source, index)
    directed = np.zeros(len(sources), bool)
    directed[arcs] = True
    return _Rows(nodes, ends[0], ends[1], weights, directed)


def _warn_of_respellings(source: Source, names: dict[str, int]) -> None:
    """A reformatted column of ids, or a pasted no-break space, splits a node in two."""
    for name in names:
        plain = f"{float(name):.17g}" if _RESPELLED.fullmatch(name) else unicodedata.normalize("NFKC", name)
        if plain != name and plain in names:
            return source.warn(f"{name!a} and {plain!a} are read as different nodes")


def _attribute(source: Source, text: str, line: int) -> str:
    """The weight in a printed dictionary, which is never evaluated."""
    if not (text.startswith("{") and text.endswith("}")):
        raise source.error("the row should end in a dictionary of attributes, as the first does", line)
    found = source.weight and re.search(rf"'{re.escape(source.weight)}': (?:np\.\w+\()?'?([^,')}}]+)", text)
    return found[1] if found else ""


def _two_sided(rows: _Rows) -> _Rows:
    """KONECT numbers each side of a bipartite graph from 1, so the same number is two nodes."""
    left, sources = np.unique(rows.sources, return_inverse=True)
    right, targets = np.unique(rows.targets, return_inverse=True)
    nodes = [f"left:{rows.nodes[at]}" for at in left] + [f"right:{rows.nodes[at]}" for at in right]
    return rows._replace(nodes=nodes, sources=sources, targets=targets + len(left))
