"""Several objectives: their names and directions."""

from collections.abc import Iterable, Mapping
from typing import Any

SIGNS = {"minimize": 1.0, "maximize": -1.0}
# Beyond this nearly every point is non-dominated, and a front says little.
MAX_OBJECTIVES = 6
# An objective is a key of the return, and a column of the history and of `islands ask`.
TAKEN_NAMES = (
    *("constraints", "residuals", "id", "status", "island", "started", "finished"),
    *("feasible", "purpose", "worker", "traceback"),
)
TAKEN_PREFIXES = ("params.", "constraints.", "extras.")

Signs = Mapping[str, float]  # by objective, -1 where it is maximized; empty if there is only one


def read_objectives(given: Any) -> dict[str, str | None] | None:
    """Each name with its direction, or with None if it takes that of the call."""
    if given is None:
        return None
    if not isinstance(given, Iterable) or isinstance(given, str | set | frozenset):
        raise ValueError("should be a list of names, or a dict of name to 'minimize' or 'maximize'")
    names = list(given)
    if len(names) < 2:
        raise ValueError("should name two or more; for one, leave it out and return a number")
    if len(names) > MAX_OBJECTIVES:
        raise ValueError(
            f"should name at most {MAX_OBJECTIVES}, as with more nearly every point is on the "
            "front: combine some, or make them constraints"
        )
    for name in names:
        _check_name(name, names)
        if isinstance(given, Mapping) and given[name] not in tuple(SIGNS):
            raise ValueError(f"the direction of {name!r} should be 'minimize' or 'maximize'")
    return {str(name): given[name] if isinstance(given, Mapping) else None for name in names}


def signs_of(problem: Mapping[str, Any]) -> Signs:
    """From a problem as the journal describes it."""
    return {name: SIGNS[direction] for name, direction in problem.get("objectives", {}).items()}


def _check_name(name: Any, names: list[Any]) -> None:
    if not (isinstance(name, str) and name.isprintable() and name == name.strip() != ""):
        raise ValueError("each name should be a printable text, with no space at its ends")
    if name in SIGNS:
        raise ValueError(f"should give names, as in {{'mass': {name!r}, ...}}")
    if names.count(name) > 1:
        raise ValueError(f"{name!r} is named twice")
    if name.lower() in TAKEN_NAMES or name.lower().startswith(TAKEN_PREFIXES):
        raise ValueError(f"{name!r} has a meaning of its own in the history: choose another name")
