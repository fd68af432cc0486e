import itertools
import json
import re
import threading
from pathlib import Path

import awkward as ak
import fastjet
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import is_valid_linkage

from benchmarks import jets_reference as reference
from clustergym.core.errors import InputError
from clustergym.jets import (
    ALGORITHMS,
    Events,
    JetDefinition,
    as_events,
    cluster_jets,
    overlay,
    read_events,
    sample_events,
)
from clustergym.jets.algorithms import cluster as clustering
from tests.jets import slow

CASES = Path(__file__).parents[2] / "cases"
FAMILY = list(itertools.product(reference.FASTJET, (0.4, 0.7, 1.0)))
pytestmark = pytest.mark.filterwarnings("ignore:dcut and exclusive jets")


def assert_as_fastjet(events, algorithm, radius, power=None):
    jets = cluster_jets(events, algorithm, radius, power=power)
    differing, error = reference.compare_inclusive(jets, reference.definition(algorithm, radius, power))
    assert differing == 0
    assert error < 1e-9


@pytest.mark.parametrize(("algorithm", "radius"), FAMILY)
def test_inclusive_jets_are_fastjets(sample, algorithm, radius):
    assert_as_fastjet(sample, algorithm, radius)
    assert_as_fastjet(overlay(sample[:2], sample_events("minbias"), 30, seed=1), algorithm, radius)


@pytest.mark.parametrize(
    ("radius", "power"), [(0.6, 0.5), (0.05, -0.3), (2.5, 2.0), (4.0, 1.0), (50.0, -1.0)]
)
def test_any_power_and_radius(sample, radius, power):
    assert_as_fastjet(sample, "genkt", radius, power)


def test_the_comparison_sees_a_difference(sample):
    jets = cluster_jets(sample, "kt", 0.4)
    assert reference.compare_inclusive(jets, reference.definition("antikt", 0.4))[0] == len(sample)


@pytest.mark.parametrize(
    ("algorithm", "radius", "n_jets"), [("kt", 0.4, 2), ("kt", 1.0, 6), ("cambridge", 9.0, 3)]
)
def test_exclusive_jets_by_number(sample, algorithm, radius, n_jets):
    jets = cluster_jets(sample, algorithm, radius, n_jets=n_jets)
    assert set(jets.counts) == {n_jets}
    differing, error = reference.compare_exclusive(jets, reference.definition(algorithm, radius), n_jets)
    assert differing == 0
    assert error < 1e-9


@pytest.mark.parametrize(("algorithm", "d_cut"), [("kt", 25.0), ("kt", 2500.0), ("cambridge", 0.3)])
def test_exclusive_jets_by_distance(sample, algorithm, d_cut):
    sequence = fastjet.ClusterSequence(reference.to_awkward(sample), reference.definition(algorithm, 0.7))
    for jets, theirs in zip(
        cluster_jets(sample, algorithm, 0.7, d_cut=d_cut), sequence.exclusive_jets(dcut=d_cut), strict=True
    ):
        assert sorted(jets.momenta[:, 3]) == pytest.approx(sorted(theirs["E"].tolist()), rel=1e-9)


@given(slow.events(18), st.sampled_from([0.3, 1.0, 3.5]), st.sampled_from([1.0, 0.0, -1.0, 0.5]))
def test_against_the_definition(event, radius, power):
    jets = cluster_jets(event, "genkt", radius, power=power)
    assert slow.partition(jets.constituents) == slow.recombine(event, radius, power)
    assert (np.diff(jets.pt) <= 0).all()
    for momentum, members in zip(jets.momenta, jets.constituents, strict=True):
        assert momentum == pytest.approx(event[members].sum(axis=0))


def test_every_shared_file(shared, rng):
    paths = sorted(
        path for path in (shared / "data/events").glob("*/*.*") if path.parent.name != "top_tagging"
    )
    assert len(paths) >= 14
    for path in paths:
        events = read_events(path, limit=20)
        if path.name == "pfnano.root":  # rounded onto a grid, where FastJet's own strategies disagree on ties
            events = Events(events.momenta * rng.normal(1, 1e-9, events.momenta.shape), events.offsets)
        for algorithm, radius in FAMILY:
            assert_as_fastjet(events, algorithm, radius)


@pytest.mark.parametrize(("algorithm", "radius"), FAMILY)
def test_published_jet_lists(shared, algorithm, radius):
    folder = shared / "data/events/fastjet"
    listed = np.loadtxt(folder / f"ref/{algorithm.removesuffix('bridge')}_r{radius}_escheme_best.ref")
    jets = cluster_jets(read_events(folder / "single-event.dat")[0], algorithm, radius)
    assert np.column_stack([jets.rapidity, jets.phi, jets.pt]) == pytest.approx(listed[:, 1:], abs=2e-8)


def test_every_exact_case(subtests):
    for case in json.loads((CASES / "jets.json").read_text())["cases"]:
        with subtests.test(case["name"]):
            options, expected = case["options"], case["expected"]
            arguments = {"algorithm": "genkt", "radius": options["R"], "power": options["p"]}
            particles = np.array(case["particles"], float)
            if "error_cause" in expected:
                with pytest.raises(InputError, match=re.escape(expected["error_cause"])):
                    cluster_jets(particles, n_jets=options.get("n_jets"), **arguments)
            elif "slice_from" in options:
                whole = as_events(particles)
                for batch in whole, particles, reference.to_awkward(whole), ak.Array(case["particles"]):
                    found = cluster_jets(batch[options["slice_from"] :], **arguments)
                    assert np.array([jets.pt for jets in found]) == pytest.approx(
                        np.array(expected["jet_pt"])
                    )
            else:
                jets = cluster_jets(particles, **arguments)
                assert [members.tolist() for members in jets.constituents] == expected["constituents"]
                assert jets.pt.tolist() == pytest.approx(expected["jet_pt"], rel=1e-12)


