"""Several objectives: their front, its hypervolume, and the parameters along it."""

import itertools
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from islands.algorithms.core.domain import Ints
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.formatting import number
from islands.analysis.front import Scale, hypervolume_curve
from islands.analysis.variables import Variable
from islands.errors import InputError
from islands.reporting.plots.canvas import Panel, dots, legend, star, text, thinned
from islands.reporting.plots.rulers import by_importance, jittered, ruler

MOST_DOTS, MOST_LINES, MOST_PAIRS = 2_000, 300, 3


def front(run: RunAnalysis) -> list[Panel]:
    """The pairs of objectives that conflict most; with more than two, also all side by side."""
    tickets, names = _front(run), run.log.objectives.names
    scaled = run.log.minimized(tickets)
    scaled = (scaled - scaled.mean(axis=0)) / (scaled.std(axis=0) + 1e-300)
    pairs = sorted(
        itertools.combinations(range(len(names)), 2), key=lambda p: scaled[:, p].prod(axis=1).sum()
    )
    panels = [
        Panel(f"{names[j]} against {names[i]}", partial(_pair, run, tickets, names[i], names[j]))
        for i, j in pairs[:MOST_PAIRS]
    ]
    together = Panel(
        "Each point of the front as a line",
        partial(_parallel, run, tickets),
        height=1 + 0.6 * len(names),
    )
    return [together] * (len(names) > 2) + panels


def hypervolume(run: RunAnalysis) -> list[Panel]:
    _front(run)
    evaluations, sizes, volumes = np.transpose(hypervolume_curve(run.log))

    def curve(axes: Axes, y: Ints, name: str) -> None:
        axes.plot(evaluations, y)
        axes.set_ylim(bottom=0)
        axes.set(xlabel="evaluations", ylabel=name, xlim=(0, None))

    return [
        Panel("The front's hypervolume", partial(curve, y=volumes, name="hypervolume")),
        Panel("The front's size", partial(curve, y=sizes, name="points on the front")),
    ]


def along_front(run: RunAnalysis) -> list[Panel]:
    tickets, log = _front(run), run.log
    x, columns = log.table["x"][tickets], log.values(tickets)

    def draw(variable: Variable, axes: Axes) -> None:
        name = run.trade_offs[variable.label].objective
        dots(axes, jittered(variable, x), columns[name], 10)
        star(axes, variable.ordinates(run.best_x)[0], run.result.fun[name])
        # The whole range, so that a parameter which hardly changes is seen not to.
        ends = variable.moved(log.space.encode(x[[0, 0]]), np.array([0.0, 1.0]))
        axes.plot(variable.ordinates(log.space.decode(ends)), columns[name][[0, 0]], " ")
        ruler(axes, variable)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.set_ylabel(text(name, 22, 1))

    shown = by_importance(run, [v for v in run.variables if v.label in run.trade_offs])
    return [Panel(variable.label, partial(draw, variable), small=True) for variable in shown]


def _front(run: RunAnalysis) -> Ints:
    if not (run.log.objectives and run.result.success):
        raise InputError("there is no front to plot: it needs `objectives` and a feasible point")
    return thinned(run.log.front(), MOST_DOTS)


def _pair(run: RunAnalysis, tickets: Ints, across: str, up: str, axes: Axes) -> None:
    log = run.log
    members, others = log.values(tickets), thinned(run.arrivals[~run.failed], MOST_DOTS)
    dots(axes, members[across], members[up], 16, label="front", zorder=3)
    star(axes, run.result.fun[across], run.result.fun[up], "balanced")
    axes.margins(0.15)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the others may lie far off
    seen, feasible = log.values(others), log.feasible(others)
    for rows, name, shade in ((feasible, "dominated", "0.7"), (~feasible, "infeasible", "#f3c0c0")):
        if rows.any():
            dots(axes, seen[across][rows], seen[up][rows], 7, shade, label=name)
    directions = log.header["objectives"]
    axes.set_xlabel(f"{text(across, 45)} ({directions[across]})")
    axes.set_ylabel(f"{text(up)} ({directions[up]})")
    legend(axes)


def _parallel(run: RunAnalysis, tickets: Ints, axes: Axes) -> None:
    log, rows = run.log, np.arange(len(run.log.signs))
    points = log.minimized(tickets)
    best, worst = points.min(axis=0), points.max(axis=0)
    scale = Scale(best, np.where(worst > best, worst - best, 1.0))
    shares = scale(thinned(points, MOST_LINES))
    lines = [np.column_stack([line, rows]) for line in shares]
    axes.add_collection(LineCollection(lines, array=shares[:, 0], linewidth=0.7, alpha=0.5))
    balanced = scale(log.minimized(np.array([run.result.ticket])))[0]
    axes.plot(balanced, rows, "o-", color="C3", linewidth=2, label="balanced")
    for row, sign in enumerate(log.signs.values()):
        axes.text(-0.03, row, number(sign * best[row], 4), ha="right", va="center")
        axes.text(1.03, row, number(sign * worst[row], 4), va="center")
    axes.set_yticks(rows, [text(name, 16) for name in log.signs])
    axes.set_xticks([0, 1], ["best", "worst on the front"])
    axes.set(xlim=(-0.3, 1.3), ylim=(len(rows) - 0.8, -0.2))
    legend(axes)
