"""Our convolutional CapsNet against its Keras twin: agreement, and speed on Z' and QCD event images.

    python -m benchmarks.capsnet_speed --keras-python DIR/bin/python

Both get the same dense fp32 batches of 32, in turns. One thread is timed on CPU time, and more on the clock.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from clustergym.capsnets import Schedule, draw, join, simulate, train
from clustergym.capsnets.networks import workers

BATCH, BATCHES = 32, 6
KINK = 1e-6


def keras_layout(network, of):
    """`of(parameter)` for each of the twin's weights, in its order and shape."""
    arrays = []
    for layer in network.features.layers:
        arrays += [of(layer.weight).permute(2, 3, 1, 0), of(layer.bias)]
    arrays.append(of(network.capsules[0]).permute(3, 0, 1, 2))
    for layer in network.decoder.layers[::2]:
        arrays += [of(layer.weight).T, of(layer.bias)]
    return [array.detach().numpy().copy() for array in arrays]


def weight_of(part):
    return part if isinstance(part, torch.Tensor) else part.transforms()


def gradient_of(part):
    return part.grad if isinstance(part, torch.Tensor) else part.weight.grad / part.gain


def clear_of_kinks(network, images):
    """The events in which no convolution's ReLU has an input within rounding of zero.

    There the gradient jumps, so two correct programs that round differently can take different sides.
    An exact zero, from empty pixels and no bias, is the same in both.
    """
    maps, clear = images.sqrt(), torch.ones(len(images), dtype=torch.bool)
    with torch.no_grad():
        for layer in network.features.layers[:-1]:
            maps = layer(maps)
            clear &= ((maps.abs() > KINK) | (maps == 0)).flatten(1).all(dim=1)
            maps = maps.relu()
    return clear


def report_agreement(network, images, labels, theirs):
    network.zero_grad()
    loss = network.loss(images, labels).mean()
    loss.backward()
    ours = [network(images).detach().numpy(), loss.detach().numpy(), *keras_layout(network, gradient_of)]
    gaps = np.array(
        [
            (np.abs(own - other).max(), np.abs(own - other).max() / np.abs(other).max())
            for own, other in zip(ours, theirs, strict=True)
        ]
    )
    for name, rows in ("outputs and loss", gaps[:2]), (f"{len(gaps) - 2} gradients", gaps[2:]):
        gap, relative = rows.max(axis=0)
        print(f"  {name}: largest difference {gap:.1e}, or {relative:.1e} of a tensor's largest entry")
    return gaps[:, 0].max() <= 1e-5


def our_timer(network, images, labels):
    weights = list(network.parameters())
    optimiser = torch.optim.Adam(weights, 0.001, fused=True)

    def training(batch, truth):
        found = workers.gradients(
            lambda share: network.loss(batch[share], truth[share]).sum() / BATCH, weights
        )
        for weight, gradient in zip(weights, found, strict=False):
            weight.grad = gradient
        optimiser.step()

    def inference(batch, _):
        shares = workers.shares(batch.device)
        workers.on_workers(torch.no_grad()(lambda share: network(batch[share])), shares, batch.device)

    def seconds(task, count):
        cpu, wall = time.process_time(), time.perf_counter()
        for batch, truth in zip(images[:count], labels, strict=False):
            (training if task == "training" else inference)(batch, truth)
        return time.process_time() - cpu, time.perf_counter() - wall

    return seconds


def report_speed(task, ours, modes, rounds, clock):
    """Take turns with the faster of Keras's modes, after a first batch that compiles."""

    def rate(timer, count):
        return BATCH * count / timer(count)[clock]

    for timer in ours, *modes.values():
        timer(1)
    best = max(modes, key=lambda mode: rate(modes[mode], 1))
    rates = np.array([(rate(ours, BATCHES), rate(modes[best], BATCHES)) for _ in range(rounds)])
    (own, other), ratios = np.median(rates, axis=0), rates[:, 0] / rates[:, 1]
    spread = f"{np.median(ratios):.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
    print(f"{task}, images/s: ours {own:.0f}, Keras {other:.0f} in {best} mode; {spread}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keras-python", default=sys.executable, help="a Python that has TensorFlow")
    parser.add_argument("--detector", default="simple", choices=["simple", "delphes"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="0 checks only the agreement")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    sample = join(
        [simulate(name, BATCH * BATCHES // 2, detector=options.detector) for name in ("zprime", "qcd")]
    )
    # A little training moves the biases off zero, so that empty regions hold more than zeros.
    network = train(sample, "conv", Schedule(epochs=3), device="cpu")[0].network
    mixed = sample[np.random.default_rng(0).permutation(len(sample))]
    images = torch.from_numpy(draw(mixed)).unflatten(0, (BATCHES, BATCH))
    labels = torch.from_numpy(mixed.labels).long().view(BATCHES, BATCH)
    print(f"{(images > 0).sum() / len(sample):.0f} pixels an image are not zero; {options.threads} thread(s)")
    compared = np.stack([np.ones(BATCH, bool), clear_of_kinks(network, images[0]).numpy()])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "given.npz")
        weights = {f"weight{at}": array for at, array in enumerate(keras_layout(network, weight_of))}
        np.savez(
            path,
            images=images.permute(0, 1, 3, 4, 2).numpy(),
            labels=labels.numpy(),
            compared=compared,
            **weights,
        )
        command = [
            options.keras_python,
            Path(__file__).with_name("capsnet_keras.py"),
            path,
            str(options.threads),
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as twin:

            def keras_seconds(name, count):
                print(name, count, file=twin.stdin, flush=True)
                return [float(word) for word in twin.stdout.readline().split()]

            print(twin.stdout.readline().strip() or sys.exit("the twin did not start; see --keras-python"))
            for number, words in enumerate(
                ["a whole batch", f"those with no ReLU input within {KINK} of zero"]
            ):
                chosen, theirs = compared[number], np.load(f"{path}.{number}.npz").values()
                print(f"{chosen.sum()} events, {words}:")
                agreed = report_agreement(network, images[0][chosen], labels[0][chosen], theirs)
            ours = our_timer(network, images, labels)
            for task in ("training", "inference") if options.rounds else ():
                modes = {mode: partial(keras_seconds, f"{task}-{mode}") for mode in ("graph", "xla")}
                report_speed(task, partial(ours, task), modes, options.rounds, clock=int(options.threads > 1))
    sys.exit(0 if agreed else "the two models differ by more than 1e-5")


if __name__ == "__main__":
    main()
