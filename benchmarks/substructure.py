"""Substructure, Durham and areas against FastJet.  python -m benchmarks.substructure [PART ...]"""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import fastjet
import numpy as np

from benchmarks import substructure_reference as reference
from benchmarks.common import DATA, run_parts
from benchmarks.jets_reference import DURHAM, FASTJET, compare_exclusive, to_awkward
from benchmarks.jets_speed import best_times
from clustergym.jets import (
    Events,
    active_areas,
    as_events,
    cluster_jets,
    energy_correlators,
    lund_declusterings,
    n_subjettiness,
    overlay,
    sample_events,
    soft_drop,
    subtract_pileup,
    trim,
)
from clustergym.jets.generation.pythia import pythia_events
from clustergym.jets.kinematics import directions

TOP_TAGGING = DATA / "events/top_tagging/jets.npz"
#: Our tool, and FastJet's method with its options.
TOOLS: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "soft drop": (soft_drop, "exclusive_jets_softdrop_grooming", {}),
    "tau 1 to 4": (n_subjettiness, "njettiness", {}),
    "D2": (energy_correlators, "exclusive_jets_energy_correlator", {"func": "d2"}),
    "N2": (energy_correlators, "exclusive_jets_energy_correlator", {"func": "n2"}),
    "Lund": (lund_declusterings, "exclusive_jets_lund_declusterings", {"njets": 1}),
}


def samples() -> Iterator[tuple[str, Events]]:
    yield "generated", reference.constituents(sample_events())
    if TOP_TAGGING.exists():
        padded = as_events(np.load(TOP_TAGGING)["momenta"])
        yield "top tagging", padded.keep(padded.momenta[:, 3] > 0)


def exact() -> None:
    for name, jets in samples():
        print(f"{name}: {len(jets)} jets of {jets.counts.mean():.0f} particles; the largest errors")
        checks = [(reference.soft_drop_errors, cut) for cut in ((0.1, 0), (0.05, 1), (0.2, -0.5))]
        checks += [(reference.trimming_errors, (0.2, 0.05)), (reference.lund_errors, ())]
        checks += [
            (reference.subjettiness_errors, each) for each in itertools.product(reference.AXES, (1, 2))
        ]
        checks += [(reference.correlator_errors, (beta,)) for beta in (0.5, 1, 2)]
        for check, settings in checks:
            errors = ", ".join(f"{what} {value:.0e}" for what, value in check(jets, *settings).items())
            print(f"  {check.__name__.removesuffix('_errors')} {settings}: {errors}", flush=True)


def _from_constituents(array: Any, method: str, options: dict[str, Any]) -> None:
    reference.their(method, fastjet.ClusterSequence(array, reference.WHOLE), **options)


def speed() -> None:
    """From constituents to the result. "Tool alone" leaves out the clustering that FastJet needs."""
    piled = overlay(sample_events("boosted-top")[:15], sample_events("minbias"), 50, seed=0)
    print(f"{'µs a jet':14}{'Events':>9}{'awkward':>9}{'fastjet':>9}  speed-ups; against the tool alone")
    for name, jets in [*samples(), ("50 collisions", reference.constituents(piled, min_pt=300))]:
        print(f"{name}: {len(jets)} jets of {jets.counts.mean():.0f} particles")
        array, sequence = to_awkward(jets), reference.reclustered(jets)
        sequences = reference.one_by_one(jets)
        for tool, (ours, method, options) in (TOOLS | {"trimming": (trim, "", {})}).items():
            whole = partial(_from_constituents, array, method, options)
            alone = partial(reference.their, method, sequence, **options)
            if (
                ours is trim
            ):  # FastJet has it for PseudoJets only, which are clustered before the clock starts
                whole = alone = partial(reference.their_trimming, sequences)
            own = best_times(partial(ours, jets), partial(ours, array))
            theirs = best_times(whole, alone, rounds=2)
            each = "".join(f"{1e6 * seconds / len(jets):9.1f}" for seconds in (*own, theirs[0]))
            ratios = f"{theirs[0] / own[0]:.1f}x {theirs[0] / own[1]:.1f}x; {theirs[1] / own[1]:.1f}x"
            print(f"  {tool:12}{each}  {ratios}", flush=True)


def _their_durham(array: Any) -> None:
    reference.their("exclusive_jets", fastjet.ClusterSequence(array, DURHAM), n_jets=4)


def durham() -> None:
    beams = ["Beams:idA = 11", "Beams:idB = -11", "PDF:lepton = off"]
    quarks = ["WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", "23:onIfAny = 1 2 3 4 5"]
    collisions = {
        "Z at 91 GeV": ([*beams, *quarks, "Beams:eCM = 91.19"], 2000),
        "top pairs at 3 TeV": ([*beams, "Top:ffbar2ttbar(s:gmZ) = on", "Beams:eCM = 3000"], 500),
    }
    for name, (settings, count) in collisions.items():
        events = pythia_events(settings, count, 1, name)
        events = events[events.counts >= 6]
        array = to_awkward(events)
        differing = [
            compare_exclusive(cluster_jets(events, "durham", n_jets=n), DURHAM, n)[0] for n in (2, 4, 6)
        ]
        ours = partial(cluster_jets, algorithm="durham", n_jets=4)
        times = best_times(partial(ours, events), partial(ours, array), partial(_their_durham, array))
        print(f"{name}, {len(events)} events of {events.counts.mean():.0f} particles")
        print(f"  events that differ at 2, 4 and 6 jets: {differing}")
        print(
            "  µs an event from Events, from awkward and in FastJet:",
            *(f"{1e6 * seconds / len(events):.1f}" for seconds in times),
            f"({times[2] / times[0]:.2f}x {times[2] / times[1]:.2f}x)",
        )


def areas() -> None:
    """Differences from FastJet, beside those between two of its own runs."""
    piled = overlay(sample_events("qcd", "tt")[::4], sample_events("minbias"), 30, seed=0)
    piled = piled.keep(np.abs(directions(piled.momenta)[0]) < 4)
    for algorithm in FASTJET:
        jets = cluster_jets(piled, algorithm, 0.4, min_pt=30)
        theirs = partial(_their_areas, piled, algorithm)
        subtracted = subtract_pileup(jets)
        ours = np.column_stack([active_areas(jets).area, np.zeros(len(jets.pt))])
        ours[subtracted.per_jet["original_jet"] + np.repeat(jets.offsets[:-1], subtracted.counts), 1] = (
            subtracted.pt
        )
        first, second = theirs(), theirs()
        times = best_times(partial(subtract_pileup, jets), theirs, rounds=1)
        each = f"{1e3 * times[0] / len(jets):.1f} ms an event, {times[1] / times[0]:.1f}x"
        print(f"{algorithm}: {len(ours)} jets, {each}")
        for column, name in enumerate(("area", "subtracted pT")):
            gap, noise = (ours - first)[:, column], (second - first)[:, column]
            bias = f"{gap.mean():+.4f} ± {gap.std() / len(gap) ** 0.5:.4f}"
            print(f"  {name}: mean {bias}, spread {gap.std():.4f}; FastJet against itself {noise.std():.4f}")


def _their_areas(events: Events, algorithm: str) -> np.ndarray:
    return np.concatenate([reference.their_areas(event, algorithm, 0.4, 30, 4.8) for event in events])


if __name__ == "__main__":
    run_parts(exact, speed, durham, areas)
