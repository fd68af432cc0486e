"""A trained network with what it needs to be used: its classes, its selection and its view."""

import copy
import logging
import warnings
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from clustergym.capsnets.networks import torch
from clustergym.capsnets.networks.base import Network
from clustergym.capsnets.networks.capsules import lengths
from clustergym.capsnets.networks.models import Architecture
from clustergym.capsnets.networks.workers import on_workers
from clustergym.capsnets.samples.images import VIEWS, draw
from clustergym.capsnets.samples.sample import Sample
from clustergym.capsnets.tagging.metrics import estimate
from clustergym.capsnets.tagging.stored import KIND, VERSION, Calibration, calibrated, read_tagger
from clustergym.core.errors import InputError, require
from clustergym.core.files import PathLike, write_whole
from clustergym.core.torch_state import flatten_state, restore_state
from clustergym.core.weights import save_weights


def choose_device(name: str = "auto", index: int = 0) -> torch.device:
    """A device by torch's name; "auto" is GPU number `index` where there are GPUs, and else the CPU."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        name = f"cuda:{index}"
    try:
        device = torch.device("cpu" if name == "auto" else name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot use the device {name!r}: {str(error).splitlines()[0][:200]}") from error
    return device


@dataclass(eq=False)
class Tagger:
    """`classes[0]` is the signal. `selection` is that of the events it was trained on.

    `seen` holds the fingerprints of the events that trained and validated it, and `sample_checksum` is that
    of their sample. Some files have only the checksum. `history` has each epoch's loss and accuracy.

    Example:
        >>> tagger = load_tagger("zprime.tagger")
        >>> looks_like_signal = tagger.scores(sample) > 0
    """

    network: Network
    architecture: Architecture
    classes: tuple[str, ...]
    selection: str
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    sample_checksum: int | None = None
    calibration: Calibration | None = field(default=None, repr=False)
    history: list[dict[str, float]] = field(default_factory=list, repr=False)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def checksum(self) -> int:
        """Of the weights."""
        return zlib.crc32(b"".join(own.numpy(force=True).tobytes() for own in self.network.parameters()))

    def images(self, sample: Sample) -> torch.Tensor:
        """What the network sees of these events, on its device."""
        return torch.from_numpy(draw(sample, self.architecture.view)).to(self.device)

    def capsules(self, sample: Sample) -> np.ndarray:
        """Each event's output capsules, (events, classes, dimensions). A CNN's hold one probability each."""
        if (sample.selection == "tth") != (self.selection == "tth"):
            raise InputError(
                f"the tagger needs the {self.selection} selection, and these events have {sample.selection}"
            )

        size = self.network.recipe.scored_at_once

        @torch.no_grad()
        def of_batch(start: int) -> np.ndarray:
            return self.network(self.images(sample[start : start + size])).cpu().numpy()

        return np.concatenate(on_workers(of_batch, range(0, max(len(sample), 1), size), self.device))

    def lengths(self, sample: Sample) -> np.ndarray:
        """How much each event looks like each class.

        Args:
            sample: the events. Their labels are not used.

        Returns:
            The capsules' lengths, (events, classes), each from 0 to 1. They need not add up to 1.

        Example:
            >>> best = tagger.lengths(sample).argmax(axis=1)
        """
        return np.linalg.norm(self.capsules(sample), axis=-1)

    def scores(self, sample: Sample, estimator: str = "difference", decorrelate: bool = False) -> np.ndarray:
        """Score events, by an estimator of Eq. 15.

        Args:
            sample: the events. Their labels are not used.
            estimator: the signal capsule's length less the others' ("difference"), or alone ("signal").
            decorrelate: give the difference's rank, from 0 to 1, among background events whose leading jets
                have the same mass and pT. A cut on that keeps the background's mass spectrum.

        Returns:
            One number an event, larger for signal.

        Example:
            >>> chosen = sample[tagger.scores(sample) > 0.5]
        """
        return self.scores_of(self.lengths(sample), sample, estimator, decorrelate)

    def scores_of(self, lengths: np.ndarray, sample: Sample, estimator: str, decorrelate: bool) -> np.ndarray:
        """`scores`, from the events' `lengths`."""
        if not decorrelate:
            return estimate(lengths, estimator)
        if estimator != "difference":
            raise InputError(f"only the estimator 'difference' can be decorrelated, not {estimator!r}")
        return calibrated(self.calibration).decorrelation.ranks(estimate(lengths), sample.jets[:, 0])

    def in_own_classes(self, sample: Sample) -> Sample:
        """The same events, with labels that count in this tagger's classes."""
        for name in set(sample.classes).difference(self.classes):
            raise InputError(f"the tagger knows the classes {', '.join(self.classes)}, and not {name!r}")
        return sample.in_classes(self.classes)

    def check_unseen(self, sample: Sample) -> None:
        """Refuse to be tested on events that it learned from."""
        known = np.isin(sample.fingerprints(), self.seen[self.seen != 0]).sum()
        if known or sample.checksum() == self.sample_checksum:
            share = f"{known:,}" if known else "most"
            raise InputError(
                f"the tagger learned from {share} of these {len(sample):,} events; "
                "test it on its own sample without every_event= (--all), or on events of another seed"
            )

    def save(self, path: PathLike, training: Any = None) -> None:
        """Write the tagger, and with it the state of a training run if one is given."""
        state, arrays = flatten_state(
            {"network": self.network.state_dict(), "training": training, "seen": self.seen}
        )
        about = {"version": VERSION, "architecture": asdict(self.architecture), "state": state}
        about |= {"classes": self.classes, "selection": self.selection, "history": self.history}
        save_weights(path, KIND, about, arrays | (self.calibration.arrays() if self.calibration else {}))

    def export_onnx(self, path: PathLike) -> None:
        """Write an ONNX model from `images` to `score` (the difference), `lengths` and `capsules`."""
        require("onnxscript", "tagger")
        network = copy.deepcopy(self.network).cpu()
        network.use_plain_torch()
        example = torch.zeros(2, *VIEWS[self.architecture.view].shape)
        logger = logging.getLogger("torch.onnx")
        level = logger.level
        logger.setLevel(logging.ERROR)  # it reports every library that it could have translated
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                program = torch.onnx.export(
                    _Outputs(network).eval(),
                    (example,),
                    input_names=["images"],
                    output_names=["score", "lengths", "capsules"],
                    dynamic_shapes=({0: "events"},),
                    dynamo=True,
                    verbose=False,
                )
        finally:
            logger.setLevel(level)
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with the paths of this machine
        program.model.metadata_props.update(view=self.architecture.view, classes=repr(list(self.classes)))
        write_whole(path, program.model_proto.SerializeToString())


