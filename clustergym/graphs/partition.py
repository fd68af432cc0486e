"""The result of clustering a graph."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike, atomic_path
from clustergym.graphs.community_tables import check_ending, node_columns, write_table
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.graph import Graph
from clustergym.graphs.quality import modularity
from clustergym.graphs.reports.markup import MARKUP
from clustergym.graphs.reports.summary import summarise

if TYPE_CHECKING:
    import pandas


class Partition:
    """Connected communities, numbered from 0 in the order of their first node."""

    def __init__(
        self, graph: Graph, labels: np.ndarray, resolution: float, parents: Sequence[np.ndarray] = ()
    ) -> None:
        self.graph = graph
        self.resolution = resolution
        #: The community of each node, in the order of `nodes`.
        self.labels = labels
        self._parents = parents

    @classmethod
    def from_engine(cls, graph: Graph, resolution: float, state: np.ndarray) -> "Partition":
        """The engine's communities as they stand, each split into its connected pieces."""
        split_into_pieces(state)
        return cls.from_pieces(graph, resolution, state)

    @classmethod
    def from_pieces(cls, graph: Graph, resolution: float, state: np.ndarray) -> "Partition":
        """What `split_into_pieces` has just found."""
        labels = ENGINE.view(state, "pieces")[: graph.n_nodes].astype(np.int64)
        starts = ENGINE.view(state, "level_start")[: ENGINE.view(state, "head")["level"] + 1]
        parents = np.split(ENGINE.view(state, "parent")[: starts[-1]].copy(), starts[1:])[:-1]
        return cls(graph, labels, resolution, parents)

    @property
    def nodes(self) -> Sequence[Hashable]:
        return self.graph.nodes

    @property
    def n_communities(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @cached_property
    def modularity(self) -> float:
        """At this partition's resolution. It is undefined, and raises, for a graph with no edges."""
        return modularity(self.graph, self.labels, self.resolution)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """Nested labellings of the nodes, finest first. The last is `labels`."""
        levels, groups = [], np.arange(self.graph.n_nodes)
        for parent in self._parents:
            groups = parent[groups]
            level = overlay(groups, self.labels)
            if level.max() >= self.n_communities:
                levels.append(level)
        return [*levels, self.labels]

    def communities(self) -> list[set[Hashable]]:
        """A set of nodes per community, as networkx returns them."""
        communities: list[set[Hashable]] = [set() for _ in range(self.n_communities)]
        for node, label in zip(self.nodes, self.labels.tolist(), strict=True):
            communities[label].add(node)
        return communities

    def to_dict(self) -> dict[Hashable, int]:
        """The community of each node, as python-louvain returns it."""
        return dict(zip(self.nodes, self.labels.tolist(), strict=True))

    def to_series(self) -> "pandas.Series":
        """The community of each node, as a pandas Series whose index is the nodes.

        Example: `people["community"] = found.to_series()`, for a frame that is indexed by node.
        """
        import pandas

        return pandas.Series(self.labels, pandas.Index(self.nodes, tupleize_cols=False), name="community")

    def summary(self, n_leading: int = 3) -> "pandas.DataFrame":
        """A row for each community, indexed by its number.

        Args:
            n_leading: how many nodes to name.

        Returns:
            `size`; `conductance`, the weight that leaves it over its total degree, or over the rest of the
            graph's if that is less; and `leading_nodes`, a list of those with most weight inside it.

        Example:
            found.summary().sort_values("size", ascending=False)
        """
        import pandas

        columns = summarise(self.graph, self.labels, n_leading)._asdict()
        return pandas.DataFrame(columns).rename_axis("community")

    def write(self, path: PathLike, /, **more: Any) -> None:
        """Write each node's community to a file.

        Args:
            path: .gexf and .graphml hold the whole graph, for Gephi and Cytoscape. Other endings give a
                table, as in `write_communities`.
            **more: further columns, each in the order of `nodes`, or a dict or a pandas Series by node.

        Example:
            found.write("communities.gexf", confidence=confidence(found))
        """
        if taken := {"node", "community"} & more.keys():
            raise InputError(f"a further column cannot be called {taken.pop()}")
        more = {title: self._in_node_order(title, values) for title, values in more.items()}
        ending, columns = check_ending(path, MARKUP), node_columns(self.nodes, self.labels, **more)
        if ending not in MARKUP:
            write_table(path, columns)
            return
        del columns["node"]
        with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(MARKUP[ending](self.graph, columns))

    def _in_node_order(self, title: str, values: Any) -> Any:
        if not hasattr(values, "items"):
            return values
        by_node = dict(values.items())
        try:
            return [by_node[node] for node in self.nodes]
        except KeyError as missing:
            raise InputError(f"{title} has no value for the node {missing}") from None

    def __repr__(self) -> str:
        score = f", modularity {self.modularity:.6f}" if self.graph.n_edges else ""
        return f"<Partition of {self.graph.n_nodes} nodes into {self.n_communities} communities{score}>"


def overlay(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Labels that are equal where both labellings agree to put nodes together."""
    return np.unique(first.astype(np.int64) * len(first) + second, return_inverse=True)[1]
