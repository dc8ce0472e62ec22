"""SPO for several objectives: descents to the ends of the front, and toward it in between."""

import numpy as np

from islands.algorithms.core import Floats, Task
from islands.algorithms.core.operators import rotate
from islands.algorithms.pareto.acquisition import Acquisition
from islands.algorithms.pareto.archive import objectives
from islands.algorithms.pareto.indicators import chebyshev
from islands.algorithms.pareto.search import ParetoSearch
from islands.algorithms.spo.settings import SPOSettings

OTHER_WEIGHTS = -4.0, -1.0  # powers of ten, beside 1 for the objective whose end is sought
END_GAIN = 0.003  # of the front's extent
TURNS = 30  # at most, of a spiral


class ParetoSPO(ParetoSearch):
    """Each centre is the best member by some weights, which a descent on the model moves on."""

    allocation_weight = 1.5

    def __init__(self, settings: SPOSettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(settings.pareto, task, rng)
        self._settings = settings

    def ideas(self, count: int) -> Floats:
        members = self.archive.members.points
        centres = members[self.rng.integers(len(members), size=count)]
        centres[::4] = self._centre(self._weights())
        return self._spirals(centres)

    def plan(self) -> Acquisition:
        weights = self._weights()
        centre = self._centre(weights)
        acquisition = self.model_around(centre)
        lowest = acquisition.descend(centre, weights)
        if weights.max() == 1.0 and len(self.archive.front):
            before, after = acquisition.predict(np.array([centre, lowest])) @ weights
            # An end adds little hypervolume, so it does not have to compete.
            if before - after > END_GAIN and acquisition.offer(lowest[None]):
                return acquisition
        spirals = self._spirals(np.tile(lowest, (self._settings.points, 1)))
        acquisition.offer(np.vstack([lowest, spirals]))
        self.evolve(acquisition)
        return acquisition

    def _weights(self) -> Floats:
        rng, count = self.rng, self.task.objectives
        if rng.random() >= self.tuning.end_share:
            return rng.dirichlet(np.ones(count))
        weights = 10 ** rng.uniform(*OTHER_WEIGHTS, count)
        weights[rng.integers(count)] = 1.0
        return weights

    def _centre(self, weights: Floats) -> Floats:
        archive = self.archive
        if not len(archive.front):
            return self.sparse_member()
        gaps = archive.scaled(objectives(archive.front)) * weights
        return archive.front.points[chebyshev(gaps).argmin()]

    def _spirals(self, centres: Floats) -> Floats:
        """Members that have turned about their centres, x* + (r R)^n (x - x*), for random n."""
        rng, settings, members = self.rng, self._settings, self.archive.members.points
        offsets = members[rng.integers(len(members), size=len(centres))] - centres
        turns = rng.integers(1, TURNS + 1, size=(len(centres), 1))
        for turn in range(TURNS):
            rate = settings.rate + settings.sigma * rng.uniform(-1, 1)
            offsets = np.where(turn < turns, rate * rotate(offsets), offsets)
        return centres + offsets
