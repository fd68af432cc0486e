"""Event and jet taggers: calorimeter images in NumPy, and capsule networks in PyTorch."""

from typing import TYPE_CHECKING

from clustergym.capsnets.samples.calorimeter import towers
from clustergym.capsnets.samples.images import draw
from clustergym.capsnets.samples.sample import Sample, join, load_sample
from clustergym.capsnets.samples.selection import select
from clustergym.capsnets.simulation.delphes import delphes_towers
from clustergym.capsnets.simulation.pipeline import read_sample, simulate
from clustergym.capsnets.tagging.metrics import measure
from clustergym.core.lazy import lazy_names

if TYPE_CHECKING:
    from clustergym.capsnets.networks.models import Architecture
    from clustergym.capsnets.tagging.tagger import Tagger, load_tagger
    from clustergym.capsnets.tagging.training import Schedule, train

__all__ = [
    "Architecture",
    "Sample",
    "Schedule",
    "Tagger",
    "delphes_towers",
    "draw",
    "join",
    "load_sample",
    "load_tagger",
    "measure",
    "read_sample",
    "select",
    "simulate",
    "towers",
    "train",
]
_NEEDING_TORCH = {
    "Architecture": "networks.models",
    "Schedule": "tagging.training",
    "Tagger": "tagging.tagger",
    "load_tagger": "tagging.tagger",
    "train": "tagging.training",
}
__getattr__ = lazy_names(__name__, _NEEDING_TORCH)
