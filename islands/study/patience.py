"""Counts the evaluations since the last gain that matters."""

import math

import moocore
import numpy as np

from islands.algorithms import Results, Task
from islands.algorithms.core.domain import Floats
from islands.algorithms.core.results import INFEASIBLE, ROUNDING
from islands.algorithms.multistart.scale import ObjectiveScale

RELATIVE_GAIN = 1e-9  # of the objective's scale, or of the violation
FRONT_GAIN = 0.01  # of the front's extent: a continuous front can always be filled in further


class Stagnation:
    """Small gains add up: each is measured from the best at the last one that mattered."""

    def __init__(self, task: Task) -> None:
        self._scale = ObjectiveScale(task)
        self._reference = math.inf
        self._find_all, self._optima = task.find_all, 0
        self._front = np.empty((0, task.objectives))  # of the points that mattered
        self._least_gain = np.zeros(task.objectives)
        self.evaluations = 0

    def observe(self, results: Results, optima: int, most: float) -> None:
        """Results in their order, of which `most` count, and the number of optima listed."""
        self._scale.observe(results)
        self.evaluations += len(results)
        for row in np.flatnonzero(results.costs < self._reference).tolist():
            if self._matters(cost := float(results.costs[row])):
                self._reference, self.evaluations = cost, len(results) - 1 - row
        if results.objectives is not None:
            for row in np.flatnonzero(results.feasible).tolist():
                if self._extends_front(results.objectives[row]):
                    self.evaluations = min(self.evaluations, len(results) - 1 - row)
        if self._find_all and optima > self._optima:  # another optimum is a gain too
            self._optima, self.evaluations = optima, 0
        self.evaluations = int(min(self.evaluations, most))

    def _extends_front(self, point: Floats) -> bool:
        """Whether no earlier gain epsilon-dominates it. Then it is kept."""
        if (self._front - self._least_gain <= point).all(axis=1).any():
            return False
        self._front = moocore.filter_dominated(np.vstack([self._front, point]))
        # A few far ends, such as penalties, would hide every gain between them.
        distinct = map(np.unique, self._front.T)
        low, high = np.transpose([np.quantile(f, [0.1, 0.9], method="lower") for f in distinct])
        self._least_gain = np.maximum(FRONT_GAIN * (high - low), ROUNDING * np.abs(low))
        return True

    def _matters(self, cost: float) -> bool:
        if self._reference >= INFEASIBLE:  # such costs grow in step with the violation
            return cost < (1 - RELATIVE_GAIN) * self._reference
        if self._front.shape[1] > 1:  # feasible points are judged by the front
            return False
        least = max(RELATIVE_GAIN * self._scale.f_scale, ROUNDING * abs(cost))
        return cost < self._reference - least
