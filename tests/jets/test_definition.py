import fastjet
import numpy as np
import pytest

from benchmarks import jets_reference as reference
from benchmarks.substructure_reference import pseudojets, rows_of
from clustergym import InputError
from clustergym.jets import JetDefinition, as_events, cluster_jets

pytestmark = pytest.mark.filterwarnings("ignore:dcut and exclusive")


@pytest.fixture(scope="module")
def events(sample):
    return sample[::3]


@pytest.mark.parametrize("n_jets", [1, 2, 4, 30])
def test_durham_is_fastjets(events, n_jets):
    jets = cluster_jets(events, "durham", n_jets=n_jets)
    assert reference.compare_exclusive(jets, reference.DURHAM, n_jets) == (0, pytest.approx(0, abs=1e-12))
    assert all((np.diff(each.momenta[:, 3]) <= 0).all() for each in jets)


def test_durhams_distances_and_cuts(events):
    sequence = fastjet.ClusterSequence(pseudojets(events[0]), reference.DURHAM)
    linkage = cluster_jets(events[0], "durham", n_jets=1).dendrogram(0)
    assert linkage[:-4:-1, 2] == pytest.approx([sequence.exclusive_dmerge(n) for n in (1, 2, 3)])
    for y_cut in 1e-5, 1e-3, 10:
        assert len(cluster_jets(events[0], "durham", y_cut=y_cut)) == sequence.n_exclusive_jets_ycut(y_cut)
    assert len(cluster_jets(events[0], "durham", d_cut=50)) == sequence.n_exclusive_jets(50)


@pytest.mark.parametrize(("radius", "power"), [(0.4, -1), (0.7, 0), (1.0, 1), (2.0, 0.5), (4.0, 1)])
def test_generalised_ee_kt_is_fastjets(events, radius, power):
    theirs = fastjet.JetDefinition(fastjet.ee_genkt_algorithm, radius, float(power))
    jets = cluster_jets(events, "ee-genkt", radius, power=power)
    assert reference.compare_inclusive(jets, theirs) == (0, pytest.approx(0, abs=1e-12))
    if power > 0:
        jets = cluster_jets(events, "ee-genkt", radius, power=power, n_jets=3)
        assert reference.compare_exclusive(jets, theirs, 3)[0] == 0


@pytest.mark.parametrize("algorithm", [*reference.FASTJET, "durham"])
def test_winner_take_all_is_fastjets(events, algorithm):
    if algorithm == "durham":
        theirs = fastjet._swig.JetDefinition0Param(fastjet.ee_kt_algorithm, fastjet.WTA_modp_scheme)
        errors = reference.compare_exclusive(
            cluster_jets(events, algorithm, n_jets=4, recombination="wta"), theirs, 4
        )
    else:
        theirs = fastjet.JetDefinition(reference.FASTJET[algorithm], 0.6, fastjet.WTA_pt_scheme)
        errors = reference.compare_inclusive(
            cluster_jets(events, algorithm, 0.6, recombination="wta"), theirs
        )
    assert errors == (0, pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("algorithm", ["kt", "durham"])
def test_up_to_keeps_small_events(events, algorithm):
    small = as_events([events[0][:size] for size in (0, 1, 3, 4, 50)])
    jets = cluster_jets(small, algorithm, up_to=4)
    assert jets.counts.tolist() == [0, 1, 3, 4, 4]
    theirs = reference.DURHAM if algorithm == "durham" else reference.definition("kt", 0.4)
    for event, own in zip(small[1:], jets[1:], strict=True):
        expected = rows_of(fastjet.ClusterSequence(pseudojets(event), theirs).exclusive_jets_up_to(4))
        assert np.sort(own.momenta, axis=0) == pytest.approx(np.sort(expected, axis=0))


def test_padding_and_threads_on_the_sphere(events):
    padded = [np.insert(event, [0, 5, len(event)], 0, axis=0) for event in events]
    jets = cluster_jets(padded, JetDefinition("Durham", n_jets=4), n_jobs=2)
    assert np.array_equal(jets.momenta, cluster_jets(events, "durham", n_jets=4).momenta)
    assert np.count_nonzero(jets.labels < 0) == 3 * len(events)


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("durham", {}, "a place to stop"),
        ("durham", {"radius": 0.4, "n_jets": 2}, "no radius"),
        ("durham", {"n_jets": 2, "up_to": 2}, "not both"),
        ("ee-genkt", {"power": -1, "n_jets": 2}, "use durham"),
        ("ee-genkt", {"power": 0, "n_jets": 1}, "would lose jets"),
        ("kt", {"y_cut": 0.1}, "is for durham"),
        ("kt", {"recombination": "pt"}, "one of e-scheme"),
        ("cone", {"recombination": "wta"}, "not for cone"),
        (JetDefinition("kt"), {"n_jets": 2}, "n_jets belongs in the JetDefinition"),
    ],
)
def test_bad_definitions_are_named(events, algorithm, options, message):
    with pytest.raises(InputError, match=message):
        cluster_jets(events, algorithm, **options)
