"""A fit's residuals, and how sure its parameters are."""

import numpy as np
from matplotlib.axes import Axes

from islands.analysis.diagnosis import RunAnalysis
from islands.errors import InputError
from islands.reporting.plots.canvas import Panel, dots, text, thinned

MOST_DOTS = 3_000
MOST_PARAMETERS = 50


def residuals(run: RunAnalysis) -> list[Panel]:
    from scipy.special import ndtri

    if (vector := run.result.residuals) is None:
        raise InputError("there are no residuals to plot: the objective has returned none")
    places = thinned(np.arange(len(vector)), MOST_DOTS)
    shown, size = (
        np.union1d(places, [vector.argmin(), vector.argmax()]),
        18 if len(places) < 200 else 5,
    )

    def ordered(axes: Axes) -> None:
        axes.axhline(0, color="0.6", linewidth=1)
        dots(axes, shown, vector[shown], size)
        axes.set(xlabel="place in the residuals", ylabel="residual")

    def ranked(axes: Axes) -> None:
        normal = ndtri((places + 0.5) / len(vector))
        axes.plot(normal, normal * np.sqrt(np.mean(vector**2)), color="0.6", linewidth=1)
        dots(axes, normal, np.sort(vector)[places], size)
        axes.set(xlabel="quantile of the normal distribution", ylabel="residual")

    return [
        Panel("The residuals should scatter evenly around 0", ordered),
        Panel("If they are normal, they follow the line", ranked),
    ]


def uncertainty(run: RunAnalysis) -> list[Panel]:
    table, correlation, space = run.result.uncertainty, run.result.correlation, run.log.space
    if table is None or correlation is None or table.empty:
        raise InputError("there are no intervals to plot: they need residuals and a real parameter")
    table, rows = table[:MOST_PARAMETERS], np.arange(min(len(table), MOST_PARAMETERS))
    labels = [text(name, 30, 1) for name in table.index]

    def intervals(axes: Axes) -> None:
        best = space.encode(run.best_x)[0]
        free, x = space.domain.free_axes(best)[:MOST_PARAMETERS], np.tile(space.low, (3, 1))
        ends = table[["low", "value", "high"]].to_numpy().T
        x[:, free] = ends.clip(space.low[free], space.high[free])
        low, value, high = space.encode(x)[:, free]
        colours = ["C0" if status == "ok" else "C3" for status in table["status"]]
        axes.hlines(rows, low, high, colours, linewidth=5, alpha=0.45)
        axes.scatter(value, rows, 18, colours, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        axes.set_xticks([0, 1], ["low", "high"])
        notes = ["" if status == "ok" else f" ({status})" for status in table["status"]]
        axes.set_yticks(rows, [label + note for label, note in zip(labels, notes, strict=True)])

    def matrix(axes: Axes) -> None:
        known = correlation.to_numpy()[np.ix_(rows, rows)]
        image = axes.imshow(
            known, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest"
        )
        axes.figure.colorbar(image, ax=axes, label="correlation")
        axes.set_facecolor("0.8")
        axes.set_yticks(rows, [f"{label}  {row + 1}" for row, label in enumerate(labels)])
        axes.set_xticks(thinned(rows, 10), thinned(rows, 10) + 1)

    height = 1 + 0.17 * len(rows)
    return [
        Panel("95% intervals, within each parameter's bounds", intervals, height=height),
        Panel("The parameters' correlations", matrix, height=height),
    ]
