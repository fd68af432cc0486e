"""Many envs of any family, stepped in one compiled call."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from clustergym.core.compiled.intrinsics import arena_at, call_step, kernel_address
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError, whole_number
from clustergym.envs.base import SlotEnv
from clustergym.envs.registry import ENTRY_POINTS
from clustergym.envs.slots import open_slots

_MOST_POOLED_WORDS = 2**15


@lean_kernel
def _step_all(
    step: int,
    arenas: np.ndarray,
    actions: np.ndarray,
    n_slots: int,
    observations: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
) -> bool:
    """False, and nothing stepped, if an action is out of range."""
    for action in actions:
        if not 0 <= action < n_slots:
            return False
    for env in range(len(actions)):
        state = arena_at(arenas[env, 0], arenas[env, 1])
        rewards[env], terminated[env] = call_step(step, state, actions[env], observations[env])
    return True


@lean_kernel
def _mask_all(arenas: np.ndarray, masks: np.ndarray) -> None:
    for env in range(len(masks)):
        n_shown = open_slots(arena_at(arenas[env, 0], arenas[env, 1])).head.n_shown
        for slot in range(masks.shape[1]):
            masks[env, slot] = slot < n_shown


def __getattr__(env_id: str) -> Callable[..., "SlotVectorEnv"]:
    """Each id's vector entry point. A spec must name it in text to be written as JSON."""
    if env_id not in ENTRY_POINTS:
        raise AttributeError(f"module {__name__!r} has no attribute {env_id!r}")
    return functools.partial(SlotVectorEnv, load_env_creator(ENTRY_POINTS[env_id]))


