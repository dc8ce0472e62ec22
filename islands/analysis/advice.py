"""Would twice the budget gain anything that matters? `experiments.benchmarks advice` checks it."""

from dataclasses import dataclass

import numpy as np

from islands.algorithms.core.domain import Floats, Ints
from islands.algorithms.core.results import INFEASIBLE, ROUNDING
from islands.analysis.formatting import number
from islands.analysis.front import Scale, hypervolume_curve
from islands.analysis.model import best_values, value_spread
from islands.analysis.result import BaseResult
from islands.journal.log import Purpose, RunLog

# Gains as shares of the spread of the values, so that neither their offset nor their scale counts.
MATTERS, LEAP = 1e-6, 1e-3
FRONT_MATTERS = 0.01  # of the hypervolume
STANDARD_ERRORS = 2.0
FEWEST, LONG_RUN = 10, 500  # evaluations; the second for each parameter
YES, PERHAPS, NO, UNKNOWN = "Yes", "Perhaps", "No", "Cannot tell"


@dataclass(frozen=True)
class Advice:
    verdict: str
    reason: str

    @property
    def helps(self) -> bool | None:
        return None if self.verdict == UNKNOWN else self.verdict != NO

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}."


def least_gain(result: BaseResult) -> float:
    """The smallest gain in value that matters."""
    rounding = ROUNDING * abs(float(best_values(result)[0]))
    noise = STANDARD_ERRORS * (result.stderr or 0.0)
    return max(MATTERS * float(value_spread(result)[0]), rounding, noise)


def advise(result: BaseResult, arrivals: Ints) -> Advice:
    log = result.log
    if result.reason == "exhausted":
        return Advice(NO, "every point has been evaluated")
    if len(arrivals) < FEWEST or result.ticket is None:
        return Advice(UNKNOWN, "too few evaluations have given a value")
    if not result.success:
        return _infeasible(log.costs(arrivals))
    if log.objectives:
        return _front(log)
    if np.isinf(result.fun):
        return Advice(NO, "nothing is better than an infinite value")
    return _noisy(result, arrivals) if log.noisy else _exact(result, result.ticket, arrivals)


def _exact(result: BaseResult, best_ticket: int, arrivals: Ints) -> Advice:
    log, least, count = result.log, least_gain(result), len(arrivals)
    tickets = np.arange(len(log.table))
    costs = np.where(log.feasible(tickets), log.sign * log.table["value"], np.inf)
    given = costs[log.table["purpose"] == Purpose.GIVEN].min(initial=np.inf)
    best = np.minimum.accumulate(costs[arrivals].clip(max=given))

    def gain(last: int) -> str:
        before = best[-last - 1]
        if before == np.inf:
            return f"the first feasible point came in the last {last:,} evaluations"
        change = f"by {before - best[-1]:.2g}, to {number(result.fun)},"
        return f"the value improved {change} in the last {last:,} evaluations"

    fifth, half = count // 5, count // 2
    if best[-fifth - 1] - best[-1] > least:
        return Advice(YES, gain(fifth))
    late = sum(t > arrivals[half] for t in list(result.optimum_tickets)[1:])
    if log.settings["find"] == "all" and late:
        return Advice(YES, f"{late:,} of the optima came in the last {half:,} evaluations")
    since = count - 1 - int(np.argmax(best - best[-1] <= least))
    stalled = f"gained more than {least:.1g} in" if least else "improved in"
    stalled = f"the value has not {stalled} the last {since:,} evaluations"
    # A search that has closed in has left several points that tie with the best.
    reals = len(log.space.domain.free_axes(log.space.encode(log.table["x"][[best_ticket]])[0]))
    ties = np.count_nonzero(costs - best[-1] <= least)
    converged = result.optimum_tickets[best_ticket]
    if ties <= reals and not converged and count < LONG_RUN * log.space.dimension:
        return Advice(PERHAPS, f"{stalled}, but no search has converged on the best point")
    if best[-half - 1] - best[-1] > least * LEAP / MATTERS:
        return Advice(PERHAPS, f"the search has settled, but {gain(half)}")
    return Advice(NO, stalled)


def _noisy(result: BaseResult, arrivals: Ints) -> Advice:
    """Single values are lucky or not, so it compares the medians of the last two quarters."""
    log = result.log
    costs = log.costs(arrivals[log.table["purpose"][arrivals] == Purpose.SEARCH])
    *_, before, now = (part[part < INFEASIBLE] for part in np.array_split(costs, 4))
    if min(len(before), len(now)) < 3:
        return Advice(UNKNOWN, "too few feasible evaluations show through the noise")
    error = (result.stderr is None) * STANDARD_ERRORS * now.std() / len(now) ** 0.5
    if (gain := np.median(before) - np.median(now)) > max(least_gain(result), error):
        return Advice(PERHAPS, f"typical values improved by {gain:.2g} in the last quarter")
    return Advice(NO, "in the last quarter, typical values improved by no more than the noise")


def _infeasible(costs: Floats) -> Advice:
    half = len(costs) // 2
    if costs[-half:].min() < 0.99 * costs[:-half].min():  # they grow in step with the violation
        return Advice(PERHAPS, f"the violation still fell in the last {half:,} evaluations")
    return Advice(NO, f"the violation hardly fell in the last {half:,} evaluations")


def _front(log: RunLog) -> Advice:
    half, scale = log.evaluations // 2, Scale.around(log.minimized(log.front()))
    before, now = hypervolume_curve(log, [log.evaluations - half, log.evaluations], scale)
    gain = 1 - before.hypervolume / now.hypervolume
    verdict = YES if gain > 4 * FRONT_MATTERS else PERHAPS if gain > 2 * FRONT_MATTERS else NO
    return Advice(verdict, f"{gain:.1%} of the hypervolume came in the last {half:,} evaluations")
