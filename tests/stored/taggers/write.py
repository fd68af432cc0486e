"""How these files were made, with the package of commit 70f50e9 on the path. Never run it on them again.

Each tensor repeats 251 random numbers. That compresses to little, and no layer's size is a multiple of it.
"""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from clustergym.capsnets import Architecture, Tagger, select, towers
from clustergym.jets import sample_events

HERE = Path(__file__).parent
ARCHITECTURES = {
    "conv": Architecture("conv"),
    "pooling": Architecture("pooling"),
    "simple": Architecture("simple"),
    "jet": Architecture("jet"),
    "jet-stacked": Architecture("jet", squash="quadratic", hidden_capsules=3),
    "tth": Architecture("tth", "objects"),
    "rings": Architecture("rings", "truth"),
    "cnn": Architecture("cnn", "jets"),
}

rng, outputs = np.random.default_rng(0), {}
sample = select(towers(sample_events("boosted-top")[:4]))[0].relabelled(["a", "b", "c", "a"])
kinds = np.maximum(rng.integers(-30, 6, len(sample.hits.kind)), 0).astype(np.uint8)  # some of every kind
sample = replace(sample, hits=sample.hits._replace(kind=kinds))
sample.save(HERE / "events.sample")
for name, architecture in ARCHITECTURES.items():
    torch.manual_seed(0)
    network = architecture.build(3)
    tagger = Tagger(network, architecture, sample.classes, sample.selection)
    for weight in network.state_dict().values():
        pattern = rng.normal(0, weight.std().item() or 0.02, 251).astype(np.float16)
        weight.copy_(torch.from_numpy(np.resize(pattern - pattern.mean(), weight.shape)))
    if name != "cnn":  # keep the capsules clear of both ends of the squash
        for layer in reversed(network.capsules):
            for _ in range(3):
                for weight in layer.state_dict().values():
                    weight *= 2.0 ** np.clip(np.round(np.log2(0.4 / tagger.lengths(sample).mean())), -2, 2)
    tagger.save(plain := HERE / f"{name}.tagger")
    plain.with_suffix(".tagger.xz").write_bytes(lzma.compress(plain.read_bytes()))
    plain.unlink()
    losses = network.loss(tagger.images(sample), torch.from_numpy(sample.labels).long()).detach().numpy()
    found = {"capsules": tagger.capsules(sample), "losses": losses}
    outputs[name] = {key: values.astype(float).round(6).tolist() for key, values in found.items()}
(HERE / "outputs.json").write_text(json.dumps(outputs) + "\n")
