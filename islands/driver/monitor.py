"""Follows the journal on the user's behalf: the display, notices and the callback."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from islands.analysis.progress import Progress
from islands.journal.file import Journal
from islands.journal.log import RunLog
from islands.problem.arguments import Arguments
from islands.reporting.display import Display
from islands.settings import Settings
from islands.study.termination import Termination


class Monitor:
    def __init__(
        self,
        journal: Journal,
        arguments: Arguments,
        settings: Settings,
        start_tracker: Callable[[], Any],
    ) -> None:
        """`start_tracker` is put off, as it would slow the run's start. It may be called often."""
        self.display = Display(settings.progress)
        self._journal, self._arguments = journal, arguments
        log = journal.log
        self._callback = settings.callback
        self.start_tracker = start_tracker
        self._virtual = not isinstance(settings.backend, str)
        self._origin = time.monotonic() - log.elapsed
        self._evaluations = log.evaluations
        self._notices = len(log.records["notice"])
        self._termination: Termination | None = None
        if len(log.records["session"]) > 1:
            start_tracker()  # MLflow still says that the run has ended
            self.warn(
                f"Resuming the run in {journal.folder}, after {log.evaluations:,} evaluations."
            )

    @property
    def _log(self) -> RunLog:
        return self._journal.log

    def now(self) -> float:
        return self._log.elapsed if self._virtual else time.monotonic() - self._origin

    def progress(self) -> Progress:
        return Progress(self._log, self.now(), self._arguments)

    def poll(self) -> Termination | None:
        """Says when the callback has asked to stop."""
        self._pass_on_notices()
        if self._log.evaluations > self._evaluations:
            self._evaluations = self._log.evaluations
            # The run's clock leaves out Ray's start.
            self._origin = time.monotonic() - self._log.elapsed
            if self._callback and not self._termination and self._asks_to_stop(self._callback):
                self._termination = Termination("callback", "Stopped by the callback.")
        if self.display.due:
            self.display.show(self.progress())
        return self._termination

    def warn(self, text: str) -> None:
        self.display.warn(text)

    def close(self) -> None:
        self._pass_on_notices()
        self.display.close(self.progress())

    def _pass_on_notices(self) -> None:
        for notice in self._log.records["notice"][self._notices :]:
            self.display.warn(notice["text"])
            self._notices += 1

    def _asks_to_stop(self, callback: Callable[[Progress], Any]) -> bool:
        try:
            answer = callback(self.progress())
            return isinstance(answer, bool | np.bool_) and bool(answer)
        except StopIteration:  # SciPy's way
            return True
