"""Collider events, and the algorithms that cluster them into jets."""

from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.algorithms.neighbour_graph import JetGraph, hierarchical_kt, jet_graph
from clustergym.jets.definition import ALGORITHMS, JetDefinition
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.runs import generate
from clustergym.jets.inputs import as_events
from clustergym.jets.pileup.areas import Areas, active_areas, subtract_pileup
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.pileup.puppi import puppi_weights
from clustergym.jets.pileup.tracks import subtract_charged, with_tracks
from clustergym.jets.plots import draw_event
from clustergym.jets.readers import read_events, stream_events
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.results import JetBatch, Jets
from clustergym.jets.shipped import sample_events
from clustergym.jets.substructure.correlators import Correlators, energy_correlators
from clustergym.jets.substructure.grooming import soft_drop, trim
from clustergym.jets.substructure.lund import Declusterings, lund_declusterings
from clustergym.jets.substructure.subjettiness import n_subjettiness
from clustergym.jets.writers.events import write_events
from clustergym.jets.writers.jets import write_jets

__all__ = [
    "ALGORITHMS",
    "Areas",
    "Correlators",
    "Declusterings",
    "EventOptions",
    "Events",
    "JetBatch",
    "JetDefinition",
    "JetGraph",
    "Jets",
    "active_areas",
    "as_events",
    "cluster_jets",
    "concatenate",
    "draw_event",
    "energy_correlators",
    "generate",
    "hierarchical_kt",
    "jet_graph",
    "lund_declusterings",
    "n_subjettiness",
    "overlay",
    "puppi_weights",
    "read_events",
    "sample_events",
    "soft_drop",
    "stream_events",
    "subtract_charged",
    "subtract_pileup",
    "trim",
    "with_tracks",
    "write_events",
    "write_jets",
]
