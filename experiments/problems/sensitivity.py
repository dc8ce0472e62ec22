"""Functions whose total Sobol indices are known, each with an idle last parameter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from islands.algorithms.core.domain import Floats

WEIGHTS = np.array([8, 4, 2, 1, 0.0])
G_DAMPING = np.array([0, 1, 4.5, 9])


class Known(NamedTuple):
    """The formula takes a point, or an array with a point in each column."""

    formula: Callable[[Floats], Floats]
    box: list[tuple[float, float]]

    def importance(self, count: int = 200_000) -> Floats:
        """The indices, scaled to sum to 1, by Jansen's estimator on the function itself."""
        low, high = np.transpose(self.box)[:, :, None]
        one, other = np.random.default_rng(0).uniform(low, high, (2, len(self.box), count))
        swaps = np.eye(len(self.box), dtype=bool)[:, :, None]
        changes = [self.formula(np.where(swap, other, one)) - self.formula(one) for swap in swaps]
        return np.square(changes).mean(axis=1) / np.square(changes).mean(axis=1).sum()


def ishigami(x: Floats) -> Floats:
    return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2


def sobol_g(x: Floats) -> Floats:
    return ((np.abs(4 * x[:4].T - 2) + G_DAMPING) / (1 + G_DAMPING)).prod(axis=-1)


def friedman(x: Floats) -> Floats:
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def borehole(x: Floats) -> Floats:
    well, reach, upper, head, lower, base, length, conductivity = x[:8]
    decades = np.log(reach / well)
    drag = 1 + 2 * length * upper / (decades * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (head - base) / (decades * drag)


def otl_circuit(x: Floats) -> Floats:
    b1, b2, feedback, c1, c2, gain = x[:6]
    load = gain * (c2 + 9)
    volts = (12 * b2 / (b1 + b2) + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / c1
    return volts / (load + feedback)


def piston(x: Floats) -> Floats:
    mass, area, volume, spring, pressure, ambient, filling = x[:7]
    force = pressure * area + 19.62 * mass - spring * volume / area
    gas = pressure * volume * ambient / filling
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


IDLE = (0.0, 1.0)
BOREHOLE_BOX = [(0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820)]
PISTON_BOX = [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296)]
# The models were chosen on the first table, and never on the second.
TUNING = {
    "ishigami": Known(ishigami, [(-np.pi, np.pi)] * 4),
    "sobol-g": Known(sobol_g, [(0, 1)] * 5),
    "friedman": Known(friedman, [(0, 1)] * 6),
    "borehole": Known(borehole, [*BOREHOLE_BOX, (1120, 1680), (9855, 12045), IDLE]),
    "ellipsoid": Known(lambda x: WEIGHTS @ (x - 1) ** 2, [(-5, 5)] * 5),
    "kinks": Known(lambda x: WEIGHTS @ np.abs(x - 0.3), [(-1, 1)] * 5),
    "otl-circuit": Known(
        otl_circuit, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300), IDLE]
    ),
    "product": Known(lambda x: 3 * x[0] * x[1] + x[0] + x[2] ** 2, [(-1, 1)] * 4),
    "waves": Known(lambda x: WEIGHTS @ np.sin(3 * x), [(0, 2)] * 5),
    "quartic": Known(lambda x: np.append(0.6 ** np.arange(9), 0) @ (x - 0.2) ** 4, [(-1, 1)] * 10),
    "ripples": Known(lambda x: WEIGHTS @ (x**2 - 3 * np.cos(2 * np.pi * x)), [(-4, 5)] * 5),
}
HELD_OUT = {
    "piston": Known(piston, [*PISTON_BOX, (340, 360), IDLE]),
    "bratley": Known(lambda x: (-1) ** np.arange(1, 6) @ x[:5].cumprod(axis=0), [(0, 1)] * 6),
    "double-wells": Known(lambda x: WEIGHTS @ (x**4 - 16 * x**2 + 5 * x), [(-5, 5)] * 5),
    "largest": Known(lambda x: (WEIGHTS**0.5 * np.abs(x.T - 0.4)).max(axis=-1), [(-1, 1)] * 5),
    "hinges": Known(lambda x: WEIGHTS @ (0.1 * x**2 + (x - 0.4).clip(min=0)), [(-1, 1)] * 5),
    "logarithm": Known(lambda x: np.log(0.1 + WEIGHTS @ (x + 0.5) ** 2), [(-2, 2)] * 5),
}
