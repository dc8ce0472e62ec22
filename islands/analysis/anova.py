"""A Gaussian process built from one kernel for each axis (cf. Duvenaud et al. 2011).

k = sum(a_j k_j) + prod(1 - w_j + w_j k_j), with squared exponentials k_j. Where parameters act
apart, what it learns of one near the optimum holds across the space, which a search leaves sparse.
"""

import numpy as np

from islands.algorithms.core.domain import Floats

# Prior means and deviations: of log lengths, logits of w, and log a; then of the log nugget.
AXIS_PRIORS, NUGGET_PRIOR = ((-0.7, 1.0), (-2.0, 3.0), (-1.0, 3.0)), (-10.0, 5.0)
MAX_DEVIATIONS = 5.0
NOISE, SHORTER = 1e-3, 2.0  # so much noise may be ripples, which a second start looks for
JITTER = 1e-12


class AnovaProcess:
    """Of one output, with points in a cube of side 1. `kernel` is in prior deviations."""

    def __init__(self, kernel: Floats, points: Floats, outputs: Floats) -> None:
        from scipy.linalg import cho_factor, cho_solve

        self.kernel, self.points, self.outputs = kernel, points, outputs
        count, width = points.shape
        priors = np.vstack([np.repeat(AXIS_PRIORS, width, axis=0), NUGGET_PRIOR])
        self._deviations = priors[:, 1]
        natural = np.exp(priors[:, 0] + self._deviations * kernel)
        self._lengths, odds, self._a = natural[:-1].reshape(3, width, 1, 1)
        self._w, self._nugget = odds / (1 + odds), natural[-1]
        self._parts = self._covariance(points)
        noise = self._nugget + JITTER * (1 + self._a.sum())
        self._factor = cho_factor(self._parts[0] + noise * np.eye(count), check_finite=False)
        self._weights = cho_solve(self._factor, outputs, check_finite=False)
        self._variance = max(float(np.vdot(outputs, self._weights)) / count, 1e-30)

    @classmethod
    def fit(cls, points: Floats, outputs: Floats, steps: int) -> "AnovaProcess":
        """With the MAP kernel, as far as L-BFGS-B gets in about so many steps."""
        from scipy.optimize import minimize

        def tuned(shortening: float) -> "AnovaProcess":
            start = np.where(np.arange(3 * width + 1) < width, -shortening, 0.0)
            found = minimize(
                lambda kernel: cls(kernel, points, outputs).loss(),
                start,
                jac=True,
                bounds=[(-MAX_DEVIATIONS, MAX_DEVIATIONS)] * len(start),
                options={"maxfun": steps, "ftol": 1e-4},
            )
            return cls(found.x, points, outputs)

        width = points.shape[1]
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
        terms = ((by_w + by_a) * k * squares, by_w * (k - 1) * (1 - self._w), by_a * k)
        slopes = np.append([t.sum(axis=(1, 2)) for t in terms], self._nugget * weights.trace())
        misfit = count / 2 * np.log(self._variance) + np.log(self._factor[0].diagonal()).sum()
        return misfit + self.kernel @ self.kernel / 2, slopes * self._deviations + self.kernel

    def predict(self, points: Floats) -> Floats:
        return self._covariance(points)[0] @ self._weights

    def posterior(self, points: Floats) -> tuple[Floats, Floats]:
        from scipy.linalg import solve_triangular

        across = self._covariance(points)[0]
        explained = np.square(solve_triangular(self._factor[0], across.T, "T")).sum(axis=0)
        left = (1 + self._a.sum() - explained).clip(min=0)
        return across @ self._weights, np.sqrt(self._variance * left)[:, None]

    def _covariance(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """With the parts that the gradient needs."""
        squares = np.square((points.T[:, :, None] - self.points.T[:, None, :]) / self._lengths)
        k = np.exp(-0.5 * squares)
        product = (1 - self._w + self._w * k).prod(axis=0)
        return product + np.tensordot(self._a.ravel(), k, 1), product, k, squares
