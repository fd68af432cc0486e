"""The part of a tagger's file that can be read without torch."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.samples.sample import Sample
from clustergym.capsnets.tagging.coverage import Coverage
from clustergym.capsnets.tagging.decorrelation import Decorrelation
from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.core.weights import Arrays, load_weights

KIND, VERSION = "tagger", 2
SHIPPED = {"top": Path(__file__).with_name("top.tagger")}


class Calibration(NamedTuple):
    """What is measured on the validation events when training ends."""

    coverage: Coverage
    decorrelation: Decorrelation

    @classmethod
    def of(cls, sample: Sample, scores: np.ndarray) -> "Calibration":
        background = sample.labels != 0
        jets, weights = sample.jets[background, 0], sample.weights[background]
        return cls(Coverage.of(sample), Decorrelation.of(scores[background], jets, weights))

    def arrays(self) -> Arrays:
        named = {f"decorrelation/{name}": array for name, array in self.decorrelation._asdict().items()}
        return named | {"coverage": np.array(self.coverage)}


def calibrated(calibration: Calibration | None) -> Calibration:
    if calibration is None:
        raise InputError(
            "this tagger has not measured its background; run the command that trained it again, "
            "which only finishes its file"
        )
    return calibration


def read_tagger(path: PathLike) -> tuple[dict[str, Any], Arrays, Calibration | None]:
    """The description, arrays and calibration in a file, or in the shipped tagger of this name."""
    about, arrays = load_weights(
        path if Path(path).is_file() else SHIPPED.get(str(path), path), KIND, VERSION
    )
    if "coverage" not in arrays:
        return about, arrays, None
    decorrelation = Decorrelation(*(arrays[f"decorrelation/{name}"] for name in Decorrelation._fields))
    return about, arrays, Calibration(Coverage(*arrays["coverage"].tolist()), decorrelation)
