"""A model of the value over the whole space.

A search crowds its points into a few basins. So the model learns from points that lie far apart,
and its held-out errors are weighted by how much of the space each point stands for.
"""

import numpy as np

from islands.algorithms.core.domain import Floats, squared_distances
from islands.algorithms.surrogates.gaussian_process import GaussianProcess, Kernel
from islands.analysis.anova import ANOVA_COLUMNS, ANOVA_POINTS, AnovaProcess
from islands.analysis.model import STEPS, Process, farthest_first, held_out, most_points

FEWEST_POINTS = 10
# Points nearer to one another than this share of the typical gap in the data are left out.
COARSE, MEDIUM, FINE = 0.5, 0.3, 0.1
# Shares of the variance: explained at held-out points, and by the model's own account.
TRUSTED, LEAST_HELD_OUT, LEAST_EXPECTED = 0.8, 0.6, 0.15
NOISY_HELD_OUT = 0.4  # no model explains the noise
OWN_ACCOUNT = 0.01  # its weight beside the held-out errors: it decides only where those vanish
DOMINANT = 0.999
BLOCK = 64


class GlobalModel:
    """Up to three Gaussian processes, averaged by their errors. Points are given as features."""

    def __init__(self, data: Floats, values: Floats, probes: Floats, noisy: bool) -> None:
        """`probes` are random points of the space."""
        columns = data.shape[1]
        rows, gaps = farthest_first(data, most_points(columns))
        typical = np.sqrt(np.median(squared_distances(probes, data[rows]).min(axis=1)))
        coarse, medium, fine = (
            max(int((gaps > share * typical).sum()), FEWEST_POINTS)
            for share in (COARSE, MEDIUM, FINE)
        )
        best, data, self.sample = data[values.argmin()], data[rows], values[rows[:coarse]]
        self._mean, self._scale = self.sample.mean(), np.ptp(self.sample) / 4 or 1.0
        self._shrink = (12 / columns) ** 0.5  # random points then lie about 1 from the middle
        outputs, alone = (values[rows, None] - self._mean) / self._scale, columns > ANOVA_COLUMNS
        count = fine if noisy or alone else coarse
        inputs = (data[:count] - 0.5) * self._shrink
        smooth = GaussianProcess(Kernel.usual(columns, noisy), inputs, outputs[:count])
        self._members: list[Process] = [smooth.tuned(STEPS)]
        if not alone:
            for most, anchor in ((fine, None), (fine if noisy else medium, best)):
                count = min(most, ANOVA_POINTS)
                self._members.append(AnovaProcess.fit(data[:count], outputs[:count], anchor))
        self._check(data[: min(coarse, count)], outputs[: min(coarse, count), 0], probes, noisy)
        self.doubt = None
        if self.held_out < (NOISY_HELD_OUT if noisy else LEAST_HELD_OUT):
            explained = f"{max(self.held_out, 0):.0%}"
            self.doubt = f"a model explains only {explained} of the variation at held-out points"
        elif self.expected < LEAST_EXPECTED:
            self.doubt = "the evaluations leave too much of the space unseen"

    @property
    def rough(self) -> bool:
        return min(self.held_out, self.expected) < TRUSTED

    def predict(self, features: Floats) -> Floats:
        """A column for each process, to be averaged by `weights`."""
        means = [
            np.hstack([member.predict(self._input(member, block)) for member in self._members])
            for block in np.array_split(features, len(features) // BLOCK + 1)
        ]
        return self._mean + self._scale * np.vstack(means)

    def _check(self, data: Floats, known: Floats, probes: Floats, noisy: bool) -> None:
        """Weighs the members, and measures their average at these, the first of their points."""
        squares = squared_distances(probes, data)
        volumes = np.bincount(squares.argmin(axis=1), minlength=len(data)) / len(probes)
        errors = np.array([held_out(member, len(data))[0][:, 0] for member in self._members])
        if not noisy:  # in a finite space, what has been evaluated need not be predicted
            errors *= np.mean(squares.min(axis=1) > 1e-12) ** 0.5
        posteriors = [member.posterior(self._input(member, probes)) for member in self._members]
        means, deviations = np.array(posteriors)[..., 0].swapaxes(0, 1)
        weights = 1 / (
            errors**2 @ volumes + OWN_ACCOUNT * np.square(deviations).mean(axis=1) + 1e-14
        )
        self.weights = weights = weights / weights.sum()
        variance = volumes @ (known - volumes @ known) ** 2
        self.held_out = float(1 - (weights @ errors) ** 2 @ volumes / variance) if variance else 0.0
        unknown = weights @ (deviations**2 + (means - weights @ means) ** 2).mean(axis=1)
        self.expected = float(1 - unknown / (unknown + (weights @ means).var()))
        if weights.max() > DOMINANT:  # the others would only cost time
            self._members, self.weights = [self._members[weights.argmax()]], np.ones(1)

    def _input(self, member: Process, features: Floats) -> Floats:
        return (features - 0.5) * self._shrink if isinstance(member, GaussianProcess) else features
