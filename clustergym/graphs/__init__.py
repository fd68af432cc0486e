"""Graphs: reading, generating, scoring and clustering them."""

from clustergym.graphs.classic import louvain
from clustergym.graphs.convert import as_graph
from clustergym.graphs.graph import Graph
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import modularity
from clustergym.graphs.readers import read_graph

__all__ = ["Graph", "Partition", "as_graph", "louvain", "modularity", "read_graph"]
