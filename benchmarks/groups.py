"""How near `resolution="auto"` comes to real groups, beside the rules and other tools.

python benchmarks/groups.py [real generated lfr large sb3 speed]

$SCALE_AGENTS may list agents' files, in place of the one that ships. $GRAPH_TOOL may name a Python that has
graph-tool. Infomap, leidenalg, NetworKit and scikit-learn must be installed.
"""

import functools
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import DATA, median_times, run_parts
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import clustergym
from clustergym.agents.families.scale.evaluation import Labelled, evaluate_on_groups
from clustergym.envs.graphs.scale.features import classic_choices, nearest_scale
from clustergym.envs.graphs.scale.instances import TEST_SEEDS
from clustergym.graphs import Graph
from clustergym.graphs.generators import census_graph, hub_graph, labelled_graph, planted_graph
from clustergym.graphs.search.agreement import adjusted_rand
from clustergym.graphs.search.scales import Scales, find_scales

AGENTS = os.environ.get("SCALE_AGENTS", "auto").split()
RESOLUTIONS = 2 ** (np.arange(-14, 13) / 2)
_LARGE_KINDS = "social", "organisation", "citation", "topics", "planted", "villages"
ONE, BEST = "resolution 1", "each graph's best resolution"


def leiden(graph: Graph, seed: int) -> list[int]:
    import igraph
    import leidenalg

    sources, targets, weights = graph.edges()
    converted = igraph.Graph(graph.n_nodes, np.column_stack([sources, targets]))
    kind = leidenalg.ModularityVertexPartition
    return leidenalg.find_partition(converted, kind, weights=weights.tolist(), seed=seed).membership


def infomap(graph: Graph, seed: int, two_level: bool) -> list[int]:
    from infomap import Infomap

    model = Infomap(silent=True, two_level=two_level, seed=seed + 1, num_trials=3)
    model.add_links(zip(*(column.tolist() for column in graph.edges()), strict=True))
    modules = model.run().modules()
    return [modules.get(node, -1 - node) for node in range(graph.n_nodes)]


