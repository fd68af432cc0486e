import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.core.tables import text as text_tables
from clustergym.graphs.readers import read_graph
from clustergym.graphs.readers.tables import node_names


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 3 1500\n",
        "\ufeff1\t2\t.5\r\n\r\n2\t3\t1.5e+03",
        "1\t\t2\t0.5\n2 3\t1500\n",
        "1, 2, 0.5\r2, 3, 1500\r",
        "# a comment\n1 2 0.5 # another\n% a third\n2 3 1500\n",
        "% sym posweighted\n% 2 3 3\n1 2 0.5 1100000000\n2 3 1500 1100000001\n",
        "1 2 0,5\n2 3 1500\n",
        "sep=;\nVon;Nach;Weight\n1;2;0,5\n2;3;1.500,0\n;;\n",
        'Our network,,\n,,\nSOURCE,TARGET,Weight (kg)\n"1","2","0.5"\n2,3,"1,500.0"\n',
        "Our network of friends\n\n1 2 0.5\n2 3 1500\n",
        "Survey 2024\n1 2 0.5\n2 3 1500\n",
        "Our network\n\n1\t2\t0.5\n2\t3\t1500\n",
        "```csv\nfrom|to|value\n1|2|0.5\n2|3|1500\n```\n",
        ",weight,target,source\n0,0.5,2,1\n1,1500,3,2\n",
        "Source,Target,Type,Id,Label,timeset,Weight\n1,2,Undirected,0,,,0.5\n2,3,Undirected,1,,,1500\n",
        "1 2 {'colour': 'red', 'weight': 0.5}\n2 3 {'weight': np.float64(1500.0), 'a': 1}\n",
        "1 2 0.25\n2 3 1500\n1 2 0.25\n",
        "1 2 0.5\n2 1 0.5\n2 3 1500\n3 2 1500\n",
        "1 2 0.25\n2 1 0.25\n2 3 1500\n",
    ],
)
def test_spellings_of_one_weighted_graph(edges, text):
    assert edges("g.csv", text) == [(1, 2, 0.5), (2, 3, 1500)]


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\nb a\na b\n",
        "# Directed graph\na b\nb c\n",
        "a b {}\nb c {}\n",
        '"a" "b"\n"b"\t"c"\n',
        "gene1,gene2\na,b\nb,c\n",
        "drug,target\na,b\nb,c\n",
        "Source,Target,Weight\na,b,\nb,c,\n",
        "Source,Target,Year\na,b,1999\nb,c,2001\n",
        "% asym unweighted\na b\nb a\nb c\nc b\nc b\n",
    ],
)
def test_spellings_of_one_unweighted_graph(edges, text):
    assert edges("g.txt", text) == [("a", "b", 1), ("b", "c", 1)]


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("007 7\n", ["007", "7"]),
        ("+7 7\n", ["+7", "7"]),
        ("-0 0\n", ["-0", "0"]),
        ("NA,null\nnull,nan\n", ["NA", "null", "nan"]),
        ("5000000000 -3\n", [-3, 5000000000]),
        (f"{2**70} 1\n", [1, 2**70]),
        ("node1,node2\nnode3,node4\n", ["node1", "node2", "node3", "node4"]),
        ("go to\nfrom to\nfar from\n", ["go", "to", "from", "far"]),
        (
            'Source,Target\n#one,#two\n# a note\n"Lee, Ann",New York\n',
            ["#one", "#two", "Lee, Ann", "New York"],
        ),
        ("a b,é\na\xa0b,e\u0301\n", ["a b", "é"]),
        ("1.000000e+00 2.500000e+01\n0.000000e+00 1e+05\n", [0, 1, 25, 100000]),
        ("1;1.000\n", ["1", "1.000"]),
        ("a b 1\n1 2 3\n", ["a", "b", "1", "2"]),
        ("Ann Lee\tBo Ek\n", ["Ann Lee", "Bo Ek"]),
        ("% bip unweighted\n1 1\n2 1\n", ["left:1", "left:2", "right:1"]),
    ],
)
def test_names(save, text, nodes):
    assert list(read_graph(save("g.txt", text)).nodes) == nodes


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("% asym posweighted\n1 2 1\n2 1 4\n2 3 1\n", 5),
        ("% asym unweighted\n1 2\n2 1\n1 2\n2 3\n", 2),
        ("Source,Target,Type,Weight\n1,2,Directed,1\n2,1,Directed,4\n2,3,Undirected,1\n", 5),
    ],
)
def test_a_declared_direction_is_kept_or_added(edges, text, weight):
    back = [(2, 3, 1)] * ("Undirected" in text)  # an edge among arcs is an arc each way
    assert edges("g.txt", text) == [(1, 2, 1), (1, 2, weight - 1), (2, 3, 1), *back]
    assert edges("g.txt", text, undirected=True) == [(1, 2, weight), (2, 3, 1)]


