"""What an env shows an agent and takes from it, read through any wrappers and vector envs."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from clustergym.core.compiled.network import DUMMY
from clustergym.core.errors import InputError
from clustergym.envs.registry import ENTRY_POINTS

_ALTERING = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.vector.VectorObservationWrapper,
    gym.vector.VectorActionWrapper,
)


@dataclass(frozen=True)
class Interface:
    """`features` is empty for an env without slots, and where a wrapper alters them."""

    env_id: str | None
    features: tuple[str, ...]
    n_inputs: int
    n_actions: int

    @classmethod
    def of(cls, env: Any) -> "Interface":
        """From a Gymnasium env, scalar or vector, or an SB3 `VecEnv`."""
        observations = getattr(env, "single_observation_space", env.observation_space)
        actions = getattr(env, "single_action_space", env.action_space)
        if not (isinstance(observations, gym.spaces.Box) and len(observations.shape) == 1):
            raise InputError(f"the observation space must be a flat Box, not {observations}")
        if not isinstance(actions, gym.spaces.Discrete) or actions.start:
            raise InputError(f"the action space must be Discrete and start at 0, not {actions}")
        spec, features = _attribute(env, "spec"), _attribute(env, "features") or ()
        in_slots = len(features) * actions.n == observations.shape[0]
        if not (in_slots and (observations.low[:: len(features)] == DUMMY).all()) or is_altered(env):
            features = ()
        return cls(spec and spec.id, tuple(features), observations.shape[0], int(actions.n))

    def check_fits(self, env: Any, any_slot_count: bool) -> None:
        """Refuse an env that a network made for this interface cannot play."""
        given = Interface.of(env)
        ids = {self.env_id, given.env_id} - {None}
        if self.features:  # a subclass may have been registered under an id of its own
            ids &= ENTRY_POINTS.keys()
        if len(ids) > 1 or self.features != given.features:
            name = given.env_id or type(env.unwrapped).__name__
            cause = ": only one of the two has its own, unaltered features" if name == self.env_id else ""
            raise InputError(f"this agent was trained on {self.env_id}, and does not fit {name}{cause}")
        if not any_slot_count and (self.n_inputs, self.n_actions) != (given.n_inputs, given.n_actions):
            raise InputError(
                f"this agent takes {self.n_inputs} inputs and {self.n_actions} actions, "
                f"but the env has {given.n_inputs} and {given.n_actions}"
            )

    def could_show(self, observations: np.ndarray) -> bool:
        """Whether each slot is either real or a whole dummy, as in the env's own observations."""
        slots = np.reshape(observations, (-1, len(self.features)))
        return bool((slots[slots[:, 0] < 0] == DUMMY).all())


def has_attribute(envs: Any, name: str) -> bool:
    """Whether the envs within a vector env have it, on any of their wrappers."""
    envs = envs.unwrapped
    if hasattr(envs, "has_attr"):  # SB3's
        return envs.has_attr(name)
    return envs.call("has_wrapper_attr", name)[0] if hasattr(envs, "call") else hasattr(envs, name)


def _attribute(env: Any, name: str) -> Any:
    inner = env.unwrapped
    if isinstance(env, gym.Env) and name == "features":  # a wrapper may show its own
        return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
    if hasattr(inner, "get_attr") and not hasattr(inner, "features"):  # envs of any kind, side by side
        return inner.get_attr(name)[0] if has_attribute(inner, name) else None
    return getattr(inner, name, None)


def is_altered(env: Any) -> bool:
    """Whether a wrapper of a kind that changes observations or actions lies around `env`, or within it."""
    own = vars(env)
    if isinstance(env, _ALTERING) or own.get("norm_obs") or "stacked_obs" in own:  # those two are SB3's
        return True
    if env is not env.unwrapped:
        return is_altered(own.get("venv") or env.env)
    if hasattr(env, "env_is_wrapped"):
        return any(env.env_is_wrapped(kind)[0] for kind in _ALTERING)
    if isinstance(env, gym.vector.AsyncVectorEnv):  # its wrappers are in other processes
        return has_attribute(env, "observation") or has_attribute(env, "action")
    return isinstance(env, gym.vector.SyncVectorEnv) and is_altered(env.envs[0])


def shows_own(envs: Any, interface: Interface, observations: np.ndarray) -> bool:
    """Whether a vector env's latest observations are as its clustergym envs made them.

    `is_altered` goes by a wrapper's kind; this finds any other change, once there is an observation.
    """
    made = envs.unwrapped.get_attr("last_observation")
    return np.array_equal(made, observations) and interface.could_show(observations)  # edited in place?
