"""JetMass-v0."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.envs.jets.base import JetEnv, given_or_shipped
from clustergym.envs.jets.jet_mass.features import FEATURES, HIGHEST
from clustergym.envs.jets.jet_mass.kernel import FIRST_MERGE, load, masses, step
from clustergym.envs.jets.jet_mass.state import GROOMING, blank_grooming
from clustergym.envs.orders import Blank, Order, as_words
from clustergym.jets.engine.recombination import ENGINE
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.pileup.large_jets import MIN_PT, RADIUS, jets_under_pileup
from clustergym.jets.results import Jets, gather

COLLISIONS = 50


def _sample(
    events: Any, minimum_bias: Any, collisions: Any, radius: float, min_pt: float, seed: int
) -> Events:
    hard = given_or_shipped("events", events, "boosted-top", "boosted-w", "qcd")
    if collisions is None:
        collisions = 0 if np.any(hard.per_particle.get("collision", 0)) else COLLISIONS
    pool = given_or_shipped("minimum_bias", minimum_bias, "minbias")
    jets = jets_under_pileup(hard, pool, collisions, radius, min_pt, seed)
    if not len(jets):
        raise InputError(f"none of the {len(hard)} events has a central jet above min_pt = {min_pt:g} GeV")
    return jets


@functools.cache
def _default_sample() -> Events:
    return _sample(None, None, None, RADIUS, MIN_PT, 0)


@functools.lru_cache(maxsize=4096)
def _blank(n_particles: int, n_slots: int, radius: float, shaping: float) -> Blank:
    dynamics = blank_grooming(n_particles, n_slots, radius, shaping)
    return Blank.of(dynamics, len(dynamics))


class JetMassEnv(JetEnv):
    """Rebuild one large-radius jet without its pile-up, and be paid by the generator's truth.

    ## Episode
    When the env is made, pile-up is laid over each event, and its anti-kt jets within |y| < 2.5 become
    `sample`. An episode reclusters one of them in Cambridge/Aachen order: each step shows the softer end of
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

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `events` | Hard events, as `as_events` takes them; default the shipped boosted top, W and QCD events |
    | `collisions` | How many to add to each event, or a list to take in turn; default 50 |
    | `minimum_bias` | The events that they are drawn from; default the shipped ones |
    | `pileup_seed` | Fixes the overlay; default 0 |
    | `radius`, `min_pt` | Of the anti-kt jets; default 0.8 and 300 GeV |
    | `shaping` | Default 1; with 0, only the last step pays |
    | `n_slots` | 3 to 64; default 3 |
    | `render_mode` | `"ansi"`, `"rgb_array"` or `"human"` |

    Every particle of `events` counts as hard scatter, unless `per_particle["collision"]` marks some as
    pile-up, as `generate` does; then `collisions` defaults to 0. `reset(options={"jet": i})` plays
    `sample[i]`. The last `info` has `mass` and `true_mass`. Following `expert_action()` gives SoftKiller,
    then bottom-up soft drop with z_cut = 0.05 and β = 1.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    load_kernel = staticmethod(load)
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
        radius: float = RADIUS,
        min_pt: float = MIN_PT,
        shaping: float = 1.0,
        n_slots: int = FIRST_MERGE + 1,
        render_mode: str | None = None,
    ) -> None:
        limits = {"least_slots": FIRST_MERGE + 1, "highest_feature": HIGHEST}
        super().__init__(radius, n_slots=n_slots, rewards=(0.0, 0.0), render_mode=render_mode, **limits)
        self.shaping = real_number("shaping", shaping, 0, 1e6)
        sources, cuts = (events, minimum_bias, collisions), (self.radius, real_number("min_pt", min_pt, 0))
        is_default = all(source is None for source in sources) and (*cuts, pileup_seed) == (RADIUS, MIN_PT, 0)
        #: The jets, one to an event, as `jets_under_pileup` gives them.
        self.sample = _default_sample() if is_default else _sample(*sources, *cuts, pileup_seed)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        sample = self.sample
        jet = whole_number("jet", options.get("jet", rng % len(sample)), 0, len(sample) - 1)
        rows = sample.rows(jet)
        self.particles = particles = sample.momenta[rows]
        self._hard = np.ascontiguousarray(sample.per_particle["hard"][rows], bool)
        pileup = as_words(sample.per_event["rho"][jet], sample.per_event["threshold"][jet])
        own = (len(particles), particles.ctypes.data, self._hard.ctypes.data, *pileup)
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
        return gather(as_events(self.particles), np.minimum(jets.labels, 0))[0]

    def outcome(self) -> dict[str, Any]:
        self._require_reset()
        mass, true_mass = masses(self.state[self._dynamics])
        return {"mass": mass, "true_mass": true_mass}

    def _describe(self) -> str:
        left, kept = ENGINE.view(self._engine(), "head")["remaining"], self._pictured().mass.sum()
        return f"{left} pseudojets left, mass {kept:.1f} GeV, true mass {self.outcome()['true_mass']:.1f} GeV"
