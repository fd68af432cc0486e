"""Graph files and community tables."""

from clustergym.graphs.readers.communities import read_partition, write_communities
from clustergym.graphs.readers.formats import FORMATS, read_graph

__all__ = ["FORMATS", "read_graph", "read_partition", "write_communities"]
