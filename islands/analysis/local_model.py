"""A model of the objectives and constraints around the best point.

It learns from the evaluations whose values differ from the best by about the tolerance, since
those outline the region within it. Its axes follow their spread, so a narrow valley looks round.
Where that fits badly, as at a kink, powers of the distance along each axis may take its place.
"""

from typing import NamedTuple

import numpy as np

from islands.algorithms.core.domain import Floats, Ints
from islands.algorithms.core.results import LARGE
from islands.algorithms.surrogates.gaussian_process import GaussianProcess, Kernel
from islands.analysis.anova import ANOVA_COLUMNS, ANOVA_POINTS, AnovaProcess
from islands.analysis.model import STEPS, farthest_first, held_out, most_points, some_of
from islands.analysis.variables import Variables
from islands.journal.log import RunLog

BAND = 0.5  # decades below the tolerance; above it, where a model fits worse, half as many
ROUND_OFF = 1e-5  # of the tolerance: a smaller difference tells a model nothing
NOISY_REACH = 6.0
STRAY = 10.0  # times the lower quartile of the distances from the best point
# An axis along which few points have moved so far gets the nearest others that have.
MOVED, FEW, MOVERS = 1e-3, 0.1, 4
MISFIT, BETTER = 0.05, 0.5  # in tolerances; and of that error, what the powers must stay under
RIDGE, COINCIDENT = 1e-4, 1e-4


class Change(NamedTuple):
    """From the best point, with a row for each point and a column for each output."""

    mean: Floats
    deviation: Floats


class Outputs:
    """A Gaussian process, with deviations as wide as its held-out errors show that they must be."""

    def __init__(self, points: Floats, outputs: Floats, noisy: bool) -> None:
        self.scale = np.maximum(np.median(np.abs(outputs), axis=0), 1e-3 * np.ptp(outputs, axis=0))
        self.scale[self.scale == 0] = 1e-100
        kernel, self._origin = Kernel.usual(points.shape[1], noisy), 0 * points[:1]
        self._process = process = GaussianProcess(kernel, points, outputs / self.scale).tuned(STEPS)
        errors, deviations = held_out(process, len(points))
        self.errors = errors * self.scale
        surprises = errors**2 / (deviations**2 + np.outer(process.noise, process.variances))
        self._widening = np.sqrt(surprises.mean(axis=0)).clip(min=1)
        # A posterior mean is linear in the data, so the answer to a pulse at the origin is in
        # proportion to the covariance with the origin.
        pulse = np.eye(len(points) + 1, 1)
        self._pulse = GaussianProcess(process.kernel, np.vstack([self._origin, points]), pulse)

    def change(self, points: Floats) -> Change:
        points = np.vstack([self._origin, points])
        (means, deviations), pulse = self._process.posterior(points), self._pulse.predict(points)
        variances = deviations**2 + deviations[0] ** 2 * (1 - 2 * pulse / (pulse[0] + 1e-300))
        deviations = np.sqrt(variances[1:].clip(min=0)) * self._widening
        return Change((means[1:] - means[0]) * self.scale, deviations * self.scale)


class Powers:
    """An anchored ANOVA process of one output, on offsets from the best point, which is first."""

    def __init__(self, offsets: Floats, outputs: Floats) -> None:
        self._sides, self._scale = 2 * np.abs(offsets).max(axis=0) + 1e-9, np.ptp(outputs) or 1.0
        self._process = AnovaProcess.fit(offsets / self._sides, outputs / self._scale, offsets[0])
        errors, deviations = held_out(self._process, len(offsets))
        self.errors = errors * self._scale
        self._widening = max(np.sqrt(np.square(errors).sum() / np.square(deviations).sum()), 1.0)

    def change(self, offsets: Floats) -> Change:
        means, deviations = self._process.posterior(offsets / self._sides)
        return Change(means * self._scale, deviations * self._scale * self._widening)


