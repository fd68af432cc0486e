"""Training a tagger: the paper's recipe, resumable at any step, on one process or under `torchrun`."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.capsnets.networks import torch, workers
from clustergym.capsnets.networks.models import Architecture, usual_view
from clustergym.capsnets.samples.images import VIEWS, randomly_turned
from clustergym.capsnets.samples.sample import Sample, balanced_weights
from clustergym.capsnets.tagging.ranks import Ranks, joined_ranks
from clustergym.capsnets.tagging.stored import Calibration
from clustergym.capsnets.tagging.tagger import Tagger, load_checkpoint
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike

#: Of the usual learning rate. With a tenth of this, a thousand jets taught the top tagger nothing new.
_FINE_TUNING = 0.5
_CHECKPOINT_SECONDS = 120
_VALIDATION_BLOCK = 4096


@dataclass(frozen=True)
class Schedule:
    """How long to train, and on what batches.

    Args:
        epochs: the most epochs.
        patience: stop after this many epochs without a better validation accuracy.
        batch_size: the events in a step, over all ranks; by default 32 images or 64 graphs.
        augment: turn and mirror events at random.
        seed: fixes the first weights, the batches and the turns.

    Example:
        >>> schedule = Schedule(epochs=5, seed=1)
    """

    epochs: int = 30
    patience: int = 3
    batch_size: int | None = None
    augment: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in ("epochs", 1), ("patience", 1), ("batch_size", 1), ("seed", 0):
            if (name, getattr(self, name)) != ("batch_size", None):
                whole_number(name, getattr(self, name), least, 2**63 - 1)


@dataclass
class Progress:
    """Where a run stands. `history` has each finished epoch's mean loss and validation accuracy."""

    steps_per_epoch: int
    step: int = 0
    loss_sum: float = 0.0
    cpu_seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        accuracies = [epoch["accuracy"] for epoch in self.history]
        return len(accuracies) - 1 - int(np.argmax(accuracies)) if accuracies else 0


class _Run:
    """Three copies of a network: the one that learns, its running average, and the best average so far.

    The average evens out the noise of Adam's steps, which a short run's learning rate has no time to do.
    """

    def __init__(
        self,
        sample: Sample,
        architecture: Architecture,
        schedule: Schedule,
        ranks: Ranks,
        start: Tagger | None,
    ) -> None:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(schedule.seed)
            network = architecture.build(len(sample.classes)).to(ranks.device)
        self.sample = replace(sample, weights=balanced_weights(sample.weights, sample.labels))
        self.schedule, self.ranks, self.learning_rate = schedule, ranks, network.recipe.learning_rate
        batch_size = schedule.batch_size or network.recipe.batch_size
        self.learning_rate *= min(batch_size / network.recipe.least_batch, 1)
        # What must be the same for one run to go on from another.
        self.identity = {"sample": sample.checksum(), **asdict(architecture), "batch_size": batch_size}
        self.identity |= {
            "augment": schedule.augment,
            "seed": schedule.seed,
            "start": start and start.checksum(),
        }
        seen = np.delete(sample.fingerprints(), sample.part("test"))
        if start is not None:
            network.load_state_dict(start.network.state_dict())
            seen, self.learning_rate = np.union1d(seen, start.seen), _FINE_TUNING * self.learning_rate
        self.live, self.average, self.best = (
            Tagger(copy.deepcopy(network), architecture, sample.classes, sample.selection, seen)
            for _ in range(3)
        )
        self.weights, self.optimisers = list(self.live.network.parameters()), self.live.network.optimisers()
        self.training, self.validation = sample.part("train"), sample.part("validation")
        self.progress = Progress(math.ceil(len(self.training) / batch_size))

    def _stateful(self) -> dict[str, Any]:
        return {"live": self.live.network, "average": self.average.network} | self.optimisers

    def save(self, path: PathLike | None) -> None:
        if path is not None and self.ranks.rank == 0:
            state = {name: part.state_dict() for name, part in self._stateful().items()}
            usable = self.best if self.progress.history else self.average
            usable.save(path, state | {"identity": self.identity, "progress": asdict(self.progress)})

    def resume(self, path: PathLike) -> None:
        best, state = load_checkpoint(path)
        theirs = state["identity"] if state else {}
        if changed := [name for name, value in self.identity.items() if theirs.get(name) != value]:
            raise InputError(
                f"{path} is from a run with another {' and '.join(changed)}; delete it or choose another name"
            )
        self.best.network.load_state_dict(best.network.state_dict())
        self.best.calibration = best.calibration
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        self.progress = Progress(**state["progress"])

    def finished(self) -> bool:
        out_of_patience = self.progress.epochs_since_best >= self.schedule.patience
        return out_of_patience or len(self.progress.history) >= self.schedule.epochs

    def start_epoch(self) -> list[np.ndarray]:
        """Set the learning rate, and return the batches that are left."""
        epoch = len(self.progress.history)
        recipe, steps = self.live.network.recipe, self.progress.steps_per_epoch
        rate = self.learning_rate * recipe.decay ** (epoch * min(steps / recipe.least_steps, 1))
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = rate
        order = np.random.default_rng([self.schedule.seed, 0, epoch]).permutation(self.training)
        return np.array_split(order, steps)[self.progress.step - epoch * steps :]

    def learn(self, indices: np.ndarray) -> None:
        """One step. Every rank draws the whole batch and takes its share, so their number changes nothing."""
        batch, progress = self.sample[indices], self.progress
        if self.schedule.augment:
            batch = randomly_turned(batch, np.random.default_rng([self.schedule.seed, 1, progress.step]))
        own = batch[self.ranks.rank :: self.ranks.size]

        def loss_of(share: slice) -> torch.Tensor:
            labels = torch.tensor(own.labels[share], dtype=torch.int64, device=self.ranks.device)
            losses = self.live.network.loss(self.live.images(own[share]), labels)
            return (losses * losses.new_tensor(own.weights[share])).sum() / len(batch)

        *gradients, total = workers.gradients(loss_of, self.weights)
        self.ranks.add_up([*gradients, total])
        if not math.isfinite(mean_loss := total.item()):
            raise InputError(f"the loss is not finite at step {progress.step}; are the energies in GeV?")
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        for optimiser in self.optimisers.values():
            optimiser.step()
        progress.step, progress.loss_sum = progress.step + 1, progress.loss_sum + mean_loss
        with torch.no_grad():  # mostly the last tenth of the steps so far
            for mean, weight in zip(self.average.network.parameters(), self.weights, strict=True):
                mean.lerp_(weight, max(10 / (9 + progress.step), 1e-3))

    def end_epoch(self) -> None:
        own, right = self.validation[self.ranks.rank :: self.ranks.size], 0.0
        for start in range(0, len(own), _VALIDATION_BLOCK):
            block = self.sample[own[start : start + _VALIDATION_BLOCK]]
            right += block.weights[self.average.lengths(block).argmax(axis=1) == block.labels].sum()
        progress = self.progress
        loss, progress.loss_sum = progress.loss_sum / progress.steps_per_epoch, 0.0
        accuracy = self.ranks.total(right) / self.sample.weights[self.validation].sum()
        progress.history.append({"loss": loss, "accuracy": float(accuracy)})
        if progress.epochs_since_best == 0:
            self.best.network.load_state_dict(self.average.network.state_dict())
            self.best.calibration = None

    def finish(self, path: PathLike | None) -> Tagger:
        """The best network, with what it needs to decorrelate its scores and to know its range."""
        self.best.history = self.progress.history
        if self.best.calibration is None:
            validation = self.sample[self.validation]
            self.best.calibration = Calibration.of(validation, self.best.scores(validation))
            self.save(path)
        return self.best


