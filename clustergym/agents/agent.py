"""A trained agent as plain arrays: what every trainer exports, and what runs compiled without torch."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.compiled.network import Network, choose_each, pack, workspace
from clustergym.core.errors import InputError, refusing_unknown_options
from clustergym.core.files import PathLike
from clustergym.core.weights import Arrays, load_weights, save_weights
from clustergym.envs.interface import Interface
from clustergym.envs.registry import ENTRY_POINTS, USER_TASKS

if TYPE_CHECKING:
    from clustergym.envs.base import SlotEnv

    class AnySlotEnv(SlotEnv):
        """Its family, and so a method such as `partition`, is known only at run time."""

        def __getattr__(self, name: str) -> Any: ...


Layers = list[tuple[np.ndarray, np.ndarray]]
PRETRAINED = Path(__file__).with_name("pretrained")


@dataclass(frozen=True, eq=False)
class Agent:
    """A trained ReLU network, which runs compiled and without torch.

    `Agent.load`, `train`, `DQN.export` and `export_agent` make one.

    Attributes:
        interface: the id, features and sizes of the env that it was trained on.
        kind: "flat", "by_feature", "by_slot" or "gated".
        masked: whether it knows to pass over dummies.
        layers: (weight, bias) pairs, as torch's Linear holds them.
        origin: how it was made: algorithm, settings, seed, steps and the learning curve.

    Example:
        >>> agent = Agent.load("LouvainCluster-v0")
        >>> env = agent.make_env()
        >>> observation, _ = env.reset(seed=0)
        >>> action, _ = agent.predict(observation)
        >>> env.step(action)[1]  # the reward for Louvain's own move
        0.001
    """

    interface: Interface
    kind: str
    masked: bool
    layers: Layers
    origin: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Compiled code trusts these shapes.
        if not self._is_consistent():
            shapes = [weight.shape for weight, _ in self.layers]
            raise InputError(
                f"layers of the shapes {shapes} are not a {self.kind} network for {self.interface}"
            )
        if not all(np.isfinite(array).all() for layer in self.layers for array in layer):
            raise InputError("the network's weights are not all finite: training has diverged")

    def _is_consistent(self) -> bool:
        if not self.layers or any(
            w.ndim != 2 or not w.size or b.shape != w.shape[:1] for w, b in self.layers
        ):
            return False
        n_features = len(self.interface.features)
        n_inputs, n_actions = self.interface.n_inputs, self.interface.n_actions
        if n_features * n_actions not in (0, n_inputs) or not (n_features or self.kind == "flat"):
            return False
        widths = [(before.shape[0], after.shape[1]) for (before, _), (after, _) in pairwise(self.layers)]
        if self.kind == "by_feature" and widths:
            widths[-1] = (widths[-1][0] * n_features, widths[-1][1])
        ends = self.layers[0][0].shape[1], self.layers[-1][0].shape[0]
        ends_fit = {
            "flat": ends == (n_inputs, n_actions),
            "by_feature": ends == (n_actions, n_actions) and bool(widths),
            "by_slot": ends == (3 * n_features, 1) and self.masked,
            "gated": sum(ends) == n_features and self.masked,
        }
        return ends_fit.get(self.kind, False) and all(given == taken for given, taken in widths)

    @cached_property
    def network(self) -> Network:
        """The weights, packed for `clustergym.envs.rollout.play`."""
        return pack(self.kind, self.masked, self.layers, self.interface)

    def check_fits(self, env: Any) -> None:
        """Refuse an env that this agent was not made for. A slot network takes any number of slots."""
        self.interface.check_fits(env, self.network.takes_any_slot_count)

    def make_env(self, **options: Any) -> "AnySlotEnv":
        """Make the clustergym env that this agent was trained on.

        Args:
            **options: the env's arguments. `n_slots` defaults to the agent's.

        Returns:
            The env, unwrapped and yet to be reset.

        Example:
            >>> Agent.load("LouvainCluster-v0").make_env(n_slots=8).action_space
            Discrete(8)
        """
        if self.interface.env_id not in ENTRY_POINTS | USER_TASKS:
            raise InputError(
                f"this agent was trained on {self.interface.env_id}, which is not a clustergym env"
            )
        options.setdefault("n_slots", self.interface.n_actions)
        with refusing_unknown_options():
            env = gym.make(self.interface.env_id, **options)
        self.check_fits(env)
        return cast("AnySlotEnv", env.unwrapped)

    def predict(
        self, observation: ArrayLike, *_: Any, action_masks: ArrayLike | None = None, **__: Any
    ) -> tuple[np.ndarray, None]:
        """Choose greedily. SB3's other arguments are taken and ignored.

        Args:
            observation: one observation, or a row for each of many.
            action_masks: true for the actions allowed. A masked agent passes over dummies without it.

        Returns:
            The action, or one for each row; and None, where SB3 returns a state.

        Example:
            >>> agent = Agent.load("LouvainCluster-v0")
            >>> observations, _ = gym.make_vec("LouvainCluster-v0", 3).reset(seed=0)
            >>> agent.predict(observations)[0].shape
            (3,)
        """
        batch = np.array(observation, np.float32, order="C", ndmin=2)
        n_features = len(self.interface.features)
        n_inputs, n_actions = self.interface.n_inputs, self.interface.n_actions
        if self.network.takes_any_slot_count:
            n_actions = max(batch.shape[-1] // n_features, 1)
            n_inputs = n_actions * n_features
        if batch.shape[1:] != (n_inputs,):
            raise InputError(
                f"expected observations of {n_inputs} values, got the shape {np.shape(observation)}"
            )
        n_real = (batch[:, ::n_features] >= 0).sum(axis=1) if n_features else np.full(len(batch), n_actions)
        allowed, actions = np.ones((len(batch), n_actions), bool), np.empty(len(batch), np.int64)
        if action_masks is not None:
            allowed[:] = action_masks
        choose_each(self.network, batch, allowed, n_real, workspace(self.network, n_actions), actions)
        return actions if np.ndim(observation) == 2 else actions[0], None

    def save(self, path: PathLike, training: tuple[Any, Arrays] | None = None) -> None:
        """Write the agent atomically, as a safetensors file that holds no pickle.

        Args:
            path: the file to write.
            training: a trainer's flattened state, which makes the file a checkpoint.

        Example:
            >>> Agent.load("LouvainCluster-v0").save("copy.safetensors")
        """
        tree, arrays = training or (None, {})
        for index, (weight, bias) in enumerate(self.layers):
            arrays = arrays | {f"layer{index}.weight": weight, f"layer{index}.bias": bias}
        description = vars(self.interface) | {"network": self.kind, "masked": self.masked, **self.origin}
        save_weights(path, "agent", description | {"training": tree}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Agent":
        """Read an agent.

        Args:
            path: a saved agent or checkpoint, or an env id for the agent that ships for it.

        Returns:
            The agent. A damaged file, or one of another kind, raises `InputError`.

        Example:
            >>> Agent.load("LouvainCluster-v0").kind
            'by_slot'
        """
        return load_checkpoint(path)[0]


def load_checkpoint(path: PathLike) -> tuple[Agent, tuple[Any, Arrays]]:
    """An agent, and the `training` state that it was saved with."""
    if path in ENTRY_POINTS:
        env_id, path = path, PRETRAINED / f"{path}.safetensors"
        if not path.is_file():
            raise InputError(f"no pretrained agent ships for {env_id}; make one with `clustergym train`")
    description, arrays = load_weights(path, "agent")
    try:
        take = description.pop
        interface = Interface(take("env_id"), tuple(take("features")), take("n_inputs"), take("n_actions"))
        count = sum(name.startswith("layer") for name in arrays) // 2
        layers = [(arrays[f"layer{index}.weight"], arrays[f"layer{index}.bias"]) for index in range(count)]
        kind, masked, tree = take("network"), bool(take("masked")), take("training")
        return Agent(interface, kind, masked, layers, description), (tree, arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not describe an agent: {error}") from error
