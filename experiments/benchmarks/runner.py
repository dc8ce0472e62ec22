"""Runs contestants on trials, in several processes, and keeps the peers' traces for next time."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter
from cyclopts.validators import Number
from threadpoolctl import threadpool_limits

from experiments.benchmarks.harness import PeerHarness, TimeUpError
from experiments.benchmarks.ours import VARIANTS
from experiments.benchmarks.peers import PEERS
from experiments.problems import load
from islands.cli.compare.parallel import cached, in_processes
from islands.cli.compare.trial import Trace, Trial
from islands.errors import InputError, unknown

# The moments at which scores are tabulated, as shares of T.
CHECKPOINTS = (0.25, 0.5, 1.0)

Count = Annotated[int, Parameter(validator=Number(gte=1))]
Time = Annotated[float, Parameter(validator=Number(gte=1))]
Numbers = Annotated[tuple[int, ...], Parameter(consume_multiple=True, negative=())]
Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())]


@Parameter(name="*")
@dataclass(frozen=True)
class BenchmarkRunner:
    """Options of every suite.

    Parameters
    ----------
    contestants
        Peers and variants of islands, in place of the suite's own list.
    processes
        Trials to run at once.
    cache
        Where the peers' traces are kept.
    plots
        Where plots are written.
    """

    contestants: Names = ()
    processes: Count = 1
    cache: Path = Path(".benchmarks/cache")
    plots: Path = Path(".benchmarks")

    def run(self, trials: list[Trial], usual: tuple[str, ...]) -> dict[str, list[Trace]]:
        """Each contestant's trace of each trial."""
        names = self.contestants or usual
        _check(names, trials)
        entries = [(name, trial) for name in names for trial in trials]
        done = in_processes(self.processes, partial(_cached, self.cache), entries)
        return {name: done[n * len(trials) : (n + 1) * len(trials)] for n, name in enumerate(names)}


def instance_trials(
    family: str, names: Iterable[str], repeats: int, workers: int, time: float
) -> list[Trial]:
    """Each repeat of a problem runs on an instance of its own."""
    return [
        Trial(f"{family}/{name}/i{repeat + 1}", workers, time, repeat)
        for name in names
        for repeat in range(repeats)
    ]


def run_trial(name: str, trial: Trial) -> Trace:
    """A noisy problem is run once for each checkpoint, since an answer is chosen at a run's end."""
    if load(trial.problem).truth is None:
        return _run_once(name, trial)
    ends = [_run_once(name, replace(trial, time=share * trial.time)) for share in CHECKPOINTS]
    times, evaluations, values = zip(*(asdict(end).values() for end in ends), strict=True)
    return Trace(*(np.ravel(column).tolist() for column in (times, evaluations, values)))


def _run_once(name: str, trial: Trial) -> Trace:
    problem = load(trial.problem)
    with threadpool_limits(1):
        if name in VARIANTS:
            return VARIANTS[name](problem, trial)
        harness = PeerHarness(problem, trial)
        np.random.seed(trial.seed)  # noqa: NPY002  (some peers draw from the global generator)
        with suppress(TimeUpError), warnings.catch_warnings(action="ignore"):
            PEERS[name].run(harness)
        return harness.trace()


def _cached(cache: Path, entry: tuple[str, Trial]) -> Trace:
    name, trial = entry
    if name not in PEERS:
        return run_trial(name, trial)
    folder = cache / f"{name}-{version(PEERS[name].package)}" / f"w{trial.workers}-t{trial.time:g}"
    path = folder / f"{trial.problem.replace('/', '-')}-r{trial.repeat}.json"
    return cached(path, Trace, lambda: run_trial(name, trial))


def _check(names: tuple[str, ...], trials: list[Trial]) -> None:
    """Refuse now what would otherwise fail after minutes of work."""
    try:
        for name in names:
            if name in PEERS:
                version(PEERS[name].package)
            elif name not in VARIANTS:
                raise InputError(unknown("contestant", name, [*VARIANTS, *PEERS]))
        for problem in {trial.problem for trial in trials}:
            load(problem)
    except (PackageNotFoundError, ModuleNotFoundError) as error:
        raise InputError(f"{error.name} is not installed: see docs/benchmarks.md") from None
