"""The small formats: SIF, adjacency lists, DIMACS and node-link JSON."""

import json
import re
from collections.abc import Iterator

import numpy as np

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import Listing, edge_graph, mixed_graph
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import load_columns, typed_names


def _rows(source: Source, separator: str) -> Iterator[tuple[int, list[str]]]:
    for line, text in enumerate(source.lines(), 1):
        if text.strip() and not text.startswith("#"):
            yield line, [cell.strip() for cell in re.split(separator, text) if cell.strip()]


def _from_neighbours(source: Source, rows: Iterator[list[str]]) -> Graph:
    """Each row is a node and its neighbours. A pair counts once."""
    index: dict[str, int] = {}
    numbered = ([index.setdefault(name, len(index)) for name in names] for names in rows)
    ends = np.array([(row[0], other) for row in numbered for other in row[1:]], np.uint32).reshape(-1, 2)
    return edge_graph(
        ends[:, 0], ends[:, 1], None, typed_names(list(index)), source.options
    ).without_weights()


def read_adjacency_list(source: Source) -> Graph:
    rows = _rows(source, re.escape(source.options.delimiter or "") or r"[\s,;]")
    return _from_neighbours(source, ([cells[0].removesuffix(":"), *cells[1:]] for _, cells in rows if cells))


def read_sif(source: Source) -> Graph:
    def without_relation(line: int, cells: list[str]) -> list[str]:
        if len(cells) == 2:
            raise source.error("expected a node, a relation and at least one more node", line)
        return [cells[0], *cells[2:]]

    # Cytoscape's rule: names may hold spaces only in a file that has a tab.
    return _from_neighbours(
        source, (without_relation(*row) for row in _rows(source, "\t" if "\t" in source.text else " "))
    )


def read_dimacs(source: Source) -> Graph:
    problem = re.search(r"(?m)^p\s+\w+\s+(\d{1,30})\s+(\d{1,30})", source.text)
    rows = [(line, text) for line, text in enumerate(source.lines(), 1) if text.strip()[:1] not in "cpn"]
    if not problem:
        raise source.error(
            "there is no line such as 'p edge 34 78'; if it is no DIMACS file, pass format= (--format)"
        )
    n_nodes, n_edges = source.declared_nodes(int(problem[1])), int(problem[2])
    if n_edges not in (len(rows), 2 * len(rows), len(rows) / 2):  # writers count one direction or both
        raise source.error(f"{n_edges:,} edges are declared, but {len(rows):,} follow")
    dtypes = ["U2", "i8", "i8", "f8"][: max(3, len(rows[0][1].split())) if rows else 3]
    columns = load_columns([text for _, text in rows], dtypes)
    if columns is None:
        bad = np.array([load_columns([text], dtypes) is None for _, text in rows])
    else:
        ends = np.array(columns[1:3])
        bad = ~np.isin(columns[0], ["e", "a"]) | ((ends < 1) | (ends > n_nodes)).any(axis=0)
    if columns is None or bad.any():
        line, text = rows[bad.argmax()]
        raise source.error(
            f"expected e or a, and two nodes from 1 to {n_nodes}, not {text.strip()[:60]!r}", line
        )
    kinds, tails, heads, *weights = columns
    weighted, nodes = weights and source.options.weight is not None, range(1, n_nodes + 1)
    with source.building(lambda edge: rows[edge][0]):
        given = weights[0] if weighted else np.ones(len(rows))
        graph = mixed_graph(tails - 1, heads - 1, given, kinds == "a", nodes, source.options)
    return graph if weighted else graph.without_weights()


def read_node_link(source: Source) -> Graph:
    listing = Listing(source)
    try:
        held = json.loads(source.text)
        nodes, links = held["nodes"], held["links" if "links" in held else "edges"]
        by_position = not any("id" in node for node in nodes) and all(
            type(link["source"]) is int for link in links
        )
        names = [str(node.get("id", node.get("name", at))) for at, node in enumerate(nodes)]
        for at, name in enumerate(names):
            listing.add_node(str(at) if by_position else name, 0)
        for link in links:
            data = {title.lower(): value for title, value in link.items()}
            listing.add_edge(str(link["source"]), str(link["target"]), data, held.get("directed") is True, 0)
    except json.JSONDecodeError as error:
        raise source.error(f"the JSON is broken ({error.msg})", error.lineno) from error
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        expected = '"nodes", and "links" or "edges" that each have a "source" and a "target"'
        raise source.error(f"expected node-link JSON, with {expected}") from error
    return listing.graph(names)
