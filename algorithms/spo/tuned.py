"""Tuned SPO: a coordinate search, L-BFGS and monotonic basin hopping, around one centre."""

import math

import numpy as np

from islands.algorithms.core import Algorithm, Floats, Ints, Mask, Replacement, Results, Steps, Task
from islands.algorithms.core.operators import log_uniform
from islands.algorithms.core.results import INFEASIBLE
from islands.algorithms.core.router import Router
from islands.algorithms.local.lbfgs import FiniteDifferenceLBFGS
from islands.algorithms.local.stationarity import is_stationary
from islands.algorithms.spo.coordinate_search import CoordinateSearch
from islands.algorithms.spo.profiles import AxisProfiles
from islands.algorithms.spo.settings import SPOSettings

NO_AXIS = -1
MAX_HOPS = 64
RETEST = 10  # points for each axis, after which axes that were found separable are tested again


class TunedSPO(Algorithm):
    """A *jump* is an improvement by the coordinate search that dwarfs the last of another kind."""

    def __init__(self, settings: SPOSettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self._tuning = settings.tuning
        self.allocation_weight = self._tuning.allocation_weight
        self._coordinates = CoordinateSearch(settings, task.domain, rng)
        self._profiles = AxisProfiles(task.domain.continuous, self._tuning.optimism)
        self._separable, self._untested = False, 0
        self._router = Router(task.dimension, 2)  # notes: the axis, and the centre's cost then
        self._centre = Results.empty(task.dimension)
        self._cost = self._refined_cost = math.inf
        self._improved_axes: dict[int, float] = {}  # the coordinate that lowered the cost
        self._smooth = not task.noisy and len(task.domain.continuous) > 0
        self._refining = False
        self._last_improvement = math.inf  # not made by the coordinate search
        self._jump_rate = 0.0  # 1 after a jump, and fading
        self._win_rate = 1.0  # how often L-BFGS has lately gained faster than the other islands
        self._quota = 0.0  # points that L-BFGS may take
        self._lbfgs_points = self._observed = 0

    def ask(self, count: int) -> Floats:
        if self._cost == math.inf:
            self._router.note(count, NO_AXIS)
            return self.task.domain.sample(count, self.rng)
        points, gradients = self._combined_moves(), self._smooth and self.task.use_surrogates
        if self._keeps_profiles:
            steps = self._profiles.steps(self._centre.points[0], count - len(points))
            points = np.concatenate([points, self._along(*steps)])
        if len(points) < count and gradients:
            points = np.concatenate([points, self._ask_lbfgs(count - len(points))])
        if left := count - len(points):
            moves = self._coordinates.ask(self._centre.points[0], left)
            points = np.concatenate([points, self._along(*moves)])
        tuning = self._tuning
        self.allocation_weight = (
            tuning.allocation_weight
            + tuning.jump_weight * self._jump_rate
            + tuning.separable_weight * (gradients and self._scans)
            + self._lbfgs_weight() * (gradients and self._refining)
        )
        return points

    def tell(self, results: Results) -> None:
        self._smooth &= not results.constraints.size
        results, notes = self._router.tell(results)
        if not len(results):
            return
        axes, centre_costs = notes[:, 0].astype(np.int64), notes[:, 1]
        if self._keeps_profiles:
            rows = np.flatnonzero((axes != NO_AXIS) & (centre_costs < INFEASIBLE))
            rises = results.feasible_values[rows] - centre_costs[rows]
            self._profiles.add(axes[rows], results.points[rows, axes[rows]], rises)
            self._untested += len(rows)
        rows = np.flatnonzero((axes != NO_AXIS) & (results.costs < centre_costs))
        if len(rows) > 1 or (len(rows) and centre_costs[rows[0]] != self._cost):
            rows = rows[np.argsort(-results.costs[rows])]  # the best is written last
            coordinates = results.points[rows, axes[rows]]
            self._improved_axes.update(zip(axes[rows].tolist(), coordinates, strict=True))
        self._jump_rate *= math.exp(
            -len(results) / (self._tuning.jump_memory * self.task.dimension)
        )
        improvement = self._move_centre(results)
        if improvement > self._tuning.jump * self._last_improvement and not self.task.noisy:
            self._jump_rate = 1.0

    def observe(self, results: Results) -> None:
        self._observed += len(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        """The centre is its only member, so every rule names the same competitor."""
        accepted = np.zeros(len(migrants), dtype=bool)
        if improvement := self._move_centre(migrants):
            accepted[migrants.costs.argmin()], self._last_improvement = True, improvement
        return accepted

    def population(self) -> Results:
        return self._centre

    @property
    def _keeps_profiles(self) -> bool:
        return self.task.use_surrogates and not self.task.noisy

    @property
    def _scans(self) -> bool:
        """Whether a search along each axis may still find the global minimum."""
        return self._separable and self._profiles.known < self._tuning.profile_points

    def _along(self, axes: Ints, coordinates: Floats) -> Floats:
        """Points that each leave the centre on one axis."""
        points = np.repeat(self._centre.points, len(axes), axis=0)
        points[np.arange(len(axes)), axes] = coordinates
        self._router.note(len(axes), np.column_stack([axes, np.full(len(axes), self._cost)]))
        return points

    def _move_centre(self, results: Results) -> float:
        """Go to the best result if it is better. Returns the gain: infinite from infeasibility."""
        if results.lowest_cost >= self._cost:
            return 0.0
        before, feasible = self._cost, self._centre.feasible.any()
        old, self._centre, self._cost = self._centre, results.best(), results.lowest_cost
        if feasible and self._keeps_profiles:
            self._profiles.move(old.points[0], self._centre.points[0])
        return before - self._cost if feasible else math.inf

    def _lbfgs_weight(self) -> float:
        """A gradient waits for its slowest point, so it suits few workers and many dimensions."""
        d, tuning = self.task.dimension, self._tuning
        large = min(1.0, d / tuning.lbfgs_dimension) ** 3
        serial = min(1.0, d / (4 * self.task.workers)) ** 2
        return tuning.lbfgs_weight * (large * serial) * max(self._win_rate, tuning.min_win_rate)

    def _combined_moves(self) -> Floats:
        """Improvements that were made side by side, on different axes, tried together."""
        if not self._improved_axes:
            return self._centre.points[:0]
        point = self._centre.points.copy()
        point[0, list(self._improved_axes)] = list(self._improved_axes.values())
        self._improved_axes = {}
        self._router.note(1, NO_AXIS)
        return point

    def _ask_lbfgs(self, most: int) -> Floats:
        router = self._router
        if not self._refining and self._cost < self._refined_cost:
            router.start(self._refine())
        if self._untested >= (RETEST if self._separable else 1) * self.task.dimension:
            self._untested = 0
            router.start(self._test_separability())
        weight = self._lbfgs_weight() * self._refining
        share = max(self._tuning.lbfgs_share, weight / (weight + self._tuning.allocation_weight))
        share *= 1 - 0.9 * max(self._jump_rate, self._scans)
        self._quota = min(self._quota + share * most, most + 1.0)
        due = min(most, int(self._quota))
        while router.ready < due and router.running < MAX_HOPS and not self._refining:
            router.start(self._hop())
        points = router.ask(due)
        self._lbfgs_points += len(points)
        self._quota -= len(points)
        return points

    def _test_separability(self) -> Steps[None]:
        self._separable = yield from self._profiles.test_separability(self._centre, self.rng)

    def _refine(self) -> Steps[None]:
        """L-BFGS, each step from the current centre, which other results may move meanwhile."""
        self._refining = True
        lbfgs, failures = FiniteDifferenceLBFGS(self.task), 0
        while failures < 2:
            start, spent, observed = self._centre, self._lbfgs_points, self._observed
            found = yield from lbfgs.step(start)
            failures = failures + 1 if found is start else 0
            if start.feasible[0]:
                own = (start.lowest_cost - found.lowest_cost) / max(1, self._lbfgs_points - spent)
                others = (start.lowest_cost - self._cost) / max(1, self._observed - observed)
                self._win_rate += self._tuning.win_smoothing * ((own > others) - self._win_rate)
            self._last_improvement = self._move_centre(found) or self._last_improvement
        self._refining, self._refined_cost = False, self._cost
        if start is self._centre and start.feasible[0]:
            point, domain = start.points[0], self.task.domain
            if (yield from is_stationary(point, self._cost, domain, self.rng)):
                self.record_optimum(start, converged=True)

    def _hop(self) -> Steps[None]:
        """L-BFGS from a perturbed centre, for as long as it may overtake the centre."""
        sigma = log_uniform(self._tuning.hop_sigma, self.rng)
        here = yield self.task.domain.perturb(self._centre.points, sigma, self.rng)
        lbfgs, pace = FiniteDifferenceLBFGS(self.task), math.inf  # the mean gain of a step
        while here.feasible[0] and here.lowest_cost >= self._cost:
            if self._tuning.hop_horizon * pace <= here.lowest_cost - self._cost:
                break
            if (found := (yield from lbfgs.step(here))) is here:
                break
            gain = here.lowest_cost - found.lowest_cost
            here, pace = found, gain if pace == math.inf else 0.5 * (pace + gain)
        self._move_centre(here)
