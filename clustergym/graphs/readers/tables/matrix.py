"""Tables that hold an adjacency matrix."""

import re
from typing import Any

import numpy as np

from clustergym.core.tables.dialect import all_numbers, simplified
from clustergym.core.tables.table import Table
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import BIPARTITE_ADVICE, from_matrix
from clustergym.graphs.readers.options import ENDS_ADVICE, GraphOptions
from clustergym.graphs.readers.spelling import typed_names


def _has_row_names(table: Table) -> bool:
    first = table.sample[0]
    listed = table.has_header and len(first) > 1 and set(first) <= set(table.titles[1:])
    taller = table.all_sampled and len(first) == len(table.titles)
    return not table.titles[0] or not all_numbers(first) or (listed and not taller)


def holds_matrix(table: Table, options: GraphOptions) -> bool:
    """Whether a table whose titles name no ends is a matrix. It asks if the matrix would have two modes."""
    labelled, names = _has_row_names(table), table.sample[0]
    body = table.sample[labelled:]
    alike = len({*names} & {*table.titles[1:]}) if labelled and table.named else 0
    if 2 * alike > max(len(names), 2) and len({*names}) == len(names):
        return True
    if len(body) < 2 or not all(all_numbers(column) or not any(column) for column in body[:50]):
        return False
    square = len(names) == len(body) if table.all_sampled else len(names) < len(body)
    labelled &= len(set(names)) == len(names)
    # A small square table may be three or four edges, unless its titles or its values say otherwise.
    listed = labelled and set(names) == set(table.titles[1:]) != set(map(str, range(len(names))))
    cells = [[cell.removesuffix(".0") or "0" for cell in column] for column in body[:50]]
    values, diagonal = set().union(*cells), {row[at] for at, row in enumerate(cells) if at < len(row)}
    symmetric = cells == [*map(list, zip(*cells, strict=True))] and diagonal in ({"0"}, {"1"})
    fractional = any(re.search("[.,]", cell) for cell in cells[0])
    plain = symmetric or fractional or (values == {"0", "1"} and diagonal == {"0"})
    if square and (len(body) > 4 or listed or (plain and (len(body) > 2 or table.named))):
        return True
    named_rows = labelled and not all_numbers(names) and (len(body) > 2 or not table.titles[0])
    if not (named_rows or (len(body) > 2 and len(names) > 2 and values == {"0", "1"})):
        return False
    if options.bipartite:
        return True
    raise table.question("this may be a matrix", f"{BIPARTITE_ADVICE}; if it lists edges, {ENDS_ADVICE}")


def from_matrix_table(table: Table, options: GraphOptions) -> Graph:
    """Columns are matched to rows by name where they have the same names, and otherwise by position."""
    labelled = _has_row_names(table)
    wanted = {at: f"the entry under {title!r}" for at, title in enumerate(table.titles) if at >= labelled}
    rows, parts = list[Any](), []
    for block in table.blocks:
        rows += block.columns[0].tolist() if labelled else []
        parts.append(table.numbers(block, wanted, "0"))
    matrix, columns = np.hstack(parts).T, list(getattr(table, "keys", table.titles)[labelled:])
    if not table.has_header:
        columns = list(map(str, range(1, len(columns) + 1)))  # as the other matrix files number them
    if rows and not options.bipartite and len(rows) == len(columns):
        position = {str(name): at for at, name in enumerate(columns)}
        if position.keys() == set(map(str, rows)):
            matrix = matrix.take([position[str(name)] for name in rows], axis=1)
        elif table.named and not _respelt(list(map(str, rows)), list(position)):
            raise table.question("the rows and the columns have different names", BIPARTITE_ADVICE)
    rows = rows or ([] if options.bipartite else columns)
    if table.is_text:
        rows, columns = list(typed_names(rows)), list(typed_names(columns))
    if len(rows) == len(columns) and np.allclose(matrix, matrix.T, 1e-6, 2e-7 * np.abs(matrix).max()):
        matrix = (matrix + matrix.T) / 2  # a table does not say that its numbers were float32
    return from_matrix(matrix, options, rows, columns)


def _respelt(rows: list[str], columns: list[str]) -> bool:
    """Whether the columns are R's stand-ins for the rows' names: V1, X12 or Ann.Lee."""
    pairs = zip(map(simplified, rows), map(simplified, columns), strict=True)
    return all(title in (name, f"x{name}", f"v{at + 1}") for at, (name, title) in enumerate(pairs))
