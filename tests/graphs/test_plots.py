import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree

from clustergym.core.figures import new_figure
from clustergym.graphs import Graph, as_graph, louvain
from clustergym.graphs.generators import planted_graph
from clustergym.graphs.plots import plot_dendrogram, plot_partition


def drawn(plot, partition, **options):
    return plot(partition, new_figure(6, 6).subplots(), **options)


def with_dust(graph, n_pairs):
    """A giant component beside many tiny ones, as co-authorship has."""
    sources, targets, _ = graph.edges()
    pairs = graph.n_nodes + 2 * np.arange(n_pairs)
    return Graph.from_edges(
        np.r_[sources, pairs], np.r_[targets, pairs + 1], nodes=graph.n_nodes + 2 * n_pairs
    )


def test_every_node_and_edge_is_drawn_in_its_communitys_colour():
    graph = nx.karate_club_graph()
    found, positions = louvain(graph), np.random.default_rng(0).random((34, 2))
    lines, dots = drawn(plot_partition, found, positions=positions).collections
    assert np.array_equal(dots.get_offsets(), positions)
    assert {frozenset(map(tuple, line)) for line in lines.get_segments()} == {
        frozenset(map(tuple, positions[list(edge)])) for edge in graph.edges
    }
    colours = dots.get_facecolors()
    assert np.array_equal((colours[:, None] == colours).all(2), found.labels[:, None] == found.labels)


@pytest.mark.parametrize(("n_giant", "n_pairs"), [(200, 30), (6000, 600), (6000, 1500)])
def test_a_giant_component_fills_the_picture_and_its_communities_lie_apart(n_giant, n_pairs):
    found = louvain(with_dust(planted_graph(n_giant, mixing=0.05), n_pairs))
    places = np.array(drawn(plot_partition, found).collections[1].get_offsets())
    assert np.ptp(places[:n_giant], axis=0).max() > 0.5 * np.ptp(places, axis=0).max()
    nearest = KDTree(places).query(places[:n_giant], 2)[1][:, 1]
    assert np.mean(found.labels[nearest] == found.labels[:n_giant]) > 0.9


def test_a_small_dendrogram_joins_each_communitys_nodes():
    axes = drawn(plot_dendrogram, louvain(nx.caveman_graph(3, 4)))
    dots, rising, joining = axes.collections
    assert len(dots.get_offsets()) == len(rising.get_segments()) == 12
    roots = [line[1, 0] for line in joining.get_segments()]
    assert np.unique(roots, return_counts=True)[1].tolist() == [4, 4, 4]
    assert [text.get_text() for text in axes.texts] == ["4"] * 3


def test_a_dendrogram_of_very_many_communities_shows_the_largest_as_trees():
    found = louvain(with_dust(planted_graph(6000), 600))
    axes = drawn(plot_dendrogram, found)
    assert [text.get_text() for text in axes.texts] == [
        f"{size:,}" for size in sorted(np.bincount(found.labels), reverse=True)[:20]
    ]
    assert 20 < len(axes.collections[0].get_offsets()) <= 170
    assert sum(line[0, 0] != line[1, 0] for each in axes.collections[1:] for line in each.get_segments()) > 20
    assert f"20 largest of {found.n_communities} communities" in axes.get_xlabel()


@pytest.mark.parametrize(
    "graph",
    [nx.empty_graph(1), nx.empty_graph(1500), nx.path_graph(2), nx.star_graph(600), nx.Graph([(0, 0)])],
    ids=str,
)
def test_extreme_graphs_have_a_place_for_each_node(graph):
    found = louvain(as_graph(graph))
    places = np.array(drawn(plot_partition, found).collections[1].get_offsets())
    assert np.isfinite(places).all() and len(np.unique(places, axis=0)) == len(graph)
    assert len(drawn(plot_dendrogram, found).texts) == min(found.n_communities, 20)


def test_a_small_graph_shows_names_and_sizes():
    found = louvain(nx.relabel_nodes(nx.florentine_families_graph(), {"Medici": "$Medici$"}))
    axes = drawn(plot_partition, found)
    assert {text.get_text().replace("\\", "") for text in axes.texts} == set(found.nodes)
    assert {text.get_text() for text in axes.get_legend().texts} == {
        f"{number}: {len(members)}" for number, members in enumerate(found.communities())
    }
    assert found.nodes[axes.collections[1].get_sizes().argmax()] == "$Medici$"


def test_a_large_graph_is_a_map_with_a_line_between_linked_communities():
    graph = nx.ring_of_cliques(6, 100)
    graph.add_edge(5, 105, weight=3)
    axes = drawn(plot_partition, louvain(graph))
    widths = axes.collections[0].get_linewidths()
    assert len(widths) == 6 and widths[0] > 3 * widths[1] == 3 * widths[5]
    assert sum(text.get_text().endswith("\n100 nodes") for text in axes.texts) == 6
