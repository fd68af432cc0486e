"""Many envs of any family, stepped in one compiled call."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from clustergym.core.compiled.intrinsics import kernel_address
from clustergym.core.errors import InputError, whole_number
from clustergym.core.running.jobs import worker_count
from clustergym.envs.base import SlotEnv
from clustergym.envs.orders import MOST_WORDS
from clustergym.envs.slots import MAX_SLOTS
from clustergym.envs.stepping import SKIP, Crew, are_slots, read_experts, read_masks

Infos = dict[str, Any]
_MOST_POOLED_WORDS = 2**15
_PLAIN = frozenset({bool, int, float})


def __getattr__(env_id: str) -> Callable[..., gym.vector.VectorEnv]:
    """Each id's vector entry point. A spec must name it in text to be written as JSON."""
    if env_id not in gym.registry:
        raise AttributeError(f"module {__name__!r} has no attribute {env_id!r}")
    return functools.partial(_make_vector, env_id)


def _make_vector(
    env_id: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    *,
    n_jobs: int = 1,
    max_episode_steps: int | None = None,
    mask_in_info: bool = False,
    **options: Any,
) -> gym.vector.VectorEnv:
    """A user's family that steps in Python gets Gymnasium's own vector env."""
    entry_point: Any = gym.spec(env_id).entry_point
    first = (entry_point if callable(entry_point) else load_env_creator(entry_point))(**options)
    if isinstance(first, SlotEnv) and first.steps_in_kernel():
        own: Infos = {"n_jobs": n_jobs, "max_episode_steps": max_episode_steps, "mask_in_info": mask_in_info}
        return SlotVectorEnv(lambda: first, num_envs, autoreset_mode, **own)
    first.close()
    if n_jobs != 1 or mask_in_info:
        raise InputError(f"{env_id} steps in Python, so it takes neither n_jobs nor mask_in_info")
    make = functools.partial(gym.make, env_id, max_episode_steps=max_episode_steps, **options)
    return gym.vector.SyncVectorEnv([make] * num_envs, autoreset_mode=autoreset_mode)


