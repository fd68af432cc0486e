from dataclasses import replace

import fastjet
import numpy as np
import pytest

from clustergym.capsnets import draw, join, load_sample, read_sample, select, towers
from clustergym.capsnets.samples.sample import is_sample_file
from clustergym.core.errors import InputError
from clustergym.jets import Events, as_events, cluster_jets, sample_events, write_events
from tests.capsnets.toys import massless, toy_dijets


def test_the_dijet_selection_agrees_with_fastjet():
    seen = towers(sample_events("zprime", "qcd"))[::2]
    sample, passed = select(seen)
    definition, expected = fastjet.JetDefinition(fastjet.cambridge_algorithm, 1.0), []
    for event, ours in zip(seen, sample.jets, strict=True):
        sequence = fastjet.ClusterSequence([fastjet.PseudoJet(*row) for row in event.tolist()], definition)
        jets = fastjet.sorted_by_pt(sequence.inclusive_jets(20.0))[:2]
        expected.append(sum(jet.pt() > 350 and abs(jet.eta()) < 2 for jet in jets) == 2)
        for jet, row in zip(jets, ours, strict=False):
            np.testing.assert_allclose(row, [jet.pt(), jet.eta(), jet.phi(), jet.m()], 1e-5, 1e-3)
    assert passed.tolist() == expected and 0 < passed.sum() < len(passed)


def test_other_jets_can_stand_in():
    seen = as_events([massless([400, 100], 0, [1, 1.6])])
    assert select(seen, "jet")[0].hits.jet.tolist() == [0, 0]
    sample, passed = select(seen, "jet", jets=[cluster_jets(seen[0], "kt", 0.4)])
    assert sample.hits.jet.tolist() == [0, 1] and passed.all()
    with pytest.raises(InputError, match="these towers"):
        select(seen, jets=[])


def tth_event(change=None):
    """Rows of pT, η, φ: three jets of a hadronic top, the other three b jets, and a muon."""
    rows = np.array(
        [[120, 0, 0], [90, 0.8, 0.5], [90, -0.4, 0.9], [60, 1, 3], [50, -1, 4], [40, -2, 2.5], [30, 2, 5]],
        float,
    )
    quarks, ids = massless(*rows[[0, 3, 4, 5]].T), np.array([211] * 6 + [13])
    if change:
        rows, ids = change(rows, ids)
    truth = {"pdg_id": np.array([-6, 6, 25, -5, 5, 5, -5]), "parent": np.array([-1, -1, -1, 0, 1, 2, 2])}
    partons = Events(np.vstack([massless([1, 1, 1], 0, 0), quarks]), [0, 7], truth)
    particles = Events(massless(*rows.T), [0, len(rows)], {"pdg_id": ids}, partons=partons)
    return select(particles.keep(ids != 13), "tth", particles=particles)


def test_tth_maps_hold_each_object():
    sample, passed = tth_event()
    assert passed.all()
    np.testing.assert_allclose(draw(sample, "objects")[0].sum(axis=(1, 2)), [450, 30, 180, 270], 1e-5)
    np.testing.assert_allclose(draw(sample, "truth")[0].sum(axis=(1, 2)), [450, 30, 180, 60, 120, 90], 1e-5)
    assert draw(sample, "objects")[0, 1, 162, 143] == pytest.approx(30)


def with_cell(row, column, value):
    def change(rows, ids):
        rows[row, column] = value
        return rows, ids

    return change


def with_particle(row, pdg_id):
    return lambda rows, ids: (np.vstack([rows, row]), np.append(ids, pdg_id))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(with_cell(6, 0, 4.9), id="soft lepton"),
        pytest.param(with_cell(6, 1, 2.6), id="forward lepton"),
        pytest.param(with_particle([10, 0, 5], 13), id="second lepton"),
        pytest.param(with_particle([10, 2.1, 5], 211), id="lepton not isolated"),
        pytest.param(with_cell(4, 0, 19), id="five jets"),
        pytest.param(with_cell(4, 2, 4.45), id="unmatched b"),
        pytest.param(with_cell(1, 1, 1.6), id="heavy top"),
        pytest.param(
            lambda rows, ids: (
                rows * [0.69, 1.3, 1.3] * (np.arange(7) < 3)[:, None] + rows * (np.arange(7) >= 3)[:, None],
                ids,
            ),
            id="slow top",
        ),
    ],
)
def test_each_tth_cut_rejects(change):
    assert not tth_event(change)[1].any()


def test_tth_needs_truth():
    with pytest.raises(InputError, match="partons"):
        select(as_events([massless(1, 0, 0)]), "tth")


def test_the_split_is_three_to_one_to_one_in_every_mix(toy):
    parts = [toy.part(name) for name in ("train", "validation", "test")]
    assert sorted(np.concatenate(parts)) == list(range(200))
    assert [np.bincount(toy.labels[part]).tolist() for part in parts] == [[60, 60], [20, 20], [20, 20]]
    other = join([toy_dijets("third", 0.1, 7), toy[100:153]])
    np.testing.assert_array_equal(other.jets[other.part("test")][1:], toy.jets[parts[2]][20:30])


def test_a_sample_survives_its_file(toy, tmp_path):
    toy.with_signal("narrow").save(tmp_path / "toy.sample")
    loaded = load_sample(tmp_path / "toy.sample")
    assert is_sample_file(tmp_path / "toy.sample")
    assert loaded.classes == ("narrow", "wide") and loaded.labels.tolist() == [1] * 100 + [0] * 100
    np.testing.assert_array_equal(draw(loaded[::9], "jets"), draw(toy[::9], "jets"))


def test_a_sample_whose_parts_do_not_fit_is_refused(toy, tmp_path):
    for wrong in {"offsets": toy.offsets * 10**6}, {"labels": toy.labels + 1}, {"jets": toy.jets[1:]}:
        replace(toy, **wrong).save(tmp_path / "wrong.sample")
        with pytest.raises(InputError, match="do not fit"):
            load_sample(tmp_path / "wrong.sample")


def test_files_keep_their_labels_and_towers_are_not_smeared_again(toy, tmp_path):
    write_events(toy.towers(), tmp_path / "toy.parquet")
    assert not is_sample_file(tmp_path / "toy.parquet")
    read = read_sample(tmp_path / "toy.parquet")
    assert read.classes == toy.classes
    np.testing.assert_allclose(read.jets[:50, 0, 0], toy.jets[select(toy.towers())[1]][:50, 0, 0], 1e-5)
    write_events([massless(5, 0, 0)], tmp_path / "soft.parquet")
    with pytest.raises(InputError, match="no event passes the dijet selection"):
        read_sample(tmp_path / "soft.parquet")


def test_delphes_files_show_the_top_mass(shared):
    top, light = (
        read_sample(shared / f"data/events/generated/{name}.root") for name in ("zprime_tt", "qcd_dijet")
    )
    assert top.classes == ("zprime_tt",)
    assert np.median(light.jets[..., 3]) < 100 < 130 < np.median(top.jets[..., 3]) < 190
