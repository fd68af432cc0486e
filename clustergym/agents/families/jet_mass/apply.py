"""Taking the pile-up out of a user's jets with an agent, compiled."""

from typing import Any, overload

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.compiled.intrinsics import call_step, kernel_address
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.envs.jets.jet_mass.features import FEATURES
from clustergym.envs.jets.jet_mass.kernel import DROP_SLOT, FIRST_MERGE, LEVELS, load, step
from clustergym.envs.jets.jet_mass.state import blank_grooming, open_grooming
from clustergym.envs.jets.jet_mass.tracks import FEATURES as TRACK_FEATURES
from clustergym.envs.jets.jet_mass.tracks import load_tracked, step_tracked
from clustergym.envs.orders import MOST_WORDS, OWN
from clustergym.envs.rollout import Player, new_player, play_on
from clustergym.envs.slots import MAX_SLOTS, START, fresh_slots, open_slots
from clustergym.jets.algorithms.cluster import in_shares
from clustergym.jets.engine.recombination import NO_JET, checked_radius, fill_owners
from clustergym.jets.events import OTHER, Events
from clustergym.jets.inputs import convert
from clustergym.jets.pileup.large_jets import (
    MAX_RAPIDITY,
    MIN_PT,
    RADIUS,
    USUAL_ACTIVITY,
    are_bare_jets,
    given_levels,
    groomed_batch,
    large_jets,
    track_activity,
)
from clustergym.jets.pileup.tracks import vertices
from clustergym.jets.results import JetBatch, Jets

#: No underlying event reaches this, in GeV per area.
_EVIDENT_RHO = 12.0
#: By an agent's features: its env's kernels, and the fewest slots that they take.
_KERNELS = {
    FEATURES: (load, step, FIRST_MERGE + 1),
    TRACK_FEATURES: (load_tracked, step_tracked, DROP_SLOT + 1),
}


@lean_kernel
def _groom(
    state: np.ndarray,
    loader: int,
    orders: np.ndarray,
    offsets: np.ndarray,
    player: Player,
    scratch: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
) -> None:
    slots, (observation, owners) = open_slots(state), scratch
    for jet in range(len(orders)):
        call_step(loader, state, np.int64(orders[jet].ctypes.data), observation)
        slots.head.rng = 0
        call_step(player.step, state, np.int64(START), observation)
        while not play_on(player, state, observation):
            pass
        groomed = open_grooming(slots.dynamics)
        fill_owners(groomed.engine, np.bool_(True), np.bool_(False), owners)
        for row in range(offsets[jet + 1] - offsets[jet]):
            weights[offsets[jet] + row] = groomed.weight[row] if owners[row] != NO_JET else 0.0


def uses_tracks(agent: Agent) -> bool:
    return agent.interface.features == TRACK_FEATURES


def weights_by(agent: Agent, jets: Events, n_jobs: int = 1) -> np.ndarray:
    """The agent's weight for each particle of these `large_jets`. JetMass-v0's are 0 or 1."""
    n_slots, n_inputs = agent.interface.n_actions, agent.interface.n_inputs
    loader, stepper, least_slots = _KERNELS.get(agent.interface.features, (None, None, MAX_SLOTS + 1))
    if not least_slots <= n_slots <= MAX_SLOTS:
        raise InputError(
            f"this agent was trained on {agent.interface.env_id}, not on JetMass-v0 or JetMassTracks-v0"
        )
    weights, no_truth = np.empty(len(jets.momenta)), np.zeros(len(jets.momenta), bool)
    # With no blank in an order, one arena serves for all jets.
    orders = np.zeros((len(jets), MOST_WORDS), np.int64)
    columns = jets.momenta, no_truth, vertices(jets) if uses_tracks(agent) else no_truth
    addresses = [column.ctypes.data + column.strides[0] * jets.offsets[:-1] for column in columns]
    levels = [
        np.array(jets.per_event[name], float).view(np.int64) for name in LEVELS[: 2 + uses_tracks(agent)]
    ]
    orders[:, OWN : OWN + 4 + len(levels)] = np.column_stack([jets.counts, *addresses, *levels])

    def work(offsets: np.ndarray) -> None:
        largest, first = int(np.diff(offsets).max(initial=0)), np.searchsorted(jets.offsets, offsets[0])
        blank = blank_grooming(largest, n_slots, RADIUS)  # only the expert reads R
        start, dynamics = fresh_slots(n_slots, (0.0, 0.0), len(blank))
        state = np.zeros(dynamics.stop, np.uint64)
        state[: len(start)], state[dynamics] = start, blank
        player, own = new_player(stepper, agent.network, n_slots), orders[first : first + len(offsets) - 1]
        scratch = np.empty(n_inputs, np.float32), np.empty(largest, np.int32)
        _groom(state, kernel_address(loader), own, offsets, player, scratch, weights)

    in_shares(jets, work, n_jobs)
    return weights


