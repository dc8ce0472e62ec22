"""What a point adds to a front. Objectives are minimized, and scaled to about 0 to 1."""

import moocore
import numpy as np

from islands.algorithms.core import Floats, Ints

MARGIN = 0.1  # from the nadir to the reference point, so that the ends of a front count
AUGMENTATION = 0.02  # the weight of the objectives' sum, beside 1 for the worst of them


def chebyshev(gaps: Floats) -> Floats:
    """The augmented Chebyshev norm of each row of weighted distances from the ideal point."""
    return gaps.max(axis=1) + AUGMENTATION * gaps.sum(axis=1)


def maximin(points: Floats, front: Floats) -> tuple[Floats, Ints]:
    """By how much each point could worsen in all objectives before it is dominated.

    Also a number for the face of the front that it would meet there.
    """
    leads = front[:, 0] - points[:, :1]
    for column in range(1, front.shape[1]):
        np.maximum(leads, front[:, column] - points[:, column, None], out=leads)
    nearest = leads.argmin(axis=1)
    gaps = front[nearest] - points
    return gaps.max(axis=1), nearest * front.shape[1] + gaps.argmax(axis=1)


def hypervolume_gain(point: Floats, front: Floats) -> float:
    """The reference point recedes before a point beyond the nadir, which extends the front."""
    reference = np.maximum(point, 1.0) + MARGIN
    columns = np.ascontiguousarray(front.T)  # numpy is slow along short rows
    worse = columns > point[:, None]
    counts = worse.sum(axis=0, dtype=np.int8)
    if not counts.all():
        return 0.0
    # A point that is worse in only one objective hides all that lie beyond it there.
    hiding = np.where(worse[:, counts == 1], columns[:, counts == 1], np.inf)
    reference = np.minimum(reference, hiding.min(axis=1, initial=np.inf))
    inside = np.maximum(front[(columns < reference[:, None]).all(axis=0)], point)
    hidden = moocore.hypervolume(inside, reference) if len(inside) else 0.0
    return max(float(np.prod(reference - point)) - hidden, 0.0)
