"""Gymnasium environments and agents that learn to cluster graphs and particle jets."""

import importlib
from typing import TYPE_CHECKING, Any

from clustergym.envs import register_envs

if TYPE_CHECKING:
    from clustergym.agents.clustering import cluster
    from clustergym.agents.grooming import groom_jets
    from clustergym.agents.jet_finding import find_jets

__all__ = ["cluster", "find_jets", "groom_jets"]
#: Loaded on first use, since numba takes a while to import.
_HOMES = {
    "cluster": "clustergym.agents.clustering",
    "find_jets": "clustergym.agents.jet_finding",
    "groom_jets": "clustergym.agents.grooming",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clustergym' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


register_envs()
