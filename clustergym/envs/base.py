"""The Gymnasium side of every env family."""

import copy
import math
from abc import ABC, abstractmethod
from operator import index
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from clustergym.core.compiled.network import DUMMY
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.envs.decisions import Decision, EnvState
from clustergym.envs.orders import Blank, Order
from clustergym.envs.slots import MAX_SLOTS, RNG_WORD, SLOTS, START, fresh_slots
from clustergym.envs.viewer import Viewer

_NOT_RESET = np.empty(0, np.uint64)
_NO_OBSERVATION = np.empty(0, np.float32)
#: Attributes that belong to the object, and that restoring a state leaves alone.
_NOT_STATE = frozenset(
    {
        "state",
        "arenas_moved",
        "_viewer",
        "_np_random",
        "render_mode",
        "spec",
        "observation_space",
        "action_space",
    }
)


class SlotEnv(gym.Env[np.ndarray, Any], ABC):
    """One item in hand, and a fixed number of slots to choose among.

    The observation holds `features` for slot 0, then for slot 1, and so on. Every feature of a dummy is -1,
    and the first feature of a real slot is never negative.
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 8}  # noqa: RUF012
    features: ClassVar[tuple[str, ...]]
    #: The family's kernel, as `envs.slots` describes it. Wrap it in `staticmethod`.
    step_kernel: ClassVar[Any]
    #: The kernel of a family that has `_order`, as `envs.orders` describes it.
    load_kernel: ClassVar[Any] = None
    #: What evaluation calls the policy that always takes slot 0, and the family's rule of thumb.
    slot_zero_name: ClassVar[str]
    shortcut_name: ClassVar[str]
    #: The keys that `reset` accepts in `options`.
    reset_options: ClassVar[frozenset[str]]

    def __init__(
        self,
        n_slots: int,
        rewards: tuple[float, float],
        render_mode: str | None,
        *,
        least_slots: int = 2,
        highest_feature: float = 1.0,
    ) -> None:
        self.n_slots = whole_number("n_slots", n_slots, least_slots, MAX_SLOTS)
        if np.shape(rewards) != (2,) or not all(map(math.isfinite, rewards)):
            raise InputError(
                f"rewards must be two finite numbers, for right and wrong moves, not {rewards!r}"
            )
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(
                f"render_mode must be one of {self.metadata['render_modes']}, not {render_mode!r}"
            )
        self.rewards = (float(rewards[0]), float(rewards[1]))
        self.render_mode = render_mode
        self._size = self.n_slots * len(self.features)
        self.observation_space = gym.spaces.Box(DUMMY, highest_feature, (self._size,), np.float32)
        self.action_space = gym.spaces.Discrete(self.n_slots)
        #: The episode's arena. An episode that fits reuses the last one's.
        self.state = _NOT_RESET
        #: Shared with siblings, so that a vector env knows when its addresses are out of date.
        self.arenas_moved = [0]
        self._viewer = Viewer()

    def _begin(self, rng: np.uint64, options: dict[str, Any]) -> None:
        """Pick an instance, and set its dynamics up in `self._claim(...)`. A family has this or `_order`."""
        order = np.array(self._order(int(rng), options), np.uint64)
        self.load_kernel(self.state, order.ctypes.data, _NO_OBSERVATION)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        """Pick an instance, keep it alive, and return its order, which starts with `self._reserve(...)`."""
        raise NotImplementedError(f"{type(self).__name__} needs a _begin method")

    @abstractmethod
    def outcome(self) -> dict[str, Any]:
        """What the episode has reached. It is the last step's `info`."""

    @abstractmethod
    def _describe(self) -> str:
        """The state in a line of text."""

    @abstractmethod
    def _draw(self, axes: Any) -> None:
        """The state on matplotlib axes."""

    def sibling(self) -> Self:
        """Another env with the same settings and instances, which has yet to be reset."""
        sibling = copy.copy(self)
        sibling._viewer, sibling.state, sibling._np_random = Viewer(), _NOT_RESET, None
        return sibling

    def inherits(self, *methods: str) -> bool:
        """Whether these are still `SlotEnv`'s, so that a compiled loop may stand in for them."""
        return all(
            getattr(getattr(self, name), "__func__", None) is getattr(SlotEnv, name) for name in methods
        )

    def steps_in_kernel(self) -> bool:
        """False if `step` or `action_masks` is overridden, which compiled loops would pass over."""
        return self.inherits("step", "action_masks")

    def next_order(self) -> Order:
        """Python's part of `reset()`, for a vector env, which carries the order out itself."""
        return self._order(self._draw_bits(), {})

    def _reserve(self, blank: Blank, rng: int) -> Order:
        self._claim(blank.size)
        self._blank = blank  # alive until the order is carried out
        return (*blank.order, rng)

    def _make_room(self, size: int) -> None:
        if len(self.state) < size:
            self.state = np.zeros(size, np.uint64)
            self.arenas_moved[0] += 1

    def _claim(self, size: int) -> np.ndarray:
        """Memory for the family's arena. It is not cleared."""
        start, self._dynamics = fresh_slots(self.n_slots, self.rewards, size)
        self._make_room(self._dynamics.stop)
        self.state[: len(start)] = start
        self.state[RNG_WORD] = self._draw_bits()
        return self.state[self._dynamics]

    def _draw_bits(self) -> int:
        """64 bits from `np_random`, far sooner than its `integers` gives them."""
        return self.np_random.bit_generator.random_raw()

    def _require_reset(self) -> None:
        if not len(self.state):
            raise gym.error.ResetNeeded("call reset() first")

    def _field(self, name: str) -> Any:
        self._require_reset()
        return SLOTS.view(self.state, name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options and not self.reset_options.issuperset(options):
            raise InputError(f"reset's options are {sorted(self.reset_options)}, not {sorted(options)}")
        rng = None if seed is None else stream(seed)
        super().reset(seed=None if seed is None else int(seed))
        self._begin(np.uint64(self._draw_bits()) if rng is None else rng, options or {})
        self.last_observation = observation = np.empty(self._size, np.float32)
        self.step_kernel(self.state, START, observation)
        if self.render_mode == "human":
            self.render()
        return observation, {}

    def checked_slot(self, action: Any) -> int:
        """The action as an int, if the env can take it now."""
        try:
            slot = index(action)
        except TypeError:
            slot = -1
        if not 0 <= slot < self.n_slots:
            raise InputError(
                f"the action must be a whole number from 0 to {self.n_slots - 1}, not {action!r}"
            )
        if not len(self.state):
            self._require_reset()
        return slot

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        slot = self.checked_slot(action)
        self.last_observation = observation = np.empty(self._size, np.float32)
        reward, terminated = self.step_kernel(self.state, slot, observation)
        if self.render_mode == "human":
            self.render()
        return observation, reward, terminated, False, self.outcome() if terminated else {}

    def expert_action(self) -> int:
        """The slot that the classic rule would choose now, as in `env.step(env.expert_action())`."""
        return int(self._field("head")["expert"])

    def action_masks(self) -> np.ndarray:
        """A bool for each slot of the current decision: true unless it is a dummy."""
        return np.arange(self.n_slots) < self._field("head")["n_shown"]

    def decision(self) -> Decision:
        """The item in hand, the candidate in each real slot, and the family's view of the instance.

        Example:
            >>> env = gym.make("LouvainCluster-v0").unwrapped
            >>> _ = env.reset(seed=0, options={"graph": 1 - np.eye(3)})
            >>> sorted(env.decision().candidates.tolist())
            [0, 1, 2]
        """
        return Decision(None, np.arange(len(self._targets())))

    def _targets(self) -> np.ndarray:
        """What the kernel has put in the real slots; nothing once the episode is over."""
        head = self._field("head")
        return self._field("target")[: 0 if head["terminated"] else head["n_shown"]]

    def get_state(self) -> EnvState:
        """A copy of all that decides the env's future, for `set_state`. The instance is shared, not copied.

        A family keeps what steps change in its arena, or in attributes that it assigns anew.

        Example:
            >>> env = gym.make("LouvainModularity-v0").unwrapped
            >>> _ = env.reset(seed=0)
            >>> state, reward = env.get_state(), env.step(1)[1]
            >>> observation = env.set_state(state)
            >>> env.step(1)[1] == reward
            True
        """
        self._require_reset()
        attributes = {name: value for name, value in vars(self).items() if name not in _NOT_STATE}
        attributes["last_observation"] = self.last_observation.copy()
        arena = self.state[: self._dynamics.stop].copy()
        return EnvState(type(self), arena, self.np_random.bit_generator.state, attributes)

    def set_state(self, state: EnvState) -> np.ndarray:
        """Go to a state, from which the same actions give the same steps and the same later episodes.

        Args:
            state: from `get_state` of this env, or of one of its class and `n_slots`, whose arguments this
                one then takes over. Wrappers, and an iterator of instances, are not wound back.

        Returns:
            The observation in that state.
        """
        if not isinstance(state, EnvState):
            raise InputError(f"set_state takes what get_state returned, not {type(state).__name__}")
        if (state.family, state.attributes["n_slots"]) != (type(self), self.n_slots):
            raise InputError(
                f"the state is of {state.family.__name__} with {state.attributes['n_slots']} slots, "
                f"not of {type(self).__name__} with {self.n_slots}"
            )
        self._make_room(len(state.arena))
        self.state[: len(state.arena)] = state.arena
        self.np_random.bit_generator.state = state.random
        vars(self).update(state.attributes)
        self.last_observation = self.last_observation.copy()
        return self.last_observation

    def render(self) -> str | np.ndarray | None:
        """Text for the `render_mode` "ansi", and an image for "rgb_array". "human" draws in a window."""
        if self.render_mode == "ansi":
            shown = self.last_observation.reshape(self.n_slots, -1)[self.action_masks()]
            lines = [self._describe(), "slot" + "".join(f"{name:>14}" for name in self.features)]
            lines += [
                f"{slot:>4}" + "".join(f"{value:>14.4g}" for value in row) for slot, row in enumerate(shown)
            ]
            return "\n".join(lines)
        if self.render_mode == "rgb_array":
            return self._viewer.frame(self._draw, self._describe())
        if self.render_mode == "human":
            self._viewer.show(self._draw, self._describe(), 1 / self.metadata["render_fps"])
        return None

    def close(self) -> None:
        self._viewer.close()
