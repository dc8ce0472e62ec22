"""How each parameter changes along a front."""

from dataclasses import dataclass

import numpy as np

from islands.analysis.model import some_of
from islands.analysis.variables import Variables
from islands.journal.log import RunLog

STEADY = 0.1  # of its range, between its 10th and 90th percentile on the front
FOLLOWS = 0.6  # a rank correlation


@dataclass(frozen=True)
class TradeOff:
    objective: str  # the one that the parameter follows most closely
    course: str | None  # "rises with mass", say; None if it has no clear one


def trade_offs(log: RunLog, variables: Variables) -> dict[str, TradeOff]:
    """By label, for the parameters that some point of the front has."""
    import pandas as pd

    front = some_of(log.front())
    x, objectives = log.table["x"][front], pd.DataFrame(log.values(front))
    points, found = log.space.encode(x), {}
    for variable in variables:
        if not (active := variable.field.active(x)).any():
            continue
        table = objectives[active].copy()
        table.insert(0, "", positions := variable.positions(points[active]), allow_duplicates=True)
        correlations = np.nan_to_num(table.corr("spearman").to_numpy()[0, 1:])
        column = int(np.abs(correlations).round(2).argmax())
        objective = objectives.columns[column]
        course: str | None = f"{'rises' if correlations[column] > 0 else 'falls'} with {objective}"
        if np.ptp(np.quantile(positions, [0.1, 0.9])) < (1e-9 if variable.discrete else STEADY):
            course = "hardly changes"
        elif variable.categorical or abs(correlations[column]) < FOLLOWS:
            course = None
        found[variable.label] = TradeOff(objective, course)
    return found
