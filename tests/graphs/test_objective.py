"""Each objective against other libraries and brute force, through every way of clustering."""

import itertools
import json
import pickle

import gymnasium as gym
import igraph
import leidenalg
import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import clustergym
from clustergym import InputError, cluster
from clustergym.cli import app
from clustergym.graphs import as_graph, louvain, modularity, read_graph
from clustergym.graphs.plots import plot_partition
from clustergym.graphs.search.trust import confidence, significance

#: The options of each kind of graph, and a resolution that suits it.
KINDS = {
    "directed": ({}, 1.2),
    "cpm": ({"objective": "cpm"}, 0.4),
    "directed cpm": ({"objective": "cpm"}, 0.3),
    "bipartite": ({"objective": "bipartite"}, 0.9),
    "signed": ({"objective": "signed"}, 1.1),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def drawn(kind, size, seed, density=0.45):
    """A networkx graph. In a bipartite one, the first half of the nodes are one side."""
    rng, graph = np.random.default_rng(seed), nx.DiGraph() if "directed" in kind else nx.Graph()
    graph.add_nodes_from(range(size))
    pairs = itertools.product(range(size), repeat=2)
    if kind == "bipartite":
        pairs = itertools.product(range(size // 2), range(size // 2, size))
    for one, other in pairs:
        if (graph.is_directed() or one <= other) and rng.random() < density * (1 + (kind == "bipartite") / 2):
            graph.add_edge(one, other, weight=rng.uniform(-1.5 if kind == "signed" else 0.1, 2))
    return graph


def by_others(kind, graph, labels, resolution):
    sets = [set(np.flatnonzero(labels == label).tolist()) for label in set(labels)]

    def by_networkx(part):
        return nx.community.modularity(part, sets, resolution=resolution)

    if kind == "directed":
        return by_networkx(graph)
    if kind == "bipartite":  # Barber's is directed modularity, with every arc leaving one side
        arcs = nx.DiGraph((*sorted(edge[:2]), edge[2]) for edge in graph.edges(data=True))
        arcs.add_nodes_from(graph)
        return by_networkx(arcs)
    total = sum(abs(weight) for *_, weight in graph.edges(data="weight"))
    if kind == "signed":  # Gómez, Jensen and Arenas: each sign's modularity, weighed by its share
        layers = {sign: nx.empty_graph(graph) for sign in (1, -1)}
        for one, other, weight in graph.edges(data="weight"):
            layers[np.sign(weight)].add_edge(one, other, weight=abs(weight))
        return sum(sign * part.size("weight") * by_networkx(part) for sign, part in layers.items()) / total
    partition = leidenalg.CPMVertexPartition(
        igraph.Graph.from_networkx(graph), labels.tolist(), "weight", resolution_parameter=resolution
    )
    return partition.quality() / total / (1 if graph.is_directed() else 2)


def every_partition(size):
    partitions = [[]]
    for _ in range(size):
        partitions = [[*each, label] for each in partitions for label in range(max(each, default=-1) + 2)]
    return np.array(partitions)


def best_single_move(found, nodes):
    best = -np.inf
    for node, label in itertools.product(nodes, range(found.n_communities + 1)):
        moved = found.labels.copy()
        moved[node] = label
        best = max(best, modularity(found.graph, moved, found.resolution))
    return best


@each_kind
@pytest.mark.parametrize("seed", range(3))
def test_values_agree_with_other_libraries(kind, seed):
    graph, (options, resolution) = drawn(kind, 30, seed), KINDS[kind]
    labels = np.random.default_rng(seed).permutation(np.arange(30) % 4)
    expected = pytest.approx(by_others(kind, graph, labels, resolution), abs=1e-12)
    assert modularity(graph, labels, resolution, **options) == expected
    converted = pickle.loads(pickle.dumps(as_graph(graph, **options)))
    assert modularity(converted.quotient(labels), range(4), resolution) == expected


@each_kind
def test_cluster_reaches_the_optimum_of_brute_force(kind):
    (options, resolution), partitions = KINDS[kind], every_partition(7)
    for seed in range(6):
        graph = as_graph(drawn(kind, 7, seed), **options)
        best = max(modularity(graph, labels, resolution) for labels in partitions)
        assert cluster(graph, resolution=resolution).quality == pytest.approx(best, abs=1e-12)


@each_kind
@pytest.mark.parametrize("agent", ["auto", "greedy", "LouvainModularity-v0"])
def test_the_promises_hold(kind, agent):
    graph, (options, resolution) = drawn(kind, 60, 1, 0.06), KINDS[kind]
    found = cluster(graph, agent, resolution, **options)
    assert found.quality == pytest.approx(by_others(kind, graph, found.labels, resolution), abs=1e-12)
    assert found.quality >= louvain(graph, resolution, **options).quality - 1e-12
    assert best_single_move(found, range(60)) <= found.quality + 1e-12
    assert kind == "signed" or all(
        nx.is_connected(graph.subgraph(each).to_undirected()) for each in found.communities()
    )


@each_kind
@pytest.mark.parametrize("env_id", ["LouvainCluster-v0", "LouvainModularity-v0", "LouvainSearch-v0"])
def test_envs_keep_the_score_under_random_play(kind, env_id):
    graph, (options, resolution) = drawn(kind, 24, 2, 0.2), KINDS[kind]
    env = gym.make(env_id, graph=graph, resolution=resolution, **options).unwrapped
    env.reset(seed=0)
    env.action_space.seed(0)
    over = False
    while not over:
        observation, _, over, _, info = env.step(env.action_space.sample())
        assert observation in env.observation_space
    expected = by_others(kind, graph, env.partition().labels, resolution)
    assert info["modularity"] == pytest.approx(expected, abs=1e-12)


@each_kind
def test_the_expert_and_vector_envs_follow_louvain(kind):
    graph, (options, resolution) = drawn(kind, 40, 3, 0.15), KINDS[kind]
    settings = {"graph": graph, "resolution": resolution, **options}
    env, vector = (
        gym.make("LouvainCluster-v0", **settings).unwrapped,
        gym.make_vec("LouvainCluster-v0", 2, **settings),
    )
    seen, over = (env.reset(seed=5)[0], vector.reset(seed=5)[0][0]), False
    while not over:
        assert np.array_equal(*seen)
        action = env.expert_action()
        observation, _, over, _, _ = env.step(action)
        seen = observation, vector.step([action, 0])[0][0]
    assert env.partition().labels.tolist() == louvain(graph, resolution, 5, **options).labels.tolist()


@pytest.mark.parametrize("method", [louvain, cluster])
def test_cpm_finds_every_clique_of_a_ring_where_modularity_cannot(method):
    ring = nx.ring_of_cliques(200, 5)
    found = method(ring, resolution=0.1, objective="cpm")
    assert found.labels.tolist() == [node // 5 for node in ring]
    assert found.modularity == pytest.approx(nx.community.modularity(ring, found.communities()))
    assert method(ring).n_communities < 100


def test_signed_modularity_finds_the_groups_of_a_correlation_matrix():
    rng, groups = np.random.default_rng(0), np.arange(60) // 15
    series = rng.normal(size=(4, 300))[groups] + 2 * rng.normal(size=(60, 300))
    series -= series.mean(axis=0)
    correlations = np.corrcoef(series) - np.eye(60)
    assert cluster(correlations, objective="signed").labels.tolist() == groups.tolist()
    with pytest.raises(InputError, match=r'negative weight.*objective="signed" \(--objective signed\)'):
        cluster(correlations)


@pytest.mark.parametrize("kind", ["plain", *KINDS])
def test_the_best_partition_with_fixed_nodes_is_that_of_brute_force(kind):
    (options, resolution), partitions = KINDS.get(kind, ({}, 1)), every_partition(7)
    allowed = partitions[(partitions[:, 1] == partitions[:, 5]) & (partitions[:, 1] != partitions[:, 3])]
    for seed in range(4):
        graph = as_graph(drawn(kind, 7, seed), **options)
        best = max(modularity(graph, labels, resolution) for labels in allowed)
        found = cluster(graph, resolution=resolution, fixed={1: "a", 5: "a", 3: "b"})
        assert found.labels.tolist() in allowed.tolist()
        assert found.quality == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [{}, {"agent": "louvain"}, {"agent": "greedy"}, {"start": [0] * 48}, {"time_limit": 0.05, "n_jobs": 2}],
    ids=str,
)
def test_fixed_nodes_hold_against_the_graph(options):
    ring = nx.ring_of_cliques(8, 6)
    found = cluster(ring, fixed=[{2, 26}, {3}], **options)
    labels = found.to_dict()
    assert labels[2] == labels[26] != labels[3]
    assert cluster(found.graph).n_communities == 8


def test_a_plain_list_has_directions_only_if_asked(save):
    path = save("arcs.txt", "a b\nb a\nb c\nb c\n")
    assert not read_graph(path).is_directed
    for arcs in (
        read_graph(path, directed=True),
        as_graph([("a", "b"), ("b", "a"), ("b", "c")], directed=True),
    ):
        assert arcs.to_scipy().toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 0, 0]]
        assert as_graph(arcs, undirected=True).edges()[2].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.txt", "1 2 2\n2 3 -1\n"),
        ("s.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 2\n3 2 -1\n"),
        ("s.net", "*Vertices 3\n*Edges\n1 2 2\n2 3 -1\n"),
        ("s.graph", "3 2 1\n2 2\n1 2 3 -1\n2 -1\n"),
    ],
)
def test_files_may_have_negative_weights_under_the_signed_objective(edges, name, text):
    assert edges(name, text, objective="signed") == [(1, 2, 2), (2, 3, -1)]
    with pytest.raises(InputError, match=r"line \d.*--objective signed"):
        edges(name, text)


