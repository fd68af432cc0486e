"""Convolutions that are periodic in φ, and stacks of them that use an image's sparsity."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from clustergym.capsnets.networks.sparse import SparseMaps, convolve, sparse_maps
from clustergym.core.errors import InputError

Scale = Callable[[Tensor], Tensor]


#: The sparse route pays while at most this share of the sites differs from the background: in an image of one
#: map, whose dense convolution is cheap, and in the maps of later layers.
_CROWDED_IMAGE, _CROWDED_MAPS = 0.02, 0.4


def _unscaled(pixels: Tensor) -> Tensor:
    return pixels


class Convolution(nn.Module):
    """A square convolution. If periodic, it pads φ (the columns) with half a kernel from the far side."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, periodic: bool = True) -> None:
        super().__init__()
        if not 1 <= stride <= size:
            raise InputError(f"the stride must be from 1 to the kernel's size, {size}, not {stride}")
        self.stride, self.wrap = stride, size // 2 * periodic
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, inputs, size, size)))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def smoothed(self) -> Self:
        """Blur the starting kernels, so that it matters little where in a stride a lone pixel falls."""
        taps = torch.arange(self.weight.shape[-1])
        blur = (-(((taps[:, None] - taps) / (len(taps) / 4)) ** 2) / 2).exp()
        with torch.no_grad():
            blurred = blur @ self.weight @ blur
            self.weight.copy_(blurred * (0.5 * self.weight.std() / blurred.std()))
        return self

    def padded(self, maps: Tensor) -> Tensor:
        return torch.cat([maps[..., -self.wrap :], maps, maps[..., : self.wrap]], -1) if self.wrap else maps

    def forward(self, maps: Tensor) -> Tensor:
        return functional.conv2d(self.padded(maps), self.weight, self.bias, self.stride)

    def sparse(self, maps: SparseMaps) -> SparseMaps:
        if maps.shape[1] < self.weight.shape[-1] or maps.shape[2] < self.wrap:
            raise InputError(
                f"maps of {maps.shape[1:]} are too small for a kernel of {self.weight.shape[-1]}"
            )
        return convolve(maps, self.weight, self.bias, self.stride, self.wrap)


class OverlayConvolution(Convolution):
    """A 3-D convolution over overlaid maps, whose kernel is as deep as the overlay."""

    def forward(self, maps: Tensor) -> Tensor:
        volume, stride = self.padded(maps)[:, None], (1, self.stride, self.stride)
        return functional.conv3d(volume, self.weight[:, None], self.bias, stride)[:, :, 0]


class ConvolutionStack(nn.Module):
    """Convolutions with a ReLU between them, after `margin` rows of zeros at each end in η.

    `scale` is applied first, to each pixel, and must leave zero as it is.
    While `compiled` is set, images on the CPU take the sparse route, which gives the same numbers, for as
    many layers as it is the quicker.
    """

    def __init__(
        self, *layers: Convolution, scale: Scale = _unscaled, margin: int = 0, compiled: bool = True
    ) -> None:
        super().__init__()
        self.scale = scale
        self.layers, self.margin, self.compiled = nn.ModuleList(layers), margin, compiled

    def forward(self, images: Tensor) -> Tensor:
        if self.margin:
            images = functional.pad(images, (0, 0, self.margin, self.margin))
        is_tuned = self.compiled and images.is_cpu
        images, done = self._while_sparse(images) if is_tuned else (images, 0)
        for depth, layer in enumerate(self.layers[done:], done):
            images = layer(images.relu() if depth else self.scale(images))
            if is_tuned:  # or every layer would reorder its maps twice
                images = images.contiguous(memory_format=torch.channels_last)
        return images

    def _while_sparse(self, images: Tensor) -> tuple[Tensor, int]:
        """The maps after the layers that took the sparse route, and their number."""
        most = _CROWDED_IMAGE * images.numel()
        # The gradient of an image is not sparse.
        if images.requires_grad or np.count_nonzero(images.numpy() != 0) > most:
            return images, 0
        maps = sparse_maps(images)
        maps = maps._replace(values=self.scale(maps.values))
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, Convolution)
            if depth and len(maps.sites) > _CROWDED_MAPS * math.prod(maps.shape):
                return maps.dense(), depth
            maps = layer.sparse(maps.relu() if depth else maps)
        return maps.dense(), len(self.layers)
