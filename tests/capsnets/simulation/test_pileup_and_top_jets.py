from functools import partial

import numpy as np
import pytest

from clustergym import InputError, groom_jets
from clustergym.capsnets import join, simulate, towers
from clustergym.capsnets.simulation import pileup, pipeline
from clustergym.capsnets.simulation.top_jets import leading_jets, top_jets
from clustergym.jets import sample_events
from clustergym.jets.events import totals
from clustergym.jets.kinematics import invariant_mass


@pytest.fixture
def shipped_pool(monkeypatch):
    monkeypatch.setattr(pileup, "pythia_events", lambda *_: sample_events("minbias"))


def test_pile_up_raises_the_jet_mass_and_the_agent_brings_it_back(shipped_pool):
    def mass(*settings):
        seen = pileup.Pileup.checked(*settings).seen(sample_events("boosted-top")[:30], towers, "dijet", 0)
        return np.median(invariant_mass(totals(leading_jets(seen, "qcd"))))

    clean = mass(0, None)
    assert mass(100, None) > clean + 30 and mass(100, groom_jets) == pytest.approx(clean, abs=15)


def test_chunks_are_kept_apart_by_pile_up_and_by_groomer(shipped_pool, tmp_path):
    make = partial(simulate, "zprime", 5, folder=tmp_path, pileup=5)
    samples = [make(groomer=own) for own in (None, groom_jets, partial(groom_jets, agent="JetMass-v0"))]
    assert len(list(tmp_path.iterdir())) == 3
    assert 0.2 < samples[1].efficiencies()["zprime"] < 0.5
    with pytest.raises(InputError, match="simple with 5 collisions, groomed"):
        join(samples)


def test_a_selection_that_nothing_passes_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "_MOST_FAILURES", 250)
    with pytest.raises(InputError, match="none of 250 zprime events passes"):
        simulate("zprime", 5, selection="jet,min_pt=9000", folder=tmp_path)


def test_top_jets_hold_a_top_and_share_the_backgrounds_pt(tmp_path):
    sample = top_jets(340, tmp_path, seed=1)
    sample.check_trainable()
    top, qcd = (sample.jets[sample.labels == label, 0] for label in range(2))
    assert np.mean(np.abs(top[:, 3] - 175) < 35) > 0.7 > 0.3 > np.mean(np.abs(qcd[:, 3] - 175) < 35)
    assert top[:, 0].mean() == pytest.approx(qcd[:, 0].mean(), rel=0.01) and top[:, 0].min() >= 349
