"""What the tuned methods share when there are several objectives.

A method chooses a centre, and offers candidates to a model around it. Without a model, its ideas
are evaluated as they are.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from islands.algorithms.core import Floats, Results, Task
from islands.algorithms.core.algorithm import Forecasts
from islands.algorithms.pareto.acquisition import Acquisition
from islands.algorithms.pareto.archive import objectives
from islands.algorithms.pareto.indicators import hypervolume_gain
from islands.algorithms.pareto.island import ArchiveSearch
from islands.algorithms.pareto.model import Model
from islands.algorithms.pareto.operators import mutate, vary
from islands.algorithms.pareto.tuning import ParetoTuning

MAX_MODELLED_DIMENSION = 100
# A repeated point's result is not shared, so a forecast expires: after so many results, and more
# for each worker.
FORECAST_LIFE = 200, 5
MUTATED_SHARE = 0.2  # of the ideas that no model sees


class ParetoSearch(ArchiveSearch):
    unscreened_share = 0.0  # of its points, that are ideas even while it has a model

    def __init__(self, tuning: ParetoTuning, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.tuning, self._trust = tuning, max(tuning.trust)
        self._acquisition: Acquisition | None = None
        self._pending: dict[bytes, tuple[int, Floats]] = {}  # since which result, and the forecast
        self._unscreened: list[Floats] = []
        self._unshared: Forecasts = {}
        self._trusted: set[bytes] = set()  # its pending points that test the trust radius

    @abstractmethod
    def ideas(self, count: int) -> Floats:
        """New points from the archive's members. They may lie outside the cube."""

    @abstractmethod
    def plan(self) -> Acquisition:
        """From `model_around`, with its candidates offered."""

    def ask(self, count: int) -> Floats:
        points: list[Floats] = []
        if self.task.use_surrogates and self.task.dimension <= MAX_MODELLED_DIMENSION:
            screened = self.rng.binomial(count, 1 - self.unscreened_share)
            while len(points) < screened and (point := self._choose()) is not None:
                points.append(point)
        if (short := count - len(points) - len(self._unscreened)) > 0:
            self._unscreened += list(self._breed(short))
        points += [self._unscreened.pop() for _ in range(count - len(points))]
        return np.clip(points, 0.0, 1.0)

    def tell(self, results: Results) -> None:
        tuning, front = self.tuning, objectives(self.archive.front)
        for row, point in enumerate(results.points if self._trusted else ()):
            if point.tobytes() in self._trusted:
                self._trusted.remove(point.tobytes())
                leads = (objectives(results)[row] < front).any(axis=1).all()
                change = float(leads and results.feasible[row]) - tuning.success_rate
                trust = self._trust * np.exp(tuning.trust_change * change)
                self._trust = min(max(trust, min(tuning.trust)), max(tuning.trust))
        self.observe(results)

    def observe(self, results: Results) -> None:
        super().observe(results)
        for point in results.points if self._pending else ():
            self._pending.pop(point.tobytes(), None)

    def forecasts(self) -> Forecasts:
        new, self._unshared = self._unshared, {}
        return new

    def expect(self, forecasts: Forecasts) -> None:
        self._pending |= {key: (self.archive.count, row) for key, row in forecasts.items()}
        if self._acquisition:
            self._acquisition.believe(forecasts)

    def model_around(self, centre: Floats) -> Acquisition:
        archive = self.archive
        self._model.fit(archive, centre)
        acquisition = Acquisition(self.task, self.tuning, self._model, archive, self._trust)
        oldest = archive.count - FORECAST_LIFE[0] - FORECAST_LIFE[1] * self.task.workers
        self._pending = {key: entry for key, entry in self._pending.items() if entry[0] > oldest}
        if self._pending:
            acquisition.believe({key: row for key, (_, row) in self._pending.items()})
        return acquisition

    def sparse_member(self) -> Floats:
        """Of a few members, the one that adds most to the hypervolume."""
        archive = self.archive
        if len(archive.front) < 2:
            return archive.members.points[int(len(archive.members) * self.rng.random() ** 3)]
        front = archive.scaled(objectives(archive.front))
        rows = self.rng.integers(len(front), size=self.tuning.tournament)
        gains = [hypervolume_gain(front[row], np.delete(front, row, 0)) for row in rows]
        return archive.front.points[rows[np.argmax(gains)]]

    def evolve(self, acquisition: Acquisition) -> None:
        """Some generations on the model, from its best candidates."""
        tuning, radius = self.tuning, min(acquisition.trust, 1.0) * self._model.radius
        for _ in range(tuning.generations):
            children = vary(acquisition.points, acquisition.mates, radius, tuning, self.rng)
            acquisition.offer(mutate(children, MUTATED_SHARE / 2, self.task.domain, self.rng))

    @cached_property
    def _model(self) -> Model:
        return Model(self.task, self.tuning, self.rng)

    def _breed(self, least: int) -> Floats:
        if self.is_sampling():
            return self.sample(least)
        ideas = self.ideas(max(least, self.tuning.quota(self.archive.count) // 3))
        return mutate(ideas, MUTATED_SHARE, self.task.domain, self.rng)

    def _choose(self) -> Floats | None:
        """The next point by a model, unless too little is known or it has no candidate."""
        if not (taken := self._acquisition and self._acquisition.take()):
            self._acquisition = None if self.is_sampling() else self.plan()
            taken = self._acquisition and self._acquisition.take()
        if not (taken and self._acquisition):
            return None
        point, forecast = taken
        if self._acquisition.trust < np.inf and len(self.archive.front):
            self._trusted.add(point.tobytes())
        self._unshared[point.tobytes()] = forecast
        self.expect({point.tobytes(): forecast})
        return point
