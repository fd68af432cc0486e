"""`clustergym.evaluate`: any policy on fixed instances, beside fixed references."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from clustergym.agents.agent import PRETRAINED, Agent
from clustergym.agents.families.graphs.cooling import CoolingRule, cooling_rule
from clustergym.agents.policies import as_agent, episode_player
from clustergym.core.errors import InputError, refusing_unknown_options, whole_number
from clustergym.envs import suites
from clustergym.envs.base import SlotEnv
from clustergym.envs.graphs.base import GraphEnv
from clustergym.envs.interface import Interface
from clustergym.graphs import as_graph
from clustergym.graphs.quality import UNDEFINED

_RESAMPLES = 2000
#: The metric; `reset`'s options by instance; and the score of the episode just played, given its return.
Cases = tuple[str, dict[str, dict[str, Any]], Callable[[float], float]]


def _interquartile_means(samples: np.ndarray) -> np.ndarray:
    """Of the last two axes together."""
    ordered = np.sort(samples.reshape(*samples.shape[:-2], -1))
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(-1)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's scores. Printing it plays the references, and gives a table.

    Attributes:
        scores: seeds by instances. Higher is better.
        instances: their names.
        metric: what a score is.
        seconds: the processor time of all the episodes.

    Example:
        >>> result = evaluate(lambda observation: 1, "LouvainSearch-v0", seeds=2, suite="hub/small/test")
        >>> result.scores.shape, result.iqm > result.references["greedy"].iqm
        ((2, 6), True)
    """

    scores: np.ndarray = field(repr=False)
    instances: tuple[str, ...] = field(repr=False)
    metric: str
    seconds: float
    _references: Callable[[], dict[str, "Evaluation"]] = field(default=dict, repr=False)

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def iqm(self) -> float:
        """The interquartile mean: that of the middle half of all scores."""
        return float(_interquartile_means(self.scores))

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        """Of `iqm`, at 95%, from a bootstrap over each instance's seeds. With one seed it is NaN."""
        (n_seeds, n_instances), rng = self.scores.shape, np.random.default_rng(0)
        if n_seeds == 1:
            return float("nan"), float("nan")
        drawn = self.scores[
            rng.integers(n_seeds, size=(_RESAMPLES, n_seeds, n_instances)), range(n_instances)
        ]
        low, high = np.percentile(_interquartile_means(drawn), [2.5, 97.5])
        return float(low), float(high)

    @functools.cached_property
    def references(self) -> dict[str, "Evaluation"]:
        """On the same instances and seeds, played on first use.

        They are "random", "best constant" (chosen with hindsight on these scores) and "greedy" (the env's
        `expert_action()`), and where the env has them "cooling" and "shipped".
        """
        return self._references()

    def __getstate__(self) -> dict[str, Any]:
        """The references travel as results, since the env that plays them does not."""
        return vars(self) | {"references": self.references, "_references": dict}

    def __str__(self) -> str:
        lines = [f"{self.metric}: {len(self.instances)} instances, {len(self.scores)} seeds"]
        lines.append(f"{'':14}{'IQM':>10}{'95% interval':>24}{'mean':>10}{'seconds':>9}")
        for name, row in ({"policy": self} | self.references).items():
            interval = "{:.5g} to {:.5g}".format(*row.interval)
            lines.append(f"{name:14}{row.iqm:10.5g}{interval:>24}{row.mean:10.5g}{row.seconds:9.2f}")
        return "\n".join(lines)


def _graph_cases(env: GraphEnv, suite: Any) -> Cases:
    given = suites.suite(suite or "small/test") if isinstance(suite, str | None) else suite
    if not (isinstance(given, list | tuple | dict) and given):
        raise InputError("suite must be a suite's name, or a list or dict of at least one graph")
    named = (
        given
        if isinstance(given, dict)
        else {getattr(g, "name", "") or str(i): g for i, g in enumerate(given)}
    )
    if len(named) < len(given):
        named = {str(index): each for index, each in enumerate(given)}
    known = env.resolution == 1 and all(isinstance(g, suites.Instance) for g in named.values())
    cases = {}
    for name, each in named.items():
        graph = each.graph if isinstance(each, suites.Instance) else as_graph(each)
        if not graph.n_edges:
            raise InputError(f"the graph {name} has no edges: {UNDEFINED}")
        cases[name] = {"graph": each if known else graph}
    if known:
        return "modularity over the best known", cases, lambda _: 1 - env.outcome()["gap"]
    return "modularity", cases, lambda _: env.outcome()["modularity"]


