"""Starting points, with or without values."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.errors import InputError, brief
from islands.initial_data.cells import numbers
from islands.initial_data.headings import RESIDUALS, Headings, heading_of
from islands.initial_data.outcomes import (
    RowStatus,
    read_constraints,
    read_statuses,
    read_vector,
    status_keys,
)
from islands.initial_data.points import read_points
from islands.initial_data.sources import to_table
from islands.initial_data.table import Table
from islands.problem.outcomes import Vector
from islands.problem.space import Space


@dataclass(frozen=True)
class Initial:
    x: Floats  # coordinates inside the space
    known: Mask  # rows that were evaluated already and cost nothing; the others are evaluated
    # (n, k) in the user's signs. In a known row a NaN is a failure, or has a violation.
    objectives: Floats
    constraints: Floats  # (n, m), with m = 0 if there are none
    constraint_names: tuple[str, ...]  # "0", "1", ... for those that were only listed
    residuals: dict[int, Vector]  # by row
    summed: bool  # some values are sums of squares

    @property
    def values(self) -> Floats:
        return self.objectives[:, 0]

    def meeting_rule(self, allowed: Mask, space: Space) -> "Initial":
        """Only the `allowed` rows. A point that is still to be evaluated must be one."""
        if len(wrong := np.flatnonzero(~allowed & ~self.known)):
            raise InputError(
                f"initial: {brief(space.arguments.one(self.x[wrong[0]]))} breaks require"
            )
        if allowed.all():
            return self
        _warn(f"initial: left out {np.count_nonzero(~allowed):,} points, which break require")
        return self.rows(np.flatnonzero(allowed))

    def rows(self, rows: Ints) -> "Initial":
        residuals = {
            new: self.residuals[old]
            for new, old in enumerate(rows.tolist())
            if old in self.residuals
        }
        columns = self.x[rows], self.known[rows], self.objectives[rows], self.constraints[rows]
        return Initial(*columns, self.constraint_names, residuals, self.summed)


def read_initial(given: Any, space: Space, objectives: Iterable[str] = ()) -> Initial:
    headings = Headings(space, objectives)
    table = to_table(given, headings)
    statuses, (names, constraints) = read_statuses(table), read_constraints(table)
    keys, unknown_values = headings.value_keys, np.full(len(statuses), np.nan)
    values = np.column_stack(
        [numbers(table, k) if k in table.columns else unknown_values for k in keys]
    )
    residuals, summed = _residuals(table, values[:, 0], statuses)
    complete = statuses == RowStatus.COMPLETE
    values[~complete] = constraints[~complete] = np.nan
    # A value says nothing of a point's rank while one of its constraints is unknown.
    known = np.where(
        np.isnan(values).any(axis=1),
        (constraints > 0).any(axis=1),
        ~np.isnan(constraints).any(axis=1),
    )
    known |= statuses == RowStatus.FAILED
    usable = statuses != RowStatus.PRUNED  # a pruned trial was judged not to be worth its cost
    x, inside, example = read_points(table, space, usable, complete, required=complete & ~known)
    if example and not inside.any():
        raise InputError(f"{table.source} has no point inside the space ({example})")
    if example:
        left_out = f"{np.count_nonzero(usable & ~inside):,} of {len(inside):,} points"
        _warn(f"{table.source}: left out {left_out}, which are outside the space ({example})")
    lacking = [heading_of(key) for key in keys if key not in table.columns]
    if lacking and (table.ignored or len(lacking) < len(keys)) and not summed:
        advice = f" If one of {brief(table.ignored)} holds their values, rename it."
        _warn(
            f"{table.source} has no column {lacking[0]!r}, so its points will be evaluated."
            + advice * bool(table.ignored)
        )
    if len(unknown := np.flatnonzero(statuses == RowStatus.UNKNOWN)):
        _warn(
            f"{table.source}: {len(unknown):,} points of unknown status will be evaluated "
            f"({table.place(unknown[0], status_keys(table)[0])}). If their values hold, write 'ok'."
        )
    rows = np.flatnonzero(inside)
    rows = rows[known[rows] | _first_of_its_kind(x[rows], known[rows])]
    return Initial(x, known, values, constraints, names, residuals, summed).rows(rows)


def _residuals(table: Table, values: Floats, statuses: Ints) -> tuple[dict[int, Vector], bool]:
    """They fill in missing `values` with their sums of squares, and say whether they did."""
    residuals: dict[int, Vector] = {}
    lengths: list[int] = []
    complete = np.flatnonzero(statuses == RowStatus.COMPLETE)
    for row in complete.tolist() if RESIDUALS in table.columns else ():
        if (vector := read_vector(table, row, needed=np.isnan(values[row]))) is None:
            continue
        if np.isnan(values[row]):
            values[row] = np.square(vector).sum()
            if np.isnan(values[row]):
                statuses[row] = RowStatus.FAILED
                continue
            lengths.append(len(vector))
            if len(vector) != lengths[0]:
                reason = f"the length of the residuals has changed from {lengths[0]:,}"
                raise table.error(row, RESIDUALS, f"{reason} to {len(vector):,}")
        residuals[row] = vector
    return residuals, bool(lengths)


def _first_of_its_kind(x: Floats, known: Mask) -> Mask:
    """Known rows count as earlier, so that no point with a value is evaluated."""
    first = np.zeros(len(x), dtype=bool)
    if not known.all():
        order = np.argsort(~known, kind="stable")
        first[order[np.unique(x[order], axis=0, return_index=True)[1]]] = True
    return first


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
