"""Which island gets the next workers: credit assignment, and a deficit round robin."""

import math

import numpy as np

from islands.algorithms import Results, Task
from islands.algorithms.core.domain import Floats
from islands.algorithms.pareto.archive import Archive, objectives
from islands.algorithms.pareto.indicators import maximin

LEAST_WEIGHT = 0.02
REWARD = 6.0  # added to the weight of an island that alone makes all the progress
DECAY = 0.25  # of past rewards, in each period
MAX_JUDGED = 32  # of an island's points in a period, against a front


class CostGains:
    """How far each island has lowered the run's best cost in a period."""

    def __init__(self, task: Task) -> None:
        self._best = math.inf  # when this period began
        self._lowest = np.full(task.islands, math.inf)

    def record(self, island: int, results: Results) -> None:
        self._lowest[island] = results.costs.min(initial=self._lowest[island])

    def end_period(self) -> Floats:
        # Until a point is feasible, costs are proportional to the violation, as the gains are.
        known = self._best < math.inf
        gains = np.maximum(self._best - self._lowest, 0.0) if known else np.zeros(len(self._lowest))
        self._best = min(self._best, float(self._lowest.min()))
        self._lowest.fill(math.inf)
        return gains


class FrontGains:
    """How far each island's points of a period lead the front that it began with, on average."""

    def __init__(self, task: Task) -> None:
        self._archive = Archive(task, np.random.default_rng(0))
        self._told: list[list[Results]] = [[] for _ in range(task.islands)]

    def record(self, island: int, results: Results) -> None:
        self._told[island].append(results)
        self._archive.add(results)

    def end_period(self) -> Floats:
        archive, gains = self._archive, np.zeros(len(self._told))
        front = archive.scaled(objectives(archive.front))
        for island, parts in enumerate(self._told):
            if parts and len(front):
                told = Results.join(parts)[:MAX_JUDGED]
                leads = maximin(archive.scaled(objectives(told)[told.feasible]), front)[0]
                gains[island] = np.maximum(leads, 0.0).sum() / len(told)
            parts.clear()
        archive.update()
        return gains


class WorkerAllocator:
    """Each point earns every island credit by its share, and costs the island that proposes it.

    A share follows the weight that the island states, and its reward: what it has lately gained,
    beside the island that gained most. An island that states no weight has the mean of those that
    do, and so an equal share.
    """

    def __init__(self, task: Task, adaptive: bool) -> None:
        self._task, self._adaptive = task, adaptive
        self._weights: list[float | None] = [None] * task.islands
        self._credit = [0.0] * task.islands
        self._rewards = np.zeros(task.islands)
        self._told = 0  # in this period
        self._gains = (FrontGains if task.objectives > 1 else CostGains)(task)
        self._update_shares()

    def record(self, island: int, results: Results) -> None:
        """Take note of an island's own results."""
        task = self._task
        if self._adaptive and not task.noisy:  # under noise a new best is mostly luck
            self._gains.record(island, results)
            self._told += len(results)
            if self._told >= 2 * max(task.workers, 2 * task.dimension, 10):
                self._end_period()

    def set_weight(self, island: int, weight: float | None) -> None:
        if self._adaptive and weight != self._weights[island]:
            self._weights[island] = weight
            self._update_shares()

    def favour(self, island: int) -> None:
        """Give it the next turn, whatever credit the others have saved."""
        if self._adaptive:
            self._credit = [-1.0 * (i != island) for i in range(len(self._credit))]

    def allot(
        self, wanted: int, free: list[int], busy: list[int], batch: int
    ) -> tuple[int, int] | None:
        """The free island to ask, and for how many of `wanted` points: `batch` at least.

        None if the next points are owed to a `busy` island, which keeps its share meanwhile.
        """
        shares = self.shares
        # With what the next point will earn, or even the least share would get an early turn.
        owed = [credit + share for credit, share in zip(self._credit, shares, strict=True)]
        island = max(free, key=lambda i: (owed[i], shares[i]))
        if owed[island] < 1 / len(owed) and any(owed[other] > owed[island] for other in busy):
            return None
        part = shares[island] / sum(shares[i] for i in (*free, *busy))
        return island, min(wanted, max(batch, math.ceil(wanted * part)))

    def charge(self, island: int, count: int) -> None:
        """A negative count refunds points that were not given."""
        # An island that could not use its turn may save up, but not for ever.
        limit = 2.0 * max(self._task.workers, abs(count))
        self._credit[island] -= count
        # What it cannot save goes to the others, or they would all sink to the floor and tie.
        pairs = list(zip(self._credit, self.shares, strict=True))
        earning = sum(share for credit, share in pairs if credit < limit) or 1.0
        self._credit = [
            min(max(credit + count * share / earning, -limit), limit) for credit, share in pairs
        ]

    def _end_period(self) -> None:
        self._rewards *= 1 - DECAY
        if (gains := self._gains.end_period()).any():
            self._rewards += DECAY * gains / gains.max()
        self._told = 0
        self._update_shares()

    def _update_shares(self) -> None:
        stated = [weight for weight in self._weights if weight is not None] or [1.0]
        usual = sum(stated) / len(stated)
        weights = REWARD * self._rewards + [usual if w is None else w for w in self._weights]
        weights = np.maximum(weights, LEAST_WEIGHT)
        self.shares: list[float] = (weights / weights.sum()).tolist()
