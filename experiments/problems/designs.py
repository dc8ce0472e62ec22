"""Constrained designs: RC15 and RC17 of the CEC 2020 real-world suite, and a mixed variant."""

import math
from typing import Any, NamedTuple

from experiments.problems.problem import Problem


class Wire(NamedTuple):
    """Properties as multiples of the original problem's."""

    price: float
    stiffness: float
    strength: float


# Invented grades, in no useful order. The original is not the best, nor is the cheapest.
WIRES = {
    "stainless": Wire(1.6, 0.87, 0.9),
    "chrome-silicon": Wire(1.15, 0.97, 1.25),
    "bronze": Wire(1.9, 0.52, 0.55),
    "music": Wire(1.0, 1.0, 1.0),
    "hard-drawn": Wire(0.8, 1.0, 0.75),
}
SPRING_SPACE = {"wire": (0.05, 2.0), "diameter": (0.25, 1.3), "coils": (2.0, 15.0)}
REDUCER_SPACE = {
    "face": (2.6, 3.6),
    "module": (0.7, 0.8),
    "teeth": (17.0, 28.0),
    "length1": (7.3, 8.3),
    "length2": (7.3, 8.3),
    "shaft1": (2.9, 3.9),
    "shaft2": (5.0, 5.5),
}


def speed_reducer() -> Problem:
    best = 2994.4245
    return Problem(reducer_weight, REDUCER_SPACE, best, scale=best, goal=1.001 * best)


def spring() -> Problem:
    best = 0.0126652
    return Problem(spring_cost, SPRING_SPACE, best, scale=best, goal=1.001 * best)


def spring_mixed() -> Problem:
    """The spring with a whole number of coils and a choice of wire."""
    best = 0.00959193
    space = SPRING_SPACE | {
        "coils": {"low": 2, "high": 15, "type": "int"},
        "grade": {"choices": list(WIRES)},
    }
    return Problem(spring_cost, space, best, scale=best, goal=1.01 * best)


def reducer_weight(params: dict[str, float]) -> dict[str, Any]:
    b, m, z, l1, l2, d1, d2 = (params[name] for name in REDUCER_SPACE)
    weight = (
        0.7854 * b * m**2 * (3.3333 * z**2 + 14.9334 * z - 43.0934)
        - 1.508 * b * (d1**2 + d2**2)
        + 7.477 * (d1**3 + d2**3)
        + 0.7854 * (l1 * d1**2 + l2 * d2**2)
    )
    constraints = [
        27 - b * m**2 * z,  # bending of the teeth
        397.5 - b * m**2 * z**2,  # their surface stress
        1.93 - m * z * d1**4 / l1**3,  # deflection of each shaft
        1.93 - m * z * d2**4 / l2**3,
        10 * math.sqrt(16.91e6 + (745 * l1 / (m * z)) ** 2) / d1**3 - 1100,  # stress in each shaft
        10 * math.sqrt(157.5e6 + (745 * l2 / (m * z)) ** 2) / d2**3 - 850,
        m * z - 40,  # proportions
        5 - b / m,
        b / m - 12,
        1.5 * d1 + 1.9 - l1,
        1.1 * d2 + 1.9 - l2,
    ]
    return {"value": weight, "constraints": constraints}


def spring_cost(params: dict[str, Any]) -> dict[str, Any]:
    d, outer, coils = (params[name] for name in SPRING_SPACE)
    wire = WIRES[params.get("grade", "music")]
    if outer == d:
        return {"value": math.nan}  # the stress formula has a pole here
    stress = (4 * outer**2 - d * outer) / (12566 * d**3 * (outer - d)) + 1 / (5108 * d**2)
    constraints = [
        1 - outer**3 * coils / (71785 * wire.stiffness * d**4),  # deflection
        stress / wire.strength - 1,
        1 - 140.45 * math.sqrt(wire.stiffness) * d / (outer**2 * coils),  # surge frequency
        (d + outer) / 1.5 - 1,  # outside diameter
    ]
    return {"value": wire.price * (coils + 2) * outer * d**2, "constraints": constraints}
