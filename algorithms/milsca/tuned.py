"""Tuned MILSCA: a portfolio of surrogate-assisted CMA-ES restarts, run side by side.

A Bayesian search opens, for as long as it pays. Then the first run gets every point for as long as
it converges. After that the points are shared between the incumbent run, one IPOP restart (Auger
and Hansen 2005), and many small restarts that successive halving thins out. MILSCA's level sets and
clusters choose the start points, as do the other islands' cluster centres.
"""

import math
from collections import Counter
from itertools import count as counter
from typing import Literal

import numpy as np

from islands.algorithms.bayesian.search import BayesianSearch
from islands.algorithms.core import Algorithm, Floats, Mask, Optimum, Replacement, Results, Task
from islands.algorithms.core.operators import log_uniform
from islands.algorithms.core.replacement import REFUSED, admit
from islands.algorithms.core.router import Router, split
from islands.algorithms.local.cma_state import default_population
from islands.algorithms.local.distribution import SearchDistribution
from islands.algorithms.local.stationarity import certify
from islands.algorithms.local.surrogate_cmaes import surrogate_cmaes
from islands.algorithms.milsca.restart_sampler import RestartSampler, warm_elite
from islands.algorithms.milsca.runs import CMARun, Kind, SuccessiveHalving
from islands.algorithms.milsca.settings import MILSCASettings
from islands.algorithms.multistart.stride import StrideScheduler

Role = Literal["incumbent", "ipop", "small"]

SAMPLE, OPENING = -1, -2  # in place of a run's number
FIRST_RUN = 0
MEMBERS = 10
MAX_POPULATION = 2048