class _Outputs(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> tuple[Any, ...]:
        capsules = self.network(images)
        length: Any = lengths(capsules)
        return estimate(length), length, capsules


def load_checkpoint(path: PathLike) -> tuple[Tagger, Any]:
    """A tagger on the CPU, and the state of its training run, or None."""
    about, arrays, calibration = read_tagger(path)
    try:
        state, architecture = restore_state(about["state"], arrays), Architecture(**about["architecture"])
        with torch.random.fork_rng([]):
            network = architecture.build(len(about["classes"]))
        network.load_state_dict(state["network"])
        tagger = Tagger(network, architecture, tuple(about["classes"]), about["selection"])
        tagger.seen, training = state.get("seen", tagger.seen), state["training"]
        tagger.sample_checksum = training and training["identity"]["sample"]
        tagger.calibration = calibration
        tagger.history = training["progress"]["history"] if training else about.get("history", [])
        return tagger, training
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} does not hold the network that it describes: {str(error)[:200]}") from error


def load_tagger(path: PathLike, device: str = "auto") -> Tagger:
    """Open a tagger.

    Args:
        path: a file that training or `Tagger.save` wrote, or "top" for the shipped top tagger.
        device: "auto" (a GPU if there is one), or any of torch's names.

    Returns:
        The tagger, on that device.

    Example:
        >>> scores = load_tagger("zprime.tagger", "cpu").scores(sample)
    """
    tagger, _ = load_checkpoint(path)
    tagger.network.to(choose_device(device))
    return tagger
