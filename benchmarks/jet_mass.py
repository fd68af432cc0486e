"""The shipped JetMass-v0 agent on events it has not seen.  python -m benchmarks.jet_mass [PART ...]"""

import functools
from pathlib import Path

import fastjet
import numpy as np

from benchmarks.common import run_parts
from benchmarks.jets_reference import definition, to_awkward
from benchmarks.jets_speed import best_times
from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass import events as groom_events
from clustergym.agents.families.jet_mass.evaluation import (
    FORMATS,
    TRUTH,
    Measured,
    agent_masses,
    bias_and_resolution,
    compare,
    draw_spectra,
    mass_spectra,
    measure,
)
from clustergym.agents.families.task import Report
from clustergym.cli.evaluate import print_report
from clustergym.core.figures import saved_figure
from clustergym.core.ragged import offsets_of
from clustergym.jets import Events
from clustergym.jets.generation.cache import generate_once
from clustergym.jets.groomers import soft_drop, softkiller
from clustergym.jets.kinematics import directions, from_columns, invariant_mass, transverse_momentum
from clustergym.jets.pileup.large_jets import RADIUS, jets_under_pileup, totals

AGENT = Agent.load("JetMass-v0")
#: The process, how many events, how many quarks a jet must hold, and Pythia's settings.
SAMPLES = {
    "top": ("boosted-top", 2000, 3, ()),
    "W": ("boosted-w", 1000, 2, ()),
    "QCD": ("qcd", 2000, None, ("PhaseSpace:pTHatMin = 500.",)),
    "any top-event": ("boosted-top", 1000, None, ()),
    "underlying-event top": ("boosted-top", 600, 3, ("PartonLevel:MPI = on",)),
    "massless-particle top": ("boosted-top", 1000, 3, ()),
}
PICTURE = Path("runs/jet-mass.png")


def contained(jets: Events, events: Events, prongs: int) -> Events:
    """The jets that have this many quarks from decays within R of their axis."""
    assert events.partons is not None
    truth = events.partons.per_particle
    quarks = events.partons.keep((truth["parent"] >= 0) & (np.abs(truth["pdg_id"]) <= 5))
    own = quarks[jets.per_event["event"]]
    axes = np.repeat(directions(totals(jets)), own.counts, axis=1)
    along, around = np.subtract(directions(own.momenta), axes)
    return jets[own.keep(np.hypot(along, (around + np.pi) % (2 * np.pi) - np.pi) < RADIUS).counts == prongs]


@functools.cache
def unseen(kind: str, collisions: int) -> Events:
    """Neither the hard events nor the pile-up was trained on."""
    process, count, prongs, settings = SAMPLES[kind]
    events = generate_once({process: count}, seed=77, settings=settings, max_eta=4.0)
    jets = jets_under_pileup(events, generate_once({"minbias": 2000}, seed=77, max_eta=4.0), collisions)
    if kind.startswith("massless"):  # as a calorimeter would give them
        jets.momenta[:, 3] = np.linalg.norm(jets.momenta[:, :3], axis=1)
    return jets if prongs is None else contained(jets, events, prongs)


@functools.cache
def tuning(collisions: int) -> dict[str, Measured]:
    """The agent's three-pronged training jets. The baselines are tuned at every level of pile-up."""
    events = groom_events.heavy_quark_events()[::3]
    jets = jets_under_pileup(events, groom_events.minimum_bias_events(), collisions)
    return measure(contained(jets, events, 3), RADIUS)


@functools.cache
def _table(kind: str, collisions: int) -> dict[str, np.ndarray]:
    jets = unseen(kind, collisions)
    measured = measure(jets, RADIUS, AGENT)
    rows = compare(measured, tuning(collisions), jets.per_event["event"])
    title = f"{kind} jets, {collisions} collisions ({len(jets):,} jets)"
    hindsight = min(
        (bias_and_resolution(own.residuals(own.best_setting(TRUTH), TRUTH))[1], name)
        for name, own in measured.items()
        if name != "agent"
    )
    note = f"best against the truth if tuned on these jets: {hindsight[1]}, {hindsight[0]:.2%}\n"
    print_report(Report({title: rows}, FORMATS, note, lambda _: None))
    return mass_spectra(measured, rows)


def tables() -> None:
    for collisions in 50, 20, 140:
        for kind in "top", "W":
            _table(kind, collisions)


def other_samples() -> None:
    for kind in "any top-event", "underlying-event top", "massless-particle top":
        _table(kind, 50)


def other_agents() -> None:
    """Those in runs/, as from `clustergym train JetMass-v0 --seed 1 -o runs/JetMass-1.safetensors`."""
    jets = unseen("top", 50)
    truth = invariant_mass(totals(jets, jets.per_particle["hard"]))
    for file in sorted(PICTURE.parent.glob("JetMass*.safetensors")):
        bias, resolution = bias_and_resolution(agent_masses(Agent.load(file), jets) / truth - 1)
        print(f"{file}: bias {bias:+.1%}, resolution {resolution:.2%}")


