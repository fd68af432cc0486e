"""From `cluster`'s `agent=` to whoever decides in its search."""

import functools
import os
from numbers import Real
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.cooling import CoolingRule
from clustergym.agents.policies import POLICIES, as_agent, as_policy, is_policy, spaces_of
from clustergym.core.errors import InputError
from clustergym.envs.graphs.louvain.kernel import FEATURES as CLUSTER_FEATURES
from clustergym.envs.registry import ENTRY_POINTS
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES
from clustergym.graphs.search.operations import OPERATIONS
from clustergym.graphs.search.pool import Decider
from clustergym.graphs.search.state import FEATURES

AGENTS = ("auto", "pretrained", "cooling", "greedy", "louvain")
SEARCH_ENV, GATED_ENV = "LouvainSearch-v0", "LouvainModularity-v0"
_FEATURES = {
    SEARCH_ENV: FEATURES,
    GATED_ENV: OPTION_FEATURES + CONTEXT_FEATURES,
    "LouvainCluster-v0": CLUSTER_FEATURES,
}


@functools.cache
def _pretrained() -> Agent:
    return Agent.load(SEARCH_ENV)


def chosen(agent: object) -> Any:
    """A policy, or None for the greedy rule."""
    if is_policy(agent):
        return as_agent(agent)
    choices = f"agent (--agent) takes {', '.join(map(repr, AGENTS))}, {POLICIES}"
    if not isinstance(agent, str | os.PathLike):
        if isinstance(agent, Real):
            raise InputError(f"{choices}, not {agent!r}; if that is a resolution, pass resolution={agent}")
        raise InputError(f"{choices}, not a value of type {type(agent).__name__}")
    if agent == "pretrained":
        return _pretrained()
    if agent in ("auto", "cooling"):
        return CoolingRule()
    if agent in ("greedy", "louvain"):
        return None
    if agent not in ENTRY_POINTS and not os.path.exists(agent):  # noqa: PTH110, as Path raises on odd names
        hint = "; 'greedy' is the Leiden method in this search" if str(agent).lower() == "leiden" else ""
        raise InputError(
            f"there is no agent named {str(agent)!r} and no agent file at {agent}: {choices}{hint}"
        )
    return Agent.load(agent)


def env_of(policy: Any) -> tuple[str, int]:
    """The env that a policy plays, and its number of slots. A function or module plays LouvainSearch-v0."""
    needs = f"cluster needs one of {', '.join(_FEATURES)}"
    if isinstance(policy, Agent):
        interface = policy.interface
        if _FEATURES.get(interface.env_id or "") == interface.features:
            return str(interface.env_id), interface.n_actions
        for env_id in (SEARCH_ENV, GATED_ENV):  # a subclass may have an id of its own
            if interface.features == _FEATURES[env_id] and (env_id == SEARCH_ENV or policy.kind == "gated"):
                return env_id, interface.n_actions
        raise InputError(f"this agent was trained on {interface.env_id}, and does not fit: {needs}")
    shape, n_slots = spaces_of(policy) or ((len(OPERATIONS) * len(FEATURES),), len(OPERATIONS))
    for env_id, features in _FEATURES.items():
        if shape == (n_slots * len(features),):
            return env_id, n_slots
    raise InputError(f"this model takes observations of shape {shape} and has {n_slots} actions; {needs}")


def decider(policy: Any) -> Decider | None:
    """None for a policy that cannot run the search, and plays one episode of its env instead."""
    if policy is None:
        return Decider()
    env_id, n_slots = env_of(policy)
    is_gated = isinstance(policy, Agent) and policy.kind == "gated"
    if n_slots > len(OPERATIONS) if env_id == SEARCH_ENV else is_gated and n_slots < 3:
        raise InputError(f"this agent has {n_slots} actions, and does not fit {env_id}")
    if env_id == SEARCH_ENV:
        return Decider(None, n_slots, as_policy(policy, (n_slots * len(FEATURES),), n_slots))
    return Decider(policy.network, n_slots) if is_gated else None
