"""One run from start to end, as the user's process sees it."""

import dataclasses
import functools
import math
import shlex
import signal
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from islands.backends.base import Backend
from islands.backends.inline import InlineBackend
from islands.backends.simulated import Simulated, SimulatedBackend
from islands.driver.session import already_over, begin_session, open_journal
from islands.driver.signals import stopping_on_signals
from islands.driver.watcher import Watcher
from islands.errors import InputError, ObjectiveError, RunError, brief
from islands.journal.file import Journal
from islands.journal.folder import claim
from islands.journal.log import Record, RunLog
from islands.problem.command import Command
from islands.problem.gate import Gate
from islands.problem.identity import identify
from islands.problem.initial import read_initial
from islands.problem.space import Space
from islands.search.coordinator import Coordinator
from islands.search.ending import Ending, stopped_by
from islands.search.plan import Plan
from islands.settings import Settings
from islands.tracking.process import Tracker
from islands.views.display import Display
from islands.views.result import Result
from islands.views.wording import number, point

LAST_WRITE_WAIT_SECONDS = 10

# What it puts on the stack is closed only after the user has been given the result.
Search = Callable[[Plan, Journal, Watcher, ExitStack], Ending]


def run(
    objective: Callable[[Any], Any],
    given_space: Any,
    direction: Literal["minimize", "maximize"],
    settings: Settings,
    origin: Record | None = None,
) -> Result:
    """`origin` is the experiment, kept in the journal so that `islands resume` can run it again."""
    if not callable(objective):
        raise InputError(f"objective = {brief(objective)}: should be a function or a Command")
    space = Space.of(given_space)
    initial = None if settings.initial is None else read_initial(settings.initial, space)
    problem = {"direction": direction, "space": space.describe(), "objective": identify(objective)}
    if settings.backend != "ray" and settings.workers is None:
        settings = settings.model_copy(update={"workers": 1})
    with ExitStack() as stack:
        kept = None if settings.run_dir is False else stack.enter_context(claim(settings.run_dir))
        folder = kept
        if kept is None and (settings.backend == "ray" or settings.tracking is not False):
            # Other processes learn of the run through its journal.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="islands-")))
        if isinstance(objective, Command):
            if settings.vectorized:
                raise InputError("vectorized: a Command takes one point at a time")
            objective = objective.prepare(list(space.parameters), kept)
            stack.callback(objective.tidy)
        bad_infinity = math.inf if direction == "minimize" else -math.inf
        gate = Gate(objective, space.arguments, settings.vectorized, bad_infinity)
        search = _prepare_search(gate, settings)
        journal = open_journal(folder, problem, settings)
        over = already_over(journal.log, settings)
        plan = begin_session(journal, problem, settings, initial, origin)
        tracker = stack.enter_context(
            Tracker(folder, plan.settings.tracking or None, settings.experiment)
        )
        cluster = stack.enter_context(ExitStack())
        watcher = Watcher(journal.log, space.arguments, settings, tracker.start)
        resume = _how_to_resume(kept, origin)
        try:
            with stopping_on_signals():
                ending = over or search(plan, journal, watcher, cluster)
        except KeyboardInterrupt as stop:
            ending = stopped_by(getattr(stop, "number", signal.SIGINT))
        except BaseException as error:
            with suppress(RunError):
                _end(journal, watcher, Ending("error", f"The run failed: {error}"))
                watcher.display.say(resume if journal.log.successes else "")
            raise
        _end(journal, watcher, ending)
        if initial:
            initial.check_constraints(journal.log.constraint_count)
        result = Result(journal.log, kept, space.arguments)
        _sum_up(result, watcher.display, resume)
        tracker.release()
        cluster.close()
        tracker.finish(watcher.display, kept, hurry=ending.signal is not None)
    if ending.signal not in (None, signal.SIGINT) and origin is None:
        raise SystemExit(128 + ending.signal)  # the rest of a script should not run on
    if ending.reason == "hopeless" or (
        ending.waits and result.x is None and _failures(journal.log)
    ):
        raise ObjectiveError(_never_worked(journal.log))
    return result


def _prepare_search(gate: Gate, settings: Settings) -> Search:
    """Checks what can be checked before anything is written or started."""
    if settings.backend == "ray":
        from islands.backends.ray.supervisor import Supervisor

        return Supervisor(gate, settings)
    return functools.partial(
        _search_here, dataclasses.replace(gate, let_through=(KeyboardInterrupt,))
    )


def _search_here(
    gate: Gate, plan: Plan, journal: Journal, watcher: Watcher, _: ExitStack
) -> Ending:
    settings, elapsed = plan.settings, journal.log.elapsed
    workers = settings.workers or 1
    backend: Backend
    if isinstance(settings.backend, Simulated):
        backend = SimulatedBackend(gate, workers, settings.timeout, elapsed, settings.backend)
    else:
        backend = InlineBackend(gate, workers, settings.timeout, elapsed)
    watcher.under_way()
    with journal.writing():
        return Coordinator(plan, journal, backend).run(watcher.look)


def _end(journal: Journal, watcher: Watcher, ending: Ending) -> None:
    try:
        with journal.writing(wait=LAST_WRITE_WAIT_SECONDS):
            time = watcher.now()
            if ending.reason == "time_limit":  # the virtual clock has run on since the last result
                time = max(time, journal.log.session["settings"]["time_limit"])
            journal.note("end", time=time, **dataclasses.asdict(ending))
    finally:
        watcher.close()


def _sum_up(result: Result, display: Display, resume: str) -> None:
    say = display.warn if result.reason == "signal" else display.say
    say(result.message)
    if result.success:
        error = "" if result.stderr is None else f" +- {result.stderr:.2g}"
        say(f"Best value {number(result.fun)}{error} at {point(result.x)}")
    if result.x is not None and (failures := _failures(result.log)):
        cause, count = failures.most_common(1)[0]
        failed = result.nfev - result.log.successes
        display.say(f"{failed:,} evaluations failed; {count:,} of them with {brief(cause)}")
    if result.reason == "signal":
        say(resume)
    elif result.run_dir:
        say(f"Run folder: {result.run_dir}")


def _how_to_resume(folder: Path | None, origin: Record | None) -> str:
    if folder is None:
        return ""
    if origin:
        return f"To go on: islands resume {shlex.quote(str(folder))}"
    return f"To go on, make the same call with run_dir={str(folder)!r}"


def _failures(log: RunLog) -> Counter[str]:
    return Counter(detail["error"] for detail in log.details.values() if "error" in detail)


def _never_worked(log: RunLog) -> str:
    opening = f"the objective failed in all {log.evaluations:,} evaluations"
    if not (failures := _failures(log)):
        return f"{opening}: it returned NaN, None or infinity"
    commonest = failures.most_common(1)[0][0]
    detail = next(d for d in reversed(log.details.values()) if d.get("error") == commonest)
    trace = detail.get("traceback", "")
    return f"{opening}:\n\n" + (trace if commonest in trace else f"{commonest}\n{trace}").rstrip()
