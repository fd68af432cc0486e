"""What `benchmarks.everything` times. Imports are inside functions, so a case's start-up is its own."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from benchmarks.common import peak_megabytes
from clustergym.envs import ENTRY_POINTS
from clustergym.graphs import Graph, as_graph, louvain, modularity, read_graph
from clustergym.graphs import generators as make

Call = Callable[[], Any]
Prepare = Callable[[int, Path], Call]


class Case(NamedTuple):
    size: int
    unit: str
    prepare: Prepare  # makes an input of a size in a folder, and returns the call to time
    peer: Prepare | None = None
    cold: bool = False  # cases that share their kernels share one cold start


def _late(name: str) -> Callable[..., Any]:
    module, function = name.rsplit(".", 1)
    return lambda *given, **named: getattr(importlib.import_module(module), function)(*given, **named)


def _census(size: int) -> Graph:
    return make.census_graph(size, 4000)


def _on(source: Callable[[int], Any], function: Callable[..., Any], *more: Any, **named: Any) -> Prepare:
    return lambda size, _: partial(function, source(size), *more, **named)


def _peer(name: str, *more: Any) -> Prepare:
    return lambda size, _: partial(_late(f"benchmarks.peers.{name}")(_census(size), *more), 0)


def _graph_file(ending: str, size: int, folder: Path) -> Path:
    import scipy.io

    if (path := folder / f"{size}.{ending}").exists():
        return path
    graph = _census(size)
    if ending == "mtx":
        scipy.io.mmwrite(path, graph.to_scipy(), symmetry="symmetric")
    elif ending == "mat":
        scipy.io.savemat(path, {"A": graph.to_scipy()})
    elif ending == "graph":
        rows = (" ".join(map(str, row.tolist())) for row in np.split(graph.indices + 1, graph.indptr[1:-1]))
        path.write_text("\n".join([f"{graph.n_nodes} {graph.n_edges}", *rows]))
    else:
        _late(f"networkx.write_{_NETWORKX_FORMATS[ending]}")(graph.to_networkx(), path)
    return path


_NETWORKX_FORMATS = {
    "txt": "weighted_edgelist",
    "gml": "gml",
    "graphml": "graphml",
    "gexf": "gexf",
    "net": "pajek",
}


def _events(size: int) -> Any:
    sample = _late("clustergym.jets.sample_events")()
    return sample[np.random.default_rng(0).integers(len(sample), size=size)]


def _event_file(ending: str, size: int, folder: Path) -> Path:
    if not (path := folder / f"{size}.{ending}").exists():
        _late("benchmarks.event_files.write_event_file")(_events(size), path)
    return path


def _reading(file: Callable[..., Path], ending: str, reader: Callable[..., Any]) -> Prepare:
    return lambda size, folder: partial(reader, file(ending, size, folder))


def _command(arguments: Callable[[int, Path], list[Any]]) -> Prepare:
    def prepare(size: int, folder: Path) -> Call:
        words = ["clustergym", *map(str, arguments(size, folder))]
        return partial(peak_megabytes, f"import sys; sys.argv = {words}\n{_RUN_COMMAND}")

    return prepare


_RUN_COMMAND = """
from clustergym.cli import main
try:
    main()
except SystemExit as exit:
    assert not exit.code, exit.code
