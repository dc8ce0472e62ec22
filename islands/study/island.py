"""An island is passive: results and migrants in, points and emigrants out."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from islands.algorithms import Algorithm, Optimum, Results, Settings, Task
from islands.algorithms.core.algorithm import Forecasts
from islands.algorithms.core.domain import Floats
from islands.algorithms.pareto.scalarized import Scalarized
from islands.settings.migration import Migration


@dataclass(frozen=True)
class IslandSpec:
    """All that it takes to build an island, in any process."""

    algorithm: Settings | type[Algorithm]
    task: Task
    migration: Migration | Literal[False]
    seed: tuple[int, ...]


@dataclass(slots=True)
class Request:
    count: int = 0
    task: Task | None = None  # if it has changed
    earlier: list[Results] = field(default_factory=list)  # starting points, or the run so far
    results: list[Results] = field(default_factory=list)
    observed: list[Results] = field(default_factory=list)
    forecasts: Forecasts = field(default_factory=dict)  # of other islands
    migrants: list[Results] = field(default_factory=list)
    optima: list[Optimum] | None = None
    emigrate: bool = False
    stats: bool = False


@dataclass(frozen=True)
class IslandStats:
    diversity: float  # the population's root mean square distance from its mean, for each axis
    centres: Results


@dataclass(slots=True)
class Reply:
    points: Floats
    forecasts: Forecasts
    allocation_weight: float | None
    accepted: list[bool]
    found: list[Optimum]
    emigrants: tuple[Results, Results] | None  # elites and centres
    stats: IslandStats | None


class Island:
    def __init__(self, spec: IslandSpec) -> None:
        search_rng, self._rng = np.random.default_rng(spec.seed).spawn(2)
        entry, self._task = spec.algorithm, spec.task
        start = entry.start if isinstance(entry, Settings) else entry
        self._search = start(self._task, search_rng)
        self._name = type(self._search).__name__
        if self._task.objectives > 1 and not self._search.multi_objective:
            self._search = Scalarized(start, self._task, search_rng)
        self._migration = spec.migration or Migration()
        self._asked = False

    def step(self, request: Request) -> Reply:
        search, task = self._search, self._task
        if new := request.task:
            task.budget, task.workers = new.budget, new.workers
            task.use_surrogates = new.use_surrogates
        if request.earlier:
            self._take_earlier(Results.join(request.earlier))
        if request.forecasts:
            search.expect(request.forecasts)
        if request.observed:
            search.observe(Results.join(request.observed))
        if request.results:
            search.tell(Results.join(request.results))
        if request.optima is not None:
            search.avoid(request.optima)
        accepted = []
        if request.migrants:
            migrants = Results.join(request.migrants)
            accepted = np.asarray(search.adopt(migrants, self._migration.replacement)).tolist()
        return Reply(
            points=self._ask(request.count),
            forecasts=search.forecasts(),
            allocation_weight=search.allocation_weight,
            accepted=accepted,
            found=search.harvest(),
            emigrants=self._emigrants() if request.emigrate else None,
            stats=self._stats() if request.stats else None,
        )

    def _take_earlier(self, results: Results) -> None:
        if self._asked:
            self._search.observe(results)
            self._search.adopt(results[~results.failed], "worst")
        else:
            self._search.warm(results)

    def _ask(self, count: int) -> Floats:
        dimension = self._task.dimension
        self._asked |= count > 0
        points = np.array(self._search.ask(count) if count else (), dtype=float)
        if not points.size:
            return np.empty((0, dimension))
        if points.shape[1:] != (dimension,) or len(points) > count:
            raise ValueError(
                f"{self._name}.ask({count}) gave the shape {points.shape}, "
                f"not up to {count} rows of {dimension} numbers"
            )
        if not (points.min() >= 0.0 and points.max() <= 1.0):
            raise ValueError(f"{self._name}.ask gave a point outside the unit cube, or NaN")
        return points

    def _emigrants(self) -> tuple[Results, Results]:
        centres = self._search.centres()
        return (
            self._migration.select(self._search.population(), self._rng),
            centres[~centres.failed].best(self._migration.centres),
        )

    def _stats(self) -> IslandStats:
        points = self._search.population().points
        diversity = float(np.sqrt(points.var(axis=0).mean())) if len(points) else np.nan
        return IslandStats(diversity, self._search.centres())
