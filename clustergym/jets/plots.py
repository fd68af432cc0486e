"""An event in the rapidity-azimuth plane, coloured by jet."""

from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.core.figures import new_figure
from clustergym.jets.kinematics import TWO_PI, directions, transverse_momentum
from clustergym.jets.results import Jets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a")
_MAX_RAPIDITY = 6.0


def draw_event(particles: np.ndarray, jets: Jets, *, title: str = "", axes: Any = None) -> "Figure":
    """Draw an event in rapidity and azimuth. The eight hardest jets get colours.

    Args:
        particles: the event, as (n, 4) of px, py, pz, E.
        jets: its jets.
        title: put above the axes.
        axes: matplotlib's, to draw on; by default new ones.

    Returns:
        The figure.

    Example:
        draw_event(event, cluster_jets(event, min_pt=20)).savefig("event.png")
    """
    if axes is None:
        axes = new_figure(9, 5.2).add_subplot()
    rapidity, azimuth = directions(particles)
    pt = transverse_momentum(particles)
    area = 3 + 300 * np.sqrt(pt / max(pt.max(initial=0), 1e-9)) ** 1.5
    rest = ((jets.labels < 0) | (jets.labels >= len(_COLOURS))) & (pt > 0)
    axes.scatter(rapidity[rest], azimuth[rest], area[rest], "#b4b4b4", linewidths=0)
    for jet, (colour, jet_pt, mass) in enumerate(zip(_COLOURS, jets.pt, jets.mass, strict=False)):
        own = jets.labels == jet
        axes.scatter(rapidity[own], azimuth[own], area[own], colour, alpha=0.7, linewidths=0)
        axes.scatter([], [], 50, colour, linewidths=0, label=f"{jet_pt:.1f}, {mass:.1f}")
    edge = min(np.abs(rapidity[pt > 0]).max(initial=2.0) + 0.3, _MAX_RAPIDITY)
    axes.set(
        xlim=(-edge, edge), ylim=(0, TWO_PI), xlabel="rapidity $y$", ylabel="azimuth $\\phi$", aspect="equal"
    )
    axes.set_yticks(np.arange(5) * np.pi / 2, ["0", "π/2", "π", "3π/2", "2π"])
    axes.set_title(title, parse_math=False)
    if len(jets):
        axes.legend(title="jet $p_T$, mass (GeV)", loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return axes.figure
