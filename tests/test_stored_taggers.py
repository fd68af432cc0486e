"""A tagger of each model as it was first stored, and what it gave then. Never rewrite them: add more."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
import torch

from clustergym.capsnets import load_sample, load_tagger
from clustergym.capsnets.networks.models import MODELS

STORED = Path(__file__).with_name("stored") / "taggers"
OUTPUTS = json.loads((STORED / "outputs.json").read_text())
TOLERANCE = 2e-5


def test_every_model_has_a_stored_tagger():
    assert all(any(name.startswith(model) for name in OUTPUTS) for model in MODELS)


def test_a_stored_sample_keeps_its_weights_and_efficiency():
    plain, weighted = (load_sample(STORED / f"{name}.sample") for name in ("events", "weighted"))
    assert (plain.weights.tolist(), plain.efficiencies()) == ([1] * 4, {})
    assert (weighted.weights.tolist(), weighted.efficiencies()) == ([1, 0.5, 2, -0.25], {"a": 0.25})


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_stored_tagger_gives_what_it_gave(name, tmp_path):
    (tmp_path / name).write_bytes(lzma.decompress((STORED / f"{name}.tagger.xz").read_bytes()))
    tagger, sample = load_tagger(tmp_path / name, "cpu"), load_sample(STORED / "events.sample")
    assert name.startswith(tagger.architecture.model) and tagger.classes == ("a", "b", "c")
    expected = np.array(OUTPUTS[name]["capsules"])
    assert expected.std(axis=0).mean() > 100 * TOLERANCE  # the outputs do depend on the event
    np.testing.assert_allclose(tagger.capsules(sample), expected, atol=TOLERANCE)
    losses = tagger.network.loss(tagger.images(sample), torch.from_numpy(sample.labels).long())
    np.testing.assert_allclose(losses.detach(), OUTPUTS[name]["losses"], atol=TOLERANCE)  # with the decoder
    if "ranks" in OUTPUTS[name]:
        ranks = tagger.calibration.decorrelation.ranks(np.linspace(-0.9, 0.9, 4), sample.jets[:, 0])
        np.testing.assert_allclose(ranks, OUTPUTS[name]["ranks"], atol=TOLERANCE)
