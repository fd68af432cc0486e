"""KtCluster-v0, AntiKtCluster-v0 and CambridgeCluster-v0."""

from typing import Any

import numpy as np

from clustergym.envs.jets.base import JetEnv, given_or_shipped, one_event
from clustergym.envs.jets.kt.kernel import CHOICE, FEATURES, HIGHEST, begin, step
from clustergym.jets.engine.recombination import BEAM, ENGINE, allocate, power_of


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
    +1 for the slot of least distance (ties count), and -0.1 otherwise.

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

    def _begin(self, rng: np.uint64, options: dict[str, Any]) -> None:
        events = one_event(options["event"]) if "event" in options else self.events
        particles = events[self._draw_bits() % len(events)]
        blank = allocate(len(particles))
        table, size = CHOICE.table(listed=self.n_slots, distances=self.n_slots, engine=len(blank))
        dynamics = self._claim(size)
        dynamics[: len(table)], dynamics[-len(blank) :] = table, blank
        begin(dynamics, rng, particles, self.radius, self.power)
        self.particles = particles

    def _engine_within(self, dynamics: np.ndarray) -> np.ndarray:
        return CHOICE.view(dynamics, "engine")

    def outcome(self) -> dict[str, Any]:
        engine = self._engine()
        partners = ENGINE.view(engine, "step_partner")[: ENGINE.view(engine, "head")["steps"]]
        return {"jets": int(np.count_nonzero(partners == BEAM))}
