"""Answers from a journal: is it done, can it be trusted, what failed, what should change?"""

import functools
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.algorithms.core.results import INFEASIBLE
from islands.analysis.advice import Advice, advise
from islands.analysis.best_point import ConstraintState, constraint_states, runners_up
from islands.analysis.failures import FailureGroup, Region, failure_groups, failure_region
from islands.analysis.formatting import duration
from islands.analysis.importance import Importance
from islands.analysis.model import best_values, value_spread
from islands.analysis.progress import Progress
from islands.analysis.ranges import Ranges, tolerances
from islands.analysis.result import BaseResult
from islands.analysis.trade_offs import TradeOff, trade_offs
from islands.analysis.variables import Variables
from islands.problem.outcomes import Status
from islands.problem.parameters import Choice

ON_BOUND = 1e-4  # of the range
FEWEST_RUNNERS_UP = 5
WITHIN = 0.01  # of the best value, for the ranges that a report shows
OF_SPREAD = 0.1  # in its place, where that would take in the whole space
NOISE = 5.0  # standard errors, which is about one deviation: the least under noise


@dataclass
class Route:
    """The migrants that went from one island to another."""

    offered: int = 0
    accepted: int = 0
    improved: int = 0  # accepted, and better than all that the host had


def improvements(costs: Floats) -> Ints:
    """The places of the costs that are below all before them."""
    best = np.minimum.accumulate(costs)
    return np.flatnonzero(best < np.append(np.inf, best[:-1]))


