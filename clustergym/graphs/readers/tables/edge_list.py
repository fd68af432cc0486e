"""Tables of edges: SNAP, KONECT, networkx, spreadsheets, Parquet and data frames."""

import logging
import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustergym.core.tables.dialect import simplified
from clustergym.core.tables.table import Block, Table, empty_cells, is_text
from clustergym.graphs.graph import EdgeWeightError, Graph
from clustergym.graphs.readers.assemble import mixed_graph, two_sides
from clustergym.graphs.readers.options import UNWEIGHTED_ADVICE, GraphOptions
from clustergym.graphs.readers.source import FREE_NODES, Source
from clustergym.graphs.readers.tables import edge_columns
from clustergym.graphs.readers.tables.matrix import from_matrix_table, holds_matrix
from clustergym.graphs.readers.tables.node_names import NodeNames

_KONECT = re.compile(r"%\s*(sym|asym|bip)\b[ \t]*([\w-]*)\s*\n(?:%\s*(\d+) (\d+) (\d+)\s*\n)?", re.IGNORECASE)
_HEADER_ADVICE = "pass header=True (--header) to skip it, or header=False (--no-header) if it is an edge"
Ends = tuple[int, int]
_log = logging.getLogger(__name__)


class _Rows(NamedTuple):
    nodes: Sequence[Any]
    ends: np.ndarray
    weights: np.ndarray | None
    directed: np.ndarray
    lines: list[Sequence[int]]


def read(source: Source) -> Graph:
    options = source.options
    with source.table(lambda cells, below: edge_columns.is_header(cells, below, options)) as table:
        return from_table(table, options, source.place)


def from_table(table: Table, options: GraphOptions, place: str = "the table") -> Graph:
    """The graph of a table of edges, or of one that holds a matrix."""
    if not table.sample or not table.sample[0]:
        raise table.error("there are no edges")
    konect = _KONECT.match("\n".join([*table.preamble, ""]).lower())
    ends = None if options.format == "matrix" else edge_columns.named_ends(table, options)
    is_undeclared = not (ends or konect or options.format)
    if options.format == "matrix" or (is_undeclared and holds_matrix(table, options)):
        _log.info(f"read {place} as a matrix")
        return from_matrix_table(table, options)
    ends = ends or ((0, 1) if konect else edge_columns.likely_ends(table))
    weight = edge_columns.weight_column(table, options, ends, bool(konect))
    repeats_add = bool(konect and konect[2] == "positive" and options.weight is not None)
    rows = _read_rows(table, options, ends, weight, repeats_add)
    pa.default_memory_pool().release_unused()
    if options.bipartite or (konect and konect[1] == "bip"):
        (left, tails), (right, heads) = (np.unique(side, return_inverse=True) for side in rows.ends)
        nodes = two_sides([rows.nodes[at] for at in left], [rows.nodes[at] for at in right])
        rows = rows._replace(nodes=nodes, ends=np.array([tails, heads + len(left)]))
    elif not konect:
        _ask_about_the_nodes(table, options, ends, rows)
    if konect:
        rows = _as_konect_declares(table, konect, rows, repeats_add)
    try:
        graph = _graph(rows, options)
    except EdgeWeightError as error:
        line = next(islice(chain.from_iterable(rows.lines), error.position, None))
        raise table.error(f"{error}{UNWEIGHTED_ADVICE}", line) from error
    may_miss_weights = rows.weights is None and options.weight is not None and table.named
    if may_miss_weights and (title := edge_columns.unused_numbers(table, ends)):
        advice = f"to weigh by it, pass weight={title!r} (--weight), or else weight=None (--unweighted)"
        if graph.n_nodes > 3 and 2 * graph.n_edges >= graph.n_nodes * (graph.n_nodes - 1):
            raise table.question(f"every pair is a row, so {title!r} may say which are joined", advice)
        warnings.warn(f"{place}: the column {title!r} is ignored; {advice}", stacklevel=2)
    titles = [repr(title) if table.named else f"column {title}" for title in table.titles]
    weights = "none" if rows.weights is None else "repeated rows" if weight is None else titles[weight]
    counts = f"{len(rows.directed):,} rows, {max(len(rows.directed) - graph.n_edges, 0):,} merged"
    _log.info(f"read {place}: ends {titles[ends[0]]} and {titles[ends[1]]}, weights {weights}, {counts}")
    return graph