def _event_cases(env: Any) -> Cases:
    if "jet" in env.reset_options:
        return "return", {f"jet {index}": {"jet": index} for index in range(len(env.sample))}, float
    return (
        "return",
        {f"event {index}": {"event": env.events[index]} for index in range(len(env.events))},
        float,
    )


def _constant(env: SlotEnv, action: int) -> Agent:
    interface = Interface.of(env)
    weight, bias = np.zeros((env.n_slots, interface.n_inputs)), np.eye(env.n_slots)[action]
    return Agent(interface, "flat", False, [(weight, bias)])


def _references(env: SlotEnv, env_id: str, score: Callable[[Any], Evaluation]) -> dict[str, Evaluation]:
    constants = (score(_constant(env, action)) for action in range(env.n_slots))
    rows = {"random": score("random"), "best constant": max(constants, key=lambda row: row.iqm)}
    rows["greedy"] = score("expert")
    if env_id == "LouvainModularity-v0":
        rows["cooling"] = score(cooling_rule())
    if (PRETRAINED / f"{env_id}.safetensors").is_file():
        shipped = Agent.load(env_id)
        if shipped.network.takes_any_slot_count or shipped.interface.n_actions == env.n_slots:
            rows |= {"cooling": score(CoolingRule())} if env_id == "LouvainSearch-v0" else {}
            rows["shipped"] = score(shipped)
    return rows


def _make(env_id: str, **options: Any) -> Any:
    try:
        with refusing_unknown_options():
            env = gym.make(env_id, **options)
    except gym.error.Error as error:
        raise InputError(f"there is no env {env_id!r}: {error}") from error
    if not isinstance(env.unwrapped, SlotEnv):
        raise InputError(f"{env_id} is not a clustergym env")
    return env


def evaluate(
    policy: Any, env_id: str = "LouvainSearch-v0", seeds: int = 5, suite: Any = None, **env_options: Any
) -> Evaluation:
    """Play a policy on fixed instances that training does not see.

    Args:
        policy: a function from an observation to an action; an SB3 model, with its env's `VecNormalize` or
            as a pair with it; a torch module with an output for each action; our `DQN`; an `Agent`, or its
            path.
        env_id: the env to play. If it has wrappers, the policy plays through them and the references do not.
        seeds: how many episodes on each instance. They are seeded 0, 1 and so on.
        suite: for a graph env, a suite's name (by default "small/test"), or a list or dict of graphs. For a
            jet env, a part's name (by default "test"), or events.
        **env_options: the env's arguments.

    Returns:
        The scores: modularity, as a share of the best known where there is one; or a jet env's return.

    Example:
        >>> evaluate(lambda observation: 0, "LouvainSearch-v0", seeds=3, suite="hub/small/test").scores.shape
        (3, 6)
    """
    policy, seeds = as_agent(policy), whole_number("seeds", seeds, 1)
    if not isinstance(env_id, str):
        raise InputError(
            f"env_id must be an env's id, not {type(env_id).__name__}; its arguments follow as keywords"
        )
    for name in env_options.keys() & {"graph", "events"}:
        raise InputError(f"give the instances as suite=, not as {name}=")
    if isinstance(policy, Agent) and not policy.network.takes_any_slot_count:
        env_options.setdefault("n_slots", policy.interface.n_actions)
    env = (wrapped := _make(env_id, **env_options)).unwrapped
    if isinstance(env, GraphEnv):
        metric, cases, scored = _graph_cases(env, suite)
    elif env.reset_options & {"jet", "event"}:
        events = suites.event_suite(suite or "test") if isinstance(suite, str | None) else suite
        env = (wrapped := _make(env_id, events=events, **env_options)).unwrapped
        metric, cases, scored = _event_cases(env)
    else:
        raise InputError(f"{env_id} takes neither graphs nor events, so it has no suite")

    def score(
        player: Any, on: Any = env, references: Callable[[], dict[str, Evaluation]] = dict
    ) -> Evaluation:
        episode, scores, started = (
            episode_player(player, on),
            np.empty((seeds, len(cases))),
            time.process_time(),
        )
        for column, options in enumerate(cases.values()):
            scores[:, column] = [scored(episode(seed, **options)) for seed in range(seeds)]
        return Evaluation(scores, tuple(cases), metric, time.process_time() - started, references)

    return score(policy, wrapped, lambda: _references(env, env_id, score))
