"""A user's own features and reward, on any family's dynamics."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.compiled.network import DUMMY
from clustergym.core.errors import InputError
from clustergym.envs.base import SlotEnv
from clustergym.envs.decisions import EnvState

_LARGEST = 1e30


class Customised(gym.Wrapper[np.ndarray, Any, np.ndarray, Any], gym.utils.RecordConstructorArgs):
    """Show and pay what you choose. Slots, dummies and masks stay, so masked agents and slot networks work.

    Args:
        env: a clustergym env.
        features: by name, functions of the env's `decision()` that give a number for each candidate, or one
            for all. A slot's row is then `real`, which is 1, and these. A dummy's is all -1.
        reward: a function of the decision and the slot taken, called before the move. A dummy is slot 0.
        score: a function of the unwrapped env. Each step pays its rise, added to any `reward`.
            With neither, the env's own reward is paid.

    Example:
        >>> sizes = {"size": lambda now: np.bincount(now.community)[now.candidates]}
        >>> env = Customised(gym.make("LouvainCluster-v0"), sizes, score=lambda env: env.modularity())
        >>> env.reset(seed=0, options={"graph": 1 - np.eye(3)})[0]
        array([ 1.,  1.,  1.,  1.,  1.,  1., -1., -1., -1., -1.], dtype=float32)
    """

    def __init__(
        self,
        env: gym.Env[np.ndarray, Any],
        features: Mapping[str, Callable[[Any], ArrayLike]] | None = None,
        *,
        reward: Callable[[Any, int], float] | None = None,
        score: Callable[[Any], float] | None = None,
    ) -> None:
        given: dict[str, Any] = {"features": features, "reward": reward, "score": score}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **given)
        gym.Wrapper.__init__(self, env)
        if not isinstance(env.unwrapped, SlotEnv):
            raise InputError(f"Customised wraps a clustergym env, not {type(env.unwrapped).__name__}")
        if not (
            features is None or (isinstance(features, Mapping) and all(map(callable, features.values())))
        ):
            raise InputError(f"features must map each name to a function of the decision, not {features!r}")
        self._slots: SlotEnv = env.unwrapped
        self._functions, self._reward, self._score = dict(features or {}), reward, score
        self.action_masks, self.expert_action = self._slots.action_masks, self._slots.expert_action
        self.decision, self.get_state = self._slots.decision, self._slots.get_state
        self.features = ("real", *features) if features else self._slots.features
        if features:
            highest = np.tile(np.array([1, *[_LARGEST] * len(features)], np.float32), self._slots.n_slots)
            self.observation_space = gym.spaces.Box(-highest, highest)

    def _observe(self, observation: np.ndarray) -> np.ndarray:
        if self._functions:
            decision = self.decision()
            rows = np.full((self._slots.n_slots, len(self.features)), DUMMY, np.float32)
            rows[0], real = 0, rows[: len(decision.candidates)]
            real[:, 0] = 1
            for column, (name, function) in enumerate(self._functions.items() if len(real) else (), 1):
                values = np.asarray(function(decision), float)
                if values.shape not in ((), (len(real),)) or not (np.abs(values) <= _LARGEST).all():
                    raise InputError(
                        f"the feature {name!r} must be one finite number, or one for each of the "
                        f"{len(real)} candidates, not {values!r}"
                    )
                real[:, column] = values
            observation = rows.ravel()
        self.last_observation = observation
        return observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        slot, paid = self._slots.checked_slot(action), 0.0
        if self._reward and len((decision := self.decision()).candidates):
            paid = self._reward(decision, slot if slot < len(decision.candidates) else 0)
        before = self._score(self._slots) if self._score else 0.0
        observation, own, terminated, truncated, info = self.env.step(action)
        paid += self._score(self._slots) - before if self._score else 0.0
        if not np.isfinite(paid):
            raise InputError(f"reward= and score= must give finite numbers, but a step would pay {paid}")
        reward = float(paid if self._reward or self._score else own)
        return self._observe(observation), reward, terminated, truncated, info

    def set_state(self, state: EnvState) -> np.ndarray:
        """As the env's own, but the observation returned has these features."""
        return self._observe(self._slots.set_state(state))
