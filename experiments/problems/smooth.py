"""Smooth functions of the kind that Bayesian optimization is shown on, some with constraints.

g04, g09 and g24 are from the CEC 2006 suite. Each instance has its own box and mirrored axes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import cos, exp, pi, sin

from experiments.problems.problem import Problem
from islands.algorithms.core.domain import Floats

PLACES = (0.1, 0.9)  # where along each axis an instance's optimum may lie

HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_SCALES = {
    3: [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    6: [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ],
}
HARTMANN_CENTRES = {
    3: [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    6: [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
}


def branin(x: Floats) -> float:
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * pi**2) + 5 * x[0] / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(x[0]) + 10


def camel(x: Floats) -> float:
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def goldstein_price(x: Floats) -> float:
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return first * (30 + (2 * a - 3 * b) ** 2 * second)


def beale(x: Floats) -> float:
    return np.square([1.5, 2.25, 2.625] - x[0] * (1 - x[1] ** np.arange(1, 4))).sum()


def hartmann(x: Floats) -> float:
    offsets = x - 1e-4 * np.array(HARTMANN_CENTRES[len(x)])
    return -HARTMANN_WEIGHTS @ exp(-(HARTMANN_SCALES[len(x)] * offsets**2).sum(axis=1))


def rosenbrock(x: Floats) -> float:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum()


def ackley(x: Floats) -> float:
    return 20 + np.e - 20 * exp(-0.2 * np.sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x)))


def levy(x: Floats) -> float:
    w = (x - 1) / 4
    inner = (w[:-1] ** 2 * (1 + 10 * sin(pi * (w[:-1] + 1) + 1) ** 2)).sum()
    return sin(pi * w[0]) ** 2 + inner + w[-1] ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)


def styblinski_tang(x: Floats) -> float:
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def zakharov(x: Floats) -> float:
    weighted = 0.5 * np.arange(1, len(x) + 1) @ x
    return x @ x + weighted**2 + weighted**4


def dixon_price(x: Floats) -> float:
    return (x[0] - 1) ** 2 + np.arange(2, len(x) + 1) @ (2 * x[1:] ** 2 - x[:-1]) ** 2


def griewank(x: Floats) -> float:
    return x @ x / 4000 - cos(x / np.sqrt(np.arange(1, len(x) + 1))).prod() + 1


def powell(x: Floats) -> float:
    a, b, c, d = x.reshape(-1, 4).T
    return ((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4).sum()


def colville(x: Floats) -> float:
    a, b, c, d = x
    valleys = 100 * (a**2 - b) ** 2 + (a - 1) ** 2 + (c - 1) ** 2 + 90 * (c**2 - d) ** 2
    return valleys + 10.1 * ((b - 1) ** 2 + (d - 1) ** 2) + 19.8 * (b - 1) * (d - 1)


def michalewicz(x: Floats) -> float:
    return -sin(x) @ sin(np.arange(1, len(x) + 1) * x**2 / pi) ** 20


def rastrigin(x: Floats) -> float:
    return (x**2 + 10 - 10 * cos(2 * pi * x)).sum()


def shekel(x: Floats) -> float:
    wells = [[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7]]
    return -(1 / (np.square(x - wells).sum(axis=1) + np.array([0.1, 0.2, 0.2, 0.4, 0.4]))).sum()


def g04(x: Floats) -> dict[str, Any]:
    a, b, c, d, e = x
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    value = 5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a - 40792.141
    return {"value": value, "constraints": [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]}


def g09(x: Floats) -> dict[str, Any]:
    a, b, c, d, e, f, g = x
    value = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
    value += 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g
    constraints = [
        2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e - 127,
        7 * a + 3 * b + 10 * c**2 + d - e - 282,
        23 * a + b**2 + 6 * f**2 - 8 * g - 196,
        4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g,
    ]
    return {"value": value, "constraints": constraints}


def g24(x: Floats) -> dict[str, Any]:
    a, b = x
    constraints = [b - 2 - 2 * (a * (a - 2)) ** 2, b - 4 * ((a - 1) * (a - 3)) ** 2]
    return {"value": -a - b, "constraints": constraints}


def pressure_vessel(x: Floats) -> dict[str, Any]:
    shell, head, radius, length = x
    value = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    value += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = pi * radius**2 * (length + 4 / 3 * radius)
    constraints = [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]
    return {"value": value, "constraints": constraints}


class Function(NamedTuple):
    formula: Callable[[Floats], Any]
    box: list[tuple[float, float]]
    best: float
    near: float | tuple[float, ...] | None = None  # the optimum, roughly, if the box may move


SMOOTH = {
    "branin": Function(branin, [(-5, 10), (0, 15)], 0.3978873577, (3.1, 2.3)),
    "camel": Function(camel, [(-3, 3), (-2, 2)], -1.0316284535, (0.1, -0.7)),
    "goldstein-price": Function(goldstein_price, [(-2, 2)] * 2, 3.0, (0, -1)),
    "beale": Function(beale, [(-4.5, 4.5)] * 2, 0.0, (3, 0.5)),
    "hartmann3": Function(hartmann, [(0, 1)] * 3, -3.8627797873, (0.11, 0.56, 0.85)),
    "hartmann6": Function(
        hartmann, [(0, 1)] * 6, -3.3223680114, (0.2, 0.15, 0.48, 0.28, 0.31, 0.66)
    ),
    "rosenbrock": Function(rosenbrock, [(-2, 2)] * 4, 0.0, 1),
    "colville": Function(colville, [(-10, 10)] * 4, 0.0, 1),
    "styblinski-tang": Function(styblinski_tang, [(-5, 5)] * 4, -156.6646628151, -2.9),
    "ackley": Function(ackley, [(-5, 10)] * 5, 0.0, 0),
    "zakharov": Function(zakharov, [(-5, 10)] * 5, 0.0, 0),
    "levy": Function(levy, [(-10, 10)] * 6, 0.0, 1),
    "dixon-price": Function(dixon_price, [(-10, 10)] * 6, 0.0, 0.7),
    "powell": Function(powell, [(-4, 5)] * 8, 0.0, 0),
    "griewank": Function(griewank, [(-300, 600)] * 10, 0.0, 0),
    "rastrigin": Function(rastrigin, [(-5.12, 5.12)] * 3, 0.0, 0),
    "shekel": Function(shekel, [(0, 10)] * 4, -10.1531996791, 4),
    "michalewicz": Function(michalewicz, [(0, pi)] * 5, -4.6876581791),
}
CONSTRAINED = {
    "g04": Function(g04, [(78, 102), (33, 45), *[(27, 45)] * 3], -30665.53867),
    "g09": Function(g09, [(-10, 10)] * 7, 680.6300574),
    "g24": Function(g24, [(0, 3), (0, 4)], -5.508013272),
    "pressure-vessel": Function(pressure_vessel, [(0.0, 6.1875)] * 2 + [(10, 200)] * 2, 5885.33277),
}


def plain(name: str, instance: int) -> Problem:
    """The box of a constrained problem is a part of it, and is only mirrored."""
    formula, box, best, near = (SMOOTH | CONSTRAINED)[name]
    rng, (low, high) = np.random.default_rng([instance, *name.encode()]), np.transpose(box)
    shift = 0 if near is None else near - low - (high - low) * rng.uniform(*PLACES, len(box))
    return mirrored(Problem(formula, list(zip(low + shift, high + shift, strict=True)), best), rng)


def mirrored(problem: Problem, rng: np.random.Generator) -> Problem:
    """With each axis of its box mirrored or not, at random."""
    box = np.array(problem.space, float)
    signs = rng.choice([-1.0, 1.0], len(box))
    space = [(low, high) for low, high in np.sort(signs[:, None] * box).tolist()]
    return replace(problem, objective=partial(_with_signs, problem.objective, signs), space=space)


def noisy(name: str, instance: int) -> Problem:
    """Added noise, whose deviation is a tenth of a good random point's error."""
    clean, rng = plain(name, instance), np.random.default_rng(instance)
    sigma = 0.1 * clean.random_error()

    def objective(x: Floats) -> float:
        return clean.objective(x) + sigma * rng.standard_normal()

    return Problem(objective, clean.space, clean.best, truth=clean.objective)


def mixed(name: str, instance: int) -> Problem:
    """Every other parameter is a whole number, and a choice shifts the rest and has a price."""
    formula, box, best, _ = SMOOTH[name]
    rng = np.random.default_rng([instance, *name.encode()])
    space: dict[str, Any] = {
        f"x{axis}": {"low": low, "high": high, "type": "float" if axis % 2 else "int"}
        for axis, (low, high) in enumerate(box)
    }
    space["choice"] = {"choices": list(range(4))}
    shifts = 0.1 * np.ptp(box, axis=1) * rng.uniform(-1, 1, (4, len(box)))
    shifts[:, ::2] = shifts[:, ::2].round()
    prices = 0.1 * plain(name, instance).random_error() * rng.permutation(4)

    def objective(params: dict[str, Any]) -> float:
        *x, choice = (params[key] for key in space)
        return formula(x - shifts[choice]) + prices[choice]

    return Problem(objective, space, best)


def _with_signs(formula: Callable[[Floats], Any], signs: Floats, x: Floats) -> Any:
    return formula(signs * x)
