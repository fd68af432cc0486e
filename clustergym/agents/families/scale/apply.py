"""The scale of a partition: chosen by the agent, fixed by a count, or all of them in a sweep."""

import functools
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.envs.graphs.scale.env import LouvainScaleEnv
from clustergym.envs.graphs.scale.features import FEATURES
from clustergym.envs.rollout import play
from clustergym.graphs import Graph, Partition, as_graph
from clustergym.graphs.inputs import GraphLike
from clustergym.graphs.quality import checked_resolution
from clustergym.graphs.search.granularity import with_count, without_crumbs
from clustergym.graphs.search.scales import Scales, find_scales

if TYPE_CHECKING:
    import pandas

ENV_ID = "LouvainScale-v0"
#: Above this resolution a pass is slow, and merging to a count undoes what many passes would add.
_FINE, _BRIEF_PASSES = 16, 2


@functools.cache
def _pretrained() -> Agent:
    return Agent.load(ENV_ID)


def _chooser(given: Any, name: str) -> Agent:
    if isinstance(given, str) and given == "auto":
        return _pretrained()
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113
        given = Agent.load(given)
    if not isinstance(given, Agent):
        number = "a finite number, " * (name == "resolution")
        raise InputError(f'{name} must be {number}"auto", or an agent of {ENV_ID} or its file; not {given!r}')
    if given.interface.features != FEATURES:
        raise InputError(
            f"this agent was trained on {given.interface.env_id}, and {name}= needs one of {ENV_ID}"
        )
    return given


@dataclass(frozen=True, eq=False)
class Sweep:
    """A graph's partitions at every scale, from fine to coarse, as `sweep` returns them.

    Attributes:
        scales: the resolutions, and the labels and measures at each.
        chosen: the index of the agent's choice.
    """

    scales: Scales
    chosen: int

    def partition(self, index: int | None = None) -> Partition:
        """The communities in one row of the table; by default the chosen one."""
        last = len(self.scales.labels) - 1
        return self.scales.partition(self.chosen if index is None else whole_number("index", index, 0, last))

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of `table`, which need no pandas."""
        scales, measures = self.scales, self.scales.measures
        return {
            "resolution": scales.resolutions,
            "communities": measures.n_communities.astype(int),
            "largest": measures.largest,
            "inside": measures.inside,
            "modularity": measures.inside - measures.expected + (0 if scales.graph.n_edges else np.nan),
            "stability": scales.stability,
            "chosen": np.arange(len(scales.labels)) == self.chosen,
        }

    def table(self) -> "pandas.DataFrame":
        """A row for each scale.

        `largest` is the share of linked nodes in the largest community, and `inside` that of the weight
        inside communities. `modularity` is at resolution 1. `stability` is the mean adjusted Rand index to
        the two scales beside it, which come from an independent run.
        """
        import pandas

        return pandas.DataFrame(self.columns())

    def plot(self, axes: Any = None) -> Any:
        """Draw stability and the count of communities, mark the choice, and return the axes."""
        from clustergym.graphs.plots import plot_scales

        return plot_scales(self.scales, axes, chosen=self.chosen)

    def __repr__(self) -> str:
        resolutions = self.scales.resolutions
        return f"<Sweep of {len(resolutions)} scales; resolution {resolutions[self.chosen]:.3g} is chosen>"


def sweep(graph: GraphLike, agent: Agent | PathLike = "auto", seed: int | None = 0, **reading: Any) -> Sweep:
    """Find a graph's communities at every scale, how stable each scale is, and which the agent chooses.

    Args:
        graph: anything that `as_graph` takes.
        agent: "auto" for the agent that ships, or an agent of LouvainScale-v0 or its file.
        seed: with the same one, `cluster(resolution="auto")` chooses the same resolution.
        **reading: the options of `GraphOptions`.

    Returns:
        The scales, with `table()`, `plot()` and `partition(row)`.

    Example:
        >>> import networkx
        >>> sweep(networkx.ring_of_cliques(12, 8)).partition().n_communities
        12
    """
    chooser, rng = _chooser(agent, "agent"), np.random.default_rng(stream(seed))
    scales = find_scales(as_graph(graph, **reading), rng)
    env = LouvainScaleEnv(n_slots=chooser.interface.n_actions)
    play(env, chooser.network, graph=scales)
    return Sweep(scales, env.scale)


def cluster_at_scale(
    cluster: Callable[..., Partition],
    graph: Graph,
    resolution: Any,
    n_communities: int | None,
    min_size: int | None,
    seed: int | None,
    time_limit: float | None,
    *,
    may_start: bool,
    may_shorten: bool,
) -> Partition:
    """Settle the resolution, call `cluster` with it and the time that is left, and fit what it finds.

    `may_start` and `may_shorten` say whether `cluster` can be given a `start`, and a number of `passes`.
    """
    started, least = (
        time.monotonic(),
        whole_number("min_size (--min-size)", 1 if min_size is None else min_size, 1),
    )

    def search(resolution: float, **more: Any) -> Partition:
        left = time_limit and max(time_limit - (time.monotonic() - started), 1e-9)
        brief = {"passes": _BRIEF_PASSES} if may_shorten and n_communities and resolution > _FINE else {}
        return cluster(graph, resolution=resolution, seed=seed, time_limit=left, **brief, **more)

    if not isinstance(resolution, Real):
        chooser = _chooser(resolution, "resolution")
        if n_communities is not None:
            raise InputError(
                "the agent and n_communities (--n-communities) both choose the scale: "
                'give resolution="auto" (--resolution auto) or a count, not both'
            )
        chosen = sweep(graph, chooser, seed).partition()
        # A search from scratch may end in another optimum than the one that the agent has judged.
        start = {"start": chosen.labels} if may_start else {}
        return without_crumbs(search(chosen.resolution, **start), least)
    resolution = checked_resolution(float(resolution))
    if n_communities is None:
        return without_crumbs(search(resolution), least)
    return with_count(search, graph, n_communities, least, resolution, np.random.default_rng(stream(seed)))
