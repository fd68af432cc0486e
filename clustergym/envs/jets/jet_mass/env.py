"""JetMass-v0 and JetMassTracks-v0."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.envs.jets.base import JetEnv, given_or_shipped
from clustergym.envs.jets.jet_mass.features import FEATURES, HIGHEST
from clustergym.envs.jets.jet_mass.kernel import DROP_SLOT, FIRST_MERGE, LEVELS, load, masses, step
from clustergym.envs.jets.jet_mass.state import GROOMING, blank_grooming
from clustergym.envs.jets.jet_mass.tracks import FEATURES as TRACK_FEATURES
from clustergym.envs.jets.jet_mass.tracks import N_WEIGHTS, load_tracked, step_tracked
from clustergym.envs.orders import Blank, Order, as_words
from clustergym.jets.engine.recombination import ENGINE
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.pileup.large_jets import MIN_PT, RADIUS, checked_radii, jets_under_pileup
from clustergym.jets.pileup.tracks import with_tracks
from clustergym.jets.results import Jets, gather

COLLISIONS = 50


Annotate = Callable[[Events, np.ndarray], dict[str, np.ndarray]]


def _sample(
    sources: tuple[Any, Any, Any],
    radii: tuple[float, ...],
    min_pt: float,
    seed: int,
    tracks: bool,
    annotate: Annotate | None = None,
) -> Events:
    events, minimum_bias, collisions = sources
    hard = given_or_shipped("events", events, "boosted-top", "boosted-w", "qcd")
    if collisions is None:
        marks = hard.per_particle
        is_piled = np.any(marks.get("collision", 0))
        if tracks and not is_piled and np.any(marks.get("vertex", 0) < 0):
            raise InputError(
                'events= has tracks from pile-up, but no per_particle["collision"] to give the truth'
            )
        collisions = 0 if is_piled else COLLISIONS
    pool = given_or_shipped("minimum_bias", minimum_bias, "minbias")
    if tracks:
        hard, pool = (each if "vertex" in each.per_particle else with_tracks(each) for each in (hard, pool))
    jets = jets_under_pileup(hard, pool, collisions, radii, min_pt, seed, annotate)
    if not len(jets):
        raise InputError(f"none of the {len(hard)} events has a central jet above min_pt = {min_pt:g} GeV")
    return jets


def without_masses(jets: Events, share: float = 1.0) -> Events:
    """The same jets, but that in this share of them, evenly spread, each particle's energy is its |p|."""
    chosen = np.repeat(np.diff(np.floor(np.arange(len(jets) + 1) * share)) > 0, jets.counts)
    momenta = jets.momenta.copy()
    momenta[chosen, 3] = np.linalg.norm(momenta[chosen, :3], axis=1)
    return jets.changed(momenta)


@functools.cache
def _default_sample(tracks: bool) -> Events:
    return _sample((None, None, None), (RADIUS,), MIN_PT, 0, tracks)


@functools.lru_cache(maxsize=4096)
def _blank(n_particles: int, n_slots: int, radius: float, shaping: float) -> Blank:
    dynamics = blank_grooming(n_particles, n_slots, radius, shaping)
    return Blank.of(dynamics, len(dynamics))


