"""Small ReLU networks as plain arrays, run inside compiled loops without torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, simd_kernel, subroutine

#: Every feature of a dummy slot. A real slot's first feature is never negative.
DUMMY = -1.0

#: One MLP from the whole observation to a value per action.
FLAT = 0
#: The hidden layers see one feature of every slot at a time; the last layer sees all their outputs.
BY_FEATURE = 1
#: One MLP scores each slot from its features, and their lead over the other slots' highest and lowest.
BY_SLOT = 2
#: An MLP turns the context, a slot's last features, into weights for its first features.
GATED = 3
KINDS = {"flat": FLAT, "by_feature": BY_FEATURE, "by_slot": BY_SLOT, "gated": GATED}


class _Packed(NamedTuple):
    kind: int
    masked: bool  # whether it knows to pass over dummies
    shapes: np.ndarray  # inputs and outputs of each layer
    parameters: np.ndarray  # per layer: the bias, then the weights of one input after another


class Network(_Packed):
    """Kernels see the tuple alone."""

    #: The `Interface` of the env that it was trained on, if that is known.
    made_for: Any = None

    @property
    def takes_any_slot_count(self) -> bool:
        return self.kind in (BY_SLOT, GATED)


def pack(
    kind: str, masked: bool, layers: Sequence[tuple[np.ndarray, np.ndarray]], made_for: Any = None
) -> Network:
    """`layers` are (weight, bias) pairs as torch's Linear holds them."""
    shapes = np.array([weight.shape[::-1] for weight, _ in layers], np.int64)
    parts = [part for weight, bias in layers for part in (bias, weight.T.ravel())]
    network = Network(KINDS[kind], masked, shapes, np.concatenate(parts, dtype=np.float32))
    network.made_for = made_for
    return network


def workspace(network: Network, n_slots: int) -> np.ndarray:
    """Scratch for one thread: two rows of activations, one of kept values, and one of scores."""
    return np.zeros((4, max(int(network.shapes.max()), n_slots)), np.float32)


@simd_kernel
def _dense(
    parameters: np.ndarray, inputs: np.ndarray, n_inputs: int, outputs: np.ndarray, width: int
) -> None:
    if width == 1:
        total = parameters[0]
        for index in range(n_inputs):
            total += inputs[index] * parameters[index + 1]
        outputs[0] = total
        return
    for unit in range(width):
        outputs[unit] = parameters[unit]
    # Four inputs at a time, to load and store the sums a quarter as often.
    for index in range(0, n_inputs - 3, 4):
        a, b, c, d = inputs[index], inputs[index + 1], inputs[index + 2], inputs[index + 3]
        row_a = parameters[(index + 1) * width :]
        row_b, row_c, row_d = row_a[width:], row_a[2 * width :], row_a[3 * width :]
        for unit in range(width):
            outputs[unit] += a * row_a[unit] + b * row_b[unit] + c * row_c[unit] + d * row_d[unit]
    for index in range(n_inputs - n_inputs % 4, n_inputs):
        a, row_a = inputs[index], parameters[(index + 1) * width :]
        for unit in range(width):
            outputs[unit] += a * row_a[unit]


@subroutine
def forward(network: Network, work: np.ndarray, n_layers: int) -> int:
    """Run the first `n_layers` on `work[0]`, and return which row holds their output."""
    start = 0
    for layer in range(n_layers):
        n_inputs, width = network.shapes[layer, 0], network.shapes[layer, 1]
        outputs = work[(layer + 1) % 2]
        _dense(network.parameters[start:], work[layer % 2], n_inputs, outputs, width)
        start += (n_inputs + 1) * width
        if layer < len(network.shapes) - 1:
            for unit in range(width):
                outputs[unit] = max(outputs[unit], np.float32(0))
    return n_layers % 2


@inlined
def _score_rows(network: Network, observation: np.ndarray, n_slots: int, work: np.ndarray) -> None:
    n_inputs, last = network.shapes[0, 0], len(network.shapes) - 1
    n_rows, n_kept = len(observation) // n_inputs, network.shapes[last, 0]
    width = n_kept // n_rows
    for row in range(n_rows):
        for index in range(n_inputs):
            work[0, index] = observation[row + index * n_rows]
        hidden = work[forward(network, work, last)]
        for unit in range(width):
            work[2, row * width + unit] = hidden[unit]
    head = network.parameters[len(network.parameters) - (n_kept + 1) * n_slots :]
    _dense(head, work[2], n_kept, work[3], n_slots)


@inlined
def _score_slots(network: Network, observation: np.ndarray, n_real: int, work: np.ndarray) -> None:
    n_features = network.shapes[0, 0] // 3
    for slot in range(n_real):
        for feature in range(n_features):
            value = observation[slot * n_features + feature]
            highest, lowest = np.float32(-np.inf), np.float32(np.inf)
            for other in range(n_real):
                if other != slot:
                    highest = max(highest, observation[other * n_features + feature])
                    lowest = min(lowest, observation[other * n_features + feature])
            work[0, feature] = value
            work[0, n_features + feature] = sharpened(value - highest)
            work[0, 2 * n_features + feature] = sharpened(value - lowest)
        work[3, slot] = work[forward(network, work, len(network.shapes)), 0]


#: Leads are put on a roughly logarithmic scale above this size, so that close calls stay visible.
SMALL_LEAD = 1e-4


@inlined
def sharpened(lead: np.float32) -> np.float32:
    return lead / np.sqrt(np.sqrt((abs(lead) + np.float32(SMALL_LEAD)) ** 3))


@inlined
def gated_score(gates: np.ndarray, features: np.ndarray) -> np.float32:
    score = np.float32(0)
    for index in range(len(features)):
        score += gates[index] * np.float32(features[index])
    return score


@inlined
def _score_gated(network: Network, observation: np.ndarray, n_real: int, work: np.ndarray) -> None:
    n_context, n_gated = network.shapes[0, 0], network.shapes[-1, 1]
    for index in range(n_context):
        work[0, index] = observation[n_gated + index]
    gates = work[forward(network, work, len(network.shapes))]
    for slot in range(n_real):
        start = slot * (n_gated + n_context)
        work[3, slot] = gated_score(gates, observation[start : start + n_gated])


@subroutine
def choose(network: Network, observation: np.ndarray, n_slots: int, n_real: int, work: np.ndarray) -> int:
    """The first slot of the highest score. The real slots are the first `n_real`."""
    if network.masked and n_real == 1:
        return 0
    if network.kind == BY_SLOT:
        _score_slots(network, observation, n_real, work)
    elif network.kind == GATED:
        _score_gated(network, observation, n_real, work)
    else:
        _score_rows(network, observation, n_slots, work)
    choice = 0
    for slot in range(1, n_real if network.masked else n_slots):
        choice = slot if work[3, slot] > work[3, choice] else choice
    return choice


@lean_kernel
def choose_each(
    network: Network,
    observations: np.ndarray,
    allowed: np.ndarray,
    n_real: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """`choose` for each row, among the actions that its row of `allowed` leaves."""
    n_slots = allowed.shape[1]
    for row in range(len(out)):
        choice = choose(network, observations[row], n_slots, n_real[row], work)
        for slot in range(n_real[row] if network.masked else n_slots):
            if allowed[row, slot] and (not allowed[row, choice] or work[3, slot] > work[3, choice]):
                choice = slot
        out[row] = choice
