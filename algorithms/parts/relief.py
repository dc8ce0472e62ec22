"""Which differences in cost mean something, and whether a hill lies between two points."""

import math
from collections import deque

import numpy as np

from algorithms.contract import Optimum, Task
from algorithms.cube import Floats
from algorithms.parts.clustering import squared_distances
from algorithms.results import INFEASIBLE, Results
from algorithms.staged import Steps

FIRST_COSTS = 32  # the first feasible points fill the space, and later ones crowd into basins
LEVEL = 1e-7  # of the height: costs this close are equal
ROUNDING = 1e-14
NOISE_WINDOW = 256
NOISE_MARGIN = 4.0  # standard deviations; the best of many draws is lucky by two or three
# Places on the way from the worse point, near which the ridge tends to lie. They are uneven, so
# that evenly spaced optima cannot hide the hills between them.
PROBES = (0.38, 0.11, 0.64, 0.02, 0.86)
COINCIDENT = 1e-6  # in the unit cube
APART = 1e-3


class Relief:
    """The landscape's own units, so that nothing depends on the scale or offset of values."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._first: list[float] = []
        self._recent: deque[Results] = deque(maxlen=NOISE_WINDOW)
        self._unmeasured = 0
        self.best = math.inf
        self.height = 0.0  # how far a good random point lies above the best
        self.noise = 0.0  # a standard deviation

    @property
    def slack(self) -> float:
        """The largest difference in cost that means nothing."""
        rounding = ROUNDING * abs(self.best) if self.best < INFEASIBLE else 0.0
        return max(LEVEL * self.height, NOISE_MARGIN * self.noise, rounding)

    @property
    def ceiling(self) -> float:
        """The highest cost of an optimum that `find_all` asks for."""
        return self.best + self._task.tolerance + self.slack

    def observe(self, results: Results) -> None:
        best = float(results.costs.min(initial=self.best))
        missing = FIRST_COSTS - len(self._first)
        if missing:
            self._first += results.costs[results.feasible][:missing].tolist()
        if missing or best < self.best:
            self.best = best
            above = sorted(cost for cost in self._first if cost > best)
            self.height = above[len(above) // 4] - best if above else 0.0
        if self._task.noisy:
            self._measure_noise(results[results.feasible])

    def _measure_noise(self, results: Results) -> None:
        """Between the closest pairs of points, little but noise differs."""
        self._recent.append(results[-NOISE_WINDOW:])
        self._unmeasured += len(results)
        if self._unmeasured < FIRST_COSTS:
            return
        self._unmeasured = 0
        recent = Results.join(self._recent)[-NOISE_WINDOW:]
        squares = squared_distances(recent.points, recent.points)
        np.fill_diagonal(squares, np.inf)
        closest = np.argsort(squares.min(axis=1))[: len(recent) // 4]
        gaps = recent.costs[closest] - recent.costs[squares.argmin(axis=1)[closest]]
        self.noise = float(np.median(np.abs(gaps)))  # 0.95 deviations, for normal noise


def same_basin(
    one: Optimum, other: Optimum, task: Task, relief: Relief, probes: int = len(PROBES)
) -> Steps[bool]:
    """Whether nothing worse than both lies between them. The first hill ends the test."""
    better, worse = sorted((one, other), key=lambda optimum: optimum.cost)
    way = better.point - worse.point
    if np.abs(way).max() < COINCIDENT:
        return True
    if any(way[cells.axis] for cells in task.discrete if not cells.ordered):
        return not worse.converged  # nothing lies between two choices
    obstacles = 0
    for share in PROBES[:probes]:
        cost = (yield (worse.point + share * way)[None]).costs[0]
        if cost >= INFEASIBLE > worse.cost:
            # One failure may be chance, and a short chord of a curved limit is infeasible.
            obstacles += 1
            if obstacles > 1 and apart(one.point, other.point):
                return False
        elif cost > worse.cost + relief.slack:
            return False
    return True


def apart(one: Floats, other: Floats) -> bool:
    """Whether two searches that came to rest here can hardly have meant the same point."""
    return bool(np.abs(one - other).max() > APART)
