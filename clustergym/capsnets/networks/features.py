"""The two front ends that are more than a stack of convolutions. Both see a whole event at once."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from clustergym.capsnets.networks.convolutions import Convolution, ConvolutionStack
from clustergym.capsnets.samples.images import MAX_ETA, POOLED_SIZE, SIZE

#: The side of a block of pixels in the pooled view.
POOL = SIZE // POOLED_SIZE


def root(et: Tensor) -> Tensor:
    """Leaves empty pixels empty, and soft ones visible beside hard ones."""
    return et.sqrt()


def _et_thresholds(size: int, maps: int = 8) -> ConvolutionStack:
    """A convolution that starts as the E_T in its window, in hundreds of GeV, less a range of thresholds.

    From random kernels and no bias, Adam's small steps take most of a run to find a resonance's E_T scale.
    """
    layer, rows = Convolution(1, maps, size), torch.arange(size) - size // 2
    # The widest window holds both jets, whose mass grows with their distance in η.
    curvature = 0.1 * torch.rand(maps, 1, 1, 1) * (size == 9)
    with torch.no_grad():
        layer.weight.mul_(0.1).add_(1 + curvature * rows[:, None] ** 2)
        layer.bias.copy_(-torch.linspace(2, 6, maps) * (size + 3) / 6)
    return ConvolutionStack(layer, margin=size // 2, compiled=False)


class PoolingBranches(nn.Module):
    """Maxima at 45x45 keep the jets' shapes and places, and averages at 9x9 keep E_T. The two meet at 9x9."""

    def __init__(self) -> None:
        super().__init__()
        self.maxima = ConvolutionStack(Convolution(1, 16, 5), Convolution(16, 24, 9, 5), scale=root, margin=6)
        self.averages = nn.ModuleList(_et_thresholds(size) for size in (3, 5, 9))
        self.joint = nn.Sequential(
            ConvolutionStack(Convolution(48, 32, 3), margin=1, compiled=False),
            nn.ReLU(),
            ConvolutionStack(Convolution(32, 48, 3), margin=1, compiled=False),
        )

    def forward(self, images: Tensor) -> Tensor:
        hundreds_of_gev = 4 * functional.avg_pool2d(images, 20)
        maps = [branch(hundreds_of_gev) for branch in self.averages]
        maps.append(self.maxima(functional.max_pool2d(images, POOL)))
        return self.joint(torch.cat(maps, dim=1).relu())


class _Mix(Convolution):
    """A 1x1 convolution whose weights count five times, so that Adam's steps go five times as far."""

    _GAIN = 5

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)
        self.weight.data /= self._GAIN

    def forward(self, maps: Tensor) -> Tensor:
        return functional.conv2d(maps, self._GAIN * self.weight, self._GAIN * self.bias)


def block_sums(maps: Tensor, size: int) -> Tensor:
    """The sum of each block of `size` x `size` pixels."""
    return size**2 * functional.avg_pool2d(maps, size)


class Rings(nn.Module):
    """Each cell of a 15x15 grid sees the logarithm of each map's E_T in itself, and in five rings around it.

    A pair's mass is a product of two pT and a distance, which logarithms make a sum. The rings are fixed,
    so no event is spent on learning that neighbouring pixels are alike.
    """

    _CELLS, _WIDTHS = 15, (0.3, 0.6, 1.1, 2.0, 4.0)
    #: In GeV: where the logarithm sets in, and where a cell starts to count.
    _SOFT, _LIT = 10.0, 40.0
    along_eta: Tensor
    along_phi: Tensor
    centres: Tensor

    def __init__(self, maps: int) -> None:
        super().__init__()
        cells, pixels = ((torch.arange(count) + 0.5) / count for count in (self._CELLS, POOLED_SIZE))
        apart, widths = cells[:, None] - pixels, torch.tensor(self._WIDTHS)[:, None, None]
        for name, constant in {
            "along_eta": (-((2 * MAX_ETA * apart / widths) ** 2) / 2).exp(),
            "along_phi": (((2 * math.pi * apart).cos() - 1) / widths**2).exp().mT.contiguous(),
            "centres": torch.tensor([0.5, 0.5, 1, 1, 1, 1])[:, None, None],
        }.items():
            self.register_buffer(name, constant, persistent=False)
        self.mix = nn.Sequential(
            _Mix(maps * len(self.centres), 64), nn.ReLU(), _Mix(64, 64), nn.ReLU(), _Mix(64, 24)
        )

    def forward(self, images: Tensor) -> Tensor:
        pooled = block_sums(images, POOL)
        own = block_sums(pooled, POOLED_SIZE // self._CELLS)
        blurred = self.along_eta @ pooled[:, :, None] @ self.along_phi
        rings = 2 * (blurred[:, :, 1:] - blurred[:, :, :-1])
        logs = (torch.cat([own[:, :, None], blurred[:, :, :1], rings], dim=2) / self._SOFT).log1p()
        maps = self.mix((logs - self.centres).flatten(1, 2).contiguous(memory_format=torch.channels_last))
        # Empty cells would outnumber the jets, and drown them in the routing.
        return maps * (own.sum(dim=1, keepdim=True) / self._LIT).square().tanh()
