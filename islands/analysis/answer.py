"""The best point of a run, and an estimate of its value."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from islands.algorithms.core.domain import Floats, Ints
from islands.algorithms.core.results import INFEASIBLE
from islands.analysis.front import balanced_member
from islands.journal.log import Purpose, RunLog
from islands.problem.outcomes import Status
from islands.study.racing import neighbourhood_of_best

# Standard errors by which what was picked for being low must beat a measured winner, or a limit.
SIGNIFICANT = 3.0


@dataclass(frozen=True)
class Answer:
    ticket: int | None = None
    value: Any = math.nan  # with several objectives, a dict of them
    feasible: bool = False
    stderr: float | None = None


def best_answer(log: RunLog) -> Answer:
    # Only an evaluation shows which constraints a given point has to meet.
    if log.best_ticket is None or not log.successes:
        return Answer(value=value_at(log, None))
    feasible = bool(log.best_cost < INFEASIBLE)
    if feasible and log.noisy:
        return _noisy_answer(log)
    ticket = balanced_member(log, log.front()) if feasible and log.objectives else log.best_ticket
    return Answer(ticket, value_at(log, ticket), feasible)


def value_at(log: RunLog, ticket: int | None) -> Any:
    """The value, or a dict of several objectives. With no ticket, each is NaN."""
    if ticket is None:
        return dict.fromkeys(log.signs, math.nan) or math.nan
    return log.objectives.row(ticket) or float(log.table["value"][ticket])


def estimate(log: RunLog, tickets: Ints) -> Answer:
    """The best of these noisy evaluations, judged by its neighbours and not by its own draw.

    The value is cross-validated, as the neighbourhood that looks best has also been lucky: each
    half of the evaluations picks one, and the other half measures it.
    """
    if not len(tickets := tickets[log.feasible(tickets)]):
        return Answer()
    answer, values = _estimated(log, tickets)[0], []
    if len(tickets) == 1:
        return answer
    for picking, measuring in itertools.permutations(log.results(tickets[n::2]) for n in (0, 1)):
        centre = neighbourhood_of_best(picking, 1).points
        distances = np.linalg.norm(measuring.points - centre, axis=1)
        near = measuring.ids[np.argsort(distances)[: 1 + math.isqrt(len(measuring)) // 2]]
        values.append(log.table["value"][near].mean())
    return replace(answer, value=float(np.mean(values)))


def _noisy_answer(log: RunLog) -> Answer:
    """The winner of the last race, unless it proved infeasible or has since been beaten."""
    table, tickets = log.table, log.recorded()
    repeats = np.flatnonzero((table["purpose"] == Purpose.REPEAT) & (table["status"] == Status.OK))
    if not len(repeats):
        return estimate(log, tickets)
    elsewhere = ~np.isclose(table["x"], table["x"][repeats[-1]], 0, 0, equal_nan=True).all(axis=1)
    winner = _measured(log, repeats[~elsewhere[repeats]])
    # Where constraints are noisy, the best points that seem to meet them do so by luck.
    margin = SIGNIFICANT * _constraint_noise(log, tickets[~elsewhere[tickets]])
    sure = tickets[~(log.constraints[tickets] > -margin).any(axis=1)] if margin.any() else tickets
    if not log.feasible(sure).any():
        return winner
    if not winner.feasible:
        others = sure[elsewhere[sure]]
        return _estimated(log, others if log.feasible(others).any() else sure)[0]
    if not (table["purpose"][tickets[tickets > repeats[-1]]] == Purpose.SEARCH).any():
        return winner
    later, size = _estimated(log, sure)
    error = (winner.stderr or 0.0) * math.sqrt(1 + np.count_nonzero(~elsewhere[repeats]) / size)
    return later if log.sign * (winner.value - later.value) > SIGNIFICANT * error else winner


def _constraint_noise(log: RunLog, draws: Ints) -> Floats:
    """Each constraint's standard deviation over draws at one point."""
    constraints = np.ma.masked_invalid(log.constraints[draws])
    return np.where(np.ma.ptp(constraints, axis=0).filled(0), constraints.std(axis=0).filled(0), 0)


def _measured(log: RunLog, repeats: Ints) -> Answer:
    values = log.table["value"][repeats]
    values = values[log.sign * values < math.inf]
    if not (len(values) and (log.constraints[repeats].mean(axis=0) <= 0).all()):
        return Answer(int(repeats[-1]), float(values.mean()) if len(values) else math.nan)
    varies = len(values) > 1 and np.isfinite(values).all()
    stderr = float(values.std(ddof=1)) / math.sqrt(len(values)) if varies else None
    return Answer(int(repeats[-1]), float(values.mean()), True, stderr)


def _estimated(log: RunLog, tickets: Ints) -> tuple[Answer, int]:
    """The middle of the best neighbourhood with its mean, and how many values that averages."""
    near = neighbourhood_of_best(log.results(tickets), math.isqrt(len(tickets))).ids
    return Answer(int(near[0]), float(log.table["value"][near].mean()), True), len(near)
