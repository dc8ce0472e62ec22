"""How the run went: convergence, feasibility, the shares of work, migration and workers."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from islands.algorithms.core.domain import Floats, Ints, Mask
from islands.analysis.answer import estimate
from islands.analysis.diagnosis import RunAnalysis, improvements
from islands.analysis.model import some_of
from islands.errors import InputError
from islands.problem.outcomes import Status
from islands.reporting.plots.canvas import (
    Panel,
    Style,
    colour,
    legend,
    log_scale,
    scale_values,
    text,
    thinned,
)
from islands.reporting.plots.front import hypervolume

MOST_STEPS, MOST_ESTIMATES = 1_000, 25
MOST_BINS = 40
MOST_CONSTRAINTS = 5
WHOLE_RUN = {"label": "whole run", "color": "0.8", "linewidth": 5}
MOST_LANES = 48
MOST_BARS = 4_000


def convergence(run: RunAnalysis) -> list[Panel]:
    if run.log.objectives:
        return hypervolume(run)
    log, least = run.log, run.costs.min()
    owners, noun = log.table["island"][run.arrivals], "best estimate" if log.noisy else "best value"
    lines: list[tuple[Mask, Style]] = [(np.ones(len(owners), bool), WHOLE_RUN)]
    for island, name in enumerate(log.island_names):
        lines.append((owners == island, {"label": text(name, 16, 1), "color": colour(island)}))
    feasible, course = np.isfinite(run.costs), _estimates if log.noisy else _records
    curves = [(*course(run, own & feasible), style) for own, style in lines if feasible[own].any()]

    def draw(axes: Axes, gap: bool) -> None:
        for steps, best, style in curves:
            # On the logarithmic scale, a curve that reaches the best drops through the floor.
            axes.step(steps, best - least if gap else log.sign * best, where="post", **style)
        if gap and (run.costs[feasible] > least).any():
            log_scale(axes)
        elif curves and not gap:  # with where each island ends in view
            values = log.sign * np.concatenate([best for _, best, _ in curves])
            scale_values(axes, values, log.sign, [log.sign * best[-1] for _, best, _ in curves])
        measure = "distance from the run's best value" if gap else f"{noun} so far"
        axes.set(xlabel="evaluations", ylabel=measure, xlim=(0, 1.02 * len(owners)))
        _mark_resumes(run, axes, "evaluations")
        legend(axes)

    plain = Panel(f"The {noun} so far, of the run and of each island", partial(draw, gap=False))
    gaps = Panel("The same as a distance from the final one", partial(draw, gap=True))
    return [plain] if log.noisy else [plain, gaps]


def _records(run: RunAnalysis, own: Mask) -> tuple[Ints, Floats]:
    """Counts of evaluations, and the lowest cost of `own` by then."""
    steps = thinned(improvements(np.where(own, run.costs, np.inf)), MOST_STEPS)
    return np.append(steps + 1, len(own)), run.costs[[*steps, steps[-1]]]


def _estimates(run: RunAnalysis, own: Mask) -> tuple[Ints, Floats]:
    """The same under noise, where the lowest single cost is only the luckiest."""
    places = np.flatnonzero(own)
    counts = np.unique(np.geomspace(1, len(places), MOST_ESTIMATES).round().astype(int))
    samples = (some_of(run.arrivals[places[:count]]) for count in counts)
    costs = [run.log.sign * estimate(run.log, np.sort(tickets)).value for tickets in samples]
    return np.append(places[counts - 1] + 1, len(own)), np.array([*costs, costs[-1]])


def feasibility(run: RunAnalysis) -> list[Panel]:
    if not run.log.constraints:
        raise InputError("there are no constraints to plot: the objective has returned none")

    def draw(axes: Axes) -> None:
        ends, names = _bins(len(run.arrivals)), run.log.constraints.names

        def rates(met: Mask) -> Floats:
            return np.add.reduceat(met, ends[:-1]) / np.diff(ends)

        axes.stairs(rates(np.isfinite(run.costs)), ends, fill=True, color="0.85", label="all")
        met = run.log.constraints[run.arrivals] <= 0
        for index, state in enumerate(
            sorted(run.constraints, key=lambda s: s.met)[:MOST_CONSTRAINTS]
        ):
            style: Style = {
                "color": colour(index),
                "label": text(state.name, 20, 1),
                "linewidth": 1.3,
            }
            axes.stairs(rates(met[:, names.index(state.name)]), ends, baseline=None, **style)
        axes.set(xlabel="evaluations", ylabel="share that met it", ylim=(0, 1.03), xmargin=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        legend(axes, 3)

    return [Panel("How often the hardest constraints were met, and all at once", draw)]


def shares(run: RunAnalysis) -> list[Panel]:
    return [Panel("Each island's share of the workers over time", partial(_shares, run))]


def migrations(run: RunAnalysis) -> list[Panel]:
    about = "Accepted migrants. A dot was better than all that its host had"
    return [
        Panel(about, partial(_migrations, run), height=1.4 + 0.3 * len(run.log.island_names[:16]))
    ]


def workers(run: RunAnalysis) -> list[Panel]:
    return [Panel("What each worker evaluated over time", partial(_workers, run))]


def _bins(count: int) -> Ints:
    """Edges with equally many evaluations between them, so that no bin is empty."""
    return np.linspace(0, count, int(np.clip(count // 25, 1, MOST_BINS)) + 1).astype(int)


def _shares(run: RunAnalysis, axes: Axes) -> None:
    table, names = run.log.table, run.log.island_names
    owners, finished = table["island"][run.arrivals], table["finished"][run.arrivals]
    ends = _bins(len(owners))
    counts = np.array(
        [np.bincount(part, minlength=len(names)) for part in np.split(owners, ends[1:-1])]
    )
    parts = counts / counts.sum(axis=1, keepdims=True)
    edges = [table["started"][run.arrivals].min(), *finished[ends[1:] - 1]]
    colours = [colour(island) for island in range(len(names))]
    stack = np.vstack([parts, parts[-1]]).T
    axes.stackplot(
        edges,
        stack,
        labels=[text(n, 16, 1) for n in names],
        colors=colours,
        step="post",
        alpha=0.85,
    )
    axes.set(xlabel="seconds", ylabel="share of evaluations", ylim=(0, 1), xmargin=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _mark_resumes(run, axes, "time")
    legend(axes)


def _migrations(run: RunAnalysis, axes: Axes) -> None:
    names = run.log.island_names
    accepted = np.array(
        [
            (record["evaluations"], record["host"], migrant["source"], migrant["improved"])
            for record in run.log.records["migration"]
            for migrant in record["migrants"]
            if migrant["accepted"]
        ],
        dtype=int,
    ).reshape(-1, 4)
    for source, name in enumerate(names):
        for improved, marker, size in ((0, "|", 25), (1, "o", 22)):
            rows = thinned(accepted[(accepted[:, 2] == source) & (accepted[:, 3] == improved)], 500)
            lane = rows[:, 1] + 0.6 * ((source + 0.5) / len(names) - 0.5)
            label = f"from {text(name, 14, 1)}" if improved else None
            axes.scatter(
                rows[:, 0], lane, size, colour(source), marker=marker, label=label, rasterized=True
            )
    axes.set_yticks(range(len(names)), [f"to {text(name)}" for name in names])
    axes.set(xlim=(0, len(run.arrivals)), ylim=(len(names) - 0.5, -0.5))
    axes.set_xlabel("evaluations")
    legend(axes)


def _workers(run: RunAnalysis, axes: Axes) -> None:
    table = run.log.table
    slots = table["worker"][run.arrivals]
    shown = run.arrivals[(slots >= 0) & (slots < MOST_LANES)]
    rows = table[shown[-MOST_BARS:]]
    lanes = int(rows["worker"].max(initial=0)) + 1
    worked = rows["status"] == Status.OK
    groups = [
        (text(n, 16, 1), colour(i), worked & (rows["island"] == i))
        for i, n in enumerate(run.log.island_names)
    ]
    for name, fill, members in [*groups, ("failed", "black", ~worked)]:
        if members.any():
            bars = rows[members]
            x = np.column_stack([bars["started"], bars["finished"]])[:, [0, 1, 1, 0]]
            y = bars["worker"][:, None] + np.array([-0.4, -0.4, 0.4, 0.4])
            # The edge keeps an evaluation visible that is narrower than a pixel.
            axes.add_collection(
                PolyCollection(
                    list(np.dstack([x, y])), color=fill, linewidth=0.15, label=name, rasterized=True
                )
            )
    axes.autoscale_view()
    part = f"  (the last {len(rows):,} evaluations)" if len(rows) < len(shown) else ""
    of_all = f"  (the first {MOST_LANES})" if slots.max() >= MOST_LANES else ""
    axes.set(xlabel=f"seconds{part}", ylabel=f"worker{of_all}", ylim=(lanes - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlim(axes.get_xlim())
    _mark_resumes(run, axes, "time")
    legend(axes)


def _mark_resumes(run: RunAnalysis, axes: Axes, measure: str) -> None:
    for count, session in enumerate(run.log.records["session"][1:]):
        label = None if count else "resumed"
        axes.axvline(session[measure], color="black", linestyle=":", linewidth=1, label=label)
