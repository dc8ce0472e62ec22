"""Population methods: SciPy's and minionpy's DEs, pygmo's islands and mealpy's BSO."""

from contextlib import suppress
from typing import Any

import numpy as np

from experiments.benchmarks.harness import FAILED, PeerHarness, TimeUpError, WorkerGroup, cost
from islands.algorithms.core.domain import Floats

POPULATION = 20
BSO_CLUSTERS = 5
BSO_SERIAL_POPULATION = 50


def differential_evolution(harness: PeerHarness) -> None:
    """A member for each worker: SciPy's default of 15 d leaves time for few generations."""
    from scipy import optimize

    group, parallel = WorkerGroup(harness, harness.workers), harness.workers > 1
    while True:
        optimize.differential_evolution(
            lambda x: group.costs(x.T) if parallel else group.costs([x])[0],
            optimize.Bounds(harness.low, harness.high),
            init=harness.random_points(max(harness.workers, POPULATION)),
            updating="deferred" if parallel else "immediate",
            vectorized=parallel,
            maxiter=harness.trial.budget,
            tol=1e-12,
            polish=False,
            rng=harness.rng,
        )


def shrinking(method: str, harness: PeerHarness) -> None:
    """A DE whose population shrinks over the budget. It is credited with every worker.

    Its generations wait for nothing, as if each result were known when its evaluation starts.
    """
    from minionpy import Minimizer

    group, left = WorkerGroup(harness, harness.workers), harness.trial.budget

    def costs(points: list[list[float]]) -> list[float]:
        with suppress(TimeUpError):  # it would not pass through minionpy's C++
            return [cost(*group.submit(np.array(x))) for x in points]
        return [FAILED] * len(points)

    bounds = list(zip(harness.low, harness.high, strict=True))
    while left > harness.trial.budget // 10:  # it may converge early, and fails with few left
        search = Minimizer(costs, bounds, algo=method, maxevals=left, seed=harness.draw_seed())
        left -= search.optimize().nfev


class _Island:
    """A pygmo problem, population and algorithm on one worker."""

    def __init__(self, harness: PeerHarness) -> None:
        self.harness, self.group = harness, WorkerGroup(harness, 1)
        self.champions: list[tuple[float, Floats, Floats]] = []

    def __deepcopy__(self, memo: object) -> "_Island":
        return self  # pygmo copies its problems, and the clock must stay one

    def get_bounds(self) -> tuple[Floats, Floats]:
        return self.harness.low, self.harness.high

    def fitness(self, x: Floats) -> list[float]:
        return self.group.costs([x])

    def evolve(self, neighbour: "_Island") -> Any:
        """One generation at each `next`. It takes the best that its neighbour had by then."""
        import pygmo

        seed = self.harness.draw_seed()
        method = pygmo.algorithm(pygmo.sade(gen=1, ftol=0, xtol=0, memory=True, seed=seed))
        with suppress(TimeUpError):
            members = pygmo.population(self, POPULATION, seed=seed)
            while True:
                self.champions.append((self.group.now, members.champion_x, members.champion_f))
                yield True
                sent = [post for post in neighbour.champions if post[0] <= self.group.now]
                if sent and neighbour is not self and sent[-1][2] < members.get_f().max():
                    members.set_xf(members.worst_idx(), *sent[-1][1:])
                members = method.evolve(members)


def archipelago(harness: PeerHarness) -> None:
    """A ring of `sade` islands, one to a worker. pygmo's own threads have no virtual clock."""
    ring = [_Island(harness) for _ in range(harness.workers)]
    running = {island: island.evolve(ring[place - 1]) for place, island in enumerate(ring)}
    while running:
        island = min(running, key=lambda island: island.group.now)
        if not next(running[island], False):
            del running[island]


def brain_storm(harness: PeerHarness) -> None:
    """ImprovedBSO, which scores above mealpy's OriginalBSO."""
    from mealpy import BSO, FloatVar

    group = WorkerGroup(harness, harness.workers)
    wanted = max(harness.workers, POPULATION) if harness.workers > 1 else BSO_SERIAL_POPULATION
    size = wanted - wanted % BSO_CLUSTERS
    # Its step schedule should end with the time, and a batch lasts as long as its slowest point.
    durations = harness.trial.durations()
    slowest = np.mean([max(durations() for _ in range(harness.workers)) for _ in range(20)])
    epochs = int(harness.trial.time / (slowest + max(size / harness.workers - 1, 0))) + 1
    search = BSO.ImprovedBSO(epoch=epochs, pop_size=size, m_clusters=BSO_CLUSTERS)
    evolve = search.evolve

    def evolve_after_barrier(epoch: int) -> None:
        group.wait()
        evolve(epoch)

    search.evolve = evolve_after_barrier
    problem = {
        "bounds": FloatVar(harness.low, harness.high),
        "obj_func": lambda x: cost(*group.submit(x)),
        "log_to": None,
    }
    search.solve(problem, seed=harness.draw_seed())
