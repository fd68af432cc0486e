"""The networks. Each takes what `capsnets.draw` gives as it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from clustergym.capsnets.graph_capsules import ROUTINGS
from clustergym.capsnets.networks.base import Network
from clustergym.capsnets.networks.capsules import (
    SQUASHES,
    CapsuleLayer,
    Decoder,
    GridCapsuleLayer,
    lengths,
    margin_loss,
    primary_capsules,
)
from clustergym.capsnets.networks.convolutions import Convolution, ConvolutionStack, OverlayConvolution
from clustergym.capsnets.networks.features import POOL, PoolingBranches, Rings, block_sums, root
from clustergym.capsnets.networks.on_graphs import DeepSets, GraphCapsNet
from clustergym.capsnets.samples.images import JET_SIZE, POOLED_SIZE, VIEWS
from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import one_of

_PRIMARY_DIMENSIONS, _DIMENSIONS = 6, 8
#: A typical jet's E_T, which puts a normalised jet image on the scale of an event's.
_JET_ET = 400.0


@dataclass(frozen=True)
class Architecture:
    """All that it takes to build a network again.

    Args:
        model: on graphs, "graph", "graph-unrouted" or "deep-sets"; on images, "conv", "pooling", "simple",
            "jet", "tth", "rings" or "cnn".
        view: what it sees; by default the model's first.
        squash: "linear" (Eq. 6) or "quadratic" (Eq. 5).
        hidden_capsules: adds a layer of this many capsules.

    Example:
        >>> Architecture("rings").view
        'objects'
    """

    model: str = "conv"
    view: str = ""
    squash: str = "linear"
    hidden_capsules: int = 0

    def __post_init__(self) -> None:
        one_of("model", self.model, MODELS)
        views = MODELS[self.model].views
        object.__setattr__(self, "view", self.view or views[0])
        if self.view not in views:
            raise InputError(f"the {self.model} model sees the views {', '.join(views)}, not {self.view!r}")
        one_of("squash", self.squash, SQUASHES)
        whole_number("hidden_capsules", self.hidden_capsules, 0, 256)
        is_fixed = self.model == "cnn" or self.view in _GRAPH_VIEWS
        if is_fixed and (self.hidden_capsules or self.squash != "linear"):
            raise InputError(f"the {self.model} model has no capsules to squash otherwise or to stack")

    def build(self, classes: int) -> "Network":
        return MODELS[self.model].build(self, whole_number("the number of classes", classes, 2, 100))


def _jet_root(shares: Tensor) -> Tensor:
    return root(_JET_ET * shares)


def _log_pooled(images: Tensor) -> Tensor:
    """What the decoder redraws: the towers as the pooled view shows them, or a jet at 20x20."""
    if images.shape[-1] == POOLED_SIZE:
        return images
    if images.shape[-1] == JET_SIZE:
        return (_JET_ET * block_sums(images, 2)).log1p()
    return block_sums(images[:, :1], POOL).log1p()


class CapsNet(Network):
    """Feature maps, primary capsules, any hidden capsules, and one capsule for each class."""

    def __init__(
        self,
        features: nn.Module,
        architecture: Architecture,
        outputs: tuple[int, int],
        reconstruction_weight: float = 5e-5,
    ) -> None:
        super().__init__()
        self.features, self.squash = features, SQUASHES[architecture.squash]
        self.reconstruction_weight = reconstruction_weight
        empty = torch.zeros(1, *VIEWS[architecture.view].shape)
        with torch.no_grad():
            _, maps, rows, columns = features(empty).shape
        grid = rows, columns, maps // _PRIMARY_DIMENSIONS
        hidden = architecture.hidden_capsules, _DIMENSIONS
        self.capsules = nn.Sequential(
            GridCapsuleLayer(grid, _PRIMARY_DIMENSIONS, hidden if hidden[0] else outputs, self.squash)
        )
        if hidden[0]:
            self.capsules.append(CapsuleLayer(hidden, outputs, self.squash))
        self.decoder = Decoder(outputs, _log_pooled(empty).numel())

    def forward(self, images: Tensor) -> Tensor:
        return self.capsules(primary_capsules(self.features(images), _PRIMARY_DIMENSIONS, self.squash))

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        capsules = self(images)
        misses = self.decoder(capsules, labels) - _log_pooled(images).flatten(1)
        return margin_loss(capsules, labels) + self.reconstruction_weight * (misses**2).sum(dim=1)

    def reconstruct(self, images: Tensor) -> Tensor:
        """The decoder's log(1 + E_T) from each event's longest capsule, as (events, rows, columns)."""
        capsules = self(images)
        return self.decoder(capsules, lengths(capsules).argmax(dim=1)).view_as(_log_pooled(images)[:, 0])


def _strided(architecture: Architecture, classes: int) -> Network:
    maps = VIEWS[architecture.view].shape[0]
    first = OverlayConvolution if architecture.model == "tth" else Convolution
    layers = (
        first(maps, 32, 9, 2),
        Convolution(32, 32, 9, 2),
        Convolution(32, 32, 5, 2),
        Convolution(32, 96, 3),
    )
    stack = ConvolutionStack(*(layer.smoothed() for layer in layers), scale=root)
    return CapsNet(stack, architecture, (classes, _DIMENSIONS))


def _single_jet(architecture: Architecture, classes: int) -> Network:
    layers = (1, 32, 5, 1), (32, 32, 5, 2), (32, 32, 3, 1), (32, 96, 3, 2)
    stack = ConvolutionStack(*(Convolution(*layer, periodic=False) for layer in layers), scale=_jet_root)
    return CapsNet(stack, architecture, (classes, _DIMENSIONS))


def _simplified(architecture: Architecture, classes: int) -> Network:
    stack = ConvolutionStack(Convolution(1, 32, 5), Convolution(32, 32, 5, 2), Convolution(32, 48, 5, 2))
    return CapsNet(stack, architecture, (classes, 2), reconstruction_weight=5e-4)


def _pooling(architecture: Architecture, classes: int) -> Network:
    return CapsNet(PoolingBranches(), architecture, (classes, _DIMENSIONS))


def _rings(architecture: Architecture, classes: int) -> Network:
    return CapsNet(Rings(VIEWS[architecture.view].shape[0]), architecture, (classes, _DIMENSIONS))


class DeepTop(Network):
    """A DeepTop-style CNN. Two jets pass through the same convolutions, and meet in the dense layers."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()

        def block(inputs: int, **options: Any) -> list[nn.Module]:
            pair = (Convolution(maps, 32, 4, periodic=False) for maps in (inputs, 32))
            return [ConvolutionStack(*pair, **options), nn.MaxPool2d(2), nn.ReLU()]

        self.each_jet = nn.Sequential(
            *block(1, scale=_jet_root),
            *block(32, compiled=False),
            nn.Flatten(),
            nn.Linear(800, 64),
            nn.ReLU(),
        )
        self.width = 64 * VIEWS[architecture.view].shape[0]
        self.head = nn.Sequential(
            nn.Linear(self.width, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, classes)
        )

    def logits(self, images: Tensor) -> Tensor:
        return self.head(self.each_jet(images.flatten(0, 1)[:, None]).view(-1, self.width))


