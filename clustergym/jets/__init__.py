"""Collider events, and the algorithms that cluster them into jets."""

from clustergym.jets.algorithms.cluster import ALGORITHMS, cluster_jets
from clustergym.jets.algorithms.neighbour_graph import JetGraph, hierarchical_kt, jet_graph
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.runs import generate
from clustergym.jets.inputs import as_events
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.plots import draw_event
from clustergym.jets.readers import read_events, stream_events
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.results import JetBatch, Jets
from clustergym.jets.shipped import sample_events
from clustergym.jets.writers.events import write_events
from clustergym.jets.writers.jets import write_jets

__all__ = [
    "ALGORITHMS",
    "EventOptions",
    "Events",
    "JetBatch",
    "JetGraph",
    "Jets",
    "as_events",
    "cluster_jets",
    "concatenate",
    "draw_event",
    "generate",
    "hierarchical_kt",
    "jet_graph",
    "overlay",
    "read_events",
    "sample_events",
    "stream_events",
    "write_events",
    "write_jets",
]
