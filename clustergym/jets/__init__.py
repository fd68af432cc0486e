"""Collider events, and the algorithms that cluster them into jets."""

from clustergym.jets.clustering import ALGORITHMS, cluster_jets
from clustergym.jets.drawing import draw_event
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation import generate
from clustergym.jets.graph import JetGraph, hierarchical_kt, jet_graph
from clustergym.jets.inputs import as_events
from clustergym.jets.pileup import overlay
from clustergym.jets.readers import read_events, stream_events
from clustergym.jets.results import JetBatch, Jets
from clustergym.jets.shipped import sample_events
from clustergym.jets.writers.events import write_events
from clustergym.jets.writers.jets import write_jets

__all__ = [
    "ALGORITHMS",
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
