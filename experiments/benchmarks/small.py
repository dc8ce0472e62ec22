"""Tens to hundreds of evaluations."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from experiments.benchmarks.harness import STEPS
from experiments.benchmarks.runner import BenchmarkRunner, Count, Names
from experiments.benchmarks.scores import MOMENTS, print_ranking
from experiments.problems import load
from islands.algorithms.core.domain import Floats
from islands.cli.compare.trial import Trace, Trial
from islands.errors import InputError, unknown
from islands.problem.space import Space

SERIAL_PEERS = ("cobyqa", "pybads")
PLAIN_PEERS = (*SERIAL_PEERS, "dycors", "optuna-gp", "optuna-tpe")
GENERAL_PEERS = ("optuna-gp", "optuna-tpe", "random")
TREE_PEERS = ("optuna-tpe", "random")
SERIAL_BUDGET, PARALLEL_BUDGET = 20, 30  # evaluations for each parameter
MAX_DECADES = 4
DEFAULT_RUNNER = BenchmarkRunner()


@dataclass(frozen=True)
class Suite:
    """A name's {} stands for an instance. The defaults were never tuned on `held_out`."""

    tuning: list[str]
    held_out: list[str]
    peers: tuple[str, ...] = PLAIN_PEERS
    budget: int | None = None

    def trials(self, workers: int, repeats: int, tuning: bool) -> list[Trial]:
        trials = []
        for repeat in range(repeats):
            for pattern in self.tuning if tuning else self.held_out:
                name = pattern.format(repeat + (1 if tuning else 6))
                each = SERIAL_BUDGET if workers == 1 else PARALLEL_BUDGET
                budget = self.budget or each * Space.of(load(name).space).dimension
                trials.append(Trial(name, workers, budget / workers, repeat))
        return trials


def _bbob(dimension: int) -> Suite:
    names = [f"bbob/f{function}/d{dimension}/i{{}}" for function in range(1, 25)]
    return Suite([name for name in names if name not in names[2::3]], names[2::3])


def _instances(names: str, prefix: str = "") -> list[str]:
    return [f"{prefix}{name}/i{{}}" for name in names.split()]


SUITES = {
    **{f"bbob-{dimension}": _bbob(dimension) for dimension in (2, 5, 10, 20)},
    "smooth": Suite(
        _instances("branin goldstein-price beale hartmann6 rosenbrock styblinski-tang ackley")
        + _instances("zakharov dixon-price griewank rastrigin michalewicz"),
        _instances("camel hartmann3 colville levy powell shekel"),
    ),
    "constrained": Suite(
        [*_instances("g04 g09 g24"), "spring"],
        [*_instances("pressure-vessel"), "speed-reducer"],
        ("cobyqa", *GENERAL_PEERS),
        budget=100,
    ),
    "noisy": Suite(
        _instances("branin hartmann6 rosenbrock ackley zakharov styblinski-tang", "noisy-"),
        _instances("camel hartmann3 levy", "noisy-"),
        ("cobyqa", *GENERAL_PEERS),
        budget=100,
    ),
    "mixed": Suite(
        [*_instances("ackley rosenbrock zakharov", "mixed-"), "spring-mixed"],
        _instances("colville levy powell", "mixed-"),
        GENERAL_PEERS,
        budget=100,
    ),
    "trees": Suite(
        _instances("tree-1x3x3 tree-2x2x1"),
        _instances("tree-1x6x2 tree-3x2x1 tree-2x3x2"),
        TREE_PEERS,
        budget=100,
    ),
    "model-choice": Suite(
        ["model-choice-friedman"],
        ["model-choice-diabetes", "model-choice-digits"],
        TREE_PEERS,
        budget=100,
    ),
    "models": Suite(["support-vectors"], ["kernel-ridge", "digits"], GENERAL_PEERS, budget=100),
}


def run(
    *,
    suites: Names = tuple(SUITES),
    workers: Count = 1,
    repeats: Count = 3,
    tuning: bool = False,
    runner: BenchmarkRunner = DEFAULT_RUNNER,
) -> None:
    """Decades gained on a good random point, in 20 evaluations a parameter, or 30 in parallel.

    Parameters
    ----------
    suites
        Each gets its own table.
    workers
        Virtual workers.
    repeats
        Runs of each problem, each on its own instance.
    tuning
        Use the problems that the defaults were tuned on, in place of those held out.
    """
    for name in suites:
        if name not in SUITES:
            raise InputError(unknown("suite", name, SUITES))
    for name in suites:
        trials = SUITES[name].trials(workers, repeats, tuning)
        peers = [peer for peer in SUITES[name].peers if workers == 1 or peer not in SERIAL_PEERS]
        traces = runner.run(trials, ("islands", *peers))
        means = {who: decades(trials, own).mean(axis=0) for who, own in traces.items()}
        _print(f"{name}, workers = {workers}, {len(trials)} runs each", means)


def decades(trials: Iterable[Trial], traces: Iterable[Trace]) -> Floats:
    """A row for each trial, and a column for each of the MOMENTS."""
    shares = [
        (trace.at(MOMENTS * trial.time) - load(trial.problem).best) / _random_error(trial.problem)
        for trial, trace in zip(trials, traces, strict=True)
    ]
    return np.log10(1 / np.clip(shares, 10.0**-MAX_DECADES, 1.0))


@cache
def _random_error(problem: str) -> float:
    return load(problem).random_error()


def _print(title: str, means: dict[str, Floats]) -> None:
    columns = {"At a third": STEPS // 3, "At half": STEPS // 2, "At the end": STEPS}
    print_ranking(title, means, columns, "figure", 2, "{:.0%}".format)
