"""The evaluations of a run as a table."""

from typing import TYPE_CHECKING, Any

import numpy as np

from islands.algorithms.core.domain import Ints
from islands.journal.log import NAMES, RunLog
from islands.problem.outcomes import Status
from islands.problem.parameters import Choice, label

if TYPE_CHECKING:
    import pandas as pd

ERROR_COLUMNS = ("error", "traceback")


def history_tickets(log: RunLog) -> Ints:
    """A front is part of the history, so with several objectives that has the given points too."""
    return log.recorded() if log.objectives else log.evaluated()


def history(log: RunLog) -> "pd.DataFrame":
    """One row for each evaluation, in the order in which the points were proposed."""
    import pandas as pd

    tickets, table = history_tickets(log), log.table

    def named(codes: Any, names: list[str]) -> Any:
        return np.array(names, dtype=object)[codes]

    columns: dict[str, Any] = {
        **log.values(tickets),
        "status": named(table["status"][tickets], NAMES["status"]),
        "island": named(table["island"][tickets], log.island_names),
        "started": table["started"][tickets],
        "finished": table["finished"][tickets],
    }
    free = log.space.arguments.columns(table["x"][tickets])
    for name, parameter in log.space.parameters.items():
        column = free[name] if name in free else label(getattr(parameter, "value", None))
        if isinstance(parameter, Choice) and any(choice is None for choice in parameter.choices):
            column = pd.Series(column, dtype=object)  # pandas would make the choice None a NaN
        columns[f"params.{name}"] = column
    if log.constraints:
        constraints = zip(log.constraints.names, log.constraints[tickets].T, strict=True)
        worked = table["status"][tickets] == Status.OK
        columns |= {f"constraints.{n}": np.where(worked, g, np.nan) for n, g in constraints}
        columns["feasible"] = log.feasible(tickets)
    columns["purpose"] = named(table["purpose"][tickets], NAMES["purpose"])
    columns["worker"] = table["worker"][tickets]
    own, notes = (
        {*columns, *ERROR_COLUMNS},
        {name: np.full(len(tickets), None) for name in ERROR_COLUMNS},
    )
    listed = np.intersect1d(tickets, list(log.details)).astype(int).tolist()
    for row, ticket in zip(np.searchsorted(tickets, listed).tolist(), listed, strict=True):
        detail = log.details[ticket]
        for name, extra in (detail.get("extras", {}) | detail.get("texts", {})).items():
            key = f"extras.{name}" if name in own else name
            if key not in columns:
                columns[key] = np.full(len(tickets), np.nan)
            if isinstance(extra, str) and columns[key].dtype != object:
                columns[key] = columns[key].astype(object)
            columns[key][row] = extra
        for name, column in notes.items():
            column[row] = detail.get(name)
    notes = {f"extras.{name}" if name in log.signs else name: c for name, c in notes.items()}
    return pd.DataFrame(columns | notes, copy=False)
