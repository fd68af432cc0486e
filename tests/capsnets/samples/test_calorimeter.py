import os
import shutil
import subprocess
import sys

import numpy as np
import pyhepmc
import pytest

from clustergym.capsnets import delphes_towers, towers
from clustergym.capsnets.samples.calorimeter import collider_coordinates
from clustergym.capsnets.simulation.delphes import towers_only_card, write_hepmc
from clustergym.core.errors import InputError
from clustergym.jets import Events, cluster_jets, jet_graph, sample_events
from tests.capsnets.toys import massless


def shots(pdg_id, count=4000, pt=100.0, eta=0.03):
    momenta = np.repeat(massless(pt, eta, 1.0), count, axis=0)
    return Events(momenta, np.arange(count + 1), {"pdg_id": np.full(count, pdg_id)})


@pytest.mark.parametrize(("pdg_id", "resolution", "cell"), [(22, 0.0122, 0.025), (-211, 0.0583, 0.1)])
def test_each_layer_has_its_documented_response(pdg_id, resolution, cell):
    seen = towers(shots(pdg_id))
    assert (seen.counts == 1).all()
    assert seen.momenta[:, 3].mean() == pytest.approx(100, rel=0.005)
    assert seen.momenta[:, 3].std() == pytest.approx(100 * resolution, rel=0.05)
    _, eta, phi = collider_coordinates(seen.momenta)
    assert eta.min() <= 0.03 <= eta.max() and phi.min() <= 1 <= phi.max()
    assert (np.ptp(eta), np.ptp(phi)) == pytest.approx((cell, cell), rel=0.03)


@pytest.mark.parametrize(
    "particles", [shots(13, 5), shots(-14, 5), shots(211, 5, eta=3.3), shots(22, 5, pt=0.1)]
)
def test_some_particles_leave_no_tower(particles):
    assert towers(particles).counts.tolist() == [0] * 5


def test_a_cell_adds_its_particles_and_odd_rows_are_harmless():
    event = np.vstack([massless([500, 500], 0.05, [1.0, 1.001]), [0, 0, 0, 0], [0, 0, 9, 9]])
    seen = towers([np.empty((0, 4)), event])
    assert seen.counts.tolist() == [0, 1]
    assert seen.momenta[0, 3] == pytest.approx(1000, rel=0.15)


def test_towers_are_seeded_and_keep_the_jets_of_real_events():
    particles = sample_events("zprime")[:20]
    seen = towers(particles, seed=1)
    assert np.array_equal(seen.momenta, towers(particles, seed=1).momenta)
    assert not np.array_equal(seen[0], towers(particles, seed=2)[0])
    before, after = (
        [jets.pt[0] for jets in cluster_jets(own, "cambridge", 1.0)] for own in (particles, seen)
    )
    assert 0.92 < np.median(np.divide(after, before)) < 1.02
    assert len(jet_graph(seen[0]).particles) == seen.counts[0]


def test_images_need_no_torch():
    code = (
        "import sys; from clustergym import capsnets, jets;"
        "capsnets.draw(capsnets.select(capsnets.towers(jets.sample_events('qcd')[:2]))[0]);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_hepmc_for_delphes_is_what_pyhepmc_reads(tmp_path):
    events = sample_events("qcd")[:2]
    write_hepmc(events, tmp_path / "events.hepmc")
    with pyhepmc.open(tmp_path / "events.hepmc") as file:
        final = [particle for event in file for particle in event.particles if particle.status == 1]
    assert [particle.pid for particle in final] == events.per_particle["pdg_id"].tolist()
    np.testing.assert_allclose([list(particle.momentum) for particle in final], events.momenta, 1e-8)


def test_a_card_is_cut_after_its_towers():
    card = "set ExecutionPath {\n A\n # B\n Calo\n Jets\n Out\n}\n  add Branch Calo/cells Tower Tower\n"
    derived = towers_only_card(card, 0)
    assert "{ A Calo TowerWriter }" in derived and "RandomSeed 1\n" in derived
    with pytest.raises(InputError, match="no Tower branch"):
        towers_only_card("set ExecutionPath { A }", 0)


def test_a_missing_delphes_gives_the_install_line(monkeypatch, tmp_path):
    monkeypatch.setenv("CLUSTERGYM_DELPHES", str(tmp_path))
    with pytest.raises(InputError, match=r"micromamba create .* delphes"):
        delphes_towers(shots(22, 1))


@pytest.mark.skipif(
    not (os.getenv("CLUSTERGYM_DELPHES") or shutil.which("DelphesHepMC3")), reason="needs Delphes"
)
def test_delphes_measures_pions():
    assert delphes_towers(shots(211, 50)).momenta[:, 3].mean() == pytest.approx(100, rel=0.03)
