"""How settled the best point is, and how it stands with each constraint."""

import math
from dataclasses import dataclass

import numpy as np

from islands.algorithms.core.domain import Floats, Ints
from islands.analysis.model import in_best_basin, spread
from islands.analysis.result import BaseResult
from islands.journal.log import Purpose

RUNNERS_UP = 5  # and one more for each parameter
MOST_DIGITS = 15
# A constraint is active within the first share of its spread, or within what the runners-up differ
# by, up to the second.
ACTIVE, NEARLY_ACTIVE = 1e-4, 0.02
NOISY_ACTIVE = 0.25  # a noisy run keeps a margin from its constraints


@dataclass(frozen=True)
class ConstraintState:
    name: str
    value: float  # at the best point
    state: str  # "active", "slack", "broken" or "not given"
    met: float  # the share of the evaluations that gave it


def runners_up(result: BaseResult, arrivals: Ints, costs: Floats) -> Ints:
    """The next best points of its basin, and those that were best in the last fifth of the run."""
    log = result.log
    costs = np.where(log.table["purpose"][arrivals] == Purpose.JACOBIAN, np.inf, costs)
    count = RUNNERS_UP + log.space.dimension
    best = np.argsort(costs, kind="stable")[: 100 * count]
    best = arrivals[best[np.isfinite(costs[best])]]
    early = len(costs) - len(costs) // 5
    leader = arrivals[[costs[:early].argmin()]][: int(np.isfinite(costs[:early]).any())]
    return np.append(best[in_best_basin(result, best)][:count], leader)


def settled_digits(value: float, error: float) -> int:
    """The significant digits that a change by `error` leaves as they are."""
    if not (0 < abs(value) < math.inf and error < math.inf):
        return 0
    return int(np.clip(math.log10(abs(value) / error), 0, MOST_DIGITS)) if error else MOST_DIGITS


def constraint_states(result: BaseResult, arrivals: Ints, others: Ints) -> list[ConstraintState]:
    """The broken first, then the active. `others` show how closely the run has found the point."""
    log = result.log
    if result.ticket is None or not log.constraints:
        return []
    every, g = log.constraints[arrivals], log.constraints[np.array([result.ticket])][0]
    with np.errstate(invalid="ignore"):
        scales = spread(log, log.constraints.__getitem__, 0.0)
        wander = np.nan_to_num(np.abs(log.constraints[others] - g)).max(axis=0, initial=0)
    margins = wander.clip(ACTIVE * scales, (NOISY_ACTIVE if log.noisy else NEARLY_ACTIVE) * scales)
    # With noise, a feasible answer was judged by the mean of several draws.
    cases = {
        "broken": (g > 0) & (not result.success),
        "not given": np.isnan(g),
        "active": g >= -margins,
    }
    states = np.select(list(cases.values()), range(len(cases)), len(cases))
    met = (every <= 0).sum(axis=0) / (~np.isnan(every)).sum(axis=0).clip(min=1)
    names, words = log.constraints.names, [*cases, "slack"]
    return [
        ConstraintState(names[j], float(g[j]), words[states[j]], float(met[j]))
        for j in np.argsort(states, kind="stable")
    ]
