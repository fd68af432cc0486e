"""Seeded random graphs. Each generator takes a number of nodes and a seed."""

from clustergym.graphs.generators.labelled import citation_partition, neighbour_partition, nested_partition
from clustergym.graphs.generators.models import (
    census_graph,
    correlation_graph,
    hub_graph,
    planted_graph,
    planted_partition,
    random_graph,
    team_graph,
)
from clustergym.graphs.generators.realistic import LABELLED_KINDS, labelled_graph

__all__ = [
    "LABELLED_KINDS",
    "census_graph",
    "citation_partition",
    "correlation_graph",
    "hub_graph",
    "labelled_graph",
    "neighbour_partition",
    "nested_partition",
    "planted_graph",
    "planted_partition",
    "random_graph",
    "team_graph",
]
