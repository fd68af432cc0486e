"""Tell a graph file's format, and hand it to that format's reader."""

import importlib
import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from clustergym.core.files import PathLike
from clustergym.core.options import one_of
from clustergym.core.running.tasks import Task
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.readers.source import Source, unpack

#: Each format's module, the endings of its files, and how they begin.
_READERS = {
    "mtx": ("matrix_market", ".mtx .mm", r"\s*%+\s*MatrixMarket"),
    "mat": ("matlab", ".mat", r"MATLAB \d\.\d MAT-file"),
    "graphml": ("markup.graphml", ".graphml .graphmlz", r"\s*<.*<graphml\b|\s*<graphml\b"),
    "gexf": ("markup.gexf", ".gexf", r"\s*<.*<gexf\b|\s*<gexf\b"),
    "gml": ("markup.gml", ".gml", r"(\s*+(#|Creator\b|Version\b)[^\n]*+)*+\s*graph\s*\["),
    "pajek": ("pajek", ".net .paj .pajek", r"(\s*+%[^\n]*+)*+\s*\*(vertices|network)\s"),
    "metis": ("metis", ".graph .metis .chaco", None),
    "dimacs": (
        "listings:read_dimacs",
        ".dimacs .col .clq .gr",
        r"(c\b[^\n]*+\s*+)*+p (edges?|col|sp) +\d+ +\d+",
    ),
    "sif": ("listings:read_sif", ".sif", None),
    "adjlist": ("listings:read_adjacency_list", ".adjlist", None),
    "json": ("listings:read_node_link", ".json", r'\s*\{\s*"(nodes|directed|multigraph|graph|links)"'),
    "edgelist": ("tables.edge_list", "", None),
    "matrix": ("tables.edge_list", "", None),
}
FORMATS = tuple(_READERS)
#: Endings of files that would otherwise be taken for an edge list.
_OTHER_FORMATS = re.compile(
    r"\.(dl|dot|feather|gdf|gpickle|gv|h5\w*|html?|lgl|np[yz]|ods|pickle|pkl|rb|tgf|xlsx?|xml|zip)"
)
_TABLES = ("edgelist", "matrix")
_WITH_NAMED_WEIGHTS = ("graphml", "gexf", "gml", "json", *_TABLES)


def read_graph(path: PathLike, **reading: Any) -> Graph:
    """Read a graph file, which may be compressed. docs/graph-files.md gives each format's rules.

    Args:
        path: the file. Its contents tell its format, and then its name.
        **reading: the options of `GraphOptions`, such as `source`, `target`, `weight` and `undirected`.

    Returns:
        The graph. A file that can be read in two ways raises an `InputError` that names the option to give.

    Example:
        read_graph("papers.csv", source="citing", target="cited", weight="score")
    """
    options = GraphOptions.of(**reading)
    if options.format is not None:
        options = replace(options, format=one_of("format", options.format.lower(), FORMATS))
    source = unpack(path, options)
    name = options.format or _detect(source)
    module, _, function = _READERS[name][0].partition(":")
    with source.building():
        if name not in _WITH_NAMED_WEIGHTS:
            options.refuse_weight_name(f"{name} files")
        if name not in _TABLES:
            options.refuse(f"{name} files", "source", "target")
        if options.bipartite and name not in ("mat", *_TABLES):
            options.refuse(f"{name} files", "bipartite")
    reader = getattr(importlib.import_module(f"clustergym.graphs.readers.{module}"), function or "read")
    with Task(f"reading {PurePath(path).name}"):
        graph = reader(source)
    with source.building():
        return graph.scored_by(options.objective or "modularity")


def is_another_format(ending: str) -> bool:
    """Whether a file with this ending, such as ".gexf", is expected to be something other than a table."""
    return bool(_OTHER_FORMATS.fullmatch(ending)) or any(
        ending in each[1].split() for each in _READERS.values()
    )


def _detect(source: Source) -> str:
    opening, ending = source.opening.decode("latin-1"), PurePath(source.name).suffix.lower()
    for name, (_, _, signature) in _READERS.items():
        if signature and re.match(signature, opening, re.IGNORECASE | re.DOTALL):
            return name
    for name, (_, endings, _) in _READERS.items():
        if ending in endings.split():
            return name
    if _OTHER_FORMATS.fullmatch(ending):
        raise source.error(
            f"{ending} files cannot be read; unpack or save it as one of {', '.join(FORMATS)}, "
            "or name its format with format= (--format)"
        )
    return "edgelist"
