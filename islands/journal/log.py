"""A journal's content, in memory. docs/journal.md describes the records."""

from collections import defaultdict
from enum import IntEnum
from operator import itemgetter
from typing import Any

import moocore
import numpy as np
from numpy.typing import NDArray

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.algorithms.core.results import INFEASIBLE, LARGE, Residuals, Results
from islands.journal.columns import Columns
from islands.problem.objectives import SIGNS, signs_of
from islands.problem.outcomes import Detail, Status
from islands.problem.space import Space

Record = dict[str, Any]
Rows = NDArray[Any]


class Purpose(IntEnum):
    """Why a point is in the run."""

    SEARCH = 0
    GIVEN = 1  # came with its value, and cost nothing
    INITIAL = 2
    PROBE = 3  # tells two basins apart
    RACE = 4  # tells the candidates of a noisy run apart
    REPEAT = 5  # estimates the noisy winner's value
    JACOBIAN = 6  # measures how the best point's residuals vary, for its uncertainty


# How the journal and the history spell each code.
NAMES = {"status": [s.name.lower() for s in Status], "purpose": [p.name.lower() for p in Purpose]}


class RunLog:
    """Evaluations sit in `table` at their ticket's row. Other records are listed by type."""

    def __init__(self, header: Record) -> None:
        self.header = header
        self.space = Space.from_description(header["space"])
        self.sign = SIGNS[header["direction"]]
        self.signs = signs_of(header)
        self.records: defaultdict[str, list[Record]] = defaultdict(list)
        self.objectives, self.constraints = Columns(self.signs), Columns()
        self.details: dict[int, Detail] = {}  # all that has no column
        self.dropped: set[str] = set()  # entries of returns that could not be kept
        self.pending: set[int] = set()  # asked for by a `Study`, and not told
        self.has_residuals = False
        self.residual_count: int | None = None  # as the objective first gave them
        self.tickets = 0  # one more than the highest
        self.evaluations = 0
        self.successes = 0
        self.elapsed = 0.0
        self.best_ticket: int | None = None
        self.best_cost = np.inf
        self.termination: Record | None = None  # how the latest session ended, if it has
        self.arrivals: list[int] = []  # with several objectives, tickets in the journal's order
        self._front, self._front_covers = np.empty(0, np.int64), 0  # so many of the arrivals
        self._table = np.zeros(0, _row_type(self.space.dimension))

    @property
    def table(self) -> Rows:
        """Has gaps, with the status PENDING, where evaluations are or were in flight."""
        return self._table[: self.tickets]

    @property
    def session(self) -> Record:
        """The settings and islands with which the run was last started."""
        return self.records["session"][-1]

    @property
    def settings(self) -> Record:
        return self.session["settings"]

    @property
    def noisy(self) -> bool:
        return self.settings["noisy"]

    @property
    def island_names(self) -> list[str]:
        return [island["name"] for island in self.session["islands"]]

    @property
    def needs_check(self) -> bool:
        """Whether the latest session has yet to show that its objective is unchanged."""
        return len(self.records["session"]) - 1 in self.unchecked_sessions()

    def unchecked_sessions(self) -> list[int]:
        passed = {record["session"] for record in self.records["check"]}
        sessions = enumerate(self.records["session"])
        return [n for n, session in sessions if session.get("check") and n not in passed]

    def new_rows(self, count: int) -> Rows:
        return np.zeros(count, self._table.dtype)

    def recorded(self) -> Ints:
        return np.flatnonzero(self.table["status"] != Status.PENDING)

    def evaluated(self) -> Ints:
        """The tickets that were paid for."""
        table = self.table
        return np.flatnonzero(
            (table["status"] != Status.PENDING) & (table["purpose"] != Purpose.GIVEN)
        )

    def is_recorded(self, tickets: Ints) -> Mask:
        inside = (tickets >= 0) & (tickets < self.tickets)
        inside[inside] = self._table["status"][tickets[inside]] != Status.PENDING
        return inside

    def detail(self, ticket: int) -> Detail:
        """With the objectives and constraints, by name."""
        detail = self.details.get(ticket, {}).copy()
        if self.objectives:
            detail["objectives"] = self.objectives.row(ticket)
        if self.constraints:
            detail["constraints"] = self.constraints.row(ticket)
        return detail

    def residuals(self, ticket: int) -> Floats | None:
        """None if it has none, or not as many as the objective now gives."""
        return (
            np.asarray(self.details[ticket]["residuals"]) if self.residual_length(ticket) else None
        )

    def residual_length(self, ticket: int) -> int:
        length = len(self.details.get(ticket, {}).get("residuals", ()))
        return length if self.residual_count in (None, length) else 0

    def with_residuals(self, results: Results, tickets: Ints, length: int) -> Results:
        """Those of this length, as algorithms see them."""
        vectors = (
            self.residuals(t) if self.residual_length(t) == length else None for t in tickets
        )
        return results.with_residuals([None if v is None else Residuals.of(v) for v in vectors])

    def recent_duration(self) -> float:
        """The mean seconds of the latest evaluations."""
        latest = self.table[-100:]
        latest = latest[latest["status"] != Status.PENDING]
        return float(np.sum(latest["finished"] - latest["started"])) / max(len(latest), 1)

    def note(self, record: Record) -> None:
        kind = record["type"]
        if kind == "optima":  # each list replaces the last
            self.records[kind].clear()
        if kind in ("session", "end"):
            self.termination = record if kind == "end" else None
        if kind == "session":
            self.space = Space.from_description(record["space"])  # bounds may have been widened
            if record.get("check") is False:  # changes were accepted, such as more data
                self.residual_count = None
        if kind == "asked" and record["ticket"]:
            rows = self.new_rows(len(record["ticket"]))
            rows["ticket"], rows["island"], rows["x"] = itemgetter("ticket", "island", "x")(record)
            rows["purpose"] = [Purpose[name.upper()] for name in record["purpose"]]
            rows["started"] = record["time"]
            self._store(rows)
            self.pending.update(record["ticket"])
        self.records[kind].append(record)
        self.elapsed = max(self.elapsed, record.get("time", 0.0))

    def add(self, rows: Rows, details: dict[int, Detail]) -> None:
        self._store(rows)
        tickets, paid = rows["ticket"], rows["purpose"] != Purpose.GIVEN
        if self.pending:
            self.pending.difference_update(tickets.tolist())
        self.evaluations += int(np.count_nonzero(paid))
        self.successes += int(np.count_nonzero(paid & (rows["status"] == Status.OK)))
        self.elapsed = max(self.elapsed, float(rows["finished"].max()))
        if self.signs:
            self.arrivals += tickets.tolist()
        width = len(self.constraints)
        self.objectives.update(
            {t: d["objectives"] for t, d in details.items() if "objectives" in d}
        )
        self.constraints.update(
            {t: d["constraints"] for t, d in details.items() if "constraints" in d}
        )
        for ticket, detail in details.items():
            rest = detail.copy()
            rest.pop("objectives", None)
            rest.pop("constraints", None)
            if "residuals" in rest:
                self.has_residuals = True
                if self._table["purpose"][ticket] != Purpose.GIVEN:
                    self.residual_count = self.residual_count or len(rest["residuals"])
            self.dropped.update(rest.pop("dropped", ()))
            if rest:
                self.details[ticket] = rest
        if len(self.constraints) > width:  # earlier points are no longer known to be feasible
            self.best_cost, self.best_ticket, tickets = np.inf, None, self.recorded()
            self._front, self._front_covers = self._front[:0], 0
        self._update_best(tickets)

    def results(
        self,
        tickets: Ints,
        ids: Ints | None = None,
        points: Floats | None = None,
        width: int | None = None,
    ) -> Results:
        """Recorded evaluations as algorithms see them, with the first `width` constraints."""
        table = self._table
        worked = table["status"][tickets] == Status.OK
        values = np.where(worked, self.sign * table["value"][tickets], np.nan)
        constraints = self.constraints[tickets][:, :width]
        if constraints.size:
            constraints[~worked] = np.nan
        if points is None:
            points = self.space.encode(table["x"][tickets])
        objectives = self.minimized(tickets) if self.signs else None
        return Results.of(tickets if ids is None else ids, points, values, constraints, objectives)

    def values(self, tickets: Ints) -> dict[str, Floats]:
        """A column for each objective, or the one column "value", in the user's signs."""
        columns = dict(zip(self.objectives.names, self.objectives[tickets].T, strict=True))
        return columns or {"value": self._table["value"][tickets]}

    def minimized(self, tickets: Ints) -> Floats:
        """Several objectives, with the signs that make lower better."""
        return self.objectives[tickets] * list(self.signs.values())

    def front(self, arrivals: int | None = None) -> Ints:
        """The feasible tickets that no other dominates, best in the first objective first.

        It is that of so many `arrivals`, or of all. Each call goes on from the last.
        """
        count = len(self.arrivals) if arrivals is None else arrivals
        if count < self._front_covers:
            self._front, self._front_covers = self._front[:0], 0
        if count > self._front_covers:
            new = np.array(self.arrivals[self._front_covers : count])
            tickets = np.append(self._front, new[self.feasible(new)])
            tickets = tickets[moocore.is_nondominated(self.minimized(tickets), keep_weakly=True)]
            self._front = tickets[np.lexsort((tickets, *self.minimized(tickets).T[::-1]))]
            self._front_covers = count
        return self._front

    def costs(self, tickets: Ints) -> Floats:
        return self.results(tickets, points=np.empty((len(tickets), 0))).costs

    def feasible(self, tickets: Ints, width: int | None = None) -> Mask:
        """Which have a value, and are known to meet every constraint, or the first `width`."""
        met = (self.constraints[tickets][:, :width] <= 0).all(axis=1)
        return met & (self._table["status"][tickets] == Status.OK)

    def reaches(self, values: Any, target: float) -> Any:
        """Whether a value, or each of an array, is as good as `target`."""
        return self.sign * values <= self.sign * target

    def value_of(self, cost: float) -> float:
        """The objective's value that a cost stands for: NaN unless it is feasible."""
        if abs(cost) <= LARGE:
            return self.sign * cost
        with np.errstate(over="ignore"):  # `Results` compresses larger values
            size = LARGE * np.exp(abs(cost) / LARGE - 1) if cost < INFEASIBLE else np.nan
        return self.sign * float(np.copysign(size, cost))

    def _store(self, rows: Rows) -> None:
        needed = int(rows["ticket"].max()) + 1
        if needed > len(self._table):
            grown = self.new_rows(max(needed, 2 * len(self._table), 256))
            _as_bytes(grown)[: self.tickets] = _as_bytes(self.table)
            self._table = grown
        _as_bytes(self._table)[rows["ticket"]] = _as_bytes(rows)
        self.tickets = max(self.tickets, needed)

    def _update_best(self, tickets: Ints) -> None:
        costs = self.costs(tickets)
        cost = float(costs.min())
        if cost <= self.best_cost and cost < np.inf:
            # Ties go to the lowest ticket, so that the order of arrival does not matter.
            ticket = int(tickets[costs == cost].min())
            if self.best_ticket is None or (cost, ticket) < (self.best_cost, self.best_ticket):
                self.best_cost, self.best_ticket = cost, ticket


def _row_type(dimension: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("ticket", np.int64),
            ("island", np.int16),
            ("purpose", np.uint8),
            ("status", np.uint8),
            ("worker", np.int32),
            ("value", np.float64),
            ("started", np.float64),
            ("finished", np.float64),
            ("x", np.float64, (dimension,)),
        ]
    )


def _as_bytes(rows: Rows) -> Rows:
    """numpy copies opaque rows many times faster than rows with fields."""
    return rows.view(f"V{rows.itemsize}")
