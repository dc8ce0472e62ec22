"""The search's side of the islands: requests and replies, migration and the shares of work."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from islands.algorithms import Optimum, Results, Settings, Task
from islands.algorithms.core.domain import Ints, Mask
from islands.algorithms.core.results import INFEASIBLE
from islands.journal.log import Purpose, RunLog
from islands.study.allocation import WorkerAllocator
from islands.study.hosts import IslandHosts
from islands.study.island import IslandSpec, IslandStats, Reply, Request
from islands.study.migration import Migrant, MigrationBuffer
from islands.study.spec import RunSpec
from islands.study.trials import Proposer

# Statistics thin out as the run grows, so that a curve has a few hundred points at any length.
STATS_EVERY = 10
STATS_GROWTH = 25
BATCHES_PER_MIGRATION = 8
WARM_RESIDUALS = 1_000  # an island that uses residuals starts warm from so many of the best points


@dataclass
class IslandState:
    """From one start of one island. Moments are counts of the run's evaluations."""

    proposer: Proposer = field(init=False)
    request: Request = field(default_factory=Request)  # fills up until it is sent
    sent: Request | None = None  # awaits its reply
    migrants: list[Migrant] = field(default_factory=list)  # those in `sent`
    blocked: bool = False  # it gave fewer points than it was asked for, and has heard nothing since
    residuals: bool = False  # it uses them
    called: bool = False  # its first reply gives its allocation weight
    asked: int = 0
    told: int = 0
    best: float = np.inf  # among its own evaluations
    best_migrant: float = np.inf
    accepted: int = 0
    centres: Results | None = None
    migrated_at: int = 0
    stats_at: int = 0
    told_at_stats: int = 0


