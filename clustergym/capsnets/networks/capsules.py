"""Capsules: squashing, routing by agreement, the margin loss and the decoder.

Equations are those of Diefenbacher et al., "CapsNets Continuing the Convolutional Quest". A set of capsules
is a tensor of (events, capsules, dimensions).
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from clustergym.capsnets.graph_capsules import squash_linear
from clustergym.capsnets.networks.routing import compiled_step, dense_step
from clustergym.core.errors import InputError

Squash = Callable[[Tensor], Tensor]
#: Keeps the gradient of a length finite at zero.
_TINY = 1e-12


def _squares(capsules: Tensor) -> Tensor:
    return (capsules * capsules).sum(dim=-1, keepdim=True)


def lengths(capsules: Tensor) -> Tensor:
    return (_squares(capsules)[..., 0] + _TINY).sqrt()


def squash_quadratic(capsules: Tensor) -> Tensor:
    """Eq. 5: the length r becomes r² / (1 + r²)."""
    squares = _squares(capsules)
    return capsules * ((squares + _TINY).sqrt() / (1 + squares))


SQUASHES = {"linear": squash_linear, "quadratic": squash_quadratic}


def route(
    capsules: Tensor,
    transforms: Tensor,
    squash: Squash = squash_linear,
    routings: int = 3,
    compiled: bool = True,
) -> Tensor:
    """Routing by agreement (Eqs. 2 to 7). Transforms are (outputs, their size, dimensions, capsules)."""
    inputs, (outputs, size, *expected) = capsules.transpose(1, 2).contiguous(), transforms.shape
    if list(inputs.shape[1:]) != expected:
        raise InputError(f"expected {expected[1]} capsules of {expected[0]}, not {tuple(capsules.shape[1:])}")
    step = compiled_step if compiled and inputs.is_cpu else dense_step
    # The first couplings are all equal, which leaves one matrix product.
    sums = functional.linear(inputs.flatten(1), transforms.reshape(outputs * size, -1)) / outputs
    guide = result = squash(sums.view(-1, outputs, size))
    for _ in range(routings - 1):
        result = squash(step(inputs, transforms, guide))
        guide = guide + result
    return result


def primary_capsules(maps: Tensor, dimensions: int, squash: Squash = squash_linear) -> Tensor:
    """Feature maps as capsules, by row, column and type. Map `d * types + t` is entry d of type t."""
    by_dimension = maps.unflatten(1, (dimensions, -1)).permute(0, 1, 3, 4, 2).contiguous().flatten(2)
    return squash(by_dimension.transpose(1, 2))  # capsules stay last in memory, where sums vectorise


class CapsuleLayer(nn.Module):
    """From `inputs` to `outputs`, each given as (capsules, dimensions). Layers can be stacked."""

    def __init__(
        self,
        inputs: tuple[int, int],
        outputs: tuple[int, int],
        squash: Squash = squash_linear,
        routings: int = 3,
    ) -> None:
        super().__init__()
        self.squash, self.routings, self.compiled = squash, routings, True
        # Adam moves every weight equally far, so the sum's scale is kept out of the weights.
        self.gain = outputs[0] / math.sqrt(inputs[0] * inputs[1])
        self.weight = nn.Parameter(0.5 * torch.randn(*outputs, inputs[1], inputs[0]))

    def transforms(self) -> Tensor:
        return self.gain * self.weight

    def forward(self, capsules: Tensor) -> Tensor:
        return route(capsules, self.transforms(), self.squash, self.routings, self.compiled)


class GridCapsuleLayer(CapsuleLayer):
    """A layer on primary capsules in a grid of (rows, columns, types).

    Each transform is a part that its row shares plus a part of its own, which starts at zero. That allows the
    same functions, but what is learned at one φ holds at once for all.
    """

    def __init__(
        self, grid: tuple[int, ...], dimensions: int, outputs: tuple[int, int], squash: Squash = squash_linear
    ) -> None:
        super().__init__((math.prod(grid), dimensions), outputs, squash)
        self.grid = grid
        first = self.weight.detach().unflatten(-1, grid)[..., :1, :1, :]
        self.shared = nn.Parameter(first.repeat_interleave(grid[0], dim=-3))
        nn.init.zeros_(self.weight)

    def transforms(self) -> Tensor:
        return self.gain * (self.weight.unflatten(-1, self.grid) + self.shared).flatten(3)


def margin_loss(capsules: Tensor, labels: Tensor) -> Tensor:
    """Eq. 8 with m+ = 0.9, m- = 0.1 and λ = 0.5, for each event."""
    length = lengths(capsules)
    is_true = functional.one_hot(labels, capsules.shape[1]).bool()
    return torch.where(is_true, (0.9 - length).relu() ** 2, 0.5 * (length - 0.1).relu() ** 2).sum(dim=1)


class Decoder(nn.Module):
    """Redraws an image from the capsule of one class, with the others masked."""

    def __init__(self, capsules: tuple[int, int], pixels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(math.prod(capsules), 64),
            nn.ReLU(),
            nn.Linear(64, 128),
            nn.ReLU(),
            nn.Linear(128, pixels),
        )

    def forward(self, capsules: Tensor, labels: Tensor) -> Tensor:
        return self.layers((capsules * functional.one_hot(labels, capsules.shape[1])[..., None]).flatten(1))