def _read_rows(table: Table, options: GraphOptions, ends: Ends, weight: int | None, optional: bool) -> _Rows:
    """With `optional`, a row without a weight has 1."""
    kinds = [at for at, title in enumerate(table.titles) if simplified(title) in ("type", "direction")]
    sampled = ["1"] if weight is None else table.sample[weight]
    attributes, blank = sampled[0].startswith("{"), not (any(sampled) or optional)
    names, weights, directed, lines, any_weight = NodeNames(table.is_text), [], [], [], False
    for block in filter(lambda block: block.lines, table.blocks):
        lines.append(block.lines)
        needed = [*ends, weight] if weight is not None and not (optional or blank or attributes) else ends
        _refuse_empty_cells(table, block, needed)
        names.add(*(block.columns[at] for at in ends))
        directed.append(np.zeros(len(block.lines), bool))
        for words in (block.columns[at] for at in kinds if at not in ends and is_text(block.columns[at])):
            directed[-1] |= np.array(pc.equal(pc.utf8_lower(words), "directed").fill_null(False))
        if weight is not None:
            cells = block.columns[weight]
            if attributes:
                cells = _attributes(cells, str(options.weight))
            any_weight |= not empty_cells(cells).all()
            only = Block([cells], block.lines)
            weights.append(table.numbers(only, {0: "the weight"}, "1", UNWEIGHTED_ADVICE)[0])
    if options.names_weight and not any_weight:
        raise table.error(f"no edge has a value for {options.weight!r}")
    if blank and any_weight:
        raise table.error(f"the weight is missing{UNWEIGHTED_ADVICE}", lines[0][0])
    return _Rows(
        *names.numbered(), np.concatenate(weights) if any_weight else None, np.concatenate(directed), lines
    )


def _refuse_empty_cells(table: Table, block: Block, columns: Sequence[int]) -> None:
    """`columns` are the two ends, and then any weight."""
    for role, at in enumerate(columns):
        for row in np.flatnonzero(empty_cells(block.columns[at]))[:1]:
            cells = " ".join(str(column[row]) for column in block.columns).strip()
            cause = f"an edge needs two nodes, but the row is {cells[:60]!r}"
            cause = cause if role < 2 else f"the weight is missing{UNWEIGHTED_ADVICE}"
            if row == 0 and table.is_text and not table.has_header and re.fullmatch(r"[\d ]+", cells):
                cause += "; if the row gives the counts, pass header=True (--header)"
            raise table.error(cause, block.lines[row])


def _attributes(column: Any, name: str) -> Any:
    """One entry of each of networkx's dictionaries. Those that are printed are never evaluated."""

    def value(held: Any) -> str:
        if not (isinstance(held, str) and held.endswith("}")):
            return str(held.get(name, "") if isinstance(held, dict) else held or "")
        outer = held[1:]
        for _ in range(min(outer.count("{"), 10)):
            outer = re.sub(r"\{[^{}]*\}", "None", outer)
        found = re.search(rf"""['"]{re.escape(name)}['"]: (?:np\.\w+\()?'?([^,')}}]+)""", outer)
        return found[1] if found else ""

    return pa.array(map(value, column.tolist()), pa.string())


