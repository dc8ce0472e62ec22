"""The value along each axis through the centre, and parabolic steps into its other dips.

A spiral seldom lands on the bottom of a narrow dip, but three of its points can bracket one
(cf. Brent-STEP, Baudis and Posik 2015). Where the axes act separately, what is known about one
still holds after a move along another.
"""

import numpy as np

from islands.algorithms.core import Floats, Ints, Results, Steps

MAX_POINTS = 200  # on one axis, before it starts over
SAME_PLACE = 0.01  # the centre may move so far along an axis, and its profile still holds
LEAST_STEP = 1e-4
ADDITIVE = 0.01  # the relative error up to which two rises count as adding up


class AxisProfiles:
    def __init__(self, axes: Ints, optimism: float) -> None:
        self._optimism = optimism
        # For each coordinate that was tried, the rise over the centre: NaN while it is under way.
        self._rises: dict[int, dict[float, float]] = {axis: {} for axis in axes.tolist()}
        self._changed: set[int] = set()

    @property
    def known(self) -> float:
        """Points on an axis, on average."""
        return sum(map(len, self._rises.values())) / max(1, len(self._rises))

    def test_separability(self, centre: Results, rng: np.random.Generator) -> Steps[bool]:
        """Whether moves along several axes together raise the value as much as they do apart."""
        point, rises = centre.points.copy(), []
        for axis, profile in self._rises.items():
            if tried := [entry for entry in profile.items() if np.isfinite(entry[1])]:
                point[0, axis], rise = tried[rng.integers(len(tried))]
                rises.append(rise)
        if len(rises) < max(2, len(self._rises) / 2):
            return False
        error = (yield point).feasible_values[0] - centre.values[0] - sum(rises)
        return bool(abs(error) < ADDITIVE * np.sort(np.abs(rises))[(len(rises) - 1) // 2])

    def add(self, axes: Ints, coordinates: Floats, rises: Floats) -> None:
        for axis, t, rise in zip(axes.tolist(), coordinates.tolist(), rises.tolist(), strict=True):
            if (profile := self._rises.get(axis)) is not None:
                if len(profile) >= MAX_POINTS:
                    profile.clear()
                profile[t] = rise
                self._changed.add(axis)

    def move(self, old: Floats, new: Floats) -> None:
        """The centre has moved."""
        for axis, profile in self._rises.items():
            if np.isfinite(level := profile.get(new[axis], np.nan)):
                self._rises[axis] = {t: r - level for t, r in (profile | {old[axis]: 0.0}).items()}
            elif abs(new[axis] - old[axis]) > SAME_PLACE:
                profile.clear()

    def steps(self, centre: Floats, most: int) -> tuple[Ints, Floats]:
        """Up to `most` axes, and on each the coordinate that promises the lowest value."""
        steps: dict[int, float] = {}
        while self._changed and len(steps) < most:
            axis = self._changed.pop()
            if (t := self._vertex(self._rises[axis], centre[axis])) is not None:
                steps[axis], self._rises[axis][t] = t, np.nan
        return np.array([*steps], np.int64), np.array([*steps.values()])

    def _vertex(self, profile: dict[float, float], here: float) -> float | None:
        t, f = np.array(sorted((profile | {here: 0.0}).items())).T
        middle = 1 + np.flatnonzero((f[1:-1] < f[:-2]) & (f[1:-1] < f[2:]))
        closed = f[middle - 1] + f[middle + 1] < np.inf
        middle = middle[closed & (np.abs(t[middle] - here) > SAME_PLACE)]
        if not len(middle):
            return None
        left, right = t[middle] - t[middle - 1], t[middle + 1] - t[middle]
        down, up = (f[middle] - f[middle - 1]) / left, (f[middle + 1] - f[middle]) / right
        curvature = (up - down) / (left + right)
        step = -(down + curvature * left) / (2 * curvature)
        # A wide bracket may hide a much deeper dip than its parabola shows.
        hope = f[middle] - curvature * (step**2 + self._optimism * left * right)
        hope[np.abs(step) < LEAST_STEP] = np.inf
        return float((t[middle] + step)[hope.argmin()]) if hope.min() < 0 else None
