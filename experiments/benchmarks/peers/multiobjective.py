"""Evolutionary methods for several objectives. None waits for a generation."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import moocore
import numpy as np

from experiments.benchmarks.harness import HALF_WIDTH, PeerHarness
from islands.algorithms.core.domain import Floats

TARGET_RATE = 1 / (5 + 0.5**0.5)  # of successes


def nsga2(harness: PeerHarness) -> None:
    from pymoo.algorithms.moo.nsga2 import NSGA2

    _steady_state(harness, NSGA2)


def sms_emoa(harness: PeerHarness) -> None:
    from pymoo.algorithms.moo.sms import SMSEMOA

    _steady_state(harness, SMSEMOA)


def _population(harness: PeerHarness) -> int:
    """pymoo's 100 would leave a short run only a few generations."""
    return round(math.sqrt(harness.trial.budget))


def _steady_state(harness: PeerHarness, method: Any) -> None:
    """Offspring are bred, and join the population, a quarter of the workers at a time."""
    from pymoo.core.population import Population
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination

    first = harness.outcome(harness.low)
    shape = {"n_obj": len(first) - 1, "n_ieq_constr": len(first["constraints"])}
    size, group = _population(harness), max(harness.workers // 4, 1)
    search = method(pop_size=size, n_offsprings=group)
    problem = Problem(n_var=harness.dimension, xl=harness.low, xu=harness.high, **shape)
    search.setup(problem, termination=NoTermination(), seed=harness.draw_seed())
    bred: deque[Floats] = deque()
    arrived: list[tuple[Floats, Floats, list[float]]] = []

    def ask() -> tuple[Floats, Floats]:
        if not bred and search.is_initialized and (offspring := search.ask()) is not None:
            bred.extend(offspring.get("X"))
        x = bred.popleft() if bred else harness.random_points(1)[0]
        return x, x

    def tell(x: Floats, objectives: Floats, constraints: list[float]) -> None:
        arrived.append((x, objectives, constraints))
        if len(arrived) >= (group if search.is_initialized else size):
            points, f, g = map(np.array, zip(*arrived, strict=True))
            search.n_iter = search.n_iter or 1
            search.tell(Population.new(X=points, F=f, G=g))
            arrived.clear()

    harness.with_constraints(ask, tell)


@dataclass
class Individual:
    x: Floats
    sigma: float
    path: Floats
    covariance: Floats
    rate: float = TARGET_RATE
    objectives: Any = None
    violation: float = 0.0

    def adapt_step_size(self, success: bool) -> None:
        self.rate += TARGET_RATE / (2 + TARGET_RATE) * (success - self.rate)
        self.sigma *= math.exp(
            (self.rate - TARGET_RATE) / (1 + len(self.x) / 2) / (1 - TARGET_RATE)
        )

    def adapt_covariance(self, step: Floats) -> None:
        c, learning = 2 / (len(step) + 2), 2 / (len(step) ** 2 + 6)
        stalled, weight = self.rate >= 0.44, c * (2 - c)
        self.path = (1 - c) * self.path + (not stalled) * weight**0.5 * step
        news = np.outer(self.path, self.path) + stalled * weight * self.covariance
        self.covariance = (1 - learning) * self.covariance + learning * news


def mo_cma_es(harness: PeerHarness) -> None:
    """The (mu + 1)-MO-CMA-ES, in which an offspring succeeds if it is selected (Voss et al. 2010).

    DEAP's and comocma's wait for a generation, so this one is written here.
    """
    d, size, rng = harness.dimension, _population(harness) // 2, harness.rng
    members: list[Individual] = []

    def ask() -> tuple[Any, Floats]:
        if len(members) < size:
            child = Individual(
                harness.random_points(1)[0], 0.4 * HALF_WIDTH, np.zeros(d), np.eye(d)
            )
            return (child, None, None), child.x
        ranks = _ranks(members)
        parent = members[rng.choice(np.flatnonzero(ranks == ranks.min()))]
        step = np.linalg.cholesky(parent.covariance) @ rng.standard_normal(d)
        x = np.clip(parent.x + parent.sigma * step, harness.low, harness.high)
        return (replace(parent, x=x), parent, (x - parent.x) / parent.sigma), x

    def tell(tag: Any, objectives: Floats, constraints: list[float]) -> None:
        child, parent, step = tag
        child.objectives, child.violation = objectives, sum(g for g in constraints if g > 0)
        members.append(child)
        success = len(members) <= size or members.pop(_worst(members)) is not child
        if parent:
            parent.adapt_step_size(success)
            child.adapt_step_size(success)
            child.adapt_covariance(step)

    harness.with_constraints(ask, tell)


def _ranks(members: list[Individual]) -> Floats:
    violations = np.array([member.violation for member in members])
    ranks, feasible = len(members) + violations, violations == 0
    if feasible.any():
        ranks[feasible] = moocore.pareto_rank(np.array([m.objectives for m in members])[feasible])
    return ranks


def _worst(members: list[Individual]) -> int:
    """Of the last rank, the least contribution to the hypervolume. Its ends are kept."""
    ranks = _ranks(members)
    last = np.flatnonzero(ranks == ranks.max())
    f = np.array([members[row].objectives for row in last])
    contributions = moocore.hv_contributions(f, f.max(axis=0) + np.ptp(f, axis=0))
    contributions[f.argmin(axis=0)] = np.inf
    return int(last[contributions.argmin()])
