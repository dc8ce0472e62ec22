"""Bayesian optimization in a trust region (cf. TuRBO, Eriksson et al. 2019), with global steps.

Local steps use a model of the points nearest the best. As their gains shrink, more and more steps
use a second model, of points that are spread out, and look farther afield. Once those have failed
for long enough, local steps finish the descent. The search ends when its best point stays put.
"""

import math

import numpy as np

from islands.algorithms.bayesian.acquisition import Acquisition
from islands.algorithms.bayesian.model import Model
from islands.algorithms.bayesian.tuning import BayesianTuning
from islands.algorithms.core import Algorithm, Floats, Mask, Replacement, Results, Task
from islands.algorithms.core.domain import reflect, squared_distances
from islands.algorithms.core.operators import log_uniform

JITTER = 0.05  # of the first point, around the centre
MIN_RADIUS = 1e-9
MAX_GLOBAL_SHARE = 0.8
IN_FLIGHT_PER_WORKER = 3  # points are asked for ahead
MAX_DATA = 1_000  # the best so many points are kept
MAX_THINNED = 300


class BayesianSearch(Algorithm):
    """It answers every `ask` in full, even once it no longer `pays`."""

    def __init__(
        self, task: Task, rng: np.random.Generator, tuning: BayesianTuning | None = None
    ) -> None:
        super().__init__(task, rng)
        self._tuning = tuning = tuning or BayesianTuning()
        self.data = self.best = Results.empty(task.dimension)  # under noise, the best by the model
        self._local, self._global = Model(task, tuning, rng), Model(task, tuning, rng)
        self._unseen = {self._local: 0, self._global: 0}  # results since each one's last fit
        self._pending: dict[bytes, bool] = {}  # whether each is a local step
        self._step, self._radius = tuning.design_step, tuning.max_radius
        self._centre = 0.5 + JITTER * rng.uniform(-1, 1, task.dimension)
        self._directions = np.linalg.qr(rng.standard_normal((task.dimension, task.dimension)))[0]
        self._asked = self._designed = 0
        self._anchor = self._centre  # the best point when it last moved
        self._idle_steps = 0  # since then, but for global ones
        self._global_steps = 0  # since the last large gain
        # Gains, as shares of the descent so far.
        self._local_gain = self._global_gain = 1.0  # to be expected of a step

    @staticmethod
    def suits(task: Task, tuning: BayesianTuning) -> bool:
        small = task.dimension <= tuning.max_dimension and task.workers <= tuning.max_workers
        return small and task.use_surrogates

    def pays(self, count: int) -> bool:
        """Whether a model is still worth its time, and the best source of `count` more points."""
        task, tuning = self.task, self._tuning
        most = self._count(tuning.evaluations if task.noisy else tuning.max_evaluations)
        spent = self._asked >= min(most, MAX_DATA)
        crowded = len(self._pending) + count > IN_FLIGHT_PER_WORKER * tuning.max_workers
        return self.suits(task, tuning) and not (self.settled or spent or crowded)

    @property
    def settled(self) -> bool:
        """Whether it is at the bottom of a basin. A long descent is given longer to finish."""
        tuning = self._tuning
        patience = self._count(tuning.patience) + tuning.patience_share * self._asked
        if self.task.noisy or self._idle_steps <= patience + 2 * len(self._pending):
            return False
        promising = self._local_gain > tuning.global_gains[1] or self._global_share() > 0
        return not (promising and self._can_model())

    @property
    def mostly_given(self) -> bool:
        return len(self.data) > 3 * self._asked

    @property
    def superseded(self) -> bool:
        """Whether its data are those of a search that has gone further: many, and clustered."""
        many = len(self.data) >= self._count(self._tuning.evaluations)
        return many and 2 * len(self.thinned()) < min(len(self.data), MAX_THINNED)

    def ask(self, count: int) -> Floats:
        points = np.empty((count, self.task.dimension))
        for point in points:
            local = False
            if not self._can_model():
                point[:] = self._design_point()
                self._idle_steps += 1
            elif local := self.rng.random() >= self._global_share():
                point[:] = self._local_step()
                self._idle_steps += 1
            else:
                point[:] = self._global_step()
                self._global_steps += 1
            point[:] = self.task.domain.settle(point)
            self._pending[point.tobytes()] = local
            self._asked += 1
        return points

    def tell(self, results: Results) -> None:
        for row, point in enumerate(results.points):
            if (
                self._pending.pop(point.tobytes(), False)
                and results.costs[row] >= self.best.costs[0]
            ):
                failures = self._count(self._tuning.failures) + len(self._pending)
                least = self._tuning.noisy_radius if self.task.noisy else MIN_RADIUS
                self._radius = max(self._radius * 0.5 ** (1 / failures), least)
            self.observe(results[row : row + 1])

    def observe(self, results: Results) -> None:
        self.data = Results.join([self.data, results])
        if len(self.data) > MAX_DATA:
            self.data = self.data[np.sort(np.argsort(self.data.costs, kind="stable")[:MAX_DATA])]
        for model in self._unseen:
            self._unseen[model] += len(results)
        if results.lowest_cost < self.best.lowest_cost:
            self._improve(results.best())

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        better = migrants.costs < self.data.lowest_cost  # so it has not seen them
        self.observe(migrants[better])
        return better

    def warm(self, results: Results) -> None:
        """A given point is taken for a good guess: the design stays close to it."""
        self.observe(results)
        if len(self.best):
            self._designed = int(np.count_nonzero(~results.failed))
            self._step = self._tuning.guess_step
            self._radius = self._tuning.max_radius * self._step / self._tuning.design_step

    def population(self) -> Results:
        if self.task.noisy and self._can_model():
            self._update_local()
        return self.best

    def thinned(self) -> Results:
        """Clearing (Petrowski 1996): the points that have no better survivor close by."""
        data, least = self.data.best(MAX_THINNED), self._tuning.global_spacing**2
        close = squared_distances(data.points, data.points) < least * self.task.dimension
        kept = np.ones(len(data), dtype=bool)
        for row in range(len(data)):
            if kept[row]:
                kept[row + 1 :] &= ~close[row, row + 1 :]
        return data[kept]

    def _count(self, terms: tuple[float, float]) -> float:
        return terms[0] + terms[1] * self.task.dimension

    def _improve(self, new: Results) -> None:
        old = self.best
        if self.task.noisy and self._local.objective:  # a low value may be luck
            return
        self.best = new
        if len(old):
            step = np.abs(new.points - old.points)[0, self.task.domain.ordered].max(initial=0.0)
            self._radius = min(max(self._radius, 2 * step), self._tuning.max_radius)
        gain = self._share(old.costs[0] - new.costs[0]) if old.feasible.any() else 1.0
        self._local_gain = max(self._local_gain, gain)
        if gain > self._tuning.global_gains[1]:
            self._global_steps = 0
        if np.abs(new.points[0] - self._anchor).max() > self._tuning.tolerance:
            self._anchor, self._idle_steps = new.points[0], 0

    def _share(self, gain: float) -> float:
        """Of the descent from a typical early value to the best."""
        early = self.data.values[self.data.values < np.inf][: 3 * self.task.dimension + 3]
        descent = abs(float(np.median(early) - self.best.values[0]))
        return float(gain) / descent if gain < descent else 1.0

    def _can_model(self) -> bool:
        """Nobody waits for the last results of the design."""
        costs, d = self.data.costs[~self.data.failed], self.task.dimension
        enough = len(costs) + len(self._pending) > d and 2 * len(costs) > d
        return enough and costs.min() < costs.max()

    def _design_point(self) -> Floats:
        """The centre, then orthogonal steps from the best point so far, then random points."""
        domain, d, number = self.task.domain, self.task.dimension, self._designed
        self._designed += 1
        point = domain.sample(1, self.rng)[0]
        base = self.best.points[0] if len(self.best) and number else self._centre
        if number <= d:
            step = self._step * d**0.5 * self._directions[number - 1] * (number > 0)
            point[domain.ordered] = reflect(base + step)[domain.ordered]
        return domain.round(point[None])[0]

    def _global_share(self) -> float:
        low, high = self._tuning.global_gains
        if self._global_steps >= self._count(self._tuning.global_steps) or self._global_gain < low:
            return 0.0
        share = math.log(high / max(self._local_gain, low)) / math.log(high / low)
        return MAX_GLOBAL_SHARE * share

    def _update_local(self) -> None:
        model = self._local
        if new := self._unseen[model]:
            model.fit(self.data, self.best.points[0], new)
            self._unseen[model] = 0
            if self.task.noisy and model.objective and model.fitted.feasible.any():
                means = np.where(model.fitted.feasible, model.objective.means[:, 0], np.inf)
                self.best = model.fitted[[int(means.argmin())]]

    def _local_step(self) -> Floats:
        self._update_local()
        spacing = self._tuning.resolution * self._radius
        point, gain = self._acquisition(self._local, self._radius).maximize(spacing, local=True)
        if (
            self._local.objective
            and not self.task.noisy
            and len(self.data) > 2 * self.task.dimension
        ):
            share = self._share(gain)
            decay = 2 if share > self._tuning.global_gains[0] else 20
            self._local_gain = max(self._local_gain / decay, share)
        return point

    def _global_step(self) -> Floats:
        model, tuning = self._global, self._tuning
        if new := self._unseen[model]:
            model.fit(self.thinned(), self.best.points[0], new)
            self._unseen[model] = 0
        acquisition = self._acquisition(model, log_uniform(tuning.global_radius, self.rng))
        point, gain = acquisition.maximize(tuning.global_spacing, local=False)
        self._global_gain = max(self._global_gain / 100, self._share(gain))
        return point

    def _acquisition(self, model: Model, radius: float) -> Acquisition:
        pending = np.frombuffer(b"".join(self._pending)).reshape(-1, self.task.dimension)
        centre = self.best.points[0]
        return Acquisition(self.task, self._tuning, self.rng, model, pending, centre, radius)
