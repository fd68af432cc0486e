"""What the agent sees of each scale, and the classic rules' choices. Nothing here is given the truth."""

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.graphs.graph import Graph
from clustergym.graphs.search.scales import Scales

FEATURES = (
    *("inside", "resolution", "modularity", "groups", "largest", "unevenness", "partner"),
    *("leak", "leak_spread", "estimate", "saving", "saving_lost", "like_finer", "like_coarser", "lasting"),
    *("stabler_behind", "stabler_ahead", "scales_left"),
    *("degree", "degree_spread", "triangles", "best_modularity"),
)
#: Triangles are counted around at most this many nodes.
_SAMPLE = 1000


@kernel
def _closed_share(indptr: np.ndarray, indices: np.ndarray, stride: int) -> float:
    """The clustering coefficient, from a few pairs of neighbours of every `stride`th node."""
    closed = tried = 0
    for node in range(0, len(indptr) - 1, stride):
        first, count = np.int64(indptr[node]), np.int64(indptr[node + 1]) - np.int64(indptr[node])
        for pair in range(4 if count > 1 else 0):
            place = (node + pair * 7919) % count
            one = indices[first + place]
            other = indices[first + (place + 1 + (node * 31 + pair * 104_729) % (count - 1)) % count]
            if indptr[one + 1] - indptr[one] > indptr[other + 1] - indptr[other]:
                one, other = other, one
            for edge in range(indptr[one], indptr[one + 1]):
                closed += indices[edge] == other
            tried += 1
    return closed / max(tried, 1)


def _of_graph(graph: Graph) -> list[float]:
    degrees = np.diff(graph.indptr)
    logs = np.log(degrees[degrees > 0])
    triangles = _closed_share(graph.indptr, graph.indices, graph.n_nodes // _SAMPLE + 1)
    return [np.log(len(graph.indices) / len(logs) / 10) / 2, 1.5 * logs.std() - 1, 2 * triangles**0.5 - 1]


def _telling_stability(scales: Scales) -> np.ndarray:
    """One community around nearly everything is stable, and says nothing."""
    return scales.stability * scales.divided


def scale_features(scales: Scales) -> np.ndarray:
    """A row of `FEATURES` for each scale."""
    measures, count = scales.measures, len(scales.resolutions)
    if not scales.graph.n_edges:
        return np.zeros((count, len(FEATURES)), np.float32)
    modularity, stability = measures.inside - measures.expected, _telling_stability(scales)
    leak_variance = np.maximum(measures.leak_squared - measures.leak**2, 0)
    columns = [
        measures.inside,
        np.log2(scales.resolutions) / 5,
        2 * modularity - 1,
        -np.log(measures.paired) / 2.5 - 1,
        2 * measures.largest - 1,
        2 * (measures.entropy + np.log(measures.paired)) - 0.5,
        2 * measures.to_partner / np.maximum(1 - measures.inside, 1e-6) - 1,
        1 + np.log(scales.densities[1]) / 2.5,
        2 * np.sqrt(leak_variance) / (measures.leak + 1e-6) - 1,
        np.log(scales.estimated_resolutions / scales.resolutions) / 2,
        np.tanh(scales.savings),
        1 - 2 * np.sqrt(np.round(scales.savings.max() - scales.savings, 9)),
        2 * np.append(scales.with_next[0], scales.with_next[:-1]) - 1,
        2 * scales.with_next - 1,
        2 * scales.agreement(2) - 1,
        2 * (np.maximum.accumulate(stability) - stability),
        2 * (np.maximum.accumulate(stability[::-1])[::-1] - stability),
        np.cumsum(scales.divided[::-1])[::-1] / 8 - 1,
        *_of_graph(scales.graph),
        2 * modularity.max() - 1,
    ]
    table = np.empty((count, len(FEATURES)), np.float32)
    for at, column in enumerate(columns):
        table[:, at] = column
    return table.clip(-1, 1)


def nearest_scale(scales: Scales, resolution: float) -> int:
    return int(abs(np.log(scales.resolutions / resolution)).argmin())


def classic_choices(scales: Scales) -> dict[str, int]:
    """The scale that each classic rule chooses."""
    estimate = one = nearest_scale(scales, 1)
    for _ in range(10):
        estimate = nearest_scale(scales, scales.estimated_resolutions[estimate])
    return {
        "resolution 1": one,
        "Newman's estimate": estimate,
        "least description length": int(scales.savings.argmax()),
        "most stable scale": len(scales.labels) - 1 - int(_telling_stability(scales)[::-1].argmax()),
    }
