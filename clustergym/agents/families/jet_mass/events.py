"""The events that the jet-mass agents train on by default. Pythia makes them once, in about a minute."""

from typing import Any

from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.cache import generate_once
from clustergym.jets.pileup.tracks import with_tracks

#: No top quark and no W boson has its real mass, and they range widely, so no one mass can be learned.
_TOP_MASSES, _W_MASSES = (120, 145, 205, 240), (50, 65, 100, 125)
_LEAST_PT = (350, 700)
#: 50 and 140 are left out, for testing.
COLLISIONS = (0, 2, 8, 20, 35, 45, 60, 80, 120, 160, 200)
RADII = (0.4, 0.6, 0.8, 0.8, 1.0, 1.2, 1.5)
_MAX_ETA = 4.0


def boosted_events(
    process: str, count: int, seed: int, least_pt: int, mass: int | None = None, underlying: bool = True
) -> Events:
    """`mass` replaces that of the process's top quark or W boson."""
    settings = [f"PartonLevel:MPI = {'on' if underlying else 'off'}", f"PhaseSpace:pTHatMin = {least_pt}"]
    if mass is not None:
        settings.append(f"{6 if process == 'boosted-top' else 24}:m0 = {mass}")
    events = generate_once({process: count}, seed=seed, settings=tuple(settings), max_eta=_MAX_ETA)
    return with_tracks(events, seed)  # an older cache has none


def minimum_bias_events(seed: int = 1) -> Events:
    return with_tracks(generate_once({"minbias": 2000}, seed=seed, max_eta=_MAX_ETA), seed)


def training_events() -> Events:
    """Three-pronged, two-pronged and QCD jets in equal parts. One in seven has no underlying event."""
    heavy = [("boosted-top", mass) for mass in _TOP_MASSES] + [("boosted-w", mass) for mass in _W_MASSES]
    parts = [boosted_events(name, 300, mass + pt, pt, mass) for name, mass in heavy for pt in _LEAST_PT]
    parts += [boosted_events("qcd", 1200, pt, pt) for pt in _LEAST_PT]
    parts += [boosted_events(name, 100, mass, 500, mass, underlying=False) for name, mass in heavy]
    return concatenate([*parts, boosted_events("qcd", 400, 500, 500, underlying=False)])


def training_mix() -> dict[str, Any]:
    """As options of the env."""
    sources = {"events": training_events(), "minimum_bias": minimum_bias_events()}
    return sources | {"collisions": COLLISIONS, "radius": RADII}