def _add_tracks(events: Events, jets: Events, are_whole: bool) -> None:
    """Give the `large_jets` of these events what the agent of JetMassTracks-v0 reads."""
    vertex, event = vertices(events), jets.per_event["event"]
    if len(jets) and np.median(jets.per_event["rho"]) > _EVIDENT_RHO and OTHER not in vertex:
        raise InputError(
            "these events have pile-up but no track from another vertex, so its amount would be misjudged; "
            'leave those tracks in, with the vertex -1, or use agent="JetMass-v0" (--agent JetMass-v0)'
        )
    jets.per_particle["vertex"] = vertex[jets.per_particle["row"]]
    jets.per_event["activity"] = (
        track_activity(events)[event] if are_whole else np.full(len(jets), USUAL_ACTIVITY)
    )


_Groomer = Agent | PathLike | None


@overload
def groom_jets(
    events: Events | PathLike, agent: _Groomer = ..., radius: float = ..., **options: Any
) -> JetBatch: ...
@overload
def groom_jets(
    events: np.ndarray[tuple[int, int], Any], agent: _Groomer = ..., radius: float = ..., **options: Any
) -> Jets: ...
@overload
def groom_jets(
    events: object, agent: _Groomer = ..., radius: float = ..., **options: Any
) -> Jets | JetBatch: ...
def groom_jets(
    events: Any,
    agent: _Groomer = None,
    radius: float = RADIUS,
    *,
    min_pt: float = MIN_PT,
    max_rapidity: float = MAX_RAPIDITY,
    rho: Any = None,
    threshold: Any = None,
    n_jobs: int = 1,
    **reading: Any,
) -> Jets | JetBatch:
    """Find anti-kt jets, and let an agent take their pile-up out.

    Args:
        events: anything that `as_events` takes. Pile-up is measured on them, so they must be whole events
            unless `rho` is given.
        agent: a file from `clustergym train`, or an env's id for its shipped agent. The default is
            "JetMassTracks-v0" if the events have `per_particle["vertex"]`, and else "JetMass-v0".
        radius: of the jets.
        min_pt: leave out jets that are softer before grooming, in GeV.
        max_rapidity: pile-up is measured within this, so the particles must reach as far.
        rho: the pile-up's pT per area in GeV, as one number or one for each event.
        threshold: with `rho`, SoftKiller's cut in GeV; by default the usual one at that `rho`.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `collection`.

    Returns:
        `Jets` for one event, and a `JetBatch` for many. Their constituents are scaled by the agent's weights,
        which a batch has in `events.per_particle["groom_weight"]`. `original` has the whole jets.

    Example:
        groom_jets(constituents, rho=35.0).mass
    """
    batch, single = convert(events, **reading)
    if agent is None:
        agent = "JetMassTracks-v0" if "vertex" in batch.per_particle else "JetMass-v0"
    loaded = agent if isinstance(agent, Agent) else Agent.load(agent)
    levels = None if rho is None and threshold is None else given_levels(len(batch), rho, threshold)
    jets = large_jets(batch, checked_radius(radius), min_pt, max_rapidity, n_jobs, levels)
    if levels is None and are_bare_jets(batch, jets, radius):
        raise InputError(
            "these are jets' constituents with no event around them, so the pile-up cannot be measured; "
            "give whole events, or its pT per area as rho= (--rho)"
        )
    if uses_tracks(loaded):
        _add_tracks(batch, jets, levels is None)
    groomed = groomed_batch(batch, jets, weights_by(loaded, jets, n_jobs))
    return groomed[0] if single else groomed
