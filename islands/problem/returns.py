"""Reads what an objective returns."""

import math
import os
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from islands.errors import brief
from islands.problem.objectives import Signs
from islands.problem.outcomes import BadReturnError, Detail, Parsed, Status, storable
from islands.problem.residuals import read_residuals

# Taken for further outputs, these would let an infeasible point pass for the answer.
MISSPELT_CONSTRAINTS = {"constraint", "constraints", "contraints", "constrains", "cons"}
MAX_TEXT_CHARACTERS = 1_000
FOR_SEVERAL = "To optimize several numbers, name them in objectives"
ONE_NUMBER = (
    f"it should return one number, or a dict with a 'value' or with 'residuals'. {FOR_SEVERAL}"
)


class BadShapeError(BadReturnError):
    pass


def parse_return(returned: Any, sign: float, signs: Signs) -> Parsed:
    """The value, status and detail of one evaluation. `sign` is -1 when maximizing."""
    if signs:
        return _parse_several(returned, signs)
    if isinstance(returned, float) and math.isfinite(returned):
        return float(returned), Status.OK, None
    if not isinstance(returned, Mapping):
        returned = {"value": returned}
    detail = _extras(returned, own=["value" if "value" in returned else "residuals"])
    constraints = _keep_constraints(returned, detail)
    value = _number(returned.get("value"))
    if "value" not in returned and "residuals" in returned:
        value = _sum_of_squares(returned["residuals"], sign, detail)
    elif "residuals" in returned:
        _keep_residuals(returned["residuals"], value, detail)
    if any(g > 0 for g in constraints):  # infeasible, whatever else is missing
        if "residuals" in returned:
            detail.pop("error", None)
        return value, Status.OK, detail
    if not returned.keys() & {"value", "residuals"}:
        raise BadReturnError(
            f"the objective returned {brief(returned)}, which has no 'value' and no 'residuals'. "
            + FOR_SEVERAL
        )
    known = sign * value < math.inf and not any(map(math.isnan, constraints))
    return value, Status.OK if known else Status.NAN, detail


def split_rows(returned: Any, count: int) -> list[Any]:
    """A vectorized objective's return, as if each of its `count` points had been given alone."""
    if isinstance(returned, Mapping) or hasattr(returned, "columns"):
        columns = {name: split_rows(column, count) for name, column in returned.items()}
        return [{name: column[row] for name, column in columns.items()} for row in range(count)]
    if _is_no_result(returned):
        return [returned] * count
    rows = list(returned) if np.iterable(returned) else [returned]
    if len(rows) != count:
        raise BadShapeError(
            f"the vectorized objective returned {brief(returned)} for {count} points; it should "
            "return one row for each. Points are rows here, and not columns as in SciPy"
        )
    return rows


def by_name(returned: Any, names: Collection[str]) -> dict[Any, Any]:
    """Several objectives as a dict. Whatever has their names is not read by its order."""
    if hasattr(returned, "_asdict") and set(names) <= set(returned._fields):
        return returned._asdict()
    is_table = isinstance(returned, Mapping) or hasattr(returned, "columns")
    if is_table or (hasattr(returned, "keys") and set(names) & {*returned.keys()}):
        named = dict(returned)
        if "value" in named and not named.keys() & set(names):  # a sequence, with constraints
            named |= by_name(named.pop("value"), names)
        return named
    if _is_no_result(returned):
        return dict.fromkeys(names)
    in_order = np.iterable(returned) and not isinstance(returned, str | bytes | Set)
    if not in_order or len(entries := list(returned)) != len(names):
        raise BadReturnError(
            f"the objective returned {brief(returned)}; it should return {len(names)} numbers "
            f"in the order {list(names)}, or a dict with those keys"
        )
    return dict(zip(names, entries, strict=True))


