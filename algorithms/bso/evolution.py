"""One run of tuned BSO's differential evolution, after L-SHADE (Tanabe and Fukunaga 2014).

It is DE/current-to-pbest/1/bin (Zhang and Sanderson 2009) with a success history of F and CR, and
a population that shrinks over the run's planned length. BSO's clusters choose the p-best point.
Unlike L-SHADE it is asynchronous, has no archive, and does not weight its means of F and CR.
"""

import math
from functools import cached_property

import numpy as np

from islands.algorithms.bso.settings import BSOSettings
from islands.algorithms.core import Floats, Ints, Replacement, Results, Task
from islands.algorithms.core.domain import squared_distances
from islands.algorithms.core.operators import distinct_pairs
from islands.algorithms.core.replacement import admit

TOL_X = 1e-9
MIN_ROUNDS = 40  # a run lasts for at least so many times its points in flight
MAX_CROWDING_BATCH = 1_000  # in a larger one, finding the nearest members would cost too much


class Evolution:
    def __init__(
        self,
        settings: BSOSettings,
        task: Task,
        rng: np.random.Generator,
        members: Results,
        length: float,
    ) -> None:
        """`length` is in evaluations."""
        self._settings, self._tuning, self._task, self._rng = settings, settings.tuning, task, rng
        self.members, self._length, self._first_size = members, length, len(members)
        self._names = np.arange(len(members))  # rising; unlike rows, they outlast the shrinking
        self.progress = 0.0  # 1 at the planned end
        slots = self._tuning.memory
        self._history = np.column_stack([np.full(slots, 0.5), np.linspace(0.1, 0.95, slots)])
        self._successes: list[Floats] = []
        self._compared = self._generation = self._improved_at = 0
        self._median = math.inf

    @cached_property
    def labels(self) -> Ints:
        """Each member's cluster. Until the next clustering, a newcomer inherits its row's."""
        return self._settings.cluster(self.members.points, self._rng)

    @property
    def exploring(self) -> bool:
        return self.progress < self._tuning.exploration

    @property
    def collapsed(self) -> bool:
        flat = self._median == self.members.lowest_cost
        if flat and self._generation - self._improved_at > self._tuning.flat_patience:
            return True
        return bool(np.ptp(self.members.points, axis=0).max() < TOL_X)

    @property
    def stalled(self) -> bool:
        return self._generation - self._improved_at > self._tuning.patience

    def cannot_beat(self, cost: float) -> bool:
        """Whether it is not ahead at its planned end, or many spreads behind before that."""
        best = self.members.lowest_cost
        margin = self._tuning.margin * (self._median - best) if self.progress < 1 else 0.0
        return not self.exploring and best - cost >= margin

    def adopt(self, migrants: Results, replacement: Replacement) -> Ints:
        self.members, slots = admit(self.members, migrants, replacement, self._rng)
        return slots

    def breed(self, count: int, tries: int) -> tuple[Floats, Floats]:
        """`tries` trial vectors for each of `count` targets; and each target's name, F and CR."""
        rng, least_cr = self._rng, self._tuning.exploring_crossover * self.exploring
        targets = rng.integers(len(self.members), size=count)
        f, cr = self._history[rng.integers(len(self._history), size=count)].T
        f = np.clip(f + 0.1 * rng.standard_cauchy(count), 0.1, 1.0)
        cr = np.clip(cr + 0.1 * rng.standard_normal(count), least_cr, 1.0)
        repeated = (np.repeat(v, tries, axis=0) for v in (targets, f[:, None], cr[:, None]))
        return self._mutate_and_cross(*repeated), np.column_stack([self._names[targets], f, cr])

    def select(self, results: Results, notes: Floats, in_flight: int) -> bool:
        """Each trial vector replaces its rival, if it is no worse. Says if a generation ended."""
        members = self.members
        if self.exploring and len(results) <= MAX_CROWDING_BATCH:
            # Crowding (Thomsen 2004): it competes with the nearest member, so basins stay apart.
            targets = squared_distances(results.points, members.points).argmin(axis=1)
        else:  # the next member stands in for one that has gone
            targets = np.searchsorted(self._names, notes[:, 0]) % len(members)
        if len(rows := np.flatnonzero(results.costs <= members.costs[targets])):
            self._successes.append(notes[rows, 1:])
            rows = rows[np.argsort(-results.costs[rows])]  # the best is written last
            slots = np.arange(len(members))
            slots[targets[rows]] = len(slots) + rows
            self.members = Results.join([members, results])[slots]
        self.progress += len(results) / max(self._length, MIN_ROUNDS * in_flight)
        self._compared += len(results)
        if ended := self._compared >= len(members):
            self._next_generation(in_flight)
        return ended

    def _next_generation(self, in_flight: int) -> None:
        tuning, order = self._tuning, np.argsort(self.members.costs)
        self._compared, self._generation = 0, self._generation + 1
        if self._successes:
            f, cr = np.concatenate(self._successes).T  # F takes the Lehmer mean
            self._history[self._generation % tuning.memory] = f @ f / f.sum(), cr.mean()
            self._successes = []
        if (median := float(self.members.costs[order[len(order) // 2]])) < self._median:
            self._median, self._improved_at = median, self._generation
        last = max(tuning.last_population, self._task.dimension, in_flight // 2)
        size = last + int(max(0, self._first_size - last) * max(0.0, 1 - self.progress) ** 2)
        if size < len(order):
            kept = np.sort(order[:size])
            self.members, self._names = self.members[kept], self._names[kept]
        if size < len(order) or self._generation % tuning.clustering_interval == 0:
            vars(self).pop("labels", None)

    def _mutate_and_cross(self, targets: Ints, f: Floats, cr: Floats) -> Floats:
        points, count, rng = self.members.points, len(targets), self._rng
        x = points[targets]
        r1, r2 = distinct_pairs(len(self.members), count, rng)
        mutants = x + f * (self._p_best(targets) - x + (points[r1] - points[r2]))
        crossed = rng.random(x.shape) < cr
        crossed[np.arange(count), rng.integers(x.shape[1], size=count)] = True
        # On a discrete axis the members soon share a cell, which x_r1 - x_r2 cannot leave.
        for axis in self._task.discrete:
            redrawn = rng.random(count) < self._tuning.redraw_rate / len(self._task.discrete)
            if not axis.ordered:
                mutants[:, axis.axis] = points[r1, axis.axis]
            mutants[redrawn, axis.axis] = rng.random(redrawn.sum())
        trials = np.where(crossed, mutants, x)
        clipped = trials.clip(0.0, 1.0)
        return np.where(clipped == trials, trials, 0.5 * (clipped + x))  # halfway to the bound

    def _p_best(self, targets: Ints) -> Floats:
        """The centre or a good member of the target's cluster, or a blend with another's."""
        settings, members, count, p = self._settings, self.members, len(targets), self._tuning.p
        order = np.lexsort((members.costs, self.labels))
        sizes = np.bincount(self.labels)
        starts = np.cumsum(sizes) - sizes
        u_one, u_centre, u_blend, *u_ranks = self._rng.random((5, count))
        single = u_one < settings.p_one
        central = u_centre < np.where(single, settings.p_one_center, settings.p_two_center)
        elite = np.argsort(members.costs)[: max(2, int(p * len(self.members)))]
        clusters = self.labels[np.array([targets, self._rng.choice(elite, count)])]
        ranks = (p * np.array(u_ranks) * sizes[clusters] * ~central).astype(np.int64)
        own, other = members.points[order[starts[clusters] + ranks]]
        return own + (np.sqrt(u_blend) * ~single)[:, None] * (other - own)
