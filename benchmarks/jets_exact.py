"""Are our jets FastJet's, and how far off is hierarchical kt?  python -m benchmarks.jets_exact [FILE ...]"""

import itertools
import sys
from collections import Counter
from pathlib import Path

import fastjet
import numpy as np

from benchmarks.jets_reference import FASTJET, compare_exclusive, compare_inclusive, definition, generated
from clustergym.jets import Events, as_events, cluster_jets, hierarchical_kt, read_events

RADII = (0.4, 0.7, 1.0)
SHARE = 1000


def against_fastjet(name: str, events: Events) -> None:
    differing, worst = dict.fromkeys([*FASTJET, "exclusive kt"], 0), 0.0
    for first, algorithm, radius in itertools.product(range(0, len(events), SHARE), FASTJET, RADII):
        share, rule = events[first : first + SHARE], definition(algorithm, radius)
        results = {algorithm: compare_inclusive(cluster_jets(share, algorithm, radius), rule)}
        if algorithm == "kt":
            results["exclusive kt"] = compare_exclusive(cluster_jets(share, "kt", radius, n_jets=2), rule, 2)
        for kind, (count, error) in results.items():
            differing[kind], worst = differing[kind] + count, max(worst, error)
    print(f"{name}: of {len(events)} events x 3 radii, these differ: {differing}; momenta to {worst:.1e}")


def on_ties(name: str, events: Events) -> None:
    """Where ties decide, how often we differ from FastJet, and how often its own N2Plain strategy does."""
    for algorithm, rule in FASTJET.items():
        ours = cluster_jets(events, algorithm, 0.4)
        differing = Counter[str]()
        for event, jets in zip(events, ours, strict=True):
            best, plain = (partition(event, rule, strategy) for strategy in (fastjet.Best, fastjet.N2Plain))
            own = [frozenset(members.tolist()) for members in jets.constituents]
            hard = own[: np.count_nonzero(jets.pt > 20)]
            differing.update(ours=int(set(own) != best), N2Plain=int(plain != best))
            differing.update(hard_jets=len(hard), hard_jets_differing=len(set(hard) - best))
        print(f"{name}, {algorithm}, R = 0.4, {len(events)} events: {dict(differing)}")


def partition(event: np.ndarray, rule: int, strategy: int) -> set[frozenset[int]]:
    particles = [fastjet.PseudoJet(*row) for row in event.tolist()]
    for index, particle in enumerate(particles):
        particle.set_user_index(index)
    jet_definition = fastjet._swig.JetDefinition1Param(rule, 0.4, fastjet.E_scheme, strategy)
    sequence = fastjet._swig.ClusterSequence(particles, jet_definition)
    return {
        frozenset(member.user_index() for member in jet.constituents()) for jet in sequence.inclusive_jets()
    }


def towers(event: np.ndarray) -> dict[str, np.ndarray]:
    """Massless towers on an exact grid of 0.1 by 2π/64."""
    pt = np.hypot(event[:, 0], event[:, 1])
    angles = np.arcsinh(event[:, 2] / pt), np.arctan2(event[:, 1], event[:, 0])
    sums, etas, phis = np.histogram2d(*angles, (100, 64), [(-5, 5), (-np.pi, np.pi)], weights=pt)
    rows, columns = sums.nonzero()
    return {"pt": sums[rows, columns], "eta": etas[rows] + 0.05, "phi": phis[columns] + np.pi / 64}


def hierarchical_against_exact(events: Events, radius: float) -> None:
    identical, residuals, levels = [], [], []
    for event, exact in zip(events, cluster_jets(events, "kt", radius, min_pt=20), strict=True):
        hierarchy = hierarchical_kt(event, radius)
        levels.append(len(hierarchy.levels))
        for members, pt in zip(exact.constituents, exact.pt, strict=True):
            shared_pt = np.bincount(hierarchy.jets.labels[members], np.hypot(*event[members, :2].T))
            identical.append(np.array_equal(hierarchy.jets.constituents[shared_pt.argmax()], members))
            residuals.append(abs(hierarchy.jets.pt[shared_pt.argmax()] / pt - 1))
    print(
        f"hierarchical kt, R = {radius}, {len(identical)} jets above 20 GeV: "
        f"{np.mean(identical):.1%} identical, "
        f"{np.mean(np.array(residuals) < 0.01):.1%} within 1% in pT, "
        f"median residual {np.median(residuals):.2%}, "
        f"{np.mean(levels):.1f} levels"
    )


def main() -> None:
    for path in sys.argv[1:]:
        against_fastjet(Path(path).name, read_events(path))
        if path.endswith(".root"):
            on_ties(Path(path).name, read_events(path))
    if len(sys.argv) == 1:
        events = generated(10_000, "zprime", "qcd", "tt", "tth", "boosted-top")
        against_fastjet("generated", events)
        on_ties("towers on a grid", as_events([towers(event) for event in events[::10]]))
        for radius in RADII:
            hierarchical_against_exact(events[::10], radius)


if __name__ == "__main__":
    main()
