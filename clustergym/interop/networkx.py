"""The networkx backend: `nx.community.louvain_communities(graph, backend="clustergym")`.

networkx takes every name here that matches one of its functions for an implementation. It may load this
module for any call, so the engine is imported only on use.
"""

from collections.abc import Hashable, Iterator
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, Any

import clustergym
from clustergym.core.errors import whole_number

if TYPE_CHECKING:
    from clustergym.graphs import Partition

Communities = list[set[Hashable]]
#: networkx's defaults.
_THRESHOLD, _THETA = 1e-7, 0.01


def convert_from_nx(graph: Any, *_: Any, **__: Any) -> Any:
    """Each call reads the graph afresh, since networkx's cache misses `graph[u][v]["weight"] = 2`."""
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("clustergym", None)
    return graph


def convert_to_nx(result: Any, **_: Any) -> Any:
    return result


def _levels(
    graph: Any,
    weight: Hashable = "weight",
    resolution: float | str = 1,
    seed: Random | None = None,
    metric: str = "modularity",
    theta: float = _THETA,
    **options: Any,
) -> list["Partition"]:
    """Finest first. `options` are `cluster`'s."""
    from clustergym.graphs import Partition

    if theta != _THETA:  # this error lets networkx turn to its next backend
        raise NotImplementedError("theta has no counterpart in clustergym's search")
    if weight not in (None, "weight") and not any(weight in data for *_, data in graph.edges(data=True)):
        weight = None  # to networkx, an edge without the attribute weighs 1
    options |= {} if metric == "modularity" else {"objective": metric}
    drawn = None if seed is None else seed.randint(0, 2**31 - 2)
    found = clustergym.cluster(graph, resolution=resolution, seed=drawn, weight=weight, **options)
    return [*(Partition(found.graph, labels, found.resolution) for labels in found.levels[:-1]), found]


def _while_gaining(levels: list["Partition"], threshold: float) -> Iterator["Partition"]:
    """Up to the first level that gains no more than `threshold`."""
    from clustergym.graphs import modularity

    graph, score = levels[0].graph, None
    for level in levels[:-1]:
        yield level
        before = modularity(graph, range(graph.n_nodes), level.resolution) if score is None else score
        if (score := level.quality) - before <= threshold:
            return
    yield levels[-1]


def _last(levels: Any, max_level: int | None) -> Communities:
    *_, level = islice(levels, None if max_level is None else whole_number("max_level", max_level, 1))
    return level.communities()


def louvain_communities(
    graph: Any,
    weight: Hashable = "weight",
    resolution: float | str = 1,
    threshold: float = _THRESHOLD,
    max_level: int | None = None,
    seed: Random | None = None,
    **options: Any,
) -> Communities:
    levels = _levels(graph, weight, resolution, seed, agent="louvain", **options)
    return _last(_while_gaining(levels, threshold), max_level)


def louvain_partitions(
    graph: Any,
    weight: Hashable = "weight",
    resolution: float | str = 1,
    threshold: float = _THRESHOLD,
    seed: Random | None = None,
    **options: Any,
) -> Iterator[Communities]:
    levels = _levels(graph, weight, resolution, seed, agent="louvain", **options)
    return (level.communities() for level in _while_gaining(levels, threshold))


def leiden_communities(
    graph: Any,
    weight: Hashable = "weight",
    resolution: float | str = 1,
    max_level: int | None = None,
    seed: Random | None = None,
    **options: Any,
) -> Communities:
    return _last(_levels(graph, weight, resolution, seed, **options), max_level)


def leiden_partitions(
    graph: Any,
    weight: Hashable = "weight",
    resolution: float | str = 1,
    seed: Random | None = None,
    **options: Any,
) -> Iterator[Communities]:
    return (level.communities() for level in _levels(graph, weight, resolution, seed, **options))
