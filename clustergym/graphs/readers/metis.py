"""METIS graph files, as DIMACS10, KaHIP and NetworKit write them: one line of neighbours per node."""

import re
from array import array
from collections.abc import Iterator

import numpy as np

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import arc_graph
from clustergym.graphs.readers.source import Source

_HEADER = re.compile(r"([0-9]{1,30})\s+([0-9]{1,30})(?:\s+([01]{1,3})(?:\s+([0-9]{1,9}))?)?")


def read(source: Source) -> Graph:
    lines = (
        (n, line) for n, line in enumerate(source.lines(), 1) if not line.lstrip().startswith(("%", "#"))
    )
    header_line, text = next(((n, line.strip()) for n, line in lines if not line.isspace()), (0, ""))
    if not (header := _HEADER.fullmatch(text)):
        raise source.error(
            f"expected a METIS header, 'nodes edges [fmt [ncon]]', not {text[:60]!r}", header_line
        )
    n_nodes, n_edges = source.declared_nodes(int(header[1]), header_line), int(header[2])
    has_size, has_node_weights, has_weights = (flag == "1" for flag in (header[3] or "").zfill(3))
    n_leading = has_size + has_node_weights * max(int(header[4] or 1), 1)

    line_numbers, lengths, values = _node_lines(source, lines, n_leading)
    if np.count_nonzero(lengths >= 0) == n_nodes:  # no node is left for an empty line to stand for
        line_numbers, lengths = line_numbers[lengths >= 0], lengths[lengths >= 0]
    if len(extra := line_numbers[n_nodes:][lengths[n_nodes:] >= 0]):
        raise source.error(f"there are more lines than the {n_nodes:,} nodes declared", extra[0])
    lengths = np.maximum(lengths[:n_nodes], 0)
    if has_weights and (lengths % 2).any():
        raise source.error(
            "each neighbour must be followed by a weight", line_numbers[(lengths % 2).argmax()]
        )
    sources = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths // (1 + has_weights))
    neighbours = values[:: 1 + has_weights]

    def line_of(arc: int) -> int:
        return int(line_numbers[sources[arc]])

    valid = (neighbours >= 1) & (neighbours <= n_nodes) & (neighbours == np.floor(neighbours))
    if not valid.all():
        at = int(valid.argmin())
        raise source.error(f"the neighbour {neighbours[at]:.15g} is no node from 1 to {n_nodes}", line_of(at))
    targets = neighbours.astype(np.uint32) - 1
    # Writers disagree on what a self-loop counts for, and some count each edge in both directions.
    n_loops = np.count_nonzero(sources == targets)
    if abs(2 * n_edges - len(targets)) > n_loops and (n_edges != len(targets) or len(lengths) < n_nodes):
        found = f"{len(lengths):,} lines list {len(targets):,} neighbours, not {2 * n_edges:,}"
        raise source.error(f"{n_nodes:,} nodes and {n_edges:,} edges are declared, but {found}", header_line)
    weights = values[1::2] if has_weights and source.options.weight is not None else None
    with source.building(line_of):
        graph = arc_graph(sources, targets, weights, range(1, n_nodes + 1), source.options)
    if graph.is_directed and not source.options.directed:  # the format has no directions
        matrix = graph.to_scipy()
        tail, head = (int(ends[0]) for ends in (matrix > matrix.T).nonzero())
        raise source.error(
            f"node {head + 1} does not list node {tail + 1} as that lists it; pass directed=True "
            "(--directed), or undirected=True (--undirected) to add the two directions' weights",
            int(line_numbers[tail]),
        )
    return graph


def _node_lines(source: Source, lines: Iterator[tuple[int, str]], n_leading: int) -> tuple[np.ndarray, ...]:
    """Each line's number and how many values follow its leading ones (-1 if empty), and those values."""
    line_numbers, lengths, values = array("q"), array("q"), array("d")
    for number, line in lines:
        cells = line.split()
        if 0 < len(cells) < n_leading:
            raise source.error(f"the header asks for {n_leading} node weights before the neighbours", number)
        try:
            values.extend(map(float, cells[n_leading:]))
        except ValueError as error:
            raise source.error(f"expected only numbers, not {line.strip()[:60]!r}", number) from error
        line_numbers.append(number)
        lengths.append(len(cells) - n_leading if cells else -1)
    return np.asarray(line_numbers), np.asarray(lengths), np.asarray(values)
