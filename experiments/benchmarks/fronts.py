"""Several objectives."""

import json
from dataclasses import asdict, replace
from typing import Any, Literal

import moocore
import numpy as np

import islands
from experiments.benchmarks import ours
from experiments.benchmarks.harness import STEPS
from experiments.benchmarks.runner import (
    CHECKPOINTS,
    BenchmarkRunner,
    Count,
    Names,
    Time,
    instance_trials,
)
from experiments.benchmarks.scores import MOMENTS, print_ranking, print_table
from experiments.problems import fronts, load
from experiments.problems.problem import ReferenceFront
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import QUIET

CONTESTANTS = ("islands", "nsga2", "sms-emoa", "mo-cma-es", "optuna-tpe")
PARTS = {"held-out": fronts.HELD_OUT, "tuning": fronts.TUNING}
MAX_DECADES = 3
# Held out, and with optimal sets of so few dimensions that a sample covers them.
SHAPES = {
    "zdt2": "concave",
    "zdt3": "five pieces",
    "tnk": "on a wavy constraint, in pieces",
    "c2dtlz2": "concave, three objectives, cut into four patches by a constraint",
}
DEFAULT_RUNNER = BenchmarkRunner()


def run(
    *,
    part: Literal["held-out", "tuning"] = "held-out",
    problems: Names = (),
    workers: Count = 8,
    time: Time = 50,
    repeats: Count = 3,
    runner: BenchmarkRunner = DEFAULT_RUNNER,
) -> None:
    """Decades by which the hypervolume of all feasible evaluations closes on the best known.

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
    trials = instance_trials("front", names, repeats, workers, time)
    curves = {}
    for contestant, traces in runner.run(trials, CONTESTANTS).items():
        missing = np.clip([trace.at(MOMENTS * time) for trace in traces], 10.0**-MAX_DECADES, 1.0)
        curves[contestant] = np.log10(1 / missing).reshape(len(names), repeats, -1).mean(axis=1)
    print_table(
        f"Each problem at T = {time / 4:g} / {time:g}",
        ["Problem", *curves],
        (
            [name, *(f"{c[row, STEPS // 4]:.2f} / {c[row, -1]:.2f}" for c in curves.values())]
            for row, name in enumerate(names)
        ),
    )
    print_ranking(
        f"Fronts, workers = {workers}, {len(trials)} runs each",
        {contestant: curve.mean(axis=0) for contestant, curve in curves.items()},
        {f"T = {share * time:g}": round(share * STEPS) for share in CHECKPOINTS},
        "figure",
        2,
        lambda share: f"{share * time:g}",
    )


def coverage(*, workers: Count = 8, time: Time = 50, repeats: Count = 3) -> None:
    """How far the worst-served point of a true front is from ours, as a share of its extent."""
    from scipy.spatial import KDTree

    rows = []
    for name, shape in SHAPES.items():
        true, runs = _feasible_front(name, _optimal_set(fronts.definition(name), 500_000)), []
        extent = ReferenceFront(true.min(axis=0).tolist(), true.max(axis=0).tolist())
        for trial in instance_trials("front", [name], repeats, workers, time):
            front = ours.minimize(load(trial.problem), trial).front
            assert front is not None
            found, wanted = extent.scaled(front[extent.names].to_numpy()), extent.scaled(true)
            distance = KDTree(found).query(wanted)[0].max()
            runs.append([moocore.epsilon_additive(found, wanted), distance])
        rows.append([name, shape, *(f"{worst:.1%}" for worst in np.max(runs, axis=0))])
    header = ["Problem", "Front", "Additive epsilon", "Distance"]
    print_table(f"The worst of {repeats} runs", header, rows)


def references(*, evaluations: Count = 50_000) -> None:
    """Find the best known fronts anew, and store their extents and hypervolumes.

    Parameters
    ----------
    evaluations
        Of NSGA-II, and of islands, on each problem whose front is not known.
    """
    table = {}
    for name in fronts.NAMES:
        problem = fronts.definition(name)
        if problem.optimal is None:
            points = np.vstack([_by_nsga2(problem, evaluations), _by_islands(problem, evaluations)])
        else:
            points = _optimal_set(problem, 10 * evaluations)
        front = _feasible_front(name, points)
        extent = ReferenceFront(front.min(axis=0).tolist(), front.max(axis=0).tolist())
        table[name] = asdict(replace(extent, hypervolume=extent.share(front)))
    lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in table.items())
    fronts.REFERENCES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _feasible_front(name: str, points: Floats) -> Floats:
    f, g = fronts.definition(name).outcomes(points)
    return moocore.filter_dominated(f[(g <= 0).all(axis=1)].round(10))


def _optimal_set(problem: fronts.Definition, count: int) -> Floats:
    """A sample that is uniform in the coordinates whose optimum is not known."""
    tail = np.empty(0) if problem.optimal is None else problem.optimal
    heads = np.random.default_rng(0).uniform(-0.01, 1.01, (count, problem.dimension - len(tail)))
    return np.hstack([heads.clip(0.0, 1.0), np.tile(tail, (count, 1))])


def _by_nsga2(problem: fronts.Definition, evaluations: int) -> Floats:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    asked = []

    class Recorded(Problem):
        def _evaluate(self, x: Floats, out: dict[str, Floats]) -> None:
            asked.append(x)
            out["F"], out["G"] = problem.outcomes(x)

    f, g = problem.outcomes(np.full((1, problem.dimension), 0.5))
    recorded = Recorded(n_var=problem.dimension, n_obj=f.size, n_ieq_constr=g.size, xl=0, xu=1)
    minimize(recorded, NSGA2(200, eliminate_duplicates=False), ("n_eval", evaluations), seed=0)
    return np.vstack(asked)


def _by_islands(problem: fronts.Definition, evaluations: int) -> Floats:
    asked = []

    def objective(x: Floats) -> dict[str, Floats]:
        asked.append(x)
        f, g = problem.outcomes(x)
        return dict(zip(names, f.T, strict=True)) | {"constraints": g}

    f, _ = problem.outcomes(np.full((1, problem.dimension), 0.5))
    names, box = [f"f{n}" for n in range(f.size)], [(0.0, 1.0)] * problem.dimension
    options: dict[str, Any] = QUIET | {"backend": "inline", "vectorized": True, "seed": 0}
    islands.minimize(objective, box, objectives=names, budget=evaluations, **options)
    return np.vstack(asked)
