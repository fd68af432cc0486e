"""A graph agent beside Louvain and trivial policies, all through the same env."""

import functools
import importlib.util
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.cooling import CoolingRule, cooling_rule
from clustergym.agents.families.task import Report, Row, agreement_columns, draw_bars
from clustergym.agents.policies import episode_player
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.graphs import Graph, as_graph, louvain, modularity
from clustergym.graphs.generators import census_graph, correlation_graph, hub_graph, planted_graph, team_graph
from clustergym.graphs.quality import UNDEFINED

_FORMATS = {
    "policy": "",
    "modularity": ".4f",
    "ratio": ".2%",
    "split_gain": "+.4f",
    "communities": ",.0f",
    "agreement": ".2%",
    "hard": ".2%",
    "by_level": ".1%",
    "dummies": ",d",
    "seconds": ".3f",
}
_NOTES = (
    "modularity is the episode's last, before disconnected communities are split; split gain is what "
    "splitting adds. ratio is to Louvain's, likewise unsplit. agreement is with the greedy rule along the "
    "policy's own episode; hard is the same where the heaviest link is wrong."
)


def unseen_graphs() -> dict[str, Graph]:
    """Two real graphs that come with networkx, and generated ones from seeds that nothing trains on."""
    import networkx

    return {
        "karate club": as_graph(networkx.karate_club_graph()),
        "Les Misérables": as_graph(networkx.les_miserables_graph()),
        "generated census map": census_graph(20_000, 2001),
        "generated planted groups": planted_graph(5000, 2002),
        "generated hubs": hub_graph(5000, 2003),
        "generated correlations": correlation_graph(300, 2004),
    }


@functools.cache
def _validation_graphs() -> list[Graph]:
    return [
        census_graph(2000, 1001),
        planted_graph(300, 1002),
        planted_graph(1000, 1003, mixing=0.6),
        hub_graph(1500, 1004, mixing=0.6),
        team_graph(1500, 1005, mixing=0.4),
    ]


def _played(env: Any, policy: Any, runs: Sequence[tuple[Graph, int]]) -> Row:
    tallies, outcomes, start = [], [], time.perf_counter()
    for graph, seed in runs:
        if callable(policy):
            episode_player(policy, env)(seed, graph=graph)
        else:
            tallies.append(play(env, policy, seed, graph=graph))
        outcomes.append(env.outcome())
    seconds = (time.perf_counter() - start) / len(runs)
    row = {name: float(np.mean([outcome[name] for outcome in outcomes])) for name in outcomes[0]}
    row["modularity"] -= row["split_gain"]
    return row | (agreement_columns(tallies) if tallies else {}) | {"seconds": seconds}


def validate(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    """Modularity over the rule's, agreement, and episode length over the rule's."""
    env, runs = agent.make_env(**env_options), [(graph, 0) for graph in _validation_graphs()]
    mine, rule = _played(env, agent.network, runs), _played(env, "expert", runs)
    return {
        "ratio": mine["modularity"] / rule["modularity"],
        "agreement": mine["agreement"],
        "length": sum(mine["decisions_by_level"]) / sum(rule["decisions_by_level"]),
    }


def _has_python_louvain() -> bool:
    """Told without importing, since `community` may be another package or the user's own script."""
    try:
        folders = getattr(importlib.util.find_spec("community"), "submodule_search_locations", None)
    except ValueError:  # a module made in memory
        return False
    return any(Path(folder, "community_louvain.py").is_file() for folder in folders or ())


def _python_louvain(graph: Graph, resolution: float, seeds: range) -> Row:
    from community.community_louvain import best_partition

    converted, start = graph.to_networkx(), time.perf_counter()
    found = [best_partition(converted, resolution=resolution, random_state=seed) for seed in seeds]
    return {
        "seconds": (time.perf_counter() - start) / len(seeds),
        "modularity": float(np.mean([modularity(graph, each, resolution) for each in found])),
        "communities": float(np.mean([len(set(each.values())) for each in found])),
    }


#: python-louvain takes minutes and gigabytes beyond this many edges.
_MOST_FOR_PYTHON_LOUVAIN = 250_000


def _rows(agent: Agent, env: Any, graph: Graph, seeds: range) -> list[Row]:
    import gymnasium as gym

    runs = [(graph, seed) for seed in seeds]
    rows = {"agent": _played(env, agent.network, runs)}
    is_louvain = agent.interface.env_id == "LouvainCluster-v0"
    classic = env if is_louvain else gym.make("LouvainCluster-v0", resolution=env.resolution).unwrapped
    scored = env.graph  # the paper's env rescales the weights
    rows["Louvain"] = _played(classic, "expert", [(scored, seed) for seed in seeds])
    start = time.perf_counter()
    for seed in seeds:
        louvain(scored, env.resolution, seed)
    rows["Louvain"]["seconds"] = (time.perf_counter() - start) / len(seeds)
    if _has_python_louvain() and graph.objective.is_plain and graph.n_edges <= _MOST_FOR_PYTHON_LOUVAIN:
        rows["python-louvain"] = _python_louvain(scored, env.resolution, seeds)
    policies: dict[str, Any] = {} if is_louvain else {"greedy rule": "expert"}
    if agent.interface.env_id == cooling_rule().interface.env_id:
        policies["cooling rule"] = cooling_rule().network
    if agent.interface.env_id != "LouvainSearch-v0":
        policies |= {env.shortcut_name: "shortcut", env.slot_zero_name: "slot zero"}
    elif env.n_slots == CoolingRule.n_slots:
        policies["cooling rule"] = CoolingRule()
    policies["random"] = "random"
    rows |= {name: _played(env, policy, runs) for name, policy in policies.items()}
    reference = rows["Louvain"]["modularity"]
    return [
        {"policy": name, "ratio": row["modularity"] / reference if reference > 1e-9 else None} | row
        for name, row in rows.items()
    ]


def evaluate_on_graphs(
    agent: Agent, graphs: Mapping[str, Graph], seeds: range = range(3), **env_options: Any
) -> Report:
    """Means over `seeds`. The agent runs compiled, so a million nodes take seconds."""
    env, tables = agent.make_env(**env_options), {}
    for name, graph in graphs.items():
        if not graph.n_edges:
            raise InputError(f"{name} has no edges: {UNDEFINED}")
    _rows(agent, env, census_graph(10), range(1))  # so that no row's time includes loading kernels
    for name, graph in graphs.items():
        tables[f"{name} ({graph.n_nodes:,} nodes, {graph.n_edges:,} edges)"] = _rows(agent, env, graph, seeds)
    draw = functools.partial(draw_bars, tables, "modularity", "modularity", "%.4f")
    return Report(tables, _FORMATS, _NOTES, draw)
