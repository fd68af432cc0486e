"""Clustering events with an agent that imitates the kt family."""

from itertools import pairwise
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.errors import InputError, real_number
from clustergym.core.files import PathLike
from clustergym.envs.jets.kt.kernel import FEATURES
from clustergym.envs.rollout import Tally, play
from clustergym.jets.algorithms.cluster import in_shares
from clustergym.jets.events import Events
from clustergym.jets.inputs import convert
from clustergym.jets.results import JetBatch, Jets, blank_history, gather, record_jets


def played_jets(
    env: Any, policy: Any, events: Events, seed: int, min_pt: float = 0.0, n_jobs: int = 1
) -> tuple[JetBatch, list[Tally]]:
    """An episode on each event. All have the same seed, so an event's jets do not depend on its batch."""
    owners = np.empty(len(events.momenta), np.int32)
    history = blank_history(len(owners))
    tallies = []

    def work(offsets: np.ndarray) -> None:
        own = env.sibling()
        for start, end in pairwise(offsets):
            tallies.append(play(own, policy, seed, event=events.momenta[start:end]))
            record_jets(own.jets(), start, owners, history)

    in_shares(events, work, n_jobs)
    return gather(events, owners, min_pt, history), tallies


def find_jets(
    events: Any,
    agent: Agent | PathLike = "AntiKtCluster-v0",
    radius: float = 0.4,
    *,
    min_pt: float = 0.0,
    seed: int = 0,
    n_jobs: int = 1,
    **reading: Any,
) -> Jets | JetBatch:
    """As `cluster_jets`, but an agent makes every decision, compiled and uncorrected.

    Args:
        events: anything that `as_events` takes. One event gives `Jets`, and many give a `JetBatch`.
        agent: "KtCluster-v0", "AntiKtCluster-v0" or "CambridgeCluster-v0" for a shipped agent, or a file.
        seed: fixes which end of each closest pair the agent is shown.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        The jets of at least `min_pt`, by falling pT.

    Example:
        find_jets(sample_events("qcd"), "KtCluster-v0", min_pt=20).pt
    """
    loaded = agent if isinstance(agent, Agent) else Agent.load(agent)
    if loaded.interface.features != FEATURES:
        raise InputError(f"this agent was trained on {loaded.interface.env_id}, not to imitate the kt family")
    batch, single = convert(events, **reading)
    trained_on = loaded.origin.get("env_options", {})
    rule = {name: trained_on[name] for name in ("algorithm", "power") if name in trained_on}
    env = loaded.make_env(events=np.empty((0, 4)), radius=radius, **rule)
    jets = played_jets(env, loaded.network, batch, seed, real_number("min_pt", min_pt, 0), n_jobs)[0]
    return jets[0] if single else jets
