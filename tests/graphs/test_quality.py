import community
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.graphs import as_graph, louvain, modularity, read_graph
from tests.graphs.strategies import multigraphs


@given(multigraphs(), st.sampled_from([0, 0.3, 1, 4]), st.randoms())
def test_agrees_with_networkx_and_python_louvain(graph, resolution, random):
    labels = {node: random.randrange(4) for node in graph}
    groups = [members for label in range(4) if (members := {n for n in graph if labels[n] == label})]
    expected = nx.community.modularity(graph, groups, resolution=resolution)
    for form in (labels, groups, list(labels.values()), np.array([f"c{c}" for c in labels.values()])):
        assert modularity(graph, form, resolution) == pytest.approx(expected, abs=1e-12)
    simple = as_graph(graph).to_networkx()
    assert modularity(graph, labels) == pytest.approx(community.modularity(labels, simple), abs=1e-12)


def test_agrees_on_a_real_census_graph(shared):
    graph = read_graph(shared / "data/graphs/census/de2010.mtx")
    found, converted = louvain(graph), graph.to_networkx()
    assert found.modularity == pytest.approx(
        nx.community.modularity(converted, found.communities()), abs=1e-12
    )
    assert found.modularity == pytest.approx(community.modularity(found.to_dict(), converted), abs=1e-12)


def test_labels_may_be_any_integers():
    graph = nx.barbell_graph(3, 0)
    assert modularity(graph, np.array([-5] * 3 + [10**15] * 3)) == pytest.approx(5 / 14)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "each of 3 nodes"),
        ({0: 0, 1: 0}, "node 2 has no community"),
        ([{0, 1}, {1, 2}], "node 1 is in two"),
        ([0, np.nan, 1], "node 1 is NaN"),
        ([{}, {}, {}], "number or a name"),
        ([[[0]], [1], [2]], "a set or a list of nodes"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        modularity(nx.path_graph(3), labels)
