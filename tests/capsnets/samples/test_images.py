import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.capsnets import draw, select
from clustergym.capsnets.evaluation.trees import jet_variables
from clustergym.capsnets.samples.images import VIEWS, randomly_turned
from clustergym.core.errors import InputError
from clustergym.jets import as_events
from tests.capsnets.toys import massless, toy_dijets


def sample_of(*events):
    return select(as_events(list(events)))[0]


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_event_images_are_histograms(seed, count):
    rng = np.random.default_rng(seed)
    et, eta, phi = rng.exponential(20, count), rng.uniform(-3, 3, count), rng.uniform(0, 2 * np.pi, count)
    expected = np.histogram2d(eta, phi, 180, [(-2.5, 2.5), (0, 2 * np.pi)], weights=et)[0]
    sample = sample_of(massless(et, eta, phi))
    np.testing.assert_allclose(draw(sample)[0, 0], expected, 1e-5)
    blocks = expected.reshape(45, 4, 45, 4).sum(axis=(1, 3))
    np.testing.assert_allclose(draw(sample, "pooled")[0, 0], np.log1p(blocks), 1e-5)


def test_ditop_images_are_patches_of_the_event_image():
    over_the_seam = massless([300, 200, 50], [1.9, 2.4, 2.55], [0.1, -0.3, 0.1])
    sample = sample_of(np.vstack([over_the_seam, massless([200, 200, 30], [0, 0.3, 0.8], 3)]))
    padded, expected = np.pad(draw(sample)[0, 0], ((20, 20), (0, 0))), np.zeros((180, 180), np.float32)
    for (_, eta, phi, _), left in zip(sample.jets[0], (25, 115), strict=True):
        row, column = int((eta + 2.5) * 36), int(phi / (2 * np.pi) * 180)
        expected[70:110, left : left + 40] = np.roll(padded, 20 - column, axis=1)[row : row + 40, :40]
    assert expected.sum() == pytest.approx(900)
    np.testing.assert_array_equal(draw(sample, "ditop")[0, 0], expected)


def test_a_jet_image_is_centred_upright_flipped_and_normalised():
    along, across = np.array([0.21, -0.42, 0.0]), np.array([0.02, 0.02, -0.18])
    images = []
    for angle, mirror in (0, 1), (1.0, 1), (2.5, -1), (4.0, -1):
        turned = (along + 1j * mirror * across) * np.exp(1j * angle)
        images.append(draw(sample_of(massless([300, 150, 50], 0.7 + turned.real, turned.imag)), "jet")[0, 0])
    expected = np.zeros((40, 40))
    expected[24, 20], expected[11, 20], expected[[19, 20], 16] = 0.6, 0.3, 0.05  # the third is on an edge
    for image in images:
        image[[19, 20], 16] = image[[19, 20], 16].mean()
        np.testing.assert_allclose(image, expected, atol=1e-6)


def test_turning_an_event_is_a_symmetry():
    sample = toy_dijets("wide", 0.2, 20)
    turned = randomly_turned(sample, np.random.default_rng(0))
    assert not np.allclose(draw(turned), draw(sample))
    np.testing.assert_allclose(np.abs(jet_variables(turned.jets)), np.abs(jet_variables(sample.jets)), 1e-4)
    np.testing.assert_allclose(select(turned.towers())[0].jets, turned.jets, 1e-3, 1e-4)
    np.testing.assert_allclose(draw(turned, "jets"), draw(sample, "jets"), atol=1e-6)


@pytest.mark.parametrize("view", VIEWS)
def test_an_empty_event_is_an_empty_image(view):
    empty = sample_of(np.empty((0, 4)), np.zeros((3, 4)))
    images = draw(empty, view)
    assert images.shape == (2, *VIEWS[view].shape) and images.dtype == np.float32 and not images.any()
    assert len(draw(empty[:0], view)) == 0


def test_an_unknown_view_is_refused():
    with pytest.raises(InputError, match="view must be one of"):
        draw(toy_dijets("a", 0.1, 1), "side")
