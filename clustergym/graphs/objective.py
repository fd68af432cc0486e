"""What communities are scored by. Every objective has one form, so that one kernel serves them all:

    weight inside communities / all weight
        - resolution * (the sum over communities of mass² - countermass², less an offset)

A community's mass and countermass are the sums of its nodes'. Under plain modularity, a node's mass is its
share of the total degree and there is no countermass.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.graphs.rows import Rows, row_numbers

OBJECTIVES = ("modularity", "cpm", "bipartite", "signed")
SIGNED_ADVICE = 'only objective="signed" (--objective signed) takes negative weights'
#: The anchor of a node that is not fixed.
FREE = np.uint32(2**32 - 1)


class Objective(NamedTuple):
    """An objective on one graph. Without masses it is plain modularity, which needs none of the numbers."""

    name: str = "modularity"
    masses: np.ndarray = np.empty((2, 0))  # a row of masses, and one of countermasses
    unit: float = 0.0  # what weights are divided by, so that no scale of them overflows
    total: float = 0.0  # the sum of the degrees in that unit, with every weight taken as positive
    offset: float = 0.0
    anchors: np.ndarray = np.empty(0, np.uint32)  # per node, if any is fixed: the first one fixed with it

    @property
    def is_plain(self) -> bool:
        return not self.masses.size

    @property
    def repels(self) -> bool:
        """Whether some weights are negative. Nodes may then belong together with no edge between them."""
        return self.name == "signed" and not self.is_plain

    def contracted(self, groups: np.ndarray) -> "Objective":
        """The same on the graph of these groups, whose weights are in this one's `unit`."""
        contracted = self
        if not self.is_plain:
            masses = np.array([np.bincount(groups, row) for row in self.masses])
            contracted = self._replace(masses=masses, unit=1.0)
        if len(self.anchors):
            fixed, labels = self.anchors != FREE, np.full(groups.max() + 1, FREE)
            labels[groups[fixed]] = self.anchors[fixed]
            contracted = contracted._replace(anchors=anchors_of(labels))
        return contracted

    def start_from(self, labels: np.ndarray) -> np.ndarray:
        """Labels that keep the fixed nodes as they are fixed. Others follow the first in their community."""
        if not len(self.anchors):
            return labels
        fixed = np.flatnonzero(self.anchors != FREE)
        held, first = np.unique(labels[fixed], return_index=True)
        renamed = np.arange(len(labels))
        renamed[held] = len(labels) + self.anchors[fixed[first]].astype(np.int64)
        start = renamed[labels]
        start[fixed] = len(labels) + self.anchors[fixed].astype(np.int64)
        return np.unique(start, return_inverse=True)[1].astype(np.uint32)


def anchors_of(labels: np.ndarray) -> np.ndarray:
    """For each node, the first that has its label. `FREE` stays."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.where(labels == FREE, FREE, first[inverse]).astype(np.uint32)


def objective_on(name: str, rows: Rows, arcs: Rows | None, nodes: Sequence[Hashable]) -> Objective:
    """One of `OBJECTIVES` on a graph with these edges, the sums of any `arcs` in both directions."""
    indptr, indices, weights = rows
    if name == "modularity" and arcs is None:
        return Objective()
    unit, repels = float(np.abs(weights).max(initial=0)), weights.min(initial=0) < 0
    if arcs is not None and name == "signed" and arcs[2].min(initial=0) < 0:
        raise InputError(
            "signed modularity is for undirected graphs; "
            "pass undirected=True (--undirected) to add the two directions' weights"
        )
    if unit == 0 or (name == "signed" and arcs is None and not repels):
        return Objective(name)
    tails, count = row_numbers(indptr), len(nodes)
    ends = weights / unit * (1 + (tails == indices))
    degree = np.bincount(tails, np.abs(ends), count)
    total = float(degree.sum())
    if name == "cpm":
        # A pair can have two arcs. As in leidenalg, a node pairs with itself only if the graph has loops.
        squared = (1 + (arcs is not None)) / total / unit
        offset = count * (squared - 2 / total / unit * (tails == indices).any())
        masses = np.array([np.full(count, squared**0.5), np.zeros(count)])
        return Objective(name, masses, unit, total, float(offset))
    if repels:
        parts = np.array([np.bincount(tails, np.maximum(sign * ends, 0), count) for sign in (1, -1)])
        sums = parts.sum(axis=1, keepdims=True)
        return Objective(name, parts / np.sqrt(total * np.where(sums > 0, sums, 1)), unit, total)
    # Out-degree times in-degree is a quarter of their sum's square less their difference's.
    if arcs is None or name == "bipartite":
        surplus = degree * _sides(rows, nodes)
    else:
        surplus = 2 * np.bincount(row_numbers(arcs[0]), arcs[2] / unit, count) - degree
    return Objective(name, np.array([degree, surplus]) / total, unit, total)


def _sides(rows: Rows, nodes: Sequence[Hashable]) -> np.ndarray:
    """1 for the first node of each component and those on its side, and -1 for the others."""
    sides = np.zeros(len(nodes), np.int8)
    one, other = _colour(*rows, sides, np.empty(len(nodes), np.uint32))
    if one >= 0:
        raise InputError(
            f'objective="bipartite" (--objective bipartite) needs two sides, but the edge '
            f"{nodes[one], nodes[other]!r} closes a cycle of odd length; if a table's two columns are "
            "different kinds of thing, pass bipartite=True (--bipartite)"
        )
    return sides


@lean_kernel
def _colour(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, sides: np.ndarray, stack: np.ndarray
) -> tuple[int, int]:
    """Fill `sides`. Returns the ends of an edge inside one side, or -1 twice."""
    for seed in range(len(sides)):
        if sides[seed]:
            continue
        sides[seed], stack[0], height = 1, seed, 1
        while height:
            height -= 1
            node = stack[height]
            for edge in range(indptr[node], indptr[node + 1]):
                other = indices[edge]
                if weights[edge] and sides[other] == sides[node]:
                    return int(np.int64(node)), int(np.int64(other))
                if weights[edge] and not sides[other]:
                    sides[other], stack[height] = -sides[node], other
                    height += 1
    return -1, -1
