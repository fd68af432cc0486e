"""Nested state, such as an optimiser's, as JSON and named arrays: what the weights format stores.

torch is loaded only for state that has tensors.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from clustergym.core.weights import Arrays


def flatten_state(state: Any) -> tuple[Any, Arrays]:
    """Split nested dicts, lists and tuples of tensors, arrays and scalars."""
    arrays: Arrays = {}

    def describe(value: Any, name: str) -> Any:
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            arrays[name] = value.detach().cpu().numpy()
            return {"tensor": name}
        if isinstance(value, np.ndarray):
            arrays[name] = value
            return {"array": name}
        if isinstance(value, Mapping):  # as pairs, since JSON's keys can only be text
            return {"dict": [[key, describe(item, f"{name}/{key}")] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            items = [describe(item, f"{name}/{index}") for index, item in enumerate(value)]
            return {"tuple" if isinstance(value, tuple) else "list": items}
        return value.item() if isinstance(value, np.generic) else value

    return describe(state, "state"), arrays


def restore_state(tree: Any, arrays: Arrays) -> Any:
    """The inverse of `flatten_state`, with tensors on the CPU."""
    match tree:
        case {"tensor": name}:
            import torch

            return torch.from_numpy(arrays[name].copy())
        case {"array": name}:
            return arrays[name].copy()
        case {"dict": pairs}:
            return {key: restore_state(item, arrays) for key, item in pairs}
        case {"list": items}:
            return [restore_state(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(restore_state(item, arrays) for item in items)
    return tree
