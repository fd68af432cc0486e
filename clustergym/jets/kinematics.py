"""Four-momenta: where they point, which ones are physical, and how named columns become them."""

import functools
import math
import re
from collections.abc import Iterable, Mapping

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.core.errors import InputError

TWO_PI = 2 * math.pi
#: As in FastJet, a particle along the beam has this rapidity plus its |pz|.
BEAM_RAPIDITY = 1e5
MAX_MOMENTUM = 1e30

SPELLINGS = {
    "px": "px",
    "py": "py",
    "pz": "pz",
    "energy": "e energy t",
    "pt": "pt rho et",
    "eta": "eta pseudorapidity η",
    "rapidity": "rapidity rap y",
    "phi": "phi azimuth φ ϕ",
    "mass": "mass m tau",
    "pdg_id": "pdgid pid pdg",
}
_CARTESIAN = ("px", "py", "pz")
_GEV = {"ev": 1e-9, "kev": 1e-6, "mev": 1e-3, "gev": 1.0, "tev": 1e3}


@inlined
def direction(px: float, py: float, pz: float, energy: float) -> tuple[float, float]:
    """Rapidity, and azimuth in [0, 2π). Both are finite for any input, and round as FastJet's do."""
    pt2 = px * px + py * py
    azimuth = math.atan2(py, px) if pt2 > 0 else 0.0
    azimuth += TWO_PI * (azimuth < 0)
    mass2 = max((energy + pz) * (energy - pz) - pt2, 0.0)
    forward = energy + abs(pz)
    rapidity = 0.5 * math.log((pt2 + mass2) / (forward * forward))
    if not abs(rapidity) < BEAM_RAPIDITY:
        rapidity = -BEAM_RAPIDITY - (abs(pz) if abs(pz) < MAX_MOMENTUM else 0.0)
    return -rapidity if pz > 0 else rapidity, azimuth if azimuth < TWO_PI else 0.0


@inlined
def separation(rapidity: float, azimuth: float, other_rapidity: float, other_azimuth: float) -> float:
    """ΔR² between two directions."""
    along, around = rapidity - other_rapidity, abs(azimuth - other_azimuth)
    around = min(around, TWO_PI - around)
    return along * along + around * around


@inlined
def is_padding(momenta: np.ndarray, row: int) -> bool:
    """Whether a row is all zeros, and so no particle."""
    return momenta[row, 3] == 0 and momenta[row, 0] == 0 and momenta[row, 1] == 0 and momenta[row, 2] == 0


@lean_kernel
def _fill_directions(momenta: np.ndarray, rapidity: np.ndarray, azimuth: np.ndarray) -> None:
    for row in range(len(momenta)):
        rapidity[row], azimuth[row] = direction(
            momenta[row, 0], momenta[row, 1], momenta[row, 2], momenta[row, 3]
        )


