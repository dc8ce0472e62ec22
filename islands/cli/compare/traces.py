"""How good a run's answer was at each moment."""

import math

import numpy as np

from islands.algorithms.core.domain import Floats
from islands.analysis.answer import best_answer, estimate
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.front import curve_steps
from islands.cli.compare.builtin import Problem
from islands.cli.compare.trial import Trace
from islands.result import Result

Fronts = list[list[list[float]]]  # each has a row of minimized objectives for each point


def traced(
    result: Result, finished: Floats, builtin: Problem | None
) -> tuple[Trace, Fronts | None]:
    """`finished` has the evaluations' times, in order. Given points count from the start."""
    log, analysis = result.log, RunAnalysis(result)
    given = np.setdiff1d(log.recorded(), analysis.arrivals)
    steps = curve_steps(result.nfev)
    if log.objectives:
        fronts = {step: log.minimized(log.front(len(given) + step)).tolist() for step in steps}
        steps = [step for step in steps if fronts[step]]
        times = [float(finished[step - 1]) for step in steps]
        known = builtin and builtin.front
        missing = [1 - known.share(np.array(fronts[step])) for step in steps] if known else []
        return Trace(times, steps, missing), [fronts[step] for step in steps]
    if not log.noisy:
        start = log.sign * log.table["value"][given[log.feasible(given)]].astype(float)
        return Trace.of(finished, np.minimum(analysis.costs, start.min(initial=math.inf))), None
    # The luckiest draw so far says nothing.
    answers = {s: estimate(log, np.append(given, analysis.arrivals[:s])) for s in steps[:-1]}
    answers[result.nfev] = best_answer(log)
    truth, points = builtin and builtin.truth, log.table["x"]
    costs = {
        step: truth(log.space.arguments.one(points[at.ticket])) if truth else log.sign * at.value
        for step, at in answers.items()
        if at.feasible and result.success
    }
    return Trace([float(finished[step - 1]) for step in costs], [*costs], [*costs.values()]), None
