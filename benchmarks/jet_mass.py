"""The shipped jet-mass agents on events they have not seen.  python -m benchmarks.jet_mass [PART ...]

Agents in runs/JetMass*.safetensors, as from `clustergym train JetMassTracks-v0 --seed 1`, get rows too.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import uproot

from benchmarks.common import DATA, run_parts
from benchmarks.jets_speed import best_times
from clustergym import groom_jets
from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.apply import uses_tracks, weights_by
from clustergym.agents.families.jet_mass.evaluation import (
    FORMATS,
    Tuned,
    agent_masses,
    best_setting,
    compare,
    draw_spectra,
    mass_spectra,
    measure,
    residuals,
    true_masses,
)
from clustergym.agents.families.jet_mass.events import boosted_events, minimum_bias_events
from clustergym.agents.families.task import Report
from clustergym.cli.evaluate import print_report
from clustergym.core.figures import saved_figure
from clustergym.core.ragged import offsets_of
from clustergym.envs.jets.jet_mass.env import without_masses
from clustergym.jets import Events, cluster_jets, overlay, puppi_weights, read_events, with_tracks
from clustergym.jets.events import totals
from clustergym.jets.groomers import TRACK_GROOMERS, puppi, puppi_columns, soft_drop, softkiller
from clustergym.jets.kinematics import directions, from_columns, pseudorapidity, transverse_momentum
from clustergym.jets.pileup.large_jets import (
    MIN_PT,
    RADIUS,
    jets_under_pileup,
    large_jets,
    pileup_levels,
    track_activity,
)

TRACKS, BLIND = Agent.load("JetMassTracks-v0"), Agent.load("JetMass-v0")
PICTURE = Path("runs/jet-mass.png")
AGENTS = {"tracks": TRACKS, "blind": BLIND}
AGENTS |= {file.stem: Agent.load(file) for file in sorted(PICTURE.parent.glob("JetMass*.safetensors"))}
#: The process, and how many quarks a jet must hold.
SAMPLES = {"top": ("boosted-top", 3), "W": ("boosted-w", 2), "QCD": ("qcd", None)}
EVENTS = 2000


def contained(jets: Events, events: Events, prongs: int) -> Events:
    """The jets that have this many quarks from decays within 0.8 of their axis."""
    assert events.partons is not None
    truth = events.partons.per_particle
    quarks = events.partons.keep((truth["parent"] >= 0) & (np.abs(truth["pdg_id"]) <= 5))
    own = quarks[jets.per_event["event"]]
    axes = np.repeat(directions(totals(jets)), own.counts, axis=1)
    along, around = np.subtract(directions(own.momenta), axes)
    return jets[own.keep(np.hypot(along, (around + np.pi) % (2 * np.pi) - np.pi) < RADIUS).counts == prongs]


def hard_events(kind: str) -> Events:
    return boosted_events(SAMPLES[kind][0], EVENTS, seed=3000, least_pt=500)


@functools.cache
def unseen(
    kind: str,
    collisions: int,
    radius: float = RADIUS,
    count: int | None = None,
    efficiency: float | None = None,
) -> Events:
    """Neither the hard events nor the pile-up was trained on. Without a `count`, it is ready for PUPPI."""
    events, pool, prongs = hard_events(kind)[:count], minimum_bias_events(seed=2), SAMPLES[kind][1]
    if efficiency is not None:
        events, pool = (with_tracks(each, efficiency=efficiency) for each in (events, pool))
    annotate = puppi_columns if count is None or efficiency else None
    jets = jets_under_pileup(events, pool, collisions, radius, annotate=annotate)
    return jets if prongs is None else contained(jets, events, prongs)


def _print_table(title: str, jets: Events, measured: dict[str, Tuned]) -> None:
    rows = compare(measured, true_masses(jets), jets.per_event["event"])
    print_report(Report({f"{title} ({len(jets):,} jets)": rows}, FORMATS, "", lambda _: None))


@functools.cache
def _measured(kind: str, collisions: int, agent: Agent) -> dict[str, Tuned]:
    jets = unseen(kind, collisions)
    alike = {name: each for name, each in AGENTS.items() if uses_tracks(each) == uses_tracks(agent)}
    others = {name: Tuned("", agent_masses(each, jets)) for name, each in alike.items() if each is not agent}
    if agent is TRACKS:
        paper = puppi(jets, RADIUS, [0.1], [0.1 + 0.007 * collisions])
        others["the paper's PUPPI"] = next(
            Tuned(*item) for item in paper.items() if "0.3, power 1" in item[0]
        )
    return measure(jets, RADIUS, agent) | others


def _tables(agent: Agent) -> None:
    for kind in "top", "W":
        for collisions in 50, 140:
            title = f"{kind} jets, {collisions} collisions"
            _print_table(title, unseen(kind, collisions), _measured(kind, collisions, agent))


def tracks() -> None:
    _tables(TRACKS)


def blind() -> None:
    _tables(BLIND)


def stability() -> None:
    for collisions in 0, 20, 50, 140, 200:
        jets = unseen("W", collisions, count=800)
        medians = {"truth": true_masses(jets)} | {
            name: agent_masses(each, jets) for name, each in AGENTS.items()
        }
        cells = (f"{name} {np.median(masses):.1f}" for name, masses in medians.items())
        print(f"median W mass, {collisions} collisions:", ", ".join(cells))


def radii() -> None:
    for collisions, radius in [(50, radius) for radius in (0.4, 0.6, 1.0, 1.2, 1.5)] + [
        (140, 0.4),
        (140, 1.5),
    ]:
        jets = unseen("top", collisions, radius, 600)
        errors = {
            name: residuals(agent_masses(each, jets), true_masses(jets)) for name, each in AGENTS.items()
        }
        cells = (f"{name} {np.median(own):+.1%}" for name, own in errors.items())
        print(f"top bias, {collisions} collisions, R = {radius}:", ", ".join(cells))


def qcd() -> None:
    quantiles = [10, 25, 50, 75, 90]
    for collisions in 50, 140:
        jets = unseen("QCD", collisions, count=EVENTS)
        true = np.percentile(true_masses(jets), quantiles)
        print(f"{len(jets):,} jets, {collisions} collisions; true percentiles {quantiles}: {true.round(1)}")
        for name, agent in AGENTS.items():
            shifts = np.percentile(agent_masses(agent, jets), quantiles) / true - 1
            print(f"  {name:20}" + "".join(f"{shift:+8.1%}" for shift in shifts))


def picture() -> None:
    spectra = {}
    for kind in SAMPLES:
        jets = unseen(kind, 50, count=EVENTS) if kind == "QCD" else unseen(kind, 50)
        truth = true_masses(jets)
        shown = {
            "agent": Tuned("", agent_masses(TRACKS, jets)),
            "blind agent": Tuned("", agent_masses(BLIND, jets)),
        }
        shown |= {} if kind == "QCD" else {"PUPPI": best_setting(puppi(jets, RADIUS), truth)}
        spectra[f"{kind} jets, 50 collisions"] = mass_spectra(shown, truth)
    with saved_figure(PICTURE) as figure:
        draw_spectra(spectra, figure)
    print(f"drew {PICTURE}")


def other_trackers() -> None:
    for efficiency in 0.7, 1.0:
        jets = unseen("top", 50, count=800, efficiency=efficiency)
        truth = true_masses(jets)
        measured = {
            "agent": Tuned("", agent_masses(TRACKS, jets)),
            "PUPPI": best_setting(puppi(jets, RADIUS), truth),
        }
        _print_table(f"top jets, 50 collisions, efficiency {efficiency:.0%}", jets, measured)


def massless() -> None:
    """As most detectors' files have them. The truth is then that of the massless particles."""
    pool = without_masses(minimum_bias_events(seed=2))
    for kind in "top", "W":
        events = without_masses(hard_events(kind)[:1000])
        jets = contained(
            jets_under_pileup(events, pool, 50, annotate=puppi_columns), events, SAMPLES[kind][1]
        )
        measured = {"agent": Tuned("", agent_masses(TRACKS, jets))}
        for name in "PUPPI", "PUPPI + sure pT":
            measured[name] = best_setting(TRACK_GROOMERS[name](jets, RADIUS), true_masses(jets))
        _print_table(f"massless {kind} jets, 50 collisions", jets, measured)


