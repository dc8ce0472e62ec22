"""CMA-ES's search distribution over real, integer and categorical axes.

The ordered axes share one Gaussian, whose deviation on an integer axis has a lower bound (cf.
CMA-ES with margin, Hamano et al. 2022). Each categorical axis has probabilities of its own, which
are learned as in PBIL (Baluja 1994).
"""

import numpy as np

from islands.algorithms.core import Domain, Floats, Mask
from islands.algorithms.core.domain import DiscreteAxis
from islands.algorithms.local.cma_state import CMAState
from islands.algorithms.local.tuning import CMAESTuning

MAX_EMBEDDING = 8  # more choices than this share their columns in a model
MAX_UNROUNDED = 100_000


class Categorical:
    def __init__(self, axis: DiscreteAxis, start: Floats, prior: float, rng: np.random.Generator):
        """`prior` is the weight of a uniform choice against the one that `start` makes."""
        self.axis, count = axis, axis.size
        self.probabilities = prior / count + (1 - prior) * (np.arange(count) == axis.cell(start))
        self.embedding = axis.embedding(MAX_EMBEDDING, rng)

    def sample(self, count: int, mutation_rate: float, rng: np.random.Generator) -> Floats:
        mixed = (1 - mutation_rate) * self.probabilities + mutation_rate / self.axis.size
        chosen = rng.choice(self.axis.size, count, p=mixed)
        return self.axis.to_unit(np.asarray(chosen + self.axis.low, float))

    def update(self, elite: Floats, learning_rate: float) -> None:
        shares = np.bincount(self.axis.cell(elite), minlength=self.axis.size) / len(elite)
        self.probabilities += learning_rate * (shares - self.probabilities)


class SearchDistribution:
    """Samples within the start's branch. *Coordinates* are a point's entries on `axes`."""

    def __init__(
        self,
        domain: Domain,
        start: Floats,
        sigma: float,
        tuning: CMAESTuning,
        rng: np.random.Generator,
    ) -> None:
        self._domain, self.tuning, self.rng = domain, tuning, rng
        self.incumbent = domain.round(start[None])[0].copy()  # the run's best point
        prior = min(1.0, 5 * sigma)
        movable = domain.active(start[None])[0]
        movable[[axis.axis for axis in domain.branching]] = False
        choices, integers = (
            [a for a in axes if movable[a.axis]] for axes in (domain.categorical, domain.integer)
        )
        self._categoricals = [Categorical(axis, start, prior, rng) for axis in choices]
        self.axes = domain.ordered[movable[domain.ordered]]  # the Gaussian's
        self._integers = {int(self.axes.searchsorted(axis.axis)): axis for axis in integers}
        self._unrounded: dict[bytes, Floats] = {}
        self.gaussian = CMAState(start[self.axes], sigma)
        self.at_floor = np.zeros(len(self.axes), bool)  # integer axes whose deviation is held up
        self._apply_floors()

    @property
    def mean(self) -> Floats:
        return self.embed(self.gaussian.mean[None])[0]

    @property
    def sigma(self) -> float:
        """The largest standard deviation along an axis that is not at its floor."""
        return float(self.gaussian.deviations[~self.at_floor].max(initial=0.0))

    def sample(self, count: int) -> Floats:
        points = self.embed(self.gaussian.sample(count, self.rng).clip(0.0, 1.0))
        for categorical in self._categoricals:
            rate = self.tuning.category_mutation_rate / len(self._categoricals)
            points[:, categorical.axis.axis] = categorical.sample(count, rate, self.rng)
        return points

    def in_branch(self, points: Floats) -> Mask:
        axes = [axis.axis for axis in self._domain.branching]
        return (points[:, axes] == self.incumbent[axes]).all(axis=1)

    def keep_unrounded(self, points: Floats) -> None:
        """Rounding would look like a step to the Gaussian, so it learns from points as sampled."""
        if len(self._unrounded) > MAX_UNROUNDED:
            self._unrounded.clear()
        if self._integers:
            self._unrounded.update(zip(map(bytes, self._domain.round(points)), points, strict=True))

    def update(self, ranked: Floats, rate_factor: float, sigma_factor: float) -> None:
        """Learn from a generation, best first, and then multiply sigma."""
        for categorical in self._categoricals:
            categorical.update(ranked[: len(ranked) // 4], self.tuning.category_learning_rate)
        if self._integers:
            ranked = np.array([self._unrounded.pop(bytes(point), point) for point in ranked])
        if len(self.axes):
            self.gaussian.update(ranked[:, self.axes], rate_factor, self.tuning.damping)
            self.gaussian.set_factor(sigma_factor * self.gaussian.factor)
            self._apply_floors()

    def estimate(self, points: Floats) -> None:
        """Take the covariance of `points`."""
        self.gaussian.estimate(points[:, self.axes])
        self._apply_floors()

    def embed(self, coordinates: Floats) -> Floats:
        """Whole points, with the incumbent's choices."""
        if len(self.axes) == self._domain.dimension:
            return coordinates
        return self._domain.move(self.incumbent, self.axes, coordinates)

    def repair(self, coordinates: Floats) -> Floats:
        """The nearest coordinates that can be evaluated."""
        repaired = coordinates.clip(0.0, 1.0)
        for place, axis in self._integers.items():
            repaired[place] = axis.to_unit(axis.to_integer(repaired[place]))
        return repaired

    def features(self, points: Floats) -> Floats:
        """The whitened coordinates, then how the choices differ from the incumbent's."""
        if len(self.axes) == self._domain.dimension:
            return self.gaussian.whiten(points)
        choices = [
            c.embedding[c.axis.cell(points)] - c.embedding[c.axis.cell(self.incumbent)]
            for c in self._categoricals
        ]
        return np.hstack([self.gaussian.whiten(points[:, self.axes]), *choices])

    def _apply_floors(self) -> None:
        if self._integers:
            floors = np.zeros(len(self.axes))
            for place, axis in self._integers.items():
                floors[place] = self.tuning.integer_sigma * axis.width(self.gaussian.mean[place])
            ratios = floors / self.gaussian.deviations
            self.gaussian.scale(np.maximum(ratios, 1.0))
            self.at_floor = ratios > 0.8
