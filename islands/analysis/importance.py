"""Which parameters matter over the whole space: total Sobol indices of a model of the value."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from islands.algorithms.core.domain import Floats, Ints, Mask, squared_distances
from islands.analysis.global_model import FEWEST_POINTS, GlobalModel
from islands.analysis.model import MOST_COLUMNS, farthest_first, minimized, some_of
from islands.analysis.variables import Variable, Variables
from islands.journal.log import RunLog

NEGLIGIBLE, IDLE = 0.02, 0.005
PROBES, PREDICTIONS = 500, 16_000
DISSENT = 2.0  # deviations among the model's processes that an interval allows for
PAIRED = 5  # the most important parameters, among which interactions are sought


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    share: float  # of the variance: what neither explains without the other


class Importance:
    """Of one objective. `shares` are NaN, and `doubt` says why, if the data cannot tell."""

    def __init__(self, log: RunLog, variables: Variables, objective: int) -> None:
        self._log, self._variables = log, variables
        self._groups: dict[str, list[Variable]] = defaultdict(list)
        for variable in variables:
            self._groups[variable.name].append(variable)
        self.model: GlobalModel | None = None
        self._sorted: Floats | None = None  # the values, if it models their ranks
        tickets = some_of(log.recorded())
        self.doubt = self._fit(tickets, minimized(log, tickets)[:, objective])

    @property
    def by_rank(self) -> bool:
        return self._sorted is not None

    @functools.cached_property
    def shares(self) -> dict[str, float]:
        """Total effects by Jansen's (1999) estimator, scaled to sum to 1."""
        if not self.model:
            return dict.fromkeys(self._groups, np.nan)
        effects = np.square(self._changes @ self.model.weights).mean(axis=1)
        return dict(zip(self._groups, (effects / effects.sum()).tolist(), strict=True))

    @functools.cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """How far each share may be out, by where the processes disagree and what all miss."""
        if not self.model:
            return {}
        mean, weights = self._changes @ self.model.weights, self.model.weights
        dissent = np.square(self._changes - mean[..., None]).mean(axis=1) @ weights
        dissent /= np.square(mean).mean(axis=1).sum()
        # An error adds to the root of a share, as it does to a standard deviation.
        margins = np.sqrt(DISSENT**2 * dissent + (1 - self.model.held_out) / len(dissent))
        roots = np.sqrt(list(self.shares.values()))
        low, high = np.square(np.clip([roots - margins, roots + margins], 0, 1)).tolist()
        return dict(zip(self._groups, zip(low, high, strict=True), strict=True))

    @property
    def ranked(self) -> list[str]:
        return sorted(self.shares, key=lambda name: -self.shares[name])

    @property
    def unordered(self) -> list[list[str]]:
        """Stretches of the ranking within which intervals overlap, unless all are negligible."""
        if not self.model:
            return []
        low, high = np.transpose([self.intervals[name] for name in self.ranked])
        cuts = [n for n in range(1, len(low)) if low[:n].min() > high[n:].max()]
        stretches = (slice(*ends) for ends in itertools.pairwise([0, *cuts, len(low)]))
        return [self.ranked[s] for s in stretches if len(low[s]) > 1 and high[s].max() > NEGLIGIBLE]

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        """The strongest first, by superset importance (Liu and Owen 2006)."""
        if not self.model:
            return []
        names = [name for name in self.ranked[:PAIRED] if self.shares[name] > NEGLIGIBLE]
        weights = self.model.weights
        base = self._moved(PROBES) @ weights
        alone = dict(zip(self._groups, self._changes[:, : len(base)] @ weights, strict=True))
        pairs = []
        for one, other in itertools.combinations(names, 2):
            mixture = self._groups[one][0].simplex
            if mixture and mixture == self._groups[other][0].simplex:
                continue  # neither moves without the other
            joint = self._moved(PROBES, one, other) @ weights - base - alone[one] - alone[other]
            pairs.append(Pair(one, other, float(np.square(joint).mean() / 4 / base.var())))
        return sorted((p for p in pairs if p.share > NEGLIGIBLE), key=lambda pair: -pair.share)

    @property
    def idle(self) -> set[str]:
        """Parameters with next to no effect, if the model misses too little to hide one."""
        exact = self.model and self.model.held_out > 1 - NEGLIGIBLE
        return {name for name, (_, high) in self.intervals.items() if exact and high < IDLE}

    def predict(self, points: Floats) -> Floats:
        """Values, lower being better."""
        assert self.model
        predicted = self.model.predict(self._variables.features(points)) @ self.model.weights
        if self._sorted is None:
            return predicted * self._unit
        return np.interp(predicted, np.arange(len(self._sorted)), self._sorted)

    def _fit(self, tickets: Ints, values: Floats) -> str | None:
        space, valued = self._log.space, np.isfinite(values)
        if len(self._variables) > MOST_COLUMNS:
            return f"there are more than {MOST_COLUMNS} parameters"
        points = space.encode(self._log.table["x"][tickets])
        data, values = self._variables.features(points), values[valued]
        if len(np.unique(data[valued], axis=0)) < max(FEWEST_POINTS, len(self._variables) + 2):
            return "too few points have a value"
        if not np.ptp(values):
            return "the value is the same at every point"
        self._base, self._others = self._samples(points, data, valued)
        probes, data = self._variables.features(self._base[:PROBES]), data[valued]
        self._unit = np.ptp(values)  # squares of the values themselves may overflow or vanish
        model = GlobalModel(data, values / self._unit, probes, self._log.noisy)
        if model.doubt:  # a few huge values may hide the rest
            ordered = np.sort(model.sample) * self._unit
            ranks = np.interp(values, ordered, np.arange(len(ordered)))
            by_rank = GlobalModel(data, ranks, probes, self._log.noisy)
            if not by_rank.doubt:
                model, self._sorted = by_rank, ordered
        self.model = None if model.doubt else model
        return model.doubt

    @functools.cached_property
    def _changes(self) -> Floats:
        """By parameter, base point and process: the change as that parameter is drawn anew."""
        base = self._moved(count := len(self._base))
        return np.array([self._moved(count, name) - base for name in self._groups])

    def _moved(self, count: int, *names: str) -> Floats:
        """Each process at the base points, with these parameters drawn anew."""
        assert self.model
        points, others = self._base[:count], self._others[:count]
        for variable in (variable for name in names for variable in self._groups[name]):
            points = variable.moved(points, variable.positions(others))
        return self.model.predict(self._variables.features(points))

    def _samples(self, points: Floats, data: Floats, valued: Mask) -> tuple[Floats, Floats]:
        """Two Latin hypercubes over the part of the space where the objective has a value."""
        count = int(np.clip(PREDICTIONS // len(self._groups), PROBES, 4 * PROBES))
        ranks = np.random.default_rng(0).random((count, points.shape[1])).argsort(axis=0) + 0.5
        # On each axis the two form a golden lattice, which integrates lone effects closely.
        both = np.array([ranks / count, ranks * (5**0.5 - 1) / 2 % 1])
        if self._log.settings.get("require"):  # the journal has only the points that met the rule
            axes = self._log.space.domain.continuous
            both[..., axes] = points.min(axis=0)[axes] + both[..., axes] * np.ptp(points, 0)[axes]
        if not valued.all():
            rows = farthest_first(data, PROBES)[0]
            squares = squared_distances(self._variables.features(both[0]), data[rows])
            if (inside := valued[rows[squares.argmin(axis=1)]]).sum() >= PROBES / 10:
                both = both[:, inside]
        return both[0], both[1]
