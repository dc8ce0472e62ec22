"""A Gaussian process built from one kernel for each axis (cf. Duvenaud et al. 2011).

k = sum(a_j k_j) + prod(1 - w_j + w_j k_j), with squared exponentials k_j. Where parameters act
apart, what it learns of one near the optimum holds across the space, which a search leaves sparse.

Anchored at a point c, each k_j is multiplied by (|x_j - c_j| |x'_j - c_j|)^p_j. The value may then
be flat or have a kink at c, and grow as a power of the distance. Without that, the many points near
an optimum teach the process that the value varies as little everywhere.
"""

import numpy as np

from islands.algorithms.core.domain import Floats, Mask

# Prior means and deviations: of log lengths, log p, logits of w, and log a; then of the log nugget.
AXIS_PRIORS, NUGGET_PRIOR = ((0.0, 0.4), (0.0, 0.5), (-2.0, 3.0), (-1.0, 3.0)), (-10.0, 5.0)
SHARED = 2  # the first so many also have a part of deviation 1 that all axes share
MAX_DEVIATIONS, MAX_POWER = 5.0, 8.0
NOISE, SHORTER = 1e-3, 2.5  # so much noise may be ripples, which a second start looks for
ANOVA_COLUMNS, ANOVA_POINTS, STEPS = 32, 120, 60  # at most: a step costs columns x points^2
JITTER, ROUNDED = 1e-11, 1e-3  # the second is the radius of a kink's tip


class AnovaProcess:
    """Of one output, with points in a cube of side 1. `kernel` is in prior deviations."""

    def __init__(
        self, kernel: Floats, points: Floats, outputs: Floats, anchor: Floats | None = None
    ) -> None:
        from scipy.linalg import cho_factor, cho_solve

        self.kernel, self.points, self.outputs, self._anchor = kernel, points, outputs, anchor
        count, width = points.shape
        priors = np.vstack([np.repeat(AXIS_PRIORS, width, axis=0), NUGGET_PRIOR])
        self._deviations = priors[:, 1]
        logs = priors[:, 0] + self._deviations * kernel[SHARED:]
        logs[: SHARED * width] += kernel[:SHARED].repeat(width)
        self._lengths, powers, odds, self._a = np.exp(logs[:-1]).reshape(-1, width, 1, 1)
        self._powers, self._w = powers.clip(max=MAX_POWER), odds / (1 + odds)
        self._nugget, self._parts = np.exp(logs[-1]), self._covariance(points)
        noise = np.diag(self._nugget + JITTER * self._parts[0].diagonal())
        self._factor = cho_factor(self._parts[0] + noise, check_finite=False)
        self._weights = cho_solve(self._factor, outputs, check_finite=False)
        self._variance = max(float(np.vdot(outputs, self._weights)) / count, 1e-30)

    @classmethod
    def fit(cls, points: Floats, outputs: Floats, anchor: Floats | None) -> "AnovaProcess":
        """With the MAP kernel, as far as L-BFGS-B gets."""
        from scipy.optimize import minimize

        def tuned(shortening: float) -> "AnovaProcess":
            start = -shortening * np.eye(1, SHARED + len(AXIS_PRIORS) * points.shape[1] + 1)[0]
            found = minimize(
                lambda kernel: cls(kernel, points, outputs, anchor).loss(),
                start,
                jac=True,
                bounds=[(-MAX_DEVIATIONS, MAX_DEVIATIONS)] * len(start),
                options={"maxfun": STEPS, "ftol": 1e-4},
            )
            return cls(found.x, points, outputs, anchor)

        smooth = tuned(0.0)
        if smooth._nugget * smooth._variance < NOISE:
            return smooth
        return min(smooth, tuned(SHORTER), key=lambda process: process.loss()[0])

    def loss(self) -> tuple[float, Floats]:
        """The negative log posterior density of the kernel, and its gradient."""
        from scipy.linalg import cho_solve

        count, (_, product, k, squares) = len(self.points), self._parts
        inverse = cho_solve(self._factor, np.eye(count), check_finite=False)
        # The loss changes by the sum of these weights times the change of the covariance.
        weights = (inverse - self._weights @ self._weights.T / self._variance) / 2
        by_w = weights * product * self._w / (1 - self._w + self._w * k)
        by_a = weights * self._a
        by_log_k = (by_w + by_a) * k
        by_powers = 2 * by_log_k.sum(axis=2, keepdims=True) * self._log_growth(self.points)
        by_powers *= self._powers < MAX_POWER
        terms = (by_log_k * squares, by_powers, by_w * (k - 1) * (1 - self._w), by_a * k)
        by_axis = np.array([term.sum(axis=(1, 2)) for term in terms])
        slopes = np.append(by_axis, self._nugget * weights.trace()) * self._deviations
        slopes = np.append(by_axis[:SHARED].sum(axis=1), slopes)
        misfit = count / 2 * np.log(self._variance) + np.log(self._factor[0].diagonal()).sum()
        return misfit + self.kernel @ self.kernel / 2, slopes + self.kernel

    def given(self, rows: Mask) -> "AnovaProcess":
        return AnovaProcess(self.kernel, self.points[rows], self.outputs[rows], self._anchor)

    def predict(self, points: Floats) -> Floats:
        return self._covariance(points)[0] @ self._weights

    def posterior(self, points: Floats) -> tuple[Floats, Floats]:
        from scipy.linalg import solve_triangular

        across, own = self._covariance(points)[0], np.exp(2 * self._log_growth(points))
        explained = np.square(solve_triangular(self._factor[0], across.T, "T")).sum(axis=0)
        left = (self._combined(own)[0][:, 0] - explained).clip(min=0)
        return across @ self._weights, np.sqrt(self._variance * left)[:, None]

    def _covariance(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """With the parts that the gradient needs."""
        rows, columns = points.T[:, :, None] / self._lengths, self.points.T[:, None] / self._lengths
        k = -0.5 * (squares := np.square(rows - columns))
        if self._anchor is not None:
            k += self._log_growth(points)
            k += self._log_growth(self.points).swapaxes(1, 2)
        return *self._combined(np.exp(k, out=k)), k, squares

    def _combined(self, k: Floats) -> tuple[Floats, Floats]:
        product = (1 - self._w + self._w * k).prod(axis=0)
        return product + np.tensordot(self._a.ravel(), k, 1), product

    def _log_growth(self, points: Floats) -> Floats:
        """By axis and point: 0 at half the side from the anchor, or everywhere without one."""
        if self._anchor is None:
            return np.zeros((*points.T.shape, 1))
        return self._powers * np.log(2 * np.hypot(points - self._anchor, ROUNDED)).T[:, :, None]