def directions(momenta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rapidity and azimuth of each row of px, py, pz, E."""
    rows = np.require(momenta, np.float64, ["C", "W"]).reshape(-1, 4)
    rapidity, azimuth = np.empty(len(rows)), np.empty(len(rows))
    _fill_directions(rows, rapidity, azimuth)
    return rapidity, azimuth


def transverse_momentum(momenta: np.ndarray) -> np.ndarray:
    """The pT of each row."""
    return np.hypot(momenta[..., 0], momenta[..., 1])


def pseudorapidity(momenta: np.ndarray) -> np.ndarray:
    """The η of each row: infinite along the beam, and 0 at rest."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(momenta[..., 2] == 0, 0.0, np.arcsinh(momenta[..., 2] / transverse_momentum(momenta)))


def invariant_mass(momenta: np.ndarray) -> np.ndarray:
    """The mass of each row; zero where rounding made its square negative."""
    return np.sqrt(np.maximum(momenta[..., 3] ** 2 - (momenta[..., :3] ** 2).sum(axis=-1), 0))


@lean_kernel
def first_unphysical(momenta: np.ndarray) -> int:
    """The first row that is no four-momentum, or -1. Rounding may leave E below |p| by 1% plus 10 MeV."""
    for row in range(len(momenta)):
        energy = momenta[row, 3]
        size2 = momenta[row, 0] ** 2 + momenta[row, 1] ** 2 + momenta[row, 2] ** 2
        allowed = 1.01 * energy + 0.01
        if not (0 < energy < MAX_MOMENTUM and size2 <= allowed * allowed) and not is_padding(momenta, row):
            return row
    return -1


def fault_of(momentum: np.ndarray) -> str:
    """What is wrong with the row that `first_unphysical` found."""
    values = ", ".join(f"{value:.6g}" for value in momentum)
    if not np.isfinite(momentum).all():
        fault = "is not finite"
    elif np.abs(momentum).max() >= MAX_MOMENTUM:
        fault = f"is beyond {MAX_MOMENTUM:g} GeV"
    else:
        fault = "has E < |pz|" if momentum[3] < abs(momentum[2]) else "has E < |p|"
    return f"{fault}: px, py, pz, E = {values}"


@functools.lru_cache(4096)
def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def pick_columns(names: Iterable[str]) -> dict[str, str]:
    """Map quantities to the names that give a four-momentum (and a PDG id); empty if these names do not."""
    given = {plain_name(name): name for name in names}
    is_vector = {"x", "y", "z"} <= given.keys() and {"t", "tau"} & given.keys()  # vector's own names
    if is_vector and not {"px", "pt", "et"} & given.keys():
        given |= {f"p{axis}": given[axis] for axis in "xyz"}
    elif not {"rho", "x"} & given.keys() or {"px", "pt", "et"} & given.keys():
        given = {plain: name for plain, name in given.items() if plain not in ("t", "tau")}  # times
    if "x" in given:
        given.pop("y", None)  # a position
    found = {
        quantity: given[spelling]
        for quantity, spellings in SPELLINGS.items()
        for spelling in reversed(spellings.split())
        if spelling in given
    }
    for needed, extra in [
        (_CARTESIAN, ("energy", "mass")),
        (("pt", "eta", "phi"), ("mass", "energy")),
        (("pt", "rapidity", "phi"), ("mass", "energy")),
    ]:
        if all(quantity in found for quantity in needed):
            fourth = [quantity for quantity in extra if quantity in found][:1]
            return {name: found[name] for name in (*needed, *fourth, "pdg_id") if name in found}
    return {}


def no_momenta(names: Iterable[str]) -> InputError:
    """The error for names in which `pick_columns` found nothing."""
    listed = ", ".join(list(names)[:12]) or "none"
    return InputError(f"expected the columns px, py, pz, E or pt, eta, phi, mass; found {listed[:200]}")


def gev_per(unit: str) -> float:
    """The size of a unit of momentum in GeV."""
    if unit.lower() not in _GEV:
        raise InputError(f"the unit must be MeV, GeV or TeV, not {unit!r}")
    return _GEV[unit.lower()]


def along_beam(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Where pT is 0 and eta is a stand-in for infinity, as Delphes's 999.9, so that pz is lost."""
    if "eta" not in columns:
        return np.zeros(len(next(iter(columns.values()))), bool)
    return (columns["pt"] == 0) & (np.abs(columns["eta"]) > 700)


def from_columns(columns: Mapping[str, np.ndarray], unit: str | None = None) -> np.ndarray:
    """Rows of px, py, pz, E in GeV from the quantities of `pick_columns`. The mass is 0 unless given."""
    given = {quantity: np.asarray(values, np.float64) for quantity, values in columns.items()}
    mass = given.get("mass", 0.0)
    with np.errstate(all="ignore"):  # what is not finite is reported later, with its place
        mass2 = mass * np.abs(mass)  # ROOT writes a negative square as a negative mass
        if "px" in given:
            px, py, pz = (given[axis] for axis in _CARTESIAN)
        else:
            pt = np.where(given["pt"] < 0, np.nan, given["pt"])
            px, py = pt * np.cos(given["phi"]), pt * np.sin(given["phi"])
            if "eta" in given:
                pz = pt * np.sinh(given["eta"])
            elif "energy" in given:
                pz = given["energy"] * np.tanh(given["rapidity"])
            else:
                pz = np.sqrt(np.maximum(pt**2 + mass2, 0)) * np.sinh(given["rapidity"])
        energy = (
            given["energy"] if "energy" in given else np.sqrt(np.maximum(px**2 + py**2 + pz**2 + mass2, 0))
        )
        momenta = np.stack([px, py, pz, energy], axis=-1)
        if "eta" in given and not np.isfinite(pz).all():
            momenta[along_beam(given)] = 0
        return momenta if unit is None else momenta * gev_per(unit)
