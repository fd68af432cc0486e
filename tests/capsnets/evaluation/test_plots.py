"""Each plot shows its data: these read the artists back, so empty axes fail."""

import numpy as np
import pytest

from clustergym.capsnets.evaluation import performance, plots
from clustergym.capsnets.tagging.metrics import roc_curves


@pytest.fixture(scope="module")
def capsules(toy):
    return np.random.default_rng(0).uniform(0.1, 0.6, (len(toy), 2, 2))


def test_a_roc_curve_has_its_points():
    curve = roc_curves(np.array([4, 3, 2, 1]), np.array([True, False, True, False]))[0]
    (axes,) = performance.roc_figure({"qcd": {"ours": curve}}).axes
    assert axes.lines[0].get_xydata().tolist() == [[0.5, 2], [1, 2], [1, 1]]
    assert axes.get_legend().get_texts()[0].get_text() == "ours, AUC 0.750"


def test_each_class_shows_its_first_event(toy):
    shown = {axes.get_title(): axes.images[0] for axes in plots.event_figure(toy).axes if axes.images}
    assert list(shown) == ["wide", "narrow"]
    for image, event in zip(shown.values(), (toy[0], toy[100]), strict=True):
        assert image.get_array().sum() == pytest.approx(event.hits.et.sum(), rel=1e-5)


def test_the_capsule_plane_holds_every_event_of_its_class(toy, capsules):
    plane, *regions = plots.capsule_plane_figure(toy, capsules, 1).axes[:6]
    points = np.concatenate([dots.get_offsets() for dots in plane.collections])
    assert sorted(points.tolist()) == sorted(capsules[100:, 1].tolist())
    mean_et = toy[100:].hits.et.sum() / 100
    assert [axes.images[0].get_array().sum() for axes in regions] == pytest.approx([mean_et] * 5, rel=0.05)


def test_each_correlation_counts_the_events_of_its_class(toy, capsules):
    counts = [
        axes.collections[0].get_array().sum() for axes in plots.correlation_figure(toy, capsules).axes[:10]
    ]
    assert counts == pytest.approx([99] * 10, abs=1)  # the top 1% of each variable is left out


def test_sculpting_shows_the_background_before_and_after_the_cut(toy):
    sample, scores = toy[::10], np.r_[np.arange(10), np.arange(10) - 2]
    sample.jets[10:, 0, 3] = [30] * 7 + [170] * 3
    before, after = (
        own.get_data().values
        for own in performance.sculpting_figure({"a": scores}, sample).axes[0].patches[1:]
    )
    assert (before[before > 0].tolist(), after[after > 0].tolist()) == ([0.7, 0.3], [1])


def test_every_axis_has_a_label_and_no_legend_covers_data(toy, capsules):
    scores = {"ours": capsules[:, 0, 0]}
    for figure in (
        performance.roc_figure({"qcd": {"ours": roc_curves(scores["ours"], toy.labels == 0)[0]}}),
        performance.score_figure(scores, toy),
        performance.sculpting_figure(scores, toy),
        performance.learning_figure([{"loss": 1, "accuracy": 0.5}]),
        performance.data_figure({"ours": [{"events": 9, "value": 0.7, "error": 0.1}]}),
        plots.event_figure(toy, "jet-graph"),
        plots.capsule_plane_figure(toy, capsules),
        plots.correlation_figure(toy, capsules),
    ):
        figure.draw_without_rendering()
        for axes in figure.axes:
            assert axes.get_ylabel() and (axes.get_xlabel() or axes.get_label() == "<colorbar>")
            if legend := axes.get_legend():
                assert not any(legend.get_window_extent().overlaps(own.bbox) for own in figure.axes)
