"""Any policy, from any library, as one function from an observation to a checked action."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play

Policy = Callable[[np.ndarray], int]
POLICIES = (
    "a function from an observation to an action, a model with predict(), a pair of a model and its "
    "VecNormalize, a torch module, an Agent, or the path of a saved one"
)


def is_policy(value: object) -> bool:
    """Whether `as_policy` takes it. A class is callable, but no policy."""
    model = value[0] if isinstance(value, tuple) and len(value) == 2 else value
    return (callable(model) or hasattr(model, "predict")) and not isinstance(model, type)


def spaces_of(policy: Any) -> tuple[tuple[int, ...], int] | None:
    """The shape of the observations and the number of actions, where a model knows them."""
    model = policy[0] if isinstance(policy, tuple) else policy
    if hasattr(model, "observation_space") and hasattr(model, "action_space"):
        return model.observation_space.shape, int(getattr(model.action_space, "n", 0))
    return None


def _from_model(
    model: Any, normaliser: Any, masks: Callable[[], np.ndarray] | None
) -> Callable[[np.ndarray], Any]:
    if normaliser is None and hasattr(model, "get_vec_normalize_env"):
        normaliser = model.get_vec_normalize_env()
    if not (normaliser is None or hasattr(normaliser, "normalize_obs")):
        raise InputError(f"a model's partner must be its VecNormalize, not {type(normaliser).__name__}")
    taken = inspect.signature(model.predict).parameters

    def predict(observation: np.ndarray) -> Any:
        options: dict[str, Any] = {"deterministic": True} if "deterministic" in taken else {}
        if masks and "action_masks" in taken and not isinstance(model, Agent):  # an Agent finds its own
            options["action_masks"] = masks()
        answer = model.predict(
            normaliser.normalize_obs(observation) if normaliser else observation, **options
        )
        return answer[0] if isinstance(answer, tuple) else answer

    return predict


def _from_module(module: Any, n_actions: int) -> Callable[[np.ndarray], Any]:
    import torch

    like = next(module.parameters(), torch.zeros(0))

    def highest(observation: np.ndarray) -> int:
        modes = [(part, part.training) for part in module.modules()]
        try:
            with torch.no_grad():
                values = module.eval()(torch.tensor(observation[None], dtype=like.dtype, device=like.device))
        except RuntimeError as error:
            raise InputError(
                f"the module failed on a batch of shape (1, {len(observation)}): {error}"
            ) from error
        finally:
            for part, training in modes:
                part.training = training
        if not torch.is_tensor(values) or values.numel() != n_actions or values.isnan().any():
            raise InputError(
                f"the module must return {n_actions} values, one for each action, not {values!r}"
            )
        return int(values.argmax())

    return highest


def _checked(decide: Callable[[np.ndarray], Any], n_actions: int, observation: np.ndarray) -> int:
    answer = decide(observation)
    if type(answer) is not int:
        listed = answer.tolist() if hasattr(answer, "tolist") else answer
        answer = listed[0] if isinstance(listed, list) and len(listed) == 1 else listed
    if type(answer) is int and 0 <= answer < n_actions:
        return answer
    hint = ": take the argmax of its values" if isinstance(answer, list) else ""
    raise InputError(
        f"the policy must return one whole number from 0 to {n_actions - 1}, not {answer!r:.80}{hint}"
    )


def as_policy(
    policy: Any, shape: Any, n_actions: int, masks: Callable[[], np.ndarray] | None = None
) -> Policy:
    """For observations of this shape. A model acts deterministically, a module by its highest output."""
    if not is_policy(policy):
        raise InputError(f"the policy must be {POLICIES}; not a value of type {type(policy).__name__}")
    wanted = shape, n_actions
    if (given := spaces_of(policy)) and given != wanted:
        raise InputError(
            f"this model takes observations of shape {given[0]} and has {given[1]} actions, "
            f"but the env has {wanted[0]} and {wanted[1]}"
        )
    model, normaliser = policy if isinstance(policy, tuple) else (policy, None)
    if hasattr(model, "predict"):
        decide = _from_model(model, normaliser, masks)
    elif isinstance(policy, tuple):
        raise InputError("only a model with predict() pairs with a VecNormalize; normalise in your function")
    elif "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        decide = _from_module(model, n_actions)
    else:
        decide = model
    return functools.partial(_checked, decide, n_actions)


def as_agent(policy: Any) -> Any:
    """An `Agent`, for a path, an env id or our `DQN`. Any other policy stays as it is."""
    if isinstance(policy, str | os.PathLike):
        return Agent.load(policy)
    return policy.export() if type(policy).__module__ == "clustergym.agents.dqn.learner" else policy


def episode_player(policy: Any, env: Any) -> Callable[..., float]:
    """A function that plays one episode, given a seed and `reset`'s options, and returns its return.

    An `Agent` and the rules that `play` names run compiled, unless the env has wrappers or a step of its own.
    """
    inner = env.unwrapped
    if isinstance(policy, Agent):
        policy.check_fits(env)
    if isinstance(policy, str) or (isinstance(policy, Agent) and env is inner and inner.steps_in_kernel()):
        compiled = policy if isinstance(policy, str) else policy.network
        return lambda seed, **options: play(env, compiled, seed, **options).reward
    choose = as_policy(policy, env.observation_space.shape, int(env.action_space.n), inner.action_masks)

    def stepped(seed: int | None, **options: Any) -> float:
        observation, total, ended = env.reset(seed=seed, options=options)[0], 0.0, False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(choose(observation))
            total, ended = total + reward, terminated or truncated
        return total

    return stepped
