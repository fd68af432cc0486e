import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.graphs import read_partition, write_communities
from clustergym.graphs.graph import Graph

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
        ("Id,Label,walktrap\n0,a,1\n1,b,0\n2,c,1\n", [1, 0, 1]),
        ("Id,Label,louvain\na,2,1\nb,1,0\nc,0,7\n", [7, 0, 1]),
        ("community,node\n0,2\n1,1\n2,0\n", [2, 1, 0]),
        (",node,x\n0,2,5\n1,1,5\n2,0,6\n", [6, 5, 5]),
        (",0\n2,5\n1,5\n0,6\n", [6, 5, 5]),
        ('"x"\n"2" 5\n"1" 5\n"0" 6\n', [6, 5, 5]),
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


def test_several_columns_of_communities_get_a_question(save):
    path = save("labels.csv", "id,louvain,leiden\n0,0,4\n1,0,5\n2,1,5\n")
    with pytest.raises(InputError, match=r"'louvain', 'leiden'.*column= \(--start-column\)"):
        read_partition(path, THREE)
    assert read_partition(path, THREE, column="Leiden").tolist() == [4, 5, 5]


def test_new_nodes_may_start_alone(save):
    assert read_partition(save("labels.csv", "node,community\n1,3\n"), THREE, partial=True).tolist() == [
        4,
        3,
        5,
    ]
    with pytest.raises(InputError, match="no community"):
        read_partition(save("labels.csv", "node,community\nx,3\n"), THREE, partial=True)


@pytest.mark.parametrize(
    ("name", "read"), [("a.parquet", pd.read_parquet), ("a.tsv", pd.read_table), ("a", pd.read_csv)]
)
def test_the_ending_chooses_the_format(tmp_path, name, read):
    write_communities(tmp_path / name, [2, 0, 1], [5, 6, 7])
    assert read(tmp_path / name).to_dict("list") == {"node": [2, 0, 1], "community": [5, 6, 7]}
    assert read_partition(tmp_path / name, THREE).tolist() == [6, 7, 5]


@pytest.mark.parametrize("name", ["a.gexf", "a.csv.gz", "a.xlsx", "a.JSON"])
def test_an_ending_that_would_mislead_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"\.csv, \.tsv or \.parquet"):
        write_communities(tmp_path / name, [0], [0])
    assert not any(tmp_path.iterdir())