def test_a_metis_file_that_is_not_symmetric_is_not_taken_for_directed(edges):
    with pytest.raises(InputError, match=r"line 2: node 2 does not list node 1.*--directed"):
        edges("one_way.graph", "3 2\n2 3\n3\n1\n")


TRIANGLE, SIGNED = nx.cycle_graph(3), as_graph([(0, 1, 2.0), (1, 2, -1.0)], objective="signed")


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (TRIANGLE, {"objective": "surprise"}, "must be one of modularity, cpm, bipartite, signed"),
        (TRIANGLE, {"objective": "bipartite"}, "closes a cycle of odd length"),
        (TRIANGLE, {"directed": True}, "not for an undirected graph"),
        ([(0, 1)], {"directed": True, "undirected": True}, "not both"),
        (SIGNED, {"objective": "cpm"}, r"edge \(1, 2\) has a negative weight"),
        ([(0, 1, 1.0), (1, 2, -1.0)], {"directed": True, "objective": "signed"}, "pass undirected=True"),
        (TRIANGLE, {"fixed": {7: "a"}}, "fixed node 7 is not in the graph"),
        (TRIANGLE, {"fixed": [0, 1, 1]}, "takes a dict"),
        (TRIANGLE, {"fixed": {0: "a"}, "n_communities": 2}, "fixed"),
        (TRIANGLE, {"objective": "cpm", "resolution": "auto"}, "cpm"),
        (SIGNED, {"resolution": "auto"}, "signed"),
    ],
)
def test_refuses(graph, options, message):
    with pytest.raises(InputError, match=message):
        cluster(graph, **options)


