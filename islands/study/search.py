"""The island model: proposes trials and takes their outcomes. Its caller owns the loop."""

import functools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from islands.algorithms import Results, Task
from islands.algorithms.core.domain import Floats, Ints
from islands.errors import RunError
from islands.journal.file import Journal
from islands.journal.log import Purpose
from islands.problem.outcomes import Status
from islands.study import termination
from islands.study.archipelago import Archipelago
from islands.study.auxiliary import AuxiliaryEvaluations
from islands.study.batching import QUICK_SECONDS, BatchPolicy
from islands.study.hosts import IslandFailed, IslandHosts, Replied
from islands.study.patience import Stagnation
from islands.study.spec import RunSpec
from islands.study.starts import given_that_ends_the_run, given_with_unknown_constraints
from islands.study.termination import Termination
from islands.study.trials import Proposer, ReplayMismatchError, TrialQueue

# Evaluations for each worker that algorithms plan for when there is no budget.
GUESSED_ROUNDS = 500
# An island that keeps proposing known points has random new ones evaluated in its name.
DUPLICATES_BEFORE_RANDOM = 20
MAX_FRUITLESS_DRAWS = 10  # in a row, whose points were all repaired into known ones
# An island that fails again within this many results would only go on failing.
RESULTS_TO_EARN_RESTART = 100
MAX_DEATHS_IN_A_ROW = 5


