"""Where the objective is likely to fail."""

import numpy as np

from algorithms.cube import Floats, Mask

# A point is safe if its nearest failure is this many times farther than its nearest success.
CAUTION = 1.5


def risky(candidates: Floats, known: Floats, failed: Mask) -> Mask:
    """Which candidates lie nearer to the known failures than is wise."""
    from scipy.spatial.distance import cdist

    if failed.all() or not failed.any():
        return np.zeros(len(candidates), dtype=bool)
    to_failure = cdist(candidates, known[failed]).min(axis=1)
    return to_failure < CAUTION * cdist(candidates, known[~failed]).min(axis=1)
