"""Graph files and tables."""

from clustergym.graphs.readers.formats import FORMATS, read_graph

__all__ = ["FORMATS", "read_graph"]
