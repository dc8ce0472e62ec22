"""Where a run stands, for the callback and the live display."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.algorithms.core.domain import Ints
from islands.algorithms.core.results import INFEASIBLE
from islands.analysis.answer import Answer, best_answer, estimate, value_at
from islands.analysis.front import balanced_member, hypervolume, scale_is_fixed
from islands.journal.log import RunLog
from islands.problem.arguments import Arguments

RECENT_PER_ISLAND = 50


@dataclass(frozen=True)
class IslandProgress:
    name: str
    nfev: int
    fun: float  # its own best feasible value, estimated under noise; NaN with several objectives
    share: float  # of the latest evaluations
    accepted: int  # migrants
    on_front: int  # its points on the front


class Progress:
    """`x` and `fun` are those of the best feasible evaluation so far: None and NaN before one.

    With several objectives they are those of the front's balanced member. Under noise they are
    estimates, as the best evaluation is a lucky draw.
    """

    def __init__(self, log: RunLog, elapsed: float, arguments: Arguments | None = None) -> None:
        self._log = log
        self._arguments = arguments or log.space.arguments
        self._best = log.best_ticket if log.successes and log.best_cost < INFEASIBLE else None
        self.nfev = log.evaluations
        self.failures = log.evaluations - log.successes
        self.elapsed = elapsed
        self.budget: int | None = log.settings["budget"]
        self.time_limit: float | None = log.settings["time_limit"]
        self._arrivals, self._tickets = len(log.arrivals), log.tickets

    @functools.cached_property
    def _answer(self) -> Answer:
        log = self._log
        if log.noisy and self._best is not None:
            if log.evaluations == self.nfev:
                return best_answer(log)
            return estimate(log, np.intersect1d(log.recorded(), np.arange(self._tickets)))
        ticket = balanced_member(log, self._front) if len(self._front) else self._best
        return Answer(ticket, value_at(log, ticket))

    @functools.cached_property
    def _front(self) -> Ints:
        """As it was then: a callback may keep its argument, and read it later."""
        return self._log.front(self._arrivals)

    @property
    def fun(self) -> Any:
        return self._answer.value

    @property
    def x(self) -> Any:
        ticket = self._answer.ticket
        return None if ticket is None else self._arguments.one(self._log.table["x"][ticket])

    @property
    def front_size(self) -> int | None:
        """None with one objective."""
        return len(self._front) if self._log.objectives else None

    @functools.cached_property
    def hypervolume(self) -> float:
        """NaN until the run's scale is fixed, so that it never falls."""
        log = self._log
        known = log.objectives and (log.termination or scale_is_fixed(log))
        return hypervolume(log, self._front) if known else math.nan

    @property
    def fraction(self) -> float:
        """How much of the budget or of the time is used, whichever is more."""
        used = max(
            self.nfev / (self.budget or math.inf), self.elapsed / (self.time_limit or math.inf)
        )
        return min(used, 1.0)

    @property
    def seconds_left(self) -> float | None:
        """At the rate since the run was last started, if there is one yet."""
        session, log = self._log.session, self._log
        left = (self.time_limit or math.inf) - self.elapsed
        if self.budget and (done := self.nfev - session["evaluations"]):
            # Counting from the first evaluation leaves out the time that Ray took to start.
            first = log.table[session["tickets"] :][:1_000]
            began = first["started"][first["status"] > 0].min(initial=self.elapsed)
            left = min(left, (self.budget - self.nfev) * (self.elapsed - began) / done)
        return max(float(left), 0.0) if left < math.inf else None

    @functools.cached_property
    def islands(self) -> list[IslandProgress]:
        log = self._log
        tickets = log.evaluated()
        owners, costs = log.table["island"][tickets], log.costs(tickets)
        recent = owners[-RECENT_PER_ISLAND * len(log.island_names) :]
        accepted = {survey["island"]: survey["accepted"] for survey in log.records["survey"]}
        on_front, rows = owners[np.isin(tickets, self._front)], []
        for number, name in enumerate(log.island_names):
            own = costs[owners == number]
            best = float(own.min(initial=np.inf))
            share = np.count_nonzero(recent == number) / max(len(recent), 1)
            fun = math.nan if log.objectives else log.value_of(best)
            if log.noisy:
                fun = estimate(log, tickets[owners == number]).value
            counts = accepted.get(number, 0), int((on_front == number).sum())
            rows.append(IslandProgress(name, len(own), fun, share, *counts))
        return rows

    def __repr__(self) -> str:
        return f"Progress(nfev={self.nfev}, fun={self.fun}, elapsed={self.elapsed:.1f})"
