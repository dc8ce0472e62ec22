"""Values far above the rest, such as penalties. They would make all other differences vanish."""

import numpy as np

from islands.algorithms.core import Floats, Mask
from islands.algorithms.core.results import INFEASIBLE, LARGE

GAP = 10.0  # times the extent of all lower values
LEAST_BELOW = 3  # fewer values show no extent
EXTREME = 1e5  # times the distance from the lowest value to the median


def outlier_limits(points: Floats, gap: float = GAP) -> Floats:
    """For each objective, the value before a wide gap in its worst quarter, or else its worst."""
    # A penalty counts once, however often it was given.
    return np.array([_limit(np.unique(column), gap) for column in points.T])


def ordinary(points: Floats, gap: float = GAP) -> Mask:
    """The points with no outlier, or else with the fewest."""
    counts = (points > outlier_limits(points, gap)).sum(axis=1)
    return counts == counts.min()


def penalized(points: Floats) -> Mask:
    """The points with an outlier that recurs exactly, where the other values seldom do."""
    found = np.zeros(len(points), bool)
    for column in points.T:
        values, counts = np.unique(column[column < np.inf], return_counts=True)
        if (counts > 1).any():
            below = values <= _limit(values, GAP)
            if counts[below].mean() < 2:  # else it has a few levels, as a list of prices has
                found |= np.isin(column, values[~below & (counts > 1)])
    return found


def extreme(points: Floats) -> Mask:
    """Which values no warping brings near the rest of their column, with or without a gap."""
    ranked, counts = np.sort(points, axis=0), (points <= LARGE).sum(axis=0)
    lowest, median = ranked[[0 * counts, counts // 2], np.arange(len(counts))].clip(max=INFEASIBLE)
    limits = np.where(median > lowest, median + EXTREME * (median - lowest), LARGE)
    return (points > np.maximum(limits, lowest)) & (points < np.inf)


def _limit(distinct: Floats, gap: float) -> float:
    upper = distinct[min(max(3 * len(distinct) // 4, LEAST_BELOW), len(distinct)) - 1 :]
    return float(upper[np.argmax(np.diff(upper, append=np.inf) > gap * (upper - distinct[0]))])
