"""Numbers, times and points as people read them."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from islands.problem.arguments import flattened
from islands.problem.parameters import label

MOST_COORDINATES, MOST_NAMES = 8, 4


def number(value: float, digits: int = 8) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def value_text(fun: float | dict[str, float]) -> str:
    """A value, or several objectives."""
    if isinstance(fun, dict):
        return ", ".join(f"{name}={number(value, 6)}" for name, value in fun.items())
    return number(fun)


def front_text(size: int, hypervolume: float) -> str:
    return f"{size:,} on the front, hypervolume {number(hypervolume, 6)}"


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def named_values(x: Any) -> dict[str, Any]:
    """A point as plain data, under the names that the history has."""
    pairs = (
        flattened(x).items()
        if isinstance(x, dict)
        else ((f"x{i}", value) for i, value in enumerate(x))
    )
    return {name: label(value) for name, value in pairs}


def point(x: Any) -> str:
    values = list(named_values(x).items())
    shown = [f"{n}={v:.6g}" if isinstance(v, float) else f"{n}={v!r}" for n, v in values]
    return ", ".join(shown[:MOST_COORDINATES] + ["..."] * (len(shown) > MOST_COORDINATES))


def plus_minus(stderr: float | None) -> str:
    return "" if stderr is None else f" +- {stderr:.2g}"


def dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with keys such as "migration.topology"."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def listed(words: Iterable[str]) -> str:
    names = list(words)
    if len(names) > MOST_NAMES + 1:
        names[MOST_NAMES:] = [f"{len(names) - MOST_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
