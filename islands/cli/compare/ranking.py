"""Ranks the set-ups of a group: by their final results and, where those tie, by time."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from islands.algorithms.core.domain import Floats

LEVEL = 0.05  # of significance


@dataclass(frozen=True)
class Sample:
    """One run. Less loss is better. But for a score, it is infinite while no point is feasible."""

    times: Floats
    losses: Floats  # before the first of the times, and from each on
    seconds: float
    feasible: bool

    def at(self, times: ArrayLike) -> Floats:
        return self.losses[np.searchsorted(self.times, times, side="right")]

    def seconds_to(self, loss: float) -> float:
        """From when on it is as good as this. An estimate under noise may get worse again."""
        worse = np.flatnonzero(self.losses > loss)
        return float(np.append(self.times, np.inf)[worse[-1]]) if len(worse) else 0.0


@dataclass(frozen=True)
class Row:
    setup: str
    standing: Literal["best", "tie", "unclear", "worse", "infeasible"]
    median: float
    lower_quartile: float
    upper_quartile: float
    mean: float
    feasible: int  # runs
    p: float | None  # that it ends no worse than the first, adjusted for the number of tests
    seconds: float  # the median length of a run
    seconds_to_goal: float
    seconds_to_best: float


class Group:
    """The runs on one problem, or on several built-in ones."""

    def __init__(
        self,
        name: str,
        measure: str,
        sign: float,
        samples: dict[str, list[Sample]],
        tolerance: float,
    ) -> None:
        """`sign` turns a loss into the measure. Losses within `tolerance` count as equal."""
        self.name, self.measure, self.samples, self.tolerance = name, measure, samples, tolerance
        self._sign = sign
        self.scored = measure == "score"
        self.digits = ".3f" if self.scored else ".6g"
        self.average = "mean" if self.scored else "median"
        self._finals = {s: np.array([run.losses[-1] for run in own]) for s, own in samples.items()}
        self.size = len(next(iter(samples.values())))  # runs of each set-up
        self.typical = {s: float(self._average(own)) for s, own in self._finals.items()}
        # What every set-up reaches in the end, of those that typically find a feasible point.
        self.goal = max(filter(math.inf.__gt__, self.typical.values()), default=math.inf)
        merged = _merge_ties(np.array([*self._finals.values()]), tolerance)
        self._merged = dict(zip(samples, merged, strict=True))
        ranks = stats.rankdata(merged).reshape(merged.shape).mean(axis=1)
        levels = _merge_ties(np.array([*self.typical.values()]), tolerance)
        self._feasible = {s: sum(run.feasible for run in own) for s, own in samples.items()}
        misses = [-count for count in self._feasible.values()]
        self._order = {s: key for s, *key in zip(samples, levels, ranks, misses, strict=True)}
        self._leader = min(samples, key=self._order.__getitem__)

    def shown(self, losses: ArrayLike) -> Floats:
        return self._sign * np.asarray(losses) + 0.0

    def band(self, setup: str, times: Floats) -> Floats:
        """Losses over time: the lower quartile, the average, and the upper quartile."""
        curves = np.array([run.at(times) for run in self.samples[setup]])
        lower, upper = _quantile(curves, [0.25, 0.75])
        return np.array([lower, self._average(curves), upper])

    def length(self, setup: str) -> float:
        return max(run.seconds for run in self.samples[setup])

    @functools.cached_property
    def rows(self) -> list[Row]:
        """The best first. Of those that tie with it, the quickest."""
        against_leader = self._test(self._leader, self._merged)
        tied = [
            setup
            for setup in self.samples
            if self.typical[setup] <= self.typical[self._leader] + self.tolerance < math.inf
            and self._feasible[setup]
            and against_leader.get(setup, 1.0) >= LEVEL
        ]
        tied.sort(key=lambda setup: _quantile(self._seconds_to_best(setup), 0.5).item())
        rest = sorted(self.samples.keys() - tied, key=lambda setup: (self._order[setup], setup))
        first = (tied + rest)[0]
        tests = self._test(first, self._merged)
        return [self._row(setup, setup in tied, tests.get(setup)) for setup in tied + rest]

    @property
    def speed_p(self) -> float:
        """That the first is no quicker than one of those that tie with it."""
        tied = (row.setup for row in self.rows if row.standing in ("best", "tie"))
        times = {setup: self._seconds_to_best(setup) for setup in tied}
        return max(self._test(self.rows[0].setup, times).values())

    @property
    def runs_needed(self) -> int:
        """Of each set-up. With fewer, not even a clean sweep would be significant."""
        pairs = len(self.samples) / 2
        return next(n for n in itertools.count(1) if pairs * self._least_p(n) < LEVEL)

    def _row(self, setup: str, tied: bool, p: float | None) -> Row:
        finals, runs = self._finals[setup], self.samples[setup]
        lower, median, upper = np.sort(self.shown(_quantile(finals, [0.25, 0.5, 0.75]))).tolist()
        feasible = self._feasible[setup]
        standing: Literal["best", "tie", "unclear", "worse", "infeasible"]
        if not feasible:
            standing = "infeasible"
        elif p is None:
            standing = "best"
        else:
            standing = "tie" if tied else "worse" if p < LEVEL else "unclear"
        return Row(
            setup,
            standing,
            median,
            lower,
            upper,
            float(self.shown(finals.mean())),
            feasible,
            p,
            float(np.median([run.seconds for run in runs])),
            self._seconds_to_goal(setup),
            float(_quantile(self._seconds_to_best(setup), 0.5)),
        )

    def _seconds_to_goal(self, setup: str) -> float:
        if self.goal == math.inf:
            return math.inf
        times = np.unique(np.concatenate([run.times for run in self.samples[setup]]))
        losses = self.band(setup, np.append(-1.0, times))[1]
        return replace(self.samples[setup][0], times=times, losses=losses).seconds_to(
            self.goal + self.tolerance
        )

    def _seconds_to_best(self, setup: str) -> Floats:
        """For each run. On unlike problems, the best is the leader's result on the same one."""
        best = self._finals[self._leader] if self.scored else self.typical[self._leader]
        levels = np.broadcast_to(np.where(best < np.inf, best + self.tolerance, -np.inf), self.size)
        return np.array(list(map(Sample.seconds_to, self.samples[setup], levels)))

    def _average(self, losses: Floats) -> Floats:
        """Scores of unlike problems are averaged, as the benchmarks do."""
        return np.sort(losses, axis=0).mean(axis=0) if self.scored else _quantile(losses, 0.5)

    def _test(self, first: str, samples: dict[str, Floats]) -> dict[str, float]:
        """Benjamini-Hochberg over all pairs, since the first was picked by the same data."""
        others = [setup for setup in samples if setup != first]
        raw = [self._p(samples[first], samples[setup]) for setup in others]
        adjusted = stats.false_discovery_control(raw) * len(samples) / 2 if raw else np.empty(0)
        return dict(zip(others, np.minimum(adjusted, 1.0).tolist(), strict=True))

    def _p(self, first: Floats, other: Floats) -> float:
        """Two-sided, but 1 if the ranks favour the other."""
        if np.array_equal(first, other):
            return 1.0
        # Runs on several problems pair up by problem and seed; those on one are independent.
        test = stats.wilcoxon if self.scored else stats.mannwhitneyu
        p = 2 * test(*np.nan_to_num([first, other]), alternative="less").pvalue
        # Given ties SciPy approximates, and can go below what so few runs are able to show.
        return float(np.clip(p, self._least_p(self.size), 1.0))

    def _least_p(self, runs: int) -> float:
        return 2 / (2**runs if self.scored else math.comb(2 * runs, runs))


def _merge_ties(losses: Floats, tolerance: float) -> Floats:
    """From the lowest up, each loss stands for those within the tolerance above it."""
    merged, anchor = losses.flatten(), -math.inf
    for place in np.argsort(merged):
        anchor = merged[place] = anchor if merged[place] <= anchor + tolerance else merged[place]
    return merged.reshape(losses.shape)


def _quantile(losses: Floats, shares: float | list[float]) -> Floats:
    """Next to a run with no answer, interpolation gives NaN: there it is an actual run's loss."""
    with np.errstate(invalid="ignore"):
        between = np.quantile(losses, shares, axis=0)
    actual = np.quantile(losses, shares, axis=0, method="inverted_cdf")
    return np.where(np.isfinite(between), between, actual)
