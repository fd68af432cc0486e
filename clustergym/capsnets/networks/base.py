"""What training and tagging ask of every network."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from clustergym.capsnets.networks.capsules import CapsuleLayer
from clustergym.capsnets.networks.convolutions import ConvolutionStack


class Recipe(NamedTuple):
    """The learning rate falls by `decay` each epoch. `scored_at_once` is the batch outside training.

    Below `least_batch`, the learning rate shrinks with the batch. An epoch of fewer than `least_steps` counts
    in part, or a small sample's run would end before it began.
    """

    learning_rate: float = 0.001
    decay: float = 0.9
    batch_size: int = 32
    scored_at_once: int = 32
    least_batch: int = 1
    least_steps: int = 1


class Network(nn.Module):
    """Maps a view to one vector for each class, (events, classes, dimensions), whose length is its score."""

    recipe: ClassVar[Recipe] = Recipe()

    def logits(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.logits(images).softmax(dim=1)[..., None]

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """Each event's loss."""
        return functional.cross_entropy(self.logits(images), labels, reduction="none")

    def optimisers(self) -> dict[str, torch.optim.Optimizer]:
        """By their names in a checkpoint. Between them they move every weight."""
        return {"optimiser": torch.optim.Adam(self.parameters(), fused=True)}

    def use_plain_torch(self) -> None:
        """Leave the compiled CPU routes for torch's own operations, as tracing and export need."""
        for module in self.modules():
            if isinstance(module, ConvolutionStack | CapsuleLayer):
                module.compiled = False