class Search:
    """Call `advance`, `receive` the islands' replies, and take and record `trials`."""

    def __init__(
        self,
        spec: RunSpec,
        journal: Journal,
        hosts: IslandHosts,
        workers: int,
        now: Callable[[], float],
    ) -> None:
        self._spec, self._settings = spec, spec.settings
        self._journal, self._log, self._now = journal, journal.log, now
        self._space = space = journal.log.space
        self._task = Task(
            dimension=space.dimension,
            budget=self._settings.budget or GUESSED_ROUNDS * workers,
            workers=workers,
            islands=len(spec.islands),
            discrete=space.discrete,
            noisy=self._settings.noisy,
            find_all=self._settings.find == "all",
            tolerance=self._settings.tolerance,
            conditions=space.conditions,
            rule=spec.region,
            objectives=len(self._log.objectives) or 1,
        )
        self.policy = BatchPolicy(self._settings, self._task)
        self.termination: Termination | None = None
        self.trials = TrialQueue(journal, spec, self._on_release)
        self._islands = Archipelago(spec, self._task, hosts, self._log, self._note, self._observe)
        self._budget = self._settings.budget or math.inf  # less while a noisy target is tested
        self._rng = np.random.default_rng(spec.seed(2))
        self._duplicates: Counter[int] = Counter()
        self._deaths: Counter[int] = Counter()
        self._stalls = self._fruitless_draws = 0
        self._size = space.size  # less, once no further point can be found
        self._out_of_points: Termination | None = None  # waits for the points under way
        self._confirm_from = 0  # evaluations, before which a noisy target is not tested again
        self._out_of_patience: Termination | None = None  # waits for a noisy run's race
        self._guarding_replay(self._start, not self.trials.replaying)

    @property
    def busy(self) -> bool:
        """Whether a reply from an island is due."""
        return self._islands.busy

    @property
    def batch(self) -> int:
        return self.policy.batch(self._islands.done)

    def resize(self, workers: int) -> None:
        if workers != self._task.workers:
            self._task.workers = workers
            self._task.budget = self._settings.budget or GUESSED_ROUNDS * workers
            self._islands.announce_task()

    def advance(self, window: Callable[[int], int]) -> None:
        """Release results, and ask for points until `window(batch)` are under way."""
        self._guarding_replay(self._advance, window)

    def receive(self, event: Replied | IslandFailed) -> None:
        if isinstance(event, IslandFailed):
            self._restart_island(event)
            return
        island, points = event.island, event.reply.points
        self._deaths[island] = 0
        ids = self._islands.receive(island, event.reply)
        self._auxiliary.offer(island, event.reply.found)
        if len(ids) and not self.termination:
            self._guarding_replay(self._issue, island, points, ids)

    def propose_anyway(self, count: int) -> None:
        """For when everything waits for results that may never come."""
        room = self._room()
        if self.termination or room <= 0:
            return
        if not self._auxiliary.ask(int(min(count, room)), room, self._now(), hurry=True):
            self._issue_random(0, int(min(count, self._auxiliary.left_for_search(room))))

    def common_proposer(self, island: int, purpose: Purpose) -> Proposer:
        """For points that none of the present islands asked for, and that all may start from."""

        def deliver(results: Results, paid: bool) -> None:
            if paid:
                self._islands.give_to_all(results)
                self._islands.done += len(results)
                self._observe(0, results)

        return Proposer(island, purpose, deliver)

    def terminate(self, cause: Termination | None) -> None:
        """The first cause stands, unless it waits for evaluations and a later one does not."""
        if cause and (self.termination is None or (self.termination.waits and not cause.waits)):
            self.termination = cause

    def conclude(self, asked: bool = True) -> None:
        """With nothing under way: terminate, if there is no more to do.

        Only islands that were `asked` for points can have stalled.
        """
        trials, target = self.trials, self._settings.target
        if trials.spent >= (self._settings.budget or math.inf):
            self.terminate(termination.budget_spent(trials.spent))
        elif trials.spent >= self._budget and self._out_of_patience:
            self.terminate(self._out_of_patience)
        elif trials.spent >= self._budget and target is not None:
            if self._auxiliary.confirms(target):
                self.terminate(termination.target_reached(target))
            else:
                self._budget = self._settings.budget or math.inf
                self._confirm_from = 3 * trials.spent // 2
        elif self._room() <= 0:
            exhausted = termination.exhausted(len(trials.cache), self._spec.region is not None)
            self.terminate(self._out_of_points or exhausted)
        elif asked and self._stalls > 1:
            self.terminate(Termination("stalled", "No island has another point to propose."))
        self._stalls += asked
        self._islands.unblock()

    def close(self, await_islands: Callable[[], None]) -> None:
        """Let the islands hear the last results, and journal where their searches stand."""
        if self.termination and (self.termination.waits or self.termination.reason == "time_limit"):
            await_islands()
            while self.trials.release():
                pass
            self._islands.poll_all()
            await_islands()
        self._auxiliary.close()

    def _start(self, resumed: bool) -> None:
        """Start everything that searches, warm from the results that have been released."""
        log, tickets = self._log, self.trials.released()
        self.trials.width = self.trials.count_constraints(tickets)
        earlier = self.trials.results(tickets)
        paid = tickets[log.table["purpose"][tickets] != Purpose.GIVEN]
        self._islands.done = len(paid)
        self._ranked = not earlier.failed.all()  # some result has a rank, even if a given one
        # Whether the objective itself has given a result, which shows what constraints there are.
        self._worked = bool((log.table["status"][paid] == Status.OK).any())
        self.trials.residual_count = self.trials.count_residuals(tickets)
        self._islands.residual_count = self.trials.residual_count
        for island in range(self._task.islands):
            self._islands.start(island, earlier)
        self._auxiliary = AuxiliaryEvaluations(
            self._spec, self._task, log, self.trials, self._islands, self._note
        )
        self._auxiliary.restore(earlier, with_optima=resumed)
        if self._worked:
            self._check_target(tickets)
        self._stagnation = Stagnation(self._task)
        self._check_patience(earlier, most=len(paid))
        self._evaluate_starts(np.concatenate([self._spec.starts, self._doubtful_given()]))

    def _guarding_replay(self, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except ReplayMismatchError:
            self.trials.stop_replaying()
            text = "The search cannot be replayed, so it goes on warm from all its evaluations."
            self._note("notice", text=text)
            self._start(resumed=True)

    def _doubtful_given(self) -> Floats:
        if self._worked:
            return given_with_unknown_constraints(self._log, self.trials, self._task.budget)
        return given_that_ends_the_run(self._log, self.trials, self._settings.target)

    def _evaluate_starts(self, x: Floats) -> None:
        x = x[self.trials.cache.find(x) < 0]
        if not self.termination and len(x := x[: int(max(0, min(self._room(), len(x))))]):
            proposer = self.common_proposer(self._spec.islands[0], Purpose.INITIAL)
            self.trials.issue(proposer, x, self._space.encode(x), np.arange(len(x)))

    def _advance(self, window: Callable[[int], int]) -> None:
        if self._settings.ordered:
            # One thing at a time, in an order that does not depend on when anything arrives.
            while not self.busy and (self._ask(window) or self.trials.release()):
                pass
            return
        while self.trials.release():
            pass
        while self._ask(window):
            pass

    def _ask(self, window: Callable[[int], int]) -> bool:
        """Get more points under way if they are wanted. Says whether anything was done."""
        if self.termination:
            return False
        islands, batch = self._islands, self.batch
        if self._task.use_surrogates and self.policy.is_long(islands.done) and self._is_quick():
            self._task.use_surrogates = False
            islands.announce_task()
        short = window(batch) - self.trials.outstanding - islands.requested
        wanted = batch if self._settings.ordered else short + batch - 1
        if short > 0 and (room := self._room()) > 0:
            if self._auxiliary.ask(int(min(wanted, room)), room, self._now()):
                return True
            room = self._auxiliary.left_for_search(room)
            if room > 0 and islands.ask(int(min(wanted, room)), batch):
                return True
        return islands.poll(batch)

    def _is_quick(self) -> bool:
        """A run that must repeat exactly cannot ask the clock."""
        timeless = self._settings.ordered or self._settings.vectorized
        return timeless or self._log.recent_duration() < QUICK_SECONDS

    def _room(self) -> float:
        """How many more points may be asked for."""
        room = self._budget - self.trials.spent
        if not self._settings.noisy:
            room = min(room, self._size - len(self.trials.cache))
        return room - self._islands.requested

    def _issue(self, island: int, points: Floats, ids: Ints) -> None:
        proposer, rounded = self._islands.states[island].proposer, self._task.domain.round(points)
        new = self.trials.issue(proposer, self._space.decode(points), rounded, ids)
        self._stalls, self._fruitless_draws = 0, 0 if new else self._fruitless_draws
        self._duplicates[island] = 0 if new else self._duplicates[island] + 1
        rounds, rest = divmod(self._duplicates[island], DUPLICATES_BEFORE_RANDOM)
        if rounds and not rest and (room := self._room()) > 0:
            self._issue_random(island, int(min(rounds, room)))

    def _issue_random(self, island: int, count: int) -> None:
        if len(x := self.trials.cache.draw_new(count, self._rng, self._spec.region)):
            deliver = functools.partial(self._islands.deliver_unasked, island)
            proposer = Proposer(self._spec.islands[island], Purpose.SEARCH, deliver)
            if self.trials.issue(proposer, x, self._space.encode(x), np.arange(len(x))):
                self._fruitless_draws = 0
                return
            self._fruitless_draws += 1
            if self._fruitless_draws <= MAX_FRUITLESS_DRAWS:
                return
            self._out_of_points = Termination("stalled", "No new point meeting require was found.")
        if count > 0:
            self._size = len(self.trials.cache)

    def _on_release(self, tickets: Ints) -> None:
        trials = self.trials
        if (width := trials.count_constraints(tickets)) > trials.width:
            trials.width = width
            if self._ranked:  # all that was ranked lacks these constraints, and ranks wrongly
                if self.termination and self.termination.reason == "target":
                    self.termination = None
                self._start(resumed=False)
        if (count := trials.count_residuals(tickets)) != trials.residual_count:
            trials.residual_count = count
            self._islands.use_residuals(count, trials.results(trials.released()))
        if not self._worked and (self._log.table["status"][tickets] == Status.OK).any():
            self._worked = self._ranked = True
            self._evaluate_starts(self._doubtful_given())
            tickets = np.append(trials.released(), tickets)
        self._check_target(tickets)

    def _check_target(self, tickets: Ints) -> None:
        target = self._settings.target
        if target is not None and self.trials.any_reaches(tickets, target):
            self.terminate(termination.target_reached(target))

    def _check_patience(self, results: Results, most: float = math.inf) -> None:
        """`most` of the results are evaluations; any others were given."""
        patience, auxiliary = self._settings.patience, self._auxiliary
        if patience is None or self._out_of_patience:
            return
        self._stagnation.observe(results, auxiliary.optimum_count, most)
        if self._stagnation.evaluations >= patience and self._worked:
            self._out_of_patience = termination.out_of_patience(patience)
            if self._settings.noisy:
                under_way = self.trials.spent + self._islands.requested
                self._budget = min(self._budget, under_way + auxiliary.shorten_race())
            else:
                self.terminate(self._out_of_patience)

    def _observe(self, island: int, results: Results) -> None:
        auxiliary, target, spent = self._auxiliary, self._settings.target, self.trials.spent
        auxiliary.observe(island, results)
        self._check_patience(results)
        if target is None or spent < self._confirm_from or self._out_of_patience:
            return
        if extra := auxiliary.begin_confirming(target, self._room()):
            self._budget = spent + self._islands.requested + extra

    def _restart_island(self, failure: IslandFailed) -> None:
        island = failure.island
        name = self._log.island_names[self._spec.islands[island]]
        self._deaths[island] += 1
        young = self._islands.states[island].told < RESULTS_TO_EARN_RESTART
        if (failure.raised and young) or self._deaths[island] > MAX_DEATHS_IN_A_ROW:
            raise RunError(f"island {name} failed:\n{failure.cause}")
        self._note("notice", text=f"Island {name} was started again after this:\n{failure.cause}")
        self._islands.start(island, self.trials.results(self.trials.released()))

    def _note(self, kind: str, **fields: Any) -> None:
        if not self.trials.replaying:  # it is in the journal already
            self._journal.note(kind, time=self._now(), evaluations=self._islands.done, **fields)
