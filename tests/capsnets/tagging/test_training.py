import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import torch

from clustergym.capsnets import Architecture, Schedule, draw, join, load_tagger, measure, select, train
from clustergym.capsnets.tagging import training
from clustergym.capsnets.tagging.tagger import load_checkpoint
from clustergym.core.errors import InputError
from clustergym.jets import as_events
from tests.capsnets.toys import toy_tth


def test_a_capsnet_learns_what_it_was_not_shown(trained, toy):
    test = toy[toy.part("test")]
    assert measure(trained.lengths(test), test.labels)["auc"]["value"] > 0.95


def test_rings_learn_how_far_apart_a_pair_is():
    sample = join([toy_tth("near", 1.0, 200), toy_tth("far", 2.5, 200)])
    tagger, _ = train(sample, Architecture("rings", "truth"), Schedule(epochs=4, batch_size=8), device="cpu")
    test = sample[sample.part("test")]
    assert measure(tagger.lengths(test), test.labels)["auc"]["value"] > 0.95


def test_an_empty_event_gets_a_score(trained):
    empty = select(as_events([np.empty((0, 4))]))[0]
    assert -1 < trained.scores(empty)[0] < 1 and trained.scores(empty[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("model", "last_rate"), [("simple", 0.001 * 0.9**2), ("graph", 0.005 * 0.75 ** (2 * 3 / 180) * 10 / 64)]
)
def test_a_stopped_run_ends_as_if_it_had_not_stopped(model, last_rate, toy, tmp_path, monkeypatch):
    sample, schedule, path = toy[::4], Schedule(epochs=3, batch_size=10), tmp_path / "run.tagger"
    expected, whole = train(sample, model, schedule, device="cpu")

    def stop(progress):
        if progress.step == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_CHECKPOINT_SECONDS", -1)
        train(sample, model, schedule, checkpoint=path, device="cpu", report=stop)
    steps = []
    _, resumed = train(
        sample, model, schedule, checkpoint=path, device="cpu", report=lambda run: steps.append(run.step)
    )
    assert steps[0] == 6 and resumed.history == whole.history
    np.testing.assert_array_equal(load_tagger(path, "cpu").capsules(toy[:9]), expected.capsules(toy[:9]))
    assert load_checkpoint(path)[1]["optimiser"]["param_groups"][0]["lr"] == pytest.approx(last_rate)
    with pytest.raises(InputError, match="another sample"):
        train(toy[1::4], model, schedule, checkpoint=path)


def test_training_stops_early_and_keeps_the_best_epoch(toy):
    noise = toy[:40].relabelled(["a", "b"] * 20)
    tagger, run = train(noise, "cnn", Schedule(epochs=50, patience=2), device="cpu")
    accuracies = [epoch["accuracy"] for epoch in run.history]
    assert len(accuracies) == np.argmax(accuracies) + 3
    at_best, _ = train(noise, "cnn", Schedule(epochs=len(accuracies) - 2), device="cpu")
    np.testing.assert_array_equal(tagger.lengths(noise), at_best.lengths(noise))


def test_two_ranks_match_one_process(toy, tmp_path):
    sample = toy[:93:4].relabelled(["a", "b"] * 12)
    sample.save(tmp_path / "toy.sample")
    # Batches of 3 and 2 events: uneven shares.
    expected, run = train(sample, "simple", Schedule(epochs=2, batch_size=3), device="cpu")
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1 -m clustergym"
    options = (
        "tagger train toy.sample -o two.tagger --model simple --epochs 2 --batch-size 3 --device cpu --json"
    )
    done = subprocess.run(
        [sys.executable, *torchrun.split(), *options.split()], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout)["history"] == [pytest.approx(epoch, abs=1e-5) for epoch in run.history]
    both = load_tagger(tmp_path / "two.tagger", "cpu")
    np.testing.assert_allclose(both.capsules(sample), expected.capsules(sample), atol=1e-4)


def test_three_threads_match_one_and_are_left_as_they_were(toy):
    sample, schedule = toy[::10], Schedule(epochs=1, batch_size=2)  # one thread gets no events
    expected = train(sample, "simple", schedule, device="cpu")[0].capsules(toy)
    torch.set_num_threads(3)
    try:
        capsules = train(sample, "simple", schedule, device="cpu")[0].capsules(toy)
        with ThreadPoolExecutor() as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(1)
    np.testing.assert_allclose(capsules, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "view"),
    [("pooling", "event"), ("conv", "event"), ("rings", "event"), ("deep-sets", "event-graph")],
)
def test_onnx_runtime_gives_the_same_scores(model, view, toy, tmp_path):
    tagger, _ = train(toy[::5], Architecture(model, view), Schedule(epochs=1, batch_size=8), device="cpu")
    tagger.export_onnx(tmp_path / "tagger.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(tmp_path / "tagger.onnx", options)
    for events in toy[::29], toy[:1]:
        score, _, capsules = session.run(None, {"images": draw(events, view)})
        np.testing.assert_allclose(score, tagger.scores(events), atol=1e-5)
        np.testing.assert_allclose(capsules, tagger.capsules(events), atol=1e-5)


def test_samples_that_cannot_be_learned_are_refused(toy):
    for sample, model, words in [
        (toy.relabelled(["only"] * 200), "conv", "at least two classes"),
        (toy[:104], "conv", "'narrow' has 4"),
        (toy, Architecture("tth", "truth"), "needs the tth selection"),
    ]:
        with pytest.raises(InputError, match=words):
            train(sample, model)
    with pytest.raises(InputError, match="cannot use the device"):
        train(toy, device="cuda:99")


def test_training_leaves_the_callers_random_stream(toy):
    state = torch.get_rng_state()
    train(toy[::20], "cnn", Schedule(epochs=1), device="cpu")
    assert torch.equal(state, torch.get_rng_state())
