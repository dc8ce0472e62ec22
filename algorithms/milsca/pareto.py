"""MILSCA for several objectives: fill the gaps in the front's clusters, and look outside them."""

import numpy as np

from islands.algorithms.core import Floats, Task
from islands.algorithms.core.domain import squared_distances
from islands.algorithms.milsca.settings import MILSCASettings
from islands.algorithms.pareto.acquisition import Acquisition
from islands.algorithms.pareto.operators import draw_inactive
from islands.algorithms.pareto.search import ParetoSearch

DRAWN = 40  # points, among which neighbours or an outsider are sought
FARTHEST = 3


class ParetoMILSCA(ParetoSearch):
    """A cluster is a member with its neighbours."""

    allocation_weight = 2.0

    def __init__(self, settings: MILSCASettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(settings.pareto, task, rng)

    def ideas(self, count: int) -> Floats:
        """In the plane of a member and two neighbours, and scattered about it."""
        rng, members = self.rng, self.archive.members.points
        starts, mates = (members[rng.integers(len(members), size=n)] for n in (count, DRAWN))
        ranks = (DRAWN * rng.random((2, count)) ** 2).astype(int)
        nearest = np.argsort(squared_distances(starts, mates), axis=1)[np.arange(count), ranks]
        offsets = mates[nearest] - starts
        sigmas = np.abs(offsets[0]).mean(axis=1) * 10 ** rng.uniform(-2, 0, count)
        filling = starts + (rng.uniform(-0.3, 0.6, (2, count, 1)) * offsets).sum(axis=0)
        return rng.normal(filling, sigmas[:, None])

    def plan(self) -> Acquisition:
        outside, around = self.rng.random(2) < (self.tuning.outside_share, self.tuning.around_share)
        if around:
            points = self._around()
            acquisition = self.model_around(points[0])
            acquisition.widen()
            acquisition.offer(points)
            return acquisition
        centre = self._outsider() if outside else self.sparse_member()
        acquisition = self.model_around(centre)
        if outside:
            acquisition.widen()
            sample = self.task.domain.sample(self.tuning.candidates, self.rng)
            acquisition.offer(np.vstack([sample, acquisition.descend(centre)]))
        self.evolve(acquisition)
        acquisition.offer(acquisition.descend(acquisition.points[0])[None])
        self.evolve(acquisition)
        return acquisition

    def _around(self) -> Floats:
        """The least explored places on the axes along which the front runs, and in other choices.

        A model knows nothing of a part of the front that lies beyond a dominated stretch.
        """
        rng, members, count = self.rng, self.archive.members.points, self.tuning.candidates
        domain, weights = self.task.domain, members.std(axis=0) + 1e-12
        weights[[axis.axis for axis in domain.categorical]] = weights.max()
        points = draw_inactive(members[rng.integers(len(members), size=count)], domain, rng)
        axes = rng.choice(len(weights), count, p=weights / weights.sum())
        points[np.arange(count), axes] = rng.random(count)
        clearances = squared_distances(domain.round(points), self.archive.data.points).min(axis=1)
        same = np.flatnonzero(axes == axes[0])
        return points[same[np.argsort(-clearances[same])[:FARTHEST]]]

    def _outsider(self) -> Floats:
        """A point of the level set, the better half of the evaluations, far from the members."""
        archive = self.archive
        level = archive.best(len(archive.members) + len(archive.others) // 2).points
        drawn = level[self.rng.integers(len(level), size=DRAWN)]
        return drawn[squared_distances(drawn, archive.members.points).min(axis=1).argmax()]
