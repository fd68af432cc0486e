"""Tell a graph file's format, and hand it to that format's reader."""

import importlib
import re
from pathlib import PurePath

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.source import Source, unpack

#: Each format's module, the endings of its files, and how they begin.
_READERS = {
    "mtx": ("matrix_market", ".mtx .mm", r"\s*%+\s*MatrixMarket"),
    "mat": ("matlab", ".mat", r"MATLAB \d\.\d MAT-file"),
    "graphml": ("graphml", ".graphml .graphmlz", r"\s*<.*<graphml\b|\s*<graphml\b"),
    "gexf": ("gexf", ".gexf", r"\s*<.*<gexf\b|\s*<gexf\b"),
    "gml": ("gml", ".gml", r"(\s*+(#|Creator\b|Version\b)[^\n]*+)*+\s*graph\s*\["),
    "pajek": ("pajek", ".net .paj .pajek", r"(\s*+%[^\n]*+)*+\s*\*(vertices|network)\s"),
    "metis": ("metis", ".graph .metis .chaco", None),
    "edgelist": ("edge_list", "", None),
}
FORMATS = tuple(_READERS)
#: Endings of files that would otherwise be taken for an edge list.
_OTHER_FORMATS = re.compile(
    r"\.(adjlist|clq|col|dimacs|dl|dot|gdf|gpickle|gr|gv|html?|json|lgl|np[yz]|ods|parquet|pickle|pkl|rb|sif"
    r"|tgf|xlsx?|xml|zip|zst)"
)


def read_graph(
    path: PathLike,
    *,
    undirected: bool = False,
    format: str | None = None,
    encoding: str = "utf-8-sig",
    weight: str | None = "weight",
    delimiter: str | None = None,
    header: bool | None = None,
) -> Graph:
    """Read a graph file, which may be compressed. docs/graph-files.md gives each format's rules.

    `undirected` accepts a directed graph by adding its two directions' weights. `format` is one of
    `FORMATS`, by default told from the contents and the name. `weight` names the column or attribute
    that holds the weights; None ignores them. For an edge list, `delimiter` (" " for any run of blanks)
    and `header` override what is detected.
    """
    if format is not None and format.lower() not in _READERS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    source = Source(*unpack(path), encoding, undirected, weight, delimiter, header)
    module = _READERS[format.lower() if format else _detect(source)][0]
    return importlib.import_module(f"clustergym.graphs.readers.{module}").read(source)


def _detect(source: Source) -> str:
    opening, ending = source.data[:4096].decode("latin-1"), PurePath(source.name).suffix.lower()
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
