"""What the models say of the parameters: their importance, slices and interactions."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator, PercentFormatter

from islands.algorithms.core.domain import Floats
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.importance import Pair
from islands.analysis.ranges import DEVIATIONS, UNKNOWN, Ranges
from islands.analysis.variables import Variable
from islands.errors import InputError
from islands.reporting.plots.canvas import Panel, Style, colour, star, text
from islands.reporting.plots.landscape import against_parameter
from islands.reporting.plots.rulers import MOST_PANELS, by_importance, ruler

ZOOM = 2.0  # a slice reaches so many times as far as the range
LEAST_REACH = 0.02  # of the bounds, where something other than the value ends the range
MOST_PAIRS, GRID = 2, 30


def importance(run: RunAnalysis) -> list[Panel]:
    for own in run.importances.values():
        if own.doubt:
            raise InputError(f"the evaluations cannot tell which parameters matter: {own.doubt}")
    ranked = sorted(run.importance.items(), key=lambda pair: -pair[1])[:MOST_PANELS]

    def draw(axes: Axes) -> None:
        rows = range(len(ranked))
        bars = axes.barh(rows, [share for _, share in ranked])
        axes.bar_label(bars, fmt="{:.1%}", padding=3)
        axes.set_yticks(rows, [text(name, 60, 1) for name, _ in ranked])
        axes.set(xlabel="share of the variation", ylim=(len(rows) - 0.4, -0.6), xmargin=0.1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    return [Panel("Each parameter's importance", draw, height=1 + 0.2 * len(ranked))]


def slices(run: RunAnalysis) -> list[Panel]:
    """A category has no line to move along, so its panel shows the evaluations."""
    if not (run.ranges and run.ranges.model):
        raise InputError("there are no slices: they need a feasible point and a model around it")
    return [
        against_parameter(run, variable)
        if variable.categorical
        else Panel(variable.label, partial(_slice, run, run.ranges, variable), small=True)
        for variable in by_importance(run, run.ranges.variables)
    ]


def interactions(run: RunAnalysis) -> list[Panel]:
    """None if the parameters act apart."""
    active = {v.name: v for v in run.variables if v.field.active(run.best_x).any()}
    pairs = [
        (pair, objective)
        for objective, own in run.importances.items()
        for pair in own.pairs
        if pair.first in active and pair.second in active
    ]
    return [
        Panel(
            f"{pair.first} with {pair.second}: {pair.share:.0%} of the variation"
            + f" of {objective}" * bool(run.log.objectives),
            partial(_surface, run, objective, active, pair),
        )
        for pair, objective in sorted(pairs, key=lambda entry: -entry[0].share)[:MOST_PAIRS]
    ]


def _slice(run: RunAnalysis, ranges: Ranges, variable: Variable, axes: Axes) -> None:
    log, ends = run.log, ranges.ends(variable)

    def ordinates(points: Floats) -> Floats:
        return variable.ordinates(log.space.decode(points))

    start, cells = variable.positions(ranges.centre)[0], variable.discrete
    reach = max(abs(end.position - start) for end in ends) * ZOOM
    if not reach or all(end.limit != "value" for end in ends):
        reach = max(reach, LEAST_REACH)
    reach += 2.5 * float(cells.width(start)) if cells else 0.0
    positions = np.linspace(max(start - reach, 0), min(start + reach, 1), 81)
    points = ranges.line(variable, np.union1d(positions, [start]))
    x, rows = np.unique(ordinates(points), return_index=True)
    mean, deviation = ranges.change(points[rows])
    if cells and ranges.model:  # two levels say nothing about the curvature beyond them
        seen = ordinates(ranges.model.points)
        deviation[(x < np.nanmin(seen)) | (x > np.nanmax(seen))] = np.nan
    several = len(ranges.tolerances) > 1
    unit = np.array(list(log.signs.values())) if several else log.sign * ranges.tolerances
    for column, (y, band) in enumerate(zip(mean.T, DEVIATIONS * deviation.T, strict=True)):
        style: Style = {"color": colour(column), "linewidth": 0, "alpha": 0.2}
        axes.fill_between(x, (y - band) * unit[column], (y + band) * unit[column], **style)
        known = np.where(band < np.maximum(np.abs(y), 4), y, np.nan)  # else it is a mere guess
        axes.plot(x, known * unit[column], ".-" if cells else "-", color=colour(column))
    for level in set(unit.tolist()):
        axes.axhline(level, color="0.4", linestyle="--", linewidth=0.8)
    least = max(min(mean.min(), -0.3), -4.0)
    axes.set(ylim=(-4, 4) if several else sorted((least * unit[0], 4 * unit[0])))
    low, high = ordinates(ranges.line(variable, np.array([end.position for end in ends])))
    best = ordinates(ranges.centre)[0]
    sure = [best if end.limit == UNKNOWN else at for end, at in zip(ends, (low, high), strict=True)]
    axes.axvspan(*sure, color="C2", alpha=0.15, linewidth=0)
    if (broken := ranges.broken(points[rows])).any():
        whole: Style = {"transform": axes.get_xaxis_transform(), "step": "mid", "linewidth": 0}
        axes.fill_between(x, 0, 1, where=broken, color="C3", alpha=0.15, **whole)
    star(axes, best, 0)
    ruler(axes, variable, span=x[-1] / x[0] if x[0] > 0 else 1.0)
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.set_ylabel("change, in tolerances" if several else "change in value")


def _surface(
    run: RunAnalysis, objective: str, variables: dict[str, Variable], pair: Pair, axes: Axes
) -> None:
    log, across, up = run.log, variables[pair.first], variables[pair.second]
    best = run.best_x
    steps, centre = np.linspace(0, 1, GRID), log.space.encode(best).repeat(GRID**2, axis=0)
    points = up.moved(across.moved(centre, np.tile(steps, GRID)), steps.repeat(GRID))
    sign, x = log.signs.get(objective, log.sign), log.space.decode(points.clip(0, 1))
    values = sign * run.importances[objective].predict(points)
    columns, rows = across.ordinates(x), up.ordinates(x)
    style: Style = {"cmap": "viridis" if sign < 0 else "viridis_r"}
    image: ScalarMappable
    if across.discrete or up.discrete:
        # A branch's parameter has no ordinate in the other branches.
        sides = [np.unique(part[~np.isnan(part)]) for part in (columns, rows)]
        cells, known = np.full((len(sides[1]), len(sides[0])), np.nan), ~np.isnan(columns + rows)
        cells[sides[1].searchsorted(rows[known]), sides[0].searchsorted(columns[known])] = values[
            known
        ]
        image = axes.pcolormesh(*sides, cells, shading="nearest", rasterized=True, **style)
    else:
        grids = (part.reshape(GRID, GRID) for part in (columns, rows, values))
        image = axes.contourf(*grids, 12, **style)
    axes.figure.colorbar(image, ax=axes, label=f"{text(objective)}, modelled")
    star(axes, across.ordinates(best)[0], up.ordinates(best)[0])
    ruler(axes, across)
    ruler(axes, up, "y")
    axes.set(xlabel=text(across.label, 45), ylabel=text(up.label, 34))
