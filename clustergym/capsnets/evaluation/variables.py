"""The variables that the boosted trees see, one row an event."""

import numpy as np

from clustergym.capsnets.samples.calorimeter import collider_coordinates, separations
from clustergym.capsnets.samples.sample import BOTTOMS, Kind, Sample
from clustergym.core.errors import InputError
from clustergym.core.ragged import entry_of_rows
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.events import Events, totals
from clustergym.jets.kinematics import from_columns, invariant_mass, transverse_momentum
from clustergym.jets.substructure.correlators import energy_correlators
from clustergym.jets.substructure.grooming import soft_drop, trim
from clustergym.jets.substructure.subjettiness import n_subjettiness

#: Where these peak in jets that are not calibrated, and how widely.
_SEEN_HIGGS, _SEEN_TOP, _SEEN_W = (105.0, 15.0), (160.0, 20.0), (72.0, 12.0)
#: A top's b jet and lepton have no greater mass.
_LEPTON_AND_B = 145.0, 15.0


def _hardest(events: Events, count: int) -> np.ndarray:
    """(events, count, 4), by falling pT and padded with zeros."""
    event = entry_of_rows(events.offsets)
    order = np.lexsort((-transverse_momentum(events.momenta), event))
    place, padded = np.arange(len(event)) - events.offsets[event], np.zeros((len(events), count, 4))
    padded[event[place < count], place[place < count]] = events.momenta[order[place < count]]
    return padded


def _hardest_jets(events: Events, count: int, *rule: object, **options: int) -> np.ndarray:
    jets = cluster_jets(events, *rule, **options)  # type: ignore[call-overload]
    return _hardest(Events(jets.momenta, jets.offsets), count)


def _pairs(momenta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The four-momentum and the ΔR of each pair in each event."""
    one, other = np.triu_indices(momenta.shape[1], 1)
    return momenta[:, one] + momenta[:, other], separations(momenta, momenta)[:, one, other]


def _miss(masses: np.ndarray, peak: tuple[float, float]) -> np.ndarray:
    return ((masses - peak[0]) / peak[1]) ** 2


def jet_variables(jets: np.ndarray) -> np.ndarray:
    """From a sample's `jets`, the columns m_jj, pT1, pT2, η1, η2 (the paper's five), m1 and m2."""
    columns = dict(zip(("pt", "eta", "phi", "mass"), np.moveaxis(jets, -1, 0), strict=True))
    pair_mass = invariant_mass(from_columns(columns).sum(axis=1))
    return np.column_stack([pair_mass, columns["pt"], columns["eta"], columns["mass"]])


def substructure_variables(sample: Sample, jet: int) -> np.ndarray:
    """Of a leading jet: pT, masses, multiplicities, soft drop's split, correlators, τ_N and three subjets."""
    jets = sample.particles(sample.hits.jet == jet)
    dropped, pt, event = soft_drop(jets), transverse_momentum(jets.momenta), entry_of_rows(jets.offsets)
    columns = [sample.jets[:, jet, [0, 3]], dropped.mass, dropped.z_g, dropped.r_g, trim(jets).mass]
    columns += [np.bincount(event, own, len(jets)) for own in (pt > 0, pt > 5, pt**2)]
    columns += [own for beta in (1, 2) for own in energy_correlators(jets, beta)[2:]]
    for beta in 0.5, 1, 2:
        taus = n_subjettiness(jets, range(1, 7), beta, axes="kt" if beta < 1 else "one-pass-kt")
        columns += [taus, taus[:, 1:] / (taus[:, :-1] + 1e-9)]
    subjets = _hardest_jets(jets, 3, "kt", 1.5, up_to=3)
    masses = np.sort(invariant_mass(_pairs(subjets)[0]))
    columns += [
        masses,
        _miss(masses, _SEEN_W).min(axis=1),
        invariant_mass(subjets),
        transverse_momentum(subjets),
    ]
    return np.column_stack(columns)


def event_variables(sample: Sample) -> np.ndarray:
    """The towers' sums, the eight hardest small jets, and the sorted masses and ΔR of the pairs of six."""
    towers = sample.towers()
    jets, whole = _hardest_jets(towers, 8, "antikt", 0.4), totals(towers)
    (pt, eta, _), (pairs, apart) = collider_coordinates(jets), _pairs(jets[:, :6])
    masses = invariant_mass(pairs)
    sums = towers.counts, pt.sum(axis=1), transverse_momentum(whole), invariant_mass(whole)
    by_distance = np.take_along_axis(masses, apart.argsort()[:, :5], 1)
    columns = pt, np.abs(eta), invariant_mass(jets), np.sort(masses), np.sort(apart), by_distance
    return np.column_stack([*sums, *columns, np.ptp(sample.jets[..., 1], axis=1)])


def bottom_variables(sample: Sample, truth: bool = False) -> np.ndarray:
    """Of ttH events: the four b jets, and their pairs by mass, by ΔR and by how well the rest fit two tops.

    With `truth`, the last columns describe the pair that comes from no top, starting with its mass.
    """

    def hardest(count: int, *kinds: Kind) -> np.ndarray:
        return _hardest(sample.particles(np.isin(sample.hits.kind, kinds)), count)

    if (sample.particles(np.isin(sample.hits.kind, BOTTOMS)).counts != 4).any():
        raise InputError("the trees on b jets need four in each event, as the tth selection gives")
    bottoms, light, lepton = hardest(4, *BOTTOMS), hardest(5, Kind.LIGHT_JET), hardest(1, Kind.LEPTON)
    (pairs, apart), bosons = _pairs(bottoms), _pairs(light)[0][:, None]
    masses, with_lepton = invariant_mass(pairs), invariant_mass(bottoms + lepton)
    hadronic = _miss(invariant_mass(bottoms[:, :, None] + bosons), _SEEN_TOP) + _miss(
        invariant_mass(bosons), _SEEN_W
    )
    hadronic = hadronic.min(axis=2)
    leptonic = (
        _miss(np.maximum(with_lepton, _LEPTON_AND_B[0]), _LEPTON_AND_B) + separations(lepton, bottoms)[:, 0]
    )
    one, other = np.flip(np.triu_indices(4, 1), axis=1)  # the two that each pair leaves
    fit = np.minimum(hadronic[:, one] + leptonic[:, other], hadronic[:, other] + leptonic[:, one])
    (pt, eta, _), higgs = collider_coordinates(bottoms), _miss(masses, _SEEN_HIGGS)
    columns = [
        pt,
        np.abs(eta),
        np.sort(masses),
        np.sort(apart),
        np.take_along_axis(masses, apart.argsort(), 1),
    ]
    for order in fit.argsort()[:, :3], (fit + higgs).argsort()[:, :2]:
        columns += [
            np.take_along_axis(own, order, 1) for own in (masses, fit, apart, transverse_momentum(pairs))
        ]
    columns += [higgs.min(axis=1), np.sort(with_lepton), transverse_momentum(np.hstack([light, lepton]))]
    if truth:
        own = hardest(2, Kind.OTHER_B)
        (pair, distance), (pt, eta, _) = _pairs(own), collider_coordinates(own)
        tops = separations(pair, np.hstack([hardest(1, kind) for kind in BOTTOMS[:2]]))[:, 0]
        columns += [invariant_mass(pair), transverse_momentum(pair), distance, pt, np.abs(eta), tops]
    return np.column_stack(columns)
