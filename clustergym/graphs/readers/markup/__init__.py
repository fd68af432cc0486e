"""GML, GraphML and GEXF."""
