"""The paper's five processes, with the generator cuts that make their selections affordable.

They start from the Pythia settings that `clustergym.jets` has under the same names, but give other events.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import BOTTOM
from clustergym.capsnets.simulation.sherpa import BottomCuts, rewrite_events, run_card, run_sherpa
from clustergym.capsnets.simulation.showering import DecayCuts, shower
from clustergym.core.errors import InputError
from clustergym.core.options import one_of
from clustergym.jets.events import Events
from clustergym.jets.generation.pythia import PROCESSES as PYTHIA_SETTINGS
from clustergym.jets.generation.pythia import pythia_events, start_pythia

# Showers start at the hard scale, as Sherpa's do. Pythia's default would let a soft top pair pass the
# selection by recoiling against a hard emission, and no generator cut could keep those events.
_SHOWER = ("SpaceShower:pTmaxMatch = 1", "TimeShower:pTmaxMatch = 1")
_CROSS_SECTION_EVENTS = 3000
_PB_PER_MB = 1e9


class PythiaProcess(NamedTuple):
    """A process of `clustergym.jets`, above a cut on the pT of the hard scatter."""

    name: str
    min_pt: float
    selection: str = "dijet"
    chunk: int = 2000

    def _settings(self, outside: bool) -> list[str]:
        low, high = (0.6 * self.min_pt, self.min_pt) if outside else (self.min_pt, -1)
        return [
            *PYTHIA_SETTINGS[self.name],
            *_SHOWER,
            f"PhaseSpace:pTHatMin = {low}",
            f"PhaseSpace:pTHatMax = {high}",
        ]

    @property
    def has_cuts(self) -> bool:
        return self.min_pt > 0

    def events(self, count: int, seed: int, outside: bool = False) -> Events:
        """Events that pass the generator cut, or with `outside` those of the slice below it."""
        return pythia_events(self._settings(outside), count, seed, self.name)

    def cross_section(self, seed: int, outside: bool = False) -> float:
        """Of `events`, in pb."""
        pythia = start_pythia([*self._settings(outside), "PartonLevel:all = off"], seed)
        for _ in range(_CROSS_SECTION_EVENTS):
            pythia.next()
        return pythia.infoPython().sigmaGen() * _PB_PER_MB


class SherpaProcess(NamedTuple):
    """A matrix element from Sherpa, which Pythia decays as the paper's ttH and showers.

    So few events are selected that each one of Sherpa's is decayed `decays` times.
    """

    name: str
    final_state: tuple[int, ...]
    decays: int
    cuts: DecayCuts = DecayCuts()
    selection: str = "tth"
    chunk: int = 4000

    @property
    def has_cuts(self) -> bool:
        return True

    def _showered(self, count: int, seed: int, outside: bool, *more: str) -> tuple[Events, float]:
        """The events, and their cross section in pb without the branching ratios."""
        bottoms = BottomCuts(self.cuts.min_pt, self.cuts.max_eta, self.cuts.min_separation)
        bottoms = bottoms.loosened() if outside else bottoms
        text = run_sherpa(
            run_card(self.final_state, bottoms if BOTTOM in self.final_state else None), count, seed
        )
        decays = [setting for setting in PYTHIA_SETTINGS["tth"] if not setting.startswith("HiggsSM")]
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "events.lhe")
            cross_section = rewrite_events(text, path, self.decays, np.random.default_rng(seed))
            events = shower(path, [*decays, *_SHOWER, *more], self.cuts, outside, seed, self.name)
        return events, cross_section * len(events) / (count * self.decays)

    def events(self, count: int, seed: int, outside: bool = False) -> Events:
        """Of the decays of `count` events, those that pass the cuts, or with `outside` that fail them."""
        return self._showered(count, seed, outside)[0]

    def cross_section(self, seed: int, outside: bool = False) -> float:
        """Of `events`, in pb, without the branching ratios."""
        return self._showered(_CROSS_SECTION_EVENTS, seed, outside, "PartonLevel:all = off")[1]


Process = PythiaProcess | SherpaProcess
PROCESSES: dict[str, Process] = {
    "zprime": PythiaProcess("zprime", 0.0),
    "qcd": PythiaProcess("qcd", 290.0),
    "tt": PythiaProcess("tt", 290.0),
    "tth": SherpaProcess("tth", (6, -6, 25), decays=2),
    "ttbb": SherpaProcess("ttbb", (6, -6, 5, -5), decays=8),
}


def process_named(name: str) -> Process:
    return PROCESSES[one_of("process", name, PROCESSES)]


def check_processes(names: Iterable[str]) -> None:
    """Refuse, before any is generated, processes that cannot share a sample."""
    if len({process_named(name).selection for name in names}) > 1:
        raise InputError(
            "tth and ttbb have their own selection, and cannot be mixed with the other processes"
        )
