"""A scale agent beside the classic rules, by agreement with groups that none of them sees."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.task import Report, Row, draw_bars
from clustergym.envs.graphs.scale.features import classic_choices
from clustergym.envs.graphs.scale.instances import TEST_SEEDS, VALIDATION_SEEDS
from clustergym.envs.rollout import play
from clustergym.graphs import Graph
from clustergym.graphs.generators import labelled_graph
from clustergym.graphs.search.agreement import adjusted_rand
from clustergym.graphs.search.scales import Scales, find_scales

Labelled = tuple[Graph, np.ndarray]
_FORMATS = {"policy": "", "ari": ".3f", "gap_closed": ".0%", "resolution": ".3g", "communities": ",.0f"}
_NOTES = (
    "ari is the mean adjusted Rand index to the real groups. gap closed is the share of the way from "
    "resolution 1 to each graph's best scale, which is chosen with hindsight. resolution and communities "
    "are medians."
)
_BEST = "best scale"


def unseen_graphs() -> dict[str, list[Labelled]]:
    return {"200 generated graphs": [labelled_graph(seed=TEST_SEEDS + seed) for seed in range(200)]}


def _with_scales(graphs: Iterable[Labelled], seeds: range) -> list[tuple[Scales, np.ndarray]]:
    """Each graph's scales, once for each seed, and their ARI."""
    found = [
        (find_scales(graph, np.random.default_rng(seed)), groups)
        for graph, groups in graphs
        for seed in seeds
    ]
    return [
        (scales, np.array([adjusted_rand(row, groups.astype(np.uint32)) for row in scales.labels]))
        for scales, groups in found
    ]


def _rows(agent: Agent, cases: list[tuple[Scales, np.ndarray]], env_options: dict[str, Any]) -> list[Row]:
    env = agent.make_env(**env_options)
    reached: dict[str, list[tuple[float, ...]]] = {}
    for scales, aris in cases:
        play(env, agent.network, graph=scales)
        for name, at in ({"agent": env.scale} | classic_choices(scales) | {_BEST: aris.argmax()}).items():
            reached.setdefault(name, []).append(
                (aris[at], scales.resolutions[at], scales.measures.n_communities[at])
            )
    means = {name: float(np.mean(each, axis=0)[0]) for name, each in reached.items()}
    gap = means[_BEST] - means["resolution 1"]
    return [
        {"policy": name, "ari": ari, "gap_closed": (ari - means["resolution 1"]) / gap if gap else None}
        | dict(zip(("resolution", "communities"), np.median(reached[name], axis=0)[1:].tolist(), strict=True))
        for name, ari in means.items()
    ]


@functools.cache
def _validation_cases() -> list[tuple[Scales, np.ndarray]]:
    return _with_scales((labelled_graph(seed=VALIDATION_SEEDS + seed) for seed in range(200)), range(1))


def validate(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    row = _rows(agent, _validation_cases(), env_options)[0]
    return {"ari": row["ari"], "gap_closed": row["gap_closed"], "score": row["ari"]}


def evaluate_on_groups(
    agent: Agent, graphs: Mapping[str, list[Labelled]], seeds: range = range(3), **env_options: Any
) -> Report:
    """A table for each named list of graphs with their groups, of means over the list and over `seeds`."""
    tables = {name: _rows(agent, _with_scales(each, seeds), env_options) for name, each in graphs.items()}
    draw = functools.partial(
        draw_bars, tables, "ari", "adjusted Rand index to the real groups", "%.3f", bound=_BEST
    )
    return Report(tables, _FORMATS, _NOTES, draw)
