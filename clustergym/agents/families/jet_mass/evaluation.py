"""A JetMass-v0 agent beside the classic groomers, each at its best setting."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.apply import kept_by
from clustergym.agents.families.task import Report, Row
from clustergym.envs.jets.jet_mass.state import LEAST_MASS
from clustergym.jets.events import Events, concatenate
from clustergym.jets.groomers import GROOMERS, Masses
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.pileup.large_jets import totals, without_pileup

#: What a groomed mass is compared with: the hard-scatter mass, or the same groomer's without pile-up.
TRUTH, ITSELF = "truth", "itself"
#: A groomer that leaves no mass has no spread, so a setting must keep this share of it.
LEAST_KEPT = 0.8
_RESAMPLINGS = 500
FORMATS = {
    "method": "",
    "against": "",
    "setting": "",
    "bias": "+.1%",
    "bias_ci": "+.1%",
    "resolution": ".2%",
    "resolution_ci": ".2%",
    "narrower": "+.0%",
    "narrower_ci": "+.0%",
    "kept": ".0%",
}
_NOTES = (
    "A residual is the groomed mass less a reference, over the true mass. The reference is the mass of the "
    "jet's hard-scatter particles (truth), or the same method's result on them alone (itself). kept is the "
    f"share of the true mass that is left, which tuning holds above {LEAST_KEPT:.0%}. bias is the median "
    "residual, and resolution half the central 68% interval. narrower is how much narrower the agent is "
    "against the truth. A ci is a 95% interval, from resampling events. The classic methods are tuned on "
    "these very jets, which can only flatter them."
)


class Measured(NamedTuple):
    """One method's masses by setting, and the hard-scatter masses."""

    piled: Masses
    clean: Masses
    truth: np.ndarray

    def reference(self, setting: str, against: str) -> np.ndarray:
        return self.truth if against == TRUTH else self.clean[setting]

    def residuals(self, setting: str, against: str) -> np.ndarray:
        return (self.piled[setting] - self.reference(setting, against)) / np.maximum(self.truth, LEAST_MASS)

    def kept(self, setting: str, against: str) -> float:
        """The median share of the true mass that is left: with pile-up, or in the reference if less."""
        masses = self.piled[setting], self.reference(setting, against)
        return min(float(np.median(each / np.maximum(self.truth, 1e-9))) for each in masses)

    def best_setting(self, against: str) -> str:
        """Of least resolution, among those that keep enough of the mass, if any does."""
        return min(
            self.piled,
            key=lambda setting: (
                self.kept(setting, against) < LEAST_KEPT,
                bias_and_resolution(self.residuals(setting, against))[1],
            ),
        )


def bias_and_resolution(residuals: np.ndarray) -> tuple[Any, Any]:
    """The median, and half the central 68% interval, along the last axis."""
    low, median, high = np.percentile(residuals, [16, 50, 84], axis=-1)
    return median, (high - low) / 2


def agent_masses(agent: Agent, jets: Events) -> np.ndarray:
    return invariant_mass(totals(jets, kept_by(agent, jets)))


def measure(jets: Events, radius: float, agent: Agent | None = None) -> dict[str, Measured]:
    """Every setting of every classic method on `jets_under_pileup`, after the agent if there is one."""
    clean = without_pileup(jets)
    truth = invariant_mass(totals(clean))
    methods = {} if agent is None else {"agent": lambda each, _: {"": agent_masses(agent, each)}}
    return {
        name: Measured(method(jets, radius), method(clean, radius), truth)
        for name, method in (methods | GROOMERS).items()
    }


def _resamplings(event: np.ndarray, seed: int) -> list[np.ndarray]:
    """Indices of jets, drawn event by event."""
    _, group = np.unique(event, return_inverse=True)
    rng, count = np.random.default_rng(seed), group.max() + 1
    times = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLINGS))
    return [np.repeat(np.arange(len(event)), each[group]) for each in times]


def compare(
    measured: Mapping[str, Measured], tuning: Mapping[str, Measured], event: np.ndarray, seed: int = 0
) -> list[Row]:
    """A row per method and reference, at the setting that is best in `tuning`. The agent's come first."""
    draws, rows, agents = [np.arange(len(event)), *_resamplings(event, seed)], [], None
    for name, own in measured.items():
        for against in (TRUTH, ITSELF):
            setting = tuning.get(name, own).best_setting(against)
            if against == ITSELF and np.mean(np.isclose(own.clean[setting], own.truth)) > 0.95:
                continue  # it leaves clean jets alone, so the two references are one
            residuals = own.residuals(setting, against)
            bias, resolution = np.array([bias_and_resolution(residuals[draw]) for draw in draws]).T
            agents = resolution if agents is None else agents
            figures = {"bias": bias, "resolution": resolution}
            if name != "agent" and resolution.all():
                figures["narrower"] = 1 - agents / resolution
            row: Row = {"method": name, "against": against, "setting": setting}
            for figure, values in figures.items():
                row[figure] = float(values[0])
                row[f"{figure}_ci"] = np.percentile(values[1:], [2.5, 97.5]).tolist()
            rows.append(row | {"kept": own.kept(setting, against)})
    return rows


def mass_spectra(measured: Mapping[str, Measured], rows: list[Row]) -> dict[str, np.ndarray]:
    """The true masses, and each method's at its setting for the truth."""
    tuned = [row for row in rows if row["against"] == TRUTH]
    spectra = {row["method"]: measured[row["method"]].piled[row["setting"]] for row in tuned}
    return {"hard scatter": measured["agent"].truth} | spectra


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
            residuals = 100 * (masses - truth) / np.maximum(truth, LEAST_MASS)
            right.hist(residuals, np.linspace(-50, 50, len(bins)), **style)
        left.set(xlabel="jet mass (GeV)", ylabel="jets")
        left.set_title(title, fontsize=10, parse_math=False)
        right.set(xlabel="residual against the hard scatter (%)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=9)


def evaluate_groomer(
    agent: Agent, samples: Mapping[str, Events], seeds: range = range(1), **env_options: Any
) -> Report:
    """A table per sample of hard events. Each seed overlays every event once."""
    tables, spectra = {}, {}
    for name, events in samples.items():
        envs = [agent.make_env(**{"events": events, "pileup_seed": seed} | env_options) for seed in seeds]
        jets = concatenate([env.sample for env in envs])
        measured = measure(jets, envs[0].radius, agent)
        title = f"{name} ({len(jets):,} jets, median rho {np.median(jets.per_event['rho']):.0f} GeV)"
        tables[title] = compare(measured, measured, jets.per_event["event"], seeds[0])
        spectra[title] = mass_spectra(measured, tables[title])
    return Report(tables, FORMATS, _NOTES, functools.partial(draw_spectra, spectra))
