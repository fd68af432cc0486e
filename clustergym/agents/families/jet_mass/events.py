"""The events that JetMass-v0 trains on by default. Pythia makes them once, in about a minute."""

from typing import Any

from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.cache import generate_once

#: No top quark has its real mass, so no one mass can be learned. No sample is of W jets.
_TOP_MASSES = (120, 145, 205, 240)
_LEAST_PT = (350, 700)
#: 20 and 140 are left out, for testing.
COLLISIONS = (0, 2, 8, 30, 40, 50, 50, 60, 70, 85, 100)
_MAX_ETA = 4.0


def heavy_quark_events() -> Events:
    """Pairs of boosted quarks that decay as tops do."""
    return concatenate(
        [
            generate_once(
                {"boosted-top": 500},
                seed=mass + pt,
                settings=(f"6:m0 = {mass}", f"PhaseSpace:pTHatMin = {pt}"),
                max_eta=_MAX_ETA,
            )
            for mass in _TOP_MASSES
            for pt in _LEAST_PT
        ]
    )


def minimum_bias_events() -> Events:
    return generate_once({"minbias": 2000}, seed=1, max_eta=_MAX_ETA)


def training_mix() -> dict[str, Any]:
    """As options of the env."""
    dijets = [
        generate_once({"qcd": 1000}, seed=pt, settings=(f"PhaseSpace:pTHatMin = {pt}",), max_eta=_MAX_ETA)
        for pt in _LEAST_PT
    ]
    events = concatenate([heavy_quark_events(), *dijets])
    return {"events": events, "minimum_bias": minimum_bias_events(), "collisions": COLLISIONS}
