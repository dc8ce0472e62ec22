"""What every algorithm offers, and what it may know of the problem."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from islands.algorithms.core.domain import Condition, DiscreteAxis, Domain, Floats, Mask, Rule
from islands.algorithms.core.results import INFEASIBLE, Results

# Whom a migrant competes with. It takes that member's place only if it is better.
Replacement = Literal["worst", "nearest", "random"]
# For the bytes of each point under way, the objectives that are expected of it.
Forecasts = dict[bytes, Floats]


@dataclass
class Task:
    """The run as an algorithm sees it.

    `budget`, `workers` and `use_surrogates` may change between calls, as nodes join or a run of
    cheap evaluations grows long.
    """

    dimension: int
    budget: int = 10_000  # over all islands; a guess, often passed, under a time limit alone
    workers: int = 1  # evaluations in flight, over all islands
    islands: int = 1
    discrete: tuple[DiscreteAxis, ...] = ()
    noisy: bool = False
    find_all: bool = False
    tolerance: float = 0.0  # with `find_all`, local optima this near the best value count too
    residuals: bool = False  # results bring them, as the settings' `use_residuals` asks
    partners: tuple[str, ...] = ()  # the tuned methods, such as "BSO", whose islands share optima
    use_surrogates: bool = True  # else points are asked for in hundreds, and cost microseconds
    conditions: tuple[Condition, ...] = ()  # axes that matter only in one branch of a choice
    rule: Rule | None = None  # the constraints that are known before an evaluation
    objectives: int = 1  # if there are several, results bring them

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.dimension, self.discrete, self.conditions, self.rule)


@dataclass(frozen=True)
class Candidate:
    """A point with its cost, which is infinite until it has been evaluated."""

    point: Floats
    cost: float = math.inf

    @property
    def value(self) -> float:
        """The value if it is feasible, or else +inf."""
        return self.cost if self.cost < INFEASIBLE else math.inf

    @staticmethod
    def of(results: Results, row: int = 0) -> "Candidate":
        return Candidate(results.points[row], float(results.costs[row]))


@dataclass(frozen=True)
class Optimum(Candidate):
    """The best evaluated point of one basin."""

    converged: bool = False


class Algorithm(ABC):
    """A search. Only `ask` and `tell` are required; the rest lets it take part in migration."""

    # How many workers it wants for now, beside the other islands' weights; None is an equal share.
    # Progress earns it more.
    allocation_weight: float | None = None
    # Whether it reads `Results.objectives`. If not, it is given weighted blends of them in turn.
    multi_objective = False
    _harvest: tuple[Optimum, ...] = ()

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task = task
        self.rng = rng

    @abstractmethod
    def ask(self, count: int) -> Floats:
        """Up to `count` rows in the unit cube. It may give no rows only while results are due."""

    @abstractmethod
    def tell(self, results: Results) -> None:
        """Take results of its own points, in any order and grouping. Each comes exactly once."""

    def observe(self, results: Results) -> None:  # noqa: B027
        """Take note of what other islands evaluated: free data for a model."""

    def forecasts(self) -> Forecasts:
        """Of its points since the last call, so that no other island fills the same gap."""
        return {}

    def expect(self, forecasts: Forecasts) -> None:  # noqa: B027
        """Take note of what other islands have under way."""

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        """Take in migrants, which are evaluated already, and say which were accepted."""
        return np.zeros(len(migrants), dtype=bool)

    def warm(self, results: Results) -> None:
        """Before the first `ask`, go on from earlier evaluations, given oldest first."""
        self.observe(results)
        self.adopt(results[~results.failed].best(10), "worst")

    def population(self) -> Results:
        """The evaluated points that it now works from. Elites are chosen among them."""
        return Results.empty(self.task.dimension)

    def centres(self) -> Results:
        """The best evaluated member of each of its clusters."""
        return self.population().best()

    def harvest(self) -> list[Optimum]:
        """Where its searches have ended since the last call."""
        ended, self._harvest = self._harvest, ()
        return list(ended)

    def record_optimum(self, end: Results, converged: bool) -> None:
        """Keep the point at which a search has ended, one row, for the next `harvest`."""
        if len(end) and not end.failed[0]:
            self._harvest += (Optimum(end.points[0], float(end.costs[0]), converged),)

    def avoid(self, optima: list[Optimum]) -> None:  # noqa: B027
        """Learn where searches have ended, which replaces any earlier list.

        The run's distinct optima come first, best first. Ends that still wait for probes follow,
        and with `find_all` the latest that were not good enough.
        """
