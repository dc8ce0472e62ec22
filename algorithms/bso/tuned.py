"""Tuned BSO: restarts of a differential evolution, each longer than the last.

An RBF prescreens the trial vectors. Migrants wait while a run explores, as they would draw it
into a basin that is known already.
"""

import math

import numpy as np

from islands.algorithms.bso.evolution import Evolution
from islands.algorithms.bso.settings import BSOSettings
from islands.algorithms.core import Algorithm, Floats, Mask, Replacement, Results, Task
from islands.algorithms.core.clustering import best_of_each
from islands.algorithms.core.replacement import REFUSED, admit
from islands.algorithms.core.router import Router
from islands.algorithms.local.stationarity import certify
from islands.algorithms.surrogates.rbf import CubicRBF

INITIAL = -1  # in place of a target's name, for a point of the initial sample
MAX_SCREENED_DIMENSION, MAX_POPULATION = 50, 200
MAX_WAITING = 5
MAX_LENGTH = 1e5  # evaluations; a longer run would have no larger population


class TunedBSO(Algorithm):
    _sample: Results  # until it is large enough to evolve
    _evolution: Evolution | None
    _trials: Floats  # not yet asked for
    _notes: Floats

    def __init__(self, settings: BSOSettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self._settings, self._tuning = settings, settings.tuning
        self.allocation_weight = self._tuning.allocation_weight
        self._router = Router(task.dimension, 4)  # notes: the restart, the target's name, F, CR
        self._arrived: list[Results] = []
        self._recent = Results.empty(task.dimension)  # data for the RBF, beside the population
        self._waiting = self._recent  # migrants
        self._lowest = math.inf  # of the migrants and the earlier runs
        self._per_member = self._tuning.length_per_member * math.sqrt(task.dimension)
        self._length = max(
            self._tuning.first_length * min(task.dimension, MAX_SCREENED_DIMENSION),
            self._per_member * (settings.population or 0),
        )
        self._restarts = 0
        self._restart()

    def ask(self, count: int) -> Floats:
        tests = self._router.ask(count)  # of stationarity, where an earlier restart ended
        count -= len(tests)
        if len(self._trials) < count:
            self._select()
            self._trials, self._notes = self._breed(max(count, 4, self._router.pending // 2))
        self._router.note(count, self._notes[:count])
        points = np.concatenate([tests, self._trials[:count]])
        self._trials, self._notes = self._trials[count:], self._notes[count:]
        return points

    def tell(self, results: Results) -> None:
        self._arrived.append(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        self._select()
        self._lowest = min(self._lowest, migrants.lowest_cost)
        if self._evolution and not self._evolution.exploring:
            return self._evolution.adopt(migrants, replacement) != REFUSED
        if self.task.islands == 1 and not self._evolution:  # these are the user's starting points
            self._fill(migrants[~migrants.failed])
            return ~migrants.failed
        self._waiting, slots = admit(self._waiting, migrants, replacement, self.rng, MAX_WAITING)
        return slots != REFUSED

    def warm(self, results: Results) -> None:
        usable = results[~results.failed]
        spread = usable[self.rng.permutation(len(usable))[: self._size - 1]]
        self._fill(admit(usable.best(), spread, "nearest", self.rng, self._size)[0])

    def population(self) -> Results:
        self._select()
        return Results.join([self._members, self._waiting])

    def centres(self) -> Results:
        self._select()
        if not self._evolution:
            return self.population().best()
        return self._members[best_of_each(self._evolution.labels, self._members.costs)]

    @property
    def _members(self) -> Results:
        return self._evolution.members if self._evolution else self._sample

    @property
    def _prescreens(self) -> bool:
        small = len(self._members) <= MAX_POPULATION
        return small and self.task.dimension <= MAX_SCREENED_DIMENSION and self.task.use_surrogates

    @property
    def _size(self) -> int:
        """Of the run's first population."""
        task, tuning = self.task, self._tuning
        size = int(self._length / self._per_member)
        size = max(size, tuning.min_population, task.workers // (2 * task.islands))
        return max(4, self._settings.population or min(size, MAX_POPULATION))

    def _restart(self) -> None:
        self._restarts += 1
        self._sample, self._evolution = Results.empty(self.task.dimension), None
        self._trials, self._notes = self._sample.points, np.empty((0, 4))

    def _fill(self, results: Results) -> None:
        self._sample = Results.join([self._sample, results])
        if len(self._sample) >= self._size:
            members = self._sample.best(self._size)
            self._evolution = Evolution(self._settings, self.task, self.rng, members, self._length)

    def _select(self) -> None:
        if not self._arrived:
            return
        in_flight = self._router.pending
        (results, notes), self._arrived = self._router.tell(Results.join(self._arrived)), []
        if self._prescreens:
            self._recent = Results.join([self._recent, results])[-self._tuning.recent_points :]
        current = notes[:, 0] == self._restarts
        if not (evolution := self._evolution):
            self._fill(results[current])
            return
        bred = current & (notes[:, 1] != INITIAL)
        if (late := current & ~bred).any():
            evolution.adopt(results[late].best(len(evolution.members)), "worst")
        if bred.any() and evolution.select(results[bred], notes[bred, 1:], in_flight):
            self._end_generation(evolution)

    def _end_generation(self, evolution: Evolution) -> None:
        if len(self._waiting) and not evolution.exploring:
            evolution.adopt(self._waiting, "nearest")
            self._waiting = self._waiting[:0]
        collapsed, best = evolution.collapsed, evolution.members.best()
        if collapsed or evolution.stalled or evolution.cannot_beat(self._lowest):
            self._router.start(certify(self, best, collapsed))
            self._lowest = min(self._lowest, best.lowest_cost)
            self._length = min(self._tuning.length_growth * self._length, MAX_LENGTH)
            self._restart()

    def _breed(self, count: int) -> tuple[Floats, Floats]:
        """Trial vectors, and a note for each."""
        if not self._evolution:
            notes = np.tile([self._restarts, INITIAL, 0.0, 0.0], (count, 1))
            return self.task.domain.sample(count, self.rng), notes
        tries = self._tuning.candidates if self._prescreens and count <= MAX_POPULATION else 1
        trials, notes = self._evolution.breed(count, tries)
        if tries > 1:
            chosen = self._ranks(trials).reshape(count, tries).argmin(axis=1)
            trials = trials[tries * np.arange(count) + chosen]
        return trials, np.column_stack([np.full(count, self._restarts), notes])

    def _ranks(self, trials: Floats) -> Floats:
        """Predicted by an RBF. Unlike values, ranks exist for failures and infeasible points."""
        data = Results.join([self._members, self._recent])
        costs, ranks = np.unique(data.costs, return_inverse=True)
        centre = self._members.points.mean(axis=0)
        scale = (data.points.std(axis=0) + 1e-15) * np.sqrt(len(centre))
        model = CubicRBF.fit((data.points - centre) / scale, ranks[:, None] / len(costs), 1e-4)
        return model.predict((self.task.domain.round(trials) - centre) / scale)
