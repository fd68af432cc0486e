"""Whether deciding community by community beats one scale for the whole graph.

python benchmarks/groups_by_community.py

From the agent's scale, each community may be split as at twice the resolution, and each set that is one
community at half the resolution may be joined. Boosted trees learn what each such edit adds to the ARI.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

import clustergym
from clustergym.agents.families.scale.apply import Sweep
from clustergym.envs.graphs.scale.features import scale_features
from clustergym.envs.graphs.scale.instances import VALIDATION_SEEDS
from clustergym.graphs import Graph
from clustergym.graphs.generators import labelled_graph
from clustergym.graphs.partition import overlay
from clustergym.graphs.search.agreement import adjusted_rand

#: Edits are offered for this many of the largest communities, in each direction.
MOST_EDITS = 12


class Edit(NamedTuple):
    members: np.ndarray
    labels: np.ndarray  # theirs after it
    features: list[float]


def _described(graph: Graph, members: np.ndarray, parts: np.ndarray, others: list[np.ndarray]) -> list[float]:
    """A set of nodes and its parts: their sizes and links, and how the other run divides the set."""
    sources, targets, weights = graph.edges()
    degree = np.bincount(np.append(sources, targets), np.tile(weights, 2), graph.n_nodes) + 1e-9
    within, volumes = members[sources] & members[targets], np.bincount(parts[members], degree[members])
    between, volume = 2 * weights[within & (parts[sources] != parts[targets])].sum(), volumes.sum()
    apart = 1 - np.square(volumes / volume).sum() + 1e-9
    links = [
        between / volume / apart,
        between * degree.sum() / volume**2 / apart,
        2 * weights[within].sum() / volume,
    ]
    alike = [adjusted_rand(parts[members], other[members]) for other in others]
    whole = [np.bincount(other[members]).max() / members.sum() for other in others]
    return [members.mean(), volume / degree.sum() / members.mean(), apart, *links, *alike, *whole]


def edits(swept: Sweep) -> Iterator[Edit]:
    scales, at = swept.scales, swept.chosen
    finer, before, here, after, coarser = scales.labels[
        np.clip(range(at - 2, at + 3), 0, len(scales.labels) - 1)
    ]
    context, spare = scale_features(scales)[at].tolist(), scales.graph.n_nodes
    pieces = overlay(here, finer).astype(np.uint32)
    joined = np.array([np.bincount(coarser[here == each]).argmax() for each in range(here.max() + 1)])[here]
    for joins, wholes, parts in ((False, here, pieces), (True, joined, here)):
        for whole in np.argsort(-np.bincount(wholes))[:MOST_EDITS]:
            members = wholes == whole
            if len(np.unique(parts[members])) > 1:
                features = [joins, *_described(scales.graph, members, parts, [before, after]), *context]
                yield Edit(
                    members, np.array(2 * spare + whole) if joins else spare + parts[members], features
                )


def cases(first_seed: int, count: int) -> Iterator[tuple[np.ndarray, np.ndarray, list[Edit]]]:
    for seed in range(first_seed, first_seed + count):
        graph, groups = labelled_graph(seed=seed)
        swept = clustergym.sweep(graph, seed=seed)
        yield swept.scales.labels[swept.chosen], groups.astype(np.uint32), list(edits(swept))


def ari_after(labels: np.ndarray, groups: np.ndarray, chosen: list[Edit]) -> float:
    labels = labels.copy()
    for edit in chosen:
        labels[edit.members] = edit.labels
    return adjusted_rand(labels, groups)


def gains(labels: np.ndarray, groups: np.ndarray, offered: list[Edit]) -> np.ndarray:
    return np.array([ari_after(labels, groups, [edit]) for edit in offered]) - adjusted_rand(labels, groups)


def main() -> None:
    features, targets = [], []
    for case in cases(0, 1500):
        features += [edit.features for edit in case[2]]
        targets += gains(*case).tolist()
    model = HistGradientBoostingRegressor(max_iter=300, learning_rate=0.05, random_state=0).fit(
        features, targets
    )
    rows = []
    for labels, groups, offered in cases(VALIDATION_SEEDS, 300):
        expected = model.predict([edit.features for edit in offered]) if offered else np.zeros(0)
        row = []
        for worth in (0 * expected, expected, gains(labels, groups, offered)):
            row.append(ari_after(labels, groups, [offered[at] for at in np.argsort(worth) if worth[at] > 0]))
        rows.append(row)
    for name, aris in zip(
        ("one scale", "learned edits", "edits with hindsight"), np.transpose(rows), strict=True
    ):
        gained = aris - np.array(rows)[:, 0]
        print(f"{name}: ARI {aris.mean():.3f}, {gained.mean():+.3f} ± {gained.std() / len(aris) ** 0.5:.3f}")


if __name__ == "__main__":
    main()
