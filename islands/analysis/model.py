"""What the models of a run share: their data, and a check on points that they have not seen."""

from collections.abc import Callable
from functools import partial

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask, squared_distances
from islands.algorithms.surrogates.gaussian_process import GaussianProcess
from islands.analysis.anova import AnovaProcess
from islands.analysis.result import BaseResult
from islands.journal.log import RunLog
from islands.problem.outcomes import Status

Process = GaussianProcess | AnovaProcess

MOST_COLUMNS = 200  # the kernel has a parameter for each pair
MOST_CANDIDATES, MOST_OPTIMA = 6_000, 200
STEPS = 40  # of L-BFGS-B on a kernel
FOLDS = 8
HUGE = 1e300  # differences of larger values may overflow
FAR_FLUNG = 12


def most_points(columns: int) -> int:
    return min(100 + 10 * columns, 400)


def some_of(tickets: Ints, most: int = MOST_CANDIDATES) -> Ints:
    """The first, which fill the space, and others evenly from the rest."""
    if len(tickets) <= most:
        return tickets
    later = np.linspace(most // 3, len(tickets) - 1, most - most // 3).astype(int)
    return np.append(tickets[: most // 3], tickets[later])


def farthest_first(points: Floats, most: int) -> tuple[Ints, Floats]:
    """Rows, each as far as can be from those before it, and that distance (Gonzalez 1985)."""
    rows, gaps = [], []
    squares, norms = np.full(len(points), np.inf), np.square(points).sum(axis=1)
    for _ in range(min(most, len(points))):
        rows.append(row := int(squares.argmax()))
        gaps.append(max(squares[row], 0.0))
        squares = np.minimum(squares, norms + norms[row] - 2 * (points @ points[row]))
        squares[row] = -np.inf
    return np.array(rows, np.int64), np.sqrt(gaps)


def held_out(process: Process, tested: int) -> tuple[Floats, Floats]:
    """Errors and deviations at the first points, each left out with the later ones near it."""
    points, outputs = process.points, process.outputs
    folds = squared_distances(points, points[:tested]).argmin(axis=1) % FOLDS
    folds[:tested] = np.arange(tested) % FOLDS  # also where points coincide
    means, deviations = np.zeros((2, tested, outputs.shape[1]))
    for fold in np.unique(folds):
        rest, own = folds != fold, np.flatnonzero(folds[:tested] == fold)
        blind = (
            process.given(rest)
            if isinstance(process, AnovaProcess)
            else GaussianProcess(process.kernel, points[rest], outputs[rest])
        )
        means[own], deviations[own] = blind.posterior(points[own])
    return means - outputs[:tested], deviations


def minimized(log: RunLog, tickets: Ints) -> Floats:
    """A column for each objective, lower being better; NaN where an evaluation gave none."""
    table = log.table
    values = log.minimized(tickets) if log.signs else log.sign * table["value"][tickets, None]
    known = (table["status"][tickets, None] == Status.OK) & (np.abs(values) < HUGE)
    return np.where(known, values, np.nan)


def spread(log: RunLog, columns: Callable[[Ints], Floats], best: Floats | float) -> Floats:
    """For each column, how far from `best` it is at a good one of the run's far-flung points."""
    tickets = some_of(log.recorded(), 2_000)
    points, scales = log.space.encode(log.table["x"][tickets]), []
    for gaps in np.abs(columns(tickets) - best).T:
        rows = np.flatnonzero((gaps > 0) & (gaps < HUGE))
        rows = rows[farthest_first(points[rows], FAR_FLUNG)[0]]
        scales.append(np.quantile(gaps[rows], 0.25) if len(rows) else 0.0)
    return np.array(scales)


def best_values(result: BaseResult) -> Floats:
    """`result.fun` for each objective, lower being better."""
    log = result.log
    signs = list(log.signs.values()) or [log.sign]
    return np.multiply(signs, list(result.fun.values()) if log.signs else result.fun)


def value_spread(result: BaseResult) -> Floats:
    return spread(result.log, partial(minimized, result.log), best_values(result))


def in_best_basin(result: BaseResult, tickets: Ints) -> Mask:
    """Which lie nearer to the best point than to any other optimum that is listed."""
    log, optima = result.log, list(result.optimum_tickets)[:MOST_OPTIMA]
    if len(optima) < 2:
        return np.ones(len(tickets), dtype=bool)
    points, centres = (log.space.encode(log.table["x"][rows]) for rows in (tickets, optima))
    return squared_distances(points, centres).argmin(axis=1) == 0
