"""Agents that remove pile-up."""
