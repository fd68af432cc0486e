"""A graph made ready for an episode, and the generated graphs that the env draws from by default."""

import functools
from typing import NamedTuple

import numpy as np

from clustergym.envs.graphs.scale.features import classic_choices, scale_features
from clustergym.envs.graphs.scale.kernel import WALK
from clustergym.graphs.generators import labelled_graph
from clustergym.graphs.graph import Graph
from clustergym.graphs.search.agreement import adjusted_rand
from clustergym.graphs.search.scales import Scales, find_scales

EXPERT, SHORTCUT = "most stable scale", "resolution 1"
#: Training draws the seeds below the first of these, validation those from it, and tests those from the last.
VALIDATION_SEEDS, TEST_SEEDS = 1_000_000, 2_000_000


class Instance(NamedTuple):
    graph: Graph
    walk: np.ndarray  # the arena at the start


def prepared(scales: Scales, groups: np.ndarray | None) -> Instance:
    """`groups` are uint32 labels, or None where the truth is not known."""
    features, count, choices = scale_features(scales), len(scales.labels), classic_choices(scales)
    arena = WALK.allocate(
        resolutions=count, agreement=count, features=features.size, labels=scales.labels.size
    )
    walk = WALK.views(arena)
    walk.head["expert"], walk.head["shortcut"] = choices[EXPERT], choices[SHORTCUT]
    walk.resolutions[:], walk.features[:], walk.labels[:] = (
        scales.resolutions,
        features.ravel(),
        scales.labels.ravel(),
    )
    if groups is not None and len(groups):
        walk.head["labelled"] = True
        walk.agreement[:] = [adjusted_rand(labels, groups) for labels in scales.labels]
    return Instance(scales.graph, arena)


@functools.cache
def generated(seed: int) -> Instance:
    """Kept, since finding the scales takes a thousand times as long as an episode on them."""
    graph, groups = labelled_graph(seed=seed)
    return prepared(find_scales(graph, np.random.default_rng(seed)), groups.astype(np.uint32))
