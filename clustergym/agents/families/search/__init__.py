"""Agents that choose the operations of a search."""
