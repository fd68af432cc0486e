"""The image CapsNets against the same networks in plain torch, from empty images to full ones.

    python -m benchmarks.capsnet_occupancy

Batches are 32 Z' and QCD events on one thread, with a further share of their pixels lit at random.
"""

import copy
import time
from functools import partial

import numpy as np
import torch

from clustergym.capsnets import Architecture, draw, join, simulate

MODELS, SHARES, ROUNDS = ("conv", "tth", "pooling", "simple", "jet", "rings"), (0, 0.003, 0.015, 0.1, 1), 5


def infer(network, images):
    with torch.no_grad():
        network(images)


def learn(network, images):
    network.loss(images, torch.zeros(len(images), dtype=torch.int64)).sum().backward()


def speed_up(task, networks, images) -> float:
    def seconds(network):
        start = time.process_time()
        task(network, images)
        return time.process_time() - start

    ours, plain = np.min([list(map(seconds, networks)) for _ in range(ROUNDS)], axis=0)
    return plain / ours


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    sample = join([simulate(name, 16) for name in ("zprime", "qcd")])
    print("times as fast in inference / training, with these further shares lit:", *SHARES)
    for model in MODELS:
        architecture = Architecture(model)
        ours, clean = architecture.build(2), torch.from_numpy(draw(sample, architecture.view))
        plain = copy.deepcopy(ours)
        plain.use_plain_torch()
        cells = []
        for share in SHARES:
            lit = clean + (torch.rand(clean.shape) < share) * clean[clean > 0].median()
            ratio = partial(speed_up, networks=(ours, plain), images=lit)
            cells.append(f"{ratio(infer):.2f} / {ratio(learn):.2f}")
        print(f"{model:8}", *cells, sep="   ", flush=True)
