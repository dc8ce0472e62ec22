"""The front of a run with several objectives: its balanced member, and its hypervolume.

`RunLog.front` says which points are on it. Objectives are minimized here, as `RunLog.minimized`
gives them.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import moocore
import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.algorithms.core.results import LARGE
from islands.algorithms.pareto.indicators import MARGIN
from islands.algorithms.pareto.outliers import ordinary, outlier_limits
from islands.journal.log import Purpose, RunLog

SCALE_SAMPLE = 20  # the first feasible evaluations, which fix a run's scale
PENALTY_GAP = 100.0  # what lies beyond adds no volume, so it must be no real part of the front
# The exact volume takes O(n log n) up to here. Beyond, it is estimated along fixed directions.
MOST_EXACT, DIRECTIONS = 3, 4096
STEP_GROWTH = 1.1
LARGE_FRONT = 10_000  # each step then takes long, so a curve has fewer


@dataclass(frozen=True)
class Scale:
    """A box that counts as the volume 1. Its worst corner is the reference point."""

    best: Floats
    extent: Floats

    @classmethod
    def between(cls, best: Floats, worst: Floats) -> Self:
        best, worst = _bounded(best), _bounded(worst)
        extent = worst - best
        return cls(best, (1 + MARGIN) * np.where(extent > 0, extent, np.abs(best) + (best == 0)))

    @classmethod
    def around(cls, points: Floats) -> Self:
        """From the ideal to the nadir of their front, penalties aside. Pool runs to compare."""
        front = moocore.filter_dominated(_bounded(points))
        front = front[ordinary(front, PENALTY_GAP)]
        return cls.between(front.min(axis=0), front.max(axis=0))

    def __call__(self, points: Floats) -> Floats:
        return (_bounded(points) - self.best) / self.extent

    def hypervolume(self, points: Floats) -> float:
        scaled = self(points)
        if not len(scaled := scaled[(scaled < 1).all(axis=1)]):
            return 0.0
        if len(self.best) <= MOST_EXACT:
            return float(moocore.hypervolume(scaled, ref=1))
        return float(moocore.hv_approx(scaled, ref=1, nsamples=DIRECTIONS))


class Step(NamedTuple):
    """The front after so many evaluations."""

    evaluations: int
    size: int
    hypervolume: float


def balanced_member(log: RunLog, front: Ints) -> int:
    """The ticket whose worst objective, as a share of the front's extent, is nearest its best."""
    points = _bounded(log.minimized(front))
    kept = ordinary(points)
    front, points = front[kept], points[kept]
    scaled = Scale.between(points.min(axis=0), points.max(axis=0))(points)
    return int(front[np.lexsort((scaled.sum(axis=1), scaled.max(axis=1)))[0]])


def scale_is_fixed(log: RunLog) -> bool:
    """Whether further evaluations leave `run_scale` as it is."""
    return int(_is_paid(log, _first_feasible(log)).sum()) == SCALE_SAMPLE


def run_scale(log: RunLog) -> Scale | None:
    """The run's own, from its first points, so that a hypervolume once shown stays true."""
    if not len(points := _bounded(log.minimized(_first_feasible(log)))):
        return None
    best, front = points.min(axis=0), moocore.filter_dominated(points)
    nadir = np.where(front <= outlier_limits(points), front, best).max(axis=0)
    # Their front may be one point. The upper quartile may be a penalty, or far out in a heavy tail.
    lower = np.array([np.quantile(np.unique(f), 0.25, method="higher") for f in points.T])
    upper = np.minimum(np.quantile(points, 0.75, axis=0), best + 4 * (lower - best))
    return Scale.between(best, np.maximum(nadir, upper))


def hypervolume(log: RunLog, front: Ints) -> float:
    """On the run's scale. It is 0 while no point is feasible."""
    scale = run_scale(log)
    return scale.hypervolume(log.minimized(front)) if scale else 0.0


def curve_steps(evaluations: int) -> list[int]:
    """Ever sparser counts up to `evaluations`. All but the last are those of any longer run."""
    steps = [1]
    while steps[-1] < evaluations:
        steps.append(min(math.ceil(STEP_GROWTH * steps[-1]), evaluations))
    return steps[:evaluations]


def hypervolume_curve(
    log: RunLog,
    steps: Iterable[int] | None = None,
    scale: Scale | None = None,
    island: int | None = None,
) -> list[Step]:
    """At rising counts of evaluations, in the journal's order; by default on the run's scale."""
    tickets, scale = np.array(log.arrivals, np.int64), scale or run_scale(log)
    counts, feasible = np.cumsum(_is_paid(log, tickets)), log.feasible(tickets)
    if island is not None:  # its own evaluations alone
        feasible &= (log.table["island"][tickets] == island) & _is_paid(log, tickets)
    points, counts = log.minimized(tickets[feasible]), counts[feasible]
    if steps is None:
        stride = 1 + len(log.front()) // LARGE_FRONT
        steps = reversed(curve_steps(log.evaluations)[::-stride])
    front, start, curve = points[:0], 0, []
    for step in steps:
        end = int(np.searchsorted(counts, step, side="right"))
        front, start = np.concatenate([front, points[start:end]]), end
        front = front[moocore.is_nondominated(front, keep_weakly=True)]
        curve.append(Step(step, len(front), scale.hypervolume(front) if scale else 0.0))
    return curve


def _first_feasible(log: RunLog) -> Ints:
    """With those that were given before them."""
    looked_at = 2 * SCALE_SAMPLE  # a callback may ask at every evaluation of a long run
    while True:
        tickets = np.array(log.arrivals[:looked_at], np.int64)
        tickets = tickets[log.feasible(tickets)]
        last = np.searchsorted(np.cumsum(_is_paid(log, tickets)), SCALE_SAMPLE)
        if last < len(tickets) or looked_at >= len(log.arrivals):
            return tickets[: last + 1]
        looked_at *= 4


def _bounded(points: Floats) -> Floats:
    """The largest float is a common penalty, and overflows."""
    return points.clip(-LARGE, LARGE)


def _is_paid(log: RunLog, tickets: Ints) -> Mask:
    return log.table["purpose"][tickets] != Purpose.GIVEN
