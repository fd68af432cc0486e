"""Exact convolution of maps that are constant almost everywhere, on the CPU.

A calorimeter image is zero but for about 100 pixels. After a convolution and a ReLU it is still one constant
vector, the background, but for the sites that those pixels reach. A convolution is linear, so it maps the
background once and then adds a patch for each site's difference from it.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from clustergym.core.compiled.jit import kernel, lean_kernel

#: Patches are made and used in blocks of this many numbers, which stay in a core's own cache.
_BLOCK = 64_000


class SparseMaps(NamedTuple):
    """Maps over (images, rows, columns): `background`, but for `values[i]` at flat index `sites[i]`."""

    shape: tuple[int, int, int]
    background: Tensor
    sites: np.ndarray
    values: Tensor

    def relu(self) -> "SparseMaps":
        return self._replace(background=self.background.relu(), values=self.values.relu())

    def dense(self) -> Tensor:
        """(images, maps, rows, columns), channels last in memory."""
        everywhere = self.background.expand(int(np.prod(self.shape)), -1)
        filled = everywhere.index_copy(0, torch.from_numpy(self.sites), self.values)
        return filled.view(*self.shape, len(self.background)).permute(0, 3, 1, 2)


def sparse_maps(images: Tensor) -> SparseMaps:
    """The pixels of (images, maps, rows, columns) at which some map is not zero."""
    count, maps, rows, columns = images.shape
    pixels = images.flatten(2).numpy()
    sites = np.flatnonzero((pixels != 0).any(axis=1))
    image, pixel = np.divmod(sites, rows * columns)
    values = torch.from_numpy(pixels[image, :, pixel])
    return SparseMaps((count, rows, columns), images.new_zeros(maps), sites, values)


@kernel
def _place_patches(
    sites: np.ndarray,
    shape: tuple[int, int, int],
    size: int,
    stride: int,
    wrap: int,
    reached: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the outputs that each site reaches, and list the patches by phase, with the count of each phase.

    A site's phase is its place within a stride, which decides the taps of the kernel that meet it. A patch is
    (site, image, top row, left column). A site within `wrap` of the seam in φ has a patch on each side.
    """
    _, rows, columns = shape
    patches = np.empty((stride * stride, 3 * len(sites), 4), np.int32)
    counts = np.zeros(stride * stride, np.int64)
    for site in range(len(sites)):
        line, unpadded = divmod(sites[site], columns)
        image, row = divmod(line, rows)
        for column in (unpadded + wrap - columns, unpadded + wrap, unpadded + wrap + columns):
            if not 0 <= column < columns + 2 * wrap:
                continue
            top, left = (row - size) // stride + 1, (column - size) // stride + 1
            bottom, right = row // stride + 1, column // stride + 1
            for at in range(max(top, 0), min(bottom, reached.shape[1])):
                for across in range(max(left, 0), min(right, reached.shape[2])):
                    reached[image, at, across] = True
            phase = row % stride * stride + column % stride
            patch = patches[phase, counts[phase]]
            patch[0], patch[1], patch[2], patch[3] = site, image, top, left
            counts[phase] += 1
    return patches, counts


@lean_kernel
def _exchange(
    block: np.ndarray, patches: np.ndarray, slots: np.ndarray, outputs: np.ndarray, maps: int, adding: bool
) -> None:
    """Add a block of (patches, rows, columns x maps) to the flat outputs, or else fill it from them.

    Outputs are in the order of their sites, so one row of a patch is one run of them.
    """
    width = block.shape[2] // maps
    for at in range(len(patches)):
        image, top, left = patches[at, 1], patches[at, 2], patches[at, 3]
        first, last = max(0, -left), min(width, slots.shape[2] - left)
        for row in range(block.shape[1]):
            inside = 0 <= top + row < slots.shape[1] and first < last
            if not adding and not (inside and last - first == width):
                block[at, row, :] = 0
            if inside:
                own = block[at, row, first * maps : last * maps]
                run = outputs[slots[image, top + row, left + first] * maps :]
                if adding:
                    for index in range(len(own)):
                        run[index] += own[index]
                else:
                    for index in range(len(own)):
                        own[index] = run[index]


