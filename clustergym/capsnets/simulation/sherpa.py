"""Matrix-element events from Sherpa 2's Comix, as a Les Houches file that Pythia can decay and shower."""

import itertools
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.simulation.programs import find_program, run_program
from clustergym.core.files import cache_folder, write_whole
from clustergym.core.running.chunks import digest

_RUN = (
    "BEAM_1 2212; BEAM_ENERGY_1 6500; BEAM_2 2212; BEAM_ENERGY_2 6500",
    "ME_SIGNAL_GENERATOR Comix; EVENT_GENERATION_MODE Unweighted; SCALES VAR{H_TM2/4}",
    "MASSIVE[5] 1; MASS[6] 173; WIDTH[6] 0; MASS[25] 125; WIDTH[25] 0",
    "FINISH_OPTIMIZATION Off; ERROR 0.02",
    # Colours are written only with a shower loaded, so one is, and may not emit.
    "SHOWER_GENERATOR CSS; CSS_MAXEM 0; SP_SET_COLORS 1",
    "FRAGMENTATION Off; MI_HANDLER None; BEAM_REMNANTS 0; ME_QED Off",
    "EVENT_OUTPUT LHEF[events]",
)
_EVENT = re.compile(r"<event trials='(\d+)'[^>]*>\n(.*?)</event>", re.DOTALL)
_MAX_SEED = 30_000
_FIRST_TAG = 501
# The columns of a particle's line.
_STATUS, _COLOUR, _ANTICOLOUR = 1, 4, 5

Particle = list[str]


class BottomCuts(NamedTuple):
    """Generator cuts on a pair of b quarks from the matrix element."""

    min_pt: float
    max_eta: float
    min_separation: float

    def loosened(self) -> "BottomCuts":
        """Wide enough to hold the events that these cuts lose from a selection."""
        return BottomCuts(0.6 * self.min_pt, self.max_eta + 0.5, 0.6 * self.min_separation)

    def selectors(self) -> list[str]:
        lines = [f"DeltaR 5 -5 {self.min_separation} 100"]
        for quark in 5, -5:
            lines += [
                f"PT {quark} {self.min_pt} E_CMS",
                f"PseudoRapidity {quark} {-self.max_eta} {self.max_eta}",
            ]
        return lines


def run_card(final_state: Sequence[int], cuts: BottomCuts | None) -> str:
    """The leading-order QCD production of these particles, with one electroweak vertex for each Higgs."""
    sections = {
        "run": _RUN,
        "processes": (
            f"Process 93 93 -> {' '.join(map(str, final_state))}",
            f"Order (*,{final_state.count(25)})",
            "Max_Epsilon 0.02",
            "End process",
        ),
        "selector": cuts.selectors() if cuts else (),
    }
    return "".join(f"({name}){{\n" + "\n".join(lines) + f"\n}}({name})\n" for name, lines in sections.items())


def connect_colours(particles: list[Particle], rng: np.random.Generator) -> None:
    """Replace Comix's sampled colours, 1 to 3, by the colour lines that a shower needs.

    The lines are drawn from the pairings that agree best with the sampled colours.
    """
    starts: list[tuple[int, int, str]] = []
    ends: list[tuple[int, int, str]] = []
    for index, particle in enumerate(particles):
        for column in _COLOUR, _ANTICOLOUR:
            if int(particle[column]):  # an incoming colour acts as an outgoing anticolour
                is_start = (column == _COLOUR) == (int(particle[_STATUS]) > 0)
                (starts if is_start else ends).append((index, column, particle[column]))
    pairings = [list(zip(starts, order, strict=True)) for order in itertools.permutations(ends)]
    pairings = [lines for lines in pairings if all(start[0] != end[0] for start, end in lines)]
    agreement = np.array([sum(start[2] == end[2] for start, end in lines) for lines in pairings])
    for tag, line in enumerate(pairings[np.argmax(agreement + rng.random(len(pairings)))], _FIRST_TAG):
        for index, column, _ in line:
            particles[index][column] = str(tag)


def rewrite_events(text: str, path: Path, copies: int, rng: np.random.Generator) -> float:
    """Write each event `copies` times in a row, with colour lines. Returns their cross section in pb."""
    written, weights, trials = [], 0.0, 0
    for attempts, body in _EVENT.findall(text):
        head, *particles = (line.split() for line in body.splitlines())
        weights, trials = weights + float(head[2]), trials + int(attempts)
        connect_colours(particles, rng)
        written.append(("<event>\n" + "\n".join(map(" ".join, [head, *particles])) + "\n</event>\n") * copies)
    path.write_text(text[: text.index("<event")] + "".join(written) + "</LesHouchesEvents>\n")
    return weights / trials


def run_sherpa(card: str, count: int, seed: int) -> str:
    """The text of `count` unweighted events. A card is integrated once, and the result is cached."""
    program = find_program("Sherpa", "sherpa")
    integrals = cache_folder() / "sherpa" / f"{digest(card, 20)}.db"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "Run.dat").write_text(card)
        if not integrals.is_file():  # in a run of its own, so that a seed gives the same events either way
            run_program(program, ["EVENTS=0"], folder)
            write_whole(integrals, (folder / "Results.db").read_bytes())
        shutil.copyfile(integrals, folder / "Results.db")
        low, high = 1 + seed % _MAX_SEED, 1 + seed // _MAX_SEED % _MAX_SEED
        run_program(program, [f"EVENTS={count}", f"RANDOM_SEED1={low}", f"RANDOM_SEED2={high}"], folder)
        return (folder / "events.lhe").read_text()
