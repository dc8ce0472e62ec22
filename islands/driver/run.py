"""One run from start to end, as the user's process sees it."""

import dataclasses
import functools
import signal
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, NoReturn

from islands.driver import session
from islands.driver.executor import make_executor
from islands.driver.monitor import Monitor
from islands.driver.summary import how_to_resume, print_summary, raise_if_it_never_worked
from islands.errors import InputError, RunError, brief
from islands.initial_data.reader import Initial
from islands.journal.changes import ChangedProblemError
from islands.journal.file import Journal
from islands.journal.locks import claim
from islands.journal.log import Record
from islands.problem.command.command import Command
from islands.problem.region import Region
from islands.problem.space import Space
from islands.process.signals import require_posix, signals_deferred, stopping_on_signals
from islands.reporting.display import Display
from islands.result import Result
from islands.settings import Settings
from islands.study.spec import RunSpec
from islands.study.termination import Termination, stopped_by
from islands.tracking.address import destination
from islands.tracking.process import Tracker

LAST_WRITE_WAIT_SECONDS = 10


def run(
    objective: Callable[[Any], Any],
    given_space: Any,
    direction: Literal["minimize", "maximize"],
    settings: Settings,
    origin: Record | None = None,
) -> Result:
    """`origin` is the experiment, kept in the journal so that `islands resume` can run it again."""
    require_posix()
    if not callable(objective):
        raise InputError(f"objective = {brief(objective)}: should be a function or a Command")
    space = Space.of(given_space)
    initial, region = session.read_starts(space, settings)
    problem = session.describe_problem(_name(objective), space, direction, settings.objectives)
    if settings.backend != "ray" and settings.workers is None:
        settings = settings.model_copy(update={"workers": 1})
    with ExitStack() as stack:
        kept, folder = _folders(settings, stack)
        execute = make_executor(objective, space, problem, settings, kept, stack)
        journal = session.open_journal(folder, problem, settings, region)
        length = journal.length
        store = destination(settings.tracking, settings.experiment, journal.log.records["session"])
        spec = _begin(journal, problem, settings, initial, region, origin)
        tracker = stack.enter_context(Tracker(folder, *store))
        monitor = Monitor(journal, space.arguments, settings, tracker.start)
        cluster = stack.enter_context(ExitStack())
        try:
            termination = _execute(lambda: execute(spec, journal, monitor, cluster), spec, journal)
            _end(journal, monitor, termination)
        except ChangedProblemError:
            journal.cut_back(length)
            raise
        except BaseException as error:
            _fail(error, journal, monitor, kept)
            if isinstance(error, RunError | KeyboardInterrupt):
                vars(error)["result"] = Result(journal.log, kept, space.arguments)
            raise
        finally:
            monitor.close()
        result = Result(journal.log, kept, space.arguments)
        print_summary(result, monitor.display)
        stop = _shut_down(tracker, cluster, monitor.display, kept, termination.signal)
    if stop and origin is None:
        _exit_script(stop, result)
    raise_if_it_never_worked(result)
    return result


def _name(objective: Any) -> str:
    if isinstance(objective, functools.partial):
        return _name(objective.func)
    if isinstance(objective, Command):
        return objective.name
    return getattr(objective, "__name__", type(objective).__name__)


def _folders(settings: Settings, stack: ExitStack) -> tuple[Path | None, Path | None]:
    """The folder that is kept, and the journal's."""
    if settings.run_dir is not False:
        kept = stack.enter_context(claim(settings.run_dir))
        return kept, kept
    if settings.backend != "ray" and settings.tracking is False:
        return None, None
    # Other processes learn of the run through its journal.
    return None, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="islands-")))


def _begin(
    journal: Journal,
    problem: Record,
    settings: Settings,
    initial: Initial | None,
    region: Region | None,
    origin: Record | None,
) -> RunSpec:
    log = journal.log
    over = session.already_over(log, settings)
    description = session.describe_session(log, problem, settings)
    check = not settings.accept_changes if log.successes else None
    with journal.writing():
        session.begin_session(journal, description, origin=origin, check=check)
        return session.prepare_spec(journal, settings, initial, region, over)


def _execute(execute: Callable[[], Termination], spec: RunSpec, journal: Journal) -> Termination:
    if spec.over and not journal.log.needs_check:
        return spec.over
    try:
        with stopping_on_signals():
            return execute()
    except KeyboardInterrupt as stop:
        journal.read_again()
        return stopped_by(getattr(stop, "number", signal.SIGINT))


def _end(journal: Journal, monitor: Monitor, termination: Termination) -> None:
    with journal.writing(wait=LAST_WRITE_WAIT_SECONDS):
        time = monitor.now()
        if termination.reason == "time_limit":  # the virtual clock has run on since the last result
            time = max(time, journal.log.settings["time_limit"])
        journal.note("end", time=time, **dataclasses.asdict(termination))


def _fail(error: BaseException, journal: Journal, monitor: Monitor, kept: Path | None) -> None:
    termination = Termination("error", f"The run failed: {error}")
    journal.log.termination = dataclasses.asdict(
        termination
    )  # for the result, if it cannot be written
    with suppress(RunError):
        _end(journal, monitor, termination)
    if kept and journal.log.successes and Journal.exists(kept):
        monitor.display.say(how_to_resume(journal.log, kept))


def _shut_down(
    tracker: Tracker, cluster: ExitStack, display: Display, kept: Path | None, stop: int | None
) -> int | None:
    """Gives the signal that has stopped the run, or that comes meanwhile."""
    try:
        tracker.release()
        with signals_deferred():
            cluster.close()
        tracker.finish(display, kept, hurry=stop is not None)
    except KeyboardInterrupt:
        return stop or signal.SIGINT
    return stop


def _exit_script(stop: int, result: Result) -> NoReturn:
    """After a signal, the rest of a script should not run on."""
    leaving = KeyboardInterrupt() if stop == signal.SIGINT else SystemExit(128 + stop)
    vars(leaving)["result"] = result
    raise leaving
