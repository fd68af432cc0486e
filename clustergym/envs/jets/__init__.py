"""The jet envs."""
