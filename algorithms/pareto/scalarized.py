"""Lets a search for one objective take part in finding a front."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from islands.algorithms.core import Algorithm, Floats, Mask, Replacement, Results, Task
from islands.algorithms.pareto.archive import objectives
from islands.algorithms.pareto.indicators import chebyshev
from islands.algorithms.pareto.island import ArchiveSearch

RUNS = 10  # in an island's share of the budget, if their length allows
RUN_LENGTH = 20, 200  # evaluations for each parameter
WARM_POINTS = 100


class Scalarized(ArchiveSearch):
    """Runs it again and again, each time warm and with other weights, as ParEGO does.

    It minimizes the augmented Chebyshev distance from the ideal point (Knowles 2006).
    """

    def __init__(
        self,
        start: Callable[[Task, np.random.Generator], Algorithm],
        task: Task,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(task, rng)
        self._start = start
        self._search: Algorithm | None = None
        self._asked = self._first = self._last = 0  # ids: the next, and the bounds of this run's

    def ask(self, count: int) -> Floats:
        if self._asked >= self._last and not self.is_sampling():
            self._begin_run()
        points = self._search.ask(count) if self._search else self.sample(count)
        self._asked += len(points)
        return points

    def tell(self, results: Results) -> None:
        self.archive.add(results)
        if self._search and len(own := results[results.ids >= self._first]):
            self._search.tell(self._scalarize(replace(own, ids=own.ids - self._first)))

    def observe(self, results: Results) -> None:
        self.archive.add(results)
        if self._search:
            self._search.observe(self._scalarize(results))

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        if self._search:
            self._search.adopt(self._scalarize(migrants), replacement)
        return super().adopt(migrants, replacement)

    def _begin_run(self) -> None:
        task, archive = self.task, self.archive
        least, most = (each * task.dimension for each in RUN_LENGTH)
        length = min(max(task.budget // task.islands // RUNS, least), most)
        self._first, self._last = self._asked, self._asked + length
        # These weights often lie near a corner, so that the ends are found too.
        weights = self.rng.dirichlet(np.full(task.objectives, 0.5))
        self._ideal, self._weights = archive.ideal - 0.1 * archive.span, weights / archive.span
        single = replace(task, objectives=1, budget=length * task.islands, partners=())
        self._search = self._start(single, self.rng)
        self._search.warm(self._scalarize(archive.data).best(WARM_POINTS))

    def _scalarize(self, results: Results) -> Results:
        values = chebyshev((objectives(results) - self._ideal) * self._weights)
        return Results.of(results.ids, results.points, values, results.constraints)
