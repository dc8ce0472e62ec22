"""Evaluations that no island asks for: hill-valley tests, re-evaluations, and a fit's slopes."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from islands.algorithms import Optimum, Results, Task
from islands.algorithms.core.domain import Floats, Ints
from islands.journal.log import Purpose, RunLog
from islands.study.archipelago import Archipelago
from islands.study.differences import Differences
from islands.study.optima import Optima
from islands.study.racing import RACE_SHARE, Race, race_budget
from islands.study.spec import RunSpec
from islands.study.trials import Proposer, TrialQueue

EARLY_RACE_BUDGET = 40  # when a target or patience ends the search


class AuxiliaryEvaluations:
    def __init__(
        self,
        spec: RunSpec,
        task: Task,
        log: RunLog,
        trials: TrialQueue,
        islands: Archipelago,
        note: Callable[..., None],
    ) -> None:
        self._spec, self._task, self._log = spec, task, log
        self._trials, self._islands, self._note = trials, islands, note
        self._optima = Optima(task, self._centres)
        self._announced, self._noted = self._optima.known, self._optima.entries
        self._noted_at = 0
        self._race = Race(task) if task.noisy else None
        self._reserved = race_budget(spec.settings.budget or math.inf, task.workers)
        self._differences = Differences(task, log, trials, spec.settings.budget or math.inf)
        self._confirming = 0  # evaluations of a race that tests the target
        self._asked: Counter[object] = Counter()

    def restore(self, earlier: Results, with_optima: bool) -> None:
        """The results' ids are tickets."""
        if not len(earlier) or self._task.objectives > 1:
            return
        entries = []
        for record in self._log.records["optima"] if with_optima else ():
            listed = dict(zip(record["tickets"], record["converged"], strict=True))
            found = earlier[np.isin(earlier.ids, record["tickets"])]
            converged = map(listed.__getitem__, found.ids.tolist())
            entries = list(map(Optimum, found.points, found.costs.tolist(), converged))
        self._optima.restore(entries, earlier)
        self._differences.observe(earlier)
        if self._race:
            self._race.observe(0, earlier)
        self._publish()

    def observe(self, island: int, results: Results) -> None:
        if self._task.objectives > 1:  # a front has no optima, slopes or winner to settle
            return
        self._optima.observe(results)
        self._differences.observe(results)
        if self._race:
            self._race.observe(island, results)

    def offer(self, island: int, found: list[Optimum]) -> None:
        if found:
            self._optima.offer(island, found)
        self._publish()

    def begin_confirming(self, target: float, room: float) -> int:
        """If noisy values seem to have reached the target: the evaluations that will tell."""
        race, log, count = self._race, self._log, min(self._reserved, EARLY_RACE_BUDGET)
        if race is None or race.begun or self._confirming or room <= count + self._reserved:
            return 0
        if log.reaches(log.value_of(race.typical_cost), target):
            self._confirming = count
        return self._confirming

    def shorten_race(self) -> int:
        """The search ends now. Says how many evaluations the race may take."""
        self._reserved = self._confirming or min(self._reserved, EARLY_RACE_BUDGET)
        return 0 if self._race and self._race.begun else self._reserved

    @property
    def optimum_count(self) -> int:
        return len(self._optima.entries)

    def confirms(self, target: float) -> bool:
        """Whether the winner's repeats bear the target out. If not, the search may go on."""
        assert self._race is not None
        bound = self._log.value_of(self._race.upper_bound())
        self._race, self._confirming = self._race.renewed(), 0
        return self._log.reaches(bound, target)

    def left_for_search(self, room: float) -> float:
        if self._race is None or not self._race.has_candidates:
            return self._differences.left_for_search(room)
        return 0 if self._race.begun else room - (self._confirming or self._reserved)

    def ask(self, count: int, room: float, now: float, hurry: bool = False) -> bool:
        """Issue up to `count` points, if any are due. With `hurry`, a race waits for no result."""
        if race := self._race:
            begin_at, hurry_at = self._race_times()
            due = self.left_for_search(room) <= 0 or now >= begin_at
            if due and not race.begun and race.has_candidates:
                states, most = self._islands.states.values(), self._confirming or self._reserved
                fitted = [state.centres for state in states if state.residuals and state.centres]
                race.begin(self._centres(), min(room, most) // 2, fitted)
            if race.begun:
                purpose, points = race.ask(count, hurry or now >= hurry_at)
                return self._issue(race, race.island, purpose, points)
        elif self._trials.residual_count and len(points := self._differences.ask(count, room)):
            return self._issue(self._differences, 0, Purpose.JACOBIAN, points)
        island, points = self._optima.ask(count, self.left_for_search(room))
        return self._issue(self._optima, island, Purpose.PROBE, points)

    def close(self) -> None:
        self._optima.close()
        self._note_optima()

    def _race_times(self) -> tuple[float, float]:
        """Under a time limit: when the race begins, and when the repeats must."""
        if (limit := self._spec.settings.time_limit) is None:
            return math.inf, math.inf
        # A repeat must find a free worker, and then finish.
        repeats = min(max(RACE_SHARE / 2 * limit, 3 * self._log.recent_duration()), limit / 2)
        return limit - max(RACE_SHARE * limit, repeats), limit - repeats

    def _centres(self) -> list[Results]:
        return [state.centres for state in self._islands.states.values() if state.centres]

    def _issue(
        self, asker: Race | Optima | Differences, island: int, purpose: Purpose, points: Floats
    ) -> bool:
        if not len(points):
            return False

        def deliver(results: Results, paid: bool) -> None:
            asker.tell(results.with_residuals(None) if self._trials.residual_count else results)
            self._islands.deliver_unasked(island, results, paid)

        ids = self._asked[asker] + np.arange(len(points))
        self._asked[asker] += len(points)
        proposer = Proposer(self._spec.islands[island], purpose, deliver)
        x, rounded = self._log.space.decode(points), self._task.domain.round(points)
        self._trials.issue(proposer, x, rounded, ids)
        return True

    def _publish(self) -> None:
        entries, known, done = self._optima.entries, self._optima.known, self._islands.done
        if known is not self._announced:
            self._announced = known
            self._islands.announce(known, lambda: self._tickets(known))
        # Each record holds the whole list, so a long list is written less often.
        if entries is not self._noted and done >= self._noted_at + max(len(entries), done // 100):
            self._note_optima()

    def _note_optima(self) -> None:
        self._noted, self._noted_at = self._optima.entries, self._islands.done
        if entries := self._noted:
            pairs = zip(self._tickets(entries).tolist(), entries, strict=True)
            listed = {ticket: entry.converged for ticket, entry in pairs if ticket >= 0}
            self._note("optima", tickets=list(listed), converged=list(listed.values()))

    def _tickets(self, optima: list[Optimum]) -> Ints:
        """-1 for a point that is not recorded."""
        points = np.reshape([optimum.point for optimum in optima], (-1, self._task.dimension))
        tickets = self._trials.cache.find(self._log.space.decode(points))
        return np.where(self._log.is_recorded(tickets), tickets, -1)
