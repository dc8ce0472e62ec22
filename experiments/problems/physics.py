"""Space flights, a cluster of atoms and an optical coating."""

import numpy as np

from experiments.problems.problem import Problem
from islands.algorithms.core.domain import Floats

ATOMS = 7
# Fixing the first atom, and keeping the next two on a line and a plane, removes rigid motions.
FREE_COORDINATES = np.tri(ATOMS, 3, -1, dtype=bool)
PAIRS = np.triu_indices(ATOMS, 1)

WAVELENGTHS = np.linspace(400, 800, 41)  # nm
GLASS = 1.52
LAYER_INDICES = (2.35, 1.38) * 4  # titania and magnesium fluoride, from the glass outward


def trajectory(mission: str, best: float, goal: float | None = None) -> Problem:
    """One of ESA's GTOP problems: the dates and manoeuvres of a flight past several planets."""
    with np.printoptions():  # importing fcmaes changes them
        from fcmaes import astro

    native = getattr(astro, mission)()
    bounds = list(zip(native.bounds.lb.tolist(), native.bounds.ub.tolist(), strict=True))
    return Problem(native.fun, bounds, best, scale=abs(best), goal=goal)


def cassini1() -> Problem:
    """To Saturn by four fly-bys. The value is the change of speed, in km/s."""
    return trajectory("Cassini1", 4.9307, goal=7.89)


def lennard_jones() -> Problem:
    """The lowest energy of seven atoms, which form a pentagonal bipyramid."""
    best = -16.505384
    return Problem(cluster_energy, [(-2.0, 2.0)] * int(FREE_COORDINATES.sum()), best, scale=-best)


def coating() -> Problem:
    """Eight layers' thicknesses, in nm, that make glass reflect the least visible light."""
    best = 0.153881
    return Problem(reflectance, [(0.0, 200.0)] * len(LAYER_INDICES), best, scale=best)


def cluster_energy(x: Floats) -> float:
    atoms = np.zeros((ATOMS, 3))
    atoms[FREE_COORDINATES] = x
    squares = ((atoms[PAIRS[0]] - atoms[PAIRS[1]]) ** 2).sum(axis=1)
    attraction = np.maximum(squares, 1e-12) ** -3
    return float(4 * (attraction**2 - attraction).sum())


def reflectance(thicknesses: Floats) -> float:
    """The mean over the wavelengths, in percent, at normal incidence."""
    admittance = np.full(len(WAVELENGTHS), GLASS, dtype=complex)
    for index, thickness in zip(LAYER_INDICES, thicknesses, strict=True):
        turn = 1j * np.tan(2 * np.pi * index * thickness / WAVELENGTHS)
        admittance = index * (admittance + index * turn) / (index + admittance * turn)
    return float(100 * np.mean(np.abs((1 - admittance) / (1 + admittance)) ** 2))
