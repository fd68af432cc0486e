import numpy as np
import pytest
import torch
from scipy.special import softmax

from clustergym.capsnets import Architecture, Schedule, draw, join, measure, train
from clustergym.capsnets.graph_capsules import class_capsules, numpy_layers
from clustergym.capsnets.networks.muon import Muon
from clustergym.capsnets.samples.images import VIEWS
from tests.capsnets.toys import toy_tth


@pytest.mark.parametrize(("model", "steps"), [("graph", 3), ("graph-unrouted", 1)])
def test_routing_follows_the_paper_in_numpy_and_in_torch(model, steps, toy):
    torch.manual_seed(0)
    network, rows, primary = Architecture(model, "jet-graph").build(3), draw(toy[[0, 150]], "jet-graph"), []
    network.transforms.data *= 5  # or all couplings stay nearly equal
    network.layers["primary"].register_forward_hook(lambda _, __, out: primary.append(out.detach().numpy()))
    found = network(torch.from_numpy(rows)).detach().numpy()
    weights = {name: own.numpy() for name, own in network.state_dict().items()}
    graphs = VIEWS["jet-graph"].graph.unpacked(rows)
    np.testing.assert_allclose(class_capsules(graphs, numpy_layers(weights), steps), found, atol=1e-5)

    def squash(vector):
        return vector / np.sqrt(1 + vector @ vector)

    for capsules, nodes, result in zip(primary[0], graphs.nodes, found, strict=True):
        present = capsules[nodes[:, 0] == 1].reshape(-1, 4, 8)
        votes = [squash(own[kind]) @ weights["transforms"][kind] for own in present for kind in range(4)]
        votes, logits = np.reshape(votes, (-1, 3, 8)), np.zeros((4 * len(present), 3))
        for _ in range(steps):
            sums = (softmax(logits, axis=1)[..., None] * votes).sum(axis=0) * 4 / 64**0.75
            expected = np.array([squash(own) for own in sums])
            logits += (votes * expected).sum(axis=2)
        lengths = np.linalg.norm(expected, axis=1, keepdims=True)
        np.testing.assert_allclose(result, expected / lengths * softmax(10 * lengths), atol=1e-5)


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in ((9, 20), (20, 9), (9, 20))]
    ours, theirs = ([own.clone().requires_grad_() for own in start] for _ in range(2))
    optimisers = Muon(ours), torch.optim.Muon(theirs, 0.001, 0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for first, one, other in zip(start, ours, theirs, strict=True):
        assert (one - other).norm() < 0.03 * (other - first).norm()  # theirs rounds to bfloat16


@pytest.mark.parametrize("model", ["graph", "deep-sets"])
def test_it_learns_the_width_of_jets(model, toy):
    tagger, test = train(toy, model, Schedule(epochs=2, batch_size=8), device="cpu")[0], toy[toy.part("test")]
    assert tagger.architecture.view == "event-graph"
    assert measure(tagger.lengths(test), test.labels)["auc"]["value"] > 0.95


def test_it_learns_the_mass_of_two_b_jets():
    sample = join([toy_tth("near", 1.0, 200), toy_tth("far", 2.5, 200)])
    tagger, _ = train(sample, Architecture("graph", "truth-graph"), Schedule(16, patience=16), device="cpu")
    test = sample[sample.part("test")]
    assert measure(tagger.lengths(test), test.labels)["auc"]["value"] > 0.95
