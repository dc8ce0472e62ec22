"""Which of the tuned numbers matter, and which way to move them.

Each run lowers or raises every entry at random, and a regression tells their effects apart. So all
runs count toward every entry, as in a two-level factorial design.
"""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError
from threadpoolctl import threadpool_limits

from experiments.benchmarks import ours, rugged
from experiments.benchmarks.runner import Count, Names, Time
from experiments.benchmarks.scores import print_table
from experiments.problems import load
from experiments.problems.coco import FUNCTIONS
from experiments.problems.rugged import TUNING
from islands import Migration
from islands.algorithms import REGISTRY, Task
from islands.algorithms.core.domain import Floats, Ints
from islands.cli.compare.parallel import in_processes
from islands.cli.compare.trial import Trace, Trial
from islands.errors import InputError, unknown
from islands.problem.space import Space

FACTOR = 1.5
TUNING_INSTANCES = 5
Tables = dict[str, BaseModel]


def run(
    *,
    entries: Names = ("bso", "spo", "migration"),
    suite: Literal["rugged", "bbob"] = "rugged",
    runs: Count = 1000,
    workers: Count = rugged.WORKERS,
    time: Time = rugged.TIME,
    processes: Count = 1,
) -> None:
    """The effect of each entry of the parameter tables, on the tuning problems.

    Parameters
    ----------
    entries
        Such as milsca.cmaes.damping. A table, such as milsca.cmaes, stands for its own entries.
    runs
        In all. An effect's standard error is about 0.6 / sqrt(runs).
    """
    known = [key for name, table in _defaults(Task(2)).items() for key in _keys(name, table)]
    keys = [key for key in known if key in entries or key.rpartition(".")[0] in entries]
    for entry in entries:
        if not any(entry in (key, key.rpartition(".")[0]) for key in known):
            raise InputError(unknown("entry", entry, known))
    if runs <= 2 * len(keys):
        raise InputError(f"{len(keys)} entries need more than {2 * len(keys)} runs")
    problems = [f"rugged/{name}/i{{}}" for name in TUNING]
    if suite == "bbob":
        problems = [f"bbob/f{function}/d10/i{{}}" for function in FUNCTIONS]
    repeats, places = np.divmod(np.arange(runs), len(problems))
    trials = [
        Trial(problems[place].format(1 + repeat % TUNING_INSTANCES), workers, time, int(repeat))
        for repeat, place in zip(repeats, places, strict=True)
    ]
    signs = np.random.default_rng(0).choice([-1, 1], (runs, len(keys)))
    traces = in_processes(processes, partial(_run, keys), list(zip(trials, signs, strict=True)))
    effects, error = rank_effects(signs, places, rugged.final_errors(trials, traces))
    advice = np.select([effects > 2 * error, effects < -2 * error], ["raise", "lower"], "")
    rows = ([keys[n], f"{effects[n]:+.3f}", advice[n]] for n in np.argsort(-np.abs(effects)))
    title = f"Gain in rank, from 0 to 1, of x {FACTOR} over / {FACTOR}. Standard error {error:.3f}"
    print_table(title, ["Entry", "Effect", "Advice"], rows)


def rank_effects(signs: Ints, problems: Ints, errors: Floats) -> tuple[Floats, float]:
    """On a run's rank among those of its problem, and their standard error."""
    from scipy.stats import rankdata

    ranks = np.zeros(len(errors))
    for problem in np.unique(problems):
        own = problems == problem
        ranks[own] = 0.5 - (rankdata(errors[own]) - 0.5) / own.sum()
    effects = np.asarray(np.linalg.lstsq(signs / 2, ranks)[0], float)
    return effects, 2 * float(ranks.std()) / (len(ranks) - len(effects)) ** 0.5


def _defaults(task: Task) -> Tables:
    tables = {name: dict(settings())["tuning"] for name, settings in REGISTRY.items()}
    return tables | {"migration": Migration(interval=Migration().interval_for(task))}


def _keys(name: str, table: BaseModel) -> Iterator[str]:
    for field, value in table:
        if isinstance(value, BaseModel):
            yield from _keys(f"{name}.{field}", value)
        elif type(value) in (int, float, tuple):
            yield f"{name}.{field}"


def _run(keys: list[str], entry: tuple[Trial, Ints]) -> Trace:
    trial, signs = entry
    problem = load(trial.problem)
    defaults = _defaults(Task(Space.of(problem.space).dimension, workers=trial.workers))
    tables = {name: table.model_dump() for name, table in defaults.items()}
    for key, sign in zip(keys, signs, strict=True):
        name, *path, field = key.split(".")
        table = reduce(dict.__getitem__, path, tables[name])
        old = table[field]
        new = np.multiply(old, FACTOR**sign)
        table[field] = int(np.ceil(new) if sign > 0 else new) if type(old) is int else new.tolist()
        try:
            defaults[name].model_validate(tables[name])
        except ValidationError:  # past its limit
            table[field] = old
    algorithms = [REGISTRY[name].model_validate({"tuning": tables[name]}) for name in REGISTRY]
    with threadpool_limits(1):
        return ours.run(problem, trial, algorithms=algorithms, migration=tables["migration"])