class LocalModel:
    def __init__(
        self, log: RunLog, variables: Variables, best: int, tickets: Ints, gaps: Floats
    ) -> None:
        """`gaps` are how much worse each ticket is than the best, in tolerances, or NaN."""
        self._log, self._variables = log, variables
        self._centre = variables.features(log.space.encode(log.table["x"][[best]]))
        columns, valued = self._centre.shape[1], np.isfinite(gaps).all(axis=1)
        most = most_points(columns)
        wanted = min(2 * (columns + 1) * (columns + 2) + 10, most)
        rows = np.flatnonzero(valued)[self._select(tickets[valued], gaps[valued], wanted)]
        self._metric = _whitening(self._offsets(tickets[rows]))
        if log.noisy:
            rows = some_of(rows, 2 * most)
            chosen, outputs = tickets[rows], gaps[rows]
        else:
            chosen, outputs = np.append(best, tickets[rows]), np.insert(gaps[rows], 0, 0, axis=0)
            rows, distances = farthest_first(self._inputs(chosen), max(wanted, 60))
            rows = rows[: max(int((distances > COINCIDENT).sum()), 2)]
            chosen, outputs = chosen[rows], outputs[rows]
        self.points = log.space.encode(log.table["x"][chosen])
        self.objectives = Outputs(self._inputs(chosen), outputs, log.noisy)
        self._powers, misfit = None, _misfit(self.objectives.errors)
        if misfit[0] > MISFIT and columns <= ANOVA_COLUMNS and not (log.noisy or log.objectives):
            powers = Powers(self._offsets(chosen[:ANOVA_POINTS]), outputs[:ANOVA_POINTS])
            if (_misfit(powers.errors) < BETTER * misfit).all():
                self._powers = powers
        self.constraints = None
        if log.constraints:  # where they are broken the user may have given no value
            others = some_of(tickets[~valued])
            others = others[np.linalg.norm(self._inputs(others), axis=1).argsort()[: wanted // 2]]
            chosen = np.concatenate([[best], chosen[chosen != best], others])
            g = log.constraints[chosen]
            known = np.flatnonzero((np.abs(g) < LARGE).all(axis=1))
            if len(known) > 2 and known[0] == 0:
                self.constraints = Outputs(self._inputs(chosen[known]), g[known] - g[0], log.noisy)

    def change(self, points: Floats) -> Change:
        """Of each objective, in tolerances, at points of the unit cube."""
        if self._powers:
            return self._powers.change(self._variables.features(points) - self._centre)
        return self.objectives.change(self.inputs(points))

    def inputs(self, points: Floats) -> Floats:
        """For points of the unit cube."""
        return (self._variables.features(points) - self._centre) @ self._metric

    def _inputs(self, tickets: Ints) -> Floats:
        return self._offsets(tickets) @ self._metric

    def _offsets(self, tickets: Ints) -> Floats:
        points = self._log.space.encode(self._log.table["x"][tickets])
        return self._variables.features(points) - self._centre

    def _select(self, tickets: Ints, gaps: Floats, wanted: int) -> Ints:
        if self._log.noisy:
            # A cut through the noise would flatten the model, so it lies well above most values.
            low, high = np.quantile(gaps, [0.05, 0.6])
            return some_of(np.flatnonzero(gaps[:, 0] <= high + NOISY_REACH * max(high - low, 1)))
        sizes = np.abs(gaps).max(axis=1)
        decades = np.log10(sizes.clip(min=1e-12))
        remoteness = np.where(decades > 0, 2 * decades, -decades) + 100 * (sizes < ROUND_OFF)
        order, count = remoteness.argsort(), max(wanted, int((remoteness < BAND).sum()))
        rows = some_of(order[:count], 8 * wanted)
        # Other basins and other choices have values as near, and say nothing about this one.
        lengths = np.linalg.norm(offsets := self._offsets(tickets[rows]), axis=1)
        near = lengths <= STRAY * np.quantile(lengths, 0.25)
        near = near | (near.sum() < len(near) / 2)
        rows, moved = rows[near], np.abs(offsets[near]) > MOVED
        rest = some_of(order[~np.isin(order, rows)])
        offsets = self._offsets(tickets[rest])
        nearest = np.linalg.norm(offsets, axis=1).argsort()
        movers = (np.abs(offsets[nearest]) > MOVED) & (moved.mean(axis=0) < FEW)
        movers &= movers.cumsum(axis=0) <= MOVERS
        return np.append(rows, rest[nearest][movers.any(axis=1)])


def _misfit(errors: Floats) -> Floats:
    """The root mean square and the median, at the points that both models have."""
    sizes = np.abs(errors[:ANOVA_POINTS])
    return np.array([np.square(sizes).mean() ** 0.5, np.median(sizes)])


def _whitening(offsets: Floats) -> Floats:
    """Makes the directions of the offsets alike, and their typical length 1."""
    moved = np.abs(offsets) > 1e-9  # few points leave a bound, or change a whole number
    scales = np.sqrt(np.square(offsets).sum(axis=0) / moved.sum(axis=0).clip(min=1))
    scales[scales < 1e-9] = MOVED
    lengths = np.linalg.norm(offsets / scales, axis=1, keepdims=True)
    directions, width = offsets / scales / lengths.clip(min=1e-9), len(scales)
    covariance = directions.T @ directions * width / len(offsets)
    spreads, axes = np.linalg.eigh(covariance + np.diag((1 - moved.mean(axis=0)) ** 4))
    # With few points for each direction, the spreads of some would be small by chance.
    ridge = RIDGE + (width / len(offsets)) ** 2
    metric = axes / np.sqrt(spreads + ridge) @ axes.T / scales[:, None]
    return metric / (np.quantile(np.linalg.norm(offsets @ metric, axis=1), 0.7) or 1.0)
