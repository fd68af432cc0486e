"""A jet definition: an algorithm with its settings, checked once."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.core.options import spelt
from clustergym.jets.engine.recombination import POWERS, checked_radius, power_of
from clustergym.jets.kinematics import plain_name

KT_FAMILY, SPHERICAL = (*POWERS, "genkt"), ("durham", "ee-genkt")
CONES = ("cone", "split-merge", "split-drop")
ALGORITHMS = (*KT_FAMILY, "hierarchical-kt", *CONES, *SPHERICAL)
RECOMBINATIONS = ("e-scheme", "winner-take-all")
USE_KT = 'use algorithm="kt" (--algorithm kt)'
_STOPS = ("n_jets", "up_to", "d_cut", "y_cut")


def one_of(what: str, given: object, names: tuple[str, ...], **aliases: str) -> str:
    """The name that `given` spells, in any case and with any punctuation."""
    if given in names:
        return str(given)
    name = ({plain_name(name): name for name in names} | aliases).get(plain_name(str(given)))
    if name is None:
        raise InputError(f"{what} must be one of {', '.join(names)}, not {given!r}")
    return name


class Rule(NamedTuple):
    """What the compiled loops need to know of a definition."""

    radius: float  # infinite for Durham, which has no beam
    power: float
    exclusive: bool
    fewest: int
    d_cut: float
    y_cut: float
    winner_takes_all: bool


@dataclass(frozen=True)
class JetDefinition:
    """An algorithm and its settings, to be passed to `cluster_jets` as its `algorithm`.

    Args:
        algorithm: "kt", "cambridge", "antikt", "genkt" or "hierarchical-kt"; for e+e-, "durham" or
            "ee-genkt"; or a cone: "cone" (with progressive removal), "split-merge" or "split-drop".
        radius: R, by default 0.4. Durham has none.
        power: the p of "genkt" and "ee-genkt".
        n_jets: exclusive jets, by stopping at this many.
        up_to: the same, but an event of fewer particles gives a jet for each.
        d_cut: exclusive jets, by stopping before the first larger distance.
        y_cut: for e+e-, `d_cut` over the square of the event's energy.
        recombination: "e-scheme" adds four-momenta. "winner-take-all" adds pT, or |p| for e+e-, and keeps
            the harder one's direction and mass.
        seed_pt: the softest particle that seeds a cone.
        overlap: the share of the softer cone's pT above which two cones are not split.

    Example:
        cluster_jets(events, JetDefinition("durham", n_jets=4))
    """

    algorithm: str = "antikt"
    radius: float | None = None
    _: KW_ONLY
    power: float | None = None
    n_jets: int | None = None
    up_to: int | None = None
    d_cut: float | None = None
    y_cut: float | None = None
    recombination: str = "e-scheme"
    seed_pt: float = 0.0
    overlap: float = 0.75

    def __post_init__(self) -> None:
        name = one_of("the algorithm", self.algorithm, ALGORITHMS, eekt="durham")
        scheme = one_of(spelt("recombination"), self.recombination, RECOMBINATIONS, wta=RECOMBINATIONS[1])
        self._settle(algorithm=name, recombination=scheme)
        self._settle(seed_pt=real_number("seed_pt", self.seed_pt, 0))
        self._settle(overlap=real_number("overlap", self.overlap, 0, 1))
        if name != "durham":
            self._settle(radius=checked_radius(0.4 if self.radius is None else self.radius))
        elif self.radius is not None:
            raise InputError(f"durham has no radius; for {spelt('radius')}, use the algorithm ee-genkt")
        if name in KT_FAMILY or name in SPHERICAL:
            self._settle(power=self._checked_power())
            self._check_stop()
            return
        for option in "power", *_STOPS, "recombination":
            if getattr(self, option) != getattr(JetDefinition, option):
                raise InputError(f"{spelt(option)} is for the exact kt family, not for {name}")

    def _settle(self, **values: Any) -> None:
        vars(self).update(values)  # it is frozen to all others

    def _checked_power(self) -> float:
        if self.algorithm != "durham":
            return power_of(self.algorithm.removeprefix("ee-"), self.power)
        if self.power not in (None, 1):
            raise InputError(f"durham has the power 1; for {self.power!r}, use the algorithm ee-genkt")
        return 1.0

    def _check_stop(self) -> None:
        given = [name for name in _STOPS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"give {given[0]} or {given[1]} for exclusive jets, not both")
        if not given:
            if self.algorithm == "durham":
                raise InputError(f"durham needs a place to stop: one of {', '.join(map(spelt, _STOPS))}")
            return
        (name,), spherical = given, self.algorithm in SPHERICAL
        if name == "y_cut" and not spherical:
            raise InputError(f"{spelt(name)} is for {' and '.join(SPHERICAL)}; use {spelt('d_cut')}")
        if self.power is not None and self.power < 0:
            raise InputError(
                "anti-kt, like any negative power, finishes the hardest jets first, so its exclusive jets "
                f"are the softest leftovers; {'use durham' if spherical else USE_KT}, or take the hardest "
                "of the inclusive jets"
            )
        value = getattr(self, name)
        is_cut = name.endswith("cut")
        self._settle(**{name: real_number(name, value, 0) if is_cut else whole_number(name, value, 1, 2**31)})

    @cached_property
    def rule(self) -> Rule:
        """The settings of an exact recombination, as kernels take them."""
        return Rule(
            self.radius or math.inf,
            self.power or 0.0,
            any(getattr(self, name) is not None for name in _STOPS),
            self.n_jets or self.up_to or 0,
            math.inf if self.d_cut is None else self.d_cut,
            math.inf if self.y_cut is None else self.y_cut,
            self.recombination == "winner-take-all",
        )
