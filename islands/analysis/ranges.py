"""How far each parameter can move from the best point, with the others held."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from islands.algorithms.core.domain import Floats, Mask
from islands.algorithms.core.results import LARGE, ROUNDING
from islands.analysis.failures import failure_risk
from islands.analysis.local_model import Change, LocalModel
from islands.analysis.model import (
    MOST_COLUMNS,
    best_values,
    farthest_first,
    in_best_basin,
    minimized,
    some_of,
    value_spread,
)
from islands.analysis.result import BaseResult
from islands.analysis.variables import Variable, Variables
from islands.problem.outcomes import Status
from islands.problem.parameters import Choice

if TYPE_CHECKING:
    import pandas as pd

ZERO = 1e-6  # of the spread
DEVIATIONS = 2.0
SURE = 1.5  # an end counts if it comes at most this many times nearer within the model's error
SLACK = 0.01  # of a constraint's variation nearby: less could be the model's error
RISES = 0.05  # of the tolerance, or of the gaps that the model has learnt from; with noise, 1
GRID = np.union1d(np.geomspace(1e-8, 1, 90), np.linspace(0, 1, 25))  # of the way to a bound
BLOCKED = 1e-4  # of the bounds
# A model is not believed so many times as far out as its points, or so many tolerances below them.
EXTRAPOLATION = 100.0
HULL_POINTS, HULL_MARGIN = 500, 1e-3
MOST_READ = 60_000
UNKNOWN = "unknown"


@dataclass(frozen=True)
class End:
    position: float  # the model's best guess, also if it is not sure
    limit: str  # "value", "bound", "constraints.<name>", "failures", "require" or "unknown"
    worse: bool = False  # this way the value surely rises, or a constraint breaks at once


def tolerances(result: BaseResult, within: float) -> Floats:
    """For each objective, this share of its best value, or of its spread if that value is 0."""
    best, scale, log = best_values(result), value_spread(result), result.log
    gaps = np.sort(np.abs(minimized(log, some_of(log.recorded(), MOST_READ)) - best), axis=0)
    # A value that tends to 0 is small, and the next best share no digit with it.
    unsettled = gaps[: log.space.dimension + 2][-1] > 0.1 * np.abs(best)
    least = np.where(unsettled, ZERO, ROUNDING) * scale
    zero = np.abs(best) <= np.maximum(least, DEVIATIONS * (result.stderr or 0.0))
    return within * np.where(zero, np.where(scale > 0, scale, 1.0), np.abs(best))


class Ranges:
    """Within which no objective is worse than at `result.x` by more than its tolerance."""

    def __init__(self, result: BaseResult, variables: Variables, tolerances: Floats) -> None:
        assert result.ticket is not None
        self._log = log = result.log
        self._all, self.tolerances = variables, tolerances
        self._x = log.table["x"][[result.ticket]]
        self.centre = log.space.encode(self._x)
        self.variables = [v for v in variables if v.field.active(self._x)[0]]
        self._tickets = some_of(log.recorded(), MOST_READ)
        with np.errstate(all="ignore"):
            gaps = (minimized(log, self._tickets) - best_values(result)) / tolerances
        self._gaps = np.where(np.abs(gaps) < LARGE, gaps, np.nan)
        self._g = log.constraints[np.array([result.ticket])][0]
        self._ruled = bool(log.settings.get("require"))  # the journal does not hold the rule itself
        self.model = None
        if len(variables) <= MOST_COLUMNS:
            # Another branch has other parameters, so its values say nothing about these.
            axes = [axis.axis for axis in log.space.domain.branching]
            axes = [axis for axis in axes if not np.isnan(self._x[0, axis])]
            own = (log.table["x"][self._tickets][:, axes] == self._x[0, axes]).all(axis=1)
            own &= in_best_basin(result, self._tickets)
            tickets, gaps = self._tickets[own], self._gaps[own]
            if np.isfinite(gaps).all(axis=1).sum() >= 2 * len(self.variables) + 3:
                self.model = LocalModel(log, variables, result.ticket, tickets, gaps)
        self.ends = functools.cache(self._ends)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        rows = {variable.name: self.row(variable) for variable in self.variables}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")
        if not any(isinstance(variable.parameter, Choice) for variable in self.variables):
            return table.drop(columns="choices")
        values = [row["value"] for row in rows.values()]  # pandas would make the choice None a NaN
        return table.assign(value=pd.Series(values, table.index, object))

    def row(self, variable: Variable) -> dict[str, Any]:
        value = variable.field.values(self._x).tolist()[0]
        row = {"value": value, "low": math.nan, "high": math.nan}
        if variable.categorical:
            return row | {"low_limit": "", "high_limit": "", "choices": self._choices(variable)}
        for side, end in zip(("low", "high"), self.ends(variable), strict=True):
            if end.limit != UNKNOWN:
                x = self._log.space.decode(self.line(variable, np.array([end.position])))
                row[side] = variable.field.values(x).tolist()[0]
            row[f"{side}_limit"] = end.limit
        return row | {"choices": None}

    def line(self, variable: Variable, positions: Floats) -> Floats:
        points = variable.moved(self.centre.repeat(len(positions), axis=0), positions)
        return self._log.space.domain.round(points.clip(0, 1))

    def change(self, points: Floats) -> Change:
        """Of each objective, in tolerances."""
        assert self.model
        return self.model.change(points)

    def broken(self, points: Floats) -> Mask:
        return self._constraints(points).mean.max(axis=1, initial=0) > 1

    def _constraints(self, points: Floats) -> Change:
        """In units of their slack."""
        if not (self.model and (outputs := self.model.constraints)):
            return Change(*np.empty((2, len(points), 0)))
        mean, deviation = outputs.change(self.model.inputs(points)) / (SLACK * outputs.scale)
        return Change(mean + self._g.clip(max=0) / (SLACK * outputs.scale), deviation)

    def _ends(self, variable: Variable) -> tuple[End, End]:
        return self._end(variable, 0.0), self._end(variable, 1.0)

    def _end(self, variable: Variable, bound: float) -> End:
        start = float(variable.positions(self.centre)[0])
        points = self.line(variable, start + GRID * (bound - start))
        distances, rows = np.unique(np.abs(variable.positions(points) - start), return_index=True)
        if distances[-1] < 1e-9:
            return End(start, "bound")
        if not self.model:
            return End(start, UNKNOWN)
        points, crossing = points[rows], functools.partial(_crossing, bool(variable.discrete))
        limits, (mean, deviation) = self._limits(points)
        # Where each limit is met: by the model, and at the soonest and latest within its error.
        reaches, soonest, latest = (
            np.array([crossing(distances, curve, 1.0) for curve in (mean + sign * deviation).T])
            for sign in (0, DEVIATIONS, -DEVIATIONS)
        )
        column, distance = int(reaches.argmin()), min(reaches.min(), distances[-1])
        limit = limits[column] if reaches[column] < np.inf else "bound"
        sure = SURE * soonest.min() >= distance and (distance > 0 or latest.min() == 0)
        if limit.startswith("constraints."):  # it ends at 0, and not at its slack
            last = np.flatnonzero((mean[:, column] <= 0) & (distances <= distance)).max(initial=0)
            distance = crossing(distances[last:], mean[last:, column], 0.0)
        if self._ruled and (allowed := distances[-1] * self._allowed(points[-1])) < 0.99 * distance:
            distance = distances[distances <= allowed][-1] if variable.discrete else allowed
            limit, sure = "require", soonest.min() >= distance
        sure &= np.ptp(variable.positions(self.model.points)) > distance / EXTRAPOLATION
        sure &= mean[distances <= distance, 0].min() > -EXTRAPOLATION
        least = 1.0 if self._log.noisy else RISES * max(self.model.objectives.scale[0], 1.0)
        rises = bool((mean - DEVIATIONS * deviation)[:, 0].max() > least)
        blocked = sure and limit.startswith("constraints.") and distance < BLOCKED
        position = start + math.copysign(distance, bound - start)
        position = bound if limit == "bound" and not variable.discrete else position  # exactly
        return End(position, limit if sure else UNKNOWN, bool(rises or blocked))

    def _limits(self, points: Floats) -> tuple[list[str], Change]:
        """All that may end a range, each as a column that must stay at or below 1."""
        risk, constraints = 2 * self._risk(points), self._constraints(points)
        names = self._log.constraints.names[: constraints.mean.shape[1]]
        limits = ["value"] * len(self.tolerances) + [f"constraints.{name}" for name in names]
        columns = zip(self.change(points), constraints, (risk, 0 * risk), strict=True)
        return [*limits, "failures"], Change(*map(np.hstack, columns))

    @functools.cached_property
    def _risk(self) -> Callable[[Floats], Floats]:
        rows = self._log.table[self._tickets]
        return failure_risk(self._all, rows["x"], rows["status"] != Status.OK)

    def _allowed(self, far: Floats) -> float:
        """The share of the way to `far` within the hull of the points, which all met `require`."""
        from scipy.optimize import linprog

        start, end = self._all.features(np.vstack([self.centre, far]))
        # The unknowns are that share, and a weight for each point.
        misses = np.column_stack([start - end, (self._hull - start).T])
        margins = np.tile(HULL_MARGIN * (np.abs(end - start) < 1e-9), 2)
        share = np.eye(1, misses.shape[1])
        found = linprog(-share[0], np.vstack([misses, -misses]), margins, 1 - share, 1, (0, 1))
        return float(found.x[0]) if found.success else 0.0

    @functools.cached_property
    def _hull(self) -> Floats:
        points = self._log.space.encode(self._log.table["x"][some_of(self._tickets)])
        features = self._all.features(np.vstack([self.centre, points]))
        return features[farthest_first(features, HULL_POINTS)[0]]

    def _choices(self, variable: Variable) -> list[Any]:
        """Those with which some evaluation came within the tolerance."""
        near = (self._gaps <= 1).all(axis=1) & self._log.feasible(self._tickets)
        x = np.vstack([self._x, self._log.table["x"][self._tickets[near]]])
        x = x[variable.field.active(x)]
        firsts = np.unique(variable.coordinates(x), return_index=True)[1]
        return variable.field.values(x[firsts]).tolist()


def _crossing(discrete: bool, distances: Floats, curve: Floats, level: float) -> float:
    """How far the curve stays at or below the level: infinity if all the way."""
    if not len(above := np.flatnonzero(curve[1:] > level)):
        return math.inf
    pair = slice(above[0], above[0] + 2)
    return float(
        distances[above[0]] if discrete else np.interp(level, curve[pair], distances[pair])
    )
