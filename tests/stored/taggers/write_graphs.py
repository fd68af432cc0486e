"""How the taggers on graphs were made, in tagger format 2. Never run it on them again."""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from clustergym.capsnets import Architecture, Tagger, load_sample
from clustergym.capsnets.tagging.stored import Calibration

HERE = Path(__file__).parent
VIEWS = {
    "graph": ("jet", "objects", "small-jets"),
    "graph-unrouted": ("event", "truth"),
    "deep-sets": ("ditop",),
}

rng, outputs = np.random.default_rng(0), json.loads((HERE / "outputs.json").read_text())
sample = load_sample(HERE / "events.sample")
replace(sample, weights=np.array([1, 0.5, 2, -0.25]), tallies={"a": [3, 0.75]}).save(HERE / "weighted.sample")
for model, view in ((name, own) for name in VIEWS for own in VIEWS[name]):
    torch.manual_seed(0)
    name, architecture = f"{model}-{view}", Architecture(model, f"{view}-graph")
    tagger = Tagger(architecture.build(3), architecture, sample.classes, sample.selection)
    for weight in tagger.network.state_dict().values():
        pattern = rng.normal(0, 1.5 * weight.std().item(), 251).astype(np.float16)
        weight.copy_(torch.from_numpy(np.resize(pattern - pattern.mean(), weight.shape)))
    tagger.calibration = Calibration.of(sample, tagger.scores(sample))
    tagger.save(plain := HERE / f"{name}.tagger")
    plain.with_suffix(".tagger.xz").write_bytes(lzma.compress(plain.read_bytes()))
    plain.unlink()
    losses = (
        tagger.network.loss(tagger.images(sample), torch.from_numpy(sample.labels).long()).detach().numpy()
    )
    found = {"capsules": tagger.capsules(sample), "losses": losses}
    found["ranks"] = tagger.calibration.decorrelation.ranks(np.linspace(-0.9, 0.9, 4), sample.jets[:, 0])
    outputs[name] = {key: values.astype(float).round(6).tolist() for key, values in found.items()}
(HERE / "outputs.json").write_text(json.dumps(outputs) + "\n")
