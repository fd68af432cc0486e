"""A jet-mass agent beside the classic groomers, each at its best setting."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.apply import uses_tracks, weights_by
from clustergym.agents.families.task import Report, Row
from clustergym.core.errors import InputError
from clustergym.envs.jets.jet_mass.state import LEAST_MASS
from clustergym.jets.events import Events, concatenate
from clustergym.jets.groomers import GROOMERS, TRACK_GROOMERS, Masses, puppi_columns, weighted_masses

#: A groomer that leaves no mass has no spread, so a setting must keep this share of it.
LEAST_KEPT = 0.8
_RESAMPLINGS = 500
FORMATS = {
    "method": "",
    "setting": "",
    "bias": "+.1%",
    "bias_ci": "+.1%",
    "resolution": ".2%",
    "resolution_ci": ".2%",
    "narrower": "+.0%",
    "narrower_ci": "+.0%",
}
_NOTES = (
    "A residual is the groomed mass less that of the jet's hard-scatter particles, over the latter. bias is "
    "the median residual, and resolution half the central 68% interval. narrower is how much narrower the "
    "agent is. A ci is a 95% interval, from resampling events. The classic methods are tuned on these very "
    f"jets, which can only flatter them, among the settings that leave {LEAST_KEPT:.0%} of the mass."
)


class Tuned(NamedTuple):
    """One method's best setting, and the masses that it gives."""

    setting: str
    masses: np.ndarray


def true_masses(jets: Events) -> np.ndarray:
    return weighted_masses(jets, jets.per_particle["hard"])


def residuals(masses: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (masses - truth) / np.maximum(truth, LEAST_MASS)


def bias_and_resolution(residuals: np.ndarray) -> tuple[Any, Any]:
    """The median, and half the central 68% interval, along the last axis."""
    low, median, high = np.percentile(residuals, [16, 50, 84], axis=-1)
    return median, (high - low) / 2


def agent_masses(agent: Agent, jets: Events) -> np.ndarray:
    return weighted_masses(jets, weights_by(agent, jets))


def best_setting(masses: Masses, truth: np.ndarray) -> Tuned:
    """Of least resolution, among those that keep enough of the mass, if any does."""

    def rank(setting: str) -> tuple[bool, float]:
        bias, resolution = bias_and_resolution(residuals(masses[setting], truth))
        return bias < LEAST_KEPT - 1, resolution

    best = min(masses, key=rank)
    return Tuned(best, masses[best])


def measure(jets: Events, radius: float, agent: Agent) -> dict[str, Tuned]:
    """The agent, then each classic method that has the same information, on `jets_under_pileup`."""
    truth, methods = true_masses(jets), TRACK_GROOMERS if uses_tracks(agent) else GROOMERS
    classic = {name: best_setting(method(jets, radius), truth) for name, method in methods.items()}
    return {"agent": Tuned("", agent_masses(agent, jets))} | classic


def _resamplings(event: np.ndarray, seed: int) -> list[np.ndarray]:
    """Indices of jets, drawn event by event."""
    _, group = np.unique(event, return_inverse=True)
    rng, count = np.random.default_rng(seed), group.max() + 1
    times = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLINGS))
    return [np.repeat(np.arange(len(event)), each[group]) for each in times]


def compare(measured: Mapping[str, Tuned], truth: np.ndarray, event: np.ndarray, seed: int = 0) -> list[Row]:
    """A row per method. The agent comes first."""
    draws, rows, agents = [np.arange(len(event)), *_resamplings(event, seed)], [], None
    for name, (setting, masses) in measured.items():
        own = residuals(masses, truth)
        bias, resolution = np.array([bias_and_resolution(own[draw]) for draw in draws]).T
        agents = resolution if agents is None else agents
        figures = {"bias": bias, "resolution": resolution}
        if name != "agent" and resolution.all():
            figures["narrower"] = 1 - agents / resolution
        row: Row = {"method": name, "setting": setting}
        for figure, values in figures.items():
            row[figure] = float(values[0])
            row[f"{figure}_ci"] = np.percentile(values[1:], [2.5, 97.5]).tolist()
        rows.append(row)
    return rows


def mass_spectra(measured: Mapping[str, Tuned], truth: np.ndarray) -> dict[str, np.ndarray]:
    return {"hard scatter": truth} | {name: own.masses for name, own in measured.items()}


def draw_spectra(samples: Mapping[str, Mapping[str, np.ndarray]], figure: Any) -> None:
    """Each sample's `mass_spectra` on the left, and their residuals on the right."""
    figure.set_size_inches(10, 0.4 + 2.7 * len(samples))
    grid = figure.subplots(len(samples), 2, squeeze=False)
    for (left, right), (title, spectra) in zip(grid, samples.items(), strict=True):
        (truth_name, truth), *methods = spectra.items()
        bins = np.linspace(
            0, 1.8 * max(np.percentile(truth, 90), LEAST_MASS), 41 if len(truth) < 1000 else 71
        )
        left.hist(truth, bins, color="0.85", label=truth_name)
        for index, (name, masses) in enumerate(methods):
            style = {"histtype": "step", "color": f"C{index}", "linewidth": 0.8, "label": name}
            style |= {"color": "black", "linewidth": 1.6, "zorder": 3} if name == "agent" else {}
            left.hist(masses, bins, **style)
            right.hist(100 * residuals(masses, truth), np.linspace(-50, 50, len(bins)), **style)
        left.set(xlabel="jet mass (GeV)", ylabel="jets")
        left.set_title(title, fontsize=10, parse_math=False)
        right.set(xlabel="residual against the hard scatter (%)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=9)


def evaluate_groomer(
    agent: Agent, samples: Mapping[str, Events], seeds: range = range(1), **env_options: Any
) -> Report:
    """A table per sample of hard events. Each seed overlays every event once."""
    tables, spectra = {}, {}
    if np.size(env_options.get("radius", 0)) != 1:
        raise InputError("the classic methods are tuned for one radius: evaluate each in turn")
    options = env_options | ({"annotate": puppi_columns} if uses_tracks(agent) else {})
    for name, events in samples.items():
        envs = [agent.make_env(**{"events": events, "pileup_seed": seed} | options) for seed in seeds]
        jets = concatenate([env.sample for env in envs])
        measured, truth = measure(jets, envs[0].radius, agent), true_masses(jets)
        title = f"{name} ({len(jets):,} jets, median rho {np.median(jets.per_event['rho']):.0f} GeV)"
        tables[title] = compare(measured, truth, jets.per_event["event"], seeds[0])
        spectra[title] = mass_spectra(measured, truth)
    return Report(tables, FORMATS, _NOTES, functools.partial(draw_spectra, spectra))