def _starting_point(
    sample: Sample, architecture: Architecture | str | None, start: Tagger | None
) -> tuple[Sample, Architecture]:
    """The sample with its classes in the order of those of `start`, and the architecture."""
    if isinstance(architecture, str):
        architecture = Architecture(architecture, usual_view(architecture, sample.selection))
    if start is None:
        return sample, architecture or Architecture()
    if architecture not in (None, start.architecture):
        raise InputError("a tagger that is fine-tuned keeps its own model and view; leave them out")
    if len(sample.classes) != len(start.classes):
        raise InputError(f"the tagger has {len(start.classes)} classes, and the sample {len(sample.classes)}")
    is_known = set(sample.classes) == set(start.classes)
    return sample.in_classes(start.classes) if is_known else sample, start.architecture


def train(
    sample: Sample,
    architecture: Architecture | str | None = None,
    schedule: Schedule | None = None,
    *,
    start: Tagger | None = None,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    report: Callable[[Progress], object] | None = None,
) -> tuple[Tagger, Progress]:
    """Train on the sample's training part, by its events' weights, and keep the best epoch.

    Args:
        sample: at least five events of each class, none of them repeated.
        architecture: or just the name of a model; by default "conv".
        schedule: by default `Schedule()`.
        start: a tagger to fine-tune, such as `load_tagger("top")`, in place of an architecture.
        checkpoint: a tagger file, written after each epoch and every two minutes. If it exists, training
            goes on from it and ends as if it had never stopped.
        device: "auto" (a GPU if there is one), or any of torch's names.
        report: called on the first rank after each step and each epoch.

    Returns:
        The tagger, and the run, whose `history` has each epoch's loss and validation accuracy.

    Example:
        >>> tagger, run = train(sample, "pooling", Schedule(epochs=1), checkpoint="zprime.tagger")
    """
    sample, architecture = _starting_point(sample, architecture, start)
    sample.check_trainable()
    if VIEWS[architecture.view].scope in ("objects", "truth") and sample.selection != "tth":
        raise InputError(f"the {architecture.view} view needs the tth selection, not {sample.selection}")
    with joined_ranks(device) as ranks:
        run = _Run(sample, architecture, schedule or Schedule(), ranks, start)
        if checkpoint is not None and Path(checkpoint).exists():
            run.resume(checkpoint)
        if ranks.total(run.progress.step) != ranks.size * run.progress.step:
            raise InputError(f"the ranks read different checkpoints; {checkpoint} must be on a shared disk")
        if not run.progress.step:
            run.save(checkpoint)  # a path that cannot be written fails now
        saved_at, cpu_start = time.monotonic(), time.process_time() - run.progress.cpu_seconds
        while not run.finished():
            for indices in [*run.start_epoch(), None]:
                if indices is None:
                    run.end_epoch()
                else:
                    run.learn(indices)
                run.progress.cpu_seconds = time.process_time() - cpu_start
                if indices is None or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                    run.save(checkpoint)
                    saved_at = time.monotonic()
                if report and ranks.rank == 0:
                    report(run.progress)
        return run.finish(checkpoint), run.progress
