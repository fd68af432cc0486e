"""The boosted-tree baselines on an event's jets. They fit in seconds, so they are never stored."""

from collections.abc import Callable

import numpy as np

from clustergym.capsnets.samples.calorimeter import azimuth_difference
from clustergym.capsnets.samples.sample import BOTTOMS, Kind, Sample
from clustergym.core.errors import InputError, require
from clustergym.core.options import one_of
from clustergym.jets.kinematics import from_columns, invariant_mass

#: Where the b pair of a Higgs boson peaks, in jets that are not calibrated.
_SEEN_HIGGS_MASS = 105.0


def jet_variables(jets: np.ndarray) -> np.ndarray:
    """From a sample's `jets`, the columns m_jj, pT1, pT2, η1, η2 (the paper's five), m1 and m2."""
    columns = dict(zip(("pt", "eta", "phi", "mass"), np.moveaxis(jets, -1, 0), strict=True))
    pair_mass = invariant_mass(from_columns(columns).sum(axis=1))
    return np.column_stack([pair_mass, columns["pt"], columns["eta"], columns["mass"]])


def bottom_variables(sample: Sample) -> np.ndarray:
    """Of ttH events: the four b jets' pT and |η|, their pairs' masses and ΔR, and the number of light jets.

    The last three columns need the truth: the mass and the pT of the two b jets that come from no top.
    """
    hits, event = sample.hits, sample.event_of_hits()
    found = np.flatnonzero(np.isin(hits.kind, BOTTOMS))
    if (np.bincount(event[found], minlength=len(sample)) != 4).any():
        raise InputError("the trees on b jets need four in each event, as the tth selection gives")
    rows = found[np.lexsort((-hits.et[found], event[found]))].reshape(-1, 4)
    pt, eta, phi, other = hits.et[rows], hits.eta[rows], hits.phi[rows], hits.kind[rows] == Kind.OTHER_B
    momenta, (one, two) = from_columns({"pt": pt, "eta": eta, "phi": phi}), np.triu_indices(4, 1)
    masses = invariant_mass(momenta[:, one] + momenta[:, two])
    apart = np.hypot(eta[:, one] - eta[:, two], azimuth_difference(phi[:, one], phi[:, two]))
    pairs = np.sort(masses), np.take_along_axis(masses, apart.argsort(), 1), np.sort(apart)
    light_jets = np.bincount(event, hits.kind == Kind.LIGHT_JET)
    truth = invariant_mass((momenta * other[..., None]).sum(axis=1)), np.sort(pt * other)[:, -2:]
    nearest = np.abs(masses - _SEEN_HIGGS_MASS).min(axis=1)
    return np.column_stack([pt, np.abs(eta), *pairs, nearest, light_jets, *truth])


#: What each baseline sees.
BASELINES: dict[str, Callable[[Sample], np.ndarray]] = {
    "adaboost": lambda sample: jet_variables(sample.jets)[:, :5],
    "trees": lambda sample: jet_variables(sample.jets),
    "b-trees": lambda sample: bottom_variables(sample)[:, :-3],
    "truth-trees": bottom_variables,
}


def baselines_for(view: str) -> list[str]:
    """The baselines that know no more than a network with this view."""
    return ["adaboost", "trees", *{"objects": ["b-trees"], "truth": ["truth-trees"]}.get(view, [])]


def baseline_lengths(baseline: str, sample: Sample, seed: int = 0) -> np.ndarray:
    """Fit on the training part, and give the test part's class probabilities.

    "adaboost" is the paper's: 100 trees of depth 3. The others are gradient boosting, which stops early on
    the validation part.
    """
    one_of("baseline", baseline, BASELINES)
    sample.check_trainable()
    ensemble, tree = require("sklearn.ensemble", "tagger"), require("sklearn.tree", "tagger")
    variables, labels = BASELINES[baseline](sample), sample.labels
    train, validation = sample.part("train"), sample.part("validation")
    if baseline == "adaboost":
        depth_three = tree.DecisionTreeClassifier(max_depth=3)
        model = ensemble.AdaBoostClassifier(depth_three, n_estimators=100, random_state=seed)
        model.fit(variables[train], labels[train])
    else:
        model = ensemble.HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=2000, early_stopping=True, n_iter_no_change=30, random_state=seed
        )
        model.fit(variables[train], labels[train], X_val=variables[validation], y_val=labels[validation])
    return model.predict_proba(variables[sample.part("test")])
