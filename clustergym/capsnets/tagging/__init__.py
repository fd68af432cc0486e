"""Taggers and their training."""
