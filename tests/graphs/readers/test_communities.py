import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers import read_partition, write_communities

THREE = Graph.from_edges([], [], nodes=3)


@given(st.lists(st.text("a1 ,;|\t\n\r\"'#%=+-@`é", max_size=4), max_size=5, unique_by=str.strip))
def test_any_names_round_trip(save, names):
    labels = list(range(len(names), 0, -1))
    write_communities(path := save("out.csv", ""), names, labels)
    assert read_partition(path, Graph.from_edges([], [], nodes=names)).tolist() == labels


def test_formulas_stay_text(save):
    write_communities(path := save("out.csv", ""), ["=1+1", "@a", "-a", -5, "007", (1, 2)], range(6))
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["node", "community"]
    assert [name for name, _ in rows] == ["'=1+1", "'@a", "'-a", "-5", "007", "(1, 2)"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("2 7\n0 5\n1 5\n", [5, 5, 7]),
        ("Id;Label;modularity_class\n0;a;1\n1;b;0\n2;c;1\n", [1, 0, 1]),
        ("name,class\n0,red\n1,blue\n2,red\n", [0, 1, 0]),
    ],
)
def test_reads_label_tables(save, text, labels):
    assert read_partition(save("labels.txt", text), THREE).tolist() == labels


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 0\n2 0\n3 0\n", "such as 0; the table has '3' on line 3"),
        ("0 0\n1 0\n0 1\n", "line 3: node '0' is in both"),
        ("0 0\n1\n", "line 2: expected a node and its community"),
    ],
)
def test_refuses(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_partition(save("labels.txt", text), THREE)


def test_warns_of_nodes_that_the_graph_lacks(save):
    with pytest.warns(UserWarning, match="'3' on line 4"):
        assert read_partition(save("labels.txt", "0 0\n1 0\n2 1\n3 1\n"), THREE).tolist() == [0, 0, 1]
