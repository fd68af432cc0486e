"""A graph with values on its nodes, as GEXF for Gephi or GraphML for Cytoscape."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph

Columns = Mapping[str, np.ndarray]
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def _names(graph: Graph) -> list[str]:
    names = [*map(str, graph.nodes)]
    if len(set(names)) < len(names):
        raise InputError(
            f"two nodes are spelled {Counter(names).most_common(1)[0][0]!r}, so XML would join them"
        )
    for name in filter(_NOT_XML.search, names):
        raise InputError(f"the name {name!r} has a character that XML cannot hold; write a .csv or .parquet")
    return names


def _type(values: np.ndarray, whole: str) -> str:
    return {"i": whole, "u": whole, "f": "double"}.get(values.dtype.kind, "string")


def _edges(graph: Graph, ids: list[str]) -> Iterator[tuple[str, float]]:
    for source, target, weight in zip(*(column.tolist() for column in graph.edges()), strict=True):
        yield f"source={ids[source]} target={ids[target]}", weight


def gexf_lines(graph: Graph, columns: Columns) -> Iterator[str]:
    ids = [*map(quoteattr, _names(graph))]
    yield f'{_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield '<graph defaultedgetype="undirected" mode="static">\n<attributes class="node">\n'
    for at, (title, values) in enumerate(columns.items()):
        yield f'<attribute id="{at}" title={quoteattr(title)} type="{_type(values, "integer")}"/>\n'
    yield "</attributes>\n<nodes>\n"
    for name, *row in zip(ids, *(values.tolist() for values in columns.values()), strict=True):
        cells = "".join(f'<attvalue for="{at}" value={quoteattr(str(cell))}/>' for at, cell in enumerate(row))
        yield f"<node id={name} label={name}><attvalues>{cells}</attvalues></node>\n"
    yield "</nodes>\n<edges>\n"
    for at, (ends, weight) in enumerate(_edges(graph, ids)):
        yield f'<edge id="{at}" {ends} weight="{weight}"/>\n'
    yield "</edges>\n</graph>\n</gexf>\n"


def graphml_lines(graph: Graph, columns: Columns) -> Iterator[str]:
    ids = [*map(quoteattr, _names(graph))]
    yield f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for at, (title, values) in enumerate(columns.items()):
        kind = _type(values, "int")
        yield f'<key id="d{at}" for="node" attr.name={quoteattr(title)} attr.type="{kind}"/>\n'
    yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    yield '<graph edgedefault="undirected">\n'
    for name, *row in zip(ids, *(values.tolist() for values in columns.values()), strict=True):
        cells = "".join(f'<data key="d{at}">{escape(str(cell))}</data>' for at, cell in enumerate(row))
        yield f"<node id={name}>{cells}</node>\n"
    for ends, weight in _edges(graph, ids):
        yield f'<edge {ends}><data key="weight">{weight}</data></edge>\n'
    yield "</graph>\n</graphml>\n"


#: The writer for each ending.
MARKUP = {".gexf": gexf_lines, ".graphml": graphml_lines}