class Archipelago:
    """Islands are known here by their place in `algorithms`."""

    def __init__(
        self,
        spec: RunSpec,
        task: Task,
        hosts: IslandHosts,
        log: RunLog,
        note: Callable[..., None],
        on_paid: Callable[[int, Results], None],
    ) -> None:
        self._spec, self._task, self._hosts, self._log = spec, task, hosts, log
        self._note, self._on_paid = note, on_paid
        self._migration = migration = spec.settings.migration
        rng, count = np.random.default_rng(spec.seed(0)), task.islands
        self._buffer = MigrationBuffer(migration, count, rng) if migration else None
        # For each island, itself and those that the topology ever lets send to it.
        self._sources = [
            {host, *(migration.neighbours(host, count) if migration else ())}
            for host in range(count)
        ]
        self._allocator = WorkerAllocator(task, spec.settings.adaptive_shares)
        self.states: dict[int, IslandState] = {}
        self.done = 0  # results of the whole run that have been released
        self.requested = 0  # points that have been asked for and have not come yet
        self.residual_count = 0

    @property
    def busy(self) -> bool:
        """Whether a reply is due."""
        return any(state.sent for state in self.states.values())

    def start(self, island: int, earlier: Results) -> None:
        """Build the island, or build it anew, and start it warm. The results' ids are tickets."""
        if (old := self.states.get(island)) and old.sent:
            self.requested -= old.sent.count
        number, entries = self._spec.islands[island], self._spec.settings.algorithms
        state = self.states[island] = IslandState(migrated_at=self.done, stats_at=self.done)
        deliver = functools.partial(self._deliver, island, state)
        state.proposer = Proposer(number, Purpose.SEARCH, deliver)
        state.residuals = self._uses_residuals(island)
        if len(earlier):
            visible = self._visible(island, earlier.ids)
            given = earlier if visible.all() else earlier[visible]
            if state.residuals:
                given = given.best(WARM_RESIDUALS)
                given = self._log.with_residuals(given, given.ids, self.residual_count)
            if len(given):
                state.request.earlier.append(given)
            table = self._log.table
            own = (table["island"][earlier.ids] == number) & ~self._is_common(earlier.ids)
            state.best = float(earlier.costs[own].min(initial=np.inf))
            surveys = [r for r in self._log.records["survey"] if r["island"] == number]
            state.accepted = surveys[-1]["accepted"] if surveys else 0
        sources = [entries[other] for other in sorted(self._sources[island])]
        tuned = tuple(type(e).__name__ for e in sources if getattr(e, "preset", None) == "tuned")
        task = dataclasses.replace(self._task, partners=tuned, residuals=state.residuals)
        seed = self._spec.seed(1, island, len(earlier))
        self._hosts.start_island(island, IslandSpec(entries[island], task, self._migration, seed))
        if state.residuals:
            self._allocator.favour(island)

    def use_residuals(self, count: int, earlier: Results) -> None:
        """The objective has proved to give residuals: start anew the islands that can use them."""
        self.residual_count = count
        for island in filter(self._uses_residuals, range(self._task.islands)):
            self.start(island, earlier)

    def give_to_all(self, results: Results) -> None:
        for state in self.states.values():
            state.request.earlier.append(results)

    def announce_task(self) -> None:
        for state in self.states.values():
            state.request.task = dataclasses.replace(self._task, rule=None)  # plain data

    def announce(self, optima: list[Optimum], tickets: Callable[[], Ints]) -> None:
        """`tickets` looks up those of the optima."""
        for island, state in self.states.items() if self._migration else ():
            state.request.optima = optima
            if not self._sees_all(island):
                visible = self._visible(island, tickets())
                state.request.optima = [optima[row] for row in np.flatnonzero(visible)]

    def ask(self, wanted: int, batch: int) -> bool:
        """Ask one island for some of the points that are wanted, if it is free and owed them."""
        free = [i for i, state in self.states.items() if not (state.sent or state.blocked)]
        if new := [i for i in free if not self.states[i].called]:
            self._send(new[0], 0, batch=0)
            return True
        # Where time is the only limit, or islands are the bottleneck, no worker waits for one.
        patient = self._spec.settings.budget and self._task.use_surrogates
        busy = [i for i, state in self.states.items() if patient and state.sent]
        if allotted := free and self._allocator.allot(wanted, free, busy, batch):
            self._allocator.charge(*allotted)
            self._send(*allotted, batch)
        return bool(allotted)

    def poll(self, batch: int) -> bool:
        """Call on one island that is due to migrate or report, though it gets no workers."""
        for island, state in self.states.items():
            if not state.sent and (self._migration_due(state, batch) or self._stats_due(state)):
                self._send(island, 0, batch)
                return True
        return False

    def poll_all(self) -> None:
        for island, state in self.states.items():
            state.request.stats = True
            self._send(island, 0, batch=0)

    def unblock(self) -> None:
        for state in self.states.values():
            state.blocked = False

    def receive(self, island: int, reply: Reply) -> Ints:
        """Deal with all of a reply but its points, and give their ids."""
        state, count = self.states[island], len(reply.points)
        request, state.sent = state.sent, None
        assert request is not None
        self.requested -= request.count
        state.blocked = count < request.count and not state.request.results
        if count < request.count:
            self._allocator.charge(island, count - request.count)
        self._allocator.set_weight(island, reply.allocation_weight)
        for listener in self._listeners(island) if reply.forecasts else ():
            listener.request.forecasts |= reply.forecasts
        if state.migrants:
            self._note_migrants(state, reply.accepted)
        if self._buffer and reply.emigrants:
            self._buffer.post(island, *reply.emigrants)
        if reply.stats:
            state.centres = reply.stats.centres
            self._note_stats(state, reply.stats)
        state.asked += count
        return np.arange(state.asked - count, state.asked)

    def deliver_unasked(self, island: int, results: Results, paid: bool) -> None:
        """Results that count as the island's, of points that derive from any or from none."""
        if shared := self._sees_all(island):
            self.states[island].request.observed.append(results)
        if paid:
            self._count(island, results, shared)

    def _uses_residuals(self, island: int) -> bool:
        entry = self._spec.settings.algorithms[island]
        wanted = isinstance(entry, Settings) and entry.use_residuals(self._task)
        return wanted and self.residual_count > 0

    def _sees_all(self, island: int) -> bool:
        return len(self._sources[island]) == self._task.islands

    def _is_common(self, tickets: Ints) -> Mask:
        return np.isin(self._log.table["purpose"][tickets], (Purpose.GIVEN, Purpose.INITIAL))

    def _visible(self, island: int, tickets: Ints) -> Mask:
        """Which of these evaluations may reach the island."""
        if self._migration and self._sees_all(island):
            return np.ones(len(tickets), dtype=bool)
        table, numbers = self._log.table, [self._spec.islands[i] for i in self._sources[island]]
        searched = table["purpose"][tickets] == Purpose.SEARCH
        return self._is_common(tickets) | (searched & np.isin(table["island"][tickets], numbers))

    def _deliver(self, island: int, state: IslandState, results: Results, paid: bool) -> None:
        if state is not self.states[island]:  # asked for before the island was started anew
            self.states[island].request.earlier.append(results)
        state.request.results.append(results)
        state.blocked = False
        if paid:
            self._allocator.record(island, results)
            self._count(island, results, shared=True)

    def _count(self, island: int, results: Results, shared: bool) -> None:
        state = self.states[island]
        self.done += len(results)
        state.told += len(results)
        state.best = min(state.best, float(results.costs.min()))
        for listener in self._listeners(island) if shared else ():
            listener.request.observed.append(results)
        self._on_paid(island, results.with_residuals(None) if self.residual_count else results)

    def _listeners(self, island: int) -> list[IslandState]:
        """The islands that may fit their models to all that this one evaluates."""
        buffer, migration = self._buffer, self._migration
        if not (self._task.use_surrogates and buffer and migration and migration.share_evaluations):
            return []
        return [self.states[i] for i, sources in enumerate(buffer.sources) if island in sources]

    def _send(self, island: int, count: int, batch: int) -> None:
        state = self.states[island]
        request = state.sent = state.request
        state.request, state.called = Request(), True
        request.count = count
        if self.residual_count and not state.residuals:
            for told in (request.earlier, request.results, request.observed):
                told[:] = [results.with_residuals(None) for results in told]
        request.stats |= self._stats_due(state)
        if batch and self._buffer and self._migration_due(state, batch):
            state.migrated_at = self.done
            state.migrants = self._buffer.read(island)
            request.migrants = [migrant.result for migrant in state.migrants]
            request.emigrate = True
        self.requested += count
        self._hosts.send(island, request)

    def _migration_due(self, state: IslandState, batch: int) -> bool:
        if not self._migration:
            return False
        least = 0 if self._migration.interval or batch == 1 else BATCHES_PER_MIGRATION * batch
        interval = max(self._migration.interval_for(self._task), least)
        return self.done >= state.migrated_at + interval

    def _stats_due(self, state: IslandState) -> bool:
        return self.done >= state.stats_at + max(STATS_EVERY, self.done // STATS_GROWTH)

    def _note_migrants(self, state: IslandState, accepted: list[bool]) -> None:
        migrants: list[dict[str, Any]] = []
        for migrant, taken in zip(state.migrants, accepted, strict=True):
            cost = float(migrant.result.costs[0])
            # With several objectives, a host takes only what nothing of its own dominates.
            best = self._task.objectives > 1 or cost < min(state.best, state.best_migrant)
            migrants.append(
                {
                    "source": self._spec.islands[migrant.source],
                    "kind": migrant.kind,
                    "value": self._log.value_of(float(migrant.result.values[0])),
                    "accepted": taken,
                    "improved": taken and best,
                }
            )
            if taken:
                state.accepted += 1
                state.best_migrant = min(state.best_migrant, cost)
        state.migrants = []
        self._note("migration", host=state.proposer.island, migrants=migrants)

    def _note_stats(self, state: IslandState, stats: IslandStats) -> None:
        if self.done > state.stats_at:
            self._note(
                "survey",
                island=state.proposer.island,
                best=self._log.value_of(state.best) if state.best < INFEASIBLE else None,
                diversity=stats.diversity if np.isfinite(stats.diversity) else None,
                clusters=len(stats.centres),
                accepted=state.accepted,
                share=(state.told - state.told_at_stats) / (self.done - state.stats_at),
            )
        state.stats_at, state.told_at_stats = self.done, state.told
