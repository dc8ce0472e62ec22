"""Makes a comparison's runs in parallel, and presents what they show."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from pydantic_core import to_json

from islands.cli.compare.builtin import is_builtin, load_builtin
from islands.cli.compare.design import Design, Run
from islands.cli.compare.measures import check_groups, make_groups, together
from islands.cli.compare.parallel import in_processes, with_progress
from islands.cli.compare.presentation import mlflow_children, tables, write_files
from islands.cli.compare.ranking import Group
from islands.cli.compare.runner import Runner, RunOutcome
from islands.cli.compare.verdict import conclusion
from islands.cli.experiment import changed, parse_assignments, read_toml
from islands.cli.printing import redirect_output
from islands.errors import InputError, RunError
from islands.journal.locks import claim
from islands.process.capacity import usable_cpus
from islands.process.signals import stopping_on_signals
from islands.tracking.comparison import Comparison, log_comparison
from islands.validation import checked


def run_comparison(file: Path, assignments: list[str], as_json: bool) -> None:
    changes = parse_assignments(assignments)
    design = checked(Design, changed(read_toml(file), changes))
    base, runs = file.resolve().parent, design.runs()
    check_groups(runs)
    home = Path.cwd() if "run_dir" in changes or not design.run_dir else base
    with claim(home / (design.run_dir or f"runs/{file.stem}")) as folder:
        runner = Runner(design, base, folder)
        with redirect_output(), stopping_on_signals():
            outcomes = _run_all(runner, runs)
        _present(file.stem, design, make_groups(runs, outcomes), folder, as_json)


def _present(name: str, design: Design, groups: list[Group], folder: Path, as_json: bool) -> None:
    """The conclusion comes last, where it is read."""
    total = together(groups)
    sentences = conclusion(groups, total)
    files = write_files(folder, groups, total, sentences)
    print(f"The tables and convergence bands: {files[0]}", file=sys.stderr)
    rows = to_json({group.name: group.rows for group in groups}, inf_nan_mode="null").decode()
    print(rows if as_json else tables(groups, total), flush=True)
    if design.tracking is not False:
        children = mlflow_children(groups, design.all_setups())
        comparison = Comparison(name, sentences[-1], children, files)
        print(log_comparison(design.tracking, folder, comparison), file=sys.stderr)
    print(*sentences, sep="\n", file=sys.stderr if as_json else sys.stdout)


def _run_all(runner: Runner, runs: list[Run]) -> list[RunOutcome]:
    # First, while no `experiments` of the user's is on the import path.
    for name in filter(is_builtin, {run.problem for run in runs}):
        load_builtin(name)
    # Every run is checked before any is made. Two set-ups may come to the same run.
    paths: dict[Path, Run] = {}
    aims: dict[tuple[str, str], object] = {}
    for run in runs:
        prepared = runner.prepare(run)
        aim = (prepared.direction, list((prepared.settings.objectives or {}).items()))
        if aims.setdefault((run.group, run.problem), aim) != aim:
            raise InputError(f"{run.problem}: all set-ups need the same direction and objectives")
        paths[runner.path(prepared)] = run
        runner.sources.loaded(prepared.packages)
    stored = {path.parent: run for path, run in paths.items() if path.parent.exists()}
    with _parallel_map(runner, runs) as for_each:
        for_each(runner.discard_if_stale, list(stored.values()))
        missing = [run for path, run in paths.items() if not path.exists()]
        print(f"{len(paths):,} runs, of which {len(missing):,} are still to do", file=sys.stderr)
        for_each(runner.outcome, missing)
    return [runner.outcome(run) for run in runs]


@contextmanager
def _parallel_map(runner: Runner, runs: list[Run]) -> Iterator[Callable[..., object]]:
    design = runner.design
    if design.backend == "simulated":
        try:
            yield partial(in_processes, design.parallel or usable_cpus())
        except BrokenExecutor:
            raise RunError(
                "the objective ended its process: compare it with backend = 'ray'"
            ) from None
        return
    from islands.execution.ray.session import shared_ray

    with shared_ray(design.address) as cpus:
        # Runs that compete for CPUs would spoil each other's times.
        widest = max(runner.prepare(run).settings.workers or cpus for run in runs)
        at_once = design.parallel or max(1, cpus // max(widest, 1))
        # One process holds the modules of one folder at a time.
        files = (runner.base / run.problem for run in runs if not is_builtin(run.problem))
        with ThreadPool(1 if len({f.resolve().parent for f in files}) > 1 else at_once) as threads:
            yield lambda work, some: with_progress(threads.imap_unordered(work, some), len(some))
