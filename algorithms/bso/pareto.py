"""BSO for several objectives: ideas from one or two clusters of the best points, prescreened."""

import numpy as np

from islands.algorithms.bso.paper import combine
from islands.algorithms.bso.settings import BSOSettings
from islands.algorithms.core import Floats, Task
from islands.algorithms.core.clustering import best_of_each
from islands.algorithms.core.operators import distinct_pairs
from islands.algorithms.pareto.acquisition import Acquisition
from islands.algorithms.pareto.operators import mutate
from islands.algorithms.pareto.search import ParetoSearch

MUTATED_SHARE = 0.7  # of the crossed ideas


class ParetoBSO(ParetoSearch):
    """It relies on the model least, and so carries the run where the objectives are rugged."""

    allocation_weight = 1.0

    def __init__(self, settings: BSOSettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(settings.pareto, task, rng)
        self._settings, self.unscreened_share = settings, settings.pareto.unscreened_share

    def ideas(self, count: int) -> Floats:
        """Half are a base plus a difference of parents, and half take each axis from one of two."""
        settings, rng, archive = self._settings, self.rng, self.archive
        size = settings.population or self.tuning.population
        parents = (archive.spread(size) if len(archive.front) > size else archive.best(size)).points
        labels = settings.cluster(parents, rng)
        centres = parents[best_of_each(labels, np.arange(len(parents), dtype=float))]
        bases = combine(parents, labels, centres, settings.model_copy(update={"ideas": count}), rng)
        one, other = parents[distinct_pairs(len(parents), count, rng)]
        moved = bases + rng.random((count, 1)) ** 2 * (one - other)
        crossed = np.where(rng.random(one.shape) < rng.random((count, 1)), one, other)
        crossed = mutate(crossed, MUTATED_SHARE, self.task.domain, rng)
        return np.where(rng.random((count, 1)) < 0.5, moved, crossed)

    def plan(self) -> Acquisition:
        acquisition = self.model_around(self.sparse_member())
        acquisition.offer(self.ideas(self.tuning.ideas_per_point * (acquisition.quota + 5)))
        return acquisition
