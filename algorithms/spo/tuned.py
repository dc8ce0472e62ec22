"""SPO with no barrier: wide arms try one axis at a time, and tight turns follow the slope."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from algorithms.contract import Algorithm, Optimum, Replacement, Task
from algorithms.cube import Floats, Mask, reflect
from algorithms.parts.jobs import Jobs
from algorithms.parts.notes import Notes
from algorithms.results import Results
from algorithms.spo.arms import Arms
from algorithms.spo.stencil import Stencil
from algorithms.staged import Steps

if TYPE_CHECKING:
    from algorithms.spo.settings import SPO

DESCENT, OTHER = -1, -2  # in place of the axis of an arm's probe
DESCENT_SHARE = 0.6
MAX_DESCENTS = 64
KICKS = (0.03, 0.5)
HORIZON = 30  # a descent ends if this many steps at its present rate would not reach the centre
APPETITE = 0.7


class TunedSPO(Algorithm):
    def __init__(self, settings: "SPO", task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.appetite = APPETITE
        self._arms = Arms(settings, task, rng)
        self._notes = Notes(
            2
        )  # an axis and the centre's cost then, or DESCENT and an id in `_jobs`
        self._jobs = Jobs(task.dimension)
        self._centre = Results.empty(task.dimension)
        self._cost = math.inf
        self._merges: list[tuple[int, float]] = []  # axis and coordinate
        self._smooth = not (task.noisy or task.cheap) and len(task.discrete) < task.dimension
        self._polishing = False
        self._polished = math.inf
        self._descent_points = self._asked = 0
        self._ends: list[Optimum] = []

    def ask(self, count: int) -> Floats:
        if self._cost == math.inf:
            self._notes.write(np.full((count, 2), OTHER))
            return self.rng.random((count, self.task.dimension))
        self._asked += count
        points = self._merged(count)
        if len(points) < count and self._smooth:
            points = np.concatenate([points, self._descending(count - len(points))])
        if len(points) < count:
            probes, axes = self._arms.probe(self._centre.points[0], count - len(points))
            self._notes.write(np.column_stack([axes, np.full(len(axes), self._cost)]))
            points = np.concatenate([points, probes])
        return points

    def tell(self, results: Results) -> None:
        kinds, marks = self._notes.read(results.ids).T
        self._smooth &= not results.constraints.size
        if (descending := kinds == DESCENT).any():
            self._jobs.tell(replace(results[descending], ids=marks[descending].astype(np.int64)))
            if descending.all():
                return
        gains = np.flatnonzero((kinds >= 0) & (results.costs < marks))
        if len(gains) > 1 or (len(gains) and marks[gains[0]] != self._cost):
            gains = gains[np.argsort(-results.costs[gains])]
            axes = kinds[gains].astype(np.int64)
            self._merges += zip(axes.tolist(), results.points[gains, axes].tolist(), strict=True)
        self._offer(results[~descending])

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        """The centre is its only member, so every rule names the same rival."""
        accepted = np.zeros(len(migrants), dtype=bool)
        if self._offer(migrants):
            accepted[migrants.costs.argmin()] = True
        return accepted

    def population(self) -> Results:
        return self._centre

    def harvest(self) -> list[Optimum]:
        ends, self._ends = self._ends, []
        return ends

    def _offer(self, results: Results) -> bool:
        if better := bool(results.costs.min(initial=math.inf) < self._cost):
            self._centre = results.best()
            self._cost = float(self._centre.costs[0])
        return better

    def _merged(self, count: int) -> Floats:
        """Gains that were made side by side, on different axes, tried together."""
        if not self._merges:
            return self._centre.points[:0]
        point = self._centre.points.copy()
        for axis, coordinate in self._merges:
            point[0, axis] = coordinate
        self._merges = []
        self._notes.write(np.full((1, 2), OTHER))
        return point

    def _descending(self, most: int) -> Floats:
        jobs = self._jobs
        due = min(most, math.ceil(DESCENT_SHARE * self._asked) - self._descent_points)
        if not self._polishing and self._cost < self._polished:
            jobs.start(self._polish())
        while jobs.ready < due and jobs.running < MAX_DESCENTS and not self._polishing:
            jobs.start(self._hop())
        points = jobs.ask(most if self._polishing else max(0, due))
        ids = self._descent_points + np.arange(len(points))
        self._descent_points += len(points)
        self._notes.write(np.column_stack([np.full(len(ids), DESCENT), ids]))
        return points

    def _polish(self) -> Steps[None]:
        """Descend from the centre, wherever other finds take it meanwhile."""
        self._polishing = True
        stencil, failures = Stencil(self.task), 0
        while failures < 2:
            start = self._centre
            found = yield from stencil.descend(start)
            failures = failures + 1 if found is start else 0
            self._offer(found)
        self._polishing, self._polished = False, self._cost
        if start is self._centre:
            self._ends.append(Optimum(start.points[0], self._cost, True))

    def _hop(self) -> Steps[None]:
        """Descend from a random point near the centre, for as long as it may overtake it."""
        kick = math.exp(self.rng.uniform(*np.log(KICKS)))
        offset = kick * self.rng.standard_normal(self._centre.points.shape)
        here = yield reflect(self._centre.points + offset)
        stencil, pace = Stencil(self.task), math.inf
        while here.feasible[0] and HORIZON * pace > here.costs[0] - self._cost >= 0:
            found = yield from stencil.descend(here)
            gain = float(here.costs[0] - found.costs[0])
            here, pace = found, gain if pace == math.inf else 0.5 * (pace + gain)
            if not gain:
                break
        self._offer(here)
