"""An agent that imitates the kt family beside the exact algorithm and trivial policies, in the same env."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.kt.apply import played_jets
from clustergym.agents.families.task import Report, Row, agreement_columns
from clustergym.core.errors import InputError
from clustergym.jets import Events, JetBatch, cluster_jets

#: Softer exact jets are not scored, in GeV.
MIN_PT = 20.0
_FORMATS = {
    "policy": "",
    "agreement": ".2%",
    "hard": ".2%",
    "identical": ".2%",
    "within_1%": ".2%",
    "pt_residual": ".3%",
    "mass_residual": ".3f",
    "dummies": ",d",
}
_NOTES = (
    "agreement is with the rule along the policy's own episode; hard is the same where nearest within R is "
    f"wrong. Each exact jet above {MIN_PT:g} GeV is matched to the policy's jet that holds most of its pT. "
    "identical is the share with the same constituents, and within 1% the share that close in pT. "
    "The residuals are mean absolute differences: of pT as a share, and of mass in GeV."
)


class Matches(NamedTuple):
    """An entry per exact jet."""

    identical: np.ndarray
    pt_residual: np.ndarray  # as a share of the exact pT
    mass_residual: np.ndarray


def match_jets(exact: JetBatch, found: JetBatch) -> Matches:
    """Compare each exact jet with the found jet that holds most of its pT. Every particle must have one."""
    events, inside = exact.events, exact.labels >= 0
    exact_rows, found_rows = (jets.jet_rows()[inside] for jets in (exact, found))
    pairs, pair_of, shared = np.unique(
        exact_rows * len(found.momenta) + found_rows, return_inverse=True, return_counts=True
    )
    own, other = np.divmod(pairs, max(len(found.momenta), 1))
    order = np.lexsort((-np.bincount(pair_of, np.hypot(*events.momenta[inside, :2].T)), own))
    best = order[np.unique(own[order], return_index=True)[1]]
    partner = other[best]
    return Matches(
        (shared[best] == exact.members()[1]) & (shared[best] == found.members()[1][partner]),
        found.pt[partner] / exact.pt - 1,
        found.mass[partner] - exact.mass,
    )


def score_policy(env: Any, policy: Any, events: Events, seeds: range) -> tuple[Row, Matches]:
    """Agreement with the rule, and how the jets compare, over every event and seed."""
    exact = cluster_jets(events, "genkt", env.radius, power=env.power, min_pt=MIN_PT)
    runs = [played_jets(env, policy, events, seed) for seed in seeds]
    matches = Matches(*map(np.concatenate, zip(*(match_jets(exact, jets) for jets, _ in runs), strict=True)))
    figures = {
        "identical": matches.identical,
        "within_1%": np.abs(matches.pt_residual) <= 0.01,
        "pt_residual": np.abs(matches.pt_residual),
        "mass_residual": np.abs(matches.mass_residual),
    }
    agreement = agreement_columns([tally for _, tallies in runs for tally in tallies])
    row = {name: agreement[name] for name in ("agreement", "hard", "dummies")} | {"jets": len(exact.momenta)}
    return row | {name: float(each.mean()) if len(each) else None for name, each in figures.items()}, matches


def _draw(matches: Mapping[str, Mapping[str, Matches]], figure: Any) -> None:
    figure.set_size_inches(10, 0.4 + 3 * len(matches))
    grid = figure.subplots(len(matches), 2, squeeze=False)
    for (left, right), (name, policies) in zip(grid, matches.items(), strict=True):
        for policy, (_, pt, mass) in policies.items():
            style = {"histtype": "step", "log": True, "label": policy, "linewidth": 1 + (policy == "agent")}
            left.hist(np.clip(100 * pt, -50, 50), np.arange(-51, 52, 2), **style)
            right.hist(np.clip(mass, -25, 25), np.arange(-25.5, 26), **style)
        left.set(xlabel="$p_T$ residual (%)", ylabel=f"jets above {MIN_PT:g} GeV")
        left.set_title(name, fontsize=10, parse_math=False)
        right.set(xlabel="mass residual (GeV); the end bins hold the rest")
    grid[0, 1].legend(fontsize=8)


def evaluate_on_events(
    agent: Agent, samples: Mapping[str, Events], seeds: range = range(3), **env_options: Any
) -> Report:
    """A table per sample. The agent runs compiled."""
    env = agent.make_env(**env_options)
    policies = {"agent": agent.network, "exact rule": "expert", env.shortcut_name: "shortcut"}
    policies |= {env.slot_zero_name: "slot zero", "random": "random"}
    tables, matches = {}, {}
    for name, events in samples.items():
        if not events.momenta.any():
            raise InputError(f"{name} holds no particles")
        scored = {policy: score_policy(env, player, events, seeds) for policy, player in policies.items()}
        title = f"{name} ({len(events):,} events, {scored['agent'][0]['jets']:,} jets, R = {env.radius:g})"
        tables[title] = [{"policy": policy} | row for policy, (row, _) in scored.items()]
        matches[title] = {policy: each for policy, (_, each) in scored.items() if policy != "exact rule"}
    return Report(tables, _FORMATS, _NOTES, functools.partial(_draw, matches))
