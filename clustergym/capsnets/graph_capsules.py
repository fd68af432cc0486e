"""The capsule network on a graph of particles and subjets, as a function of its layers.

It uses only what NumPy's arrays and torch's tensors share, so torch trains it and NumPy alone can run it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from clustergym.capsnets.samples.graphs import NODE_FEATURES, PARTICLE_FEATURES, Graphs

Array = Any
_PARTICLE_WIDTH, _NODE_WIDTH, _PAIR_WIDTH, _ROUNDS = 48, 96, 32, 3
#: Each node has this many primary capsules, and every capsule this many dimensions.
TYPES, DIMENSIONS = 4, 8
#: The steps of routing in each model. One step leaves all couplings equal, which is no routing.
ROUTINGS = {"graph": 3, "graph-unrouted": 1}
#: Turns a capsule's length into a logit. The margin loss would stop ranking the surest events.
SHARPNESS = 10.0
#: Added to a message from a node that is not there, which the ReLU then silences.
_ABSENT = -1e4


class Layers(NamedTuple):
    """`linear` applies the layer of a name. `transforms` is (types, dimensions, classes x dimensions)."""

    linear: Callable[[str, Array], Array]
    relu: Callable[[Array], Array]
    softmax: Callable[[Array, int], Array]
    transforms: Array


def layer_sizes(pair_features: int) -> dict[str, tuple[int, int, bool]]:
    """The inputs and outputs of each linear layer, and whether it has a bias."""
    sizes = {
        "particle_0": (PARTICLE_FEATURES, _PARTICLE_WIDTH, True),
        "particle_1": (_PARTICLE_WIDTH, _PARTICLE_WIDTH, True),
        "members": (_PARTICLE_WIDTH, _NODE_WIDTH, False),
        "node": (NODE_FEATURES, _NODE_WIDTH, True),
    }
    for turn in range(_ROUNDS):
        sizes |= {
            f"pair_{turn}": (pair_features, _PAIR_WIDTH, False),
            f"sender_{turn}": (_NODE_WIDTH, _PAIR_WIDTH, True),
            f"receiver_{turn}": (_NODE_WIDTH, _PAIR_WIDTH, False),
            f"heard_{turn}": (_PAIR_WIDTH, _NODE_WIDTH, False),
            f"own_{turn}": (_NODE_WIDTH, _NODE_WIDTH, True),
            f"update_{turn}": (_NODE_WIDTH, _NODE_WIDTH, True),
        }
    return sizes | {"primary": (_NODE_WIDTH, TYPES * DIMENSIONS, True)}


def numpy_layers(weights: Mapping[str, np.ndarray]) -> Layers:
    """From a network's weights, under torch's names for them."""

    def linear(name: str, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"layers.{name}.weight"].T
        if (bias := weights.get(f"layers.{name}.bias")) is not None:
            outputs += bias
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])

    return Layers(
        linear, lambda own: np.maximum(own, 0, out=own), scipy.special.softmax, weights["transforms"]
    )


def squash_linear(capsules: Array) -> Array:
    """Eq. 6: the length r becomes r / sqrt(1 + r²), so short capsules do not fade from layer to layer."""
    return capsules * (1 + (capsules * capsules).sum(-1)[..., None]) ** -0.5


def _node_states(graphs: Graphs, layers: Layers) -> Array:
    """Each node sums its particles, and then hears from every other node, round after round."""
    linear, relu = layers.linear, layers.relu
    particles = relu(linear("particle_1", relu(linear("particle_0", graphs.particles))))
    states = relu(linear("members", graphs.members @ particles) + linear("node", graphs.nodes))
    silence, count = _ABSENT * (1 - graphs.nodes[..., :1]), graphs.nodes.shape[1]
    pairs = graphs.pairs.reshape(-1, graphs.pairs.shape[3])
    for turn in range(_ROUNDS):
        messages = linear(f"pair_{turn}", pairs).reshape(-1, count, count, _PAIR_WIDTH)
        messages = messages + (linear(f"sender_{turn}", states) + silence)[:, None]
        messages += linear(f"receiver_{turn}", states)[:, :, None]
        heard = linear(f"heard_{turn}", relu(messages).sum(2) * (2 / count))
        states = states + linear(f"update_{turn}", relu(heard + linear(f"own_{turn}", states)))
    return states


def routed_capsules(graphs: Graphs, layers: Layers, routings: int) -> Array:
    """(events, classes, dimensions). The nodes' capsules are routed by agreement, with a transform a type."""
    count, classes = TYPES * graphs.nodes.shape[1], layers.transforms.shape[2] // DIMENSIONS
    primary = layers.linear("primary", _node_states(graphs, layers)) * graphs.nodes[..., :1]
    primary = squash_linear(primary.reshape(-1, TYPES, DIMENSIONS)).swapaxes(0, 1)
    votes = (
        (primary @ layers.transforms).swapaxes(0, 1).reshape(-1, count, classes, DIMENSIONS).swapaxes(1, 2)
    )
    gain = 4 / count**0.75
    guide = result = squash_linear(votes.sum(2) * (gain / classes))
    for _ in range(routings - 1):
        couplings = layers.softmax(guide[:, :, None] @ votes.swapaxes(2, 3), 1)
        result = squash_linear((couplings @ votes)[:, :, 0] * gain)
        guide = guide + result
    return result


def class_capsules(graphs: Graphs, layers: Layers, routings: int) -> Array:
    """`routed_capsules`. Of three classes or more, each has its class's probability as its length.

    Only differences between lengths are trained, so the backgrounds' own could not be added up in a score.
    """
    capsules = routed_capsules(graphs, layers, routings)
    if capsules.shape[1] == 2:
        return capsules
    lengths = ((capsules * capsules).sum(-1)[..., None] + 1e-12) ** 0.5
    return capsules * (layers.softmax(SHARPNESS * lengths, 1) / lengths)
