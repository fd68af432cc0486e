"""The boosted-tree baselines on the two leading jets. They fit in seconds, so they are never stored."""

import numpy as np

from clustergym.capsnets.sample import Sample
from clustergym.core.errors import InputError, require
from clustergym.jets.kinematics import from_columns, invariant_mass

#: Each baseline, and how many columns of `jet_variables` it sees.
BASELINES = {"adaboost": 5, "trees": 7}


def jet_variables(jets: np.ndarray) -> np.ndarray:
    """From a sample's `jets`, the columns m_jj, pT1, pT2, η1, η2 (the paper's five), m1 and m2."""
    columns = dict(zip(("pt", "eta", "phi", "mass"), np.moveaxis(jets, -1, 0), strict=True))
    pair_mass = invariant_mass(from_columns(columns).sum(axis=1))
    return np.column_stack([pair_mass, columns["pt"], columns["eta"], columns["mass"]])


def baseline_lengths(baseline: str, sample: Sample, seed: int = 0) -> np.ndarray:
    """Fit on the training part, and give the test part's class probabilities.

    "adaboost" is the paper's: 100 trees of depth 3. "trees" is gradient boosting, which also sees the jet
    masses, and stops early on the validation part.
    """
    if baseline not in BASELINES:
        raise InputError(f"the baseline must be one of {', '.join(BASELINES)}, not {baseline!r}")
    sample.check_trainable()
    ensemble, tree = require("sklearn.ensemble", "tagger"), require("sklearn.tree", "tagger")
    variables, labels = jet_variables(sample.jets)[:, : BASELINES[baseline]], sample.labels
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
