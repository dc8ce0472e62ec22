"""The objective of the built-in experiment."""

import numpy as np
from numpy.typing import NDArray


def rastrigin(x: NDArray[np.float64]) -> float:
    """A bowl with a dip near every whole-numbered point. The least value is 0, at (1, ..., 1)."""
    shifted = x - 1.0  # off the centre of the box, which is too easy a guess
    return float(np.sum(shifted**2 + 10.0 * (1.0 - np.cos(2.0 * np.pi * shifted))))
