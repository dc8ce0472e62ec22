"""islands itself on the virtual clock: the defaults, and each variant that an ablation needs."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import islands
from experiments.benchmarks.harness import front_trace
from experiments.problems import Problem
from islands.algorithms import REGISTRY
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import QUIET, Trace, Trial


def run(problem: Problem, trial: Trial, **settings: Any) -> Trace:
    """One run, with the default settings apart from `settings`."""
    result = minimize(problem, trial, **settings)
    if problem.truth is not None:
        return Trace([trial.time], [result.nfev], [problem.truth(result.x)])
    if problem.front:
        rows = result.history[_counts(result)]
        return front_trace(problem.front, trial, rows["finished"], rows[problem.front.names])
    return Trace.of(*_evaluations(result))


def resumed(problem: Problem, trial: Trial) -> Trace:
    """Stopped halfway, losing what is in flight, and started warm from the history."""
    half = trial.time / 2
    first = minimize(problem, trial, time_limit=half)
    rest = {"budget": max(trial.budget - first.nfev, 1), "seed": trial.seed + 1}
    second = minimize(problem, trial, time_limit=half, initial=first.history, **rest)
    (early, early_values), (late, late_values) = _evaluations(first), _evaluations(second)
    return Trace.of([*early, *(half + late)], [*early_values, *late_values])


def minimize(problem: Problem, trial: Trial, **settings: Any) -> islands.Result:
    protocol: dict[str, Any] = {
        "objectives": problem.front and problem.front.names,
        "budget": trial.budget,
        "time_limit": trial.time,
        "target": problem.goal if problem.stop_at_goal else None,
        "workers": trial.workers,
        "seed": trial.seed,
        "noisy": problem.truth is not None,
        "backend": islands.Simulated(duration=trial.durations()),
    }
    return islands.minimize(problem.objective, problem.space, **QUIET | protocol | settings)


def _evaluations(result: islands.Result) -> tuple[Floats, Floats]:
    history = result.history
    return history["finished"].to_numpy(), np.where(_counts(result), history["value"], np.inf)


def _counts(result: islands.Result) -> Any:
    return (result.history["status"] == "ok") & result.history.get("feasible", True)


_PAPER = {name: settings.model_validate({"preset": "paper"}) for name, settings in REGISTRY.items()}

VARIANTS: dict[str, Callable[[Problem, Trial], Trace]] = {
    "islands": run,
    "resumed": resumed,
    "no-migration": partial(run, migration=False),
    "fixed-shares": partial(run, adaptive_shares=False),
    **{name: partial(run, algorithms=[name]) for name in REGISTRY},
    **{"+".join(two): partial(run, algorithms=two) for two in itertools.combinations(REGISTRY, 2)},
    "paper": partial(run, algorithms=list(_PAPER.values())),
    **{f"{name}-paper": partial(run, algorithms=[paper]) for name, paper in _PAPER.items()},
}
