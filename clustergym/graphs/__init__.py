"""Graphs: reading, generating, scoring and clustering them."""

from clustergym.graphs.classic import louvain
from clustergym.graphs.community_tables import read_partition, write_communities
from clustergym.graphs.graph import Graph
from clustergym.graphs.inputs import as_graph
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import modularity
from clustergym.graphs.readers import FORMATS, read_graph
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.search.trust import confidence, significance

__all__ = [
    "FORMATS",
    "Graph",
    "GraphOptions",
    "Partition",
    "as_graph",
    "confidence",
    "louvain",
    "modularity",
    "read_graph",
    "read_partition",
    "significance",
    "write_communities",
]
