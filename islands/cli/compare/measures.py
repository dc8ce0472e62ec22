"""Puts the runs of a group on one measure: value, hypervolume or score."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from islands.algorithms.core.domain import Floats
from islands.analysis.front import Scale
from islands.cli.compare.builtin import is_builtin, load_builtin
from islands.cli.compare.design import Run
from islands.cli.compare.ranking import Group, Sample
from islands.cli.compare.runner import RunOutcome
from islands.errors import InputError

TOGETHER = "Together"
# For value: shares of what is still to gain after the first tenth of a run, and at its start.
EARLY_PART, EARLY_SHARE, START_SHARE = 0.1, 1e-6, 1e-8
ROUNDING = 1e-12
TOLERANCES = {"hypervolume": 1e-4, "score": 1e-9}

Members = list[tuple[Run, RunOutcome]]


def check_groups(runs: list[Run]) -> None:
    members: dict[str, set[str]] = {}
    for run in runs:
        members.setdefault(run.group, set()).add(run.problem)
    for group, names in members.items():
        if len(names) > 1 and not all(map(is_builtin, names)):
            raise InputError(
                f"group {group!r}: only built-in problems can share a group, "
                "as a score needs the best value to be known"
            )


def make_groups(runs: list[Run], outcomes: list[RunOutcome]) -> list[Group]:
    members: dict[str, Members] = {}
    for run, outcome in zip(runs, outcomes, strict=True):
        members.setdefault(run.group, []).append((run, outcome))
    return [_group(name, own) for name, own in members.items()]


def together(groups: list[Group]) -> Group | None:
    """Scores, weighted so that their mean is that of the groups' means."""
    if len(groups) < 2 or not all(group.scored for group in groups):
        return None
    size = np.mean([group.size for group in groups])
    samples = {
        setup: [
            replace(run, losses=run.losses * size / group.size)
            for group in groups
            for run in group.samples[setup]
        ]
        for setup in groups[0].samples
    }
    return Group(TOGETHER, "score", -1.0, samples, max(group.tolerance for group in groups))


def _group(name: str, members: Members) -> Group:
    first, outcomes = members[0][0], [outcome for _, outcome in members]
    loss: Callable[[Run, RunOutcome], ArrayLike]
    if len({run.problem for run, _ in members}) > 1:
        measure, sign, loss = "score", -1.0, _negated_score
    elif outcomes[0].fronts is not None:
        measure, sign, loss = "hypervolume", -1.0, _negated_hypervolume(outcomes)
    else:
        measure, sign, loss = "value", outcomes[0].sign, lambda _, outcome: outcome.trace.values
    samples: dict[str, list[Sample]] = {}
    for run, outcome in members:
        losses = np.append(0.0 if measure == "score" else np.inf, loss(run, outcome))
        times = np.array(outcome.trace.times)
        sample = Sample(times, losses, outcome.seconds, feasible=len(times) > 0)
        samples.setdefault(run.setup, []).append(sample)
    tolerance = first.tie or TOLERANCES.get(measure) or _value_tolerance(outcomes)
    return Group(name, measure, sign, samples, tolerance)


def _negated_score(run: Run, outcome: RunOutcome) -> Floats:
    return -_problem(run.problem).score(outcome.trace.values)


def _negated_hypervolume(outcomes: list[RunOutcome]) -> Callable[[Run, RunOutcome], list[float]]:
    """On the scale of the front of all runs together."""
    pooled = [point for outcome in outcomes if outcome.fronts for point in outcome.fronts[-1]]
    if not pooled:
        return lambda *_: []
    scale = Scale.around(np.array(pooled))
    return lambda _, outcome: [-scale.hypervolume(np.array(f)) for f in outcome.fronts or ()]


def _value_tolerance(outcomes: list[RunOutcome]) -> float:
    """It follows the objective's unit, and only round-off depends on an added constant."""
    values = []
    for outcome in outcomes:
        if trace := np.nan_to_num(outcome.trace.values).tolist():
            early = np.searchsorted(outcome.trace.evaluations, EARLY_PART * outcome.evaluations)
            # Each is a gain on what came before, so it is no penalty for a bad point.
            values.append(np.take(trace, [1, max(int(early), 1), len(trace)], mode="clip"))
    starts, earlies, finals = np.transpose(values or [np.zeros(3)])
    best, early = finals.min(), np.quantile(earlies, 0.75, method="higher")
    gains = START_SHARE * (starts.min() - best), EARLY_SHARE * (early - best)
    return float(max(*gains, ROUNDING * abs(best))) or ROUNDING


_problem = functools.cache(load_builtin)
