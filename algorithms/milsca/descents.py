"""The tuned MILSCA's local searches: how they share its points, and when one is given up."""

import bisect
import math
from collections import defaultdict, deque
from typing import Literal

import numpy as np

from algorithms.cube import Floats
from algorithms.parts.covariance import CovarianceSearch

# "wide" follows the broad trend, with a population that grows from one search to the next. The
# others are scouts: "cluster" goes down an unexplored basin, and "hop" tries beside the best point.
Kind = Literal["wide", "cluster", "hop"]

YOUTH = (30, 1.5)  # generations, a + b d^2, in which a search is not expected to show much
THRIVING = 0.05  # the spread of costs falls to this share in half that time
MIN_GENERATIONS = 5
HOPELESS = 4.0  # a search this many times its own spread above the best cannot matter
NARROWED = 0.3  # of the first step: from here on a search is bound to its basin
WIDE_NARROWED = 0.01  # a wide search passes over many small basins on its way
SAME_BASIN = 2.0  # steps
PROMOTED = 0.3  # the share of scouts that go on, each time that their age doubles
MAX_RECORDS = 200
RUNG = 0.6
KILL = True
LHOPELESS = 30


class Descent:
    def __init__(self, kind: Kind, search: CovarianceSearch, dimension: int) -> None:
        self.kind, self.search = kind, search
        self.share = 1.0
        self.turn = 0.0  # the descent with the lowest gets the next points
        self._first_step = search.step
        self._youth = int(YOUTH[0] + YOUTH[1] * dimension**2)
        self._spreads: deque[float] = deque(maxlen=self._youth // 2)

    @property
    def young(self) -> bool:
        return self.search.generations < self._youth

    @property
    def thriving(self) -> bool:
        spreads, window = self._spreads, self._youth // 2
        return len(spreads) < window // 2 or spreads[-1] <= spreads[0] * THRIVING ** (
            len(spreads) / window
        )

    @property
    def stuck(self) -> bool:
        return (
            KILL
            and not self.thriving
            and self.search.step < NARROWED * self._first_step
            and len(self._spreads) == self._spreads.maxlen
        )

    def end_generation(self) -> None:
        self._spreads.append(self.search.spread)

    def is_hopeless(self, best: float, leads: bool) -> bool:
        search = self.search
        gap = search.cost - best
        return (
            search.generations >= MIN_GENERATIONS
            and gap > (LHOPELESS if leads else HOPELESS) * search.spread
        )

    def is_bound_for(self, optima: Floats) -> bool:
        step = self.search.step
        if step > (WIDE_NARROWED if self.kind == "wide" else NARROWED) * self._first_step:
            return False
        return bool((np.abs(optima - self.search.mean).max(axis=1) < SAME_BASIN * step).any())


class Heats:
    """Successive halving: a scout goes on only while it is among the best of its kind and age."""

    def __init__(self, dimension: int) -> None:
        self._first = int(RUNG * (dimension + 4))  # generations
        self._records: defaultdict[tuple[Kind, int], list[float]] = defaultdict(list)

    def eliminates(self, descent: Descent) -> bool:
        heat, rest = divmod(descent.search.generations, self._first)
        if descent.kind == "wide" or rest or heat.bit_count() != 1:
            return False
        costs = self._records[descent.kind, heat]
        place = bisect.bisect_left(costs, descent.search.cost)
        costs.insert(place, descent.search.cost)
        if len(costs) > MAX_RECORDS:
            del costs[::2]
        return place >= math.ceil(PROMOTED * len(costs))
