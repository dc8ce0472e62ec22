"""Opens a run's journal for one more session, be it the first or a resume."""

import secrets
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from islands.initial_data.reader import Initial, read_initial
from islands.journal.changes import check_rule, check_same_problem
from islands.journal.file import FORMAT, Journal
from islands.journal.log import Record, RunLog
from islands.problem.region import Region
from islands.problem.space import Space
from islands.settings import AlgorithmEntry, Settings
from islands.study.spec import RunSpec
from islands.study.starts import enter_given
from islands.study.termination import Termination, budget_spent, out_of_time, target_reached
from islands.tracking.address import destination, redacted


def describe_problem(
    name: str, space: Space, direction: str, objectives: Mapping[str, str | None] | None
) -> Record:
    problem = {"direction": direction, "space": space.describe(), "objective": {"name": name}}
    if not objectives:
        return problem
    directions = {key: own or direction for key, own in objectives.items()}
    # A row's value is its first objective.
    return problem | {"direction": next(iter(directions.values())), "objectives": directions}


def read_starts(space: Space, settings: Settings) -> tuple[Initial | None, Region | None]:
    """`initial`, within the region that `require` allows."""
    given = settings.initial
    initial = None if given is None else read_initial(given, space, settings.objectives or ())
    if settings.require is None:
        return initial, None
    region = Region(
        settings.require, space, initial.x if initial else np.empty((0, space.dimension))
    )
    return initial and initial.meeting_rule(region.allows(initial.x), space), region


def open_journal(
    folder: Path | None, problem: Record, settings: Settings, region: Region | None
) -> Journal:
    if folder and Journal.exists(folder):
        journal = Journal.open(folder)
        check_same_problem(journal.log, problem, settings.accept_changes, folder)
        if region:
            check_rule(journal.log, region, folder)
        return journal
    seed = secrets.randbelow(2**32) if settings.seed is None else settings.seed
    return Journal.create(
        folder, {"id": uuid.uuid4().hex, "created": time.time(), "seed": seed} | problem
    )


def describe_session(log: RunLog, problem: Record, settings: Settings) -> Record:
    """The part of a session's record that follows from what the user asked for."""
    sessions = log.records["session"]
    described, islands = settings.describe(), list(sessions[-1]["islands"] if sessions else ())
    if settings.seed is None:
        described["seed"] = (sessions[-1]["settings"] if sessions else log.header)["seed"]
    active: list[int] = []
    for entry in settings.algorithms:
        active.append(_island_number(islands, entry, taken=active))
    uri, experiment = destination(settings.tracking, settings.experiment, sessions)
    return {
        "settings": described,
        "islands": islands,
        "active": active,
        "space": problem["space"],
        "objective": problem["objective"],
        "tracking": uri and redacted(uri),
        "experiment": experiment,
    }


def begin_session(journal: Journal, description: Record, **more: Any) -> None:
    log = journal.log
    counts = {"time": log.elapsed, "evaluations": log.evaluations, "tickets": log.tickets}
    journal.note("session", format=FORMAT, date=time.time(), **counts | description | more)


def prepare_spec(
    journal: Journal,
    settings: Settings,
    initial: Initial | None,
    region: Region | None,
    over: Termination | None = None,
) -> RunSpec:
    """For the session that has just begun. Enters the given points."""
    session = journal.log.session
    starts = np.empty((0, journal.log.space.dimension))
    if initial:
        starts = enter_given(journal, initial, session["active"][0])
    # It is sent on, so it leaves out what may be secret, large or unable to travel.
    own = {"tracking": False, "initial": None, "callback": None, "require": None}
    settings = settings.model_copy(update=own | {"seed": session["settings"]["seed"]})
    return RunSpec(settings, session["active"], starts, over, region)


def already_over(log: RunLog, settings: Settings) -> Termination | None:
    if settings.budget and log.evaluations >= settings.budget:
        return budget_spent(settings.budget)
    if settings.time_limit and log.elapsed >= settings.time_limit:
        return out_of_time(settings.time_limit)
    target = settings.target
    if target is not None and log.termination and log.termination["reason"] == "target":
        # A noisy run's best draw says nothing, but its last target was borne out.
        best = log.settings["target"] if settings.noisy else log.value_of(log.best_cost)
        if log.reaches(best, target):
            return target_reached(target)
    return None


def _island_number(islands: list[Record], entry: AlgorithmEntry, taken: list[int]) -> int:
    """The entry's number among the run's islands. With other settings, it is another island."""
    kind, settings, chosen = getattr(entry, "__name__", type(entry).__name__).lower(), {}, {}
    if not isinstance(entry, type):
        settings = entry.model_dump(mode="json")
        # Defaults change with versions, and do not make it another island.
        chosen = entry.model_dump(mode="json", exclude_defaults=True)
    for number, island in enumerate(islands):
        if number not in taken and (island["algorithm"], island["chosen"]) == (kind, chosen):
            return number
    namesakes = sum(island["algorithm"] == kind for island in islands)
    name = f"{kind}-{namesakes + 1}" if namesakes else kind
    islands.append({"name": name, "algorithm": kind, "settings": settings, "chosen": chosen})
    return len(islands) - 1
