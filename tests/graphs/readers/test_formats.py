import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.graphs.readers import read_graph, source

BANNER = "%%MatrixMarket matrix coordinate real symmetric\n"
GRAPHML = '<graphml><key id="w" for="edge" attr.name="Weight"><default>2</default></key>{}</graphml>'
NODES = '<node id="1"/><node id="2"/><node id="3"/>'
#: The path 1 - 2 - 3 with weights 2 and 5, in forms that networkx and SciPy do not write.
PATHS = {
    "a.mtx": "%MatrixMarket MATRIX Coordinate Real Symmetric\r\n%\r\n\r\n3 3 2\r\n2 1 2\n%\n2 3 5e0",
    "a.graph": "% note\n3 2 1\n2 2\n% note\n1 2 3 5\n2 5\n\n",
    "b.graph": "3 2 111 2\n\n9 8 7 2 2\n\n9 8 7 1 2 3 5\n9 8 7 2 5",
    "a.gml": 'Creator "x"\ngraph\n[ #\nnode [ id 1 label "a" graphics [ x 1 ] ] node [ id 2 label "a" ]\n'
    "node [ id 3 ]\nedge [ source 1 target 2 ] edge [ source 2 target 1 ]"
    "edge [ source 2 target 3 value 5 ] ]",
    "a.graphml": GRAPHML.format(
        '<graph edgedefault="directed"><edge source="1" target="2" directed="false"/><node id="1">'
        '<graph edgedefault="undirected"><node id="2"/></graph></node><node id="3"/>'
        '<edge source="2" target="3"><data key="w">5</data></edge>'
        '<edge source="3" target="2"><data key="w">5</data></edge></graph>'
    ),
    "b.graphml": '<graphml><key id="v" for="node" attr.name="name"/><graph>'
    + "".join(f'<node id="n{at}"><data key="v">{at + 1}</data></node>' for at in range(3))
    + '<edge source="n0" target="n1"><data key="weight">2</data></edge>'
    '<edge source="n1" target="n2"><data key="weight">5</data></edge></graph></graphml>',
    "a.gexf": '<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed"><attributes class="edge">'
    f'<attribute id="0" title="Weight"/></attributes><nodes>{NODES}</nodes><edges>'
    '<edge source="1" target="2" type="mutual" weight="2"/><edge source="2" target="3" type="undirected">'
    '<attvalues><attvalue for="0" value="1"/><attvalue for="0" value="4"/></attvalues></edge></edges>'
    "</graph></gexf>",
    "a.net": '% note\n*Network x\n*VERTICES 3\n*Arcs :1 "likes"\n2 3 5\n3 2 5 c Red\n*Edges\n1 2 c Red\n2 1\n'
    "*Partition p\n*Vertices 3\n1\n1\n2\n",
    "b.net": "*Vertices 3\n*Matrix\n0 2 0\n2 0\n5\n0 5 0\n",
    "c.net": '*Vertices 3 2\n1 "1"\n2 "3"\n3 "2"\n*Matrix\n2\n5\n',
    "d.net": "*Vertices 3\n*Edgeslist\n2 1 1 3 3 3 3\n*Arcslist\n2 3\n3 2\n",
    "a.csv": 'Source,Target,Type,Weight\n"1",2,Undirected,2\n2,3,Directed,5\n3,2,Directed,5\n',
    "a.gr": "c note\np sp 3 4\na 1 2 2\na 2 1 2\n\na 2 3 5\na 3 2 5\n",
    "a.json": '{"nodes": [{"name": 1}, {"name": 2}, {"name": 3}], "links": '
    '[{"source": 0, "target": 1, "value": 2}, {"source": 1, "target": 2, "value": 5}]}',
    "m.csv": ",1,2,3\n1,0,2,0\n2,2,0,5\n3,0,5,0\n",
    "a.txt": "# note\n1 2 2.0\n2 3 5\n",
}
WRITERS = {
    "gml": nx.write_gml,
    "graphml": nx.write_graphml_xml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "txt": nx.write_edgelist,
    "edges": nx.write_weighted_edgelist,
}
EDGES = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.floats(0, 1e9)), min_size=1, max_size=12)


def mat(**variables):
    file = io.BytesIO()
    scipy.io.savemat(file, variables)
    return file.getvalue()


@pytest.mark.parametrize("name", PATHS)
def test_forms_of_one_graph(edges, name):
    assert edges(name, PATHS[name]) == [(1, 2, 2), (2, 3, 5)]


@pytest.mark.parametrize("name", ["a.mtx", "a.gml", "a.graphml", "a.gexf", "a.net"])
def test_contents_tell_the_format(edges, name):
    assert edges("download", PATHS[name]) == [(1, 2, 2), (2, 3, 5)]