def _parse_several(given: Any, signs: Signs) -> Parsed:
    """The value is the first objective."""
    returned = by_name(given, signs)
    detail = _extras(returned, own=signs)
    constraints = _keep_constraints(returned, detail)
    if np.iterable(returned.get("residuals")) and "residuals" not in detail.get("texts", {}):
        raise BadReturnError(
            "the objective returned residuals, which guide the search for one value: "
            "with several objectives, return their sum of squares as one of them"
        )
    advice = "each objective should be one number. Constraints go in a dict, under 'constraints'"
    detail["objectives"] = numbers = {name: _number(returned.get(name), advice) for name in signs}
    value = next(iter(numbers.values()))
    if any(g > 0 for g in constraints):
        return value, Status.OK, detail
    if missing := [name for name in signs if name not in returned]:
        raise BadReturnError(f"the objective returned {brief(given)}, which has no {missing[0]!r}")
    # A front has no extent, and so no scale, with a point at infinity.
    known = all(map(math.isfinite, numbers.values())) and not any(map(math.isnan, constraints))
    return value, Status.OK if known else Status.NAN, detail


def _is_no_result(returned: Any) -> bool:
    return returned is None or (
        isinstance(returned, float | np.floating) and not math.isfinite(returned)
    )


def _keep_constraints(returned: Mapping[Any, Any], detail: Detail) -> list[float]:
    if (given := returned.get("constraints", ())) is None:
        detail["error"] = "The constraints were None. If there are none, leave that key out."
        return [math.nan]
    if parsed := _constraints(given):
        detail["constraints"] = parsed
    return list(parsed.values()) if isinstance(parsed, dict) else parsed


def _sum_of_squares(given: Any, sign: float, detail: Detail) -> float:
    if sign < 0:
        raise BadReturnError(
            "the objective returned residuals alone, whose sum of squares is to be minimized: "
            "call minimize, or return a 'value' to maximize beside them"
        )
    try:
        residuals = read_residuals(given)
    except ValueError as error:
        detail["error"] = f"ValueError: {error}"
        return math.nan
    detail["residuals"], detail["summed"] = residuals, True
    with np.errstate(over="ignore"):
        return float(np.square(residuals).sum())


def _keep_residuals(given: Any, value: float, detail: Detail) -> None:
    """Beside a value, one number or text is a further output, and faults fail no evaluation."""
    if "residuals" in detail.get("extras", {}) | detail.get("texts", {}):
        return
    try:
        detail["residuals"] = read_residuals(given)
    except (BadReturnError, ValueError) as error:
        if math.isfinite(value):
            detail.setdefault("texts", {})["residuals"] = storable(str(error))
        else:
            detail["error"] = storable(f"ValueError: {error}")


def _number(returned: Any, advice: str = ONE_NUMBER) -> float:
    if returned is None or returned is np.ma.masked:
        return math.nan
    try:
        number = np.asarray(returned).item() if np.ndim(returned) else returned
        if not (isinstance(number, str | bytes) or np.iscomplexobj(number)):
            return float(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadReturnError(
        f"the objective returned {brief(returned)} ({type(returned).__name__}); {advice}"
    )


def _constraints(given: Any) -> list[float] | dict[str, float]:
    def number(g: Any) -> float:
        if isinstance(g, bool | np.bool_):  # True could mean met or violated
            raise BadReturnError
        return _number(g)

    try:
        if isinstance(given, Mapping):
            return {storable(str(name)): number(g) for name, g in given.items()}
        return [number(g) for g in (given if np.iterable(given) else [given])]
    except BadReturnError:
        raise BadReturnError(
            f"the objective returned the constraints {brief(given)}; "
            "they should be numbers, each met at <= 0"
        ) from None


def _extras(returned: Mapping[Any, Any], own: Collection[str]) -> Detail:
    detail: Detail = {}
    for key, extra in returned.items():
        if key in own or key == "constraints":
            continue
        if (name := storable(str(key))).lower() in MISSPELT_CONSTRAINTS:
            raise BadReturnError(f"the objective returned the key {key!r}: write 'constraints'")
        if isinstance(extra, str | os.PathLike):
            detail.setdefault("texts", {})[name] = storable(str(extra)[:MAX_TEXT_CHARACTERS])
        else:
            try:
                number = _number(extra)
                detail.setdefault("extras", {})[name] = number
            except BadReturnError:
                if key != "residuals":
                    detail.setdefault("dropped", []).append(name)
    return detail
