"""Which island gets the next workers."""

import math

import numpy as np

from algorithms import Results, Task

LEAST_SHARE = 0.02


class Shares:
    """Each point earns every island credit by its share, and costs the island that asks for it."""

    def __init__(self, task: Task, adaptive: bool) -> None:
        self._adaptive = adaptive
        self._appetites = [1.0] * task.islands
        self._credit = [0.0] * task.islands
        self._workers = task.workers

    def record(self, island: int, results: Results) -> None:
        """Take note of an island's own results."""

    def set_appetite(self, island: int, appetite: float) -> None:
        if self._adaptive:
            self._appetites[island] = appetite

    def shares(self) -> list[float]:
        weights = np.maximum(self._appetites, LEAST_SHARE)
        return (weights / weights.sum()).tolist()

    def allot(self, wanted: int, candidates: list[int], batch: int) -> tuple[int, int]:
        """The candidate to ask, and for how many of `wanted` points: `batch` at least."""
        shares = self.shares()
        island = max(candidates, key=lambda i: (self._credit[i], shares[i]))
        part = shares[island] / sum(shares[i] for i in candidates)
        return island, min(wanted, max(batch, math.ceil(wanted * part)))

    def charge(self, island: int, count: int) -> None:
        # An island that could not use its turn may save up, but not for ever.
        limit = 2.0 * max(self._workers, count)
        self._credit[island] -= count
        self._credit = [
            min(max(credit + count * share, -limit), limit)
            for credit, share in zip(self._credit, self.shares(), strict=True)
        ]
