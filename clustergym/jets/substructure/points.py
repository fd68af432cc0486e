"""What N-subjettiness and the energy correlators share: a jet as shares of pT at points of the plane."""

import math
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import subroutine
from clustergym.jets.kinematics import direction


class Points(NamedTuple):
    """Room for the particles of one jet, without its padding."""

    share: np.ndarray
    rapidity: np.ndarray
    azimuth: np.ndarray


def room_for_points(most: int) -> Points:
    return Points(np.zeros(most), np.zeros(most), np.zeros(most))


@subroutine
def fill_points(momenta: np.ndarray, points: Points) -> int:
    """Write a jet's particles, and count them. Those with no pT have no weight, and are left out."""
    count, total = 0, 0.0
    for row in range(len(momenta)):
        px, py = momenta[row, 0], momenta[row, 1]
        if px * px + py * py > 0:
            points.share[count] = math.sqrt(px * px + py * py)
            points.rapidity[count], points.azimuth[count] = direction(
                px, py, momenta[row, 2], momenta[row, 3]
            )
            total += points.share[count]
            count += 1
    for at in range(count):
        points.share[at] /= total
    return count
