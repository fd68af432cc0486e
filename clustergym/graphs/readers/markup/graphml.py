"""GraphML files. Nested graphs, such as yEd's groups, are flattened."""

import re

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import Listing
from clustergym.graphs.readers.markup.xml_events import xml_events
from clustergym.graphs.readers.source import Source


def read(source: Source) -> Graph:
    listing = Listing(source)
    titles: dict[str | None, str] = {}  # each key's attribute name
    defaults: dict[str, str] = {}
    values: list[dict[str, str]] = [{}]  # the data of each open key, graph, node or edge, by name
    arcs_by_default: list[bool] = []
    names: dict[str, str] = {}
    n_graphs = data_depth = 0
    for tag, closing, attributes, line, text in xml_events(source, "graphml"):
        data_depth += (tag in ("data", "default")) * (-1 if closing else 1)
        if data_depth:  # other programs keep elements of their own there
            continue
        if tag == "hyperedge":
            raise source.error("hyperedges cannot be read", line)
        if closing and text and tag in ("data", "default"):
            values[-1][titles.get(attributes.get("key"), attributes.get("key", "").lower())] = text
        elif tag not in ("key", "graph", "node", "edge"):
            continue
        elif not closing:
            values.append({})
            if tag == "node":
                listing.add_node(attributes.get("id"), line)
            elif tag == "graph":
                n_graphs += not arcs_by_default
                arcs_by_default.append(attributes.get("edgedefault", "").lower() == "directed")
                if n_graphs > 1:
                    raise source.error("the file holds more than one graph", line)
        elif tag == "key":
            key, default = attributes.get("id", ""), values.pop().get("")
            titles[key] = attributes.get("attr.name", key).lower()
            if default and attributes.get("for", "all") in ("edge", "all"):
                defaults[titles[key]] = default
        elif tag == "edge":
            flag = attributes.get("directed")
            directed = flag.lower() in ("true", "1") if flag else any(arcs_by_default[-1:])
            data = defaults | values.pop()
            listing.add_edge(attributes.get("source"), attributes.get("target"), data, directed, line)
        elif tag == "node":
            names[attributes["id"]] = values.pop().get("name", "")
        else:
            values.pop()
            arcs_by_default.pop()
    if not n_graphs:
        raise source.error("there is no <graph> in this GraphML file")
    # igraph and Cytoscape make up the ids and keep the names as data. Only Cytoscape calls that key `name`.
    made_up = all(re.fullmatch(r"n\d+" + r"|\d+" * ("name" in titles), key) for key in listing.index)
    return listing.graph([names[key] for key in listing.index] if made_up else ())