class _Plan(NamedTuple):
    """Each phase's patches, and for each output that one reaches its row among those `outputs`."""

    phases: list[np.ndarray]
    slots: np.ndarray
    outputs: int


def _blocks(patches: np.ndarray, taps: Tensor) -> Iterator[tuple[slice, Tensor, np.ndarray]]:
    """Runs of patches, each with scratch space as a matrix and as the array that `_exchange` takes."""
    width = taps[0].numel()
    step = max(16, _BLOCK // width)
    scratch = taps.new_empty(step, width)
    shaped = scratch.view(step, taps.shape[1], -1).numpy()
    for start in range(0, len(patches), step):
        size = min(step, len(patches) - start)
        yield slice(start, start + size), scratch if size == step else scratch[:size], shaped


class _Spread(torch.autograd.Function):
    """`background` plus the patches of `differences`. Each phase's taps are (in, rows, columns, out)."""

    @staticmethod
    def forward(context: Any, plan: _Plan, differences: Tensor, background: Tensor, *taps: Tensor) -> Tensor:
        context.plan = plan
        context.save_for_backward(differences, *taps)
        outputs = background.repeat(plan.outputs, 1)
        flat, maps = outputs.view(-1).numpy(), len(background)
        for patches, own_taps in zip(plan.phases, taps, strict=True):
            inputs, matrix = differences.index_select(0, torch.from_numpy(patches[:, 0])), own_taps.flatten(1)
            for run, block, shaped in _blocks(patches, own_taps):
                torch.mm(inputs[run], matrix, out=block)
                _exchange(shaped, patches[run], plan.slots, flat, maps, True)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        plan, (differences, *taps) = context.plan, context.saved_tensors
        flat = gradient.contiguous().view(-1).numpy()
        of_differences, of_taps = torch.zeros_like(differences) if context.needs_input_grad[1] else None, []
        for patches, own_taps in zip(plan.phases, taps, strict=True):
            sources = torch.from_numpy(patches[:, 0].astype(np.int64))
            inputs, matrix = differences.index_select(0, sources), own_taps.flatten(1).T.contiguous()
            of_inputs, of_matrix = torch.empty_like(inputs), torch.zeros_like(matrix)
            for run, block, shaped in _blocks(patches, own_taps):
                _exchange(shaped, patches[run], plan.slots, flat, gradient.shape[1], False)
                of_matrix.addmm_(block.T, inputs[run])
                if of_differences is not None:
                    torch.mm(block, matrix, out=of_inputs[run])
            if of_differences is not None:
                of_differences.index_add_(0, sources, of_inputs)
            of_taps.append(of_matrix.T.reshape(own_taps.shape))
        return None, of_differences, gradient.sum(dim=0), *of_taps


def convolve(maps: SparseMaps, weight: Tensor, bias: Tensor, stride: int, wrap: int) -> SparseMaps:
    """`conv2d` with a square kernel no smaller than the stride, after `wrap` columns of periodic padding."""
    (count, rows, columns), size = maps.shape, weight.shape[-1]
    shape = count, (rows - size) // stride + 1, (columns + 2 * wrap - size) // stride + 1
    reached = np.zeros(shape, bool)
    patches, counts = _place_patches(maps.sites, maps.shape, size, stride, wrap, reached)
    sites, slots = np.flatnonzero(reached), np.empty(shape, np.int32)
    slots.reshape(-1)[sites] = np.arange(len(sites))
    plan = _Plan([phase[:used] for phase, used in zip(patches, counts, strict=True)], slots, len(sites))
    # A site meets the last taps of the outputs before it, so a patch is the kernel backwards.
    by_input = weight.permute(1, 2, 3, 0)
    taps = [
        by_input[:, row::stride, column::stride].flip(1, 2).contiguous()
        for row, column in product(range(stride), repeat=2)
    ]
    background = bias + weight.sum(dim=(2, 3)) @ maps.background
    return SparseMaps(
        shape, background, sites, _Spread.apply(plan, maps.values - maps.background, background, *taps)
    )