@pytest.mark.parametrize("algorithm", ["kt", "cambridge"])
def test_ties_go_to_the_lowest_index(algorithm):
    soft, left, right = slow.massless(np.array([1.0, 50, 50]), np.array([0, -0.3, 0.3]), 0.0)
    for event in [soft, left, right], [soft, right, left]:
        assert slow.partition(cluster_jets(event, algorithm, 0.4).constituents) == [[0, 1], [2]]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_threads_padding_and_empty_events_change_nothing(sample, name):
    needed = {"genkt": {"power": 0.5}, "ee-genkt": {"power": -1}, "durham": {"up_to": 4}}
    algorithm = JetDefinition(name, **needed.get(name, {}))
    events = [np.empty((0, 4)), *sample[:5], np.zeros((3, 4)), []]
    padded = [np.vstack([np.zeros((2, 4)), np.reshape(event, (-1, 4))]) for event in events]
    for batch, shift in (cluster_jets(events, algorithm, n_jobs=3), 0), (cluster_jets(padded, algorithm), 2):
        for event, jets in zip(events, batch, strict=True):
            alone = cluster_jets(event, algorithm)
            assert np.array_equal(jets.momenta, alone.momenta)
            assert np.array_equal(jets.labels[shift:], alone.labels)


@pytest.mark.parametrize("algorithm", ["kt", "antikt", "cone", "split-merge", "hierarchical-kt"])
def test_degenerate_events(algorithm):
    assert len(cluster_jets(np.tile([1.0, 2, 3, 4], (300, 1)), algorithm)) == 1
    opposed = cluster_jets([[1, 0, 0, 1], [-1, 0, 0, 1], [0, 0, 0, 5], [0, 0, -7, 7]], algorithm, 4.0)
    assert opposed.momenta.sum(axis=0) == pytest.approx([0, 0, -7, 14])


@pytest.mark.parametrize("stop", [{"n_jets": 2}, {"d_cut": 1.5}])
@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"algorithm": "genkt", "power": -0.5},
        {"algorithm": "cambridge"},
        {"algorithm": "genkt", "power": 0},
    ],
)
def test_exclusive_jets_that_would_be_leftovers_are_refused(sample, rule, stop):
    with pytest.raises(InputError, match='use algorithm="kt"'):
        cluster_jets(sample, **rule, **stop)


def test_cambridge_at_the_advised_radius_loses_no_particle(sample):
    assert (cluster_jets(sample, "cambridge", 1000, n_jets=2).labels >= 0).all()


def test_events_too_small_for_n_jets_are_named_or_skipped():
    path = CASES / "files/one_small_event.csv"
    with pytest.raises(
        InputError, match=r"event 1: 2 jets asked of 1 particles; skip_bad_events=True \(--skip"
    ):
        cluster_jets(path, "kt", n_jets=2)
    jets = cluster_jets(path, "kt", n_jets=2, skip_bad_events=True)
    assert (jets.pt.tolist(), jets.events.entries.tolist(), jets.events.skipped) == ([30] * 4, [0, 2], 1)


def test_threads_share_the_events(sample, monkeypatch):
    threads, follow_rule = set(), clustering.recombine

    def watched(*arguments):
        threads.add(threading.current_thread())
        follow_rule(*arguments)

    monkeypatch.setattr(clustering, "recombine", watched)
    alone = cluster_jets(sample)
    assert threads == {threading.main_thread()}
    assert np.array_equal(cluster_jets(sample, n_jobs=2).labels, alone.labels)
    assert len(threads) > 1


def test_min_pt_and_awkward_output(sample):
    everything, hard = cluster_jets(sample), cluster_jets(sample, min_pt=20)
    assert np.array_equal(hard.momenta, everything.momenta[everything.pt >= 20])
    array = hard.to_awkward()
    assert array.constituents.tolist() == [
        [members.tolist() for members in jets.constituents] for jets in hard
    ]
    assert array[-1].E.tolist() == hard[-1].momenta[:, 3].tolist()


def test_dendrogram_has_fastjets_merging_scales(sample):
    jets = cluster_jets(sample[0], "kt", 1.0)
    linkage = jets.dendrogram(0)
    assert is_valid_linkage(linkage)
    assert linkage[-1, 3] == len(jets.constituents[0])
    particles = [fastjet.PseudoJet(*row) for row in sample[0].tolist()]
    sequence = fastjet.ClusterSequence(particles, reference.definition("kt", 1.0))
    hardest = fastjet.sorted_by_pt(sequence.inclusive_jets())[0]
    assert linkage[:-4:-1, 2] == pytest.approx([hardest.exclusive_subdmerge(n) for n in (1, 2, 3)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "siscone"}, "must be one of kt"),
        ({"radius": float("nan")}, "radius R must be a number"),
        ({"algorithm": "genkt"}, "power must be a number"),
        ({"algorithm": "kt", "power": 2}, "use the algorithm genkt"),
        ({"n_jets": 2, "d_cut": 1.0}, "not both"),
        ({"algorithm": "cone", "n_jets": 2}, "not for cone"),
        ({"algorithm": "split-merge", "overlap": 2}, "overlap must be a number from 0 to 1"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_options_are_named(sample, options, message):
    with pytest.raises(InputError, match=message):
        cluster_jets(sample, **options)
