"""The networks on graphs of particles and subjets: the capsule network, and deep sets as its baseline."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from clustergym.capsnets.graph_capsules import (
    DIMENSIONS,
    SHARPNESS,
    TYPES,
    Layers,
    class_capsules,
    layer_sizes,
    routed_capsules,
)
from clustergym.capsnets.networks.base import Network, Recipe
from clustergym.capsnets.networks.capsules import lengths
from clustergym.capsnets.networks.muon import Muon
from clustergym.capsnets.samples.graphs import NODE_FEATURES, PARTICLE_FEATURES, Graphs, GraphSize


class _OnGraphs(Network):
    # At the full rate, Muon's steps along a few events' noise kill the ReLUs.
    recipe = Recipe(0.005, 0.75, 64, 128, least_batch=64, least_steps=180)

    def __init__(self, size: GraphSize) -> None:
        super().__init__()
        self.size = size

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        """Muon for the matrices, which learns from fewer events than Adam."""
        matrices = [weight for weight in self.parameters() if weight.ndim == 2]
        return {
            "optimiser": torch.optim.Adam([own for own in self.parameters() if own.ndim != 2], fused=True),
            "muon": Muon(matrices),
        }


class GraphCapsNet(_OnGraphs):
    """The weights of `class_capsules`."""

    def __init__(self, size: GraphSize, classes: int, routings: int) -> None:
        super().__init__(size)
        self.routings = routings
        sizes = layer_sizes(size.shapes.pairs[2])
        self.layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in sizes.items()})
        self.transforms = nn.Parameter(0.3 * torch.randn(TYPES, DIMENSIONS, classes * DIMENSIONS))

    def _arguments(self, images: Tensor) -> tuple[Graphs, Layers, int]:
        layers = Layers(lambda name, own: self.layers[name](own), torch.relu_, torch.softmax, self.transforms)
        return self.size.unpacked(images), layers, self.routings

    def forward(self, images: Tensor) -> Tensor:
        return class_capsules(*self._arguments(images))

    def logits(self, images: Tensor) -> Tensor:
        return SHARPNESS * lengths(routed_capsules(*self._arguments(images)))


def _dense(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU(True))))


class DeepSets(_OnGraphs):
    """A sum over the particles and one over the nodes. It sees all that the graph has but the pairs."""

    def __init__(self, size: GraphSize, classes: int) -> None:
        super().__init__(size)
        self.each_particle = _dense(PARTICLE_FEATURES, 64, 64)
        self.each_node = _dense(NODE_FEATURES, 128, 128, 128)
        self.head = nn.Sequential(_dense(192, 128, 128), nn.Linear(128, classes))

    def logits(self, images: Tensor) -> Tensor:
        graphs = self.size.unpacked(images)
        is_particle = graphs.members.sum(dim=1, keepdim=True).sign()
        particles = is_particle @ self.each_particle(graphs.particles) / 20
        nodes = graphs.nodes[:, None, :, 0] @ self.each_node(graphs.nodes) / 4
        return self.head(torch.cat([particles, nodes], dim=2)[:, 0])
