"""A randomized coordinate search, made of spirals that start on an axis.

SPO's rotation turns each axis into the next, so each of their points differs from the centre on
one axis. A spiral that has contracted starts over.
"""

import numpy as np

from islands.algorithms.core.domain import Domain, Floats, Ints, reflect
from islands.algorithms.spo.settings import SPOSettings


class CoordinateSearch:
    def __init__(self, settings: SPOSettings, domain: Domain, rng: np.random.Generator) -> None:
        self._settings, self._domain, self._rng = settings, domain, rng
        self._first_turns = rng.integers(2 * domain.dimension, size=settings.points)
        self._first_contractions = rng.uniform(
            0.0, settings.tuning.log_contraction, settings.points
        )
        self._count = 0

    def ask(self, centre: Floats, count: int) -> tuple[Ints, Floats]:
        """For each of the spirals' next points, the axis that changes and its coordinate."""
        settings, tuning, rng = self._settings, self._settings.tuning, self._rng
        ages, spirals = np.divmod(self._count + np.arange(count), settings.points)
        self._count += count
        # R^d = -I, so each pass over the axes has the other sign.
        laps, axes = np.divmod(self._first_turns[spirals] + ages, len(centre))
        contractions = self._first_contractions[spirals] - ages * np.log(settings.rate)  # logs
        radii = tuning.max_radius * np.exp(-(contractions % tuning.log_contraction))
        radii *= 1 + settings.sigma * rng.uniform(-1, 1, count)
        signs = 1 - 2 * (laps % 2)
        moved = reflect(centre[axes] + signs * radii)
        for axis in self._domain.discrete:  # always to another cell
            if len(rows := np.flatnonzero(axes == axis.axis)):
                here = axis.to_integer(centre[axes[rows]])
                if axis.ordered:
                    there = axis.to_integer(moved[rows])
                    there = np.where(there == here, here + signs[rows], there)
                else:
                    there = here + rng.integers(1, max(2, axis.size), len(rows))
                moved[rows] = axis.to_unit(axis.low + (there - axis.low) % axis.size)
        return axes, moved
