"""A problem with a known best value, and how far a run has come on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from numpy.typing import ArrayLike

from islands.algorithms.core.domain import Floats
from islands.problem.space import Space

# Distances from the best value, five to a decade.
ABSOLUTE_GAPS = np.logspace(2, -8, 51)
# A real problem's best is known to about six digits.
RELATIVE_GAPS = np.logspace(1, -5, 31)
REFERENCE_POINT = 1.1  # of a hypervolume, where the best known front spans 0 to 1


@dataclass(frozen=True)
class ReferenceFront:
    """The best known front of a problem with several objectives."""

    ideal: list[float]
    nadir: list[float]
    hypervolume: float = 1.0

    @property
    def names(self) -> list[str]:
        return [f"f{number + 1}" for number in range(len(self.ideal))]

    def scaled(self, objectives: ArrayLike) -> Floats:
        return np.subtract(objectives, self.ideal) / np.subtract(self.nadir, self.ideal)

    def share(self, objectives: Floats) -> float:
        """Of its hypervolume, that these rows reach."""
        return moocore.hypervolume(self.scaled(objectives), REFERENCE_POINT) / self.hypervolume


@dataclass(frozen=True)
class Problem:
    """To be minimized: `islands.minimize(problem.objective, problem.space, ...)`."""

    objective: Callable[[Any], Any]
    space: list[tuple[float, float]] | Mapping[str, Any]
    best: float
    scale: float | None = None  # the unit of relative targets; without one they are absolute
    goal: float | None = None  # a value that its users would call good enough
    stop_at_goal: bool = False  # nothing past it is scored
    truth: Callable[[Any], float] | None = None  # the objective without its noise, if it has any
    front: ReferenceFront | None = None  # its value is then the share of hypervolume still missing

    @property
    def targets(self) -> Floats:
        return self.best + (ABSOLUTE_GAPS if self.scale is None else self.scale * RELATIVE_GAPS)

    def score(self, values: ArrayLike) -> Floats:
        """The share of the targets that each value reaches."""
        return (np.asarray(values, dtype=float)[..., None] <= self.targets).mean(axis=-1)

    def random_error(self, count: int = 1000) -> float:
        """The error of a good random point: the tenth percentile of the feasible ones."""
        space, rng = Space.of(self.space), np.random.default_rng(0)
        values = []
        for x in space.decode(rng.random((count, space.dimension))):
            outcome = (self.truth or self.objective)(space.arguments.one(x))
            if not isinstance(outcome, dict):
                values.append(outcome)
            elif max(outcome.get("constraints", [0.0])) <= 0:
                values.append(outcome["value"])
        return float(np.nanquantile(values, 0.1)) - self.best