class JetMassEnv(JetEnv):
    """Rebuild one large-radius jet without its pile-up, and be paid by the generator's truth.

    `JetMass-v0` is blind to charge. `JetMassTracks-v0` knows the tracks; what differs there is under Tracks.

    ## Episode
    When the env is made, pile-up is laid over each event, and its anti-kt jets within |y| < 2.5 become
    `sample`, unless the hard scatter gives them less than half of `min_pt`.
    An episode reclusters one of them in Cambridge/Aachen order: each step shows the softer end of
    the pair closest in angle. The last pseudojet goes to the beam by itself, so there is one step fewer than
    particles. The finished jet is the sum of all that went to the beam. An episode is never truncated.

    ## Actions
    Slot 0 is the beam, which keeps the pseudojet for good. Slot 1 drops it. The others merge it with one of
    its nearest in angle, in shuffled order; the merged pseudojet can still be dropped later. Dummies are
    legal, and go to the beam.

    ## Observation
    `n_slots` rows of `features`, flattened. A dummy's are all -1. They come from four-momenta, the event's
    pile-up density rho and its SoftKiller threshold t, and not from the order of particles. pT is in GeV,
    L(v) = log(1 + v), and values are cut off at 16. The sums run over the jet's other particles above 0.7 t,
    dropped or not, with the weight w = 1 / (1 + (2 t / pT)^4).

    | Feature | Meaning |
    |---|---|
    | `merges`, `drops` | 1 in the slots that do so |
    | `closeness` | L(0.1 / (ΔR + 0.001)) to the slot's neighbour, or 0 |
    | `partner_pt` | L(pT) of that neighbour, or 0 |
    | `pt` | L(pT) of the pseudojet in hand. This and the rest are the same in every slot |
    | `stands_out` | 4 pT / (pT + 2 t) |
    | `size` | The logarithm of its number of particles |
    | `off_axis` | 2 ΔR to the axis of the w-weighted jet |
    | `flow` | L(Σ pT / (ΔR² + 0.002) / 2000) |
    | `near` | L(Σ w / (ΔR² + 0.002) / 100) |
    | `around` | L(Σ w / (ΔR² + 0.02)² / 1000) |
    | `far` | L(Σ w / (ΔR² + 0.1)² / 300) |
    | `rho`, `threshold` | L(rho / 20) and L(t) |
    | `leverage` | L(x / 0.02) / 2, where x = p·P / P_T with that jet's P: the effect on its squared mass |

    ## Reward
    The last step pays -|m - m_true| / m_true, down to -1, where m_true is the mass of the jet's hard-scatter
    particles and counts as at least 10 GeV as a divisor. Each step also pays `shaping` times this, where
    h is the x of the pseudojet's hard-scatter particles, and u that of its pile-up less 0.022 GeV a particle.
    So the faintest pile-up is worth keeping: it stands in for soft radiation that cannot be recognised.

    | Drop | Beam | Merge |
    |---|---|---|
    | (u - 1.25 h) / (abs(u) + h + 0.1) | -u / (abs(u) + h + 0.1) | 0 |

    ## Tracks
    An episode starts with the primary vertex's tracks at the beam and the other tracks dropped. Each step
    shows one of the remaining particles, and sends it to the beam with its momentum times a weight w. Slot 0
    gives 1, slot 1 gives 0, and slot k gives ((k - 1) / (`n_slots` - 1))². Nothing is merged: particles that
    share a weight can do no better than with their own.

    The last step pays as above. Each step also pays `shaping` times s w (2 h - w), where h is 1.08 for the
    hard scatter and 0 for pile-up. So the best weight is just above the chance of being hard scatter,
    whatever the jet's mass. The stake is s = sqrt((min(x, 1) + 0.01) 400 / (n + 100)) for n particles.

    | Feature | Meaning |
    |---|---|
    | `linear`, `square` | s w and s w². The rest are the same in every slot |
    | `stands_out`, `off_axis` | As above |
    | `forward` | 2 abs(y) - 4 at the rapidity y, held from 0 to 3 |
    | `share` | 4 (l + 1) / (l + 1 + k), with l and k as below |
    | `share_around`, `share_far` | 4 times the primary tracks' share of the two sums over tracks, before L |
    | `has_masses` | 2 if some untracked particle below 30 GeV in energy has a mass above 0.4 GeV |
    | `photon`, `mass` | `has_masses` if the mass m is below 0.07 GeV, and `has_masses` times min(m, 1) |
    | `pt`, `rho`, `threshold` | L(pT / 0.2), L(rho / 20) and L(t) |
    | `activity` | L(8 a), where a is the share of the event's 12 x 16 patches that hold a primary track |
    | `lone` | L(l / 4), where l = Σ 1 / (1 + (f / 3000)²) over primary tracks, of raw `primary_flow` f |
    | `pileup_tracks` | L(k / 40), where k counts the jet's tracks from other vertices |
    | `primary_`, `pileup_`, `neutral_` | `flow`, `near`, `around` and `far` of each kind; tracks count 1 |

    Events without `per_particle["vertex"]` get theirs from `with_tracks`. Following `expert_action()` gives
    charged-hadron subtraction, with SoftKiller for what is not tracked.

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `events` | Hard events, as `as_events` takes them; default the shipped boosted top, W and QCD events |
    | `collisions` | How many to add to each event, or a list to take in turn; default 50 |
    | `minimum_bias` | The events that they are drawn from; default the shipped ones |
    | `pileup_seed` | Fixes the overlay; default 0 |
    | `radius`, `min_pt` | Of the anti-kt jets; default 0.8, or a list to take in turn, and 300 GeV |
    | `massless` | The share of the jets whose particles lose their masses, as in a detector; default 0 |
    | `shaping` | Default 1; with 0, only the last step pays |
    | `n_slots` | 3 to 64, default 3; with tracks 2 to 64, default 10 |
    | `tracks` | True in `JetMassTracks-v0` |
    | `annotate` | Given whole events and a mask of their jets' rows, it returns more `per_particle` |
    | `render_mode` | `"ansi"`, `"rgb_array"` or `"human"` |

    Every particle of `events` counts as hard scatter, unless `per_particle["collision"]` marks some as
    pile-up, as `generate` does; then `collisions` defaults to 0. `reset(options={"jet": i})` plays
    `sample[i]`. The last `info` has `mass` and `true_mass`. Following `expert_action()` gives SoftKiller,
    then bottom-up soft drop with z_cut = 0.05 and β = 1.
    """

    features: tuple[str, ...] = FEATURES  # type: ignore[misc]  # tracks bring others
    step_kernel = property(lambda self: step_tracked if self.tracks else step)
    load_kernel = property(lambda self: load_tracked if self.tracks else load)
    slot_zero_name = "ungroomed"
    shortcut_name = "SoftKiller"
    reset_options = frozenset({"jet"})

    def __init__(
        self,
        events: Any = None,
        *,
        collisions: int | Sequence[int] | None = None,
        minimum_bias: Any = None,
        pileup_seed: int = 0,
        radius: float | Sequence[float] = RADIUS,
        min_pt: float = MIN_PT,
        massless: float = 0.0,
        shaping: float = 1.0,
        n_slots: int | None = None,
        tracks: bool = False,
        annotate: Annotate | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.tracks, radii = bool(tracks), checked_radii(radius)
        self.features = TRACK_FEATURES if tracks else FEATURES
        least, usual = (DROP_SLOT + 1, N_WEIGHTS) if tracks else (FIRST_MERGE + 1, FIRST_MERGE + 1)
        slots = {"n_slots": usual if n_slots is None else n_slots, "least_slots": least}
        super().__init__(
            radii[0], rewards=(0.0, 0.0), render_mode=render_mode, highest_feature=HIGHEST, **slots
        )
        self.shaping = real_number("shaping", shaping, 0, 1e6)
        sources = events, minimum_bias, collisions
        cuts = radii, real_number("min_pt", min_pt, 0), pileup_seed
        is_default = all(given is None for given in (*sources, annotate)) and cuts == ((RADIUS,), MIN_PT, 0)
        #: The jets, one to an event, as `jets_under_pileup` gives them.
        self.sample = (
            _default_sample(self.tracks) if is_default else _sample(sources, *cuts, self.tracks, annotate)
        )
        if real_number("massless", massless, 0, 1):
            self.sample = without_masses(self.sample, massless)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        sample = self.sample
        jet = whole_number("jet", options.get("jet", rng % len(sample)), 0, len(sample) - 1)
        rows, self.radius = sample.rows(jet), float(sample.per_event["radius"][jet])
        self.particles = particles = sample.momenta[rows]
        self._hard = hard = np.ascontiguousarray(sample.per_particle["hard"][rows], bool)
        self._vertex = (
            np.ascontiguousarray(sample.per_particle["vertex"][rows], np.int8) if self.tracks else hard
        )
        pileup = as_words(*(sample.per_event[name][jet] for name in LEVELS[: 2 + self.tracks]), 0.0)
        own = (len(particles), particles.ctypes.data, hard.ctypes.data, self._vertex.ctypes.data, *pileup)
        return self._reserve(_blank(len(particles), self.n_slots, self.radius, self.shaping), rng) + own

    def _in_hand(self, dynamics: np.ndarray) -> tuple[int, np.ndarray]:
        return int(GROOMING.view(dynamics, "head")["in_hand"]), GROOMING.view(dynamics, "listed")

    def _engine_within(self, dynamics: np.ndarray) -> np.ndarray:
        return GROOMING.view(dynamics, "engine")

    def jets(self) -> Jets:
        """The one jet of all that has gone to the beam, with constituents as indices into `particles`."""
        return self._joined(super().jets())

    def _pictured(self) -> Jets:
        """All that has not been dropped, in one colour."""
        return self._joined(super()._pictured())

    def _joined(self, jets: Jets) -> Jets:
        weights = GROOMING.view(self.state[self._dynamics], "weight")[: len(self.particles), None]
        return gather(as_events(weights * self.particles), np.minimum(jets.labels, 0))[0]

    def outcome(self) -> dict[str, Any]:
        self._require_reset()
        mass, true_mass = masses(self.state[self._dynamics])
        return {"mass": mass, "true_mass": true_mass}

    def _describe(self) -> str:
        left, kept = ENGINE.view(self._engine(), "head")["remaining"], self._pictured().mass.sum()
        return f"{left} pseudojets left, mass {kept:.1f} GeV, true mass {self.outcome()['true_mass']:.1f} GeV"