class TunedMILSCA(Algorithm):
    def __init__(self, settings: MILSCASettings, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self._settings, self._tuning = settings, settings.tuning
        self.allocation_weight = self._tuning.converging_allocation_weight
        self._sampler = RestartSampler(settings, task.dimension, rng)
        self._sampled = self._sample_owed = 0
        self._router = Router(task.dimension, 1)  # notes: the run's number
        self._numbers = counter()
        self._runs: dict[int, CMARun] = {}
        self._scheduler = StrideScheduler[int]()
        self._halving = SuccessiveHalving(task.dimension, self._tuning)
        self._incumbent: int | None = None  # the run that last lowered `_best`
        self._planned = False
        self._ipop_population = self._population = default_population(task.dimension)
        self._best = self._ends = Results.empty(task.dimension)  # the best ends of its past runs
        self._members = self._ends  # those, and migrants
        self._best_migrant: Floats | None = None  # while it beats every run
        self._opening_best = self._best
        self._opening: BayesianSearch | None = None
        if BayesianSearch.suits(task, self._tuning.bayesian):
            self._opening = BayesianSearch(task, rng, self._tuning.bayesian)
            self.allocation_weight = self._tuning.opening_allocation_weight

    def ask(self, count: int) -> Floats:
        if self._opening and not self._opening.pays(count):
            self._hand_over(self._opening)
        if self._opening and self._sampled >= (self._settings.sample or 0):
            self._router.note(count, OPENING)
            return self._opening.ask(count)
        parts = [self._router.ask(count)]
        count -= len(parts[0])
        begun = self._runs or self._ends or self._sampled >= self._sample_size
        if uniform := min(count, self._sample_owed) if begun else count:
            self._sample_owed = max(0, self._sample_owed - uniform)
            self._router.note(uniform, SAMPLE)
            parts.append(self.task.domain.sample(uniform, self.rng))
        left = count - uniform
        if left and not self._planned:
            self._plan(self._router.pending + left)
        while left:
            run = self._runs[number := self._scheduler.order()[0]]
            size = min(left, math.ceil(run.share * count))
            self._scheduler.charge(number, size, run.share)
            self._router.note(size, number)
            parts.append(run.cmaes.ask(size))
            left -= size
        return np.concatenate(parts)

    def tell(self, results: Results) -> None:
        results, notes = self._router.tell(results)
        for number, own in sorted(split(results, notes[:, 0])):
            if number == SAMPLE:
                self._sampler.add(own)
                self._sampled += len(own)
                self.observe(own)
            elif number == OPENING and self._opening:
                self._opening.tell(own)
            elif number == OPENING:
                self.observe(own)
                self.adopt(own[~own.failed].best(), "worst")
            elif number in self._runs:
                self._advance(number, own)

    def observe(self, results: Results) -> None:
        if self._opening:
            self._opening.observe(results)
        elif self._incumbent is not None:
            self._runs[self._incumbent].cmaes.observe(results)

    def adopt(self, migrants: Results, replacement: Replacement) -> Mask:
        self._members, slots = admit(self._members, migrants, replacement, self.rng, MEMBERS)
        if self._opening:
            self._opening.adopt(migrants, replacement)
        self._sampler.add_migrants(migrants)
        best = migrants[slots != REFUSED].best()
        if best.lowest_cost < self._best.lowest_cost and not self.task.noisy:
            self._best, self._best_migrant = best, best.points[0]
        return slots != REFUSED

    def warm(self, results: Results) -> None:
        """Go on with a run that is shaped like the best of the earlier points."""
        if self._opening:
            self._opening.warm(results)
            if self._opening.superseded:
                self._opening = None
                self.allocation_weight = self._tuning.converging_allocation_weight
        if not len(usable := results[~results.failed]):
            return
        self._best = self._members = usable.best()
        self._sampler.add(usable[: self._sample_size])
        self._sampled = self._sample_size
        if self._opening:
            return
        sigma = self._tuning.warm_sigma
        self._incumbent = self._start("ipop", self._best.points[0], sigma, self._population)
        if len(elite := warm_elite(usable)):
            self._runs[self._incumbent].cmaes.distribution.estimate(elite.points)
        self.observe(results)

    def population(self) -> Results:
        if self._opening:
            return self._opening.population()
        bests = [run.cmaes.best for run in self._runs.values()]
        return Results.join([self._members, *bests]) or self._sampler.sample[:MEMBERS]

    def centres(self) -> Results:
        if self.task.noisy and self._incumbent is not None:  # the others would win by luck
            best = self._runs[self._incumbent].cmaes.best
            return Results.join([best, self._opening_best]) or self.population()
        return self.population()

    def avoid(self, optima: list[Optimum]) -> None:
        self._sampler.optima = optima

    @property
    def _sample_size(self) -> int:
        return self._settings.sample or max(self.task.dimension + 2, self.task.workers // 2)

    def _hand_over(self, opening: BayesianSearch) -> None:
        """The first run goes on with an unfinished descent, or starts wide to leave a basin."""
        self._opening, self._opening_best = None, opening.population()
        self.allocation_weight = self._tuning.converging_allocation_weight
        unfinished = not (opening.settled or self.task.noisy)
        if unfinished or opening.mostly_given or not len(opening.best):
            self.warm(opening.data)
            return
        self._sampler.add(opening.thinned())
        self._members = opening.best  # but not `_best`, beside which a wide run looks hopeless
        sigma = self._tuning.warm_sigma if self.task.noisy else self._tuning.ipop_sigma
        self._incumbent = self._start("ipop", opening.best.points[0], sigma, self._population)
        self.observe(opening.data)

    def _plan(self, in_flight: int) -> None:
        """Start the runs that are missing, and give each its share."""
        tuning, self._planned = self._tuning, True
        if not (self._runs or self._ends):
            self._incumbent = self._start_ipop(in_flight)
        elif self._incumbent is None and self._best_migrant is not None:
            self._incumbent = self._start_at_migrant(self._best_migrant)
        converging = self._incumbent_converges()
        self.allocation_weight = (
            tuning.converging_allocation_weight if converging else tuning.allocation_weight
        )
        enough = self.task.noisy or in_flight <= tuning.max_populations_alone * self._population
        if converging and enough and list(self._runs) == [FIRST_RUN]:
            return
        shares, roles = self._shares(converging), Counter(map(self._role, self._runs))
        if not roles["ipop"]:
            self._start_ipop(in_flight)
        wanted = math.ceil(shares["small"] * in_flight / self._population)
        most = tuning.max_small_runs if self.task.use_surrogates else 1
        for _ in range(min(wanted, most) - roles["small"]):
            self._start_small()
        roles = Counter(map(self._role, self._runs))
        for number, run in self._runs.items():
            run.share = shares[self._role(number)] / roles[self._role(number)]

    def _incumbent_converges(self) -> bool:
        if self._incumbent is None:
            return False
        run = self._runs[self._incumbent]
        early = self._incumbent == FIRST_RUN and run.warming_up
        return self.task.noisy or run.converging or early

    def _shares(self, converging: bool) -> dict[Role, float]:
        """The more dimensions, the less of the box small runs can cover."""
        ipop = min(0.85, max(0.3, self.task.dimension / 10 - 0.3))
        weight = self._tuning.converging_weight if converging else self._tuning.stagnating_weight
        weight *= self._incumbent is not None
        total = 1 + weight
        return {"incumbent": weight / total, "ipop": ipop / total, "small": (1 - ipop) / total}

    def _role(self, number: int) -> Role:
        if number == self._incumbent:
            return "incumbent"
        return "ipop" if self._runs[number].kind == "ipop" else "small"

    def _start_ipop(self, in_flight: int) -> int:
        tuning, population = self._tuning, self._ipop_population
        generation = max(population, tuning.cmaes.generation_share * in_flight)
        self._ipop_population = min(int(tuning.population_growth * generation), MAX_POPULATION)
        return self._start("ipop", self._sampler.weighted_mean(), tuning.ipop_sigma, population)

    def _start_small(self) -> int:
        tuning, rng = self._tuning, self.rng
        population = int(tuning.small_population * self._population)
        if rng.random() < tuning.centre_share:
            means = [run.cmaes.distribution.mean for run in self._runs.values()]
            if len(centre := self._sampler.unexplored_migrant([*means, *self._best.points])):
                sigma = log_uniform(tuning.centre_sigma, rng)
                return self._start("migrant", centre.points[0], sigma, population)
        self._sample_owed += tuning.sample_per_restart * min(self.task.dimension, 10)
        sigma = log_uniform(tuning.cluster_sigma, rng)
        return self._start("cluster", self._sampler.unexplored(), sigma, population)

    def _start_at_migrant(self, start: Floats) -> int:
        """Its steps stay well short of the nearest other point that this island knows."""
        self._best_migrant = None
        distances = np.sqrt(np.square(self.population().points - start).mean(axis=1))
        sigma = np.clip(
            0.3 * distances[distances > 0].min(initial=1.0), *self._tuning.migrant_sigma
        )
        return self._start("migrant", start, float(sigma), self._population)

    def _start(self, kind: Kind, start: Floats, sigma: float, population: int) -> int:
        task, number = self.task, next(self._numbers)
        self._sampler.visited.append(start)
        distribution = SearchDistribution(task.domain, start, sigma, self._tuning.cmaes, self.rng)
        cmaes = surrogate_cmaes(task, distribution, population)
        cmaes.observe(self._sampler.sample)
        self._runs[number] = CMARun(kind, cmaes, task.dimension, self._tuning)
        self._scheduler.add(number)
        return number

    def _advance(self, number: int, results: Results) -> None:
        run = self._runs[number]
        cmaes, generations = run.cmaes, run.cmaes.generations
        cmaes.tell(results)
        if cmaes.generations == generations:
            return
        run.end_generation()
        self._planned = False
        if cmaes.cost < self._best.lowest_cost:
            self._best, self._incumbent, self._best_migrant = cmaes.best, number, None
        incumbent, eliminated = number == self._incumbent, self._halving.eliminates(run)
        outrun = not incumbent and (eliminated or run.stalled or self._is_redundant(run))
        if cmaes.stopped or outrun or run.cannot_beat(self._best, incumbent):
            self._end(number)

    def _is_redundant(self, run: CMARun) -> bool:
        incumbent = [] if self._incumbent is None else [self._runs[self._incumbent].cmaes.best]
        return run.converges_to(Results.join([self._ends, *incumbent]))

    def _end(self, number: int) -> None:
        run, _ = self._runs.pop(number), self._scheduler.passes.pop(number)
        best = run.cmaes.best
        if number == self._incumbent:
            self._incumbent = None
        self._ends = Results.join([self._ends, best]).best(MEMBERS)
        if best.lowest_cost < math.inf:
            self._sampler.visited.append(best.points[0])
            self._members = Results.join([self._members, best]).best(MEMBERS)
            if run.settled and not self._is_redundant(run):
                converged = run.cmaes.stopped == "converged"
                self._router.start(certify(self, best, converged, presumed=True))
