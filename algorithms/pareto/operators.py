"""Variation operators of the searches for a front."""

import numpy as np

from islands.algorithms.core import Domain, Floats
from islands.algorithms.pareto.tuning import ParetoTuning

MUTATION_SIGMA = -2.0, -0.3  # powers of ten


def draw_inactive(points: Floats, domain: Domain, rng: np.random.Generator) -> Floats:
    """Nothing says where to begin in a branch that a point may enter."""
    return np.where(domain.active(points), points, rng.random(points.shape))


def mutate(points: Floats, share: float, domain: Domain, rng: np.random.Generator) -> Floats:
    """A share of them take a long step on one axis, or draw its choice anew."""
    rows = np.flatnonzero(rng.random(len(points)) < share)
    axes = rng.integers(domain.dimension, size=len(rows))
    points = draw_inactive(points, domain, rng)
    sigmas = 10 ** rng.uniform(*MUTATION_SIGMA, len(rows))
    moved = rng.normal(points[rows, axes], sigmas)
    points[rows, axes] = np.where(np.isin(axes, domain.ordered), moved, rng.random(len(rows)))
    return points


def vary(
    parents: Floats, mates: Floats, radius: float, tuning: ParetoTuning, rng: np.random.Generator
) -> Floats:
    """A generation of children, most of them from the first parents."""
    count, d = tuning.candidates, parents.shape[1]
    bases = parents[(len(parents) * rng.random(count) ** 2).astype(int)]
    one, other = mates[rng.integers(len(mates), size=(2, count))]
    sizes = tuning.step[0] * (tuning.step[1] / tuning.step[0]) ** rng.random((count, 1))
    moved = rng.random((count, d)) < rng.uniform(0, 1.2, (count, 1)) ** 2
    moved[np.arange(count), rng.integers(d, size=count)] = True
    noise = rng.standard_normal((count, d)) * moved / np.sqrt(moved.sum(axis=1, keepdims=True))
    steps = [
        sizes * (one - other),  # along the front
        rng.uniform(-0.5, 1, (count, 1)) * (one - bases),  # toward a mate, or away
        moved * (one - bases),  # crossover
        sizes * radius * noise,
    ]
    return bases + np.choose(rng.choice(len(steps), (count, 1), p=[0.2, 0.2, 0.1, 0.5]), steps)
