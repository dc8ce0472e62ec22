"""Values far above the rest, such as penalties. They would make all other differences vanish."""

import numpy as np

from islands.algorithms.core import Floats, Mask

GAP = 10.0  # times the extent of all lower values
LEAST_BELOW = 3  # fewer values show no extent


def outlier_limits(points: Floats, gap: float = GAP) -> Floats:
    """For each objective, the value before a wide gap in its worst quarter, or else its worst."""
    limits = []
    for values in map(np.unique, points.T):  # a penalty counts once, however often it was given
        upper = values[min(max(3 * len(values) // 4, LEAST_BELOW), len(values)) - 1 :]
        limits.append(upper[np.argmax(np.diff(upper, append=np.inf) > gap * (upper - values[0]))])
    return np.array(limits)


def ordinary(points: Floats, gap: float = GAP) -> Mask:
    """The points with no outlier, or else with the fewest."""
    counts = (points > outlier_limits(points, gap)).sum(axis=1)
    return counts == counts.min()
