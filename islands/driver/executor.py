"""Sets up what evaluates the objective: Ray, or a backend in this process."""

import dataclasses
import functools
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from islands.driver.monitor import Monitor
from islands.errors import InputError
from islands.execution.base import Backend
from islands.execution.coordinator import Coordinator
from islands.execution.inline import InlineBackend
from islands.execution.simulated import SimulatedBackend
from islands.journal.file import Journal
from islands.journal.log import Record
from islands.problem.command.command import Command
from islands.problem.evaluator import Evaluator
from islands.problem.objectives import SIGNS, signs_of
from islands.problem.space import Space
from islands.settings import Settings
from islands.settings.simulated import Simulated
from islands.study.spec import RunSpec
from islands.study.termination import Termination

# Runs the coordinator. What it puts on the stack is closed once the user has the result.
Executor = Callable[[RunSpec, Journal, Monitor, ExitStack], Termination]


def make_executor(
    objective: Callable[[Any], Any],
    space: Space,
    problem: Record,
    settings: Settings,
    run_dir: Path | None,
    stack: ExitStack,
) -> Executor:
    """Checks what can be checked before anything is written or started."""
    sign, signs = SIGNS[problem["direction"]], signs_of(problem)
    if isinstance(objective, Command):
        if settings.vectorized:
            raise InputError("vectorized: a Command takes one point at a time")
        objective = objective.prepare(list(space.parameters), run_dir, signs)
        stack.callback(objective.tidy)
    evaluator = Evaluator(objective, space.arguments, settings.vectorized, sign, signs)
    if settings.backend == "ray":
        from islands.execution.ray.supervisor import Supervisor

        return Supervisor(evaluator, settings)
    interruptible = dataclasses.replace(evaluator, let_through=(KeyboardInterrupt,))
    return functools.partial(_execute_here, interruptible)


def _execute_here(
    evaluator: Evaluator, spec: RunSpec, journal: Journal, monitor: Monitor, _: ExitStack
) -> Termination:
    settings = spec.settings
    common = (evaluator, settings.workers or 1, settings.timeout, journal.log.elapsed)
    backend: Backend
    if isinstance(settings.backend, Simulated):
        backend = SimulatedBackend(*common, settings.backend)
    else:
        backend = InlineBackend(*common)
    monitor.start_tracker()
    with journal.writing():
        return Coordinator(spec, journal, backend).run(monitor.poll)
