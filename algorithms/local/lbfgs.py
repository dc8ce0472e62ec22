"""L-BFGS (Nocedal 1980) with finite-difference gradients, projected onto the bounds.

The line search takes any decrease, and tries several lengths at once when workers are spare.
"""

from collections import deque

import numpy as np

from islands.algorithms.core import Floats, Results, Steps, Task

FORWARD_STEP, CENTRAL_STEP = 1e-8, 1e-6
FIRST_STEP = 0.05
MEMORY = 80
MAX_BACKTRACKS = 5
STEP_LENGTHS = np.array([1.0, 0.3, 2.5, 0.05])


class FiniteDifferenceLBFGS:
    """Moves along the continuous axes. A failure switches forward and central differences."""

    def __init__(self, task: Task) -> None:
        self._task, self._axes = task, task.domain.continuous
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)  # (s, y)
        self._last: tuple[Floats, Floats] | None = None  # x, and the gradient there
        self._central = False

    def step(self, start: Results) -> Steps[Results]:
        """One iteration. Returns the best point met, which is `start` itself on failure."""
        gradient = yield from self._gradient(start)
        found = start if gradient is None else (yield from self._line_search(start, gradient))
        if found is start:
            if self._central:
                self._pairs.clear()
            self._central, self._last = not self._central, None
        return found

    def _gradient(self, start: Results) -> Steps[Floats | None]:
        x, n = start.points[0, self._axes], len(self._axes)
        if self._central:
            ends = np.clip([x + CENTRAL_STEP, x - CENTRAL_STEP], 0.0, 1.0)
        else:
            ends = (x + np.where(x < 0.5, FORWARD_STEP, -FORWARD_STEP))[None]
        points = np.repeat(start.points, ends.size, axis=0)
        points[np.arange(ends.size), np.tile(self._axes, len(ends))] = ends.ravel()
        results = yield points
        if not (results.feasible.all() and start.feasible[0]):
            return None
        if self._central:
            return (results.values[:n] - results.values[n:]) / (ends[0] - ends[1])
        return (results.values - start.values[0]) / (ends[0] - x)

    def _line_search(self, start: Results, gradient: Floats) -> Steps[Results]:
        x = start.points[0, self._axes]
        free = np.where(gradient > 0, x > 0.0, x < 1.0)
        gradient = gradient * free
        if np.abs(gradient).max() < np.finfo(float).tiny:  # flat, or too small to divide by
            return start
        if self._last is not None:
            s, y = x - self._last[0], gradient - self._last[1]
            if s @ y > 1e-10 * np.linalg.norm(s) * np.linalg.norm(y):
                self._pairs.append((s, y))
        self._last = x, gradient
        step = self._direction(gradient) * free
        step /= max(1.0, 2 * np.abs(step).max())  # at most half the range
        lengths = STEP_LENGTHS[: 1 + self._task.workers // 4]
        for _ in range(MAX_BACKTRACKS):
            trials = x + lengths[:, None] * step
            results = yield self._task.domain.move(start.points[0], self._axes, trials)
            if results.lowest_cost < start.costs[0]:
                return results.best()
            # Backtrack to the minimum of a parabola through the shortest trial.
            step *= lengths.min()
            fall = abs(gradient @ step)
            rise = results.feasible_values[lengths.argmin()] - start.values[0]
            step *= np.clip(0.5 * fall / (rise + fall + 1e-300), 0.05, 0.5)
        return start

    def _direction(self, gradient: Floats) -> Floats:
        """The two-loop recursion. H_0 is s.s / s.y, a longer step than the usual s.y / y.y."""
        if not self._pairs:
            return -FIRST_STEP / np.abs(gradient).max() * gradient
        q, alphas = -gradient, []
        for s, y in reversed(self._pairs):
            alphas.append(s @ q / (s @ y))
            q -= alphas[-1] * y
        s, y = self._pairs[-1]
        q *= s @ s / (s @ y)
        for s, y in self._pairs:
            q += (alphas.pop() - y @ q / (s @ y)) * s
        return q
