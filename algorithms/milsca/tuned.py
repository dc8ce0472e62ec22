"""MILSCA with a model-guided local search, and no barrier between its stages.

The first search gets every point for as long as it is young. After that the points are shared
between the leading search, one wide search, and many short ones that scout for other basins.
"""

import math
from collections import Counter
from itertools import count as counter
from typing import TYPE_CHECKING

import numpy as np

from algorithms.contract import Algorithm, Optimum, Replacement, Task
from algorithms.cube import Floats, Mask
from algorithms.milsca.descents import Descent, Heats, Kind
from algorithms.milsca.starts import Starts
from algorithms.parts.covariance import CovarianceSearch, default_population
from algorithms.parts.notes import Notes
from algorithms.replacement import REFUSED, admit
from algorithms.results import Results

if TYPE_CHECKING:
    from algorithms.milsca.settings import MILSCA

SAMPLE = -1  # in place of a search's number
MEMBERS = 10
WIDE_STEP, WARM_STEP = 0.2, 0.1
CLUSTER_STEPS, HOP_STEPS, MIGRANT_STEPS = (0.02, 0.08), (0.02, 0.2), (1e-6, 0.03)
GROWTH, MAX_POPULATION = 2.0, 2048
HOP_SHARE = 0.2  # of the scouts
SAMPLE_PER_SCOUT = 12  # fresh uniform points, for each dimension
MAX_SCOUTS = 12
FULL_WIDTH = 8  # populations in flight, past which even a young first search has company
THRIVING_WEIGHT, CRAWLING_WEIGHT = 1.5, 0.1  # of the leader, beside 1 for wide and 1 for scouts
WINNER_WEIGHT = 1.0  # for whichever of those two found the best point
THRIVING_APPETITE, APPETITE = 16.0, 5.0
WARM_POOL, WARM_ELITE = 100, 5  # points for each dimension
WIDE_WEIGHT = 0.5
SPOP = 0.7


