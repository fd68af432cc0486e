import networkx as nx
from hypothesis import strategies as st


@st.composite
def multigraphs(draw, most_nodes=14):
    """Small graphs with loops, parallel edges, zero weights and isolated nodes, and some weight in all."""
    nodes = st.integers(0, draw(st.integers(1, most_nodes - 1)))
    weights = st.sampled_from([1, 1, 1, 2, 0, 0.1, 37.5])
    graph = nx.MultiGraph()
    graph.add_nodes_from(draw(st.lists(nodes)))
    graph.add_weighted_edges_from([(0, 1, 1), *draw(st.lists(st.tuples(nodes, nodes, weights), max_size=40))])
    return graph


def all_connected(graph, partition):
    return all(nx.is_connected(graph.subgraph(members)) for members in partition.communities())
