"""`clustergym.cluster`: joins an agent to the graph engine."""

import functools
import math
import os
import threading
import time
from numbers import Real
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.cooling import cooling_rule
from clustergym.agents.families.scale.apply import cluster_at_scale
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.core.running.jobs import worker_count
from clustergym.envs.registry import ENTRY_POINTS
from clustergym.graphs import Graph, Partition, as_graph, louvain
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES
from clustergym.graphs.inputs import GraphLike
from clustergym.graphs.labels import numbered_labels
from clustergym.graphs.quality import checked_resolution
from clustergym.graphs.search.pool import Decider, Search, Worker, default_passes
from clustergym.graphs.search.timed import search_on_cluster, search_on_threads, warm_up

AGENTS = ("auto", "pretrained", "cooling", "greedy", "louvain")
_SEARCH_ENV = "LouvainModularity-v0"


@functools.cache
def _pretrained() -> Agent:
    return Agent.load(_SEARCH_ENV)


def _chosen(agent: object) -> Agent | None:
    """None stands for the greedy rule."""
    if isinstance(agent, Agent):
        return agent
    choices = f"agent (--agent) takes {', '.join(map(repr, AGENTS))}, an Agent, or the path of a saved one"
    if not isinstance(agent, str | os.PathLike):
        if isinstance(agent, Real):
            raise InputError(f"{choices}, not {agent!r}; if that is a resolution, pass resolution={agent}")
        raise InputError(f"{choices}, not a value of type {type(agent).__name__}")
    if agent in ("auto", "pretrained"):
        return _pretrained()
    if agent == "cooling":
        return cooling_rule()
    if agent in ("greedy", "louvain"):
        return None
    if agent not in ENTRY_POINTS and not os.path.exists(agent):  # noqa: PTH110, as Path raises on odd names
        hint = "; 'greedy' is the Leiden method in this search" if str(agent).lower() == "leiden" else ""
        raise InputError(
            f"there is no agent named {str(agent)!r} and no agent file at {agent}: {choices}{hint}"
        )
    return Agent.load(agent)


def _decider(agent: Agent | None) -> Decider:
    if agent is None:
        return Decider()
    if agent.interface.features != OPTION_FEATURES + CONTEXT_FEATURES or agent.interface.n_actions < 3:
        raise InputError(
            f"this agent was trained on {agent.interface.env_id}, and does not fit {_SEARCH_ENV}"
        )
    return Decider(agent.network, agent.interface.n_actions)


def _one_episode(agent: Agent, graph: Graph, resolution: float, seed: int | None, start: Any) -> Partition:
    from clustergym.envs.rollout import play

    env_id = agent.interface.env_id
    if env_id not in ("LouvainCluster-v0", _SEARCH_ENV):
        raise InputError(
            f"this agent was trained on {env_id}; cluster needs LouvainCluster-v0 or {_SEARCH_ENV}"
        )
    if start is not None and env_id != _SEARCH_ENV:
        raise InputError(f"an agent of {env_id} always begins with every node alone, and takes no start")
    env = agent.make_env(resolution=resolution)
    play(env, agent.network, seed, graph=graph, **({} if start is None else {"partition": start}))
    return env.partition()


def cluster(
    graph: GraphLike,
    agent: Agent | PathLike = "auto",
    resolution: float | Agent | PathLike = 1.0,
    seed: int | None = 0,
    time_limit: float | None = None,
    n_jobs: int = 1,
    *,
    n_communities: int | None = None,
    min_size: int | None = None,
    start: Any = None,
    passes: int | None = None,
    stop: threading.Event | None = None,
    address: str | None = None,
    **reading: Any,
) -> Partition:
    """Find connected communities of high modularity, and return them as a `Partition`.

    The search never ends below `louvain()` with the same seed, and ends where no single move gains.

    agent: "auto" or "pretrained" for the agent that ships, "cooling" or "greedy" for the same search under
        a tuned hand rule or the classic one, "louvain", or an `Agent` or its path. An agent that is not gated
        plays one episode of its env.
    resolution: larger gives smaller communities. "auto" lets the agent of LouvainScale-v0 choose, as does
        an `Agent` of that env or its path; the result's `resolution` says what it chose.
    n_communities: give exactly this many, by raising the resolution as needed and merging what is too many.
    min_size: join smaller communities to a neighbour. Both this and a count may cost modularity.
    time_limit: keep improving for this many seconds, on `n_jobs` threads (-1 for every core). Without it
        the effort is `passes` passes on one thread, and a seed gives one result. Louvain's pass always
        finishes, however short the limit.
    start: a partition to improve on, in any form that `modularity` takes. The search never ends below it.
    stop: once this event is set, the search returns its best so far.
    address: a Ray cluster's, to run the timed search on `n_jobs` of its cores.

    >>> import networkx
    >>> cluster(networkx.ring_of_cliques(5, 4)).n_communities
    5
    """
    loaded = _chosen(agent)
    if stop is not None and not (hasattr(stop, "is_set") and hasattr(stop, "set")):
        raise InputError(f"stop must be a threading.Event, not {stop!r}")
    if not isinstance(address, str | None):
        raise InputError(f"address must be a Ray cluster's, as a string, not {address!r}")
    passes = None if passes is None else whole_number("passes", passes, 1)
    graph, n_workers = as_graph(graph, **reading), worker_count(n_jobs, address)
    if time_limit is not None and not (isinstance(time_limit, Real) and 0 < time_limit <= math.inf):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    if time_limit is not None and passes is not None:
        raise InputError("give time_limit or passes, not both")
    if address and time_limit is None:
        raise InputError("only a search with a time_limit runs on a cluster")
    if not isinstance(resolution, Real) or n_communities is not None or min_size is not None:
        effort: dict[str, Any] = {"n_jobs": n_jobs, "passes": passes, "stop": stop, "address": address}
        at_one_scale = functools.partial(cluster, agent=agent, start=start, **effort)
        searches = agent != "louvain" and (loaded is None or loaded.kind == "gated")
        wanted = resolution, n_communities, min_size, seed, time_limit
        free = {
            "may_start": searches and start is None,
            "may_shorten": searches and not (passes or time_limit),
        }
        return cluster_at_scale(at_one_scale, graph, *wanted, **free)
    resolution = checked_resolution(resolution)
    if loaded is not None and loaded.interface.env_id == "LouvainScale-v0":
        raise InputError("this agent chooses a scale: pass it as resolution= (--resolution)")
    if agent == "louvain":
        if (start is not None) or time_limit or passes:
            raise InputError('agent="louvain" runs once, and takes no start, time_limit or passes')
        return louvain(graph, resolution, seed)
    if loaded is not None and loaded.kind != "gated":
        if time_limit or passes:
            raise InputError("this agent plays one episode; only a gated agent takes time_limit or passes")
        return _one_episode(loaded, graph, resolution, seed, start)

    labels = None if start is None else numbered_labels(graph, start, partial=True)
    search = Search(graph, resolution, _decider(loaded), labels, stop or threading.Event())
    if time_limit:
        warm_up(search.decider)
    started, classic = time.monotonic(), louvain(graph, resolution, seed)
    if not graph.n_edges:
        return classic
    rng = np.random.default_rng(stream(seed))
    if labels is not None:
        Worker(search, rng).offer_start()
    if time_limit is None:
        Worker(search, rng).spend(passes or default_passes(graph), classic)
    elif (seconds := time_limit - (time.monotonic() - started)) > 0:
        if address:
            search_on_cluster(search, rng.spawn(n_workers), seconds, address)
        else:
            search_on_threads(search, rng.spawn(n_workers), seconds)
    return search.finish(classic)
