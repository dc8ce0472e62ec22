"""Scores against time, as tables and plots."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from experiments.benchmarks.harness import STEPS
from experiments.benchmarks.peers import PEERS
from experiments.benchmarks.runner import CHECKPOINTS
from experiments.problems import load
from islands.algorithms.core.domain import Floats
from islands.cli.compare.presentation import markdown_table
from islands.cli.compare.trial import Trace, Trial

MOMENTS = np.linspace(0, 1, STEPS + 1)  # as shares of T


def score_curves(trials: list[Trial], traces: dict[str, list[Trace]]) -> dict[str, Floats]:
    """For each contestant, its score in each trial (rows) at each of the MOMENTS (columns)."""
    problems = [load(trial.problem) for trial in trials]
    return {
        name: np.array(
            [
                problem.score(trace.at(MOMENTS * trial.time))
                for problem, trial, trace in zip(problems, trials, own, strict=True)
            ]
        )
        for name, own in traces.items()
    }


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(markdown_table(title, header, rows), flush=True)


def print_scores(title: str, curves: dict[str, Floats], time: float) -> None:
    """The mean score at each checkpoint, and when it reaches the best peer's final one."""
    means = {name: curve.mean(axis=0) for name, curve in curves.items()}
    columns = {f"T = {share * time:g}": round(share * STEPS) for share in CHECKPOINTS}
    print_ranking(title, means, columns, "score", 3, lambda share: f"{share * time:g}")


def print_ranking(
    title: str,
    means: dict[str, Floats],
    columns: dict[str, int],
    measure: str,
    digits: int,
    format_moment: Callable[[float], str],
) -> None:
    """Best first: each mean at the steps of `columns`, and when it reaches the best peer's last."""
    ranked = sorted(means, key=lambda name: -means[name][-1])
    header = ["Contestant", *columns]
    rows = [
        [name, *(f"{means[name][step]:.{digits}f}" for step in columns.values())] for name in ranked
    ]
    if best_peer := next((name for name in ranked if name in PEERS), None):
        header.append(f"Reaches {best_peer}'s final {measure} at")
        for name, row in zip(ranked, rows, strict=True):
            reached = MOMENTS[means[name] >= means[best_peer][-1]]
            row.append(format_moment(reached[0]) if len(reached) else "-")
    print_table(title, header, rows)


def plot_scores(title: str, curves: dict[str, Floats], time: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in sorted(curves, key=lambda name: -curves[name][:, -1].mean()):
        mean, width = curves[name].mean(axis=0), 1.2 if name in PEERS else 2.5
        axes.plot(MOMENTS * time, mean, label=name, linewidth=width)
    axes.set(title=title, xlim=(0, time), ylim=(0, None))
    axes.set(xlabel="Time, in mean evaluations", ylabel="Share of targets reached")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
