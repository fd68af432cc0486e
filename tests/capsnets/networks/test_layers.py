from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate
from scipy.special import softmax

from clustergym.capsnets import Architecture, draw
from clustergym.capsnets.networks import convolutions
from clustergym.capsnets.networks.capsules import SQUASHES, Decoder, margin_loss, route
from clustergym.capsnets.networks.convolutions import Convolution, ConvolutionStack, OverlayConvolution
from clustergym.capsnets.networks.models import MODELS
from clustergym.core.errors import InputError

LENGTHS = {"quadratic": lambda r: r**2 / (1 + r**2), "linear": lambda r: r / np.sqrt(1 + r**2)}


def papers_routing(x, w, new_length):
    """Eqs. 2 to 7 as written, for one event."""
    u = np.array([[w[out, :, :, j] @ x[j] for out in range(len(w))] for j in range(len(x))])
    logits = np.zeros(u.shape[:2])
    for _ in range(3):
        v = (softmax(logits, axis=1)[..., None] * u).sum(axis=0)
        r = np.linalg.norm(v, axis=1, keepdims=True)
        v = new_length(r) * v / r
        logits += (u * v).sum(axis=2)
    return v


@pytest.mark.parametrize("squash", SQUASHES)
@pytest.mark.parametrize(("count", "outputs"), [(3, 4), (300, 2), (513, 3)])
def test_routing_follows_the_paper_and_both_routes_share_gradients(squash, count, outputs):
    torch.manual_seed(count)
    x, w = (
        torch.randn(2, count, 6).requires_grad_(),
        (torch.randn(outputs, 5, 6, count) / count**0.5).requires_grad_(),
    )
    expected = [papers_routing(event, w.detach().numpy(), LENGTHS[squash]) for event in x.detach().numpy()]
    pull, gradients = torch.randn(2, outputs, 5), []
    for compiled in True, False:
        routed = route(x, w, SQUASHES[squash], compiled=compiled)
        np.testing.assert_allclose(routed.detach(), expected, atol=1e-5)
        gradients.append(torch.autograd.grad(routed, (x, w), pull))
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-4)


def test_routing_refuses_shapes_that_differ():
    with pytest.raises(InputError, match="expected 7 capsules of 6"):
        route(torch.zeros(1, 9, 6), torch.zeros(2, 8, 6, 7))


@pytest.mark.parametrize("squash", SQUASHES.values())
def test_a_zero_capsule_has_a_finite_gradient(squash):
    capsules = torch.zeros(1, 2, 4, requires_grad=True)
    margin_loss(squash(capsules), torch.tensor([0])).sum().backward()
    assert capsules.grad.isfinite().all()


def test_margin_loss_by_hand():
    capsules = torch.tensor([[[0.3, 0.4], [0.0, 0.3], [0.05, 0]], [[0.0, 0.1], [0.95, 0], [0, 0]]])
    assert margin_loss(capsules, torch.tensor([0, 1])).tolist() == pytest.approx([0.16 + 0.02, 0], abs=1e-6)


def test_the_decoder_sees_only_one_capsule():
    capsules = torch.randn(1, 3, 4, requires_grad=True)
    Decoder((3, 4), 10)(capsules, torch.tensor([1])).sum().backward()
    assert capsules.grad[0].any(dim=1).tolist() == [False, True, False]


@pytest.mark.parametrize("kind", [Convolution, OverlayConvolution])
def test_convolutions_wrap_in_phi_only(kind):
    layer, image = kind(3, 1, 5, 2), torch.randn(1, 3, 11, 9)
    wrapped = np.pad(image[0], ((0, 0), (0, 0), (2, 2)), "wrap")
    expected = correlate(wrapped, layer.weight[0].detach().numpy(), "valid")[:, ::2, ::2]
    np.testing.assert_allclose(layer(image)[0].detach(), expected, atol=1e-5)


def outputs_and_gradients(module, outputs):
    pull = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    return outputs, torch.autograd.grad(outputs, list(module.parameters()), pull, materialize_grads=True)


def with_biases(module):
    for name, weight in module.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
    return module


