"""Matrix Market files, in coordinate or array form."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import edge_graph, matrix_graph
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import COUNT, load_columns

_BANNER = re.compile(
    r"\s*%+\s*MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|integer|unsigned-integer|pattern)"
    r"\s+(general|symmetric|hermitian)\b",
    re.IGNORECASE,
)


def read(source: Source) -> Graph:
    banner = _BANNER.match(source.text)
    if not banner:
        raise source.error(
            "expected a banner such as '%%MatrixMarket matrix coordinate real symmetric', of a matrix "
            f"that is neither complex nor skew-symmetric, not {source.lines().readline().strip()[:80]!r}",
            1,
        )
    layout, field, symmetry = (word.lower() for word in banner.groups())
    sparse, symmetric = layout == "coordinate", symmetry != "general"
    size_line, n_nodes, n_entries = _size(source, sparse, symmetric)
    dtypes = ["i8", "i8"] * sparse + ["f8"] * (field != "pattern" or not sparse)
    columns = load_columns(source.lines(), dtypes, comments="%", skiprows=size_line)
    if columns is None:
        line, text = _first_unreadable(source, dtypes)
        wanted = "a row and a column" * sparse + ", then " * (len(dtypes) == 3) + "a value" * ("f8" in dtypes)
        raise source.error(f"expected {wanted}, not {text[:60]!r}", line)
    if len(columns[0]) != n_entries:
        raise source.error(f"{n_entries:,} entries are declared, but {len(columns[0]):,} follow", size_line)
    # A stored zero is no edge.
    entry_numbers = np.flatnonzero(columns[-1]) if "f8" in dtypes else np.arange(n_entries)
    columns = [column[entry_numbers] for column in columns]

    def line_of(edge: int) -> int:
        return next(islice(_content(source), int(entry_numbers[edge]) + 1, None))[0]

    if sparse:
        rows, cols = columns[0] - 1, columns[1] - 1
    else:  # column by column, and only from the diagonal down if symmetric
        cells = np.triu_indices(n_nodes) if symmetric else np.indices((n_nodes, n_nodes)).reshape(2, -1)
        cols, rows = cells[0][entry_numbers], cells[1][entry_numbers]
    outside = (np.minimum(rows, cols) < 0) | (np.maximum(rows, cols) >= n_nodes)
    if outside.any():
        raise source.error(f"rows and columns must be from 1 to {n_nodes}", line_of(int(outside.argmax())))
    weights = columns[-1] if "f8" in dtypes and source.options.weight is not None else None
    nodes = range(1, n_nodes + 1)
    with source.building(line_of):
        if symmetric:
            source.options.refuse("a symmetric matrix", "directed")
        return (edge_graph if symmetric else matrix_graph)(rows, cols, weights, nodes, source.options)


def _content(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.lines(), 1):
        if text := line.partition("%")[0].strip():
            yield number, text


def _size(source: Source, sparse: bool, symmetric: bool) -> tuple[int, int, int]:
    """The size line's number, and how many nodes and entries it declares."""
    line, text = next(_content(source), (0, ""))
    if len(text.split()) != 2 + sparse or not all(map(COUNT.fullmatch, text.split())):
        wanted = "three counts (rows, columns and entries)" if sparse else "two counts (rows and columns)"
        raise source.error(f"the size line must hold {wanted}, not {text[:60]!r}", line)
    n_rows, n_columns, *entries = map(int, text.split())
    if n_rows != n_columns:
        raise source.error(f"an adjacency matrix must be square, not {n_rows} by {n_columns}", line)
    dense_entries = n_rows * (n_rows + 1) // 2 if symmetric else n_rows**2
    return line, source.declared_nodes(n_rows, line), entries[0] if sparse else dense_entries


def _first_unreadable(source: Source, dtypes: list[str]) -> tuple[int, str]:
    entries = islice(_content(source), 1, None)
    while batch := list(islice(entries, 2000)):
        if load_columns([text for _, text in batch], dtypes, comments=None) is None:
            return next(row for row in batch if load_columns([row[1]], dtypes, comments=None) is None)
    raise source.error("the entries cannot be read")
