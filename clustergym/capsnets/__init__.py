"""Event and jet taggers: calorimeter images in NumPy, and capsule networks in PyTorch."""

from typing import TYPE_CHECKING

from clustergym.capsnets.calorimeter import towers
from clustergym.capsnets.delphes import delphes_towers
from clustergym.capsnets.images import draw
from clustergym.capsnets.metrics import measure
from clustergym.capsnets.sample import Sample, join, load_sample
from clustergym.capsnets.selection import select
from clustergym.capsnets.simulation import read_sample, simulate
from clustergym.core.lazy import lazy_names

if TYPE_CHECKING:
    from clustergym.capsnets.networks.models import Architecture
    from clustergym.capsnets.tagger import Tagger, load_tagger
    from clustergym.capsnets.training import Schedule, train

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
    "Schedule": "training",
    "Tagger": "tagger",
    "load_tagger": "tagger",
    "train": "training",
}
__getattr__ = lazy_names(__name__, _NEEDING_TORCH)
