"""GEXF files of any version. A dynamic graph is read as the union of its times."""

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import Listing
from clustergym.graphs.readers.markup.xml_events import xml_events
from clustergym.graphs.readers.source import Source


def read(source: Source) -> Graph:
    listing = Listing(source)
    wanted = source.weight_names()
    weight_ids: set[str | None] = set(wanted)
    default_type = attribute_class = default = None
    values: list[float] = []
    in_edge = declaring_weight = False
    for tag, closing, attributes, line, text in xml_events(source, "gexf"):
        if tag == "graph":
            default_type = attributes.get("defaultedgetype", "undirected")
        elif tag == "node" and not closing:
            listing.add_node(attributes.get("id"), line)
        elif tag == "attributes":
            attribute_class = attributes.get("class")
        elif tag == "attribute":
            declaring_weight = attribute_class == "edge" and attributes.get("title", "").lower() in wanted
            if declaring_weight:
                weight_ids.add(attributes.get("id"))
        elif tag == "default" and declaring_weight:
            default = text or None
        elif tag == "attvalue" and closing and in_edge:
            if attributes.get("for", attributes.get("id", "")) in weight_ids:
                values.append(source.weight_value(attributes.get("value", ""), line))
        elif tag == "edge":
            in_edge = not closing
            if closing:
                given = attributes.get("weight", default) if "weight" in wanted else default
                data = dict.fromkeys(wanted, sum(values) if values else given)
                kind = attributes.get("type", default_type or "").lower()
                tail, head = attributes.get("source"), attributes.get("target")
                listing.add_edge(tail, head, data, kind in ("directed", "mutual"), line)
                if kind == "mutual" and tail != head:
                    listing.add_edge(head, tail, data, True, line)
                values.clear()
    if default_type is None:
        raise source.error("there is no <graph> in this GEXF file")
    return listing.graph()
