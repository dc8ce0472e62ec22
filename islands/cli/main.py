"""The `islands` command. Each subcommand imports what it needs, so that --help is quick."""

import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from islands.errors import InputError, RunError

app = App(
    name="islands",
    help="Optimize an expensive objective on many cores or a cluster.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

Assignments = Annotated[list[str] | None, Parameter(name="--set")]


@app.command(sort_key=0)
def run(
    file: Path | None = None,
    /,
    *,
    budget: int | None = None,
    workers: int | None = None,
    seed: int | None = None,
    run_dir: str | None = None,
    address: str | None = None,
    assignments: Assignments = None,
    accept_changes: bool = False,
    json: bool = False,
) -> int:
    """Run an experiment file, or a built-in experiment.

    Args:
        file: The experiment, in TOML.
        budget: Number of evaluations.
        workers: Evaluations in flight.
        seed: Seed of the search.
        run_dir: The run's folder. One that holds a run is resumed.
        address: A Ray cluster to join.
        assignments: KEY=VALUE for any setting, such as migration.topology=ring. May be repeated.
        accept_changes: Resume although the objective has changed or the bounds are wider.
        json: Print the result as JSON.
    """
    from islands.cli.experiment import Experiment

    experiment = Experiment.read(file or Path(__file__).with_name("demo.toml"))
    options = {"budget": budget, "workers": workers, "seed": seed, "run_dir": run_dir}
    options |= {"address": address, "accept_changes": accept_changes or None}
    return _run(experiment, assignments, options, json)


@app.command(sort_key=1)
def resume(
    folder: Path,
    /,
    *,
    budget: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    assignments: Assignments = None,
    accept_changes: bool = False,
    json: bool = False,
) -> int:
    """Go on with a run that was stopped, or give a finished one more budget.

    Args:
        folder: The run's folder.
        budget: Number of evaluations, counting those that are done.
        workers: Evaluations in flight.
        address: A Ray cluster to join.
        assignments: KEY=VALUE for any setting. May be repeated.
        accept_changes: Resume although the objective has changed or the bounds are wider.
        json: Print the result as JSON.
    """
    from islands import load
    from islands.cli.experiment import Experiment

    log = load(folder).log
    if log.settings["backend"] == "study":
        raise InputError(f"{folder} holds a study: go on with `islands ask` and `islands tell`")
    if (origin := log.session["origin"]) is None:
        raise InputError(
            f"{folder} was started from Python, and its objective is not stored: "
            f"make the same call again with run_dir={str(folder)!r}"
        )
    options = {"budget": budget, "workers": workers, "address": address, "run_dir": str(folder)}
    options["accept_changes"] = accept_changes or None
    return _run(
        Experiment.from_origin(origin, log.space.describe()["parameters"]),
        assignments,
        options,
        json,
    )


@app.command(sort_key=2)
def status(folder: Path, /, *, json: bool = False) -> None:
    """Show how far a live or dead run is, what has failed, and whether it is still improving.

    Args:
        folder: The run's folder.
        json: Print it as JSON.
    """
    from islands import load
    from islands.cli.printing import print_status

    print_status(load(folder), json)


@app.command(sort_key=3)
def report(folder: Path, /, *, output: Path | None = None) -> None:
    """Write one self-contained HTML page about a run.

    Args:
        folder: The run's folder.
        output: Where to write it, if not to report.html in that folder.
    """
    from islands import load

    print(load(folder).report(output))


@app.command(sort_key=4)
def export(
    folder: Path,
    /,
    *,
    output: Path | None = None,
    format: Literal["csv", "parquet"] | None = None,
    front: bool = False,
) -> None:
    """Write a run's history as CSV or Parquet, which `initial` reads back.

    Args:
        folder: The run's folder.
        output: The file to write. Else CSV goes to standard output, Parquet to the folder.
        format: Follows from the file's name if it is not given.
        front: Write only the front of a run with several objectives.
    """
    from islands import load
    from islands.reporting.export import write_csv, write_parquet

    result = load(folder)
    if (rows := result.front if front else result.history) is None:
        raise InputError(f"--front: {folder} holds a run with one objective, which has no front")
    if format == "parquet" or (format is None and output and output.suffix.lower() == ".parquet"):
        output = output or folder / ("front.parquet" if front else "history.parquet")
        write_parquet(rows, output)
    else:
        write_csv(rows, output or sys.stdout)
    if output:
        print(output)


@app.command(sort_key=5)
def compare(file: Path, /, *, assignments: Assignments = None, json: bool = False) -> None:
    """Run a grid of settings over problems and seeds, and say which is better.

    Args:
        file: The comparison, in TOML.
        assignments: KEY=VALUE for any key of the file. May be repeated.
        json: Print the table as JSON.
    """
    from islands.cli.compare.command import run_comparison

    run_comparison(file, assignments or [], json)


@app.command(sort_key=6)
def ui(folder: Path | None = None, /, *, tracking: str | None = None, port: int = 5000) -> int:
    """Open MLflow on the latest run or comparison.

    Args:
        folder: Another to open, in the store that it was logged to.
        tracking: An MLflow URI, if not the default one.
        port: The local port to serve on.
    """
    from islands.tracking.ui import serve

    return serve(folder, tracking, port)


@app.command(sort_key=7)
def sync(folder: Path, /, *, tracking: str | None = None, experiment: str | None = None) -> int:
    """Bring MLflow up to date with a run, after it was down or the run was not tracked.

    Args:
        folder: The run's folder.
        tracking: An MLflow URI, if not the one that the run used.
        experiment: An MLflow experiment's name, likewise.
    """
    from islands import load
    from islands.tracking.process import catch_up

    return 0 if catch_up(folder.resolve(), load(folder).log, tracking, experiment) else 1


@app.command(sort_key=8)
def ask(
    file: Path,
    /,
    *,
    run_dir: str | None = None,
    count: Annotated[int, Parameter(alias="-n")] = 1,
    pending: bool = False,
    assignments: Assignments = None,
    accept_changes: bool = False,
) -> None:
    """Write points as CSV, for you to evaluate and fill in.

    Args:
        file: The experiment, in TOML. It needs no objective and no budget.
        run_dir: The study's folder. One that holds a study is reopened.
        count: Number of new trials.
        pending: Ask for none, and write those that have no result yet.
        assignments: KEY=VALUE for any setting. May be repeated.
        accept_changes: Go on although the bounds are wider.
    """
    from islands.cli import trials
    from islands.cli.experiment import Experiment

    options = {"run_dir": run_dir, "accept_changes": accept_changes or None}
    trials.ask(Experiment.read(file).with_overrides(assignments, options), count, pending)


@app.command(sort_key=9)
def tell(folder: Path, file: Path, /) -> None:
    """Record the results in a file that `ask` wrote: all of them or, if one is refused, none.

    Args:
        folder: The study's folder.
        file: The CSV file, with the column `value`, or one for each objective, filled in.
    """
    from islands.cli import trials

    trials.tell(folder, file)


def _run(
    experiment: Any, assignments: list[str] | None, options: dict[str, Any], json: bool
) -> int:
    from islands.cli.printing import print_result, redirect_output

    with redirect_output():
        result = experiment.with_overrides(assignments, options).run()
    print_result(result, json)
    if number := result.log.termination["signal"]:
        return 128 + number
    return 0 if result.x is not None else 1


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and CSV are UTF-8 in any locale
    try:
        status = app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:  # it has been printed
        status = 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except (InputError, RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        status = 128 + getattr(stop, "number", signal.SIGINT)
    sys.exit(status or 0)
