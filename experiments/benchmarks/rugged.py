"""Problems with many local minima, and time enough to search them."""

from typing import Literal

import numpy as np

from experiments.benchmarks.runner import BenchmarkRunner, Count, Names, Time, instance_trials
from experiments.benchmarks.scores import print_scores, print_table, score_curves
from experiments.problems import load, rugged
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import Trace, Trial

CONTESTANTS = ("islands", "jso", "arrde", "l-srtde", "cma")
PARTS = {"held-out": rugged.HELD_OUT, "tuning": rugged.TUNING}
WORKERS, TIME = 32, 400
TIE = 0.01  # of the distance from the best known value
DEFAULT_RUNNER = BenchmarkRunner()


def run(
    *,
    part: Literal["held-out", "tuning"] = "held-out",
    problems: Names = (),
    workers: Count = WORKERS,
    time: Time = TIME,
    repeats: Count = 5,
    runner: BenchmarkRunner = DEFAULT_RUNNER,
) -> None:
    """CEC 2017, MA-BBOB and real problems with many local minima.

    Parameters
    ----------
    part
        A third of the problems were held out of tuning.
    problems
        These, in place of a whole part.
    workers
        Virtual workers.
    time
        T, in mean durations of an evaluation.
    repeats
        Runs of each problem, each with other axes mirrored.
    """
    names = problems or PARTS[part]
    trials = instance_trials("rugged", names, repeats, workers, time)
    traces = runner.run(trials, CONTESTANTS)
    errors = {contestant: final_errors(trials, own) for contestant, own in traces.items()}
    medians = np.median(np.reshape([*errors.values()], (-1, len(names), repeats)), axis=2).T
    rows = ([name, *(f"{e:.3g}" for e in row)] for name, row in zip(names, medians, strict=True))
    print_table("Median distance from the best known value", ["Problem", *errors], rows)
    curves = score_curves(trials, traces)
    for family, members in {**rugged.FAMILIES, "All": rugged.PROBLEMS}.items():
        if (own := np.repeat([name in members for name in names], repeats)).any():
            title = f"{family}, workers = {workers}, {own.sum()} runs each"
            print_scores(title, {name: curve[own] for name, curve in curves.items()}, time)
    print_duels(errors)


def final_errors(trials: list[Trial], traces: list[Trace]) -> Floats:
    """Each run's distance from the best known value. All past the last target are equal."""
    problems = [load(trial.problem) for trial in trials]
    ends = [trace.at(trial.time) for trial, trace in zip(trials, traces, strict=True)]
    return np.array([max(f, p.targets[-1]) - p.best for p, f in zip(problems, ends, strict=True)])


def print_duels(errors: dict[str, Floats]) -> None:
    """The first contestant against each other, run by run, with a one-sided sign test."""
    from scipy.stats import binom

    (first, own), *others = errors.items()
    rows = []
    for name, other in others:
        decided = ~np.isclose(own, other, rtol=TIE, atol=0.0)
        wins, losses = (own < other)[decided].sum(), (own > other)[decided].sum()
        chance = binom.sf(wins - 1, wins + losses, 0.5)
        rows.append([name, f"{wins}", f"{losses}", f"{(~decided).sum()}", f"{chance:.2g}"])
    print_table(f"{first} against each", ["Contestant", "Wins", "Losses", "Ties", "p"], rows)
