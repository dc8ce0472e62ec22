"""What a local search knows of the landscape around it: near evaluations, and a model of them."""

from collections.abc import Callable

import numpy as np

from algorithms.contract import Task
from algorithms.cube import Floats, Ints, Mask
from algorithms.parts import quadratic
from algorithms.parts.hazards import risky
from algorithms.results import Results

POINTS_PER_COEFFICIENT = 2.0
MIN_POINTS = 30
MAX_POINTS = 320  # a fit costs the cube of this
MEMORY = 2  # points kept, for each that is fitted
TWIN_DISTANCE = 0.05  # in steps; of points this close, such as a stencil's, one is kept
NOISE = 0.015  # the model's relative error, squared, when it predicts nothing
CLOSE_RANK = 0.02  # errors are taken to shrink with the value, down to this quantile
NOISY_SIZE = 3
NOISY_RANK = 0.5
CERR = 0.1
NW = 1.0
NERR = 2.0
CPOW = 1.5
SMOOTHING = 0.43
DOUBTFUL, RELIABLE = 0.3, 0.9  # rank correlations at which trust is 0 and 1


class Guide:
    """Ranks points before they are paid for, and keeps a check on how well it does so."""

    def __init__(self, task: Task, to_steps: Callable[[Floats], Floats]) -> None:
        """`to_steps` gives points in the search's metric, which may change between fits."""
        self._noisy = task.noisy
        self._to_steps = to_steps
        coefficients = (task.dimension + 1) * (task.dimension + 2) / 2
        self._size = int(np.clip(POINTS_PER_COEFFICIENT * coefficients, MIN_POINTS, MAX_POINTS))
        if task.noisy:
            self._size = min(MAX_POINTS, NOISY_SIZE * self._size)
        self._units = np.ones(0)  # of the constraints
        self._near = Results.empty(task.dimension)
        self._news: list[Results] = []
        self._correlation = 0.5
        self.model: quadratic.Quadratic | None = None

    @property
    def trust(self) -> float:
        """From 0 to 1, by how well the recent models ranked points that they had not seen."""
        return min(1.0, max(0.0, (self._correlation - DOUBTFUL) / (RELIABLE - DOUBTFUL)))

    def add(self, results: Results) -> None:
        self._news.append(results)
        if len(self._news) > MAX_POINTS:
            self._news = [Results.join(self._news)[-MEMORY * MAX_POINTS :]]

    def check(self, ranked: Results) -> None:
        """Test the model on fresh results, ranked best first."""
        points = ranked.points[: np.searchsorted(ranked.costs, np.inf)]
        count = len(points)
        if self.model is not None and count > 2:
            errors = np.argsort(self._predict(self.model, points)) - np.arange(float(count))
            spearman = 1 - 6 * float(errors @ errors) / (count**3 - count)
            self._correlation += SMOOTHING * (spearman - self._correlation)

    def refit(self, axes: Floats) -> None:
        """Model the nearest evaluations. Each row of `axes` reads a parameter off a step."""
        known = Results.join([*self._news[::-1], self._near])
        steps = self._to_steps(known.points)
        rows = _nearest_distinct(steps, self._noisy)[: MEMORY * self._size]
        self._near, self._news = known[rows], []
        rows = rows[~self._near.failed][: self._size]
        self.model = None
        if len(rows) > len(axes) + 2:
            targets, errors = self._targets(known[rows], steps[rows])
            noise = NOISE * (1.001 - self._correlation) * (errors**2 + 1e-3)
            axes = np.hstack([axes, np.zeros((len(axes), steps.shape[1] - len(axes)))])
            self.model = quadratic.fit(steps[rows], targets, noise, axes)

    def rebase(self, origin: Floats, basis: Floats) -> None:
        """Follow a change of metric, in which an old step is origin + basis @ the new one."""
        if self.model is not None:
            d, features = len(origin), self.model.gradient.shape[1]
            whole = np.eye(features)
            whole[:d, :d] = basis
            self.model = self.model.within(np.append(origin, np.zeros(features - d)), whole)

    def choose(self, candidates: Floats, count: int) -> Ints:
        """The rows of the `count` most promising candidates, in their own order."""
        costs = np.zeros(len(candidates))
        if self.model is not None and self.trust > 0:
            costs = self._predict(self.model, candidates)
        return np.sort(np.lexsort((costs, self.risky(candidates)))[:count])

    def risky(self, points: Floats) -> Mask:
        failed = self._near.failed
        if not failed.any():
            return np.zeros(len(points), dtype=bool)
        return risky(self._to_steps(points), self._to_steps(self._near.points), failed)

    def _predict(self, model: quadratic.Quadratic, points: Floats) -> Floats:
        heights = model(self._to_steps(points))
        if heights.shape[1] == 1:
            return heights[:, 0]
        return Results.of([], points, heights[:, 0], heights[:, 1:] * self._units).costs

    def _targets(self, data: Results, steps: Floats) -> tuple[Floats, Floats]:
        """Values and constraints at a size of about 1, and each row's likely error."""
        heights = data.values - data.values.min()
        levels = np.sort(heights)
        unit = levels[len(levels) // 2] or levels[-1] or 1.0
        heights = np.minimum(heights / unit, 1e50)
        if not data.constraints.size:
            close = levels[int((NOISY_RANK if self._noisy else CLOSE_RANK) * len(levels))]
            if self._noisy and NW:
                distances = np.einsum("ij,ij->i", steps, steps)
                return heights[:, None], NERR * (
                    distances / (np.median(distances) + 1e-100) + 0.3
                ) ** NW
            return heights[:, None], heights + close / unit
        self._units = np.median(np.abs(data.constraints), axis=0) + 1e-100
        targets = np.column_stack([heights, np.clip(data.constraints / self._units, -1e50, 1e50)])
        distances = np.einsum("ij,ij->i", steps, steps)
        return targets, (distances / (np.median(distances) + 1e-100)) ** CPOW * CERR


def _nearest_distinct(steps: Floats, repeats: bool) -> Ints:
    """Rows by rising length, without the twins of earlier rows unless `repeats` tell something."""
    lengths = np.einsum("ij,ij->i", steps, steps)
    if repeats:
        return np.argsort(lengths)
    cells = np.rint(steps / TWIN_DISTANCE) @ np.cos(np.arange(steps.shape[1]))
    rows = np.unique(cells, return_index=True)[1]
    return rows[np.argsort(lengths[rows])]
