"""The local search: an active CMA-ES with no barrier, guided by a quadratic model.

A generation is whichever results have arrived. As far as the model has been predicting well, it
picks the samples, adds its own lowest point, and bends the covariance toward its inverse Hessian.
"""

import math
from collections import deque
from typing import Literal

import numpy as np

from algorithms.contract import Task
from algorithms.cube import Floats
from algorithms.parts.categories import Categories
from algorithms.parts.gaussian import Gaussian
from algorithms.parts.guide import Guide
from algorithms.parts.quadratic import Quadratic
from algorithms.parts.trust_region import lowest_point
from algorithms.results import Results

# "converged": steps or differences in cost are down to rounding. "stalled": it gets no further.
Stop = Literal["converged", "stalled"]

GENERATION_SHARE = 0.4  # of the points in flight
CANDIDATES = 10  # drawn for each point that the model lets through
MAX_CANDIDATES = 4000
GUIDED_PACE = 0.5  # the covariance learns less from ranks when the model also shapes it
BEND = 0.48  # the power of the inverse Hessian that one generation applies
MAX_BEND = 1.8  # on the logarithm of a curvature
RADIUS = 0.8  # of the trust region, in typical step lengths
REACH = 3.0  # a second, bolder proposal goes this many radii
PULL = 0.12  # how far the mean moves toward the model's lowest point
SHRINK, MAX_SHRINK, MAX_GROWTH = 0.1, 0.2, 0.035  # of the logarithm of the step size
AIM = 0.5  # the step size shrinks when the model's lowest point is within this many radii
MIN_STEP = 1e-13
ROUNDING = 1e-14
CELL_STRAY = 0.25


def default_population(dimension: int) -> int:
    return 4 + int(3 * math.log(dimension))