class SlotVectorEnv(gym.vector.VectorEnv):
    """What `gym.make_vec` gives: envs that share one compiled call a step. Env `i` is seeded with `seed + i`.

    Args:
        make: makes one unwrapped clustergym env from `options`.
        num_envs: how many envs.
        autoreset_mode: Gymnasium's "NextStep", or "SameStep" with `final_obs` and `final_info` in the infos.
        **options: the env's arguments.

    Example:
        >>> envs = gym.make_vec("LouvainCluster-v0", 3)
        >>> observations, _ = envs.reset(seed=0)
        >>> envs.step(envs.expert_action())[1]
        array([1., 1., 1.])
    """

    def __init__(
        self,
        make: Callable[..., Any],
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        if self.autoreset_mode == AutoresetMode.DISABLED:
            raise InputError('autoreset_mode must be "NextStep" or "SameStep"')
        first: SlotEnv = make(**options)
        if not first.steps_in_kernel():
            raise InputError(f"{type(first).__name__} overrides a method: use gym.vector.SyncVectorEnv")
        self._envs = [first, *(first.sibling() for _ in range(num_envs - 1))]
        self.metadata = first.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode, self.features = first.render_mode, first.features
        self.single_observation_space = first.observation_space
        self.single_action_space = first.action_space
        self.observation_space = batch_space(first.observation_space, num_envs)
        self.action_space = batch_space(first.action_space, num_envs)
        self._observations: np.ndarray | None = None
        self._handed_out: np.ndarray | None = None
        self._ended: list[int] = []
        self._moves_seen = -1

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes, _moves_seen=-1)

    @property
    def envs(self) -> list[SlotEnv]:
        """The scalar envs, for looking at: `envs[i].partition()`."""
        # Once a step, since an env that is then reset by hand has a later observation.
        if self._observations is not None and self._observations is not self._handed_out:
            self._handed_out = self._observations
            for env, observation in zip(self._envs, self._observations, strict=True):
                env.last_observation = observation
        return self._envs

    def _locate_arenas(self) -> None:
        self._located = [env.state for env in self._envs]  # keeps the memory alive
        self._arenas = np.array([(state.ctypes.data, len(state)) for state in self._located], np.int64)
        self._moves_seen = self._envs[0].arenas_moved[0]

    def _current_arenas(self) -> np.ndarray:
        if self._observations is None:
            raise gym.error.ResetNeeded("call reset() first")
        if self._moves_seen != self._envs[0].arenas_moved[0]:
            self._locate_arenas()
        return self._arenas

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seeds: Sequence[int | None]
        if isinstance(seed, Sequence):
            seeds = seed
        else:
            super().reset(seed=seed)
            seeds = [None] * self.num_envs if seed is None else range(seed, seed + self.num_envs)
        if len(seeds) != self.num_envs:
            raise InputError(f"{len(seeds)} seeds were given for {self.num_envs} envs")
        each = options if isinstance(options, list) else [options] * self.num_envs
        self._ended = []
        self._observations = np.stack(
            [self._envs[index].reset(seed=seed, options=each[index])[0] for index, seed in enumerate(seeds)]
        )
        self._pool_arenas()
        return self._observations, {}

    def _pool_arenas(self) -> None:
        """Move small arenas into one allocation: it gets huge pages, so hopping between envs is cheaper."""
        size = max(len(env.state) for env in self._envs)
        if size <= _MOST_POOLED_WORDS:
            for env, memory in zip(self._envs, np.zeros((self.num_envs, size), np.uint64), strict=True):
                memory[: len(env.state)] = env.state
                env.state = memory
        self._locate_arenas()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        arenas, first, actions = self._current_arenas(), self._envs[0], np.asarray(actions)
        observations = np.empty((self.num_envs, first.n_slots * len(self.features)), np.float32)
        rewards, terminated = np.empty(self.num_envs), np.empty(self.num_envs, bool)
        if not (
            actions.shape == (self.num_envs,)
            and actions.dtype.kind in "iu"
            and _step_all(
                kernel_address(first.step_kernel),
                arenas,
                actions.astype(np.int64),
                first.n_slots,
                observations,
                rewards,
                terminated,
            )
        ):
            raise InputError(
                f"expected {self.num_envs} whole numbers from 0 to {first.n_slots - 1}: {actions!r}"
            )
        self._observations = observations
        infos = self._autoreset(observations, rewards, terminated)
        return observations, rewards, terminated, np.zeros(self.num_envs, bool), infos

    def _autoreset(
        self, observations: np.ndarray, rewards: np.ndarray, terminated: np.ndarray
    ) -> dict[str, Any]:
        for index in self._ended:
            observations[index], rewards[index], terminated[index] = self._envs[index].reset()[0], 0.0, False
        self._ended = terminated.nonzero()[0].tolist()
        outcomes = [self._envs[index].outcome() for index in self._ended]
        infos: dict[str, Any] = {}
        for name in outcomes[0] if outcomes else ():
            values = np.array([outcome[name] for outcome in outcomes])
            infos[name], infos[f"_{name}"] = np.zeros(self.num_envs, values.dtype), terminated.copy()
            infos[name][terminated] = values
        if self.autoreset_mode == AutoresetMode.NEXT_STEP or not outcomes:
            return infos
        last = np.full(self.num_envs, None)
        for index in self._ended:
            last[index], observations[index] = observations[index].copy(), self._envs[index].reset()[0]
        self._ended = []
        return {
            "final_obs": last,
            "_final_obs": terminated.copy(),
            "final_info": infos,
            "_final_info": terminated.copy(),
        }

    def expert_action(self) -> np.ndarray:
        """The classic rule's choice in each env."""
        return np.array([env.expert_action() for env in self._envs])

    def action_masks(self) -> np.ndarray:
        """True for the slots that are not dummies, a row per env."""
        masks = np.empty((self.num_envs, self._envs[0].n_slots), bool)
        _mask_all(self._current_arenas(), masks)
        return masks

    def render(self) -> tuple[Any, ...]:
        return tuple(env.render() for env in self.envs)

    def close_extras(self, **_: Any) -> None:
        for env in self._envs:
            env.close()
