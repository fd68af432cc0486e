"""`clustergym.cluster`: joins an agent to the graph engine."""

import functools
import math
import threading
import time
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.deciders import GATED_ENV, SEARCH_ENV, chosen, decider, env_of
from clustergym.agents.families.scale.apply import cluster_at_scale
from clustergym.agents.policies import episode_player
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.core.running.jobs import worker_count
from clustergym.core.running.tasks import TimedTask
from clustergym.graphs import Graph, Partition, as_graph, louvain
from clustergym.graphs.classic import run_louvain
from clustergym.graphs.engine.crew import Crew
from clustergym.graphs.inputs import GraphLike
from clustergym.graphs.labels import starting_labels, with_fixed
from clustergym.graphs.quality import checked_resolution
from clustergym.graphs.search.pool import Search, Worker, default_passes
from clustergym.graphs.search.timed import search_on_cluster, search_on_threads, warm_up


def _one_episode(policy: Any, graph: Graph, resolution: float, seed: int | None, start: Any) -> Partition:
    env_id, n_slots = env_of(policy)
    if start is not None and env_id != GATED_ENV:
        raise InputError(f"an agent of {env_id} always begins with every node alone, and takes no start")
    env: Any = gym.make(env_id, n_slots=n_slots, resolution=resolution).unwrapped
    episode_player(policy, env)(seed, graph=graph, **({} if start is None else {"partition": start}))
    return env.partition()


def cluster(
    graph: GraphLike,
    agent: Any = "auto",
    resolution: float | Agent | PathLike = 1.0,
    seed: int | None = 0,
    time_limit: float | None = None,
    n_jobs: int = 1,
    *,
    n_communities: int | None = None,
    min_size: int | None = None,
    start: Any = None,
    fixed: Any = None,
    passes: int | None = None,
    stop: threading.Event | None = None,
    address: str | None = None,
    **reading: Any,
) -> Partition:
    """Find connected communities of high modularity, and return them as a `Partition`.

    The search never ends below `louvain()` with the same seed and `n_jobs`, and ends where no single move
    gains. A directed graph gets directed modularity, and the option `objective` chooses another score.

    agent: "auto" for the best decider at equal time, "pretrained" for the DQN of LouvainSearch-v0, "cooling"
        for the tuned hand rule, "greedy" for the classic one, "louvain", or any policy that `evaluate` takes.
        One of LouvainSearch-v0, or a gated agent, runs the search. Any other plays one episode of its env.
    resolution: larger gives smaller communities. "auto" lets the agent of LouvainScale-v0 choose, as does
        an `Agent` of that env or its path; the result's `resolution` says what it chose.
    n_communities: give exactly this many, by raising the resolution as needed and merging what is too many.
    min_size: join smaller communities to a neighbour. Both this and a count may cost modularity.
    time_limit: keep improving for this many seconds. Without it the effort is `passes` passes, and a seed
        gives one result on one thread, and one on any more. Louvain's pass finishes, however short the limit.
    n_jobs: how many threads, or -1 for every core.
    fixed: labels for some nodes, as a dict. Those of one label end together, and apart from the others.
    start: a partition to improve on, in any form that `modularity` takes. The search never ends below it.
    stop: once this event is set, the search returns its best so far.
    address: a Ray cluster's, to run the timed search on `n_jobs` of its cores.

    >>> import networkx
    >>> cluster(networkx.ring_of_cliques(5, 4)).n_communities
    5
    """
    loaded, is_louvain = chosen(agent), isinstance(agent, str) and agent == "louvain"
    if isinstance(loaded, Agent) and loaded.interface.env_id == "LouvainScale-v0":
        raise InputError("this agent chooses a scale: pass it as resolution= (--resolution)")
    if stop is not None and not (hasattr(stop, "is_set") and hasattr(stop, "set")):
        raise InputError(f"stop must be a threading.Event, not {stop!r}")
    if not isinstance(address, str | None):
        raise InputError(f"address must be a Ray cluster's, as a string, not {address!r}")
    passes = None if passes is None else whole_number("passes", passes, 1)
    graph, n_workers = with_fixed(as_graph(graph, **reading), fixed), worker_count(n_jobs, address)
    if time_limit is not None and not (isinstance(time_limit, Real) and 0 < time_limit <= math.inf):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    if time_limit is not None and passes is not None:
        raise InputError("give time_limit or passes, not both")
    if address and time_limit is None:
        raise InputError("only a search with a time_limit runs on a cluster")
    if not isinstance(resolution, Real) or n_communities is not None or min_size is not None:
        effort: dict[str, Any] = {"n_jobs": n_jobs, "passes": passes, "stop": stop, "address": address}
        at_one_scale = functools.partial(cluster, agent=agent, start=start, fixed=fixed, **effort)
        searches = not is_louvain and decider(loaded) is not None
        wanted = resolution, n_communities, min_size, seed, time_limit
        free = {
            "may_start": searches and start is None,
            "may_shorten": searches and not (passes or time_limit),
        }
        return cluster_at_scale(at_one_scale, graph, *wanted, **free)
    resolution = checked_resolution(resolution)
    if is_louvain:
        if (start is not None) or time_limit or passes:
            raise InputError('agent="louvain" runs once, and takes no start, time_limit or passes')
        return louvain(graph, resolution, seed, n_jobs=n_jobs, fixed=fixed)
    if (deciding := decider(loaded)) is None:
        if time_limit or passes:
            raise InputError(
                f"this agent plays one episode; time_limit and passes need a gated one, or {SEARCH_ENV}'s"
            )
        return _one_episode(loaded, graph, resolution, seed, start)

    labels = None if start is None else starting_labels(graph, start)
    search = Search(graph, resolution, deciding, labels, stop or threading.Event())
    if time_limit:
        warm_up(search.decider, n_workers if Crew(graph, n_workers).is_needed else 1)
    with Crew(graph, n_workers) as crew:
        started, classic = time.monotonic(), run_louvain(crew, resolution, seed)
        if not graph.n_edges:
            return classic
        rng = np.random.default_rng(stream(seed))
        if labels is not None:
            Worker(search, rng, crew=crew).offer_start()
        if time_limit is None:
            Worker(search, rng, crew=crew).spend(passes or default_passes(graph), classic)
        elif (seconds := time_limit - (time.monotonic() - started)) > 0:
            crew.release()
            with TimedTask("clustering", seconds):
                if address:
                    search_on_cluster(search, rng.spawn(n_workers), seconds, address)
                else:
                    search_on_threads(search, rng.spawn(n_workers), seconds)
        return search.finish(classic, crew)
