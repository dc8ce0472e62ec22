"""The results in a file that `islands ask` wrote, and someone has filled in."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from islands.errors import InputError, brief
from islands.initial_data.cells import UNLISTED, choice_indices, is_nothing, numbers, to_number
from islands.initial_data.headings import (
    CONSTRAINT_PREFIX,
    CONSTRAINTS,
    EXTRA_PREFIX,
    ID,
    PARAMETER_PREFIX,
    RESIDUALS,
    VALUE,
    TrialHeadings,
    heading_of,
)
from islands.initial_data.outcomes import (
    RowStatus,
    read_constraints,
    read_statuses,
    read_vector,
    status_keys,
    to_status,
)
from islands.initial_data.sources import from_file
from islands.initial_data.table import Table
from islands.problem.parameters import label

SINGLE_PRECISION = 1e-7


def read_told(
    path: Path, headings: TrialHeadings, pending: Mapping[int, Mapping[str, Any]]
) -> list[tuple[int, Any]]:
    """Each id, with what an objective would have returned. `pending` has the points by id."""
    table = from_file(path, str(path), headings)
    for key in table.columns:  # as a further output, it would let an infeasible point pass
        if key.lower().startswith(f"{EXTRA_PREFIX}constraint"):
            heading = key.removeprefix(EXTRA_PREFIX)
            raise InputError(f"{path}: write the heading {heading!r} as 'constraints.<name>'")
    ids, told = numbers(table, ID), []
    for row, returned in _returns(table, headings.value_keys):
        if not ids[row].is_integer():
            raise table.error(row, ID, "should be the id that `islands ask` gave")
        trial = int(ids[row])
        for name, asked in pending.get(trial, {}).items():
            key = PARAMETER_PREFIX + name
            if key in table.columns and not _agrees(table, row, key, label(asked)):
                reason = f"trial {trial} has {brief(label(asked))}; have the rows been mixed up?"
                raise table.error(row, key, reason)
        told.append((trial, returned))
    return told


def _returns(table: Table, keys: list[str]) -> Iterator[tuple[int, Any]]:
    """For the rows that have a result."""
    statuses, (names, constraints) = read_statuses(table), read_constraints(table)
    for row in range(len(statuses)):
        if statuses[row] == RowStatus.FAILED:
            yield row, None
            continue
        values = {heading_of(key): _value(table, row, key) for key in keys}
        if None in values.values():  # the other objectives are kept in the history
            yield row, values
            continue
        empty = [name for name, value in values.items() if value != value]
        violated = (constraints[row] > 0).any()
        residuals = read_vector(table, row, needed=bool(empty))
        blank = len(empty) == len(keys) and residuals is None and not violated
        if statuses[row] == RowStatus.UNFINISHED or blank:
            continue
        if statuses[row] != RowStatus.COMPLETE:
            reason = "should be ok, failed or pending"
            raise table.error(row, status_keys(table)[0], reason)
        lacking = [*empty] if residuals is None else []
        lacking += [CONSTRAINT_PREFIX + n for n in compress(names, np.isnan(constraints[row]))]
        if lacking and not violated:
            filled = next((key for key in keys if heading_of(key) not in empty), keys[0])
            reason = f"it has no {lacking[0]}; fill in both, or neither for now"
            raise table.error(row, filled, reason)
        returned = _extras(table, row) | values
        if residuals is not None:
            returned[RESIDUALS] = residuals
            if empty:
                del returned[VALUE]
        if names:
            listed = constraints[row].tolist()
            numbered = all(map(str.isdecimal, names))
            returned[CONSTRAINTS] = listed if numbered else dict(zip(names, listed, strict=True))
        yield row, returned


def _value(table: Table, row: int, key: str) -> float | None:
    """None for a failure, and NaN for an empty cell."""
    cell = table.columns[key][row]
    if to_status(cell) == RowStatus.FAILED:
        return None
    if (value := to_number(cell, table.decimal_mark(key))) is None:
        raise table.error(row, key, "should be a number, NaN for a failure, or empty")
    return value


def _extras(table: Table, row: int) -> dict[str, Any]:
    extras = {}
    for key, cells in table.columns.items():
        if (key.startswith(EXTRA_PREFIX) or key == RESIDUALS) and not is_nothing(cells[row]):
            number = to_number(cells[row], table.decimal_mark(key))
            extras[key.removeprefix(EXTRA_PREFIX)] = cells[row] if number is None else number
    return extras


def _agrees(table: Table, row: int, key: str, asked: Any) -> bool:
    """Whether a cell is empty, or the asked value as a spreadsheet may have rounded it."""
    cell = table.columns[key][row]
    alone = Table(table.source, [row], {key: [cell]}, decimal_commas=table.decimal_commas)
    if not str(cell).strip() or choice_indices(alone, key, [asked])[0] != UNLISTED:
        return True
    number = to_number(cell, table.decimal_mark(key))
    if number is None or not math.isfinite(number) or type(asked) not in (int, float):
        return False
    last_digit = int(Decimal(repr(number)).normalize().as_tuple().exponent)
    if "e" not in str(cell).lower():  # the zeros of 100 are not rounding
        last_digit = min(last_digit, 0)
    return abs(number - asked) <= 0.5 * 10.0**last_digit + SINGLE_PRECISION * abs(asked)