"""


def _steps(env_id: str, n_envs: int) -> Prepare:
    def prepare(size: int, _: Path) -> Call:
        from benchmarks.envs import stepper, vector_stepper

        return stepper(gym.make(env_id), size) if n_envs == 1 else vector_stepper(env_id, size)

    return prepare


def _sample(size: int) -> Any:
    return _late("clustergym.capsnets.select")(_towers(size))[0]


def _towers(size: int) -> Any:
    return _late("clustergym.capsnets.towers")(_events(size))


def _fastjet(size: int, _: Path) -> Call:
    from benchmarks.jets_reference import definition, to_awkward
    from benchmarks.jets_speed import their_jets

    return partial(their_jets, to_awkward(_events(size)), definition("antikt", 0.4))


def _graph_cases() -> dict[str, Case]:
    nodes = partial(Case, 100_000, "nodes")
    cases = {name: nodes(_on(int, getattr(make, name))) for name in dir(make) if name.endswith("_graph")}
    cases |= {
        "as_graph, networkx": Case(20_000, "nodes", _on(lambda size: _census(size).to_networkx(), as_graph)),
        "as_graph, SciPy": nodes(_on(lambda size: _census(size).to_scipy(), as_graph)),
        "modularity": nodes(lambda size, _: partial(modularity, _census(size), np.arange(size) // 50)),
        "louvain": nodes(_on(_census, louvain), _peer("plm"), cold=True),
        "cluster": nodes(_on(_census, _late("clustergym.cluster")), _peer("igraph_leiden", 2)),
        "cluster, slot network": nodes(
            _on(_census, _late("clustergym.cluster"), "LouvainCluster-v0"), _peer("igraph_louvain")
        ),
    }
    peers = {ending: f"networkx.read_{name}" for ending, name in _NETWORKX_FORMATS.items()}
    for ending in ("mtx", "mat", "graph", *peers):
        peer = _reading(_graph_file, ending, _late(peers[ending])) if ending in peers else None
        size = 4000 if ending in ("gml", "graphml", "gexf", "net") else 20_000
        cases[f"read_graph, .{ending}"] = Case(size, "nodes", _reading(_graph_file, ending, read_graph), peer)
    return cases


def _jet_cases() -> dict[str, Case]:
    cases, find = {}, _late("clustergym.jets.cluster_jets")
    cases["cluster_jets, antikt"] = Case(
        1000, "events", _on(_events, find, "antikt", 0.4), _fastjet, cold=True
    )
    for algorithm in ("kt", "cambridge", "hierarchical-kt", "cone", "split-merge"):
        cases[f"cluster_jets, {algorithm}"] = Case(100, "events", _on(_events, find, algorithm, 0.4))
    cases["find_jets"] = Case(100, "events", _on(_events, _late("clustergym.find_jets")))
    cases["groom_jets"] = Case(100, "events", _on(_events, _late("clustergym.groom_jets")))
    for ending in ("parquet", "npz", "root", "h5", "hepmc", "lhe", "csv", "dat"):
        reader = _late("clustergym.jets.read_events")
        cases[f"read_events, .{ending}"] = Case(200, "events", _reading(_event_file, ending, reader))
    cases["towers"] = Case(500, "events", _on(_events, _late("clustergym.capsnets.towers")))
    cases["select"] = Case(500, "events", _on(_towers, _late("clustergym.capsnets.select")))
    cases["draw"] = Case(200, "events", _on(_sample, _late("clustergym.capsnets.draw")))
    return cases


def _env_cases() -> dict[str, Case]:
    cases = {}
    for env_id in ENTRY_POINTS:
        cold = env_id in ("LouvainCluster-v0", "KtCluster-v0")
        cases[env_id] = Case(10_000, "steps", _steps(env_id, 1), _steps("CartPole-v1", 1), cold)
        cases[f"{env_id}, vector"] = Case(204_800, "steps", _steps(env_id, 1024), _steps("CartPole-v1", 1024))
    return cases


def _command_cases() -> dict[str, Case]:
    def graph(size: int, folder: Path) -> Path:
        return _graph_file("mtx", size, folder)

    def case(size: int, unit: str, arguments: Callable[[int, Path], list[Any]], cold: bool = False) -> Case:
        return Case(size, unit, _command(arguments), None, cold)

    return {
        "clustergym cluster": case(
            50_000, "nodes", lambda n, at: ["cluster", graph(n, at), "-o", at / "o.csv"], True
        ),
        "clustergym evaluate": case(
            1000, "nodes", lambda n, at: ["evaluate", "LouvainCluster-v0", graph(n, at), "--seeds=1"]
        ),
        "clustergym train": case(15_000, "steps", lambda n, at: ["train", "--steps", n, "-o", at / "agent"]),
        "clustergym jets": case(
            500, "events", lambda n, at: ["jets", _event_file("parquet", n, at), "-o", at / "o.csv"]
        ),
        "clustergym generate": case(
            200, "events", lambda n, at: ["generate", "qcd", "-n", n, "--n-jobs=1", "-o", at / "o.parquet"]
        ),
    }


CASES = _graph_cases() | _jet_cases() | _env_cases() | _command_cases()
