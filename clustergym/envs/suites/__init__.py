"""Frozen sets of graphs and events, in parts for training, validation and testing."""

from clustergym.envs.suites.events import event_suite
from clustergym.envs.suites.families import FAMILIES, HARD, SIZES, fresh_graph
from clustergym.envs.suites.graphs import PARTS, Instance, suite

__all__ = ["FAMILIES", "HARD", "PARTS", "SIZES", "Instance", "event_suite", "fresh_graph", "suite"]
