"""Makes one run of a comparison, and keeps its outcome for as long as it holds."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from islands.algorithms.core.domain import Floats
from islands.analysis.diagnosis import RunAnalysis
from islands.cli.compare.builtin import Problem, is_builtin, load_builtin
from islands.cli.compare.design import Design, Run
from islands.cli.compare.parallel import cached
from islands.cli.compare.staleness import Sources, digest, has_changed, own_version
from islands.cli.compare.traces import Fronts, traced
from islands.cli.compare.trial import QUIET, Trace, Trial
from islands.cli.experiment import Experiment, changed
from islands.driver.run import run as optimize
from islands.errors import ObjectiveError
from islands.initial_data.reader import read_initial
from islands.problem.command.command import Command
from islands.problem.parameters import label
from islands.problem.space import Space
from islands.result import Result
from islands.settings import Settings
from islands.settings.simulated import Simulated

SOURCES = "sources.jsonl"
PARAMETERS = r"^params\."


@dataclass(frozen=True)
class RunOutcome:
    trace: Trace  # of costs: values, negated when maximizing. It ends with the answer's
    fronts: Fronts | None  # with several objectives: at the trace's times
    sign: float
    seconds: float
    evaluations: int
    samples: list[dict[str, Any]]  # rows of the history, to tell later if the objective changed


@dataclass(frozen=True)
class Prepared:
    """A run, with its objective loaded and its settings checked."""

    objective: Callable[[Any], Any]
    space: Any
    direction: Literal["minimize", "maximize"]
    settings: Settings
    source: object  # how the experiment names its objective
    builtin: Problem | None = None

    @property
    def problem_key(self) -> str:
        inputs = sorted(self.objective.inputs.items()) if isinstance(self.objective, Command) else 0
        space = Space.of(self.space).describe()
        return digest(repr((own_version(), self.source, inputs, space, self.direction)).encode())

    @property
    def settings_key(self) -> str:
        settings = self.settings
        given = settings.initial and read_initial(
            settings.initial, Space.of(self.space), settings.objectives or ()
        )
        earlier = given and [np.asarray(part).tolist() for part in vars(given).values()]
        return repr((settings.describe(), settings.algorithms, earlier))

    @property
    def packages(self) -> set[str]:
        """Those of the objective and the algorithms, which count even if they are installed."""
        parts = (self.builtin or self.objective, *self.settings.algorithms)
        modules = (str(getattr(part, "__module__", "")) for part in parts)
        return {module.partition(".")[0] for module in modules} - {"islands", "__main__"}

    def outputs(self, history: pd.DataFrame) -> pd.DataFrame:
        """The columns of the value or the objectives, and of the constraints."""
        constraints = history.filter(regex=r"^constraints\.")
        return history[[*(self.settings.objectives or ["value"]), *constraints]]

    def optimize(self, settings: Settings) -> Result:
        with threadpool_limits(1):
            result = optimize(self.objective, self.space, self.direction, settings)
        if result.reason == "signal":  # a run that was cut short is no outcome
            raise KeyboardInterrupt
        return result

    def evaluate(self, points: pd.DataFrame) -> Floats:
        """The value and constraints of each point, evaluated where a run would evaluate it."""
        on_ray = self.settings.backend == "ray"
        kept = ("objectives", "vectorized", *("timeout", "resources") * on_ray)
        own = {name: getattr(self.settings, name) for name in kept} | QUIET
        own["backend"] = "ray" if on_ray else "inline"
        try:
            result = self.optimize(Settings(budget=len(points), workers=1, initial=points, **own))
        except ObjectiveError:
            return np.empty(0)
        return self.outputs(result.history).to_numpy(float)


@dataclass(frozen=True)
class Runner:
    """Each problem has a folder of outcomes, which are kept or put aside together."""

    design: Design
    base: Path  # what the file's paths are relative to
    folder: Path
    sources: Sources = field(default_factory=Sources)

    def prepare(self, run: Run) -> Prepared:
        builtin = load_builtin(run.problem) if is_builtin(run.problem) else None
        if builtin is None:
            source = Experiment.read(self.base / run.problem)
        else:
            objectives = builtin.front and builtin.front.names
            own = {"noisy": builtin.truth is not None, "objectives": objectives}
            source = Experiment(own, self.base)
        values = changed(source.values, run.settings) | QUIET | {"address": None, "backend": "ray"}
        experiment = Experiment(values, source.folder)
        settings = self._with_seed_and_clock(run, experiment.settings())
        if builtin:
            return Prepared(
                builtin.objective, builtin.space, "minimize", settings, run.problem, builtin
            )
        problem = experiment.problem()
        named = (run.problem, problem.objective, problem.command)
        return Prepared(experiment.objective(), problem.space, problem.direction, settings, named)

    def path(self, prepared: Prepared) -> Path:
        name = digest(f"{prepared.settings_key}{self.design.duration}".encode())
        return self.folder / "problems" / prepared.problem_key / f"{name}.json"

    def discard_if_stale(self, run: Run) -> None:
        """Put aside the stored outcomes of the run's problem, if they would now be different."""
        prepared = self.prepare(run)
        folder = self.path(prepared).parent
        if edited := self.sources.edited(folder / SOURCES):
            cause = f"{edited[0]} has changed"
        elif _objective_has_changed(prepared, folder):
            cause = "its objective gives other values than it did"
        else:
            return
        folder.rename(f"{folder}-outdated-{time.time_ns()}")
        print(f"{run.problem} is run anew: {cause}", file=sys.stderr)

    def outcome(self, run: Run) -> RunOutcome:
        prepared = self.prepare(run)
        path = self.path(prepared)
        return cached(path, RunOutcome, lambda: self._measure(prepared, path))

    def _with_seed_and_clock(self, run: Run, settings: Settings) -> Settings:
        """Seeds and virtual durations are those of the benchmarks, so that figures agree."""
        unit, workers = self.design.duration, settings.workers or 1
        trial = Trial(run.problem, workers, (settings.time_limit or 0) / unit, run.repeat)
        update: dict[str, Any] = {"seed": trial.seed}
        if self.design.backend == "simulated":
            durations = trial.durations()
            update |= {"backend": Simulated(lambda: unit * durations()), "resources": None}
            update["budget"] = settings.budget or trial.budget
        return settings.model_copy(update=update)

    def _measure(self, prepared: Prepared, path: Path) -> RunOutcome:
        settings = prepared.settings
        if settings.backend == "ray":  # real evaluations are kept, and resumed one by one
            settings = settings.model_copy(update={"run_dir": path.with_suffix("")})
            self.sources.add_importable()
        self.sources.record(path.with_name(SOURCES), prepared.packages)
        result = prepared.optimize(settings)
        self.sources.record(path.with_name(SOURCES), prepared.packages)  # with what it has imported
        log, tickets = result.log, RunAnalysis(result).arrivals
        start = log.table["started"][tickets].min(initial=log.elapsed)
        finished = log.table["finished"][tickets] - start  # without the start of Ray
        trace, fronts = traced(result, finished, prepared.builtin)
        seconds = float(np.max(finished, initial=0.0))
        return RunOutcome(trace, fronts, log.sign, seconds, result.nfev, _samples(prepared, result))


def _samples(prepared: Prepared, result: Result) -> list[dict[str, Any]]:
    """The first evaluation that gave finite numbers, and the best in the first objective."""
    outputs = prepared.outputs(result.history)
    outputs = outputs[np.isfinite(outputs).all(axis=1)]
    if outputs.empty:
        return []
    chosen = [outputs.index[0], (result.log.sign * outputs.iloc[:, 0]).idxmin()]
    points = result.history.loc[chosen].filter(regex=PARAMETERS).drop_duplicates()
    records = points.join(outputs).to_dict("records")
    return [{name: label(cell) for name, cell in record.items()} for record in records]


def _objective_has_changed(prepared: Prepared, folder: Path) -> bool:
    """Data files and programs are not traced, so recorded points are evaluated again."""
    stored = (json.loads(path.read_text())["samples"] for path in sorted(folder.glob("*.json")))
    samples = pd.DataFrame(next(filter(None, stored), []), dtype=object)
    if samples.empty:
        return False
    recorded = prepared.outputs(samples).to_numpy(float)
    return has_changed(recorded, lambda: prepared.evaluate(samples.filter(regex=PARAMETERS)))
