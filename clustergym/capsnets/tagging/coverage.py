"""The range of jets that a tagger learned from, and which jets lie outside it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import azimuth_difference
from clustergym.capsnets.samples.sample import Sample

#: A range ends at the last thousandth of the training jets, and this factor beyond.
_TAIL, _MARGIN = 0.001, 1.1
#: One narrow jet is usual. This many, whose median reach is below this share of the first decile in
#: training, are of another radius or groomed.
_ENOUGH_JETS, _NARROW = 10, 0.8
#: In GeV. A softer constituent's η can be far from the rapidity by which it was clustered.
_HARD = 2.0


def _measured(sample: Sample) -> tuple[np.ndarray, ...]:
    """Each leading jet's pT, |η|, number of constituents, and the ΔR of its farthest hard one and of any."""
    (pt, eta, phi, _), own = sample.jets[:, 0].T, sample.hits.jet == 0
    event, reaches = sample.event_of_hits()[own], np.zeros((2, len(sample)), np.float32)
    apart = np.hypot(sample.hits.eta[own] - eta[event], azimuth_difference(sample.hits.phi[own], phi[event]))
    np.maximum.at(reaches[0], event, apart * (sample.hits.et[own] > _HARD))
    np.maximum.at(reaches[1], event, apart)
    return pt, np.abs(eta), np.bincount(event, minlength=len(sample)), *reaches


def in_range(causes: Mapping[str, np.ndarray], jets: int) -> np.ndarray:
    """The mask of the jets that have none of the causes of `Coverage.outside`."""
    return ~np.any([np.zeros(jets, bool), *causes.values()], axis=0)


class Coverage(NamedTuple):
    """The limits. `usual_reach` is for the median of many jets."""

    min_pt: float
    max_pt: float
    max_eta: float
    max_constituents: float
    max_reach: float
    usual_reach: float

    @classmethod
    def of(cls, sample: Sample) -> "Coverage":
        *measured, reach = _measured(sample)
        highest = (_MARGIN * np.quantile(own, 1 - _TAIL) for own in measured)
        return cls(*map(float, (np.floor(measured[0].min()), *highest, _NARROW * np.quantile(reach, 0.1))))

    def outside(self, sample: Sample, radius: float | None = None) -> dict[str, np.ndarray]:
        """Each cause that applies to some of the leading jets, with their mask. Their radius may be known."""
        pt, eta, constituents, hard_reach, reach = _measured(sample)
        are_narrow = len(sample) >= _ENOUGH_JETS and np.median(reach) < self.usual_reach
        is_other = radius is not None and not self.usual_reach / _NARROW <= radius <= self.max_reach / _MARGIN
        causes = {
            f"pT below {self.min_pt:.0f} GeV": pt < self.min_pt,
            f"pT above {self.max_pt:.0f} GeV": pt > self.max_pt,
            f"|eta| above {self.max_eta:.1f}": eta > self.max_eta,
            f"more than {self.max_constituents:.0f} constituents": constituents > self.max_constituents,
            f"a constituent more than {self.max_reach:.2f} from the axis": hard_reach > self.max_reach,
            "a smaller radius, or grooming": (are_narrow and not is_other) & (reach < self.usual_reach),
            f"the radius {radius}": np.full(len(sample), is_other),
        }
        return {cause: mask for cause, mask in causes.items() if mask.any()}
