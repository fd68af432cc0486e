"""Stable-Baselines3 on our envs: masks, the vector env, and exporting an agent."""

from clustergym.agents.sb3.adapters import MaskedDQN, SB3VecEnv, SlotPolicy, export_agent

__all__ = ["MaskedDQN", "SB3VecEnv", "SlotPolicy", "export_agent"]