def _ask_about_the_nodes(table: Table, options: GraphOptions, ends: Ends, rows: _Rows) -> None:
    """Doubts that only the whole table can settle."""
    (tails, heads), line, n_rows = rows.ends, rows.lines[0][0], len(rows.directed)
    different = options.bipartite is None and edge_columns.are_different_kinds(
        *(table.titles[at] for at in ends)
    )
    if different and len(both := np.intersect1d(tails, heads)):
        advice = "if it is two nodes, pass bipartite=True (--bipartite), or else False (--no-bipartite)"
        raise table.question(f"{rows.nodes[both[0]]!r} is in both columns of nodes", advice)
    if table.has_header or options.header is not None or not table.is_text or n_rows < 3:
        return
    first = [column[0] for column in table.sample]
    if re.fullmatch(r"[(\[][^)\]]*", first[ends[0]]) and first[-1].endswith((")", "]")):
        raise table.error("the row is in brackets, which would pass for parts of names; remove them", line)
    if _may_be_counts(first, rows):
        raise table.error(f"{' '.join(first)!r} may count the nodes and edges; {_HEADER_ADVICE}", line)
    if _may_be_titles(first, table, rows):
        raise table.error(f"{', '.join(first)[:80]!r} may be a header; {_HEADER_ADVICE}", line)


def _may_be_counts(first: list[str], rows: _Rows) -> bool:
    """Whether the first row fits as `nodes edges` or as `nodes nodes edges`."""
    counts = first[1:] if len(first) == 3 and first[0] == first[1] else first
    if len(counts) != 2 or not counts[0].isdecimal() or counts[1] != str(len(rows.directed) - 1):
        return False
    used = np.unique(rows.ends[:, 1:])
    highest = rows.nodes[used[-1]] if isinstance(rows.nodes[0], int) else 0
    return max(len(used), highest) <= int(counts[0])


def _may_be_titles(first: list[str], table: Table, rows: _Rows) -> bool:
    """pandas' 0,1,2 above decimal weights; or words that no other row has, above rows that share names."""
    n_rows = len(rows.directed)
    if first == ["0", "1", "2"]:
        return n_rows > 8 and all("." in cell for cell in table.sample[2][1:])
    is_wordy = all(re.fullmatch(r"[^\W\d](\D+[0-2]?)?", cell) for cell in first)
    if min(map(len, first)) == 1 and any(len(name) == 1 for name in table.sample[0][1:]):
        return False  # the nodes are letters
    return is_wordy and len(rows.nodes) < 1.5 * n_rows + 1 and rows.ends[:, 1:].min() >= 2


def _as_konect_declares(table: Table, konect: re.Match[str], rows: _Rows, repeats_add: bool) -> _Rows:
    rows.directed[:] = konect[1] == "asym"
    if repeats_add and rows.weights is None:
        rows = rows._replace(weights=np.ones(len(rows.directed)))
    if not konect[3]:
        return rows
    n_rows, n_nodes = int(konect[3]), int(konect[4])
    # Where repeated rows were added up, the count is of the rows before.
    if len(rows.directed) < n_rows and not (
        repeats_add and rows.weights is not None and rows.weights.sum() == n_rows
    ):
        raise table.error(f"{n_rows:,} rows are declared, but {len(rows.directed):,} follow")
    numbered = isinstance(rows.nodes[0], int) and rows.nodes[0] >= 1
    if numbered and rows.nodes[-1] <= n_nodes <= FREE_NODES + 2 * n_rows:
        return rows._replace(nodes=range(1, n_nodes + 1), ends=np.array(rows.nodes, np.uint32)[rows.ends] - 1)
    return rows


def _graph(rows: _Rows, options: GraphOptions) -> Graph:
    nodes, ends, weights, directed, _ = rows
    sources, targets = ends[0], ends[1]
    if not directed.any() and options.directed:
        directed = ~directed
    if not directed.any():
        if weights is None:
            return Graph.from_edges(sources, targets, nodes=nodes).without_weights()
        return Graph.from_arcs(sources, targets, weights, nodes=nodes, undirected=True, signed=options.signed)
    if weights is None:  # a repeated row adds nothing
        low = np.where(directed, sources, np.minimum(sources, targets)).astype(np.int64)
        weights = np.zeros(len(sources))
        weights[np.unique(low * len(nodes) + (sources - low + targets), return_index=True)[1]] = 1
    return mixed_graph(sources, targets, weights, directed, nodes, options)
