"""`islands ask` and `islands tell`: a study's trials as CSV, there and back."""

import sys
from pathlib import Path

import pandas as pd

from islands.analysis.formatting import named_values
from islands.cli.experiment import Experiment
from islands.cli.printing import redirect_output
from islands.driver.study import Study
from islands.errors import InputError
from islands.initial_data.headings import ID, VALUE, TrialHeadings
from islands.initial_data.told import read_told
from islands.problem.space import Space
from islands.reporting.export import write_csv


def ask(experiment: Experiment, count: int, pending: bool) -> None:
    with redirect_output():
        study = experiment.study()
        trials = study.pending if pending else study.ask(count)
    if len(trials) < count and not pending:
        print(f"{len(trials):,} of {count:,} trials: the study has no more to ask", file=sys.stderr)
    space = Space.of(experiment.problem().space)
    headings, points = TrialHeadings(space, study.objectives), (named_values(t.x) for t in trials)
    blanks = study.objectives or [VALUE]
    rows = [
        [trial.id, *(point.get(name, "") for name in space.parameters), *[""] * len(blanks)]
        for trial, point in zip(trials, points, strict=True)
    ]
    columns = [ID, *headings.of_parameters(), *blanks]
    write_csv(pd.DataFrame(rows, columns=columns, dtype=object), sys.stdout)


def tell(folder: Path, file: Path) -> None:
    study = Study.open(folder)
    pending = {trial.id: named_values(trial.x) for trial in study.pending}
    try:
        told = read_told(file, TrialHeadings(study.result().log.space, study.objectives), pending)
        study.tell_all(told)
    except InputError as error:
        raise InputError(f"{error}\nNothing in {file} has been recorded.") from None
    new = pending.keys() & dict(told).keys()
    print(f"Recorded {len(new):,} results; {len(study.pending):,} pending.", file=sys.stderr)
