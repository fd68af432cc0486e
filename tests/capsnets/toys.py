import numpy as np

from clustergym.capsnets import select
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
