"""Taking the pile-up out of a user's jets with a JetMass-v0 agent, compiled."""

from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.compiled.intrinsics import call_step
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.envs.jets.jet_mass.features import FEATURES
from clustergym.envs.jets.jet_mass.kernel import FIRST_MERGE, step
from clustergym.envs.jets.jet_mass.state import begin, blank_grooming, open_grooming
from clustergym.envs.rollout import Player, new_player, play_on
from clustergym.envs.slots import MAX_SLOTS, START, fresh_slots, open_slots
from clustergym.jets.algorithms.cluster import in_shares
from clustergym.jets.engine.recombination import NO_JET, checked_radius, fill_owners
from clustergym.jets.events import Events
from clustergym.jets.inputs import convert
from clustergym.jets.pileup.large_jets import (
    MAX_RAPIDITY,
    MIN_PT,
    RADIUS,
    are_bare_jets,
    given_levels,
    groomed_batch,
    large_jets,
)


@lean_kernel
def _groom(
    state: np.ndarray,
    jets: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    no_truth: np.ndarray,
    player: Player,
    observation: np.ndarray,
    owners: np.ndarray,
) -> None:
    slots, (momenta, offsets, rho, threshold) = open_slots(state), jets
    for jet in range(len(offsets) - 1):
        start, end = offsets[jet], offsets[jet + 1]
        begin(slots.dynamics, momenta[start:end], no_truth[start:end], rho[jet], threshold[jet])
        slots.head.rng = 0
        call_step(player.step, state, np.int64(START), observation)
        while not play_on(player, state, observation):
            pass
        fill_owners(open_grooming(slots.dynamics).engine, np.bool_(True), np.bool_(False), owners[start:end])


def kept_by(agent: Agent, jets: Events, n_jobs: int = 1) -> np.ndarray:
    """For each particle of these `large_jets`, whether the agent keeps it."""
    n_slots, n_inputs = agent.interface.n_actions, agent.interface.n_inputs
    if agent.interface.features != FEATURES or not FIRST_MERGE < n_slots <= MAX_SLOTS:
        raise InputError(f"this agent was trained on {agent.interface.env_id}, not on JetMass-v0")
    owners, no_truth = np.empty(len(jets.momenta), np.int32), np.zeros(len(jets.momenta), bool)

    def work(offsets: np.ndarray) -> None:
        largest = int(np.diff(offsets).max(initial=0))
        blank = blank_grooming(largest, n_slots, RADIUS)  # only the expert reads R
        start, dynamics = fresh_slots(n_slots, (0.0, 0.0), len(blank))
        state = np.zeros(dynamics.stop, np.uint64)
        state[: len(start)], state[dynamics] = start, blank
        first = np.searchsorted(jets.offsets, offsets[0])
        rho, threshold = (np.array(jets.per_event[name][first:], float) for name in ("rho", "threshold"))
        player, observation = new_player(step, agent.network, n_slots), np.empty(n_inputs, np.float32)
        _groom(state, (jets.momenta, offsets, rho, threshold), no_truth, player, observation, owners)

    in_shares(jets, work, n_jobs)
    return owners != NO_JET


def groom_jets(
    events: Any,
    agent: Agent | PathLike = "JetMass-v0",
    radius: float = RADIUS,
    *,
    min_pt: float = MIN_PT,
    max_rapidity: float = MAX_RAPIDITY,
    rho: Any = None,
    threshold: Any = None,
    n_jobs: int = 1,
    **reading: Any,
) -> Any:
    """Find anti-kt jets, and let an agent drop their pile-up. One event gives `Jets`, many a `JetBatch`.

    Args:
        events: anything that `as_events` takes. Pile-up is measured on them, so they must be whole events
            unless `rho` is given.
        agent: a file from `clustergym train JetMass-v0`; by default the shipped agent.
        min_pt: leave out jets that are softer before grooming, in GeV.
        max_rapidity: pile-up is measured within this, so the particles must reach as far.
        rho: the pile-up's pT per area in GeV, as one number or one for each event.
        threshold: with `rho`, SoftKiller's cut in GeV; by default the usual one at that `rho`.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `collection`.

    Example:
        groom_jets(constituents, rho=35.0).mass
    """
    loaded = agent if isinstance(agent, Agent) else Agent.load(agent)
    batch, single = convert(events, **reading)
    levels = None if rho is None and threshold is None else given_levels(len(batch), rho, threshold)
    jets = large_jets(batch, checked_radius(radius), min_pt, max_rapidity, n_jobs, levels)
    if levels is None and are_bare_jets(batch, jets, radius):
        raise InputError(
            "these are jets' constituents with no event around them, so the pile-up cannot be measured; "
            "give whole events, or its pT per area as rho= (--rho)"
        )
    groomed = groomed_batch(batch, jets, kept_by(loaded, jets, n_jobs))
    return groomed[0] if single else groomed
