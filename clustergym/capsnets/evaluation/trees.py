"""The boosted-tree baselines. They fit in seconds, so they are never stored."""

from collections.abc import Callable
from functools import partial

import numpy as np

from clustergym.capsnets.evaluation.variables import (
    bottom_variables,
    event_variables,
    jet_variables,
    substructure_variables,
)
from clustergym.capsnets.samples.images import VIEWS
from clustergym.capsnets.samples.sample import Sample, balanced_weights
from clustergym.core.errors import require
from clustergym.core.options import one_of

_Variables = Callable[[Sample], np.ndarray]
_FIRST_JET, _SECOND_JET = (partial(substructure_variables, jet=jet) for jet in range(2))
#: What each baseline sees.
BASELINES: dict[str, tuple[_Variables, ...]] = {
    "adaboost": (lambda sample: jet_variables(sample.jets)[:, :5],),
    "trees": (lambda sample: jet_variables(sample.jets),),
    "jet-trees": (_FIRST_JET, lambda sample: np.abs(sample.jets[:, 0, 1])),
    "ditop-trees": (_FIRST_JET, _SECOND_JET),
    "event-trees": (lambda sample: jet_variables(sample.jets), _FIRST_JET, _SECOND_JET, event_variables),
    "b-trees": (bottom_variables, event_variables),
    "truth-trees": (partial(bottom_variables, truth=True), event_variables),
}
#: By the scope of a view, the strongest trees that know no more.
STRONGEST = {scope: f"{scope}-trees" for scope in ("jet", "ditop", "event", "truth")} | {"objects": "b-trees"}
_LEAVES = 6, 24


def baselines_for(view: str) -> list[str]:
    """The paper's baseline, the trees on jet masses, and the strongest that know no more than this view."""
    return ["adaboost", "trees", STRONGEST[VIEWS[view].scope]]


def baseline_lengths(baseline: str, sample: Sample, seed: int = 0, test: Sample | None = None) -> np.ndarray:
    """Fit on the training part, and give the class probabilities of `test`, by default the test part.

    "adaboost" is the paper's: 100 trees of depth 3. The others are gradient boosting, whose number and size
    of trees are chosen on the validation part. Trees cannot learn from negative weights, and skip those.
    """
    parts = BASELINES[one_of("baseline", baseline, BASELINES)]
    sample.check_trainable()
    ensemble, tree = require("sklearn.ensemble", "tagger"), require("sklearn.tree", "tagger")

    def seen(events: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        variables = np.nan_to_num(np.column_stack([part(events) for part in parts]), nan=-1, posinf=-1)
        return (
            variables,
            events.labels,
            balanced_weights(events.weights.clip(0), events.labels, events.classes),
        )

    training = seen(sample[sample.part("train")])
    if baseline == "adaboost":
        depth_three = tree.DecisionTreeClassifier(max_depth=3)
        model = ensemble.AdaBoostClassifier(depth_three, n_estimators=100, random_state=seed).fit(*training)
    else:
        names = "X_val", "y_val", "sample_weight_val"
        validation = dict(zip(names, seen(sample[sample.part("validation")]), strict=True))
        settings = {"max_iter": 2000, "early_stopping": True, "n_iter_no_change": 30, "random_state": seed}
        boosted = partial(
            ensemble.HistGradientBoostingClassifier, learning_rate=0.05, max_features=0.5, **settings
        )
        fitted = (boosted(max_leaf_nodes=leaves).fit(*training, **validation) for leaves in _LEAVES)
        model = max(fitted, key=lambda own: own.validation_score_[-1])
    return model.predict_proba(seen(sample[sample.part("test")] if test is None else test)[0])
