"""What a peer runs in: virtual workers, a virtual clock, and the problem as a box of numbers."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from experiments.problems.problem import Problem, ReferenceFront
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import Trace, Trial
from islands.problem.space import Space

Tag = TypeVar("Tag")

# Real parameters are scaled to BBOB's range, for which the peers' defaults are made.
HALF_WIDTH = 5.0
# A peer ranks feasible values below infeasible points, by violation, and those below failures.
INFEASIBLE = 1e9
FAILED = 1e30
STEPS = 200  # of a curve against time


class TimeUpError(Exception):
    """Unwinds a peer that asks for an evaluation after the time limit."""


class PeerHarness:
    """A whole-numbered axis keeps its own units, and reaches half a unit past each end."""

    def __init__(self, problem: Problem, trial: Trial) -> None:
        self.problem, self.trial = problem, trial
        self.space = Space.of(problem.space)
        self.dimension, self.workers = self.space.dimension, trial.workers
        self.rng = np.random.default_rng(trial.seed)
        self.low = np.full(self.dimension, -HALF_WIDTH)
        self.high = -self.low
        for axis in self.space.discrete:
            self.low[axis.axis], self.high[axis.axis] = axis.low - 0.5, axis.high + 0.5
        self.noisy = problem.truth is not None
        # Under noise a peer sets this to its own way of naming a best point.
        self.recommend: Callable[[], Floats] = lambda: self._luckiest[1]
        self._luckiest = (math.inf, self.low)
        self.residuals: Floats = np.empty(0)  # of the latest evaluation
        self._duration = trial.durations()
        self._finished: list[float] = []
        self._values: list[Any] = []

    def random_points(self, count: int) -> Floats:
        return self.rng.uniform(self.low, self.high, (count, self.dimension))

    def draw_seed(self) -> int:
        return int(self.rng.integers(1, 2**31))

    def outcome(self, x: Floats) -> Any:
        """What the objective returns, off the clock and off the record."""
        return self.problem.objective(self._argument(x))

    def evaluate(self, x: Floats, start: float) -> tuple[float, Any, list[float]]:
        """When it finishes, its value or objectives, and its constraints. Late ones don't count."""
        finish = start + self._duration()
        outcome = self.outcome(x)
        if front := self.problem.front:
            objectives = np.fmin([outcome[name] for name in front.names], FAILED)
            constraints = np.fmin(outcome["constraints"], FAILED).tolist()
            if finish <= self.trial.time and max(constraints, default=0.0) <= 0.0:
                self._finished.append(finish)
                self._values.append(objectives)
            return finish, objectives, constraints
        value, constraints = outcome, []
        if isinstance(outcome, dict):
            self.residuals = outcome.get("residuals", self.residuals)
            value = outcome.get("value", float(self.residuals @ self.residuals))
            constraints = outcome.get("constraints", [])
        value = value if value < FAILED else FAILED
        if finish <= self.trial.time:
            self._finished.append(finish)
            feasible = value < FAILED and max(constraints, default=0.0) <= 0.0
            self._values.append(value if feasible else math.inf)
            if self._values[-1] < self._luckiest[0]:
                self._luckiest = (value, np.array(x))
        return finish, value, constraints

    def without_barrier(
        self, ask: Callable[[], tuple[Tag, Floats]], tell: Callable[[Tag, float], None]
    ) -> None:
        """Give each worker a new point as soon as its last result has been told."""
        self.with_constraints(ask, lambda tag, *outcome: tell(tag, cost(*outcome)))

    def with_constraints(
        self, ask: Callable[[], tuple[Tag, Floats]], tell: Callable[[Tag, Any, list[float]], None]
    ) -> None:
        """As `without_barrier`, for a peer that takes the value and the constraints apart."""
        running: list[tuple[float, int, Tag, float, list[float]]] = []
        now, order = 0.0, itertools.count()
        while True:
            while len(running) < self.workers:
                tag, x = ask()
                finish, value, constraints = self.evaluate(x, now)
                heapq.heappush(running, (finish, next(order), tag, value, constraints))
            now, _, tag, value, constraints = heapq.heappop(running)
            if now > self.trial.time:
                return
            tell(tag, value, constraints)

    def trace(self) -> Trace:
        if self.problem.front:
            return front_trace(self.problem.front, self.trial, self._finished, self._values)
        if self.problem.truth is None:
            return Trace.of(self._finished, self._values)
        value = self.problem.truth(self._argument(self.recommend()))
        return Trace([self.trial.time], [len(self._values)], [value])

    def _argument(self, x: Floats) -> object:
        unit = np.clip((x - self.low) / (self.high - self.low), 0.0, 1.0)
        return self.space.arguments.one(self.space.decode(unit[None])[0])


class WorkerGroup:
    """Some of the workers, for a peer that waits for whole batches. It has its own clock."""

    def __init__(self, harness: PeerHarness, workers: int) -> None:
        self._harness = harness
        self._free_at = [0.0] * workers

    def submit(self, x: Floats) -> tuple[float, list[float]]:
        """Evaluate on the first free worker. The peer may act on the result only after `wait`."""
        if self._free_at[0] >= self._harness.trial.time:
            raise TimeUpError
        finish, value, constraints = self._harness.evaluate(x, self._free_at[0])
        heapq.heapreplace(self._free_at, finish)
        return value, constraints

    @property
    def now(self) -> float:
        return max(self._free_at)

    def wait(self) -> None:
        self._free_at = [self.now] * len(self._free_at)

    def batch(self, points: Iterable[Floats]) -> list[tuple[float, list[float]]]:
        outcomes = [self.submit(x) for x in points]
        self.wait()
        if self.now > self._harness.trial.time:
            raise TimeUpError
        return outcomes

    def residuals(self, points: Iterable[Floats]) -> list[Floats]:
        vectors = []
        for x in points:
            self.submit(x)
            vectors.append(self._harness.residuals)
        self.wait()
        return vectors

    def costs(self, points: Iterable[Floats]) -> list[float]:
        return [cost(*outcome) for outcome in self.batch(points)]


def front_trace(
    front: ReferenceFront, trial: Trial, finished: ArrayLike, objectives: ArrayLike
) -> Trace:
    """From the feasible evaluations: the share of the hypervolume that is missing, by each step."""
    times, table = np.linspace(0, 1, STEPS + 1) * trial.time, np.asarray(objectives)
    tables = [table[np.less_equal(finished, time)] for time in times]
    missing = [1 - front.share(rows) if len(rows) else 1.0 for rows in tables]
    return Trace(times.tolist(), list(map(len, tables)), missing)


def cost(value: float, constraints: list[float]) -> float:
    """One number for peers that take no constraints."""
    violation = sum(g for g in constraints if g > 0.0)
    return min(INFEASIBLE * (1.0 + violation), FAILED) if violation else value
