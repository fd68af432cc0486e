"""Samples in which a tagger would find something other than the physics are refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clustergym.capsnets import Schedule, join, load_tagger, read_sample, select, train
from clustergym.capsnets.evaluation import reports
from clustergym.capsnets.simulation.pipeline import prepare
from clustergym.capsnets.tagging.tagger import load_checkpoint
from clustergym.core.errors import InputError
from clustergym.jets import as_events, sample_events, write_events
from tests.capsnets.toys import toy_dijets


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_events(toy_dijets("towers", 0.1, 10).towers(), "towers.parquet")
    write_events(sample_events("qcd")[:20], "qcd.parquet")
    write_events(sample_events("boosted-top")[:20], "top.parquet")
    read_sample("qcd.parquet").save("qcd.sample")


@pytest.mark.parametrize(
    ("other", "detector"), [("qcd.parquet", "auto"), ("qcd.parquet", "simple"), ("qcd.sample", "auto")]
)
def test_towers_and_particles_do_not_share_a_sample(files, other, detector):
    with pytest.raises(InputError, match=r"different detectors \(a: .*; b: simple\)"):
        prepare({"towers.parquet": "a", other: "b"}, detector=detector)


def test_one_detector_serves_files_and_samples(files):
    sample = prepare({"top.parquet": "a", "qcd.sample": "b"})
    assert (sample.classes, sample.detector) == (("a", "b"), "simple")
    with pytest.raises(InputError, match="different detectors"):
        join([sample[:3], replace(sample[3:], detector="delphes")])


def test_reading_options_reach_the_reader(files, trained):
    assert len(prepare({"towers.parquet": None}, limit=4)) == 4
    assert len(list(reports.predictions(trained, "qcd.parquet", limit=3))) == 3
    with pytest.raises(InputError, match="for event files"):
        prepare({"qcd.sample": None}, limit=4)


@pytest.mark.filterwarnings("ignore:serializing objects")
def test_top_is_the_signal_of_a_top_tagging_file_that_starts_with_qcd(toy, tmp_path):
    names = [f"{axis}_{index}" for index in range(6) for axis in ("PX", "PY", "PZ", "E")]
    table = pd.DataFrame([event[:6].ravel() for event in toy[-4:].towers()], columns=names)
    table.assign(is_signal_new=[0, 0, 1, 0]).to_hdf(tmp_path / "top.h5", key="table")
    sample = prepare({str(tmp_path / "top.h5"): None}, "jet")
    assert (sample.classes, sample.labels.tolist()) == (("top", "qcd"), [1, 1, 0, 1])


def test_repeated_events_are_neither_learned_nor_tested(toy, trained):
    pooled = join([toy[:7], toy])
    assert np.flatnonzero(pooled.repeats()).tolist() == list(range(7, 14))
    with pytest.raises(InputError, match="7 of 207 events repeat"):
        train(pooled, "cnn")
    with pytest.raises(InputError, match="repeat"):
        reports.evaluate(trained, join([toy, toy]))
    assert not select(as_events([np.empty((0, 4))] * 2))[0].repeats().any()


def test_a_tagger_knows_its_events_in_any_sample(toy, trained, tmp_path):
    trained.save(tmp_path / "toy.tagger")
    tagger = load_tagger(tmp_path / "toy.tagger", "cpu")
    with pytest.raises(InputError, match="learned from 160 of these 200"):
        reports.evaluate(tagger, toy.with_signal("narrow"), every_event=True)
    with pytest.raises(InputError, match="learned from 19 of these 39"):
        reports.evaluate(tagger, toy[1:])  # the first class's test fifth has moved
    larger = join([toy, toy_dijets("wide", 0.25, 10, seed=1)])
    assert reports.evaluate(tagger, larger)[0]["events"] == 42


def test_a_checkpoint_without_fingerprints_knows_its_own_sample(toy, tmp_path):
    sample, path = toy[::20], tmp_path / "toy.tagger"
    train(sample, "cnn", Schedule(epochs=1), checkpoint=path, device="cpu")
    tagger, state = load_checkpoint(path)
    replace(tagger, seen=tagger.seen[:0]).save(path, state)
    with pytest.raises(InputError, match="learned from most"):
        reports.evaluate(load_tagger(path, "cpu"), sample, every_event=True)
