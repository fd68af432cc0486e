import pytest

from clustergym.core.errors import InputError
from clustergym.graphs.readers import read_graph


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
def test_a_declared_direction_needs_the_option(edges, text, weight):
    with pytest.raises(InputError, match=r"g\.txt.*undirected=True \(--undirected\)"):
        edges("g.txt", text)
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
        ("1,2.0\n2,3.0\n", r"'2\.0' and '2'"),
        ("a b,c\na\xa0b,d\n", "different nodes"),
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
        (";A;B\nA;0;1\nB;1;0\n", "adjacency matrix"),
        ("Source,Target\n", "no edges"),
        (b"a b\n\xe9 c\n", "line 2: .*encoding="),
    ],
)
def test_refuses(edges, text, cause):
    with pytest.raises(InputError, match=cause):
        edges("g.csv", text)
