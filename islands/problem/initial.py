"""Starting points, with or without values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from algorithms.cube import Floats, Mask
from islands.problem.space import Space


@dataclass(frozen=True)
class Initial:
    x: Floats  # coordinates inside the space
    known: Mask  # rows that were evaluated already and cost nothing; the others are evaluated
    values: Floats  # in the user's sign; NaN in a known row is a failure
    constraints: Floats  # (n, m), with m = 0 if there are none


def read_initial(given: Any, space: Space) -> Initial:
    x = np.array(given, dtype=float).reshape(-1, space.dimension)
    return Initial(x, np.zeros(len(x), bool), np.full(len(x), np.nan), np.empty((len(x), 0)))
