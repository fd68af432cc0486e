"""The paper's five processes, with the generator cuts that make their selections affordable."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.sherpa import BottomCuts, Particle, rewrite_events, run_card, run_sherpa
from clustergym.core.errors import InputError
from clustergym.jets.events import Events
from clustergym.jets.pythia import PROCESSES as PYTHIA
from clustergym.jets.pythia import pythia_events, start_pythia

# Showers start at the hard scale, as Sherpa's do. Pythia's default would let a soft top pair pass the
# selection by recoiling against a hard emission, and no generator cut could keep those events.
_SHOWER = ("SpaceShower:pTmaxMatch = 1", "TimeShower:pTmaxMatch = 1")
_CROSS_SECTION_EVENTS = 3000
_PB_PER_MB = 1e9
#: The share of a Les Houches file that is left unread, as spares for events that Pythia rejects.
_SPARE = 0.02


class PythiaProcess(NamedTuple):
    """A process of `clustergym.jets`, above a cut on the pT of the hard scatter."""

    name: str
    min_pt: float
    selection: str = "dijet"
    chunk: int = 2000

    def _settings(self, outside: bool) -> list[str]:
        low, high = (0.6 * self.min_pt, self.min_pt) if outside else (self.min_pt, -1)
        return [*PYTHIA[self.name], *_SHOWER, f"PhaseSpace:pTHatMin = {low}", f"PhaseSpace:pTHatMax = {high}"]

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
    """A matrix element from Sherpa, which Pythia decays as the paper's ttH and showers."""

    name: str
    final_state: tuple[int, ...]
    cuts: BottomCuts | None
    selection: str = "tth"
    chunk: int = 5000

    @property
    def has_cuts(self) -> bool:
        return self.cuts is not None

    def _write(self, path: Path, count: int, seed: int, outside: bool) -> tuple[int, float]:
        def keep(particles: list[Particle]) -> bool:
            return not (outside and (self.cuts is None or self.cuts.passes(particles)))

        text = run_sherpa(run_card(self.final_state, None if outside else self.cuts), count, seed)
        return rewrite_events(text, path, keep, np.random.default_rng(seed))

    def events(self, count: int, seed: int, outside: bool = False) -> Events:
        """Up to `count` events that pass the generator cuts, or with `outside` that fail them."""
        decays = [setting for setting in PYTHIA["tth"] if not setting.startswith("HiggsSM")]
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "events.lhe")
            written, _ = self._write(path, count, seed, outside)
            settings = [*decays, *_SHOWER, "Beams:frameType = 4", f"Beams:LHEF = {path}"]
            return pythia_events(settings, int(written * (1 - _SPARE)), seed, self.name)

    def cross_section(self, seed: int, outside: bool = False) -> float:
        """Of `events`, in pb, before decays."""
        with tempfile.TemporaryDirectory() as scratch:
            return self._write(Path(scratch, "events.lhe"), _CROSS_SECTION_EVENTS, seed, outside)[1]


Process = PythiaProcess | SherpaProcess
PROCESSES: dict[str, Process] = {
    "zprime": PythiaProcess("zprime", 0.0),
    "qcd": PythiaProcess("qcd", 290.0),
    "tt": PythiaProcess("tt", 290.0),
    "tth": SherpaProcess("tth", (6, -6, 25), None),
    "ttbb": SherpaProcess("ttbb", (6, -6, 5, -5), BottomCuts(15.0, 2.6, 0.3)),
}


def process_named(name: str) -> Process:
    if name not in PROCESSES:
        raise InputError(f"the process must be one of {', '.join(PROCESSES)}, not {name!r}")
    return PROCESSES[name]


def check_processes(names: Iterable[str]) -> None:
    """Refuse, before any is generated, processes that cannot share a sample."""
    if len({process_named(name).selection for name in names}) > 1:
        raise InputError(
            "tth and ttbb have their own selection, and cannot be mixed with the other processes"
        )