def cms() -> None:
    """Against the stored AK8 masses, with CMS's energy correction undone."""
    file = DATA / "events/root/pfnano.root"
    stored = uproot.open(file)["Events"].arrays(filter_name="FatJet_*")
    weighted = read_events(file, puppi=True)
    found = {
        "weighted": cluster_jets(weighted, "antikt", RADIUS),
        "unweighted": cluster_jets(file, "antikt", RADIUS),
    }
    found["agent"] = groom_jets(file, min_pt=100)
    for name, batch in found.items():
        ratios = []
        for jets, own in zip(batch, stored, strict=True):
            for eta, phi, mass in zip(
                own.FatJet_eta, own.FatJet_phi, own.FatJet_mass * (1 - own.FatJet_rawFactor), strict=True
            ):
                apart = np.hypot(jets.eta - eta, np.angle(np.exp(1j * (jets.phi - phi))))
                ratios.append(jets.mass[apart.argmin()] / mass)
        print(f"{name}: {len(ratios)} jets, mass over CMS's {np.round(sorted(ratios), 4)}")


def _with_one_more(jets: Events, momenta: np.ndarray, extra: np.ndarray, vertex: Any = 0) -> Events:
    joined = np.insert(momenta, jets.offsets[1:], extra, axis=0)
    columns = {"vertex": np.insert(jets.per_particle["vertex"], jets.offsets[1:], vertex)}
    return Events(joined, offsets_of(jets.counts + 1), columns, jets.per_event)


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
    return _with_one_more(jets, momenta, part, jets.per_particle["vertex"][rows])


