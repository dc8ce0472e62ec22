"""The run's one list of distinct optima."""

import numpy as np

from algorithms import Optimum, Results, Task
from algorithms.cube import Floats


class Optima:
    """`entries` is best first, and is replaced, never changed in place."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self._task = task
        self.entries: list[Optimum] = []

    def restore(self, entries: list[Optimum], earlier: Results) -> None:
        """Go on from a journal's last list, and all its evaluations."""
        self.entries = entries

    def observe(self, island: int, results: Results) -> None:
        """Take note of results that islands paid for."""

    def offer(self, island: int, found: list[Optimum]) -> None:
        """Take the ends of an island's searches."""

    def ask(self, count: int, remaining: float) -> tuple[int, Floats]:
        """Up to `count` probes, and the island that they count for. `remaining` is of the budget."""
        return 0, np.empty((0, self._task.dimension))

    def tell(self, results: Results) -> None:
        """Take the results of probes, with ids in the order in which they were asked for."""

    def close(self) -> None:
        """Settle the list with what is known, as no more probes can be made."""
