"""The points of `initial`: which are entered with their values, and which are evaluated."""

import math

import moocore
import numpy as np

from islands.algorithms.core.domain import Floats, Ints
from islands.errors import InputError
from islands.initial_data.reader import Initial
from islands.journal.file import Journal
from islands.journal.log import Purpose, RunLog
from islands.problem.outcomes import Detail, Status
from islands.study.cache import EvaluationCache
from islands.study.trials import TrialQueue

GIVEN_SHARE = 0.1  # of the budget, for given points whose constraints are not known
REWRITTEN = 1e-6  # a file that is saved again may lose digits


def enter_given(journal: Journal, initial: Initial, island: int) -> Floats:
    """Journal the new points that came with their outcomes. Returns those that did not."""
    log = journal.log
    if initial.summed and log.sign < 0:
        raise InputError("initial: a sum of squares is to be minimized, so give each row a value")
    cache, recorded = EvaluationCache(log.space), log.recorded()
    cache.add(log.table["x"][recorded], recorded)
    tickets = cache.find(initial.x)
    _refuse_corrections(log, initial, tickets)
    new = initial.known & (tickets < 0)
    if new.any():
        rows, constraints = log.new_rows(int(new.sum())), initial.constraints[new]
        rows["ticket"], rows["x"] = log.tickets + np.arange(len(rows)), initial.x[new]
        rows["island"], rows["purpose"], rows["worker"] = island, Purpose.GIVEN, -1
        rows["value"] = initial.values[new]
        objectives = initial.objectives[new]
        valued = (
            np.isfinite(objectives).all(axis=1) if log.signs else log.sign * rows["value"] < np.inf
        )
        rows["status"] = np.where(valued | (constraints > 0).any(axis=1), Status.OK, Status.NAN)
        details: dict[int, Detail] = {
            ticket: {"constraints": dict(zip(initial.constraint_names, g, strict=True))}
            for ticket, g in zip(rows["ticket"].tolist(), constraints.tolist(), strict=True)
            if g
        }
        for ticket, row in zip(rows["ticket"].tolist(), np.flatnonzero(new).tolist(), strict=True):
            if log.signs:
                named = dict(zip(log.signs, initial.objectives[row].tolist(), strict=True))
                details.setdefault(ticket, {})["objectives"] = named
            if row in initial.residuals:
                details.setdefault(ticket, {})["residuals"] = initial.residuals[row]
        journal.record(rows, details)
    return initial.x[~initial.known]


def _refuse_corrections(log: RunLog, initial: Initial, tickets: Ints) -> None:
    """The journal keeps a point's first value, which could go on being the answer."""
    given = np.flatnonzero(log.table["purpose"] == Purpose.GIVEN)
    again = np.flatnonzero(initial.known & np.isin(tickets, given))
    for (name, recorded), column in zip(
        log.values(given).items(), initial.objectives.T, strict=True
    ):
        changed = again[np.isfinite(column[again]) & ~np.isin(column[again], recorded)]
        for row in () if log.noisy else changed:
            now, before = column[row], recorded[np.searchsorted(given, tickets[row])]
            if not np.isclose(now, before, rtol=REWRITTEN, atol=0):
                cells = log.space.arguments.columns(initial.x[[row]])
                where = ", ".join(f"{key}={cell}" for key, (cell,) in cells.items())
                raise InputError(
                    f"initial: {where} has the {name} {now}, but this run was given {before} for "
                    "it before. Name another run_dir to start from the corrected data"
                )


def _unviolated_given(log: RunLog, width: int) -> Ints:
    """The given points that have a value and violate no known constraint, best first."""
    table = log.table
    given = np.flatnonzero((table["purpose"] == Purpose.GIVEN) & (table["status"] == Status.OK))
    given = given[~(log.constraints[given][:, :width] > 0).any(axis=1)]
    if log.signs and len(given):
        return given[np.argsort(moocore.pareto_rank(log.minimized(given)), kind="stable")]
    return given[np.argsort(log.sign * table["value"][given], kind="stable")]


def given_with_unknown_constraints(log: RunLog, trials: TrialQueue, budget: int) -> Floats:
    """The best of them, to be evaluated after all."""
    given = _unviolated_given(log, trials.width)
    given = given[~log.feasible(given, trials.width)]
    return _uncached(log, trials.cache, given, math.ceil(GIVEN_SHARE * budget))


def given_that_ends_the_run(log: RunLog, trials: TrialQueue, target: float | None) -> Floats:
    """The best, if the run would evaluate nothing and so never learn of any constraints."""
    given = _unviolated_given(log, trials.width)
    reached = target is not None and trials.any_reaches(given, target)
    count = int(reached or len(trials.cache) >= log.space.size)
    return _uncached(log, trials.cache, given[:count], count)


def _uncached(log: RunLog, cache: EvaluationCache, given: Ints, most: int) -> Floats:
    """Forgets these points' given values. Returns those of the first `most` not evaluated since."""
    x = log.table["x"][given]
    still_given = cache.find(x) == given
    cache.remove(x[still_given])
    return x[:most][still_given[:most]]