def test_options(edges):
    assert edges("g.txt", "1 2 -1\n2 1 x\n", weight=None) == [(1, 2, 1)]
    assert edges("g.txt", "from,to,km,weight\n1,2,7,3\n", weight="KM") == [(1, 2, 7)]
    assert edges("g.txt", "x:y\na:b\n", delimiter=":", header=True) == [("a", "b", 1)]
    assert edges("g.txt", "from to\n", header=False) == [("from", "to", 1)]
    assert edges("g.txt", "é b\n".encode("utf-16"), encoding="utf-16") == [("b", "é", 1)]
    with pytest.raises(InputError, match="no column is called 'miles'"):
        edges("g.txt", "from,to,km\n1,2,7\n", weight="miles")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("from,to,km\n1,2,7\n", "weight='km'"),
    ],
)
def test_warns(edges, text, doubt):
    with pytest.warns(UserWarning, match=doubt):
        edges("g.csv", text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 1\n\n2 3 -1\n", r"line 3: edge \(2, 3\) has a negative weight"),
        ("a b 1\nb c nan\n", "line 2: .* NaN"),
        ("a,b,oops\nb,c,1\n", "line 1: the weight 'oops'"),
        ("a,b,1\nb,c\n", "line 2: the weight is missing"),
        ("a;b;2\nb;c;1,234\n", "line 2: the weight '1,234' is ambiguous"),
        ("1 2\n3\n", "line 2: an edge needs two nodes"),
        ("Source,Target,Weight\n1,2,0,5\n", "line 2: the row has 4 cells"),
        ('a,b\n"b,c\nc,d\n', "line 2: a quotation mark"),
        ("Target,Type,Weight\na,Directed,1\n", "no two columns of nodes"),
        (";A;B\nA;0;1\nB;0;0\n", "one side of its diagonal.*--undirected.*--directed"),
        (",A,B\nA,0,NA\nB,1,0\n", "line 2: the entry under 'B' 'NA' is not a number"),
        ("Source,Target\n", "no edges"),
        ("from,to\n1,2\n3,NA\n2,3\n", "one is 'NA'"),
        (",A,B,C\nA,0,1,#REF!\nB,1,0,1\nC,1,1,0\n", "line 2: the entry under 'C'"),
        (b"a b\n\xe9 c\n", "line 2: .*encoding="),
    ],
)
def test_refuses(edges, text, cause):
    with pytest.raises(InputError, match=cause):
        edges("g.csv", text)


def rows(form, count=12):
    """Edges of a ring in a shuffled order, with `form` saying how a row is written."""
    order = np.random.default_rng(0).permutation(count)
    return "".join(form.format(n=n + 1, u=u + 20, v=(u + 1) % count + 20) + "\n" for n, u in enumerate(order))


RING = sorted((*sorted([u + 20, (u + 1) % 12 + 20]), 1) for u in range(12))