def test_the_command(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, ["cluster", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    arcs, file = drawn("directed", 20, 0, 0.2), tmp_path / "arcs.txt"
    nx.write_weighted_edgelist(arcs, file)
    for ending, read in ("gexf", nx.read_gexf), ("graphml", nx.read_graphml):
        output = tmp_path / f"out.{ending}"
        facts = json.loads(run(file, "--directed", "--json", "-o", output, "--summary", tmp_path / "s.csv"))
        written = read(output, node_type=int)
        assert written.is_directed() and set(written.edges) == set(arcs.edges)
        labels = np.array([written.nodes[node]["community"] for node in range(20)])
        assert facts["modularity"] == pytest.approx(by_others("directed", arcs, labels, 1), abs=1e-12)
    facts = json.loads(run(file, "--directed", "--objective", "cpm", "--resolution", 0.2, "--json"))
    assert (
        facts["quality"] == clustergym.cluster(file, resolution=0.2, objective="cpm", directed=True).quality
    )
    (tmp_path / "fixed.csv").write_text("node,community\n0,x\n1,y\n19,x\n")
    labels = dict(row.split(",") for row in run(file, "--fixed", tmp_path / "fixed.csv").split())
    assert labels["0"] == labels["19"] != labels["1"]


@each_kind
def test_reports_and_scales_work_or_refuse(kind):
    (options, resolution), graph = KINDS[kind], drawn(kind, 40, 4, 0.15)
    found = cluster(graph, resolution=resolution, **options)
    positive = nx.MultiGraph(edge for edge in graph.edges(data=True) if edge[2]["weight"] > 0)
    largest = int(np.bincount(found.labels).argmax())
    expected = nx.conductance(positive, found.communities()[largest] & set(positive), weight="weight")
    assert found.summary()["conductance"][largest] == pytest.approx(expected)
    assert plot_partition(found, Figure().subplots()).collections
    assert 0.3 < confidence(found, runs=4).mean() <= 1
    for refused in significance, lambda each: gym.make("LouvainPaper-v0", graph=each).reset():
        with pytest.raises(InputError, match=r"has no meaning|needs an undirected"):
            refused(found.graph)
    for scale in {"n_communities": 7}, {"min_size": 3}, {"resolution": "auto"}:
        if kind in ("directed", "bipartite"):
            scaled = cluster(found.graph, **scale)
            assert scaled.n_communities == scale.get("n_communities", scaled.n_communities)
            assert scaled.modularity == pytest.approx(
                by_others(kind, graph, scaled.labels, scaled.resolution)
            )
        else:
            with pytest.raises(InputError, match="has no meaning"):
                cluster(found.graph, **scale)


def test_confidence_goes_by_the_objective():
    assert (
        confidence(cluster(nx.cycle_graph(30), resolution=0.9, objective="cpm", fixed={0: 0, 15: 0}))[15] == 1
    )