@pytest.mark.parametrize(("ending", "library"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(edges, ending, library):
    packed = library.compress(PATHS["a.graph"].encode())
    assert edges(f"a.GRAPH.{ending}", packed) == [(1, 2, 2), (2, 3, 5)]
    for damaged in packed[:-9], packed[:20] + bytes(9) + packed[29:]:
        with pytest.raises(InputError, match="cannot read"):
            edges(f"a.graph.{ending}", damaged)


def test_unpacked_size_is_limited(edges, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        edges("a.txt.gz", gzip.compress(b"1 2\n" * 1000))


@pytest.mark.parametrize("ending", WRITERS)
@settings(max_examples=25)
@given(EDGES, st.sampled_from(["{}", "Zoë&{}"]))
def test_reads_what_networkx_writes(save, ending, triples, pattern):
    original = nx.Graph()
    original.add_weighted_edges_from((pattern.format(u), pattern.format(v), w) for u, v, w in triples)
    WRITERS[ending](original, path := save(f"nx.{ending}", ""))
    assert nx.utils.graphs_equal(nx.relabel_nodes(read_graph(path).to_networkx(), str), original)


@pytest.mark.parametrize("ending", ["gml", "graphml", "gexf", "net"])
def test_directed_files_keep_their_arcs(save, ending):
    arcs = nx.DiGraph([("a", "b", {"weight": 1.0}), ("b", "a", {"weight": 2.0})])
    WRITERS[ending](arcs, path := save(f"nx.{ending}", ""))
    assert nx.utils.graphs_equal(read_graph(path).to_networkx(), arcs)
    assert read_graph(path, undirected=True).weights.tolist() == [3, 3]
    assert read_graph(path, weight=None).weights.tolist() == [1, 1]


@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csc_array])
def test_reads_what_scipy_writes(save, kind):
    matrix = np.array([[3.5, 2, 0, 1], [2, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 4]])
    paths = [
        save("a.mat", mat(Problem={"A": kind(matrix), "id": 7})),
        save("b.mat", mat(W=kind(matrix), n=4)),
    ]
    for symmetry in "general", "symmetric":
        paths.append(save(f"{symmetry}.mtx", ""))
        scipy.io.mmwrite(paths[-1], kind(matrix), symmetry=symmetry)
    for graph in map(read_graph, paths):
        assert graph.nodes == range(1, 5) and np.array_equal(graph.to_scipy().toarray(), matrix)


def test_escaped_labels(save):
    gml = 'graph [ node [ id 1 label "&quot;a&quot; &c" ] node [ id 2 label "\\"b\\" c" ] ]'
    pajek = '*Vertices 2\n1 "&#34;a&#34; &c"\n2 "\\"b\\" c"\n'
    for path in save("a.gml", gml), save("a.net", pajek):
        assert read_graph(path).nodes == ('"a" &c', '"b" c')


def test_metis_keeps_neighbour_order_and_isolated_nodes(save):
    graph = read_graph(save("a.graph", "5 2\n4 3\n\n1\n1\n"))
    assert (graph.indptr.tolist(), graph.indices.tolist()) == ([0, 2, 2, 3, 4, 4], [3, 2, 0, 0])


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("x.mtx", BANNER + "2000000000 2000000000 0\n", "line 2: 2,000,000,000 nodes are declared"),
        ("x.mtx", BANNER + "2 3 0\n", "line 2: .*square"),
        ("x.mtx", BANNER + "2 2 9999999999\n2 1 1\n", "line 2: .* but 1 follow"),
        ("x.mtx", BANNER + "2 2 2\n2 1 1\n\n3 1 1\n", "line 5: .*from 1 to 2"),
        ("x.mtx", BANNER + "2 2 2\n2 1 1\n1.5 1 1\n", "line 4: expected a row"),
        ("x.mtx", BANNER + "2 2 1\n2 1 -1\n", "line 3: .*negative.*weight=None"),
        ("x.mtx", BANNER.replace("real", "complex"), "line 1: .*complex"),
        ("x.graph", "2000000000 0\n", "line 1: .*nodes are declared"),
        ("x.graph", "3 2\n2\n1 3\n", "line 1: .*2 lines list 3 neighbours"),
        ("x.graph", "2 1\n1\n0\n", "line 3: the neighbour 0"),
        ("x.graph", "2 1\n2\n1\n1\n", "line 4: .*more lines"),
        ("x.graph", "2 1 1\n2 1\n1\n", "line 3: .*weight"),
        ("x.net", "*Vertices 2000000000\n", "line 1: .*nodes are declared"),
        ("x.net", "*Vertices 2\n*Edges\n1 3\n", "line 3: '3'"),
        ("x.net", "*Vertices 2\n*Matrix\n0 1\n", "2 values, not 4"),
        ("x.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 3: .*'2'"),
        ("x.gml", "graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "line 3: two nodes"),
        ("x.gml", "graph [\nnode [ id 1", "line 2: the file ends"),
        ("x.graphml", GRAPHML.format("<graph/>\n<graph/>"), "line 2: .*more than one graph"),
        ("x.graphml", '<!DOCTYPE a [<!ENTITY b "c">]><graphml/>', "entity"),
        ("x.gexf", "<gexf>\n<graph>", "line 2: the XML is broken"),
        ("x.mat", mat(a=np.eye(2), b=np.eye(2)), "a, b"),
        ("x.mat", mat(A=scipy.sparse.csc_array((2_000_000_000, 2))), "square"),
        ("x.mat", mat(A=np.eye(9))[:200], "cannot read a matrix"),
        # A data type that does not exist, on which SciPy's parser crashes.
        ("x.mat", mat(A=np.eye(2)).replace(b"\x09\0\0\0 ", b"\0\0\0\0 "), "cannot read a matrix"),
        ("x.pkl", "a b", "pkl files cannot be read"),
        ("x.txt", " \n", "empty"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_refuses(edges, name, contents, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        edges(name, contents)


PIECES = [
    *'\n\r\t ,;"[]<>/#%*-.0179e\\é²{',
    "",
    "",
    "9" * 25,
    "nan",
    "1e999",
    "*Matrix\n",
    "<graph>",
    "node [",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=4
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", PATHS)
@given(edits=EDITS)
def test_damage_gives_a_valid_graph_or_one_clear_error(save, name, edits):
    text = PATHS[name]
    for share, length, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + length :]
    try:
        matrix = read_graph(save(name, text)).without_directions().to_scipy()
    except InputError as error:
        assert name in str(error) and "\n" not in str(error)
    else:
        matrix.check_format(full_check=True)
        assert (matrix != matrix.T).nnz == 0


NAMES = st.sampled_from(["0", "1", "10", "100", "-1", "01", "-01", "+1", "-0", "1.0", "1e1", "9" * 19])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=3), st.sampled_from(" \t,;"))
def test_the_fast_parser_agrees_with_the_general_one(edges, pairs, delimiter):
    text = "".join(f"{u}{delimiter}{v}{delimiter}1.05e-02\n" for u, v in pairs)
    assert edges("a.txt", text) == edges("a.txt", text + "# a late comment rules out the fast parser")


def test_reading_a_matrix_imports_no_other_reader(save):
    code = (
        "import sys; from clustergym.graphs.readers import read_graph; read_graph(sys.argv[1]);"
        "print({'networkx', 'pandas', 'scipy.io', 'clustergym.graphs.readers.markup.gml'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, save("a.mtx", PATHS["a.mtx"])], text=True)
    assert output.strip() == "set()"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sif", "1 pp 2 3\n3 pd 1\n4\n"),
        ("b.sif", "1\tbinds to\t2\r\n1\tpp\t3\r\n4\r\n"),
        ("a.adjlist", "# note\n1 2 3\n2 1\n4\n"),
        ("b.adjlist", "1: 2, 3\n4:\n"),
        ("a.col", "p edge 4 3\ne 1 2\ne 2 1\ne 1 3\n"),
        ("dimacs.txt", "c note\np edge 4 2\nn 1 9\ne 1 2\ne 1 3\n"),
        ("a.json", json.dumps(nx.node_link_data(nx.Graph({1: [2, 3], 4: []}), edges="edges"))),
    ],
)
def test_listings_with_a_lone_node(save, name, text):
    graph = read_graph(save(name, text)).to_networkx()
    assert nx.utils.graphs_equal(graph, nx.Graph({1: {2: {"weight": 1}, 3: {"weight": 1}}, 4: {}}))


@pytest.mark.parametrize("name", ["a.mtx", "a.graph", "a.net", "a.gr", "a.gml", "a.json", "m.csv", "a.txt"])
def test_a_weight_that_the_file_does_not_name_is_refused(save, name):
    with pytest.raises(InputError, match=rf"{name}: .*'nonesuch'"):
        read_graph(save(name, PATHS[name]), weight="nonesuch")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(5 * 2**30)
    with pytest.raises(InputError, match="limit of 4,294,967,296 bytes"):
        read_graph(tmp_path / "huge.csv")


def test_a_pipe_is_read_once():
    code = "from clustergym.graphs import read_graph; print(read_graph('/dev/stdin').nodes)"
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=gzip.compress(b"a b\n"))
        == b"('a', 'b')\n"
    )
