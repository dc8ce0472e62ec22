"""A run's metrics, against its count of evaluations. Later evaluations leave each value true."""

import math

import numpy as np

from islands.algorithms.core.domain import Ints
from islands.analysis.answer import estimate
from islands.analysis.front import curve_steps, hypervolume_curve, run_scale, scale_is_fixed
from islands.journal.log import Purpose
from islands.problem.outcomes import Status
from islands.result import Result

SURVEYED = {
    "diversity": "diversity",
    "clusters": "clusters",
    "accepted": "migrants_accepted",
    "share": "share_of_workers",
}

Point = tuple[str, int, float]  # a metric's name, its step and its value


class Curves:
    def __init__(self, result: Result, noisy: bool, evaluations: int) -> None:
        """Up to so many `evaluations`."""
        self._result, self._noisy, self._last = result, noisy, evaluations
        self._log = log = result.log
        tickets = log.recorded()
        self._tickets = tickets[np.argsort(log.table["finished"][tickets], kind="stable")]
        self._paid = log.table["purpose"][self._tickets] != Purpose.GIVEN
        self._counts = np.cumsum(self._paid)
        self._ended = result.reason != "running" and evaluations == result.nfev
        self._scale = run_scale(log) if self._ended or scale_is_fixed(log) else None

    @property
    def measure(self) -> str:
        """What the values mean. Those of two measures do not belong on one curve."""
        if not self._log.objectives:
            return "estimates under noise" if self._noisy else "exact values"
        if self._scale is None:
            return ""
        signs = np.array([*self._log.signs.values()])
        corners = signs * [self._scale.best, self._scale.best + self._scale.extent]
        return "hypervolume, where the box from {} to {} is 1".format(*corners.tolist())

    def seconds(self, step: int) -> float:
        return float(self._log.table["finished"][self._until(step)[-1]]) if step else 0.0

    def of_run(self, sent: dict[str, int]) -> list[Point]:
        """`sent` is the last step of each metric. No step gets a second value."""
        result, points = self._result, self._quality(None, sent)
        failed = self._paid & (self._log.table["status"][self._tickets] != Status.OK)
        for step in self._steps(sent.get("evaluations", 0)):
            failures = int(failed[: len(self._until(step))].sum())
            points += [("failures", step, failures), ("evaluations", step, step)]
        if self._ended and self._noisy and result.stderr is not None:
            points.append(("best_value", self._last, result.fun))
        if not self._log.objectives:  # the end may change the list, so its step is left free
            points.append(("optima", self._last - (not self._ended), len(result.optimum_tickets)))
        return _unsent(points, sent)

    def of_island(self, island: int, sent: dict[str, int]) -> list[Point]:
        points = self._quality(island, sent)
        for survey in self._log.records["survey"]:
            if survey["island"] == island and (step := survey["evaluations"]) <= self._last:
                known = (key for key in SURVEYED if survey[key] is not None)
                points += [(SURVEYED[key], step, survey[key]) for key in known]
        return _unsent(points, sent)

    def _quality(self, island: int | None, sent: dict[str, int]) -> list[Point]:
        if self._log.objectives:
            steps = self._steps(sent.get("hypervolume", 0))
            curve = hypervolume_curve(self._log, steps, island=island)
            points: list[Point] = [("front_size", at.evaluations, at.size) for at in curve]
            volumes = curve if self._scale else []
            return points + [("hypervolume", at.evaluations, at.hypervolume) for at in volumes]
        name = "best_estimate" if self._noisy else "best_value"
        return [(name, step, self._best(island, step)) for step in self._steps(sent.get(name, 0))]

    def _best(self, island: int | None, step: int) -> float:
        log, tickets = self._log, self._until(step)
        if not self._result.success:
            return math.nan
        if island is not None:
            tickets = tickets[self._paid[: len(tickets)] & (log.table["island"][tickets] == island)]
        elif step == self._result.nfev:
            return self._result.fun
        if self._noisy:
            return estimate(log, tickets).value
        values = log.sign * log.table["value"][tickets[log.feasible(tickets)]]
        return log.sign * values.min() if len(values) else math.nan

    def _until(self, step: int) -> Ints:
        return self._tickets[: np.searchsorted(self._counts, step, side="right")]

    def _steps(self, after: int) -> list[int]:
        return [step for step in curve_steps(self._last) if step > after]


def _unsent(points: list[Point], sent: dict[str, int]) -> list[Point]:
    """In the order of their steps, so that an upload that is cut short leaves no gap."""
    once = {(name, step): value for name, step, value in points if step > sent.get(name, -1)}
    known = [(*key, float(value)) for key, value in once.items() if not math.isnan(value)]
    return sorted(known, key=lambda point: point[1])