class SlotVectorEnv(gym.vector.VectorEnv):
    """What `gym.make_vec` gives: envs that share one compiled call a step. Env `i` is seeded with `seed + i`.

    Args:
        make: makes one unwrapped clustergym env from `options`.
        num_envs: how many envs.
        autoreset_mode: Gymnasium's "NextStep"; "SameStep", with `final_obs` and `final_info` in the infos;
            or "Disabled", where you call `reset(options={"reset_mask": ended})`.
        n_jobs: how many threads step the envs, or -1 for every core. It does not change the results.
        max_episode_steps: episodes are truncated at this length.
        mask_in_info: whether the infos hold `action_mask`, as int8, which a space's `sample` takes.
        **options: the env's arguments.

    Example:
        >>> envs = gym.make_vec("KtCluster-v0", 3, n_jobs=2)
        >>> observations, _ = envs.reset(seed=0)
        >>> envs.step(envs.expert_action())[1]
        array([1., 1., 1.])
    """

    def __init__(
        self,
        make: Callable[..., Any],
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        n_jobs: int = 1,
        max_episode_steps: int | None = None,
        mask_in_info: bool = False,
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.autoreset_mode, self.mask_in_info = AutoresetMode(autoreset_mode), mask_in_info
        unlimited = max_episode_steps in (None, -1)  # as in `gym.make`
        self._limit = 0 if unlimited else whole_number("max_episode_steps", max_episode_steps, 1)
        self._crew = Crew(min(worker_count(n_jobs), num_envs))
        first: SlotEnv = make(**options)
        if not first.steps_in_kernel():
            raise InputError(f"{type(first).__name__} overrides a method: use gym.vector.SyncVectorEnv")
        self._envs = [first, *(first.sibling() for _ in range(num_envs - 1))]
        self._resets_in_kernel = first.inherits("reset", "_begin") and first.render_mode != "human"
        self._expert_in_kernel = first.inherits("expert_action")
        self.metadata = first.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode, self.features = first.render_mode, first.features
        self.single_observation_space = first.observation_space
        self.single_action_space = first.action_space
        self.observation_space = batch_space(first.observation_space, num_envs)
        self.action_space = batch_space(first.action_space, num_envs)
        self._shape = (num_envs, first.n_slots * len(self.features))
        self._observations: np.ndarray | None = None
        self._handed_out: np.ndarray | None = None
        self._ended: list[int] = []
        self._lengths = np.zeros(num_envs, int)  # of the episodes, if there is a limit
        self._orders = np.zeros((num_envs, MOST_WORDS), np.uint64)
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
        self._first_order, self._moves_seen = self._orders.ctypes.data, self._envs[0].arenas_moved[0]

    def _current_arenas(self) -> np.ndarray:
        if self._observations is None:
            raise gym.error.ResetNeeded("call reset() first")
        if self._moves_seen != self._envs[0].arenas_moved[0]:
            self._locate_arenas()
        return self._arenas

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, Infos]:
        """Reset every env, or those for which `options["reset_mask"]` is true."""
        seeds: Sequence[int | None]
        if isinstance(seed, Sequence):
            seeds = seed
        else:
            super().reset(seed=seed)
            seeds = [None] * self.num_envs if seed is None else range(seed, seed + self.num_envs)
        if len(seeds) != self.num_envs:
            raise InputError(f"{len(seeds)} seeds were given for {self.num_envs} envs")
        chosen = np.ones(self.num_envs, bool)
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.dtype != bool or chosen.shape != (self.num_envs,):
                raise InputError(
                    f"reset_mask must hold a bool for each of the {self.num_envs} envs: {chosen!r}"
                )
        each = options if isinstance(options, list) else [options] * self.num_envs
        observations = np.empty(self._shape, np.float32) if chosen.all() else self._latest_observations()
        infos: Infos = {}
        for index in chosen.nonzero()[0].tolist():
            observations[index], info = self._envs[index].reset(seed=seeds[index], options=each[index])
            self._add_info(infos, info, index)
        self._ended = [index for index in self._ended if not chosen[index]]
        self._lengths[chosen], self._observations = 0, observations
        if chosen.all():
            self._pool_arenas()
        return observations, self._with_masks(infos)

    def _latest_observations(self) -> np.ndarray:
        if self._observations is None:
            raise gym.error.ResetNeeded("reset every env once before using reset_mask")
        if self._observations is self._handed_out:
            return np.stack([env.last_observation for env in self._envs])
        return self._observations.copy()

    def _pool_arenas(self) -> None:
        """Move small arenas into one allocation: it gets huge pages, so hopping between envs is cheaper."""
        size = max(len(env.state) for env in self._envs)
        if size <= _MOST_POOLED_WORDS:
            for env, memory in zip(self._envs, np.zeros((self.num_envs, size), np.uint64), strict=True):
                memory[: len(env.state)] = env.state
                env.state = memory
        self._locate_arenas()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Infos]:
        self._current_arenas()
        given, n_slots = np.asarray(actions), self._envs[0].n_slots
        is_whole = given.shape == (self.num_envs,) and given.dtype.kind in "iu"
        if not (is_whole and are_slots(commands := given.astype(np.int64), n_slots)):
            raise InputError(f"expected {self.num_envs} whole numbers from 0 to {n_slots - 1}: {given!r}")
        if self._ended and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(
                f'envs {self._ended} have ended: call reset(options={{"reset_mask": ...}})'
            )
        observations, rewards = np.empty(self._shape, np.float32), np.zeros(self.num_envs)
        terminated, truncated = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        if self._limit:
            self._lengths += 1
        infos = self._run(commands, observations, rewards, terminated)
        self._observations, ended = observations, terminated
        self._ended = terminated.nonzero()[0].tolist()
        outcomes = self._outcomes(terminated) if self._ended else {}
        if self._limit:
            truncated = self._lengths >= self._limit
            ended = terminated | truncated
            self._ended = ended.nonzero()[0].tolist()
        if self._ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            last = np.full(self.num_envs, None)
            for index in self._ended:
                last[index] = observations[index].copy()
            infos = self._run(np.full(self.num_envs, SKIP), observations, rewards, terminated)
            infos |= {"final_obs": last, "_final_obs": ended.copy()}
            infos |= {"final_info": outcomes, "_final_info": ended.copy()}
        elif infos:  # of new episodes, whose keys the outcomes may share
            for index in terminated.nonzero()[0].tolist():
                self._add_info(infos, self._envs[index].outcome(), index)
        else:
            infos = outcomes
        return observations, rewards, terminated, truncated, self._with_masks(infos)

    def _run(self, commands: np.ndarray, observations: np.ndarray, *results: np.ndarray) -> Infos:
        """Reset the envs that have ended, and carry out the others' commands. Return the resets' infos."""
        first, infos = self._envs[0], Infos()
        step = kernel_address(first.step_kernel)
        load = kernel_address(first.load_kernel) if self._resets_in_kernel else 0
        try:
            for index in self._ended:
                commands[index] = self._restart(index, observations, infos)
        except BaseException:  # no env steps, but none is left with half a reset
            commands[commands < MAX_SLOTS] = SKIP
            raise
        finally:
            self._crew.run(step, load, self._arenas, commands, observations, *results)
        self._ended = []
        return infos

    def _restart(self, index: int, observations: np.ndarray, infos: Infos) -> int:
        """Python's part of an autoreset. Return the command that completes it."""
        env, command, self._lengths[index] = self._envs[index], SKIP, 0
        if self._resets_in_kernel:
            order = env.next_order()
            self._orders[index, : len(order)] = order
            command = self._first_order + index * self._orders.strides[0]
        else:
            observations[index], info = env.reset()
            self._add_info(infos, info, index)
        if env.state is not self._located[index]:
            self._located[index], self._arenas[index] = env.state, (env.state.ctypes.data, len(env.state))
            self._moves_seen = env.arenas_moved[0]
        return command

    def _outcomes(self, terminated: np.ndarray) -> Infos:
        """As `_add_info` would gather them, in a fraction of its time."""
        outcomes, infos = [self._envs[index].outcome() for index in self._ended], Infos()
        names = outcomes[0].keys()
        if not all(each.keys() == names and _PLAIN.issuperset(map(type, each.values())) for each in outcomes):
            for index, outcome in zip(self._ended, outcomes, strict=True):
                self._add_info(infos, outcome, index)
            return infos
        for name in names:
            infos[name] = values = np.zeros(self.num_envs, type(outcomes[0][name]))
            infos[f"_{name}"] = terminated.copy()
            for index, outcome in zip(self._ended, outcomes, strict=True):
                values[index] = outcome[name]
        return infos

    def _with_masks(self, infos: Infos) -> Infos:
        if self.mask_in_info:
            infos["action_mask"] = self.action_masks().view(np.int8)
            infos["_action_mask"] = np.ones(self.num_envs, bool)
        return infos

    def expert_action(self) -> np.ndarray:
        """The classic rule's choice in each env."""
        if not self._expert_in_kernel:
            return np.array(self.call("expert_action"))
        actions = np.empty(self.num_envs, np.int64)
        read_experts(self._current_arenas(), actions)
        return actions

    def action_masks(self) -> np.ndarray:
        """True for the slots that are not dummies, a row per env."""
        masks = np.empty((self.num_envs, self._envs[0].n_slots), bool)
        read_masks(self._current_arenas(), masks)
        return masks

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's result for a method and its arguments, or its attribute of that name."""
        found = (getattr(env, name) for env in self.envs)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute of that name."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env, from a list or tuple with a value for each, or else to one value."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"{len(values)} values of {name} were given for {self.num_envs} envs")
        for env, value in zip(self.envs, values, strict=True):
            setattr(env, name, value)

    def render(self) -> tuple[Any, ...]:
        return tuple(env.render() for env in self.envs)

    def close_extras(self, **_: Any) -> None:
        for env in self._envs:
            env.close()
