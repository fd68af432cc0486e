"""How scanpy and scikit-learn seed a run and number its clusters."""

from numbers import Integral
from typing import Any

import numpy as np

from clustergym.core.errors import InputError


def seed_of(random_state: Any) -> int | None:
    """A whole number or None stands for itself, and a generator is drawn from."""
    if random_state is None or (isinstance(random_state, Integral) and int(random_state) >= 0):
        return random_state if random_state is None else int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    try:
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a seed must be a whole number of at least 0, a NumPy generator or None, not {random_state!r}"
        ) from error


def largest_first(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered by falling size."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
