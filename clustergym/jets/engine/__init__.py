"""The recombination engine, for kernels of your own."""

from clustergym.jets.engine.recombination import (
    BEAM,
    DROP,
    ENGINE,
    allocate,
    apply,
    closest,
    distance,
    load,
    neighbours,
    owners_into,
)

__all__ = [
    "BEAM",
    "DROP",
    "ENGINE",
    "allocate",
    "apply",
    "closest",
    "distance",
    "load",
    "neighbours",
    "owners_into",
]