class RunAnalysis:
    def __init__(self, result: BaseResult) -> None:
        self.result = result
        self.log = log = result.log
        self.best_x = log.table["x"][[] if result.ticket is None else [result.ticket]]  # as a row
        elapsed = log.elapsed
        if result.reason == "running" and log.settings["backend"] != "simulated":
            elapsed = max(elapsed, log.session["time"] + time.time() - log.session["date"])
        self.progress = Progress(log, elapsed)

    @functools.cached_property
    def arrivals(self) -> Ints:
        """The evaluations' tickets, in the order in which they finished."""
        tickets = self.log.evaluated()
        return tickets[np.argsort(self.log.table["finished"][tickets], kind="stable")]

    @functools.cached_property
    def costs(self) -> Floats:
        """Of `arrivals`; infinite for all but the feasible."""
        costs = self.log.costs(self.arrivals)
        return np.where(costs < INFEASIBLE, costs, np.inf)

    @functools.cached_property
    def records_set(self) -> list[int]:
        """How often each island improved on the run's best."""
        owners = self.log.table["island"][self.arrivals[improvements(self.costs)]]
        return np.bincount(owners, minlength=len(self.log.island_names)).tolist()

    @functools.cached_property
    def failures(self) -> list[FailureGroup]:
        return failure_groups(self.log, self.arrivals)

    @functools.cached_property
    def failed(self) -> Mask:
        """Of `arrivals`."""
        return self.log.table["status"][self.arrivals] != Status.OK

    def region(self, group: FailureGroup) -> Region | None:
        """Where these failures lie among the evaluations that worked."""
        own = np.isin(self.arrivals, group.tickets)
        rows = own | ~self.failed
        return failure_region(self.variables, self.log.table["x"][self.arrivals[rows]], own[rows])

    @functools.cached_property
    def busy(self) -> float | None:
        """The share of their time that workers spent evaluating, once started."""
        table, tickets = self.log.table, self.arrivals
        starts = [session["time"] for session in self.log.records["session"]]
        sessions = np.searchsorted(starts, table["started"][tickets], side="right")
        slots = sessions * 2**32 + table["worker"][tickets]
        order = np.argsort(slots, kind="stable")
        started, finished = table["started"][tickets][order], table["finished"][tickets][order]
        same_slot = np.diff(slots[order]) == 0
        # Points of one vectorized call overlap, so time is counted from one finish to the next.
        span = np.diff(finished)[same_slot].sum()
        idle = np.maximum(started[1:] - finished[:-1], 0.0)[same_slot].sum()
        return float(1.0 - idle / span) if span > 0 else None

    @functools.cached_property
    def advice(self) -> Advice:
        return advise(self.result, self.arrivals)

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self.log.space)

    @functools.cached_property
    def importances(self) -> dict[str, Importance]:
        """By objective."""
        names = self.log.objectives.names or ["value"]
        return {name: Importance(self.log, self.variables, n) for n, name in enumerate(names)}

    @functools.cached_property
    def importance(self) -> dict[str, float]:
        """By parameter: the mean over the objectives, so NaN if any of them cannot be told."""
        shares = [importance.shares for importance in self.importances.values()]
        return {name: float(np.mean([own[name] for own in shares])) for name in shares[0]}

    @functools.cached_property
    def ranges(self) -> Ranges | None:
        """Those that the report shows. None without a feasible point of finite value."""
        result = self.result
        if not (result.success and np.isfinite(best_values(result)).all()):
            return None
        margins, spreads = tolerances(result, WITHIN), value_spread(result)
        margins = np.where((margins > spreads) & (spreads > 0), OF_SPREAD * spreads, margins)
        return Ranges(result, self.variables, margins.clip(min=NOISE * (result.stderr or 0.0)))

    @functools.cached_property
    def runners_up(self) -> Ints:
        if self.log.objectives or not self.result.success:
            return self.arrivals[:0]
        return runners_up(self.result, self.arrivals, self.costs)

    @functools.cached_property
    def wander(self) -> dict[str, float]:
        """How far the runners-up lie from the best point, in each of its real parameters."""
        if len(self.runners_up) < FEWEST_RUNNERS_UP:
            return {}
        x = np.vstack([self.best_x, self.log.table["x"][self.runners_up]])
        reals = (v for v in self.variables if not v.discrete and v.field.active(x)[0])
        return {
            v.name: float(np.nanmax(np.abs(v.coordinates(x) - v.coordinates(x)[0]))) for v in reals
        }

    @functools.cached_property
    def trade_offs(self) -> dict[str, TradeOff]:
        return trade_offs(self.log, self.variables)

    @functools.cached_property
    def constraints(self) -> list[ConstraintState]:
        return constraint_states(self.result, self.arrivals, self.runners_up)

    @functools.cached_property
    def on_bounds(self) -> dict[str, str]:
        """The parameters that press against a bound, "low" or "high": inward, things get worse."""
        if self.result.ticket is None or self.log.objectives:
            return {}
        x, sides = self.best_x, {}
        point = self.log.space.encode(x)
        for variable in self.variables:
            span, cells = variable.parameter, variable.discrete
            # A switch has nothing but bounds.
            if isinstance(span, Choice) or variable.simplex or (cells and cells.size == 2):
                continue
            position, value = variable.positions(point)[0], variable.coordinates(x)[0]
            at = (
                position < ON_BOUND or value == span.low,
                position > 1 - ON_BOUND or value == span.high,
            )
            if any(at) and self.ranges and self.ranges.ends(variable)[int(at[0])].worse:
                sides[variable.name] = "low" if at[0] else "high"
        return sides

    @functools.cached_property
    def routes(self) -> dict[tuple[str, str], Route]:
        names = self.log.island_names
        routes: defaultdict[tuple[str, str], Route] = defaultdict(Route)
        for record in self.log.records["migration"]:
            for migrant in record["migrants"]:
                route = routes[names[migrant["source"]], names[record["host"]]]
                route.offered += 1
                route.accepted += migrant["accepted"]
                route.improved += migrant["improved"]
        return dict(sorted(routes.items()))

    @property
    def lost(self) -> int:
        """Evaluations that were started again because their worker went away."""
        return sum(len(record["tickets"]) for record in self.log.records["lost"])

    def facts(self) -> list[tuple[str, str]]:
        progress, result = self.progress, self.result
        of_budget = f" of {progress.budget:,}" if progress.budget else ""
        elapsed = duration(progress.elapsed)
        if result.reason == "running" and (left := progress.seconds_left) is not None:
            elapsed += f", about {duration(left)} left"
        facts = [
            ("state", result.message),
            ("evaluations", f"{progress.nfev:,}{of_budget}, {progress.failures:,} failed"),
            ("time", elapsed),
            ("improving", str(self.advice)),
        ]
        if self.busy is not None:
            workers = np.count_nonzero(np.unique(self.log.table["worker"][self.arrivals]) >= 0)
            facts.append(("workers", f"{workers:,}, busy {self.busy:.0%} of the time"))
        if self.lost:
            facts.append(
                ("lost", f"{self.lost:,} evaluations lost their worker and were run again")
            )
        if resumes := len(self.log.records["session"]) - 1:
            facts.append(("resumed", "once" if resumes == 1 else f"{resumes} times"))
        if self.on_bounds:
            sides = ", ".join(
                f"{name} ({side})" for name, side in list(self.on_bounds.items())[:20]
            )
            facts.append(("on a bound", f"{sides}: a better point may lie outside"))
        return facts

    def summary(self) -> dict[str, Any]:
        return {
            "budget": self.progress.budget,
            "elapsed": self.progress.elapsed,
            "improving": self.advice.helps,
            "busy": self.busy,
            "lost": self.lost,
            "on_bounds": self.on_bounds,
            "islands": self.progress.islands,
            "failures": [
                {"status": group.status, "message": group.message, "count": group.count}
                for group in self.failures
            ],
        }
