import re

import networkx as nx
import pytest
import scipy.io

from clustergym.core.errors import InputError
from clustergym.graphs import read_graph, read_partition

DIRECTED = ("foodweb-baydry.konect", "Ragusa16.mtx", "USAir97.net")


def test_every_file_has_the_counts_in_the_data_table(shared):
    data = shared / "data"
    table = re.findall(r"^\| (\S+) \| (\d+) nodes, ([^|]*)", (data / "README.md").read_text(), re.MULTILINE)
    assert len(table) >= 37
    for name, n_nodes, contents in table:
        directed = name.endswith(DIRECTED)
        assert read_graph(data / name).is_directed == directed, name
        if "Graph)" in contents and name.endswith(".net"):  # the table counts these files' arcs
            n_edges = nx.Graph(nx.read_pajek(data / name)).number_of_edges()
        elif "arcs" in contents:
            n_edges = nx.from_scipy_sparse_array(scipy.io.mmread(data / name)).number_of_edges()
        else:
            n_edges = sum(map(int, re.findall(r"(\d+) (?:undirected edges|edges|loops)", contents)))
        graph = read_graph(data / name, undirected=directed)
        assert (graph.n_nodes, graph.n_edges) == (int(n_nodes), n_edges), name


def test_the_broken_size_line_is_named(shared):
    with pytest.raises(InputError, match=r"line 53: the size line .*'24115 58028'"):
        read_graph(shared / "data/formats/de2010_bad_size_line.mtx")


def test_weights_agree_with_other_readers(shared):
    census, lesmis = shared / "data/graphs/census/de2010.mtx", shared / "data/formats/lesmis.gml"
    assert (read_graph(census).to_scipy() != scipy.io.mmread(census)).nnz == 0
    expected = nx.to_scipy_sparse_array(nx.read_gml(lesmis), weight="value")
    for path in lesmis, shared / "data/graphs/dimacs10/lesmis.graph":
        assert (read_graph(path).to_scipy() != expected).nnz == 0


@pytest.mark.parametrize(
    ("edges", "labels", "n_classes", "third"),
    [
        ("email-Eu-core.txt", "email-Eu-core-department-labels.txt", 42, 21),
        ("lastfm_edges.csv", "lastfm_target.csv", 18, 3),
    ],
)
def test_ground_truth(shared, edges, labels, n_classes, third):
    folder = shared / "data/graphs/ground_truth"
    found = read_partition(folder / labels, folder / edges)
    assert (len(set(found)), found[2]) == (n_classes, third)
