"""Gymnasium environments and agents that learn to cluster graphs and particle jets."""

from typing import TYPE_CHECKING

from clustergym.core.lazy import lazy_names
from clustergym.envs import register_envs

if TYPE_CHECKING:
    from clustergym.agents.clustering import cluster
    from clustergym.agents.grooming import groom_jets
    from clustergym.agents.jet_finding import find_jets

__all__ = ["cluster", "find_jets", "groom_jets"]
# Loaded on first use, since numba takes a while to import.
__getattr__ = lazy_names(
    __name__,
    {"cluster": "agents.clustering", "find_jets": "agents.jet_finding", "groom_jets": "agents.grooming"},
)

register_envs()
