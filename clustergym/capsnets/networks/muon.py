"""Muon, which steps along a matrix's momentum with all its singular values set near 1 (Jordan et al., 2024).

torch's own works in bfloat16, one matrix at a time, which takes longer than the rest of a step on most CPUs.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
#: Of an odd polynomial whose fifth iterate takes nearly all of (0, 1] close to 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.7750, 2.0315


def _levelled(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _levelled(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        square = matrices @ matrices.mT
        factor = torch.baddbmm(square, square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=_LINEAR)
    return matrices


class Muon(torch.optim.Optimizer):
    """Its steps are about as large as Adam's at the same learning rate."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(list(matrices), {"lr": 0.001})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for shape in {matrix.shape for matrix in group["params"]}:
            alike = [matrix for matrix in group["params"] if matrix.shape == shape]
            gradients = torch.stack([matrix.grad for matrix in alike])
            momenta = self.state[alike[0]].setdefault("momenta", torch.zeros_like(gradients))
            steps = _levelled(gradients.lerp(momenta.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM))
            for matrix, own in zip(alike, steps, strict=True):
                matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                matrix.sub_(own, alpha=0.2 * math.sqrt(max(shape)) * group["lr"])