@pytest.mark.parametrize(
    "text",
    [
        '"","V1","V2"\n' + rows('"{n}",{u},{v}'),
        '"a" "b"\n' + rows('"{n}" {u} {v}'),
        "from\tto\n" + rows("{n}\t{u}\t{v}"),
        "Unnamed: 0,a,b\n" + rows("{n},{u},{v}"),
        "#,source,target\n" + rows("{n},{u},{v}"),
        "date,caller,callee\n" + rows("2020-01-{n},{u},{v}"),
        "from,to,source\n" + rows("{u},{v},survey"),
        "source,target,from,to\n" + rows("{u},{v},2001,2002"),
        "employee_id,manager_id,office\n" + rows("{u},{v},Oslo"),
        "user_id,friend_id\n" + rows("{u},{v}"),
        "a,b,frequency\n" + rows("{u},{v},daily"),
        "a,b\n" + rows("{u},{v}.0") + "a,b\n20,2.1e+01\n",
        "# source target timestamp\n" + rows("{u} {v} 1600000000"),
        "source,target\n#1,2\n" + rows("{u},{v}"),
    ],
    ids=lambda text: text[:25],
)
def test_tables_that_need_no_question(edges, text):
    assert edges("g.csv", text) == RING


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("edge_id,a,b\n" + rows("{n}7,{u},{v}"), {"source": "a", "target": "b"}),
        ("kind,a,b\n" + rows("call,{u},{v}"), {"source": "A", "target": "B"}),
        ("a,b,from,to\n" + rows("{u},{v},2001,2002"), {"source": "a", "target": "b"}),
        ("drug,target,source\n" + rows("{u},{v},survey"), {"source": "drug", "target": "target"}),
        (rows("{n} {u} {v}"), {"source": 1, "target": "2", "weight": None}),
        (rows("1600000020 {u} {v}"), {"source": 1, "target": 2, "weight": None}),
        (rows("{u} {v} 20{u}"), {"weight": None}),
        (rows("{u} {v} 1600000000000"), {"weight": None}),
        ("32 12\n" + rows("{u} {v}"), {"header": True}),
        ("32 12\n" + rows("{u} {v} 1"), {"header": True}),
        ("32 32 12\n" + rows("{u} {v} 1"), {"header": True}),
        ("32\n" + rows("{u} {v}"), {"header": True}),
        ("author,paper\n" + rows("{u},{v}"), {"bipartite": False}),
    ],
    ids=lambda text: str(text)[:25],
)
def test_a_question_names_the_option_that_settles_it(edges, text, answer):
    with pytest.raises(InputError, match=f"{next(iter(answer))}="):
        edges("g.csv", text)
    assert edges("g.csv", text, **answer) == RING


def test_unfamiliar_titles_above_names_get_a_question(edges):
    body = "Ann,Bo\nBo,Cy\nCy,Ann\n"
    with pytest.raises(InputError, match=r"line 1: 'Mentor, Pupil' may be a header.*header=False"):
        edges("g.csv", "Mentor,Pupil\n" + body)
    assert len(edges("g.csv", "Mentor,Pupil\n" + body, header=True)) == 3
    assert len(edges("g.csv", "Di,Ed\n" + body, header=False)) == 4
    assert len(edges("g.csv", "P04637,Q00987\n" + body)) == len(edges("g.csv", "Di,Bo\n" + body)) == 4


def test_a_table_of_every_pair_must_name_its_weights(edges):
    text = "a,b,r\n" + "".join(f"{u},{v},{int(v == u + 1)}\n" for u in range(4) for v in range(u + 1, 4))
    with pytest.raises(InputError, match="weight='r'"):
        edges("g.csv", text)
    assert sum(weight for *_, weight in edges("g.csv", text, weight="r")) == 3


@given(st.integers(3, 7), st.integers(0, 99), st.sampled_from([",", ";", "\t"]), st.booleans(), st.booleans())
def test_matrices_as_pandas_saves_them(save, size, seed, separator, index, header):
    values = np.random.default_rng(seed).uniform(0.1, 1, (size, size)).round(4)
    values = (values + values.T) * (1 - np.eye(size))
    names = [f"n{at}" for at in range(size)]
    frame = pd.DataFrame(values, names, names)
    frame = frame[names[::-1]] if index and header else frame
    decimal = "," if separator == ";" else "."
    graph = read_graph(
        save("m.csv", frame.to_csv(sep=separator, index=index, header=header, decimal=decimal))
    )
    assert list(graph.nodes) == (names if index or header else list(range(1, size + 1)))
    assert graph.to_scipy().toarray() == pytest.approx(values)


def test_two_modes_and_parquet(edges, save):
    assert edges("m.csv", ",1,2,3\nx,2,,\ny,0,1,0\n", bipartite=True) == [
        ("left:x", "right:1", 2),
        ("left:y", "right:2", 1),
    ]
    frame = pd.DataFrame({"citing": ["1", "2"], "cited": ["2", "3"], "score": [0.5, 2]}, index=[7, 3])
    assert edges("g.parquet", frame.to_parquet(), weight="score") == [("1", "2", 0.5), ("2", "3", 2)]
    with pytest.raises(InputError, match=r"g\.parquet: .*damaged"):
        edges("g.parquet", frame.to_parquet()[:-9])


