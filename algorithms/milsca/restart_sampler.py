"""Tuned MILSCA's start points: the level sets and clusters of a uniform sample, or migrants."""

from collections import deque

import numpy as np

from islands.algorithms.core import Floats, Optimum, Results
from islands.algorithms.core.clustering import best_of_each, kmeans
from islands.algorithms.core.domain import squared_distances
from islands.algorithms.milsca.filling import level_set
from islands.algorithms.milsca.settings import MILSCASettings

MAX_SAMPLE = 512  # the best so many are kept
MAX_VISITED = 256
MAX_MIGRANTS = 100  # the latest
MIN_LEVEL_SET = 8


class RestartSampler:
    def __init__(self, settings: MILSCASettings, dimension: int, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self._sample = [Results.empty(dimension)]
        self._migrants = self._sample[0]
        self.visited: deque[Floats] = deque(maxlen=MAX_VISITED)  # where runs began or ended
        self.optima: list[Optimum] = []  # of all the islands

    @property
    def sample(self) -> Results:
        """Best first."""
        if len(self._sample) > 1:
            self._sample = [Results.join(self._sample).best(MAX_SAMPLE)]
        return self._sample[0]

    def add(self, results: Results) -> None:
        self._sample.append(results)

    def add_migrants(self, migrants: Results) -> None:
        self._migrants = Results.join([self._migrants, migrants[~migrants.failed]])[-MAX_MIGRANTS:]

    def unexplored_migrant(self, occupied: list[Floats]) -> Results:
        """The best that is far from these points and from earlier runs, if there is one."""
        points, least = self._migrants.points, self._settings.tuning.centre_distance
        squares = squared_distances(points, np.array([*self.visited, *occupied]))
        self._migrants = self._migrants[squares.min(axis=1) > least**2 * points.shape[1]]
        return self._migrants.best()

    def weighted_mean(self) -> Floats:
        """Of the first level set, with logarithmic weights by rank as in CMA-ES."""
        points = level_set(self.sample, self._settings.level).points
        weights = np.log((len(points) + 0.5) / np.arange(1, len(points) + 1))
        return weights @ points / weights.sum()

    def unexplored(self) -> Floats:
        """The best point of a cluster, chosen for being good and far from earlier runs."""
        settings, survivors = self._settings, self.sample
        for _ in range(settings.cuts):
            if len(cut := level_set(survivors, settings.level)) >= MIN_LEVEL_SET:
                survivors = cut
        labels = kmeans(survivors.points, settings.tuning.clusters, self._rng)
        centres = survivors.points[np.sort(best_of_each(labels, survivors.costs))]
        known = np.array([*self.visited, *(optimum.point for optimum in self.optima)])
        distances = np.sqrt(squared_distances(centres, known).min(axis=1))
        weights = (1 - settings.rank_weight) ** np.arange(len(centres))
        point = centres[np.argmax(weights * distances)]
        self._sample = [self.sample[(self.sample.points != point).any(axis=1)] or self.sample]
        return point


def warm_elite(earlier: Results) -> Results:
    """The best earlier points, from which to estimate a covariance, or none if too few."""
    d = earlier.points.shape[1]
    pool = earlier.best(100 * d)
    # A stencil's points differ from their centre on one axis, and say nothing of the step size.
    novel = np.zeros(len(pool), dtype=int)  # coordinates that no better point has
    for column in pool.points.T:
        novel[np.unique(column, return_index=True)[1]] += 1
    elite = pool[novel >= min(2, d)][: min(5 * d, len(earlier) // 4)]
    return elite if len(elite) > d + 1 else elite[:0]
