"""Each form in which earlier data may be given, as a `Table`."""

import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from islands.errors import InputError, brief
from islands.initial_data.csv_file import read_csv
from islands.initial_data.headings import (
    CONSTRAINT_PREFIX,
    CONSTRAINTS,
    PARAMETER_PREFIX,
    RESIDUALS,
    STATUS,
    VALUE,
    Headings,
)
from islands.initial_data.table import MAX_POINTS, Table, check_size
from islands.journal.file import Journal
from islands.journal.log import RunLog
from islands.problem.outcomes import BadReturnError, Status
from islands.problem.parameters import Constant
from islands.problem.returns import by_name
from islands.problem.space import Space

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def to_table(given: Any, headings: Headings) -> Table:
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if path.is_dir():
            return _from_log(f"initial: {path}", Journal.open(path).log, headings)
        return from_file(path, f"initial: {path}", headings)
    if isinstance(getattr(given, "log", None), RunLog):  # a Result
        return _from_log("initial", given.log, headings)
    if hasattr(given, "columns"):
        return _from_frame("initial", given, headings)
    if hasattr(given, "keys"):  # a dict, or a row of a DataFrame
        return _from_points([given], headings)
    if not np.iterable(given) or isinstance(given, bytes):
        raise InputError(
            f"initial = {brief(given)}: give a list of points, a DataFrame, "
            "a CSV or Parquet file, or a run's folder"
        )
    points = list(islice(given, MAX_POINTS + 1))
    check_size("initial", len(points))
    if points and not any(map(_is_point, points)):
        points = (
            [[number] for number in points] if len(headings.space.parameters) == 1 else [points]
        )
    return _from_points(points, headings)


def from_file(path: Path, source: str, headings: Headings) -> Table:
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise InputError(f"{source}: there is no such file")
        if suffix in WORKBOOKS:
            raise InputError(f"{source} is a workbook; save its sheet as CSV")
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path, source, headings)
        return read_csv(path, source, headings)
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror or error}") from None


def _from_parquet(path: Path, source: str, headings: Headings) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            check_size(source, file.metadata.num_rows)
            return _from_frame(source, file.read().to_pandas(), headings)
    except pa.ArrowException as error:
        raise InputError(f"{source}: cannot be read: {error}") from None


def _from_frame(source: str, frame: Any, headings: Headings) -> Table:
    check_size(source, len(frame))
    # Optuna's `multi_index=True` splits each heading at its underscore.
    columns = [
        ("_".join(filter(None, map(str, h))) if isinstance(h, tuple) else str(h), column.to_numpy())
        for h, column in frame.items()
    ]
    return _from_columns(source, columns, len(frame), headings)


def _from_log(source: str, log: RunLog, headings: Headings) -> Table:
    """With the points that the run was itself given, which its history leaves out."""
    tickets = log.recorded()
    check_size(source, len(tickets))
    rows = log.table
    cells: dict[str, Any] = log.space.arguments.columns(rows["x"][tickets])
    for name, parameter in log.space.parameters.items():
        if isinstance(parameter, Constant) and name not in cells:
            cells[name] = [parameter.value] * len(tickets)
    columns = {PARAMETER_PREFIX + name: column for name, column in cells.items()}
    for name in headings.objectives:  # it may have been a further output then
        extras = [log.details.get(t, {}).get("extras", {}).get(name) for t in tickets.tolist()]
        if any(extra is not None for extra in extras):
            columns[name] = extras
    columns |= log.values(tickets)
    columns[STATUS] = np.where(rows["status"][tickets] == Status.OK, "ok", "error")
    if log.has_residuals:
        columns[RESIDUALS] = [log.details.get(t, {}).get("residuals") for t in tickets.tolist()]
    constraints = zip(log.constraints.names, log.constraints[tickets].T, strict=True)
    columns |= {f"constraints.{name}": column for name, column in constraints}
    return _from_columns(source, list(columns.items()), len(tickets), headings)


def _from_points(points: list[Any], headings: Headings) -> Table:
    records = [_record(point, row, headings) for row, point in enumerate(points)]
    names = (
        dict.fromkeys(name for record in records for name in record) or headings.space.parameters
    )
    columns = [(name, [record.get(name) for record in records]) for name in names]
    return _from_columns("initial", columns, len(records), headings)


def _from_columns(
    source: str, columns: list[tuple[str, Any]], count: int, headings: Headings
) -> Table:
    places, ignored = headings.choose(source, [heading for heading, _ in columns])
    chosen = {key: columns[place][1] for key, place in places.items()}
    return Table(source, range(count), chosen, ignored)


def _is_point(entry: Any) -> bool:
    return np.iterable(entry) and isinstance(entry, Sized) and not isinstance(entry, str | bytes)


def _record(entry: Any, row: int, headings: Headings) -> dict[str, Any]:
    """From a point, a dict that holds its value too, or a (point, what it returned) pair."""
    space, point, outcome = headings.space, entry, {}
    if isinstance(entry, Sequence) and len(entry) == 2 and _is_point(entry[0]):
        point, outcome = entry[0], _outcome(entry[1], row, headings.objectives)
    if hasattr(point, "keys"):
        named = {str(name): cell for name, cell in dict(point).items()}
        for mixture in {field.share[0] for field, _ in space.fields if field.share}:
            if isinstance(named.get(mixture), Mapping):
                named |= {f"{mixture}.{name}": share for name, share in named.pop(mixture).items()}
    else:
        named = dict(zip(_names_for(point, row, space), point, strict=True))
    record = {
        PARAMETER_PREFIX + name: named.pop(name) for name in space.parameters if name in named
    }
    record |= named | outcome
    if (given := record.pop(CONSTRAINTS, None)) is not None:
        pairs = given.items() if isinstance(given, Mapping) else enumerate(np.atleast_1d(given))
        record |= {f"{CONSTRAINT_PREFIX}{name}": g for name, g in pairs}
    return record


def _outcome(returned: Any, row: int, objectives: list[str]) -> dict[str, Any]:
    if not objectives:
        return dict(returned) if isinstance(returned, Mapping) else {VALUE: returned}
    try:
        return by_name(returned, objectives)
    except BadReturnError as error:
        raise InputError(f"initial, row {row}: {error}") from None


def _names_for(point: Any, row: int, space: Space) -> Iterable[str]:
    varying = dict.fromkeys(field.name for field, _ in space.fields if field.varies)
    for names in (space.parameters, varying):
        if _is_point(point) and len(point) == len(names):
            return names
    raise InputError(
        f"initial, row {row} = {brief(point)}: should be a point of {len(space.parameters)} "
        "parameters, or a (point, value) pair"
    )
