"""The report's advice on more budget, against what doubling the budget then gained."""

import itertools
import math
import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import islands
from experiments.benchmarks.runner import Count
from experiments.benchmarks.scores import print_table
from experiments.benchmarks.small import SUITES
from experiments.problems import fronts, load
from islands.analysis.advice import FRONT_MATTERS, NO, PERHAPS, UNKNOWN, YES, least_gain
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.front import Scale
from islands.cli.compare.parallel import in_processes
from islands.problem.space import Space

FIRST_BUDGET, DOUBLINGS = 12.5, 4  # evaluations for each parameter
FRONT_DOUBLINGS = 2
FAMILIES = ("bbob-2", "bbob-5", "smooth", "constrained", "noisy", "mixed")
REAL_TUNING = ["lynx-hare", "fm-sound", "fit/osborne/i1"]
REAL_HELD_OUT = ["hymod", "fit/hymod", "cassini1"]


def run(
    *,
    repeats: Count = 2,
    tuning: bool = False,
    several: bool = False,
    processes: Count = 1,
    cache: Path = Path(".benchmarks/advice"),
) -> None:
    """Each run is advised at 12.5, 25, 50 and 100 evaluations a parameter, and then doubled.

    Parameters
    ----------
    repeats
        Runs of each problem, each with its own seed and instance.
    tuning
        Use the problems that the rule was tuned on, in place of those held out.
    several
        Use problems with several objectives, at the first two budgets.
    processes
        Runs at once.
    cache
        Where the runs are kept. Delete it when the search has changed.
    """
    runs = [(name, seed) for seed in range(repeats) for name in problems(tuning, several, seed)]
    counts = sum(in_processes(processes, partial(_outcomes, cache), runs), Counter[Any]())
    rows, hits = [], 0
    for verdict in (YES, PERHAPS, NO, UNKNOWN):
        gained, total = counts[verdict, True], counts[verdict, True] + counts[verdict, False]
        hits += counts[verdict, verdict != NO] * (verdict != UNKNOWN)
        rows.append([verdict, str(total), f"{gained / total:.0%}" if total else "-"])
    base = sum(count for (_, gained), count in counts.items() if gained) / counts.total()
    rows.append(["All", str(counts.total()), f"{base:.0%}"])
    title = f"{len(runs)} runs. The advice was right {hits / counts.total():.0%} of the time"
    print_table(title, ["Advice", "Times given", "Doubling gained"], rows)


def problems(tuning: bool, several: bool, repeat: int) -> list[str]:
    if several:
        return [f"front/{n}/i{repeat + 1}" for n in (fronts.TUNING if tuning else fronts.HELD_OUT)]
    patterns = [p for f in FAMILIES for p in (SUITES[f].tuning if tuning else SUITES[f].held_out)]
    names = [pattern.format(repeat + (1 if tuning else 6)) for pattern in patterns]
    return names + (REAL_TUNING if tuning else REAL_HELD_OUT)


def stages(cache: Path, name: str, seed: int) -> list[islands.Result]:
    """One run as it stood at each budget. Each stage resumes a copy of the last."""
    problem = load(name)
    first = math.ceil(FIRST_BUDGET * Space.of(problem.space).dimension)
    doublings = FRONT_DOUBLINGS if problem.front else DOUBLINGS
    folders = [cache / f"{name.replace('/', '-')}-s{seed}" / str(n) for n in range(doublings + 1)]
    options: dict[str, Any] = {"backend": "inline", "tracking": False, "progress": False}
    options |= {"seed": seed, "noisy": problem.truth is not None}
    options["objectives"] = problem.front and problem.front.names
    for stage, folder in enumerate(folders):
        if not folder.exists():
            shutil.rmtree(draft := folder.with_name("draft"), ignore_errors=True)
            if stage:
                shutil.copytree(folders[stage - 1], draft)
            options |= {"budget": first * 2**stage, "run_dir": draft}
            islands.minimize(problem.objective, problem.space, **options)
            draft.rename(folder)
    return [islands.load(folder) for folder in folders]


def _outcomes(cache: Path, entry: tuple[str, int]) -> Counter[tuple[str, bool]]:
    """Each verdict, with whether a gain that matters followed. Under noise, the true gain."""
    truth, counts = load(entry[0]).truth, Counter[tuple[str, bool]]()
    for before, after in itertools.pairwise(stages(cache, *entry)):
        gained = after.success
        if before.success and before.log.objectives:
            old, new = (run.log.minimized(run.log.front()) for run in (before, after))
            volume = Scale.around(new).hypervolume
            gained = volume(old) < (1 - FRONT_MATTERS) * volume(new)
        elif before.success:
            gain = truth(before.x) - truth(after.x) if truth else before.fun - after.fun
            gained = gain > least_gain(before)
        counts[RunAnalysis(before).advice.verdict, bool(gained)] += 1
    return counts
