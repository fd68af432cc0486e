import numpy as np
from matplotlib.image import imread

from clustergym.capsnets import Sample, select
from clustergym.capsnets.samples.sample import Kind, as_hits
from clustergym.jets import as_events


def massless(pt, eta, phi):
    pt, eta, phi = np.broadcast_arrays(*map(np.atleast_1d, (pt, eta, phi)))
    return np.column_stack([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), pt * np.cosh(eta)])


def toy_dijets(label, width, count, seed=0):
    """Back-to-back jets of six towers each, which differ between classes only in their width."""
    rng, events = np.random.default_rng([seed, *label.encode()]), []
    for _ in range(count):
        axes = np.repeat([rng.uniform(-1, 1, 2), rng.uniform(0, 7) + np.array([0, np.pi])], 6, axis=1)
        events.append(massless(rng.uniform(70, 100, 12), *(axes + rng.normal(0, width, (2, 12)))))
    return select(as_events(events), "dijet", label)[0]


def toy_tth(label, pair_distance, count):
    """Four b jets of 60 GeV, each also a tower. The two that come from no top are this far apart in φ."""
    rng = np.random.default_rng(list(label.encode()))
    eta, phi = rng.uniform(-1.5, 1.5, (count, 4)), rng.uniform(0, 2 * np.pi, (count, 4))
    eta[:, 1], phi[:, 1] = eta[:, 0], (phi[:, 0] + pair_distance) % (2 * np.pi)
    kinds = [Kind.OTHER_B, Kind.OTHER_B, Kind.LEPTONIC_B, Kind.HADRONIC_B, *4 * [Kind.TOWER]]
    columns = np.broadcast_arrays(60, np.tile(eta, 2), np.tile(phi, 2), kinds, -1)
    jets = np.stack([*columns[:3], np.zeros((count, 8))], axis=-1)[:, :2].astype(np.float32)
    hits = as_hits([column.ravel() for column in columns])
    return Sample(hits, 8 * np.arange(count + 1), jets, np.zeros(count, np.int32), (label,), "tth")


def drawn_plots(folder):
    """How many plots a folder has in colour. Axes and their words are grey, so empty ones do not count."""
    return sum((np.ptp(imread(path)[..., :3], axis=-1) > 0.2).any() for path in folder.glob("*.png"))
