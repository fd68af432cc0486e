import networkx as nx
import numpy as np
import pandas as pd
import pytest

from clustergym import InputError, cluster
from clustergym.graphs import read_graph, read_partition


@pytest.fixture
def graph():
    graph = nx.relabel_nodes(
        nx.les_miserables_graph(), {"Valjean": 'Jean "le <Cric>" & Cie', "Cosette": "Éponine's"}
    )
    graph.add_node("nobody")
    return graph


def test_the_summary_matches_networkx(graph):
    found = cluster(graph)
    summary = found.summary()
    assert summary["size"].to_dict() == found.to_series().value_counts().to_dict()
    for members, row in zip(found.communities()[:-1], summary.itertuples(), strict=False):
        assert row.conductance == pytest.approx(nx.conductance(graph, members, weight="weight"))
        inside = dict(graph.subgraph(members).degree(weight="weight"))
        assert [inside[node] for node in row.leading_nodes] == sorted(inside.values(), reverse=True)[:3]
    assert summary.iloc[-1].tolist() == [1, 0, ["nobody"]]


@pytest.mark.parametrize(("ending", "read"), [("gexf", nx.read_gexf), ("graphml", nx.read_graphml)])
def test_networkx_reads_the_graph_and_its_columns_back(graph, tmp_path, ending, read):
    found, path, sure = cluster(graph), tmp_path / f"out.{ending}", np.linspace(0, 1, len(graph))
    found.write(path, confidence=sure)
    back = read(path)
    assert dict(back.nodes(data="community")) == found.to_dict()
    assert [value for _, value in back.nodes(data="confidence")] == sure.tolist()
    assert (nx.to_numpy_array(back, list(graph)) == nx.to_numpy_array(graph)).all()
    assert read_graph(path).nodes == found.nodes


@pytest.mark.parametrize(("ending", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_tables_take_further_columns_and_still_serve_as_a_start(graph, tmp_path, ending, read):
    found, path = cluster(graph), tmp_path / f"out.{ending}"
    found.write(path, margin=np.full(len(graph), -0.5))
    table = read(path).set_index("node")
    assert table["community"].to_dict() == found.to_dict() and set(table["margin"]) == {-0.5}
    assert np.array_equal(read_partition(path, graph), found.labels)


def test_a_series_is_matched_by_node(graph, tmp_path):
    found = cluster(graph)
    found.write(tmp_path / "out.csv", again=found.to_series()[::-1])
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["again"].tolist() == table["community"].tolist()


@pytest.mark.parametrize(
    ("edge", "name", "more", "message"),
    [
        ((1, "1"), "out.gexf", {}, "spelled '1'"),
        (("a\x01", "b"), "out.graphml", {}, "XML cannot hold"),
        (("a", "b"), "out.gml", {}, ".gexf or .graphml"),
        (("a", "b"), "out.csv", {"age": [1]}, "2 nodes, but the values of age"),
        (("a", "b"), "out.csv", {"community": [1, 2]}, "cannot be called community"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, edge, name, more, message):
    with pytest.raises(InputError, match=message):
        cluster(nx.Graph([edge])).write(tmp_path / name, **more)
    assert not list(tmp_path.iterdir())