shapes = st.integers(1, 5).flatmap(
    lambda size: st.tuples(st.just(size), st.integers(1, min(size, 3)), st.booleans())
)


@given(st.integers(0, 10**6), shapes, shapes, st.integers(17, 24), st.sampled_from([0, 0.01, 0.2, 1]))
def test_sparse_convolutions_equal_dense_ones(seed, first, second, columns, filled):
    torch.manual_seed(seed)
    stack = with_biases(
        ConvolutionStack(Convolution(2, 4, *first), Convolution(4, 3, *second), margin=seed % 3)
    )
    images = torch.randn(3, 2, 19, columns) * (torch.rand(3, 2, 19, columns) < filled)
    routes = [outputs_and_gradients(stack, stack(images))]
    for crowded_maps in 0, 1:  # sparse for one layer, and for all
        with patch.multiple(convolutions, _CROWDED_IMAGE=1, _CROWDED_MAPS=crowded_maps):
            routes.append(outputs_and_gradients(stack, stack(images)))
    stack.compiled = False
    torch.testing.assert_close(
        routes, [outputs_and_gradients(stack, stack(images))] * 3, atol=1e-3, rtol=1e-4
    )


@pytest.mark.parametrize(("step", "sparse_layers"), [(40, 2), (8, 1), (2, 0)])
def test_crowded_maps_leave_the_sparse_route(step, sparse_layers):
    images = torch.zeros(1, 1, 40, 40)
    images[..., 4::step, 4::step] = 1
    with patch.object(convolutions, "convolve", wraps=convolutions.convolve) as sparse:
        ConvolutionStack(Convolution(1, 2, 7), Convolution(2, 2, 3))(images)
    assert sparse.call_count == sparse_layers


@pytest.mark.parametrize(("model", "view"), [(name, view) for name in MODELS for view in MODELS[name].views])
def test_every_model_equals_its_plain_torch_self(model, view, toy):
    torch.manual_seed(0)
    network, images = (
        with_biases(Architecture(model, view).build(3)),
        torch.from_numpy(draw(toy[[0, 150]], view)),
    )
    labels = torch.tensor([0, 2])
    fast = network(images), outputs_and_gradients(network, network.loss(images, labels))
    network.use_plain_torch()
    plain = network(images), outputs_and_gradients(network, network.loss(images, labels))
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)
    assert fast[0].shape[:2] == (2, 3) and (fast[0].norm(dim=2) < 1).all()


@pytest.mark.parametrize("model", MODELS)
def test_a_rank_with_no_events_adds_no_gradient(model, toy):
    architecture = Architecture(model)
    network, images = architecture.build(2), torch.from_numpy(draw(toy[:0], architecture.view))
    loss = network.loss(images, torch.zeros(0, dtype=torch.int64)).sum()
    assert not any(gradient.any() for gradient in torch.autograd.grad(loss, list(network.parameters())))


@pytest.mark.parametrize(("model", "cell"), [("rings", 12), ("pooling", 20)])
def test_turning_an_event_by_a_cell_turns_its_features(model, cell, toy):
    torch.manual_seed(0)
    features, images = Architecture(model, "event").build(2).features, torch.from_numpy(draw(toy[::40]))
    with torch.no_grad():
        turned, expected = features(images.roll(4 * cell, -1)), features(images).roll(4, -1)
    assert expected.std(dim=-1).max() > 0.1
    torch.testing.assert_close(turned, expected, atol=1e-4, rtol=1e-4)


def test_the_papers_shapes():
    assert Architecture("conv").build(2).capsules[0].transforms().shape == (2, 8, 6, 5888)
    simple, empty = Architecture("simple", hidden_capsules=5).build(2), torch.zeros(1, 1, 45, 45)
    assert [layer.transforms().shape[:2] for layer in simple.capsules] == [(5, 8), (2, 2)]
    assert simple(empty).shape == (1, 2, 2) and simple.reconstruct(empty).shape == (1, 45, 45)


@pytest.mark.parametrize(
    "wrong", [{"model": "mlp"}, {"view": "jet"}, {"squash": "flat"}, {"hidden_capsules": -1}]
)
def test_a_wrong_architecture_is_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Architecture(**wrong)