def oracle() -> None:
    """What knowing the truth about every particle above a pT would give, if all softer ones are dropped."""
    jets = unseen("top", 50)
    hard, pt = jets.per_particle["hard"], transverse_momentum(jets.momenta)
    print(f"median threshold {np.median(jets.per_event['threshold']):.2f} GeV")
    for least in 0.5, 1, 1.5, 2:
        residuals = invariant_mass(totals(jets, hard & (pt > least))) / invariant_mass(totals(jets, hard)) - 1
        print(
            "above {:g} GeV: bias {:+.1%}, resolution {:.2%}".format(least, *bias_and_resolution(residuals))
        )


def qcd() -> None:
    spectra = _table("QCD", 50)
    edges = [0, 30, 50, 70, 95, 120, 150, 200, 250, 1000]
    print(f"{'jets by mass in GeV, from':26}" + "".join(f"{edge:6}" for edge in edges[:-1]) + "  median")
    for name, masses in spectra.items():
        counts = "".join(f"{count:6}" for count in np.histogram(masses, edges)[0])
        print(f"{name:26}{counts}{np.median(masses):8.1f}")
    with saved_figure(PICTURE) as figure:
        draw_spectra(
            {f"{kind} jets, 50 collisions": _table(kind, 50) for kind in ("top", "W", "QCD")}, figure
        )
    print(f"drew {PICTURE}")


def _with_one_more(jets: Events, momenta: np.ndarray, extra: np.ndarray) -> Events:
    joined = np.insert(momenta, jets.offsets[1:], extra, axis=0)
    return Events(joined, offsets_of(jets.counts + 1), per_event=jets.per_event)


def _emit(jets: Events, pt: float, rng: np.random.Generator) -> Events:
    """One more particle, anywhere in the jet."""
    offset = RADIUS * np.sqrt(rng.random(len(jets))) * np.exp(2j * np.pi * rng.random(len(jets)))
    rapidity, azimuth = directions(totals(jets))
    extra = from_columns(
        {"pt": np.array(pt), "rapidity": rapidity + offset.real, "phi": azimuth + offset.imag}
    )
    return _with_one_more(jets, jets.momenta, extra)


def _split(jets: Events, rank: np.ndarray, rng: np.random.Generator) -> Events:
    """The particle of each jet that ranks highest becomes two of the same direction."""
    rows = jets.offsets[:-1] + [rank[jets.rows(jet)].argmax() for jet in range(len(jets))]
    momenta, part = jets.momenta.copy(), jets.momenta[rows] * rng.uniform(0.1, 0.9, (len(jets), 1))
    momenta[rows] -= part
    return _with_one_more(jets, momenta, part)


def safety() -> None:
    jets, rng = unseen("top", 50), np.random.default_rng(0)
    pt, hard = transverse_momentum(jets.momenta), jets.per_particle["hard"]
    changed = {f"emission of {soft:g} GeV": _emit(jets, soft, rng) for soft in (0.001, 0.1, 1)}
    changed["splitting the hardest particle"] = _split(jets, pt, rng)
    changed["splitting a random hard-scatter one"] = _split(jets, hard * rng.random(len(pt)), rng)
    methods = {
        "agent": functools.partial(agent_masses, AGENT),
        "SoftKiller": lambda each: softkiller(each, RADIUS, [1.3]).popitem()[1],
        "soft drop": lambda each: soft_drop(each, RADIUS, [0.1], [1]).popitem()[1],
    }
    for name, method in methods.items():
        before = method(jets)
        for change, after in changed.items():
            shift = np.abs(method(after) / before - 1)
            moved = f"{np.mean(shift > 1e-3):6.1%} move by 0.1%, {np.mean(shift > 1e-2):6.1%} by 1%"
            print(f"{name:11}{change:37}{moved}; mean {shift.mean():.3%}, most {shift.max():.1%}")


def speed() -> None:
    """FastJet's Python soft drop slows down on long batches, so its reclustering is timed alone too."""
    rule = definition("cambridge", 10.0)
    for collisions in 20, 50, 140:
        jets = unseen("top", collisions)[:300]
        array = to_awkward(jets)
        ours, reclustering, whole = best_times(
            functools.partial(agent_masses, AGENT, jets),
            lambda array=array: fastjet.ClusterSequence(array, rule).inclusive_jets(),
            lambda array=array: fastjet.ClusterSequence(array[:10], rule).exclusive_jets_softdrop_grooming(),
        )
        times = ours / len(jets), reclustering / len(jets), whole / 10
        print(
            f"{collisions} collisions, {jets.counts.mean():.0f} particles a jet: "
            + "agent {:.0f} µs, FastJet's reclustering {:.0f} µs, with soft drop {:.0f} µs".format(
                *(1e6 * each for each in times)
            )
        )


if __name__ == "__main__":
    run_parts(tables, other_samples, other_agents, oracle, qcd, safety, speed)
