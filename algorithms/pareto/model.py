"""Gaussian processes of all objectives and constraints, around one point of the front."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from islands.algorithms.bayesian.model import CHOICE_DISTANCE, MAX_COLUMNS
from islands.algorithms.core import Floats, Ints, Mask, Task
from islands.algorithms.pareto.archive import Archive, objectives
from islands.algorithms.pareto.outliers import extreme
from islands.algorithms.pareto.tuning import ParetoTuning
from islands.algorithms.surrogates.base import group_columns
from islands.algorithms.surrogates.gaussian_process import GaussianProcess, Kernel
from islands.algorithms.surrogates.inverse_distance import InverseDistance

# Of the warping log(1 + bend * gap). A gap is from the lowest output, or for a negative bend from
# the highest, in units of the median gap.
OBJECTIVE_BENDS = np.array([[1e-9], [1.0], [10.0]])
CONSTRAINT_BENDS = np.vstack([OBJECTIVE_BENDS, [[-1.0], [-10.0]]])
MAX_GAP = 1e12


@dataclass(frozen=True)
class WarpedProcess:
    """Each output is origin + unit * expm1(offset + size * the process's)."""

    process: GaussianProcess
    origin: Floats
    unit: Floats
    offset: Floats
    size: Floats

    @classmethod
    def fit(cls, kernel: Kernel, x: Floats, outputs: Floats, bends: Floats, steps: int) -> Self:
        """With the likeliest warping of each output (Snelson et al. 2004)."""
        count, columns = len(x), np.arange(outputs.shape[1])
        origins = np.where(bends > 0, outputs.min(axis=0), outputs.max(axis=0))
        gaps = np.abs(outputs[:, None] - origins)
        medians = np.maximum(np.sort(gaps, axis=0)[count // 2], gaps.max(axis=0) / MAX_GAP)
        medians = np.where(medians > 0, medians, 1.0)
        units = medians / bends
        warped = np.log1p(gaps / np.abs(units))
        offsets, sizes = warped.mean(axis=0), warped.std(axis=0) + 1e-30
        standard = (warped - offsets) / sizes
        fits = GaussianProcess(kernel, x, standard.reshape(count, -1)).log_likelihoods
        jacobians = -count * (offsets + np.log(sizes * np.abs(units)))
        best = (fits.reshape(units.shape) + jacobians).argmax(axis=0), columns
        process = GaussianProcess(kernel, x, standard[:, *best])
        process = process.tuned(steps) if steps else process
        return cls(process, origins[best], units[best], offsets[best], sizes[best])

    def posterior(self, x: Floats) -> tuple[Floats, Floats]:
        means, deviations = self.process.posterior(x)
        values, slopes = self._unwarp(means)
        return values, np.abs(slopes) * deviations

    def linearize(self, x: Floats) -> tuple[Floats, Floats]:
        means, gradients = self.process.linearize(x)
        values, slopes = self._unwarp(means)
        return values, slopes[:, None] * gradients

    def _unwarp(self, means: Floats) -> tuple[Floats, Floats]:
        grown = np.expm1(np.clip(self.offset + self.size * means, -3.0, 30.0))
        return self.origin + self.unit * grown, self.unit * self.size * (1 + grown)


def _working_box(points: Floats, failed: Mask) -> Floats:
    """The cube, drawn back from each face on which all points have failed, as at a zero area."""
    faces, working = np.array([[0.0], [1.0]]), points[~failed]
    nearest = np.array([working.min(axis=0, initial=0.5), working.max(axis=0, initial=0.5)])
    failing = (points[failed, None] == faces).any(axis=0)
    return faces + failing * (nearest - faces) / 2


class Model:
    """Its outputs are the objectives, once a point is feasible, and then the violated constraints.

    Each objective has its own kernel. Constraints that are known at the same points share one.
    """

    def __init__(self, task: Task, tuning: ParetoTuning, rng: np.random.Generator) -> None:
        self._task, self._tuning = task, tuning
        self._embeddings = [axis.embedding(MAX_COLUMNS, rng) for axis in task.domain.categorical]
        self._origin, self.radius = self._features(np.zeros((1, task.dimension))), 1.0
        self._usual = Kernel.usual(self._origin.size)
        self._kernels: dict[int, Kernel] = {}
        self._parts: list[WarpedProcess] = []
        self._refit_at = 0.0
        self._near = tuning.near_points + 2 * task.dimension
        self.box = np.array([[0.0], [1.0]])  # the lower bounds, and the upper
        self.known = self._origin  # the coordinates of evaluated points nearby
        self.risk: InverseDistance | None = None  # of failure, if there is one nearby

    def fit(self, archive: Archive, centre: Floats) -> None:
        tuning, k = self._tuning, self._task.objectives
        data, count = archive.data, archive.count
        self._origin = self._features(centre[None])
        offsets = self._features(data.points) - self._origin
        squares = np.einsum("ij,ij->i", offsets, offsets)
        order = np.argsort(squares, kind="stable")
        self.radius = math.sqrt(squares[order[: self._near]].mean()) or 1.0
        x, data = offsets[order] / self.radius, data[order]
        self.known = x[: 4 * self._near]

        steps = tuning.refit_steps if count >= self._refit_at else 0
        if steps:
            self._refit_at = count + max(2, tuning.refit_share * count)
        outputs = np.hstack([objectives(data), data.constraints])
        penalties = extreme(outputs)
        penalties[:, :k] |= np.pad(archive.penalties, (len(archive.front), 0))[order, None]
        known, failed = (outputs < np.inf) & ~penalties, data.failed | penalties.any(axis=1)
        violated = k + np.flatnonzero(((outputs > 0) & (outputs < np.inf))[:, k:].any(axis=0))
        groups = [[column] for column in range(k)] if len(archive.front) else []
        self._parts = []
        for columns in groups + group_columns(known, violated):
            rows = self._select(np.flatnonzero(known[:, columns[0]]))
            kernel = self._kernels.get(columns[0], self._usual)
            bends = OBJECTIVE_BENDS if columns[0] < k else CONSTRAINT_BENDS
            part = WarpedProcess.fit(kernel, x[rows], outputs[rows][:, columns], bends, steps)
            self._kernels[columns[0]] = part.process.kernel
            self._parts.append(part)
        self.box = _working_box(data.points, failed)
        risks = failed[: 2 * self._near, None].astype(float)
        self.risk = InverseDistance(x[: len(risks)], risks) if risks.any() else None

    def coordinates(self, points: Floats) -> Floats:
        """The ordered axes come first."""
        return (self._features(points) - self._origin) / self.radius

    def posterior(self, x: Floats) -> tuple[Floats, Floats]:
        means, deviations = zip(*(part.posterior(x) for part in self._parts), strict=True)
        return np.hstack(means), np.hstack(deviations) + 1e-300

    def linearize(self, x: Floats) -> tuple[Floats, Floats]:
        means, gradients = zip(*(part.linearize(x) for part in self._parts), strict=True)
        return np.concatenate(means), np.concatenate(gradients)

    def _select(self, rows: Ints) -> Ints:
        """The nearest points lie along the front. Ever sparser far ones show what lies across."""
        near, far = self._near, self._tuning.far_points
        if len(rows) <= near + far:
            return rows
        sparse = np.unique(np.geomspace(near, len(rows) - 1, far).round().astype(int))
        return np.append(rows[:near], rows[sparse])

    def _features(self, points: Floats) -> Floats:
        domain = self._task.domain
        pairs = zip(domain.categorical, self._embeddings, strict=True)
        choices = [CHOICE_DISTANCE * embedding[axis.cell(points)] for axis, embedding in pairs]
        return np.hstack([points[:, domain.ordered], *choices])
