"""Whether a resumed run's objective is still the one that gave its recorded values.

This chooses the recorded points to evaluate again. `Reevaluation` judges what they give.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.analysis.formatting import point
from islands.analysis.reevaluation import MOST_DRAWS, SINGLE_ROUNDING, Reevaluation
from islands.errors import brief
from islands.journal.changes import ChangedProblemError
from islands.journal.file import Journal
from islands.journal.log import Purpose
from islands.problem.outcomes import Outcomes, Status, Vector

# With normal noise, a draw lies this many ranges from six others once in a million times.
NOISE_RANGES = 20
NEIGHBOUR_RANGES = 1.5  # of the nearest records: about six standard deviations of their noise
SAMPLE = 32  # the first results, which show the scale of the values and whether they are coarse
SOLVER_TOLERANCE = 0.01  # the most, relative, that a solver's start may change a result by
DETOURS = 3  # to far points, since one alone may leave such a solver where it was
# The numbers compared are the value, these, any further objectives, and the constraints.
DIGEST = slice(1, 3)


@dataclass(frozen=True)
class CheckJob:
    x: Floats


class ResumeCheck:
    """Its evaluations cost no budget, and the search never sees them."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._log = journal, journal.log
        self._evaluations = 0
        self._steps = self._check()
        self.job: CheckJob | None = None  # waits for a worker
        self.pending = self._log.needs_check
        if self.pending:
            self._advance(None)

    def tell(self, outcomes: Outcomes) -> None:
        """Raises ChangedProblemError once that is the verdict."""
        self._evaluations += 1
        self._advance(outcomes)

    def _advance(self, outcomes: Outcomes | None) -> None:
        try:
            ticket = next(self._steps) if outcomes is None else self._steps.send(outcomes)
            self.job = CheckJob(self._log.table["x"][[ticket]])
        except StopIteration:
            self.pending, session = False, len(self._log.records["session"]) - 1
            self._journal.note("check", session=session, evaluations=self._evaluations)

    def _check(self) -> Generator[int, Outcomes, None]:
        log = self._log
        for tickets in self._groups():
            first, ranked = tickets[:SAMPLE], tickets[np.argsort(log.costs(tickets))[:2]]
            sample = self._recorded(first)
            scale = np.nan_to_num([_lower_spread(column) for column in sample.T])
            # Noise that takes few values, as an accuracy does, may agree with itself by chance.
            coarse = np.array([len(np.unique(column)) < len(first) for column in sample.T])
            coarse |= log.noisy
            best, x = int(ranked[0]), log.table["x"]
            # A bound, an integer or a choice may switch a term off. The ordinary point is a
            # middling one of those that share the fewest of these with the best.
            switches = (x[best] == log.space.low) | (x[best] == log.space.high)
            switches[[axis.axis for axis in log.space.discrete]] = True
            shared = (x[first] == x[best])[:, switches].sum(axis=1)
            others = first[shared == shared.min()]
            ordinary = int(others[np.argsort(log.table["value"][others])[len(others) // 2]])
            change, noisy = yield from self._compare(best, tickets, scale, coarse)
            # The best draw of a noisy objective is an outlier. At a converged optimum, as at a
            # zero, the value stays the same under many changes.
            values = log.table["value"][ranked]
            margin = min(abs(values[0]), abs(values[0] - values[-1]))
            # The best in one of several objectives is an end of the front, and no more typical.
            special = switches.any() or margin <= SINGLE_ROUNDING * scale[0] or bool(log.objectives)
            flat = special and not noisy
            if best != ordinary and (noisy if change else flat):
                change, _ = yield from self._compare(ordinary, tickets, scale, coarse)
            if change:
                raise ChangedProblemError(self._journal.folder, [change])

    def _groups(self) -> list[Ints]:
        """The successes since changes were last accepted; apart, those of unchecked sessions."""
        log, sessions = self._log, self._log.records["session"]
        table = log.table[: log.session["tickets"]]
        tickets = np.flatnonzero(
            (table["status"] == Status.OK) & (table["purpose"] != Purpose.GIVEN)
        )
        owners = np.searchsorted([s["tickets"] for s in sessions], tickets, side="right") - 1
        since = max((n for n, s in enumerate(sessions) if s.get("check") is False), default=0)
        unchecked = log.unchecked_sessions()
        masks = [~np.isin(owners, unchecked), *(owners == number for number in unchecked)]
        return [group for mask in masks if len(group := tickets[mask & (owners >= since)])]

    def _compare(
        self, ticket: int, tickets: Ints, scale: Floats, coarse: Mask
    ) -> Generator[int, Outcomes, tuple[str | None, bool]]:
        """How the objective has changed here, if it has; and whether noise may explain that."""
        # The search beside the check may find more constraints, which this point need not give.
        recorded = self._recorded(np.array([ticket]))[0, : len(scale)]
        again, before, now = Reevaluation(recorded, NOISE_RANGES, scale), self._show(recorded), ""
        reach, beyond = self._noise_bound(ticket, tickets, scale), False
        for _ in range(MOST_DRAWS):
            outcomes = yield ticket
            detail = outcomes.details.get(0, {})
            constraints = self._log.constraints.align(detail.get("constraints", []))
            further = list(detail.get("objectives", {}).values())[1:]
            digest = _digest(detail.get("residuals"))
            if np.isnan([digest, recorded[DIGEST]]).any():  # residuals may come or go
                digest = recorded[DIGEST]
            fresh = np.array([outcomes.values[0], *digest, *further, *constraints])
            fresh = np.append(fresh, [math.nan] * (len(recorded) - len(fresh)))
            worked = outcomes.statuses[0] == Status.OK
            now = self._show(fresh) if worked else detail.get("error", "NaN")
            if not worked or len(fresh) > len(recorded):
                continue
            now += " with other residuals" * (now == before)
            differs, beyond = (
                again.differences(fresh),
                bool((np.abs(fresh - recorded) > reach).any()),
            )
            if not (differs.any() or beyond):
                return None, again.noisy
            tolerance = SOLVER_TOLERANCE * np.maximum(again.size, scale)
            slight = np.isclose(fresh, recorded, rtol=0, atol=tolerance, equal_nan=True).all()
            draw = len(again.draws) - 1
            if draw >= (DETOURS if slight else 1) and not (again.noisy or coarse[differs].all()):
                break
            if slight:  # a solver that starts from its last solution would only repeat it
                others = tickets[:SAMPLE]
                points = self._log.space.encode(self._log.table["x"][[ticket, *others]])
                farthest = np.argsort(-np.abs(points[1:] - points[0]).sum(axis=1), kind="stable")
                yield int(others[farthest[draw % len(others)]])
        where = point(self._log.space.arguments.one(self._log.table["x"][ticket]))
        change = f"the objective has changed: at {where} it gave {before}, and now {now}"
        return change, again.noisy and not beyond

    def _noise_bound(self, ticket: int, tickets: Ints, scale: Floats) -> Floats:
        """The records nearest to a point vary by its noise at least, and outnumber the draws."""
        if len(tickets) < SAMPLE:
            return np.full(len(scale), np.inf)
        points = self._log.space.encode(self._log.table["x"][np.append(tickets, ticket)])
        nearest = np.argsort(np.square(points[:-1] - points[-1]).sum(axis=1))[:SAMPLE]
        numbers = self._recorded(tickets[nearest])[:, : len(scale)]
        with np.errstate(invalid="ignore"):
            rounding = SINGLE_ROUNDING * np.abs(numbers).max(axis=0)
            return NEIGHBOUR_RANGES * np.ptp(numbers, axis=0) + SOLVER_TOLERANCE * scale + rounding

    def _recorded(self, tickets: Ints) -> Floats:
        log = self._log
        digests = [_digest(log.residuals(ticket)) for ticket in tickets.tolist()]
        value, *further = log.values(tickets).values()
        return np.column_stack([value, digests, *further, log.constraints[tickets]])

    def _show(self, numbers: Floats) -> str:
        shown, names = np.delete(numbers, DIGEST).tolist(), self._log.signs
        value = repr(dict(zip(names, shown, strict=False)) or shown[0])
        constraints = shown[len(names) or 1 :]
        return f"{value} with the constraints {brief(constraints)}" if constraints else value


def _digest(residuals: Vector | None) -> Floats:
    """Two weighted sums of squares, which show a change of sign or of order too."""
    if residuals is None:
        return np.full(2, math.nan)
    vector = np.asarray(residuals)
    weights = np.random.default_rng(0).random(len(vector))
    with np.errstate(over="ignore"):
        return np.square([vector.clip(min=0), vector.clip(max=0)]) @ weights


def _lower_spread(column: Floats) -> float:
    """How far the lower quartile lies above the least, which a few huge values do not inflate."""
    distinct = np.unique(column[np.isfinite(column)])
    return float(distinct[math.ceil(len(distinct) / 4)] - distinct[0]) if len(distinct) > 1 else 0.0
