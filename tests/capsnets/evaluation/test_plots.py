"""Each plot shows its data: these read the artists back, so empty axes fail."""

import numpy as np
import pytest

from clustergym.capsnets.evaluation import plots
from clustergym.capsnets.tagging.metrics import roc_curves


@pytest.fixture(scope="module")
def capsules(toy):
    return np.random.default_rng(0).uniform(0.1, 0.6, (len(toy), 2, 2))


def test_a_roc_curve_has_its_points():
    curve = roc_curves(np.array([4, 3, 2, 1]), np.array([True, False, True, False]))[0]
    (axes,) = plots.roc_figure({"qcd": {"ours": curve}}).axes
    assert axes.lines[0].get_xydata().tolist() == [[0.5, 2], [1, 2], [1, 1]]
    assert axes.get_legend().get_texts()[0].get_text() == "ours, AUC 0.750"


def test_each_class_shows_its_first_event(toy):
    shown = {axes.get_title(): axes.images[0] for axes in plots.event_figure(toy).axes if axes.images}
    assert list(shown) == ["wide", "narrow"]
    for image, event in zip(shown.values(), (toy[0], toy[100]), strict=True):
        assert image.get_array().sum() == pytest.approx(event.hits.et.sum(), rel=1e-5)


def test_the_capsule_plane_holds_every_event_of_its_class(toy, capsules):
    plane, *regions = plots.capsule_plane_figure(toy, capsules, 1).axes
    points = np.concatenate([dots.get_offsets() for dots in plane.collections])
    assert sorted(points.tolist()) == sorted(capsules[100:, 1].tolist())
    mean_et = toy[100:].hits.et.sum() / 100
    assert [axes.images[0].get_array().sum() for axes in regions] == pytest.approx([mean_et] * 5, rel=0.05)


def test_each_correlation_counts_the_events_of_its_class(toy, capsules):
    counts = [axes.collections[0].get_array().sum() for axes in plots.correlation_figure(toy, capsules).axes]
    assert counts == pytest.approx([99] * 10, abs=1)  # the top 1% of each variable is left out