class CovarianceSearch:
    """One descent from `start`. It answers every `ask` in full, even once it has `stopped`."""

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        start: Floats,
        step: float,
        population: int | None = None,
        guided: bool = True,
    ) -> None:
        """`step` is the first standard deviation; a generation has at least `population` points."""
        self.population = max(4, population or default_population(task.dimension))
        self.best = Results.empty(task.dimension)  # one row, once there is a result
        self.latest = self.best  # the last generation, best first
        self.generations = 0
        self.pending = 0
        self.stopped: Stop | None = None
        self._task, self._rng = task, rng
        self._start = start.copy()
        self._categories = Categories(task, rng, start, doubt=min(1.0, 5 * step))
        unordered = [cells.axis for cells in task.discrete if not cells.ordered]
        self._axes = np.delete(np.arange(task.dimension), unordered)
        self._gaussian = Gaussian(start[self._axes], np.full(len(self._axes), step))
        affordable = self._gaussian.full and not task.cheap
        self._guide = Guide(task, self._to_steps) if guided and affordable else None
        self._ready = np.empty((0, task.dimension))
        self._arrived: list[Results] = []
        self._arrivals = 0
        self._generation_size = self.population
        self._leaders: deque[float] = deque(maxlen=20 + 60 * task.dimension // self.population)

    @property
    def cost(self) -> float:
        """The best cost so far."""
        return float(self.best.costs[0]) if len(self.best) else math.inf

    @property
    def mean(self) -> Floats:
        return self._embed(self._gaussian.mean[None])[0]

    @property
    def step(self) -> float:
        """The largest standard deviation along an axis."""
        return float(self._gaussian.deviations.max(initial=0.0))

    @property
    def spread(self) -> float:
        """How far the last generation's median cost lay above the best so far."""
        costs = self.latest.costs
        return float(costs[len(costs) // 2]) - self.cost if self.cost < math.inf else math.inf

    def ask(self, count: int) -> Floats:
        self.pending += count
        self._generation_size = max(self.population, int(GENERATION_SHARE * self.pending))
        if len(self._ready) < count:
            fresh = self._draw(max(count - len(self._ready), self._generation_size))
            self._ready = np.concatenate([self._ready, fresh])
        points, self._ready = self._ready[:count], self._ready[count:]
        return points

    def tell(self, results: Results) -> None:
        """Take results of its own points. `best` and `stopped` change once in a generation."""
        self.pending -= len(results)
        self._arrived.append(results)
        self._arrivals += len(results)
        if self._arrivals >= self._generation_size and not self.stopped:
            self._advance(Results.join(self._arrived))
            self._arrived, self._arrivals = [], 0

    def observe(self, results: Results) -> None:
        """Give the model evaluations that were made elsewhere."""
        if self._guide:
            self._guide.add(results)

    def _advance(self, generation: Results) -> None:
        self.latest = ranked = generation.best(len(generation))
        self.generations += 1
        if ranked.costs[0] < self.cost or not len(self.best):
            self.best = ranked[:1]
        self._ready = self._ready[:0]
        if self._guide:
            self._guide.check(ranked)
            self._guide.add(ranked)
        self._gaussian.learn(ranked.points[:, self._axes], GUIDED_PACE if self._guide else 1.0)
        self._categories.learn(ranked.points)
        self.stopped = self._reason_to_stop()
        if self._guide and not self.stopped:
            self._guide.refit(self._gaussian.root)
            if self._guide.model is not None:
                self._steer(self._guide, self._guide.model)

    def _steer(self, guide: Guide, model: Quadratic) -> None:
        gaussian, trust = self._gaussian, guide.trust
        radius = RADIUS * math.sqrt(len(self._axes))
        near = lowest_point(model, gaussian.mean, gaussian.root, radius, self._repair)
        far = lowest_point(model, gaussian.mean, gaussian.root, REACH * radius, self._repair)
        proposals = self._embed(np.array([far] if (far == near).all() else [far, near]))
        self._ready = proposals[~guide.risky(proposals)]
        if trust == 0:
            return
        step = gaussian.to_steps(near)
        nearness = math.log(math.sqrt(step @ step) / (AIM * radius) + 1e-9)
        growth = min(MAX_GROWTH, max(-MAX_SHRINK, SHRINK * nearness))
        curvatures, directions = model.principal
        bends = np.log(np.abs(curvatures) + 1e-8 * np.abs(curvatures).max() + 1e-100)
        bends = np.clip(bends - bends.sum() / len(bends), -MAX_BEND, MAX_BEND)
        factors = np.exp(trust * (growth - 0.5 * BEND * (bends - bends.sum() / len(bends))))
        change = (directions * factors) @ directions.T
        gaussian.mean = gaussian.to_points(trust * PULL * step)
        gaussian.set_root(gaussian.root @ change)
        guide.rebase(trust * PULL * step, change)

    def _draw(self, count: int) -> Floats:
        drawn = max(count, min(CANDIDATES * count, MAX_CANDIDATES)) if self._guide else count
        points = self._embed(self._gaussian.sample(drawn, self._rng).clip(0.0, 1.0))
        self._categories.draw(points)
        return points[self._guide.choose(points, count)] if self._guide else points

    def _reason_to_stop(self) -> Stop | None:
        leaders = self._leaders
        leaders.append(float(self.latest.costs[0]))
        if self.step < MIN_STEP or self.spread <= ROUNDING * abs(self.cost) < math.inf:
            return "converged"
        if len(leaders) == leaders.maxlen:
            third = len(leaders) // 3
            history = list(leaders)
            if sorted(history[-third:])[third // 2] >= sorted(history[:third])[third // 2]:
                return "stalled"
        return None

    def _repair(self, coordinates: Floats) -> Floats:
        return coordinates.clip(0.0, 1.0)

    def _to_steps(self, points: Floats) -> Floats:
        return self._gaussian.to_steps(points[:, self._axes])

    def _embed(self, coordinates: Floats) -> Floats:
        """Whole points, which make the same choices as the best one."""
        if not self._categories:
            return coordinates
        points = np.tile(
            self.best.points[0] if len(self.best) else self._start, (len(coordinates), 1)
        )
        points[:, self._axes] = coordinates
        return points
