"""Agents that find jets."""