NAMES = st.sampled_from(
    ["1", "22", "-3", "007", "0x1F", "a", "b c", 'say "x"', "é", "a,b", "two\nlines", "NA"]
)


@given(st.lists(st.tuples(NAMES, NAMES, st.integers(1, 99)), min_size=1, max_size=30), st.integers(0, 30))
def test_blocks_of_any_size_agree_with_pandas(save, listed, n_integer_rows):
    listed = [(str(at), str(at + 1), 1) for at in range(n_integer_rows)] + listed + [("x", "y", 500)]
    frame = pd.DataFrame(listed, columns=["source", "target", "weight"]).assign(weight=lambda f: f.weight / 8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_tables, "BLOCK_CHARACTERS", 40)
        patch.setattr(text_tables, "_LEAST_ROWS", 1)
        patch.setattr(node_names, "_HELD_BYTES", 100)
        graph = read_graph(save("g.csv", frame.to_csv(index=False, lineterminator="\r\n")))
    assert list(graph.nodes) == list(pd.unique(frame[["source", "target"]].to_numpy().ravel()))
    expected = frame.groupby([frozenset(row[:2]) for row in listed], sort=False).weight.sum().to_dict()
    found = {frozenset([graph.nodes[u], graph.nodes[v]]): w for u, v, w in zip(*graph.edges(), strict=True)}
    assert found == expected


@pytest.mark.parametrize(
    ("late", "cause"),
    [
        ("7,8,x", "'x' is not a number"),
        ("7,8,-1", "negative"),
        ("7,8,1,1", "4 cells"),
        ('7,8,"1,5"', "ambiguous"),
    ],
)
def test_a_fault_in_a_late_block_is_named_by_its_line(edges, monkeypatch, late, cause):
    monkeypatch.setattr(text_tables, "BLOCK_CHARACTERS", 2000)
    with pytest.raises(InputError, match=f"line 5003: .*{cause}"):
        edges("g.csv", "source,target,weight\n" + "1,2,0.5\n" * 2500 + "\n" + "2,3,1.5\n" * 2500 + late)


def test_it_says_what_it_read(edges, caplog):
    with caplog.at_level(logging.INFO, "clustergym"):
        edges("g.csv", "n,from,to,count\n1,a,b,2\n2,a,b,1\n3,b,c,1\n")
    assert caplog.messages[0].endswith("g.csv: ends 'from' and 'to', weights 'count', 3 rows, 1 merged")


CYCLE = [(node, node % 9 + 1) for node in range(1, 10)]


def cycle(row):
    return "".join(row.format(u=u, v=v, n=n) + "\n" for n, (u, v) in enumerate(CYCLE))


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        (cycle(",{u},{v}"), 1),
        (cycle(",{u},{v},2.5"), 2.5),
        ("s,t\n" + cycle("{u},{v}"), 1),
        ("s,t,w\n" + cycle("{u},{v},2.5"), 2.5),
        ("v,w\n" + cycle("{u},{v}"), 1),
        ("Unnamed: 0.1,Unnamed: 0,a,b\n" + cycle("{n},{n},{u},{v}"), 1),
        ("| source | target |\n|---|---|\n" + cycle("| {u} | {v} |"), 1),
        ("source,target\n------,------\n" + cycle("{u},{v}"), 1),
        (cycle("{u} -- {v}"), 1),
        (cycle("{u} -> {v} 2.5"), 2.5),
        (("\ufeffsource,target\n" + cycle("{u},{v}")) * 2 + "\x1a", 1),
    ],
)
def test_what_surrounds_the_edges_is_no_part_of_them(edges, text, weight):
    assert edges("g.csv", text) == sorted((min(pair), max(pair), weight) for pair in CYCLE)


def test_an_empty_margin_costs_no_edge_of_names(edges):
    assert len(edges("g.csv", cycle(",node{u},node{v}"))) == len(CYCLE)


@pytest.mark.parametrize("text", ["a,b\n" + cycle("node{u},node{v}"), "0,1,2\n" + cycle("{u},{v},0.5")])
def test_a_first_row_that_may_be_titles_gets_a_question(edges, text):
    with pytest.raises(InputError, match="may be a header"):
        edges("g.csv", text)
    assert len(edges("g.csv", text, header=True)) == len(CYCLE)


def test_printed_tuples_are_refused(edges):
    with pytest.raises(InputError, match="line 1: the row is in brackets"):
        edges("g.txt", cycle("({u}, {v})"))
