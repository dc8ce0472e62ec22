"""The search on one model: candidates compete for the faces of the front."""

import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from islands.algorithms.bayesian.acquisition import ACCEPTED_RISK, log_expected_improvement
from islands.algorithms.core import Floats, Ints, Task
from islands.algorithms.core.algorithm import Forecasts
from islands.algorithms.core.clustering import best_of_each
from islands.algorithms.core.domain import COINCIDENT, squared_distances
from islands.algorithms.pareto.archive import Archive, objectives
from islands.algorithms.pareto.indicators import AUGMENTATION, hypervolume_gain, maximin
from islands.algorithms.pareto.model import Model
from islands.algorithms.pareto.tuning import ParetoTuning

RISK_PENALTY = 1e3  # subtracted from a logarithm
SOLVER_STEPS = 10
MATES = 30  # the members nearest the centre
SPARE = 20  # candidates that are kept beyond the quota
TIES, TIED = 3, 1e-9  # so many points so near the best of an objective show that it goes no lower
SPACING = 0.5  # from a pending point, as a share of the distance to the nearest evaluated one


class Candidates(NamedTuple):
    """A row for each. Objectives are scaled."""

    points: Floats
    x: Floats  # in the model's coordinates
    clearances: Floats  # the squared distance to the nearest evaluated point
    scores: Floats
    faces: Ints
    log_chances: Floats  # of being feasible
    hopes: Floats  # objectives that lead the front by what is expected
    forecasts: Floats  # cautious ones, since a believed point keeps others from its place

    def rows(self, rows: Ints) -> "Candidates":
        return Candidates._make(column[rows] for column in self)


