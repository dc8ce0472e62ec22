"""What the run saw of the objective: its optima, its values, and where it fails."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from islands.algorithms.core.domain import Floats
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.failures import best_cuts
from islands.analysis.formatting import number
from islands.analysis.variables import Variable
from islands.problem.parameters import Choice
from islands.reporting.plots.canvas import (
    Panel,
    Style,
    dots,
    legend,
    scale_values,
    star,
    text,
    thinned,
)
from islands.reporting.plots.rulers import MOST_PANELS, by_importance, jittered, ruler

MOST_DOTS = 2_000
MOST_LINES, MOST_NAMED = 30, 6
FAILURE_BINS = 8


def optima(run: RunAnalysis) -> list[Panel]:
    x, found = run.log.table["x"][list(run.result.optimum_tickets)], run.result.optima
    shown = by_importance(run, run.variables)

    def plane(axes: Axes) -> None:
        seen = run.log.table["x"][thinned(run.arrivals, MOST_DOTS)]
        dots(axes, shown[0].ordinates(seen), shown[1].ordinates(seen), 5, "0.75")
        values = [optimum.fun for optimum in found]
        marks = dots(axes, shown[0].ordinates(x), shown[1].ordinates(x), 70, values)
        axes.figure.colorbar(marks, ax=axes, label="value of the optimum")
        ruler(axes, shown[0])
        ruler(axes, shown[1], "y")
        axes.set(xlabel=text(shown[0].label, 45), ylabel=text(shown[1].label, 34))

    def profiles(axes: Axes) -> None:
        points, rows = run.log.space.encode(x[:MOST_LINES]), np.arange(len(shown))
        for rank, positions in enumerate(np.transpose([v.positions(points) for v in shown])):
            named = rank < MOST_NAMED
            name = f"{rank + 1}: {number(found[rank].fun, 6)}" if named else None
            style: Style = {
                "color": f"C{rank}" if named else "0.8",
                "zorder": 3 - rank / MOST_LINES,
            }
            axes.plot(positions, rows, "o-", markersize=4, label=name, **style)
        axes.set_yticks(rows, [text(variable.label, 30, 1) for variable in shown])
        axes.set_xticks([0, 1], ["low", "high"])
        axes.set(xlim=(-0.05, 1.05), ylim=(len(shown) - 0.5, -0.5))
        legend(axes, 2)

    draw = plane if len(shown) == 2 else profiles
    return [Panel("Where the optima lie", draw, height=1 + 0.17 * len(shown))]


def parameters(run: RunAnalysis) -> list[Panel]:
    return [against_parameter(run, variable) for variable in by_importance(run, run.variables)]


def against_parameter(run: RunAnalysis, variable: Variable) -> Panel:
    """The values, or of several objectives the first. Those off the scale sit on its edge."""
    log, at = run.log, run.best_x

    def draw(axes: Axes) -> None:
        places = thinned(np.flatnonzero(~run.failed), MOST_DOTS)
        tickets, feasible = run.arrivals[places], np.isfinite(run.costs[places])
        (name, values), *_ = log.values(tickets).items()
        fun = run.result.fun[name] if log.signs else run.result.fun
        shown = np.append(values[feasible] if feasible.any() else values, fun)
        scale_values(axes, shown, log.signs.get(name, log.sign))
        x, y = jittered(variable, log.table["x"][tickets]), values.clip(*axes.get_ylim())
        dots(axes, x[~feasible], y[~feasible], 6, "0.75", label="infeasible", clip_on=False)
        dots(axes, x[feasible], y[feasible], 7, alpha=0.45, label="feasible", clip_on=False)
        if variable.field.active(at).any():
            star(axes, variable.ordinates(at)[0], fun)
            if side := run.on_bounds.get(variable.name):
                axes.set_title(f"best on the {side} bound", color="C3", fontsize="medium", pad=3)
        ruler(axes, variable)
        if axes.get_yscale() == "linear":
            axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.set_ylabel(text(name, 22, 1))

    return Panel(variable.label, draw, small=True)


def failures(run: RunAnalysis) -> list[Panel]:
    """First the parameters that tell most about them."""
    x = run.log.table["x"][run.arrivals]
    telling = [cut.variable for cut in best_cuts(run.variables, x, run.failed)]
    shown = list(dict.fromkeys([*telling, *run.variables]))[:MOST_PANELS]
    return [Panel(v.label, partial(_failure_rates, run, v, x), small=True) for v in shown]


def _failure_rates(run: RunAnalysis, variable: Variable, x: Floats, axes: Axes) -> None:
    ordinates, edges = variable.ordinates(x), _bins(variable)
    tried, failed = (np.histogram(part, edges)[0] for part in (ordinates, ordinates[run.failed]))
    ruler(axes, variable)
    logarithmic = axes.get_xscale() == "log"
    middles = np.sqrt(edges[:-1] * edges[1:]) if logarithmic else edges[:-1] / 2 + edges[1:] / 2
    seen, widths = tried > 0, np.diff(edges)
    bars = partial(axes.bar, align="edge", edgecolor="white")
    bars(edges[:-1][seen], failed[seen] / tried[seen], widths[seen], color="#e88")
    bars(edges[:-1][~seen], 1, widths[~seen], color="0.88", hatch="//")
    for middle, bad, count in zip(middles, failed, tried, strict=True):
        words = f"{bad:,} of {count:,}" if count else "not tried"
        axes.text(middle, 0.04, words, rotation=90, ha="center", va="bottom", fontsize="small")
    axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], xlim=edges[[0, -1]], ylabel="failed")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _bins(variable: Variable) -> Floats:
    """Edges that never part the values of one level."""
    span, cells = variable.parameter, variable.discrete
    if isinstance(span, Choice):
        return thinned(np.arange(len(span.choices) + 1), 2 * FAILURE_BINS) - 0.5
    if not cells:
        return (np.geomspace if span.log else np.linspace)(span.low, span.high, FAILURE_BINS + 1)
    count = cells.size if cells.size <= 1.5 * FAILURE_BINS else FAILURE_BINS
    if span.log:
        return np.unique(np.geomspace(span.low, span.high + 1, count + 1).round()) - 0.5
    return span.low + (span.step or 1) * (np.linspace(0, cells.size, count + 1).round() - 0.5)
