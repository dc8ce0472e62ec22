"""What a run found."""

import functools
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from islands.algorithms.core.domain import Floats, apart
from islands.analysis.answer import best_answer, value_at
from islands.analysis.front import hypervolume
from islands.analysis.history import history, history_tickets
from islands.analysis.uncertainty import Uncertainty, uncertainty
from islands.journal.locks import is_running
from islands.journal.log import RunLog
from islands.problem.arguments import Arguments, Shares
from islands.problem.parameters import label

if TYPE_CHECKING:
    import pandas as pd

NOISY_NEIGHBOURS = 10
UNENDED = {
    "open": "The study is open.",
    "running": "The run is still going.",
    "killed": "The run was killed.",
}


@dataclass(frozen=True, eq=False)
class Solution:
    """The best point of one basin. `converged` says whether a search converged there."""

    x: Any
    fun: float
    converged: bool


class BaseResult:
    """All of `Result` but its pictures."""

    def __init__(
        self, log: RunLog, run_dir: Path | None, arguments: Arguments | None = None
    ) -> None:
        self.log = log
        self.run_dir = run_dir
        # The journal has only a name for a choice that is an object; a live run has the object.
        self._arguments = arguments or log.space.arguments
        answer = best_answer(log)
        self.x = None if answer.ticket is None else self._x(answer.ticket)
        self.ticket = answer.ticket
        self.fun = answer.value
        self.stderr = answer.stderr
        self.nfev = len(log.evaluated())
        self.success = answer.feasible
        self.seed: int = log.settings["seed"]
        self.reason: str = log.termination["reason"] if log.termination else self._unended()
        self.message = self._message()

    @functools.cached_property
    def history(self) -> "pd.DataFrame":
        return history(self.log)

    @functools.cached_property
    def front(self) -> "pd.DataFrame | None":
        """With several objectives, the feasible rows of the history that no other dominates."""
        if not self.log.objectives:
            return None
        return self.history.iloc[np.searchsorted(history_tickets(self.log), self.log.front())]

    @functools.cached_property
    def hypervolume(self) -> float | None:
        """Of the front, on the scale that the run's first points have set."""
        return hypervolume(self.log, self.log.front()) if self.log.objectives else None

    @property
    def residuals(self) -> Floats | None:
        """Those at `x`, if the objective gave any."""
        return None if self.ticket is None else self.log.residuals(self.ticket)

    @property
    def uncertainty(self) -> "pd.DataFrame | None":
        """For each real parameter of a fit: value, stderr, low and high (95%), and status."""
        return self._uncertainty.table if self._uncertainty else None

    @property
    def correlation(self) -> "pd.DataFrame | None":
        return self._uncertainty.correlation if self._uncertainty else None

    @functools.cached_property
    def _uncertainty(self) -> Uncertainty | None:
        if self.ticket is None or not (self.success and self.log.residual_length(self.ticket)):
            return None
        return uncertainty(self.log, self.ticket)

    @functools.cached_property
    def optima(self) -> list[Solution]:
        """The distinct optima, best first. The first is `x`."""
        return [
            Solution(self._x(ticket), self._estimate(ticket), converged)
            for ticket, converged in self.optimum_tickets.items()
        ]

    @functools.cached_property
    def optimum_tickets(self) -> dict[int, bool]:
        """Whether each has converged."""
        if not self.success or self.log.objectives:
            return {}
        listed: dict[int, bool] = {}
        for record in self.log.records["optima"]:
            # A line of the journal may have been deleted, or more constraints may have appeared.
            tickets = np.array(record["tickets"], dtype=np.int64)
            valid = self.log.is_recorded(tickets)
            valid[valid] = self.log.feasible(tickets[valid])
            listed = dict(compress(zip(tickets.tolist(), record["converged"], strict=True), valid))
        best, values = self.ticket, self.log.table["value"]
        assert best is not None
        if listed and best not in listed:
            # The best point is newer than the list, or ties with an entry, or won a noisy race.
            points = self.log.space.encode(self.log.table["x"][[*listed, best]])
            row = np.linalg.norm(points[:-1] - points[-1], axis=1).argmin()
            nearest = [*listed][row]
            outdone = values[nearest] != self.fun and not self.log.noisy
            if not (outdone and listed[nearest] and apart(points[row], points[-1])):
                listed[best] = listed.pop(nearest)
        others = sorted(listed, key=lambda ticket: self.log.sign * self._estimate(ticket))
        return {ticket: listed.get(ticket, False) for ticket in (best, *others)}

    def summary(self) -> dict[str, Any]:
        """All but the history, as plain data."""

        def plain(x: Any) -> Any:
            if not isinstance(x, dict):
                return None if x is None else x.tolist()
            return {name: dict(v) if isinstance(v, Shares) else label(v) for name, v in x.items()}

        names = ("fun", "stderr", "nfev", "success", "message", "reason", "seed")
        front = [{"x": plain(self._x(t)), "fun": value_at(self.log, t)} for t in self.log.front()]
        return {
            "x": plain(self.x),
            **{name: getattr(self, name) for name in names},
            "run_dir": self.run_dir and str(self.run_dir),
            "optima": [vars(optimum) | {"x": plain(optimum.x)} for optimum in self.optima],
        } | ({"hypervolume": self.hypervolume, "front": front} if self.log.objectives else {})

    def __repr__(self) -> str:
        shown = ("x", "fun", "stderr", "nfev", "success", "message", "run_dir")
        fields = [f"{n}={getattr(self, n)!r}" for n in shown if getattr(self, n) is not None]
        if self.log.objectives:
            fields.insert(0, f"front=<{len(self.log.front()):,} rows>")
        return f"Result({', '.join(fields)})"

    def _x(self, ticket: int) -> Any:
        return self._arguments.one(self.log.table["x"][ticket])

    def _estimate(self, ticket: int) -> float:
        """A noisy optimum was picked for its lucky draw, so its neighbours speak for it."""
        table = self.log.table
        if ticket == self.ticket:
            return self.fun
        if not self.log.noisy:
            return float(table["value"][ticket])
        rows = np.flatnonzero(self.log.feasible(np.arange(len(table))))
        points = self.log.space.encode(table["x"][np.append(rows, ticket)])
        nearest = np.argsort(np.linalg.norm(points[:-1] - points[-1], axis=1))[:NOISY_NEIGHBOURS]
        return float(table["value"][rows[nearest]].mean())

    def _unended(self) -> str:
        if self.log.settings["backend"] == "study":
            return "open"
        return "running" if self.run_dir and is_running(self.run_dir) else "killed"

    def _message(self) -> str:
        message = self.log.termination["message"] if self.log.termination else UNENDED[self.reason]
        if self.x is None:
            return f"{message} No evaluation has given a value."
        if not self.success:
            return f"{message} No feasible point was found: x violates the constraints least."
        if self.log.noisy and self.stderr is None:
            return f"{message} x has not been measured afresh, so fun is only a rough estimate."
        return message
