"""The worker actors: as many as are wanted and fit, replaced when they die."""

import functools
import itertools
import math
import pickle
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray

from islands.backends.base import Evaluated, Event, Job, Lost, Notice
from islands.backends.ray import capacity
from islands.backends.ray.calls import Calls, on_node
from islands.backends.ray.session import Kind, can_grow
from islands.backends.ray.worker import Whereabouts, Worker, inquest, verdict
from islands.errors import InputError, RunError
from islands.problem.gate import Outcomes
from islands.settings import Settings

CENSUS_SECONDS = 2.0
# Nodes that were started together with the run get this long to join.
JOINING_SECONDS = 20.0
MAX_FAILED_STARTS = 10


@dataclass(eq=False)
class Seat:
    number: int  # in the history; a replacement takes it over
    actor: Any
    place: Whereabouts | None = None


@dataclass(frozen=True)
class Assignment:
    seat: Seat
    job: Job
    number: int
    sent: float


@dataclass(frozen=True)
class Hiring:
    """What the driver knows that the pool needs."""

    objective: Any  # a reference to its `Shipment`
    kind: Kind
    family: int
    first_mark: int  # past those of an earlier coordinator's workers


class Pool:
    def __init__(
        self, settings: Settings, hiring: Hiring, calls: Calls, now: Callable[[], float]
    ) -> None:
        self._settings, self._hiring, self._calls, self._now = settings, hiring, calls, now
        self._request = {"CPU": 1.0} | (settings.resources or {})
        self._threads = max(1, int(self._request["CPU"]))
        nodes = _nodes()
        self._fitting = capacity.fit(self._request, nodes)
        if not self._fitting and hiring.kind == "private":
            raise InputError(capacity.cannot_fit(self._request, nodes))
        shares_cpus = hiring.kind == "private" or (hiring.kind == "own" and not settings.resources)
        others = {
            name: amount for name, amount in self._request.items() if name != "CPU" and amount
        }
        if shares_cpus and len(nodes) == 1 and (settings.workers or 0) > self._fitting:
            self._request["CPU"] = 0.0
            self._fitting = capacity.fit(others, nodes) if others else settings.workers or 0
        self.workers = settings.workers or max(self._fitting, 1)
        self._actor_class = ray.remote(Worker).options(**_actor_options(self._request))
        self._seats: dict[int, Seat] = {}
        self._parked: list[Any] = []
        self._serials = itertools.count(1)
        self._marks = itertools.count(hiring.first_mark)
        self.free: deque[Seat] = deque()
        self.ready = 0
        self.seconds_per_point = math.inf  # with the trip there and back
        self._ever_ready = self._told_of_shortage = False
        self._failed_starts = 0
        self._began = self._next_census = now()
        self._hire()

    def evaluate(self, job: Job) -> None:
        work = Assignment(self.free.popleft(), job, next(self._serials), self._now())
        reference = work.seat.actor.evaluate.remote(work.number, job.x.tobytes())
        self._calls.watch(reference, functools.partial(self._on_evaluated, work))

    def take_census(self) -> list[Event]:
        """Follow the cluster as nodes come and go."""
        if self._now() < self._next_census:
            return []
        self._next_census = self._now() + CENSUS_SECONDS
        nodes = _nodes()
        if self._request["CPU"]:
            self._fitting = capacity.fit(self._request, nodes)
        self._hire()
        expected = self._ever_ready or not self._settings.resources
        late = self._now() > self._began + JOINING_SECONDS
        if not (self._fitting or expected) and late and not can_grow():
            raise InputError(capacity.cannot_fit(self._request, nodes))
        wanted = self._settings.workers or 1
        was_short, self._told_of_shortage = self._told_of_shortage, self._fitting < wanted
        if was_short or not self._told_of_shortage:
            return []
        if not self._fitting:
            return [Notice(f"Waiting for a node: {capacity.cannot_fit(self._request, nodes)}.")]
        return [Notice(f"Only {self._fitting} of {wanted} workers fit, until more nodes join.")]

    def close(self) -> None:
        for actor in [*self._parked, *(seat.actor for seat in self._seats.values())]:
            ray.kill(actor)

    def _hire(self) -> None:
        wanted = min(
            self._settings.workers or max(self._fitting, 1), self._settings.budget or math.inf
        )
        if self._hiring.kind != "cluster" and not self._ever_ready:
            wanted = 1  # on few cores, many workers that start together all start late
        vacant = (number for number in itertools.count() if number not in self._seats)
        while len(self._seats) < wanted:
            seat = Seat(next(vacant), self._actor_class.remote())
            self._seats[seat.number] = seat
            mark = (self._hiring.family, next(self._marks))
            reference = seat.actor.start.remote(
                self._hiring.objective, *mark, self._threads, self._settings.timeout
            )
            self._calls.watch(reference, functools.partial(self._on_started, seat))

    def _on_started(self, seat: Seat, call: Future[Whereabouts | str]) -> list[Event]:
        if error := call.exception():
            self._failed_starts += 1
            if self._failed_starts > MAX_FAILED_STARTS + len(self._seats):
                raise RunError(f"workers keep dying as they start: {error}")
            self._replace(seat)
            return []
        place = call.result()
        if isinstance(place, str):
            return self._cannot_load(seat, place)
        seat.place, self._failed_starts = place, 0
        self.free.append(seat)
        self.ready += 1
        self._ever_ready = True
        self._hire()
        return []

    def _cannot_load(self, seat: Seat, trace: str) -> list[Event]:
        if not self._ever_ready:
            raise InputError(f"the objective does not load in a worker:\n{trace}")
        # It stays, and holds its resources, or its replacement would land on the same node.
        self._parked.append(self._seats.pop(seat.number).actor)
        first = len(self._parked) == 1
        return [
            Notice(f"A node is left unused, as the objective does not load there:\n{trace}")
        ] * first

    def _on_evaluated(self, work: Assignment, call: Future[bytes]) -> list[Event]:
        place = work.seat.place
        assert place is not None
        if error := call.exception():
            self.ready -= 1
            task = ray.remote(inquest).options(**on_node(place.node), max_retries=0)
            handler = functools.partial(self._on_inquest, work, error, self._now() - work.sent)
            self._calls.watch(task.remote(place, work.number), handler)
            return []
        outcomes: Outcomes = pickle.loads(call.result())
        self.free.append(work.seat)
        trip = self._now() - work.sent
        self._time(trip / len(outcomes.values))
        # Nodes' clocks differ: only lengths of time are taken from the worker.
        started = work.sent + max(trip - float(outcomes.ends[-1]), 0.0) / 2
        return [Evaluated(work.job, outcomes, work.seat.number, started)]

    def _on_inquest(
        self, work: Assignment, death: BaseException, seconds: float, call: Future[Any]
    ) -> list[Event]:
        self._replace(work.seat)
        if call.exception() or call.result() is None:
            return [Lost(work.job, type(death).__name__)]
        outcomes, last_words = call.result()
        if len(outcomes) < len(work.job.x):
            seconds -= sum(outcome.seconds for outcome in outcomes)
            outcomes.append(verdict(last_words, death, self._settings.timeout, seconds))
        found = Outcomes.of(outcomes)
        if self._settings.vectorized:
            found = Outcomes.of_one_call(outcomes * len(work.job.x))
        return [Evaluated(work.job, found, work.seat.number, work.sent)]

    def _replace(self, seat: Seat) -> None:
        ray.kill(self._seats.pop(seat.number).actor)
        self._hire()

    def _time(self, seconds: float) -> None:
        known = seconds if self.seconds_per_point == math.inf else self.seconds_per_point
        self.seconds_per_point = 0.9 * known + 0.1 * seconds


def _nodes() -> list[capacity.Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _actor_options(request: capacity.Resources) -> dict[str, Any]:
    custom = dict(request)
    options = {"num_cpus": custom.pop("CPU"), "num_gpus": custom.pop("GPU", 0)}
    return options | {"memory": custom.pop("memory", None), "resources": custom}
