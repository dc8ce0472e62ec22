"""An island's part in finding a front: its archive, its first points, and its migrants."""

from dataclasses import replace

import numpy as np

from islands.algorithms.core import Algorithm, Floats, Mask, Replacement, Results, Task
from islands.algorithms.core.clustering import best_of_each, kmeans
from islands.algorithms.pareto.archive import Archive

POPULATION, CLUSTERS = 40, 5  # the members among which emigrants are chosen, and their clusters
MAX_SAMPLE = 20  # beyond the first two points; otherwise one for every two parameters
SHRINKAGE = 0.9


class ArchiveSearch(Algorithm):
    """Keeps all that it hears of in an archive, whose non-dominated points migrate."""

    multi_objective = True

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.archive = Archive(task, rng)

    def observe(self, results: Results) -> None:
        self.archive.add(results)

    def warm(self, results: Results) -> None:
        self.observe(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        """A migrant displaces just those that it dominates."""
        return self.archive.admit(migrants)

    def population(self) -> Results:
        """Some of the front, with random costs, as none is better; or else the least infeasible."""
        archive = self.archive
        archive.update()
        if not len(archive.front):
            return archive.members
        drawn = archive.front[self.rng.permutation(len(archive.front))[:POPULATION]]
        return replace(drawn, costs=self.rng.random(len(drawn)))

    def centres(self) -> Results:
        if not len(members := self.population()):
            return members
        return members[best_of_each(kmeans(members.points, CLUSTERS, self.rng), members.costs)]

    def is_sampling(self) -> bool:
        """Whether too little is known for anything but `sample`. It updates the archive."""
        archive = self.archive
        archive.update()
        least = 2 + min(self.task.dimension // 2, MAX_SAMPLE)
        return archive.count < least or len(archive.members) < 2

    def sample(self, count: int) -> Floats:
        """Some are drawn in toward the centre, which uniform points of many axes never near."""
        radii = 1 - SHRINKAGE * self.rng.random((count, 1)) ** 2
        points = self.task.domain.sample(count, self.rng)
        ordered = self.task.domain.ordered
        points[:, ordered] = 0.5 + radii * (points[:, ordered] - 0.5)
        return points
