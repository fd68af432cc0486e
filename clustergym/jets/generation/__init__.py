"""Generating events with Pythia."""
