"""Replay buffers for a vector env that resets on the step after an episode ends."""

from typing import Any, NamedTuple

import numpy as np


class Batch(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    returns: np.ndarray  # discounted, over up to n steps
    discounts: np.ndarray  # of the value that follows them; 0 after a termination
    next_observations: np.ndarray
    next_masks: np.ndarray
    weights: np.ndarray


class Replay:
    """A ring with a row per step and a column per env, so a transition's successor is the row below.

    The row at `position` has only its observation yet. Steps that merely reset an env are never sampled.
    """

    def __init__(self, capacity: int, n_envs: int, n_inputs: int, n_actions: int) -> None:
        self.shape = rows = (max(capacity // n_envs, 1) + 1, n_envs)
        self.observations = np.zeros((*rows, n_inputs), np.float32)
        self.masks = np.ones((*rows, n_actions), bool)
        self.actions, self.rewards = np.zeros(rows, np.int64), np.zeros(rows, np.float32)
        self.terminated, self.ended, self.usable = np.zeros((3, *rows), bool)
        self.position = self.n_rows = 0

    def start(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Begin new episodes in every env. Those under way count as truncated."""
        if self.n_rows:
            self.ended[self.position - 1] = True
            self._advance()
            self.ended[self.position - 1] = False
        self.observations[self.position], self.masks[self.position] = observations, masks

    def add(
        self,
        actions: np.ndarray,
        rewards: np.ndarray,
        terminated: np.ndarray,
        truncated: np.ndarray,
        next_observations: np.ndarray,
        next_masks: np.ndarray,
    ) -> None:
        row = self.position
        self.actions[row], self.rewards[row] = actions, rewards
        self.usable[row] = ~self.ended[row - 1]
        self.terminated[row], self.ended[row] = terminated, terminated | truncated
        self._advance()
        self.observations[self.position], self.masks[self.position] = next_observations, next_masks

    def _advance(self) -> None:
        self.position = (self.position + 1) % self.shape[0]
        self.n_rows = min(self.n_rows + 1, self.shape[0])
        self.usable[self.position] = False

    def draw(self, rng: np.random.Generator, count: int, progress: float) -> tuple[np.ndarray, np.ndarray]:
        """Flat indices of transitions, and their weights in the loss."""
        drawn = rng.integers(self.n_rows * self.shape[1], size=count)
        return drawn, self.usable.ravel()[drawn].astype(np.float32)

    def learn_from(self, drawn: np.ndarray, errors: np.ndarray) -> None:
        """Uniform replay has no use for the errors."""

    def batch(self, drawn: np.ndarray, weights: np.ndarray, n_steps: int, gamma: float) -> Batch:
        first, column = np.divmod(drawn, self.shape[1])
        returns, discounts = np.zeros(len(drawn), np.float32), np.ones(len(drawn), np.float32)
        row, running = first, np.ones(len(drawn), bool)
        for _ in range(n_steps):
            returns += running * discounts * self.rewards[row, column]
            discounts[running] *= gamma * ~self.terminated[row, column][running]
            goes_on = ~self.ended[row, column]
            row = (row + running) % self.shape[0]
            running &= goes_on & (row != self.position)
        now, then = (first, column), (row, column)
        taken = self.observations[now], self.actions[now]
        return Batch(*taken, returns, discounts, self.observations[then], self.masks[then], weights)

    def state_dict(self) -> dict[str, Any]:
        """Rows never written are left out."""
        ringed = {name for name, value in vars(self).items() if np.shape(value)[:2] == self.shape}
        return {
            name: value[: self.n_rows + 1] if name in ringed else value for name, value in vars(self).items()
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                getattr(self, name)[: len(value)] = value
            else:
                setattr(self, name, value)


class PrioritisedReplay(Replay):
    """Draws in proportion to (TD error) ** alpha, and weighs the bias away as training progresses.

    Sums kept per block make a draw far cheaper than a sum over the whole buffer.
    """

    def __init__(self, *sizes: int, alpha: float, beta: float) -> None:
        super().__init__(*sizes)
        self.alpha, self.beta, self.highest = alpha, beta, 1.0
        self.block = int(np.sqrt(self.usable.size)) + 1
        self.priorities = np.zeros(self.block**2)
        self.block_sums = np.zeros(self.block)

    def _set(self, indices: np.ndarray, priorities: np.ndarray | float) -> None:
        self.priorities[indices] = priorities * self.usable.ravel()[indices]
        blocks = np.unique(indices // self.block)
        self.block_sums[blocks] = self.priorities.reshape(self.block, -1)[blocks].sum(axis=1)

    def _advance(self) -> None:
        super()._advance()
        rows = np.array([self.position - 1, self.position]) % self.shape[0]
        self._set((rows[:, None] * self.shape[1] + np.arange(self.shape[1])).ravel(), self.highest)

    def draw(self, rng: np.random.Generator, count: int, progress: float) -> tuple[np.ndarray, np.ndarray]:
        if not self.block_sums.any():
            return super().draw(rng, count, progress)
        blocks = rng.choice(self.block, count, p=self.block_sums / self.block_sums.sum())
        running = self.priorities.reshape(self.block, -1)[blocks].cumsum(axis=1)
        drawn = blocks * self.block + (running > rng.random((count, 1)) * running[:, -1:]).argmax(axis=1)
        weights = self.priorities[drawn] ** -(self.beta + (1 - self.beta) * progress)
        return drawn, (weights / weights.max()).astype(np.float32)

    def learn_from(self, drawn: np.ndarray, errors: np.ndarray) -> None:
        priorities = (np.abs(errors) + 1e-4) ** self.alpha
        self.highest = max(self.highest, float(priorities.max()))
        self._set(drawn, priorities)