def safety() -> None:
    jets, rng = unseen("top", 50), np.random.default_rng(0)
    pt, hard = transverse_momentum(jets.momenta), jets.per_particle["hard"]
    changed = {f"emission of {soft:g} GeV": _emit(jets, soft, rng) for soft in (0.001, 0.1, 1)}
    changed["splitting the hardest particle"] = _split(jets, pt, rng)
    changed["splitting a random hard-scatter one"] = _split(jets, hard * rng.random(len(pt)), rng)
    methods = {
        "tracks": functools.partial(agent_masses, TRACKS),
        "blind": functools.partial(agent_masses, BLIND),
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
    """To the weights, and to the jets. PUPPI is quicker where no particle is beyond the tracker."""
    for collisions, edge in (50, 2.5), (50, 4.0), (140, 2.5), (140, 4.0):
        events = overlay(hard_events("top")[:40], minimum_bias_events(seed=2), collisions, seed=0)
        events = events.keep(np.abs(pseudorapidity(events.momenta)) < edge)
        jets = large_jets(events, RADIUS, MIN_PT)
        jets.per_particle["vertex"] = events.per_particle["vertex"][jets.per_particle["row"]]
        jets.per_event["activity"] = track_activity(events)[jets.per_event["event"]]

        def puppi_jets(events: Events = events) -> None:
            weights = puppi_weights(events, min_pt=1.4)
            kept = Events(events.momenta * weights[:, None], events.offsets).keep(weights > 0)
            cluster_jets(kept, "antikt", RADIUS, min_pt=MIN_PT)

        calls = {
            "agent's weights": lambda e=events, j=jets: (
                pileup_levels(e),
                track_activity(e),
                weights_by(TRACKS, j),
            ),
            "PUPPI's": functools.partial(puppi_weights, events),
            "groom_jets": functools.partial(groom_jets, events, TRACKS),
            "PUPPI and anti-kt": puppi_jets,
            "blind groom_jets": functools.partial(groom_jets, events, BLIND),
        }
        times = zip(calls, best_times(*calls.values()), strict=True)
        cells = ", ".join(f"{name} {1e3 * time / len(events):.2f}" for name, time in times)
        print(f"{collisions} collisions, |η| < {edge}, ms an event: {cells}")


if __name__ == "__main__":
    run_parts(tracks, blind, stability, radii, qcd, picture, other_trackers, massless, cms, safety, speed)
