"""How the shipped top tagger is made."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.capsnets.evaluation.reports import evaluate
from clustergym.capsnets.networks.models import Architecture
from clustergym.capsnets.simulation.top_jets import top_jets
from clustergym.capsnets.studies.run import Setup
from clustergym.capsnets.tagging.training import Schedule, train
from clustergym.core.errors import whole_number
from clustergym.core.files import PathLike

_BATCH = 256


def pretrain(model: str, path: PathLike, setup: Setup) -> list[dict[str, Any]]:
    """Write the tagger, and return its figures on the test part. `setup.events` counts collisions.

    To stay small, the file leaves out the run's state and the fingerprints of its jets.
    """
    architecture, epochs = Architecture(model, "jet-graph"), whole_number("epochs", setup.epochs, 1)
    count, seed = whole_number("collisions", setup.events, 200), whole_number("seed", setup.seed, 0)
    sample = top_jets(
        count, Path(setup.folder, "events"), seed, setup.n_jobs, partial(setup.report, "generating")
    )
    tagger, _ = train(
        sample,
        architecture,
        Schedule(epochs, batch_size=_BATCH, seed=seed),
        checkpoint=Path(setup.folder, f"top-{model}-{seed}.tagger"),
        device=setup.device,
        report=lambda run: setup.report("training", run.step, epochs * run.steps_per_epoch),
    )
    replace(tagger, seen=np.empty(0, np.int64)).save(path)
    return evaluate(tagger, sample)
