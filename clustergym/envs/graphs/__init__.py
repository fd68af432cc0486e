"""The graph envs."""
