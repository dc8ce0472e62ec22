"""MILSCA with a model-guided local search, and no barrier between its stages."""

import math
from dataclasses import dataclass
from itertools import count as counter
from typing import TYPE_CHECKING, Literal

import numpy as np

from algorithms.contract import Algorithm, Optimum, Replacement, Task
from algorithms.cube import Floats, Mask
from algorithms.milsca.starts import Starts
from algorithms.parts.covariance import CovarianceSearch, default_population
from algorithms.parts.notes import Notes
from algorithms.replacement import REFUSED, admit
from algorithms.results import Results

if TYPE_CHECKING:
    from algorithms.milsca.settings import MILSCA

# "wide" follows the broad trend, with a population that grows from one to the next. "cluster" goes
# down an unexplored basin, "hop" tries beside the best point, and "migrant" refines a newcomer.
Kind = Literal["wide", "cluster", "hop", "migrant"]
EFFORT: dict[Kind, float] = {"wide": 2.0, "cluster": 1.0, "hop": 1.0}

SAMPLE = -1  # in place of a search's number
WIDE_STEP = 0.2
CLUSTER_STEPS = (0.03, 0.15)
HOP_STEPS = (0.01, 0.15)
MIGRANT_STEPS = (1e-6, 0.03)
GROWTH = 2.0
HOPELESS = 10.0  # a search this many times its own spread above the best cannot matter
SAME_BASIN = 0.003
MEMBERS = 10
WIDTH = 128
FIRST_APPETITE, LEADING_APPETITE, APPETITE = 12.0, 4.0, 1.5


@dataclass
class _Descent:
    kind: Kind
    search: CovarianceSearch


class TunedMILSCA(Algorithm):
    def __init__(self, settings: "MILSCA", task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.appetite = FIRST_APPETITE
        self._settings = settings
        self._starts = Starts(settings, task, rng)
        self._notes = Notes(1)
        self._numbers = counter()
        self._descents: dict[int, _Descent] = {}
        self._spent = dict.fromkeys(EFFORT, 0)
        self._population = default_population(task.dimension)
        self._members = Results.empty(task.dimension)  # the ends of searches, and migrants
        self._newcomer: Results | None = None
        self._best = math.inf  # anywhere in the run
        self._ends: list[Optimum] = []
        self._optima: list[Optimum] = []
        self._sample_due = self._sample_size()

    def ask(self, count: int) -> Floats:
        self._open_descents(self._notes.pending + count)
        if not self._descents:
            self._notes.write(np.full((count, 1), SAMPLE))
            return self.rng.random((count, self.task.dimension))
        parts = []
        portion = -(-count // len(self._descents))
        for asked in range(0, count, portion):
            number = min(self._descents, key=lambda n: self._descents[n].search.pending)
            descent, size = self._descents[number], min(portion, count - asked)
            parts.append(descent.search.ask(size))
            self._notes.write(np.full((size, 1), number))
            if descent.kind in self._spent:
                self._spent[descent.kind] += size
        return np.concatenate(parts)

    def tell(self, results: Results) -> None:
        owners = self._notes.read(results.ids)[:, 0]
        numbers = np.unique(owners).tolist() if len(owners) > 1 else owners.tolist()
        for number in map(int, numbers):
            own = results if len(numbers) == 1 else results[owners == number]
            if number == SAMPLE:
                self._starts.add(own)
                self._sample_due -= len(own)
                self.observe(own)
            elif number in self._descents:
                self._advance(number, own)

    def observe(self, results: Results) -> None:
        for descent in self._descents.values():
            descent.search.observe(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        self._members, seats = admit(self._members, migrants, replacement, self.rng, MEMBERS)
        best = migrants[seats != REFUSED].best()
        if len(best) and best.costs[0] < self._best:
            self._best, self._newcomer = float(best.costs[0]), best
        return seats != REFUSED

    def population(self) -> Results:
        bests = [descent.search.best for descent in self._descents.values()]
        return Results.join([self._members, *bests]) or self._starts.sample[:MEMBERS]

    def centres(self) -> Results:
        return self.population()

    def harvest(self) -> list[Optimum]:
        ends, self._ends = self._ends, []
        return ends

    def avoid(self, optima: list[Optimum]) -> None:
        self._starts.optima = [optimum.point for optimum in optima]

    def _sample_size(self) -> int:
        return self._settings.sample or max(self.task.dimension + 2, self.task.workers // 2)

    def _open_descents(self, in_flight: int) -> None:
        lanes = 1 + int(math.log(max(1.0, in_flight / WIDTH), 4))
        while len(self._descents) < lanes and self._sample_due <= 0:
            kind = self._next_kind()
            search = self._begin(kind)
            search.observe(self._starts.sample)
            self._descents[next(self._numbers)] = _Descent(kind, search)

    def _next_kind(self) -> Kind:
        if self._newcomer and self._spent["wide"]:
            return "migrant"
        running = [descent.kind for descent in self._descents.values()]
        return min(EFFORT, key=lambda k: (running.count(k), self._spent[k] / EFFORT[k]))

    def _begin(self, kind: Kind) -> CovarianceSearch:
        population = None
        if kind == "wide":
            start, step, population = self._starts.middle(), WIDE_STEP, self._population
            self._population = min(int(GROWTH * max(population, 0.3 * self._notes.pending)), 4096)
        elif kind == "cluster":
            start, step = self._starts.unexplored(), self._between(CLUSTER_STEPS)
        elif kind == "hop":
            step = self._between(HOP_STEPS)
            start = self.population().best().points[0]
            start = np.clip(start + step * self.rng.standard_normal(len(start)), 0.0, 1.0)
        else:
            assert self._newcomer is not None
            start, self._newcomer = self._newcomer.points[0], None
            gaps = np.sqrt(np.square(self.population().points - start).mean(axis=1))
            step = float(np.clip(0.3 * gaps[gaps > 0].min(initial=1.0), *MIGRANT_STEPS))
        self._starts.visit(start)
        return CovarianceSearch(self.task, self.rng, start, step, population)

    def _between(self, limits: tuple[float, float]) -> float:
        return math.exp(self.rng.uniform(*np.log(limits)))

    def _advance(self, number: int, results: Results) -> None:
        search = self._descents[number].search
        generations = search.generations
        search.tell(results)
        if search.generations == generations:
            return
        if search.cost < self._best:
            self._best, self._newcomer = search.cost, None
        if search.stopped or self._pointless(search):
            del self._descents[number]
            self._end(search)
        if self.appetite != FIRST_APPETITE or number not in self._descents:
            leading = any(d.search.cost <= self._best for d in self._descents.values())
            self.appetite = LEADING_APPETITE if leading else APPETITE

    def _pointless(self, search: CovarianceSearch) -> bool:
        if search.generations < 5:
            return False
        if search.cost - self._best > HOPELESS * search.spread:
            return True
        if search.step > SAME_BASIN:
            return False
        better = self._members.points[self._members.costs < search.cost]
        return (
            bool((np.abs(better - search.mean).max(axis=1) < 2 * search.step).any())
            and not self._newcomer
        )

    def _end(self, search: CovarianceSearch) -> None:
        if search.cost < math.inf:
            point = search.best.points[0]
            self._starts.visit(point)
            self._members = Results.join([self._members, search.best]).best(MEMBERS)
            self._ends.append(Optimum(point, search.cost, search.stopped == "converged"))
        if not self._descents and self._next_kind() == "cluster":
            self._sample_due = 2 * self._sample_size()
