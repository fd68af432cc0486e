"""Agents that cluster graphs."""
