"""A comparison's convergence bands."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from islands.algorithms.core.domain import Floats
from islands.cli.compare.ranking import Group
from islands.reporting.plots.canvas import canvas, colour, text

COLUMNS = 2
MOMENTS = 100
LOG_SPAN = 3  # runs whose lengths differ more get a logarithmic time axis


def moments(group: Group, setup: str) -> Floats:
    """Up to the end of its longest run, and close enough on a logarithmic axis too."""
    shares = np.union1d(np.linspace(0, 1, MOMENTS + 1), np.geomspace(1e-4, 1, MOMENTS))
    return shares * group.length(setup)


def chart(groups: list[Group]) -> Figure:
    rows = math.ceil(len(groups) / COLUMNS)
    figure, grid = canvas(1.0 + 3.4 * rows, rows, min(len(groups), COLUMNS))
    for axes in grid[len(groups) :]:
        axes.remove()
    for group, axes in zip(groups, grid, strict=False):
        _draw(group, axes)
    labels = [text(setup, 60) for setup in groups[0].samples]
    columns = max(1, 100 // (8 + max(map(len, labels))))
    figure.legend(grid[0].lines, labels, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def _draw(group: Group, axes: Axes) -> None:
    """But for scores, it is the gap to the best run: values differ too little to be seen."""
    finals = np.array([run.losses[-1] for runs in group.samples.values() for run in runs])
    best = min(finals[np.isfinite(finals)], default=0.0)
    for index, setup in enumerate(group.samples):
        times = moments(group, setup)
        band = group.band(setup, times)
        low, average, high = group.shown(band) if group.scored else band - best
        axes.fill_between(times, low, high, color=colour(index), alpha=0.12, linewidth=0)
        dashes = "o-" if index < 10 else "s--"
        axes.plot(times, average, dashes, color=colour(index), markevery=[-1], clip_on=False)
    label = "score"
    if not group.scored:
        least_gap = max(min(group.typical.values()) - best, group.tolerance)
        linear = 10 ** math.floor(math.log10(least_gap)) if least_gap < math.inf else 1.0
        axes.set_yscale("symlog", linthresh=linear)
        axes.set_ylim(bottom=min(axes.dataLim.y0, 0.0) - linear / 4)
        label = f"gap to the best {group.measure}, {group.shown(best):.6g}"
    lengths = [group.length(setup) for setup in group.samples]
    if max(lengths) > LOG_SPAN * min(lengths) > 0 and group.goal < math.inf:
        axes.set_xscale("log")
    title = text(group.name, 60)
    if missing := [text(setup) for setup, loss in group.typical.items() if loss == math.inf]:
        title += f"\nno feasible point in most runs: {', '.join(missing)}"
    axes.set_title(title, wrap=True)
    axes.set(xlabel="seconds", ylabel=f"{label}\n({group.average} and quartiles)")
