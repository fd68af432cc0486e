"""A trained agent's learning curve."""

from typing import TYPE_CHECKING, cast

from clustergym.agents.agent import Agent
from clustergym.core.errors import InputError
from clustergym.core.figures import given_or_current

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "ratio": "modularity / the rule's",
    "agreement": "agreement",
    "length": "episode length / the rule's",
}


def plot_learning_curve(agent: Agent, axes: "Axes | None" = None) -> "Axes":
    """Draw the validation figures that `train` recorded, against steps.

    Args:
        agent: one that `train` made.
        axes: where to draw; by default pyplot's current axes.

    Returns:
        The axes.

    Example:
        >>> plot_learning_curve(Agent.load("LouvainCluster-v0")).get_title()
        'dqn on LouvainCluster-v0'
    """
    if not (curve := agent.origin.get("curve")):
        raise InputError("this agent has no learning curve: only `train` records one")
    axes = cast("Axes", given_or_current(axes))
    for name in [name for name in curve[0] if name not in ("steps", "score")]:
        points = [point["steps"] for point in curve], [point[name] for point in curve]
        axes.plot(*points, marker=".", label=_LABELS.get(name, name.replace("_", " ")))
    axes.set(xlabel="steps", ylabel="on validation inputs")
    axes.set_title(f"{agent.origin['algorithm']} on {agent.interface.env_id}")
    axes.grid(alpha=0.3)
    axes.legend()
    return axes
