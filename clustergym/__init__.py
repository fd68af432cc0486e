"""Gymnasium environments and agents that learn to cluster graphs and particle jets."""

from clustergym.envs import register_envs

register_envs()
