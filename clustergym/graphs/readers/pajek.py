"""Pajek networks: edges, arcs, their list forms and matrices, in one or two modes."""

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import mixed_graph
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import COUNT, typed_names, unescaped

_CELL = re.compile(r'"((?:\\"(?=.*")|[^"])*)"|(\S+)')
_LINK_SECTIONS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_EXTRAS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
#: Only these are passed over, since an unknown section may be a misspelt one that holds edges.
_NOTES = ("*description", "*comment", "*comments", "*note", "*notes", "*info", "*title", "*source", "*author")
#: The drawing options that may follow an edge in place of its weight.
_STYLE = re.compile(r"[acklpsw]|a[12p]|[hk][12]|l(?:[cpra]|phi)|fo(?:s|nt)", re.IGNORECASE)


def read(source: Source) -> Graph:
    network = _Network(source)
    for section, line, cells in _rows(source):
        if cells[0].lower() == section:
            network.begin(section, cells[1:], line)
        elif section == "*vertices":
            network.add_vertex(cells, line)
        elif section == "*matrix":
            network.add_matrix_cells(cells, line)
        elif section.endswith("list"):
            for head in cells[1:]:
                network.add_link(cells[0], head, "1", section == "*arcslist", line)
        elif len(cells) < 2:
            raise source.error("an edge needs two vertices", line)
        else:
            weight = cells[2] if len(cells) > 2 and not _STYLE.fullmatch(cells[2]) else "1"
            network.add_link(cells[0], cells[1], weight, section == "*arcs", line)
    return network.graph()


def _rows(source: Source) -> Iterator[tuple[str, int, list[str]]]:
    """The section, line number and cells of each row of the network, its headings included."""
    section, started, in_extras = "", False, False
    for line, text in enumerate(source.lines(), 1):
        if not (text := text.strip()) or text.startswith(("%", "#", "/*")):
            continue
        cells = [unescaped(a) or b for a, b in _CELL.findall(text)] if '"' in text else text.split()
        if text.startswith("*"):
            section = cells[0].lower()
            if started and (section == "*network" or (section == "*vertices" and not in_extras)):
                raise source.error("the file holds more than one network", line)
            if section in _EXTRAS or section == "*network":
                in_extras = section != "*network"  # a project file's extras have *Vertices of their own
            elif section in _NOTES:
                continue
            elif not in_extras and section not in (_LINK_SECTIONS if started else ("*vertices",)):
                expected = "*Edges, *Arcs, their lists or *Matrix" if started else "*Vertices"
                raise source.error(f"expected {expected}, not {cells[0][:40]!r}", line)
            started |= section == "*vertices" and not in_extras
        if started and not in_extras and section not in _NOTES:
            yield section, line, cells
    if not started:
        raise source.error("there is no *Vertices line; if it is no Pajek file, pass format= (--format)")


class _Network:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.n_nodes = self.n_first_mode = 0
        self.first_number = 1
        self.labels: dict[int, str] = {}
        self.by_label: dict[str, int] = {}
        self.links = array("q")  # tail, head, whether directed and line, for each link
        self.weights = array("d")
        self.matrix_cells: int | None = None

    def begin(self, section: str, counts: list[str], line: int) -> None:
        self._end_matrix(line)
        if section == "*matrix":
            self.matrix_cells = 0
        elif section == "*vertices":
            if not counts or not COUNT.fullmatch(counts[0]):
                raise self.source.error("*Vertices must be followed by their number", line)
            self.n_nodes = self.source.declared_nodes(int(counts[0]), line)
            if counts[1:] and COUNT.fullmatch(counts[1]) and int(counts[1]) < self.n_nodes:
                self.n_first_mode = int(counts[1])

    def add_vertex(self, cells: list[str], line: int) -> None:
        if not self.labels and cells[0] == "0":  # some exporters count from 0
            self.first_number = 0
        index = self._index(cells[0], line)
        if index in self.labels:
            raise self.source.error(f"vertex {cells[0]} is listed twice", line)
        self.labels[index] = cells[1] if len(cells) > 1 and cells[1] else cells[0]
        self.by_label[self.labels[index]] = index

    def add_link(self, tail: str, head: str, weight: str, directed: bool, line: int) -> None:
        self.links.extend((self._index(tail, line), self._index(head, line), directed, line))
        self.weights.append(
            1 if self.source.options.weight is None else self.source.weight_value(weight, line)
        )

    def add_matrix_cells(self, cells: list[str], line: int) -> None:
        """A two-mode matrix joins the first mode's rows to the second's columns, without direction."""
        for cell in cells:
            row, column = divmod(self.matrix_cells or 0, max(self.n_nodes - self.n_first_mode, 1))
            self.matrix_cells = (self.matrix_cells or 0) + 1
            if self.source.weight_value(cell, line) != 0:
                tail, head = row + self.first_number, column + self.n_first_mode + self.first_number
                self.add_link(str(tail), str(head), cell, not self.n_first_mode, line)

    def graph(self) -> Graph:
        self._end_matrix(None)
        tails, heads, directed, lines = np.asarray(self.links).reshape(-1, 4).T
        weights, source = np.asarray(self.weights), self.source
        with source.building(lambda link: int(lines[link])):
            return mixed_graph(tails, heads, weights, directed == 1, self._names(), source.options)

    def _names(self) -> Sequence[Any]:
        numbers = range(self.first_number, self.first_number + self.n_nodes)
        if not self.labels:
            return numbers
        names = [self.labels.get(index) or str(number) for index, number in enumerate(numbers)]
        return typed_names(names) if len(set(names)) == len(names) else numbers

    def _index(self, cell: str, line: int) -> int:
        number = cell.removeprefix("-")  # Pajek ignores the sign
        index = int(number) - self.first_number if COUNT.fullmatch(number) else self.by_label.get(cell, -1)
        if not 0 <= index < self.n_nodes:
            raise self.source.error(f"{cell[:40]!r} is not one of the {self.n_nodes:,} vertices", line)
        return index

    def _end_matrix(self, line: int | None) -> None:
        expected = (self.n_first_mode or self.n_nodes) * (self.n_nodes - self.n_first_mode)
        if self.matrix_cells not in (None, expected):
            raise self.source.error(f"the *Matrix has {self.matrix_cells:,} values, not {expected:,}", line)
        self.matrix_cells = None
