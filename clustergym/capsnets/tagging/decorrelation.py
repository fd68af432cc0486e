"""Scores that leave the background's mass spectrum as it is.

A score becomes its rank among background jets of the same mass and pT, so any cut passes the same share of
the background at every mass.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

#: The ranks whose scores are kept: finest in the tails, where cuts are made.
_RANKS = np.concatenate([[0], expit(np.linspace(-4, 7, 45)), [1]])
_JETS_A_CELL, _JETS_A_STRIP, _MOST_CELLS, _MOST_STRIPS = 125, 6500, 100, 14
_AT_ONCE = 20_000


def _shares(values: np.ndarray, size: int, most: int) -> list[np.ndarray]:
    """The indices of the values, rising, in at most `most` equal runs of about this size or more."""
    return np.array_split(np.argsort(values), np.clip(len(values) // size, 1, most))


def _marks(scores: np.ndarray, weights: np.ndarray, lowest: float) -> np.ndarray:
    """The score at each of `_RANKS`."""
    order = np.argsort(scores)
    passed = np.maximum.accumulate(np.cumsum(weights[order]).clip(0))  # negative weights cannot lower a rank
    ranks = passed / max(passed[-1], 1e-300) * len(scores) / (len(scores) + 1)
    return np.interp(_RANKS, [0, *ranks, 1], [lowest, *scores[order], 1])


def _rank_among(scores: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """`marks` has a rising row for each score."""
    climbed = (scores[:, None] - marks[:, :-1]) / np.maximum(np.diff(marks), 1e-12)
    return climbed.clip(0, 1) @ np.diff(_RANKS)


class Decorrelation(NamedTuple):
    """`marks` is (strips in pT, cells in mass, ranks): the scores at each cell's median pT and mass."""

    pts: np.ndarray
    masses: np.ndarray
    marks: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, jets: np.ndarray, weights: np.ndarray) -> "Decorrelation":
        """From background events that did not train the tagger, and their leading jets' pT, η, φ and mass."""
        strips, lowest = _shares(jets[:, 0], _JETS_A_STRIP, _MOST_STRIPS), min(scores.min(), -1)
        most = int(np.clip(len(strips[-1]) // _JETS_A_CELL, 1, _MOST_CELLS))
        cells = [[strip[own] for own in _shares(jets[strip, 3], 1, most)] for strip in strips]
        return cls(
            np.array([np.median(jets[strip, 0]) for strip in strips]),
            np.array([[np.median(jets[cell, 3]) for cell in row] for row in cells]),
            np.array(
                [[_marks(scores[own], weights[own], lowest) for own in row] for row in cells], np.float32
            ),
        )

    def ranks(self, scores: np.ndarray, jets: np.ndarray) -> np.ndarray:
        """From 0 to 1, and uniform for the background."""
        blocks = (slice(start, start + _AT_ONCE) for start in range(0, max(len(scores), 1), _AT_ONCE))
        return np.concatenate([_rank_among(scores[own], self._marks_at(jets[own])) for own in blocks])

    def _marks_at(self, jets: np.ndarray) -> np.ndarray:
        marks = np.zeros((len(jets), len(_RANKS)))
        for share, masses, table in zip(np.eye(len(self.pts)), self.masses, self.marks, strict=True):
            in_strip = np.column_stack([np.interp(jets[:, 3], masses, column) for column in table.T])
            marks += np.interp(jets[:, 0], self.pts, share)[:, None] * in_strip
        return marks
