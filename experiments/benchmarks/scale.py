"""Many workers: how busy they are, on real Ray and in their thousands on the virtual clock."""

import tempfile
import time
from contextlib import chdir
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import islands
from experiments.benchmarks.runner import Count, Names, Numbers
from experiments.benchmarks.scores import print_table
from experiments.problems import Problem, load
from islands.algorithms import REGISTRY
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import DURATION_SIGMA, QUIET, Trial

load_once = cache(load)


def busy_share(history: pd.DataFrame, workers: int) -> float:
    """From when the last worker has begun until the last point is handed out."""
    start, end = history.groupby("worker").started.min().max(), history.started.max()
    working = history.finished.clip(start, end) - history.started.clip(start, end)
    return working.sum() / (workers * (end - start))


def sleeping(problem: str, seconds: float, x: Floats) -> float:
    time.sleep(
        seconds * np.random.default_rng().lognormal(-(DURATION_SIGMA**2) / 2, DURATION_SIGMA)
    )
    return load_once(problem).objective(x)


def on_ray(
    *,
    problems: Names = ("cec-f9-d10", "cec-f15-d10", "ma-9-d10", "messenger", "antenna"),
    workers: Count = 16,
    rounds: Count = 100,
    seconds: float = 0.25,
    repeats: Count = 3,
) -> None:
    """Real Ray with sleeping objectives, the journal and MLflow, beside the virtual clock.

    Parameters
    ----------
    problems
        Of the rugged suite.
    rounds
        Evaluations for each worker.
    seconds
        The mean of an evaluation's log-normal sleep.
    repeats
        Runs of each problem on Ray. The virtual clock gets three times as many.
    """
    rows = []
    for name in problems:
        trial = Trial(f"rugged/{name}/i1", workers, rounds)
        problem, real = load(trial.problem), []
        options: dict[str, Any] = {"budget": trial.budget, "workers": workers, "progress": False}
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                objective = partial(sleeping, trial.problem, seconds)
                real.append(islands.minimize(objective, problem.space, **options).history)
        options |= QUIET | {"backend": islands.Simulated(trial.durations())}
        with threadpool_limits(1):
            virtual = [
                islands.minimize(problem.objective, problem.space, seed=seed, **options).history
                for seed in range(3 * repeats)
            ]
        busy = min(busy_share(history, workers) for history in real)
        rows.append([name, "Ray", f"{busy:.1%}", *_scores_and_shares(problem, real)])
        rows.append(["", "Simulated", "", *_scores_and_shares(problem, virtual)])
    header = ["Problem", "Backend", "Busy", "Score", *REGISTRY]
    print_table(f"{workers} workers, {seconds:g} s an evaluation: mean (range)", header, rows)


def _scores_and_shares(problem: Problem, histories: list[pd.DataFrame]) -> list[str]:
    runs = [
        [
            problem.score(h["value"].min()),
            *((h["island"] == name).mean() for name in REGISTRY),
        ]
        for h in histories
    ]
    return [f"{c.mean():.2f} ({c.min():.2f} to {c.max():.2f})" for c in np.transpose(runs)]


def feeding(*, workers: Count = 16, dimension: Count = 10, budget: Count = 4_000) -> None:
    """CPU time of the real coordinator and the busiest island, when evaluations travel alone."""
    readings: list[tuple[int, dict[int, tuple[str, float]]]] = []

    def read(progress: islands.Progress) -> None:
        # Once well after the start, and once near the end.
        if progress.nfev >= budget * (0.2 + 0.7 * len(readings)):
            readings.append((progress.nfev, _cpu_seconds()))

    name = f"bbob/f15/d{dimension}/i6"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        options: dict[str, Any] = {
            "budget": budget,
            "workers": workers,
            "progress": False,
            "callback": read,
        }
        islands.minimize(partial(sleeping, name, 0.05), load(name).space, **options)
    (first, before), (last, after) = readings
    rows = []
    for actor in ("Coordinator", "Island"):
        spent = max(used - before[pid][1] for pid, (title, used) in after.items() if actor in title)
        each = spent / (last - first)
        rows.append([actor, f"{1e3 * each:.2f}", f"{1 / each:,.0f}", f"{60 / each:,.0f}"])
    header = ["Actor", "Milliseconds each", "Workers at 1 s", "Workers at 60 s"]
    print_table(f"d = {dimension}: how many workers one core of each could feed", header, rows)


def _cpu_seconds() -> dict[int, tuple[str, float]]:
    """The title and CPU time of each process that this one has started."""
    children = (p for p in psutil.Process().children(recursive=True) if p.is_running())
    return {p.pid: (p.name(), sum(p.cpu_times()[:2])) for p in children}


def simulated(
    *,
    workers: Numbers = (1_000, 10_000),
    functions: Numbers = (8, 15),
    dimension: Count = 20,
    rounds: Count = 20,
) -> None:
    """Thousands of virtual workers: how busy, at what cost to us, and to what end.

    Parameters
    ----------
    rounds
        T, in mean evaluations.
    """
    rows = []
    for count in workers:
        gaps, busy, own = [], [], []
        for function in functions:
            trial = Trial(f"bbob/f{function}/d{dimension}/i6", count, rounds)
            problem, clock = load(trial.problem), islands.Simulated(trial.durations())
            options: dict[str, Any] = QUIET | {"seed": trial.seed}
            options |= {"budget": trial.budget, "time_limit": rounds, "workers": count}
            began = time.process_time()
            with threadpool_limits(1):
                result = islands.minimize(
                    problem.objective, problem.space, backend=clock, **options
                )
            own.append((time.process_time() - began) / result.nfev)
            # Evaluations that the time limit cuts off are not in the history.
            history = result.history[result.history.started < rounds / 2]
            busy.append(busy_share(history, count))
            gaps.append(f"{result.fun - problem.best:.3g}")
        rows.append([f"{count:,}", f"{min(busy):.1%}", f"{1e6 * np.mean(own):.0f}", *gaps])
    header = ["Workers", "Busy", "Microseconds each", *(f"f{f}" for f in functions)]
    print_table(f"d = {dimension}: distance from the optimum at T = {rounds}", header, rows)
