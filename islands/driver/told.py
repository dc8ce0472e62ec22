"""Checks the results that a `Study` is told against its journal."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from islands.errors import InputError, brief
from islands.journal.log import Purpose, RunLog
from islands.problem.outcomes import BadReturnError, Parsed, Status
from islands.problem.residuals import LengthCheck
from islands.problem.returns import parse_return


def new_outcomes(log: RunLog, results: list[tuple[int, Any]]) -> dict[int, Parsed]:
    """Those that are not recorded yet. Refuses what contradicts the journal, or itself."""
    new: dict[int, Parsed] = {}
    check = LengthCheck(log.residual_count)
    for id, returned in results:
        if not _is_trial(log, id):
            raise InputError(f"there is no trial with the id {brief(id)}")
        try:
            outcome = check(parse_return(returned, log.sign, log.signs))
        except BadReturnError as error:
            raise InputError(f"trial {id}: {error}") from None
        if id in log.pending:
            before = new.setdefault(int(id), outcome)
        else:
            before = log.table["value"][id].item(), log.table["status"][id], log.detail(id)
        if (old := _show(log, before)) != (now := _show(log, outcome)):
            raise InputError(f"trial {id} has been told {old}, and cannot be told {now}")
        one, other = ((detail or {}).get("residuals", ()) for _, _, detail in (before, outcome))
        if len(one) and len(other) and not np.array_equal(one, other):
            raise InputError(f"trial {id} has been told other residuals")
    return new


def _is_trial(log: RunLog, id: Any) -> bool:
    if isinstance(id, bool) or not (isinstance(id, Integral) and 0 <= int(id) < log.tickets):
        return False
    row = log.table[int(id)]
    return row["purpose"] != Purpose.GIVEN and (
        row["status"] != Status.PENDING or id in log.pending
    )


def _show(log: RunLog, outcome: Parsed) -> str:
    """Two results count as the same if this text is."""
    value, status, detail = outcome
    if status != Status.OK:
        return "a failure"
    constraints = [g + 0.0 for g in log.constraints.align((detail or {}).get("constraints", []))]
    while constraints and math.isnan(constraints[-1]):
        constraints.pop()
    objectives = {name: f + 0.0 for name, f in (detail or {}).get("objectives", {}).items()}
    return repr(objectives or value + 0.0) + (
        f" with the constraints {constraints}" if constraints else ""
    )
