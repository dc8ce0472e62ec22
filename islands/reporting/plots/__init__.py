"""The pictures of a run. None draws more than a few thousand marks, however long the run."""

from collections.abc import Callable

from matplotlib.figure import Figure

from islands.analysis.diagnosis import RunAnalysis
from islands.errors import InputError, unknown
from islands.reporting.plots import convergence, effects, fit, front, landscape
from islands.reporting.plots.canvas import Panel, figure_of

PLOTS: dict[str, Callable[[RunAnalysis], list[Panel]]] = {
    "convergence": convergence.convergence,
    "feasibility": convergence.feasibility,
    "importance": effects.importance,
    "slices": effects.slices,
    "interactions": effects.interactions,
    "parameters": landscape.parameters,
    "failures": landscape.failures,
    "optima": landscape.optima,
    "uncertainty": fit.uncertainty,
    "residuals": fit.residuals,
    "front": front.front,
    "along_front": front.along_front,
    "shares": convergence.shares,
    "migrations": convergence.migrations,
    "workers": convergence.workers,
}


def plot(run: RunAnalysis, kind: str) -> Figure:
    if kind not in PLOTS:
        raise InputError(unknown("plot", kind, PLOTS))
    if not run.result.nfev:
        raise InputError("there is nothing to plot: the run has no evaluations")
    if not (panels := PLOTS[kind](run)):
        raise InputError(f"there are no {kind} to plot: the evaluations show none")
    return figure_of(panels)
