"""A parameter as an axis of a plot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from islands.algorithms.core.domain import Floats
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.variables import Variable
from islands.problem.parameters import Choice, Int, label
from islands.reporting.plots.canvas import log_scale, text, thinned

MOST_PANELS = 60
MOST_LABELS = 8


def by_importance(run: RunAnalysis, variables: list[Variable]) -> list[Variable]:
    """As many as there is room for, those that matter most first."""
    shares = np.nan_to_num([run.importance[variable.name] for variable in variables])
    return [variables[place] for place in np.argsort(-shares, kind="stable")[:MOST_PANELS]]


def ruler(axes: Axes, variable: Variable, direction: str = "x", span: float = np.inf) -> None:
    """For its `ordinates`, of which the largest shown is `span` times the least."""
    axis, parameter = axes.xaxis if direction == "x" else axes.yaxis, variable.parameter
    if isinstance(parameter, Choice):
        places, choices = thinned(np.arange(len(variable.order)), MOST_LABELS), [*parameter.choices]
        width = max(36 // len(places), 6) if direction == "x" else 14
        names = [text(label(choices[index]), width, 2) for index in variable.order[places]]
        axis.set_ticks(places, names, fontsize="small")
    elif parameter.log and min(span, parameter.high / parameter.low) >= 100:
        log_scale(axes, direction)
    else:
        axis.set_major_locator(MaxNLocator(3, integer=isinstance(parameter, Int), min_n_ticks=1))


def jittered(variable: Variable, x: Floats) -> Floats:
    """Ordinates. The dots of one category or integer would hide each other."""
    ordinates = variable.ordinates(x)
    if not variable.discrete:
        return ordinates
    step = getattr(variable.parameter, "step", None) or 1
    return ordinates + step * np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
