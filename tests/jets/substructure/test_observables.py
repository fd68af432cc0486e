import numpy as np
import pytest

from benchmarks import substructure_reference as reference
from clustergym import InputError
from clustergym.jets import (
    as_events,
    cluster_jets,
    energy_correlators,
    lund_declusterings,
    n_subjettiness,
    sample_events,
    soft_drop,
    trim,
)
from clustergym.jets.kinematics import from_columns

CHECKS = [
    *[(reference.soft_drop_errors, cut) for cut in ((0.1, 0), (0.05, 1), (0.4, -1))],
    (reference.trimming_errors, (0.2, 0.05)),
    (reference.lund_errors, ()),
    *[(reference.subjettiness_errors, (axes, beta)) for axes in reference.AXES for beta in (1, 1.5, 2)],
    *[(reference.correlator_errors, (beta,)) for beta in (0.5, 1, 2)],
]
#: Each tool, as one number a jet.
TOOLS = {
    "soft drop": lambda jets, **options: soft_drop(jets, **options).mass,
    "trim": lambda jets, **options: trim(jets, **options).pt,
    "tau": lambda jets, **options: n_subjettiness(jets, 2, **options),
    "wta": lambda jets, **options: n_subjettiness(jets, 2, axes="wta-kt", **options),
    "d2": lambda jets, **options: energy_correlators(jets, **options).d2,
    "lund": lambda jets, **options: np.array([each.kt.sum() for each in lund_declusterings(jets, **options)]),
}


@pytest.fixture(scope="module")
def jets(sample):
    return reference.constituents(sample)


def massless(pt, rapidity, phi):
    return from_columns({"pt": np.array(pt), "rapidity": np.array(rapidity), "phi": np.array(phi)})


@pytest.mark.parametrize(("check", "settings"), CHECKS, ids=lambda each: getattr(each, "__name__", str(each)))
def test_equal_to_fastjet(jets, check, settings):
    assert max(check(jets, *settings).values()) < 1e-9


def test_equal_to_fastjet_on_the_top_tagging_set(shared):
    padded = as_events(np.load(shared / "data/events/top_tagging/jets.npz")["momenta"][::10])
    jets = padded.keep(padded.momenta[:, 3] > 0)
    assert max(max(check(jets, *settings).values()) for check, settings in CHECKS) < 1e-9


def test_lund_columns_of_a_known_jet():
    jet = massless([100.0, 25], [0, 0.3], [0.1, -0.3])  # on both sides of φ = 0
    lund = lund_declusterings([jet[:1], jet])
    assert lund.offsets.tolist() == [0, 0, 1]
    mass = np.sqrt(2 * 100 * 25 * (np.cosh(0.3) - np.cos(0.4)))
    found = [lund[-1].delta, lund[1].kt, lund.z, lund.mass, lund.psi]
    assert np.ravel(found) == pytest.approx([0.5, 12.5, 0.2, mass, np.arctan2(0.3, -0.4)])


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_every_form_of_the_jets_gives_the_same(sample, jets, tool):
    expected, batch = tool(jets), cluster_jets(sample, "antikt", 0.8, min_pt=200)
    padded = np.zeros((len(jets), 2 * jets.counts.max(), 4))
    for row, jet in zip(padded, jets, strict=True):
        row[1 : 2 * len(jet) : 2] = jet
    for found in tool(batch), tool(list(jets), n_jobs=2), tool(padded), tool(padded * 1000, unit="MeV"):
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-4, nan_ok=True)
    assert tool(batch[0]) == pytest.approx(expected[: batch.counts[0]])
    assert len(tool(cluster_jets(sample, min_pt=1e6), n_jobs=2)) == 0


def test_jets_of_no_one_and_two_particles():
    pair = massless([100.0, 25], [0, 0.3], [0, 0.4])
    jets = [pair[:0], pair[:1], pair]
    groomed = soft_drop(jets)
    assert groomed.pt[:2].tolist() == [0, 100]
    assert (groomed.z_g.tolist(), groomed.r_g) == ([-1, -1, 0.2], pytest.approx([-1, -1, 0.5]))
    assert [each.tolist() for each in trim(jets, 0.2, 0.3).constituents] == [[], [0], [0]]
    assert n_subjettiness(jets, 2) == pytest.approx([np.nan, 0, 0], nan_ok=True)
    assert n_subjettiness(jets, 1, axes="wta-kt")[2] == pytest.approx(0.2 * 0.5 / 0.8)
    assert energy_correlators(jets).e2 == pytest.approx([0, 0, 0.2 * 0.8 * 0.5])
    assert energy_correlators(jets).d2 == pytest.approx([np.nan, np.nan, 0], nan_ok=True)


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_particle_along_the_beam_changes_nothing(jets, tool):
    assert tool(np.vstack([[0, 0, 5, 5], jets[0]])) == pytest.approx(tool(jets[0]))


@pytest.mark.parametrize("groom", [soft_drop, trim])
def test_a_groomed_jet_knows_its_original(groom):
    events = sample_events("boosted-top")[:4]
    jets = cluster_jets(events, "antikt", 0.8, min_pt=20)
    groomed = groom(jets)
    assert np.array_equal(groomed.original.momenta, jets.momenta)
    assert (groomed.pt < jets.pt - 1).any()
    for event, own, whole in zip(events, groomed, jets, strict=True):
        assert own.per_jet["original_jet"].tolist() == list(range(len(whole)))
        for momentum, kept, members in zip(
            own.momenta, own.constituents, own.original.constituents, strict=True
        ):
            assert set(kept) <= set(members)
            assert event[kept].sum(axis=0) == pytest.approx(momentum)


@pytest.mark.parametrize(
    ("tool", "options", "message"),
    [
        (soft_drop, {"z_cut": -1}, "z_cut must be"),
        (soft_drop, {"zcut": 0.1}, "no option 'zcut'"),
        (trim, {"fraction": 5}, "fraction must be"),
        (n_subjettiness, {"n": 0}, "n must be"),
        (n_subjettiness, {"axes": "best"}, "one of one-pass-kt"),
        (energy_correlators, {"beta": 0}, "beta must be"),
    ],
)
def test_bad_options_are_named(jets, tool, options, message):
    with pytest.raises(InputError, match=message):
        tool(jets, **options)
