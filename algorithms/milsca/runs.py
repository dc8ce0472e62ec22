"""The progress of each of tuned MILSCA's CMA-ES runs, and the rules that stop one early."""

import bisect
import math
from collections import defaultdict, deque
from typing import Literal

import numpy as np

from islands.algorithms.core.results import INFEASIBLE, Results, gap
from islands.algorithms.local.cmaes import CMAES
from islands.algorithms.milsca.settings import MILSCATuning

# An "ipop" run follows the broad trend, with a population that grows at each restart. The others
# have small populations. They start in an unexplored "cluster" of a uniform sample, or at a
# "migrant".
Kind = Literal["ipop", "cluster", "migrant"]

MIN_GENERATIONS = 5
# Shares of the first sigma.
NARROWED = 0.3  # below this, a small run stays in its basin
IPOP_NARROWED = 0.01  # the same for an IPOP run, which passes over many small basins
SETTLED = 0.1  # its best point stands for a local optimum, if only roughly
CAPTURE_RADIUS = 2.0  # in sigmas
MAX_RECORDS = 200


class CMARun:
    def __init__(self, kind: Kind, cmaes: CMAES, dimension: int, tuning: MILSCATuning) -> None:
        self.kind, self.cmaes, self._tuning = kind, cmaes, tuning
        self.share = 1.0  # of the island's points
        self._first_sigma = cmaes.distribution.sigma
        self._warm_up = int(tuning.warm_up[0] + tuning.warm_up[1] * dimension**2)
        self._window = max(self._warm_up // 2, 1)
        self._spreads: deque[float] = deque(maxlen=self._window)
        self._feasible = False
        self._trust = 0.0  # a moving average

    @property
    def warming_up(self) -> bool:
        return self.cmaes.generations < self._warm_up

    @property
    def converging(self) -> bool:
        """Its values contract at a good rate, or it follows a smooth valley."""
        elapsed = len(self._spreads) / self._window
        if elapsed < 0.5 or self._trust > self._tuning.smooth_trust:
            return True
        return self._spreads[-1] <= self._spreads[0] * self._tuning.contraction**elapsed

    @property
    def settled(self) -> bool:
        return bool(self.cmaes.stopped) or self._sigma_below(SETTLED)

    @property
    def stalled(self) -> bool:
        tried = len(self._spreads) == self._window
        return tried and not self.converging and self._sigma_below(NARROWED)

    def end_generation(self) -> None:
        if not self._feasible and self.cmaes.cost < INFEASIBLE:
            self._feasible = True
            self._spreads.clear()  # they were in units of violation
        self._spreads.append(self.cmaes.spread)
        trust = self.cmaes.assistant.trust if self.cmaes.assistant else 0.0
        self._trust += 0.1 * (trust - self._trust)

    def cannot_beat(self, best: Results, incumbent: bool) -> bool:
        """Whether it lies above `best` by many times the spread of its values."""
        if self.cmaes.generations < MIN_GENERATIONS or self.cmaes.cost <= best.lowest_cost:
            return False
        margin = self._tuning.incumbent_margin if incumbent else self._tuning.margin
        return gap(self.cmaes.best, best) > margin * self._spreads[-1]

    def converges_to(self, known: Results) -> bool:
        """Whether it has narrowed onto a known point that is better than its own."""
        if not self._sigma_below(IPOP_NARROWED if self.kind == "ipop" else NARROWED):
            return False
        distribution = self.cmaes.distribution
        offsets = known.points[known.costs < self.cmaes.cost] - distribution.mean
        return bool((np.abs(offsets).max(axis=1) < CAPTURE_RADIUS * distribution.sigma).any())

    def _sigma_below(self, share: float) -> bool:
        return self.cmaes.distribution.sigma < share * self._first_sigma


class SuccessiveHalving:
    """Asynchronous successive halving (Jamieson and Talwalkar 2016; cf. ASHA, Li et al. 2020).

    Each time its age doubles, a small run goes on only if it is among the best of its kind so far.
    """

    def __init__(self, dimension: int, tuning: MILSCATuning) -> None:
        self._first_rung = math.floor(tuning.first_rung[0] + tuning.first_rung[1] * dimension) or 1
        self._promoted = tuning.promoted
        self._records: defaultdict[tuple[Kind, int], list[float]] = defaultdict(list)

    def eliminates(self, run: CMARun) -> bool:
        rung, rest = divmod(run.cmaes.generations, self._first_rung)
        if run.kind == "ipop" or rest or rung.bit_count() != 1:
            return False
        costs = self._records[run.kind, rung]
        place = bisect.bisect_left(costs, run.cmaes.cost)
        costs.insert(place, run.cmaes.cost)
        eliminated = place >= math.ceil(self._promoted * len(costs))
        if len(costs) > MAX_RECORDS:
            del costs[::2]
        return eliminated
