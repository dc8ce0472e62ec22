"""What failed, and where in the space."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.algorithms.surrogates.inverse_distance import InverseDistance
from islands.analysis.model import some_of
from islands.analysis.variables import Variable, Variables
from islands.journal.log import RunLog
from islands.problem.outcomes import Status

MOST_CUTS = 3
MOST_NEIGHBOURS = 2_000
# Log likelihood that a cut must gain. Chance gains about 6 at the best of thousands of places.
EVIDENCE = 10.0
_NUMBER = re.compile(r"(?<![\w.])[-+]?\d*\.?\d+(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class FailureGroup:
    """Failures whose messages differ only in numbers, with the first one as the example."""

    status: str
    message: str
    traceback: str
    tickets: list[int]

    @property
    def count(self) -> int:
        return len(self.tickets)


@dataclass(frozen=True)
class Cut:
    """One parameter's side of a threshold, or one of its choices."""

    variable: Variable
    relation: str  # ">=", "<=" or "="
    x: Floats  # one row: the last failure on that side
    evidence: float

    def holds(self, x: Floats) -> Mask:
        compare = {">=": np.greater_equal, "<=": np.less_equal, "=": np.equal}[self.relation]
        return compare(self.variable.ordinates(x), self.variable.ordinates(self.x)[0])

    def __str__(self) -> str:
        value = self.variable.field.values(self.x).tolist()[0]
        shown = f"{value:.4g}" if isinstance(value, float) else value
        return f"{self.variable.label} {self.relation} {shown}"


@dataclass(frozen=True)
class Region:
    """Where failures gather, with the counts inside it."""

    cuts: list[Cut]
    failed: int
    tried: int

    def __str__(self) -> str:
        return " and ".join(map(str, self.cuts))


def failure_groups(log: RunLog, tickets: Ints) -> list[FailureGroup]:
    """The commonest first."""
    groups: dict[tuple[str, str], FailureGroup] = {}
    statuses = log.table["status"]
    masked = functools.cache(lambda message: _NUMBER.sub("#", message))
    for ticket in tickets[statuses[tickets] != Status.OK].tolist():
        detail, status = log.details.get(ticket, {}), Status(statuses[ticket]).name.lower()
        message = detail.get("error", "NaN, None or infinity").partition("\n")[0]
        if (key := (status, masked(message))) not in groups:
            trace = detail.get("traceback") or detail.get("error", "")
            groups[key] = FailureGroup(status, message, trace, [])
        groups[key].tickets.append(ticket)
    return sorted(groups.values(), key=lambda group: -group.count)


def failure_region(variables: Variables, x: Floats, failed: Mask) -> Region | None:
    """A box, narrowed one cut at a time as in a decision tree. None if they are scattered."""
    cuts: list[Cut] = []
    while len(cuts) < MOST_CUTS and (found := best_cuts(variables, x, failed)):
        if found[0].evidence < EVIDENCE:
            break
        cuts.append(found[0])
        inside = found[0].holds(x)
        x, failed = x[inside], failed[inside]
    return Region(cuts, int(failed.sum()), len(failed)) if cuts else None


def failure_risk(variables: Variables, x: Floats, failed: Mask) -> Callable[[Floats], Floats]:
    """At points of the unit cube, as a column, from the parameters that failure depends on."""
    if not (failed.any() and (region := failure_region(variables, x, failed))):
        return lambda points: np.zeros((len(points), 1))

    def positions(points: Floats) -> Floats:
        return np.column_stack([cut.variable.positions(points) for cut in region.cuts])

    rows = some_of(np.arange(len(x)), MOST_NEIGHBOURS)
    model = InverseDistance.fit(
        positions(variables.space.encode(x[rows])), failed[rows, None].astype(float)
    )
    return lambda points: model.predict(positions(points))


def best_cuts(variables: Variables, x: Floats, failed: Mask) -> list[Cut]:
    """For each parameter, the cut that best parts the failures from the rest. Strongest first."""
    rows = some_of(np.arange(len(x)))
    x, failed, cuts = x[rows], failed[rows], []
    for variable in variables:
        ordinates = variable.ordinates(x)
        active = np.flatnonzero(~np.isnan(ordinates))
        _, first, level = np.unique(ordinates[active], return_index=True, return_inverse=True)
        counts = np.array([np.bincount(level, failed[active]), np.bincount(level)], float)
        sides = {"<=": counts.cumsum(axis=1), ">=": counts[:, ::-1].cumsum(axis=1)[:, ::-1]}
        whole, own = counts.sum(axis=1, keepdims=True), []
        for relation, inside in ({"=": counts} if variable.categorical else sides).items():
            gains = _likelihood(inside) + _likelihood(whole - inside) - _likelihood(whole)
            gains *= inside[0] * whole[1] > whole[0] * inside[1]
            if gains.any():
                row = active[first[gains.argmax()]]
                own.append(Cut(variable, relation, x[[row]], float(gains.max())))
        cuts += sorted(own, key=lambda cut: cut.evidence)[-1:]
    return sorted(cuts, key=lambda cut: -cut.evidence)


def _likelihood(counts: Floats) -> Floats:
    """Of so many failures in so many tries, at their own rate."""
    failed, tried = counts
    parts = np.array([failed, tried - failed])
    return (parts * np.log(parts.clip(min=1) / tried.clip(min=1))).sum(axis=0)
