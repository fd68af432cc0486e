"""Playing a whole episode inside one compiled loop, on the env's own kernel."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import record
from clustergym.core.compiled.intrinsics import call_step, kernel_address
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.compiled.network import Network, choose, pack, workspace
from clustergym.core.compiled.rng import random_below, stream
from clustergym.core.errors import InputError
from clustergym.envs.base import SlotEnv
from clustergym.envs.slots import open_slots

_NETWORK, _EXPERT, _SHORTCUT, _SLOT_ZERO, _RANDOM = range(5)
RULES = {"expert": _EXPERT, "shortcut": _SHORTCUT, "slot zero": _SLOT_ZERO, "random": _RANDOM}
_NO_NETWORK = pack("flat", False, [(np.zeros((1, 1)), np.zeros(1))])
_STEPS_PER_CALL = 100_000
_MAX_STAGES = 256

_COUNTS = record(rng=np.uint64, reward=np.float64, hard=np.int64, hard_agreed=np.int64, dummies=np.int64)


@dataclass(frozen=True)
class Tally:
    """How an episode's decisions compare with the classic rule's. Ties count as agreement.

    Attributes:
        decisions: how many were made in each stage, such as each level of Louvain.
        agreed: how many of those the rule would make too.
        hard: the decisions on which the family's rule of thumb is wrong.
        hard_agreed: how many of those the rule would make too.
        dummies: how often a dummy was picked.
        reward: the episode's return.
    """

    decisions: np.ndarray
    agreed: np.ndarray
    hard: int
    hard_agreed: int
    dummies: int
    reward: float


class Player(NamedTuple):
    """What `play_on` needs: the address of an env's step, a policy, and room to work and count in."""

    step: int
    rule: int
    network: Network
    work: np.ndarray
    by_stage: np.ndarray
    counters: np.ndarray


def new_player(step_kernel: Any, policy: Network | str, n_slots: int, seed: int | None = 0) -> Player:
    rule, network = (RULES[policy], _NO_NETWORK) if isinstance(policy, str) else (_NETWORK, policy)
    by_stage, counters = np.zeros((2, _MAX_STAGES), np.int64), np.zeros(1, _COUNTS)
    counters["rng"] = ~stream(seed)
    return Player(kernel_address(step_kernel), rule, network, workspace(network, n_slots), by_stage, counters)


@lean_kernel
def play_on(player: Player, state: np.ndarray, observation: np.ndarray) -> bool:
    """Take a bounded number of steps, so that Ctrl-C is heard. True once the episode is over."""
    step, rule, network, work, by_stage, counters = player
    slots, counts = open_slots(state), counters[0]
    head = slots.head
    for _ in range(_STEPS_PER_CALL):
        if head.terminated:
            break
        action = 0
        if rule == _NETWORK:
            action = choose(network, observation, len(slots.target), np.int64(head.n_shown), work)
        elif rule == _EXPERT:
            action = head.expert
        elif rule == _SHORTCUT:
            action = head.shortcut
        elif rule == _RANDOM:
            action = random_below(counts, head.n_shown)
        agreed = np.int64((head.best >> np.uint64(action)) & np.uint64(1))
        hard = 1 - np.int64((head.best >> np.uint64(head.shortcut)) & np.uint64(1))
        by_stage[0, head.stage] += 1
        by_stage[1, head.stage] += agreed
        counts.hard += hard
        counts.hard_agreed += hard * agreed
        counts.dummies += action >= head.n_shown
        counts.reward += call_step(step, state, action, observation)[0]
    return head.terminated


def _check_playable(env: SlotEnv, policy: Network | str) -> None:
    if not (isinstance(env, SlotEnv) and env.steps_in_kernel()):
        raise InputError(
            f"play runs an unwrapped clustergym env's own kernel, and would pass over {type(env).__name__}'s "
            "methods: pass env.unwrapped, or step the env with agent.predict"
        )
    if isinstance(policy, Network):
        if policy.made_for is not None:
            policy.made_for.check_fits(env, policy.takes_any_slot_count)
    elif not (isinstance(policy, str) and policy in RULES):
        given = repr(policy) if isinstance(policy, str) else type(policy).__name__
        raise InputError(f"the policy must be an agent's .network or one of {list(RULES)}, not {given}")


def play(env: SlotEnv, policy: Network | str, seed: int | None = 0, **options: Any) -> Tally:
    """Reset an env, and play the whole episode in one compiled loop.

    Args:
        env: an unwrapped clustergym env. It is left at the episode's end, for `outcome()` and the like.
        policy: the `network` of an agent trained on that env; or "expert" for the classic rule, "shortcut"
            for the family's rule of thumb, "slot zero" or "random".
        seed: for `reset`, and for the random policy.
        **options: for `reset`, such as `graph=`.

    Returns:
        The return, and how the decisions compare with the classic rule's.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("LouvainCluster-v0")
        >>> tally = play(env, "expert", graph=1 - np.eye(4))
        >>> tally.dummies, env.outcome()["communities"]
        (0, 1)
    """
    _check_playable(env, policy)
    observation, _ = env.reset(seed=seed, options=options)
    player = new_player(env.step_kernel, policy, env.n_slots, seed)
    while not play_on(player, env.state, observation):
        pass
    decisions, agreed = player.by_stage[:, : len(np.trim_zeros(player.by_stage[0], "b"))]
    _, reward, hard, hard_agreed, dummies = player.counters[0].item()
    return Tally(decisions, agreed, hard, hard_agreed, dummies, reward)