class Acquisition:
    """`offer` candidates, then `take` the best. It keeps the best one for each face of the front.

    They are compared by the expected maximin improvement (Svenson and Santner 2010), times the
    chance of being feasible, and taken by the gain in hypervolume.
    """

    def __init__(
        self, task: Task, tuning: ParetoTuning, model: Model, archive: Archive, trust: float
    ) -> None:
        """Candidates lie within `trust` radii of a member."""
        self._task, self._tuning, self._model = task, tuning, model
        self._archive = copy.copy(archive)  # an update may change its scale
        self._front = archive.scaled(objectives(archive.front))
        self._count = task.objectives if len(self._front) else 0  # of them among the outputs
        members = model.coordinates(archive.members.points)
        nearest = np.argsort(np.square(members).sum(axis=1))[: len(model.known)]
        self._mates, self._members = archive.members.points[nearest[:MATES]], members[nearest]
        self.trust = trust
        self._pending = model.known[:1]  # never empty; an evaluated point keeps none away
        self.quota = tuning.quota(archive.count)  # of points that may yet be taken
        ties = (np.abs(archive.scaled(objectives(archive.data))) < TIED).sum(axis=0)
        self._floor = np.where(ties >= TIES, 0.0, -np.inf)
        self._exploration = tuning.exploration
        self._best: Candidates | None = None
        self._gains = np.empty(0)  # upper bounds

    @property
    def points(self) -> Floats:
        """The best candidates, or else the members, the best or nearest first."""
        return self._best.points if self._best else self._mates

    @property
    def mates(self) -> Floats:
        return np.vstack([self.points, self._mates])

    def widen(self) -> None:
        """Look anywhere, for fewer points, and give more weight to what is not known."""
        self.trust, self.quota = np.inf, 1 + self.quota // 3
        self._exploration = self._tuning.outside_exploration

    def believe(self, forecasts: Forecasts) -> None:
        """As if these points had been evaluated. An infinite forecast says nothing."""
        points = np.frombuffer(b"".join(forecasts)).reshape(len(forecasts), -1)
        x, rows = self._model.coordinates(points), np.array([*forecasts.values()])
        self._pending = np.vstack([self._pending, x])
        self._front = np.vstack([self._front, self._archive.scaled(rows[rows[:, 0] < np.inf])])
        if self._best:
            self._gains[_squares(self._best.x, x) < SPACING**2 * self._best.clearances] = -1.0

    def offer(self, points: Floats) -> bool:
        """Says whether any counts: it must be trusted, allowed, and apart from other points."""
        domain = self._task.domain
        points = domain.round(points.clip(*self._model.box))
        x = self._model.coordinates(points)
        clearances = _squares(x, self._model.known)
        usable = clearances > COINCIDENT**2
        usable &= _squares(x, self._pending) >= SPACING**2 * clearances
        if self.trust < np.inf:
            usable &= _squares(x, self._members) <= 1.001 * self.trust**2  # a descent ends on it
            usable &= np.square(x).sum(axis=1) <= self._tuning.reach**2
        usable[usable] = domain.allows(points[usable])
        if not usable.any():
            return False
        found = Candidates(points[usable], x[usable], clearances[usable], *self._assess(x[usable]))
        if self._best:
            found = Candidates._make(map(np.concatenate, zip(self._best, found, strict=True)))
        best = best_of_each(found.faces, -found.scores)
        best = best[np.argsort(-found.scores[best], kind="stable")[: SPARE + self.quota]]
        self._best, self._gains = found.rows(best), np.full(len(best), np.inf)
        return True

    def take(self) -> tuple[Floats, Floats] | None:
        """The candidate that gains most, and its forecast. Gains only fall, so few are renewed.

        The first is given even if it gains nothing. Taken and crowded ones have the gain -1.
        """
        best, gains, renewed = self._best, self._gains, set()
        if not (self.quota and best):
            return None
        while self._count and (row := int(gains.argmax())) not in renewed and gains[row] > 0:
            gain = hypervolume_gain(best.hopes[row], self._front)
            gains[row] = gain * np.exp(best.log_chances[row])
            renewed.add(row)
        if gains[row := int(gains.argmax())] <= 0 and gains.min() < 0:
            return None
        gains[row], self.quota = -1.0, self.quota - 1
        return best.points[row], self._archive.ideal + self._archive.span * best.forecasts[row]

    def predict(self, points: Floats) -> Floats:
        """The scaled objectives, once there is a front."""
        means = self._model.posterior(self._model.coordinates(points))[0]
        return self._archive.scaled(means[:, : self._count])

    def descend(self, start: Floats, weights: Floats | None = None) -> Floats:
        """On the model, lower the weighted sum of the objectives, or else all of them alike.

        The latter follows Pascoletti and Serafini 1984. Sampling would miss valleys and corners.
        """
        from scipy.linalg import block_diag
        from scipy.optimize import minimize

        model, domain, k = self._model, self._task.domain, self._count
        if not (k and len(axes := domain.free_axes(start))):
            return start
        columns, origin = domain.ordered.searchsorted(axes), model.coordinates(start[None])[0]
        # Each objective is bounded by the last variable, or a weighted sum is.
        mix = (np.eye(k) + AUGMENTATION if weights is None else weights[None]) / self._archive.span
        levels, slopes = model.linearize(origin)
        levels[k:] = -self._tuning.caution * model.posterior(origin[None])[1][0, k:]
        mix /= np.linalg.norm(mix @ slopes[:k, columns], axis=1).mean() or 1.0
        sizes = np.linalg.norm(slopes[k:, columns], axis=1) + 1e-100
        rows = block_diag(mix, np.diag(1 / sizes))
        bounded, last = np.arange(len(rows)) < len(mix), np.eye(len(axes) + 1)[-1]

        @lru_cache(maxsize=1)
        def slack(*t: float) -> tuple[Floats, Floats]:
            x = origin.copy()
            x[columns] += t[:-1]
            means, gradients = model.linearize(x)
            values = bounded * t[-1] - rows @ (means - levels)
            return values, np.column_stack([-rows @ gradients[:, columns], bounded])

        side = 2 * min(self.trust, self._tuning.reach) / len(axes) ** 0.5
        box = ((model.box - start)[:, axes] / model.radius).clip(-side, side)
        found = minimize(
            lambda t: (t[-1], last),
            np.zeros(len(last)),
            jac=True,
            method="SLSQP",
            bounds=[*box.T, (None, None)],
            constraints={
                "type": "ineq",
                "fun": lambda t: slack(*t)[0],
                "jac": lambda t: slack(*t)[1],
            },
            options={"maxiter": SOLVER_STEPS, "ftol": 1e-6},
        )
        point = start.copy()
        step = np.nan_to_num(found.x[:-1])
        point[axes] += model.radius * step / max(1.0, float(np.linalg.norm(step)) / self.trust)
        return domain.settle(point.clip(0.0, 1.0))

    def _assess(self, x: Floats) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """The last columns of `Candidates`."""
        from scipy.special import log_ndtr

        model, k = self._model, self._count
        means, deviations = model.posterior(x)
        chances = log_ndtr(-means[:, k:] / deviations[:, k:]).sum(axis=1)
        if model.risk:
            chances -= RISK_PENALTY * np.maximum(model.risk.predict(x)[:, 0] - ACCEPTED_RISK, 0.0)
        if not k:
            unknown = np.full((len(x), self._task.objectives), np.inf)
            return chances, np.arange(len(x)), chances, unknown, unknown
        means = np.maximum(self._archive.scaled(means[:, :k]), self._floor)
        deviations = deviations[:, :k] / self._archive.span
        leads, faces = maximin(means, self._front)
        spreads = self._exploration * deviations.mean(axis=1) + 1e-12
        expected = log_expected_improvement(leads, spreads)
        hopes = np.maximum(means - (np.exp(expected) - leads)[:, None], self._floor)
        return expected + chances, faces, chances, hopes, means + self._tuning.caution * deviations


def _squares(rows: Floats, others: Floats) -> Floats:
    """From each row to the nearest of the others."""
    return squared_distances(rows, others).min(axis=1)