def graph_tool(graphs: list[Graph]) -> list[np.ndarray]:
    """The model takes no weights."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "graphs.npz"), Path(folder, "labels.npz")
        edges = [np.column_stack(graph.edges()[:2]).astype(int) for graph in graphs]
        np.savez(given, *edges, n_nodes=[graph.n_nodes for graph in graphs])
        script = Path(__file__).with_name("graph_tool_planted.py")
        subprocess.run([os.environ["GRAPH_TOOL"], "-Wignore", script, given, found], check=True)
        with np.load(found) as stored:
            return [stored[f"arr_{at}"] for at in range(len(graphs))]


def _terms(scales: Scales) -> np.ndarray:
    """What the tuned rule weighs. The last four terms prefer a resolution that depends on the graph."""
    graph, power = scales.graph, np.log2(scales.resolutions) / 4
    modularity = scales.measures.inside - scales.measures.expected
    degree = np.log(len(graph.indices) / graph.n_nodes / 10)
    prior = [power, power**2, power * degree, power * (modularity.max() - 0.6)]
    return np.column_stack([scales.stability * scales.divided, scales.savings, modularity, *prior])


def _cases(first_seed: int, count: int) -> Iterator[tuple[Scales, np.ndarray]]:
    for seed in range(first_seed, first_seed + count):
        graph, groups = labelled_graph(seed=seed)
        yield find_scales(graph, np.random.default_rng(seed)), groups.astype(np.uint32)


@functools.cache
def tuned_rule() -> Callable[[Scales], int]:
    """The strongest simple rule we found: a weighted sum, searched for the best ARI on training graphs."""
    terms, aris = np.zeros((1000, 32, 7)), np.zeros((1000, 32))
    for at, (scales, groups) in enumerate(_cases(0, len(terms))):
        rows = np.minimum(np.arange(32), len(scales.labels) - 1)
        terms[at] = _terms(scales)[rows]
        aris[at] = np.array([adjusted_rand(labels, groups) for labels in scales.labels])[rows]
    rng, best, highest = np.random.default_rng(0), np.eye(7)[0], 0.0
    for _ in range(6000):
        weights = best + rng.normal(size=7) * (rng.random(7) < 0.4) * 10 ** rng.uniform(-2, -0.3)
        reached = aris[np.arange(len(terms)), (terms @ weights).argmax(axis=1)].mean()
        if reached > highest:
            best, highest = weights, reached
    print(f"the tuned rule's weights: {(best / best[0]).round(2)}")
    return lambda scales: int((_terms(scales) @ best).argmax())


def _found(graph: Graph, seed: int) -> dict[str | float, object]:
    """Labels by method and by resolution. `cluster` improves on a rule's scale as on the agent's."""

    @functools.cache
    def at(resolution: float | str) -> np.ndarray:
        return clustergym.cluster(graph, resolution=resolution, seed=seed).labels

    rows: dict[str | float, object] = {f"agent {Path(agent).stem}": at(agent) for agent in AGENTS}
    scales = clustergym.sweep(graph, AGENTS[0], seed).scales
    for name, index in (classic_choices(scales) | {"tuned rule": tuned_rule()(scales)}).items():
        start = scales.partition(index)
        rows[name] = clustergym.cluster(graph, resolution=start.resolution, seed=seed, start=start).labels
    rows[ONE] = at(1.0)
    rows["Leiden"] = leiden(graph, seed)
    rows["Infomap, two levels"] = infomap(graph, seed, True)
    rows["Infomap, top of its hierarchy"] = infomap(graph, seed, False)
    # Below its coarsest scale a graph is one community, and above its finest it is dust.
    return rows | {each: at(scales.resolutions[nearest_scale(scales, each)]) for each in RESOLUTIONS}


def compare(graphs: dict[str, Labelled], seeds: int, by_graph: bool = False) -> None:
    truths = [groups for _, groups in graphs.values()]
    runs = [[_found(graph, seed) for seed in range(seeds)] for graph, _ in graphs.values()]
    found = {key: [[run[key] for run in each] for each in runs] for key in runs[0][0]}

    def scored(score: Callable[..., float], labels: list[list[object]]) -> list[float]:
        return [
            np.mean([score(truth, one) for one in each]) for truth, each in zip(truths, labels, strict=True)
        ]

    if "GRAPH_TOOL" in os.environ:
        planted = graph_tool([graph for graph, _ in graphs.values()])
        found["graph-tool's planted partition"] = [[labels] for labels in planted]
    fixed = [found.pop(each) for each in RESOLUTIONS]
    aris = np.array([scored(adjusted_rand_score, each) for each in fixed])
    best_fixed = aris.mean(axis=1).argmax()
    found[f"best fixed resolution, {RESOLUTIONS[best_fixed]:.2g}"] = fixed[best_fixed]
    found[BEST] = [fixed[row][graph] for graph, row in enumerate(aris.argmax(axis=0))]
    scores = adjusted_rand_score, adjusted_mutual_info_score
    table = {name: np.transpose([scored(score, each) for score in scores]) for name, each in found.items()}
    agents = [name for name in table if str(name).startswith("agent")]
    table = {"agents' mean": np.mean([table[name] for name in agents], axis=0)} | table
    one, best = table[ONE][:, 0].mean(), table[BEST][:, 0].mean()
    print("| Method | ARI | AMI | Gap closed | Agents' lead in ARI |\n|---|---|---|---|---|")
    for name, values in table.items():
        (ari, ami), lead = values.mean(axis=0), table["agents' mean"][:, 0] - values[:, 0]
        margin = f"{lead.mean():+.3f} ± {lead.std(ddof=1) / len(lead) ** 0.5:.3f}"
        print(f"| {name} | {ari:.3f} | {ami:.3f} | {(ari - one) / (best - one):.0%} | {margin} |", flush=True)
    if by_graph:
        print(f"\n| Graph | {ONE} | agents' mean | {BEST} |\n|---|---|---|---|")
        for at, name in enumerate(graphs):
            print(
                f"| {name} |",
                " | ".join(f"{table[key][at, 0]:.2f}" for key in (ONE, "agents' mean", BEST)),
                "|",
            )


def real() -> None:
    graphs = {}
    for file in sorted((DATA / "graphs/labelled").glob("*.npz")):
        with np.load(file) as stored:
            graph = Graph.from_edges(*stored["edges"].T, nodes=len(stored["labels"]))
            graphs[file.stem] = graph, stored["labels"]
    if not graphs:
        raise clustergym.InputError(f"{DATA / 'graphs/labelled'} holds no .npz file of edges and labels")
    compare(graphs, 3, by_graph=True)


def _unseen(count: int) -> dict[str, Labelled]:
    return {str(seed): labelled_graph(seed=seed) for seed in range(TEST_SEEDS, TEST_SEEDS + count)}


def generated() -> None:
    compare(_unseen(100), 1)


def lfr() -> None:
    """Lancichinetti and Fortunato's settings, from NetworKit's generator, which training does not use."""
    import networkit

    networkit.setNumberOfThreads(1)
    graphs = {}
    cases = itertools.product((1000, 5000), ((10, 50), (20, 100)), (0.2, 0.3, 0.4, 0.5, 0.6, 0.7))
    for seed, (n_nodes, sizes, mixing) in enumerate(cases):
        networkit.setSeed(seed, False)
        made = networkit.generators.LFRGenerator(n_nodes)
        made.generatePowerlawDegreeSequence(20, 50, -2)
        made.generatePowerlawCommunitySizeSequence(*sizes, -1)
        made.setMu(mixing)
        graph = Graph.from_edges(*np.array(list(made.generate().iterEdges())).T, nodes=n_nodes)
        graphs[f"{n_nodes} nodes, groups of {sizes}, mixing {mixing}"] = (
            graph,
            np.array(made.getPartition().getVector()),
        )
    compare(graphs, 1)


def large() -> None:
    """Graphs beyond the sizes of training, scored by the scales' own partitions."""
    graphs = [
        labelled_graph(30_000, TEST_SEEDS + seed, kind=kind) for kind in _LARGE_KINDS for seed in range(3)
    ]
    for agent in AGENTS:
        loaded = clustergym.Agent.load("LouvainScale-v0" if agent == "auto" else agent)
        rows = evaluate_on_groups(loaded, {"large": graphs}, range(1)).tables["large"]
        print(", ".join(f"{row['policy']} {row['ari']:.3f}" for row in rows), flush=True)