def _on_graphs(architecture: Architecture, classes: int) -> Network:
    size = VIEWS[architecture.view].graph
    assert size is not None
    routings = ROUTINGS.get(architecture.model)
    return GraphCapsNet(size, classes, routings) if routings else DeepSets(size, classes)


class _Model(NamedTuple):
    build: Callable[[Architecture, int], Network]
    views: tuple[str, ...]


_GRAPH_VIEWS = tuple(name for name, view in VIEWS.items() if view.graph)
MODELS = {
    **dict.fromkeys((*ROUTINGS, "deep-sets"), _Model(_on_graphs, _GRAPH_VIEWS)),
    "conv": _Model(_strided, ("event", "ditop")),
    "pooling": _Model(_pooling, ("event",)),
    "simple": _Model(_simplified, ("pooled",)),
    "jet": _Model(_single_jet, ("jet",)),
    "tth": _Model(_strided, ("objects", "event", "truth")),
    "rings": _Model(_rings, ("objects", "event", "truth")),
    "cnn": _Model(DeepTop, ("jet", "jets")),
}


def usual_view(model: str, selection: str) -> str:
    """What a model sees of a sample unless told otherwise. A graph shows what the selection is about."""
    first = MODELS[one_of("model", model, MODELS)].views[0]
    about = {"jet": "jet-graph", "constituents": "jet-graph", "tth": "objects-graph"}
    return about.get(selection.partition(",")[0], first) if first in _GRAPH_VIEWS else first
