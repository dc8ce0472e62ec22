"""`minimize` and `maximize`. Their settings are written out for editors and type checkers."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from islands.analysis.progress import Progress
from islands.driver.run import run
from islands.result import Result
from islands.settings import AlgorithmLike, Settings
from islands.settings.migration import Migration
from islands.settings.simulated import Simulated
from islands.validation import checked, explaining_keywords


@explaining_keywords
def minimize(
    objective: Callable[[Any], Any],
    space: Any,
    *,
    objectives: Sequence[str] | Mapping[str, str] | None = None,
    budget: int | None = None,
    time_limit: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    require: Callable[[Any], Any] | None = None,
    workers: int | None = None,
    resources: Mapping[str, float] | None = None,
    timeout: float | None = None,
    algorithms: AlgorithmLike | Sequence[AlgorithmLike] = ("bso", "spo", "milsca"),
    migration: Migration | Mapping[str, Any] | bool = True,
    adaptive_shares: bool = True,
    find: Literal["best", "all"] = "best",
    tolerance: float = 0.0,
    noisy: bool = False,
    vectorized: bool = False,
    initial: Any = None,
    seed: int | None = None,
    reproducible: bool = False,
    backend: Literal["ray", "inline"] | Simulated = "ray",
    address: str | None = None,
    run_dir: str | os.PathLike[str] | Literal[False] | None = None,
    accept_changes: bool = False,
    tracking: str | bool | None = None,
    experiment: str | None = None,
    progress: bool = True,
    callback: Callable[[Progress], Any] | None = None,
) -> Result:
    """Search `space` for the point where `objective` is least, on many workers at once.

    >>> result = islands.minimize(loss, [(-5, 5)] * 10, budget=2000)  # doctest: +SKIP

    `space` is a list of (low, high) pairs, and the objective gets an array; or a dict of name to
    (low, high), `Float`, `Int`, `Choice`, `Mixture` or a constant, and it gets a dict. It returns
    a number, or {"value": v, "constraints": [g1, ...]} with each g met at <= 0. With `objectives`,
    such as ["mass", "sag"], it returns a number for each, and `result.front` has the trade-offs.

    Give `budget` (evaluations) or `time_limit` (seconds). `workers` evaluations run at once, each
    for at most `timeout` seconds. Naming a `run_dir` that holds a run resumes it. docs/python.md
    describes every setting.
    """
    return _run("minimize", **locals())


@explaining_keywords
def maximize(
    objective: Callable[[Any], Any],
    space: Any,
    *,
    objectives: Sequence[str] | Mapping[str, str] | None = None,
    budget: int | None = None,
    time_limit: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    require: Callable[[Any], Any] | None = None,
    workers: int | None = None,
    resources: Mapping[str, float] | None = None,
    timeout: float | None = None,
    algorithms: AlgorithmLike | Sequence[AlgorithmLike] = ("bso", "spo", "milsca"),
    migration: Migration | Mapping[str, Any] | bool = True,
    adaptive_shares: bool = True,
    find: Literal["best", "all"] = "best",
    tolerance: float = 0.0,
    noisy: bool = False,
    vectorized: bool = False,
    initial: Any = None,
    seed: int | None = None,
    reproducible: bool = False,
    backend: Literal["ray", "inline"] | Simulated = "ray",
    address: str | None = None,
    run_dir: str | os.PathLike[str] | Literal[False] | None = None,
    accept_changes: bool = False,
    tracking: str | bool | None = None,
    experiment: str | None = None,
    progress: bool = True,
    callback: Callable[[Progress], Any] | None = None,
) -> Result:
    """Like `minimize`, for the greatest value. Values keep the objective's sign everywhere."""
    return _run("maximize", **locals())


def _run(
    direction: Literal["minimize", "maximize"], objective: Any, space: Any, **settings: Any
) -> Result:
    return run(objective, space, direction, checked(Settings, settings))
