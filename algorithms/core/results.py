"""Evaluated points, and the one order in which everything ranks them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from islands.algorithms.core.domain import Floats, Ints, Mask

# Larger magnitudes are compressed, so that a model can square them and costs have room above.
LARGE = 1e100
# Feasible costs lie below this; infeasible ones between it and infinity, which is failure.
INFEASIBLE = 1e150
ROUNDING = 1e-14  # the relative error of a value
# Longer residuals are sketched. Each of so many consecutive stretches has bins of its own, so
# that the start of a series stays at the start of its sketch.
SKETCH_LENGTH, STRETCHES = 2048, 8


def _compress(numbers: Floats) -> Floats:
    """Keep the order of `numbers` while bringing them, infinities too, close to +-LARGE."""
    size = np.abs(numbers)
    if not (size > LARGE).any():
        return numbers
    tail = LARGE * (1.0 + np.log(np.clip(size, LARGE, np.finfo(float).max) / LARGE))
    return np.where(size > LARGE, np.copysign(tail, numbers), numbers)


def _known_violation(constraints: Floats) -> Floats:
    return np.where(constraints < np.inf, np.maximum(constraints, 0.0), 0.0).sum(axis=1)


@dataclass(frozen=True, slots=True)
class Residuals:
    """Those of one evaluation. A long vector is replaced by a sketch of it."""

    vector: Floats
    squares: float  # the sum of squares of the whole vector

    @classmethod
    def of(cls, vector: Floats) -> Self:
        vector = _compress(vector)
        squares = float(np.square(vector).sum())
        if len(vector) > SKETCH_LENGTH:
            bins, signs = _count_sketch(len(vector))
            vector = np.bincount(bins, signs * vector, SKETCH_LENGTH).astype(float)
        return cls(vector, squares)


@functools.lru_cache(maxsize=1)
def _count_sketch(length: int) -> tuple[Ints, Floats]:
    """A bin and a sign for each entry, which keep inner products (Charikar et al. 2002)."""
    rng = np.random.default_rng(0)
    stretches, width = np.arange(length) * STRETCHES // length, SKETCH_LENGTH // STRETCHES
    bins = width * stretches + rng.permutation(length) % width
    return bins, rng.choice([-1.0, 1.0], length)


@dataclass(frozen=True, slots=True)
class Results:
    """Evaluated points, one to a row. Nothing in here is NaN.

    Compare by `costs`: feasible points by value, then infeasible ones by total violation, then
    failures. A feasible point's cost is its value. An infeasible one's is only for comparing:
    measure with `values`, `constraints` and `violations`, where +inf stands for what is unknown.
    """

    ids: Ints  # the place of each point among all that its algorithm has asked for, from 0
    points: Floats
    costs: Floats
    values: Floats
    constraints: Floats  # (n, m), feasible at <= 0; m is 0 until a constraint has been seen
    # For each row its `Residuals` or None, where an island's settings ask for them.
    residuals: NDArray[np.object_] | None = None
    # (n, k) if there are several, all to be minimized; a row is +inf where its value is. `values`
    # and `costs` then rank by one of them, or by a scalarization.
    objectives: Floats | None = None

    @classmethod
    def of(
        cls,
        ids: ArrayLike,
        points: ArrayLike,
        values: ArrayLike,
        constraints: ArrayLike | None = None,
        objectives: ArrayLike | None = None,
    ) -> Self:
        """Rank raw values. NaN or +inf as a value, and NaN as a constraint, are unknown.

        A row with anything unknown is infeasible if a known constraint is violated, else a failure.
        One unknown among a row's `objectives` makes them all unknown, and its value.
        """
        if objectives is not None:
            objectives = np.asarray(objectives, float)
            values = np.where((objectives < np.inf).all(axis=1), values, np.inf)
            ranked = cls.of(ids, points, values, constraints)
            known = ranked.values[:, None] < np.inf
            return replace(ranked, objectives=np.where(known, _compress(objectives), np.inf))
        ids, points = np.asarray(ids, np.int64), np.asarray(points, float)
        f = np.array(values, float)
        if not np.abs(f).max(initial=0.0) <= LARGE:
            f = np.where(f < np.inf, _compress(f), np.inf)
        g = np.empty((len(f), 0)) if constraints is None else np.asarray(constraints, float)
        if not g.size:
            return cls(ids, points, f, f, g)
        g = np.where(np.isnan(g), np.inf, _compress(g))
        violation = _known_violation(g)
        failed = (violation == 0.0) & ((f == np.inf) | (g == np.inf).any(axis=1))
        f[failed], g[failed] = np.inf, np.inf
        # A sum with INFEASIBLE would round the violation away. The product ranks it down to 1e-40.
        costs = np.where(violation > 0.0, INFEASIBLE * np.maximum(violation * 1e40, 1.0), f)
        return cls(ids, points, costs, f, g)

    @classmethod
    def empty(cls, dimension: int) -> Self:
        nothing = np.empty(0)
        return cls(
            np.empty(0, np.int64), np.empty((0, dimension)), nothing, nothing, np.empty((0, 0))
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        # Only failures can precede the first constraints.
        width = max(part.constraints.shape[1] for part in parts)
        constraints = [
            part.constraints
            if part.constraints.shape[1] == width
            else np.full((len(part), width), np.inf)
            for part in parts
        ]
        residuals = None
        if any(part.residuals is not None for part in parts):
            residuals = np.concatenate(
                [np.full(len(p), None) if p.residuals is None else p.residuals for p in parts]
            )
        objectives = None
        if tables := [part.objectives for part in parts if part.objectives is not None]:
            objectives = np.concatenate(tables)  # only empty parts lack them
        return cls(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.costs for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate(constraints),
            residuals,
            objectives,
        )

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, rows: Ints | Mask | slice | list[int]) -> Self:
        return type(self)(
            self.ids[rows],
            self.points[rows],
            self.costs[rows],
            self.values[rows],
            self.constraints[rows],
            None if self.residuals is None else self.residuals[rows],
            None if self.objectives is None else self.objectives[rows],
        )

    def with_residuals(self, residuals: Sequence[Residuals | None] | None) -> Self:
        return replace(self, residuals=None if residuals is None else np.array(residuals, object))

    @property
    def failed(self) -> Mask:
        return self.costs == np.inf

    @property
    def feasible(self) -> Mask:
        return self.costs < INFEASIBLE

    @property
    def lowest_cost(self) -> float:
        return float(self.costs[self.costs.argmin()]) if len(self.costs) else np.inf

    @property
    def feasible_values(self) -> Floats:
        """The value where feasible, and +inf elsewhere."""
        return np.where(self.feasible, self.values, np.inf)

    @property
    def violations(self) -> Floats:
        """The sum of the known violations: 0 where feasible, and +inf for a failure."""
        return np.where(self.failed, np.inf, _known_violation(self.constraints))

    def best(self, count: int = 1) -> Self:
        """The `count` best rows, best first."""
        return self[np.argsort(self.costs, kind="stable")[:count]]


def gap(worse: Results, better: Results) -> float:
    """Between the first rows: in value if the worse is feasible, and otherwise in violation."""
    if worse.costs[0] < INFEASIBLE:
        return float(worse.values[0]) - float(better.values[0])
    return float(worse.violations[0]) - float(better.violations[0])
