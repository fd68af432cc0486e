"""One step of routing by agreement: in torch's operations, and compiled for the CPU.

With x the capsules (events, dimensions, capsules) and w the transforms (outputs, their size, dimensions,
capsules), a step makes the predictions u = w x, couples each by a softmax over its agreement with the guide,
and sums them. The guide is the sum of the earlier steps' outputs, since Eq. 7 adds up their agreements.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from clustergym.core.compiled.jit import inlined, simd_kernel

#: So many capsules' transforms stay in cache while every event of a batch passes.
_TILE = 256


def dense_step(inputs: Tensor, transforms: Tensor, guide: Tensor) -> Tensor:
    """The unsquashed outputs, (events, outputs, their dimensions)."""
    predictions = torch.einsum("jedn,bdn->bjen", transforms, inputs)
    couplings = (predictions * guide[..., None]).sum(dim=2, keepdim=True).softmax(dim=1)
    return (couplings * predictions).sum(dim=3)


# The kernels take the capsules' dimensions as the length of a tuple: a constant, so that sums over it unroll.


@inlined
def _predict(x: np.ndarray, w: np.ndarray, start: int, count: int, dimensions: tuple, u: np.ndarray) -> None:
    first = np.uint64(start)
    for j in range(w.shape[0]):
        for e in range(w.shape[1]):
            for n in range(np.uint64(count)):
                total = w[j, e, 0, first + n] * x[0, first + n]
                for d in range(1, len(dimensions)):
                    total += w[j, e, d, first + n] * x[d, first + n]
                u[j, e, n] = total


@inlined
def _project(u: np.ndarray, vectors: np.ndarray, count: int, products: np.ndarray) -> None:
    """Each prediction's dot product with its output's vector."""
    for j in range(u.shape[0]):
        for n in range(count):
            products[j, n] = 0
        for e in range(u.shape[1]):
            entry = vectors[j, e]
            for n in range(count):
                products[j, n] += entry * u[j, e, n]


@inlined
def _add_weighted(u: np.ndarray, weights: np.ndarray, count: int, sums: np.ndarray) -> None:
    for j in range(u.shape[0]):
        for e in range(u.shape[1]):
            total = u.dtype.type(0)
            for n in range(count):
                total += weights[j, n] * u[j, e, n]
            sums[j, e] += total


@inlined
def _softmax(logits: np.ndarray, count: int, couplings: np.ndarray) -> None:
    for n in range(count):
        if len(logits) == 2:  # the usual case needs only one exponential
            couplings[0, n] = np.float32(1) / (np.float32(1) + math.exp(logits[1, n] - logits[0, n]))
            couplings[1, n] = np.float32(1) - couplings[0, n]
            continue
        highest, total = logits[0, n], logits.dtype.type(0)
        for j in range(1, len(logits)):
            highest = max(highest, logits[j, n])
        for j in range(len(logits)):
            couplings[j, n] = math.exp(logits[j, n] - highest)
            total += couplings[j, n]
        for j in range(len(logits)):
            couplings[j, n] /= total


@simd_kernel
def _forward(arrays: tuple, dimensions: tuple, u: np.ndarray, logits: np.ndarray, sums: np.ndarray) -> None:
    x, w, guide, couplings = arrays
    for tile in range(len(couplings)):
        start = tile * _TILE
        count = min(_TILE, x.shape[2] - start)
        for event in range(len(x)):
            _predict(x[event], w, start, count, dimensions, u)
            _project(u, guide[event], count, logits)
            _softmax(logits, count, couplings[tile, event])
            _add_weighted(u, couplings[tile, event], count, sums[event])


@simd_kernel
def _backward(
    arrays: tuple, dimensions: tuple, u: np.ndarray, of_logits: np.ndarray, gradients: tuple
) -> None:
    x, w, guide, couplings = arrays
    of_x, of_w, of_guide, of_sums, mean = gradients
    for tile in range(len(couplings)):
        start = tile * _TILE
        first, count = np.uint64(start), min(_TILE, x.shape[2] - start)
        for event in range(len(x)):
            coupling = couplings[tile, event]
            _predict(x[event], w, start, count, dimensions, u)
            _project(u, of_sums[event], count, of_logits)
            mean[:] = 0
            for j in range(len(w)):
                for n in range(count):
                    mean[n] += coupling[j, n] * of_logits[j, n]
            for j in range(len(w)):
                for n in range(count):
                    of_logits[j, n] = coupling[j, n] * (of_logits[j, n] - mean[n])
            _add_weighted(u, of_logits, count, of_guide[event])
            for j in range(len(w)):
                for e in range(w.shape[1]):
                    of_sum, entry = of_sums[event, j, e], guide[event, j, e]
                    for n in range(count):  # from here on, u holds its own gradient
                        u[j, e, n] = coupling[j, n] * of_sum + of_logits[j, n] * entry
                    for d in range(len(dimensions)):
                        for at in range(np.uint64(count)):
                            of_u = u[j, e, at]
                            of_w[j, e, d, first + at] += of_u * x[event, d, first + at]
                            of_x[event, d, first + at] += of_u * w[j, e, d, first + at]


def _numpy(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


def _workspace(transforms: Tensor) -> tuple[Any, ...]:
    outputs, size, dimensions, _ = transforms.shape
    return (0,) * dimensions, *_numpy(*(transforms.new_empty(outputs, *own, _TILE) for own in ([size], [])))


class _CompiledStep(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, transforms: Tensor, guide: Tensor) -> Tensor:
        couplings = inputs.new_empty(math.ceil(inputs.shape[2] / _TILE), *guide.shape[:2], _TILE)
        context.save_for_backward(inputs, transforms, guide, couplings)
        sums = guide.new_zeros(guide.shape)
        _forward(_numpy(inputs, transforms, guide, couplings), *_workspace(transforms), sums.numpy())
        return sums

    @staticmethod
    @once_differentiable
    def backward(context: Any, of_sums: Tensor) -> tuple[Tensor, ...]:
        saved = context.saved_tensors
        gradients = tuple(tensor.new_zeros(tensor.shape) for tensor in saved[:3])
        _backward(
            _numpy(*saved), *_workspace(saved[1]), _numpy(*gradients, of_sums, of_sums.new_empty(_TILE))
        )
        return gradients


def compiled_step(inputs: Tensor, transforms: Tensor, guide: Tensor) -> Tensor:
    """`dense_step` without ever holding a batch's predictions. The shapes must agree."""
    return _CompiledStep.apply(inputs, transforms, guide)
