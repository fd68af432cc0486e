"""KtCluster-v0, AntiKtCluster-v0 and CambridgeCluster-v0."""

import functools
from typing import Any

import numpy as np

from clustergym.envs.jets.base import JetEnv, given_or_shipped, one_event
from clustergym.envs.jets.kt.kernel import CHOICE, FEATURES, HIGHEST, begin, count_jets, step
from clustergym.envs.orders import Blank, Order, as_words
from clustergym.jets.engine.recombination import allocate, power_of


@functools.lru_cache(maxsize=4096)
def _blank(n_particles: int, n_slots: int) -> Blank:
    engine = allocate(n_particles)
    dynamics = CHOICE.allocate(listed=n_slots, distances=n_slots, engine=len(engine))
    dynamics[-len(engine) :] = engine
    return Blank.of(dynamics, len(dynamics))


class KtClusterEnv(JetEnv):
    """Make the steps of kt, anti-kt or Cambridge/Aachen, one pseudojet at a time.

    These are first tests of an agent, and no open problems. A one-line rule over the slots is right on every
    step: `argmax(closeness + softer)` for kt, `argmax(closeness + harder)` for anti-kt, and
    `argmax(closeness)` for Cambridge.

    ## Episode
    Every particle of one event starts as a pseudojet. Each step finds the least of all distances
    d_ij = min(pt_i^2p, pt_j^2p) ΔR²/R² and d_iB = pt_i^2p, and shows one of its two ends at random, or the
    pseudojet if the beam is the other end. Every action removes one pseudojet, so an episode has one step per
    particle whatever the policy. It terminates and is never truncated.

    Cambridge is the easy one: its rule is nearest in angle by definition. For kt and anti-kt that shortcut
    fails on many of the steps that show the end with the larger pt^2p.

    ## Actions
    Slot 0 is the beam, which finishes the pseudojet as a jet. The others merge it with one of its neighbours
    in the jet graph of the current pseudojets: the nearest by d_ij within 1.5 R, in shuffled order. The rest
    are dummies: legal, but they go to the beam and pay the penalty. A bad merge is carried out.

    ## Observation
    `n_slots` rows of `features`, flattened. A dummy's are all -1. No distance is shown. The beam appears as
    a neighbour of equal pT at ΔR = R. Logarithms are natural, and are cut off at 16.

    | Feature | Meaning |
    |---|---|
    | `closeness` | log(1.5 R / ΔR), with ΔR in rapidity and azimuth |
    | `softer` | log(pT in hand / the neighbour's pT), or 0 if that is negative |
    | `harder` | log(the neighbour's pT / pT in hand), or 0 if that is negative |
    | `beam` | 1 in slot 0 |

    ## Reward
    +1 for the slot of least distance (ties count), and -0.1 otherwise. No policy changes an episode's length,
    so none earns more than the expert.

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `events` | Anything that `as_events` takes, jet graphs included; default the 430 shipped hard events |
    | `algorithm` | Set by the id: `"kt"`, `"antikt"` or `"cambridge"`; or `"genkt"` with `power` |
    | `radius` | R; default 0.4 |
    | `n_slots` | 2 to 64; default 5 |
    | `rewards` | The pair for right and wrong moves |
    | `render_mode` | `"ansi"`, `"rgb_array"` or `"human"` |

    `reset(options={"event": e})` plays one episode on `e`. The last `info` has the number of `jets`.
    After following `expert_action()`, `jets()` equals `cluster_jets(particles, algorithm, radius)`.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    load_kernel = staticmethod(begin)
    slot_zero_name = "always beam"
    shortcut_name = "nearest within R"
    reset_options = frozenset({"event"})

    def __init__(
        self,
        events: Any = None,
        *,
        algorithm: str = "kt",
        radius: float = 0.4,
        power: float | None = None,
        n_slots: int = 5,
        rewards: tuple[float, float] = (1.0, -0.1),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(
            radius, n_slots=n_slots, rewards=rewards, render_mode=render_mode, highest_feature=HIGHEST
        )
        self.power = power_of(algorithm, power)
        self.events = given_or_shipped("events", events)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        events = one_event(options["event"]) if "event" in options else self.events
        self.particles = particles = events[self._draw_bits() % len(events)]
        own = (particles.ctypes.data, len(particles), *as_words(self.radius, self.power))
        return self._reserve(_blank(len(particles), self.n_slots), rng) + own

    def _engine_within(self, dynamics: np.ndarray) -> np.ndarray:
        return CHOICE.view(dynamics, "engine")

    def _in_hand(self, dynamics: np.ndarray) -> tuple[int, np.ndarray]:
        return int(CHOICE.view(dynamics, "head")["in_hand"]), CHOICE.view(dynamics, "listed")

    def outcome(self) -> dict[str, Any]:
        self._require_reset()
        return {"jets": count_jets(self.state[self._dynamics])}
