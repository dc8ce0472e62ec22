"""What an island knows: the front so far, its scale, and the latest evaluations."""

import moocore
import numpy as np

from islands.algorithms.core import Floats, Mask, Results, Task
from islands.algorithms.pareto.outliers import penalized

MAX_FRONT, MAX_OTHERS = 2_000, 1_500
TRADE_OFF = 1e-3  # a point that gains less than this for each unit that it loses sets no scale


class Archive:
    """Of bounded size. `add` is cheap, and the rest is as of the last `update`."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        d, k = task.dimension, task.objectives
        self._rng, self._least = rng, 2 * k
        self._added: list[Results] = []
        none = Results.of([], np.empty((0, d)), [], objectives=np.empty((0, k)))
        self.front = self.others = none  # the others are the latest that are not on the front
        # Among the others. One such as (0, 1e9) stands for a failure, though nothing dominates it.
        self.penalties = np.empty(0, bool)
        self.members = none  # the front, and while that is small the next best
        self.ideal, self.span = np.zeros(k), np.ones(k)
        self.count = 0  # of all that have been added

    @property
    def data(self) -> Results:
        return Results.join([self.front, self.others])

    def add(self, results: Results) -> None:
        self._added.append(results)
        self.count += len(results)

    def update(self) -> None:
        if not self._added:
            return
        known, self._added = Results.join([self.others, self.front, *self._added]), []
        penalties = penalized(objectives(known))
        kept = known.feasible & ~penalties
        kept[: len(self.others)] &= self.penalties  # the rest of them have lost already
        kept[kept] = moocore.is_nondominated(objectives(known)[kept])
        rest = np.flatnonzero(~kept)[-MAX_OTHERS:]
        self.front, self.others, self.penalties = known[kept], known[rest], penalties[rest]
        self.members = self.best(self._least)
        self._rescale()
        if len(self.front) > MAX_FRONT:
            self.front = self.members = self.spread(MAX_FRONT * 9 // 10)

    def admit(self, migrants: Results) -> Mask:
        """Which of them are among the members, once those that it lacks have been added."""
        self.add(migrants[~_among(migrants, Results.join([self.data, *self._added]))])
        self.update()
        return _among(migrants, self.members)

    def scaled(self, values: Floats) -> Floats:
        return (values - self.ideal) / self.span

    def best(self, least: int) -> Results:
        """The front, filled up to `least` by rank of dominance, and then by violation."""
        if len(self.front) >= least:
            return self.front
        others = self.others[~(self.others.failed | self.penalties)]
        ranks = others.costs.copy()
        ranks[others.feasible] = moocore.pareto_rank(objectives(others)[others.feasible])
        rows = np.argsort(ranks, kind="stable")[: least - len(self.front)]
        return Results.join([self.front, others[rows]])

    def spread(self, count: int) -> Results:
        """Up to so many of the front: its ends, and a draw that favours the sparser parts."""
        from scipy.spatial import KDTree

        if len(self.front) <= count:
            return self.front
        scaled = self.scaled(objectives(self.front))
        room = KDTree(scaled).query(scaled, 3)[0].sum(axis=1) * self._rng.random(len(scaled))
        room[scaled.argmin(axis=0)] = np.inf
        return self.front[np.argsort(-room, kind="stable")[:count]]

    def _rescale(self) -> None:
        """From the ideal to the nadir of the members, so that no objective's unit matters."""
        members = self.members
        rows = members.feasible if members.feasible.sum() > 1 else members.values < np.inf
        if not len(values := objectives(members)[rows]):
            return
        values = np.asfortranarray(values)  # numpy is slow along short rows
        self.ideal, spans = values.min(axis=0), np.ptp(values, axis=0)
        self.span = np.where(spans > 0, spans, self.span)
        scaled = self.scaled(values)
        proper = scaled[moocore.is_nondominated(scaled + TRADE_OFF * scaled.sum(axis=1)[:, None])]
        if len(proper) >= self._least:
            self.span = self.span * np.where(proper.any(axis=0), proper.max(axis=0), 1.0)


def _among(results: Results, known: Results) -> Mask:
    alike = known.points[np.isin(known.points[:, 0], results.points[:, 0])]
    return (results.points[:, None] == alike).all(axis=2).any(axis=1)


def objectives(results: Results) -> Floats:
    assert results.objectives is not None
    return results.objectives
