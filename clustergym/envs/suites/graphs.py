"""Frozen suites of graphs. `graphs.csv` holds each one's seed, checksum and best known modularity."""

import csv
import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustergym.core.errors import InputError
from clustergym.envs.suites.families import FAMILIES, HARD, SIZES, family_graph
from clustergym.graphs.graph import Graph

TABLE = Path(__file__).with_name("graphs.csv")
#: How many graphs each part has, of each family and size.
PARTS = {"train": 6, "validation": 3, "test": 6}


def checksum(graph: Graph) -> str:
    arrays = graph.indptr.astype("<u4"), graph.indices.astype("<u4"), graph.weights.astype("<f4")
    return hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest()[:12]


@dataclass(frozen=True)
class Instance:
    """One graph of a suite. A graph env takes it wherever it takes a graph.

    Attributes:
        name: its family, size, part and number, as in "random/small/test/0".
        seed: what it is made from.
        checksum: of its edges and weights.
        best: the highest modularity known, at resolution 1. It is not proven optimal.

    Example:
        >>> instance = suite("regular/small/test")[0]
        >>> instance.name, instance.gap(instance.best)
        ('regular/small/test/0', 0.0)
    """

    name: str
    seed: int
    checksum: str
    best: float

    @functools.cached_property
    def graph(self) -> Graph:
        """Made on first use, and checked."""
        family, size = self.name.split("/")[:2]
        graph = family_graph(family, SIZES[size], self.seed)
        if checksum(graph) != self.checksum:
            raise InputError(
                f"the graph {self.name} does not match its checksum, so its best known modularity does not "
                f"hold: numpy {np.__version__} may draw other random numbers than the suite was made with"
            )
        return graph

    def gap(self, modularity: float) -> float:
        """The share of the best known by which `modularity` falls short. A new record's is negative."""
        return 1 - modularity / self.best


@functools.cache
def _instances() -> list[Instance]:
    with TABLE.open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    return [Instance(name, int(seed), digest, float(best)) for name, seed, digest, best in rows]


def suite(name: str) -> list[Instance]:
    """A frozen suite, for a graph env's `graph=` or for `evaluate`.

    Args:
        name: a part ("train", "validation" or "test"), with any sizes and families to keep, joined by "/".
            "hard" stands for the five hard families.

    Returns:
        Its instances, in a fixed order.

    Example:
        >>> len(suite("test")), len(suite("hard/small/test")), len(suite("census/hub/large/train"))
        (162, 30, 12)
    """
    words = set(name.split("/")) if isinstance(name, str) else set()
    words = words - {"hard"} | set(HARD if "hard" in words else ())
    if len(words & PARTS.keys()) != 1 or words - {*FAMILIES, *SIZES, *PARTS}:
        raise InputError(
            f"there is no suite {name!r}: name one part ({', '.join(PARTS)}), and any sizes "
            f"({', '.join(SIZES)}) and families (hard, {', '.join(FAMILIES)}), as in 'random/small/test'"
        )
    wanted = {word for kind in (FAMILIES, SIZES, PARTS) for word in words & kind.keys() or kind}
    return [each for each in _instances() if wanted.issuperset(each.name.split("/")[:3])]