class TunedMILSCA(Algorithm):
    def __init__(self, settings: "MILSCA", task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.appetite = THRIVING_APPETITE
        self._starts = Starts(settings, task, rng)
        self._sample_size = settings.sample or max(task.dimension + 2, task.workers // 2)
        self._sample_awaited = self._sample_size  # results, before the first search
        self._sample_owed = 0  # points, on behalf of scouts
        self._notes = Notes(1)
        self._numbers = counter()
        self._descents: dict[int, Descent] = {}
        self._leader: int | None = None
        self._heats = Heats(task.dimension)
        self._population = self._usual_population = default_population(task.dimension)
        self._members = Results.empty(task.dimension)  # the ends of searches, and migrants
        self._ended = Results.empty(task.dimension)
        self._newcomer: Floats | None = None  # a migrant that beat every search
        self._best = math.inf
        self._ends: list[Optimum] = []
        self._planned = False

    def ask(self, count: int) -> Floats:
        uniform = count if self._sample_awaited > 0 else min(count, self._sample_owed)
        parts = []
        if uniform:
            self._sample_owed = max(0, self._sample_owed - uniform)
            self._notes.write(np.full((uniform, 1), SAMPLE))
            parts.append(self.rng.random((uniform, self.task.dimension)))
        left = count - uniform
        if left and not self._planned:
            self._plan(self._notes.pending + left)
        while left:
            number, descent = min(self._descents.items(), key=lambda item: item[1].turn)
            size = min(left, math.ceil(descent.share * count))
            descent.turn += size / descent.share
            self._notes.write(np.full((size, 1), number))
            parts.append(descent.search.ask(size))
            left -= size
        return np.concatenate(parts)

    def tell(self, results: Results) -> None:
        owners = self._notes.read(results.ids)[:, 0]
        numbers = np.unique(owners).tolist() if len(owners) > 1 else owners.tolist()
        for number in map(int, numbers):
            own = results if len(numbers) == 1 else results[owners == number]
            if number == SAMPLE:
                self._starts.add(own)
                self._sample_awaited -= len(own)
                self.observe(own)
            elif number in self._descents:
                self._advance(number, own)

    def observe(self, results: Results) -> None:
        if self._leader is not None:
            self._descents[self._leader].search.observe(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        self._members, seats = admit(self._members, migrants, replacement, self.rng, MEMBERS)
        best = migrants[seats != REFUSED].best()
        if len(best) and best.costs[0] < self._best:
            self._best, self._newcomer = float(best.costs[0]), best.points[0]
        return seats != REFUSED

    def warm(self, results: Results) -> None:
        """Go on with a search that is shaped like the best of the earlier points."""
        usable, d = results[~results.failed], self.task.dimension
        if not len(usable):
            return
        self._members = self._members if len(self._members) else usable.best()
        self._best = float(usable.costs.min())
        self._starts.add(usable[: self._sample_size])
        self._sample_awaited = 0
        self._leader = self._open("wide", usable.best().points[0], WARM_STEP, self._population)
        elite = _in_general_position(usable.best(WARM_POOL * d))
        if len(elite := elite[: min(WARM_ELITE * d, len(usable) // 4)]) > d + 1:
            self._descents[self._leader].search.shape_like(elite.points)
        self.observe(results[-WARM_POOL * d :])

    def population(self) -> Results:
        bests = [descent.search.best for descent in self._descents.values()]
        return Results.join([self._members, *bests]) or self._starts.sample[:MEMBERS]

    def centres(self) -> Results:
        if self.task.noisy and self._leader is not None:  # the others would win by luck
            return self._descents[self._leader].search.best
        return self.population()

    def harvest(self) -> list[Optimum]:
        ends, self._ends = self._ends, []
        return ends

    def avoid(self, optima: list[Optimum]) -> None:
        self._starts.optima = [optimum.point for optimum in optima]

    def _plan(self, in_flight: int) -> None:
        """Open the searches that are missing, and give each its share."""
        self._planned = True
        if self._leader is None and not (self._descents or len(self._ended)):
            self._leader = self._open_wide(in_flight)
        elif self._leader is None and self._newcomer is not None:
            self._leader = self._open_migrant(self._newcomer)
        wide = min(0.85, max(0.3, self.task.dimension / 10 - 0.3))
        weights = {"wide": wide, "scout": 1 - wide, "leader": 0.0}
        self.appetite = APPETITE
        if self._leader is not None:
            leader = self._descents[self._leader]
            alone = len(self._descents) == 1 and not len(self._ended)
            thriving = leader.thriving or (self._leader == 0 and leader.young)
            weights["leader"] = THRIVING_WEIGHT if thriving else CRAWLING_WEIGHT
            self.appetite = THRIVING_APPETITE if thriving else APPETITE
            narrow = in_flight <= FULL_WIDTH * self._usual_population
            if alone and (self.task.noisy or (thriving and narrow)):
                return
        total = sum(weights.values())
        scouts = math.ceil(weights["scout"] / total * in_flight / self._usual_population)
        roles = Counter(map(self._role, self._descents))
        if not roles["wide"]:
            self._open_wide(in_flight)
        for _ in range(min(scouts, 1 if self.task.cheap else MAX_SCOUTS) - roles["scout"]):
            self._open_scout()
        roles = Counter(map(self._role, self._descents))
        for number, descent in self._descents.items():
            descent.share = weights[self._role(number)] / total / roles[self._role(number)]

    def _role(self, number: int) -> str:
        if number == self._leader:
            return "leader"
        return "wide" if self._descents[number].kind == "wide" else "scout"

    def _open_wide(self, in_flight: int) -> int:
        population = self._population
        self._population = min(int(GROWTH * max(population, 0.4 * in_flight)), MAX_POPULATION)
        return self._open("wide", self._starts.middle(), WIDE_STEP, population)

    def _open_scout(self) -> int:
        if self.rng.random() < HOP_SHARE:
            step, best = self._between(HOP_STEPS), self.population().best().points[0]
            start = np.clip(best + step * self.rng.standard_normal(len(best)), 0.0, 1.0)
            return self._open("hop", start, step / 2)
        self._sample_owed += SAMPLE_PER_SCOUT * self.task.dimension
        return self._open("cluster", self._starts.unexplored(), self._between(CLUSTER_STEPS))

    def _open_migrant(self, start: Floats) -> int:
        self._newcomer = None
        gaps = np.sqrt(np.square(self.population().points - start).mean(axis=1))
        step = np.clip(0.3 * gaps[gaps > 0].min(initial=1.0), *MIGRANT_STEPS)
        return self._open("hop", start, float(step), self._usual_population)

    def _open(self, kind: Kind, start: Floats, step: float, population: int | None = None) -> int:
        self._starts.visit(start)
        search = CovarianceSearch(
            self.task, self.rng, start, step, population or int(SPOP * self._usual_population)
        )
        search.observe(self._starts.sample)
        descent, number = Descent(kind, search, self.task.dimension), next(self._numbers)
        descent.turn = min((other.turn for other in self._descents.values()), default=0.0)
        self._descents[number] = descent
        return number

    def _between(self, limits: tuple[float, float]) -> float:
        return math.exp(self.rng.uniform(*np.log(limits)))

    def _advance(self, number: int, results: Results) -> None:
        descent = self._descents[number]
        search, generations = descent.search, descent.search.generations
        search.tell(results)
        if search.generations == generations:
            return
        descent.end_generation()
        self._planned = False
        if search.cost < self._best:
            self._best, self._leader, self._newcomer = search.cost, number, None
        outrun = (self._heats.eliminates(descent) or descent.stuck) and number != self._leader
        if (
            search.stopped
            or outrun
            or descent.is_hopeless(self._best, number == self._leader)
            or self._repeats(number)
        ):
            self._end(number)

    def _repeats(self, number: int) -> bool:
        """Whether it is going down a basin in which a search of this island has done better."""
        if number == self._leader:
            return False
        descent, known = self._descents[number], self._ended
        if self._leader is not None:
            known = Results.join([known, self._descents[self._leader].search.best])
        return descent.is_bound_for(known.points[known.costs < descent.search.cost])

    def _end(self, number: int) -> None:
        search = self._descents.pop(number).search
        if number == self._leader:
            self._leader = None
        self._ended = Results.join([self._ended, search.best]).best(MEMBERS)
        if search.cost < math.inf:
            point = search.best.points[0]
            self._starts.visit(point)
            self._members = Results.join([self._members, search.best]).best(MEMBERS)
            if search.stopped:
                self._ends.append(Optimum(point, search.cost, search.stopped == "converged"))


def _in_general_position(results: Results) -> Results:
    """Without rows that differ from earlier ones on a single axis, as a stencil's do."""
    novel = np.zeros(len(results), dtype=int)
    for column in results.points.T:
        novel[np.unique(column, return_index=True)[1]] += 1
    return results[novel >= min(2, results.points.shape[1])]