def sb3() -> None:
    """Stock DQN on the env's defaults, scored by the env's own partitions on unseen graphs."""
    import gymnasium as gym
    from stable_baselines3 import DQN

    for seed in range(3):
        started, env = time.process_time(), gym.make("LouvainScale-v0")
        settings = {"gamma": 1.0, "learning_rate": 5e-4, "target_update_interval": 500, "batch_size": 64}
        model = DQN("MlpPolicy", env, seed=seed, **settings).learn(100_000)
        seconds, rows = time.process_time() - started, []
        for graph, groups in _unseen(100).values():
            observation, over = env.reset(seed=0, options={"graph": graph, "groups": groups})[0], False
            while not over:
                observation, _, over, _, info = env.step(model.predict(observation, deterministic=True)[0])
            row = [info["ari"]]
            for policy in ("shortcut", "expert", "random"):
                clustergym.envs.play(env, policy, graph=graph, groups=groups)
                row.append(env.outcome()["ari"])
            rows.append([*row, env.outcome()["best_ari"]])
        means = zip(("DQN", ONE, "expert", "random", "best scale"), np.mean(rows, axis=0), strict=True)
        print(
            f"seed {seed}, {seconds:.0f} CPU s:",
            ", ".join(f"{name} {ari:.3f}" for name, ari in means),
            flush=True,
        )


def speed() -> None:
    print("| Graph | Default, s | auto | k = 5 | k = 25 | k = nodes / 20 |\n|---|---|---|---|---|---|")
    for make, n_nodes in itertools.product(
        (census_graph, hub_graph, planted_graph), (100, 3000, 30_000, 1_000_000)
    ):
        graph = make(n_nodes)
        # The counts are of communities beyond one for each further component.
        extra = clustergym.cluster(graph, "louvain", 0).n_communities - 1
        counts = [{"n_communities": count + extra} for count in (5, 25, n_nodes // 20)]
        calls = [
            functools.partial(clustergym.cluster, graph, **each)
            for each in [{}, {"resolution": "auto"}, *counts]
        ]
        default, *others = median_times(*calls, rounds=1 if n_nodes > 100_000 else 5)
        ratios = " | ".join(f"{seconds / default:.1f}x" for seconds in others)
        print(f"| {make.__name__}({n_nodes:,}) | {default:.3g} | {ratios} |", flush=True)


if __name__ == "__main__":
    run_parts(real, generated, lfr, large, sb3, speed)
