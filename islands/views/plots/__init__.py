"""The pictures of a run. None draws more than a few thousand marks, however long the run."""

from collections.abc import Callable

from matplotlib.figure import Figure

from islands.errors import InputError, unknown
from islands.views.diagnosis import Diagnosis
from islands.views.plots import course, landscape
from islands.views.result import Result

PLOTS: dict[str, Callable[[Diagnosis], Figure]] = {
    "convergence": course.convergence,
    "shares": course.shares,
    "migrations": course.migrations,
    "workers": course.workers,
    "optima": landscape.optima,
    "parameters": landscape.parameters,
    "failures": landscape.failures,
}


def plot(result: Result, kind: str) -> Figure:
    if kind not in PLOTS:
        raise InputError(unknown("plot", kind, PLOTS))
    if not result.nfev:
        raise InputError("there is nothing to plot: the run has no evaluations")
    return PLOTS[kind](Diagnosis(result))
