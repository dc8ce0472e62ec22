"""Ask and tell, for evaluations that run in a lab or a batch queue."""

import copy
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from islands.algorithms import REGISTRY
from islands.driver import session
from islands.driver.told import new_outcomes
from islands.errors import InputError, brief
from islands.journal.changes import check_same_problem
from islands.journal.file import Journal
from islands.journal.locks import claim
from islands.journal.log import RunLog
from islands.problem.space import Space
from islands.process.signals import require_posix
from islands.reporting.display import Display
from islands.result import Result, load
from islands.settings import MAX_WORKERS, AlgorithmLike, Settings, StudySettings
from islands.settings.migration import Migration
from islands.study.replay import ReplayedSearch
from islands.study.spec import RunSpec
from islands.tracking.address import destination
from islands.tracking.process import sync_later
from islands.validation import checked, explaining_keywords

OBJECTIVE_NAME = "study"
LOCK_WAIT_SECONDS = 120  # for other processes that ask or tell
_STORED = ("budget", "target", "workers", "seed", "adaptive_shares", "find", "tolerance", "noisy")


@dataclass(frozen=True, eq=False)
class Trial:
    """A point to evaluate. `x` is what an objective would get."""

    id: int
    x: Any


class Study:
    """The search of `minimize`, with the evaluations left to you. The same call reopens it.

    >>> study = islands.Study({"heat": (20, 90)}, run_dir="runs/lab")  # doctest: +SKIP
    >>> for trial in study.ask(8):  # doctest: +SKIP
    ...     study.tell(trial.id, measure(trial.x))

    Results may be told in any order, and from any process. docs/ask-and-tell.md has the details.
    """

    @explaining_keywords
    def __init__(
        self,
        space: Any,
        direction: Literal["minimize", "maximize"] = "minimize",
        *,
        objectives: Sequence[str] | Mapping[str, str] | None = None,
        budget: int | None = None,
        target: float | None = None,
        patience: int | None = None,
        require: Callable[[Any], Any] | None = None,
        workers: int | None = None,
        algorithms: AlgorithmLike | Sequence[AlgorithmLike] = ("bso", "spo", "milsca"),
        migration: Migration | Mapping[str, Any] | bool = True,
        adaptive_shares: bool = True,
        find: Literal["best", "all"] = "best",
        tolerance: float = 0.0,
        noisy: bool = False,
        initial: Any = None,
        seed: int | None = None,
        run_dir: str | os.PathLike[str] | Literal[False] | None = None,
        accept_changes: bool = False,
        tracking: str | bool | None = None,
        experiment: str | None = None,
        progress: bool = True,
    ) -> None:
        given = {name: value for name, value in locals().items() if name in Settings.model_fields}
        require_posix()
        settings, self._space = checked(StudySettings, given), Space.of(space)
        if direction not in ("minimize", "maximize"):
            raise InputError(f"direction = {brief(direction)}: should be 'minimize' or 'maximize'")
        if settings.run_dir is False:
            if settings.tracking:
                raise InputError("tracking: MLflow follows a study's folder, so give a run_dir")
            settings = settings.model_copy(update={"tracking": False})
        points, region = session.read_starts(self._space, settings)
        self._problem = session.describe_problem(
            OBJECTIVE_NAME, self._space, direction, settings.objectives
        )
        with ExitStack() as stack:
            folder = None
            if settings.run_dir is not False:
                folder = stack.enter_context(claim(settings.run_dir, LOCK_WAIT_SECONDS))
            self._attach(session.open_journal(folder, self._problem, settings, region), settings)
            if self._log.tickets:
                counts = f"{self._log.evaluations:,} results, {len(self._log.pending):,} pending"
                self._display.say(f"Resuming the study in {folder}: {counts}.")
            with self._journal.writing():
                starts = [] if points is None else points.x[~points.known].tolist()
                self._starts = [[None if math.isnan(c) else c for c in x] for x in starts]
                self._join_session()
                self._spec: RunSpec | None = session.prepare_spec(
                    self._journal, settings, points, region
                )

    @classmethod
    def open(cls, run_dir: str | os.PathLike[str]) -> Self:
        """A stored study, with the space and settings that it last had.

        The journal stores no objects: a choice that is one is given by its name, and a study
        with `require` or an algorithm of your own can be told but not asked.
        """
        require_posix()
        study, folder = cls.__new__(cls), Path(run_dir).expanduser().resolve()
        journal = Journal.open(folder)
        log = journal.log if journal.log.records["session"] else load(folder).log
        stored = log.session
        if stored["settings"]["backend"] != "study":
            raise InputError(f"{folder} holds a run with an objective of its own, not a study")
        islands = [stored["islands"][number] for number in stored["active"]]
        given = {name: stored["settings"].get(name) for name in (*_STORED, "migration", "patience")}
        given["tracking"] = None if stored["tracking"] else False
        if built_in := all(island["algorithm"] in REGISTRY for island in islands):
            given["algorithms"] = [{"name": i["algorithm"]} | i["chosen"] for i in islands]
        else:
            del given["migration"]
        study._space, study._starts = log.space, stored["starts"]
        study._problem = session.describe_problem(
            OBJECTIVE_NAME, log.space, log.header["direction"], log.header.get("objectives")
        )
        study._attach(journal, settings := checked(StudySettings, given))
        starts = np.array(stored["starts"], float).reshape(-1, log.space.dimension)
        study._spec = (
            RunSpec(settings, stored["active"], starts)
            if built_in and not stored["settings"].get("require")
            else None
        )
        return study

    @property
    def run_dir(self) -> Path | None:
        return self._journal.folder

    @property
    def objectives(self) -> list[str]:
        """Their names, if there are several."""
        return self._log.objectives.names

    @property
    def pending(self) -> list[Trial]:
        """The trials that have no result yet."""
        with self._lock:
            self._journal.catch_up()
            check_same_problem(self._log, self._problem, True, self.run_dir)
            return self._trials(sorted(self._log.pending))

    def ask(self, count: int = 1) -> list[Trial]:
        """New trials: fewer than `count`, or none, once the budget or the space is used up."""
        if not (isinstance(count, Integral) and 0 <= int(count) <= MAX_WORKERS):
            raise InputError(f"ask({brief(count)}): give a count from 0 to {MAX_WORKERS:,}")
        if self._spec is None:
            raise InputError(
                "this study has a rule or algorithms of your own: ask with islands.Study(...)"
            )
        with self._writing():
            self._join_session()
            return self._trials(self._advance(int(count)))

    def tell(self, id: int, returned: Any) -> None:
        """Record anything that an objective may return for a trial, or None for a failure."""
        self.tell_all([(id, returned)])

    def tell_all(self, results: Iterable[tuple[int, Any]]) -> None:
        """Record (id, result) pairs: all of them or, if one is refused, none."""
        results = list(results)
        with self._writing():
            log = self._log
            if not (new := new_outcomes(log, results)):
                return
            rows = log.table[list(new)]
            rows["value"], rows["status"], details = zip(*new.values(), strict=True)
            rows["worker"], rows["finished"] = -1, self._now()
            self._journal.record(rows, {t: d for t, d in zip(new, details, strict=True) if d})
            if self._spec and self._may_be_over() and self._is_current():
                self._advance(0)
        if self._store[0] and self.run_dir:
            sync_later(self.run_dir, self._store[0], self._store[1])

    def result(self) -> Result:
        """The result so far, with all that any process has told."""
        if self.run_dir is None:
            with self._lock:
                return Result(copy.deepcopy(self._log), None, self._space.arguments)
        return Result(load(self.run_dir).log, self.run_dir, self._space.arguments)

    def __repr__(self) -> str:
        log = self._log
        return (
            f"Study(run_dir={self.run_dir!r}, nfev={log.evaluations}, pending={len(log.pending)})"
        )

    @property
    def _log(self) -> RunLog:
        return self._journal.log

    def _attach(self, journal: Journal, settings: Settings) -> None:
        self._journal, self._settings = journal, settings
        self._display = Display(settings.progress)
        sessions = journal.log.records["session"]
        self._store = destination(settings.tracking, settings.experiment, sessions)
        self._search: ReplayedSearch | None = None
        self._lock = threading.Lock()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, ExitStack() as stack:
            if self.run_dir and self.run_dir.is_dir():  # else the journal says that it is gone
                stack.enter_context(claim(self.run_dir, LOCK_WAIT_SECONDS))
            try:
                stack.enter_context(self._journal.writing())
                yield
            except KeyboardInterrupt:
                self._search = None
                self._journal.read_again()
                raise

    def _description(self) -> dict[str, Any]:
        description = session.describe_session(self._log, self._problem, self._settings)
        return description | {"starts": self._starts}

    def _is_current(self) -> bool:
        """Whether the journal's last session has this study's settings."""
        sessions = self._log.records["session"]
        return bool(sessions) and all(
            sessions[-1].get(k) == v for k, v in self._description().items()
        )

    def _join_session(self) -> None:
        if not self._is_current():
            if self._log.records["session"]:  # another process may have changed the problem
                check_same_problem(
                    self._log, self._problem, self._settings.accept_changes, self.run_dir
                )
            session.begin_session(self._journal, self._description(), origin=None)

    def _may_be_over(self) -> bool:
        log, target = self._log, self._settings.target
        spent = log.evaluations >= (self._settings.budget or math.inf)
        reached = target is not None and log.reaches(log.value_of(log.best_cost), target)
        return spent or reached or bool(self._settings.patience) or log.tickets >= log.space.size

    def _advance(self, count: int) -> list[int]:
        log, notices = self._log, len(self._log.records["notice"])
        if log.termination or self._spec is None:
            return []
        kept, self._search = self._search, None  # one that an error cuts short is not used again
        search = ReplayedSearch.for_journal(self._spec, log, count, kept)
        tickets = search.ask(self._journal, count, self._now())
        self._search = search
        for notice in log.records["notice"][notices:]:
            self._display.warn(notice["text"])
        return tickets

    def _now(self) -> float:
        return max(time.time() - self._log.header["created"], self._log.elapsed)

    def _trials(self, tickets: list[int]) -> list[Trial]:
        return list(map(Trial, tickets, self._space.arguments.each(self._log.table["x"][tickets])))
