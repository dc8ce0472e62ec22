"""Problems with many local minima. Each instance has its own mirrored axes."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from experiments.problems import fits, physics
from experiments.problems.coco import BOX
from experiments.problems.problem import Problem
from experiments.problems.smooth import mirrored
from islands.algorithms.core.domain import Floats

CEC_SCALE = 100.0  # for targets from 1e3 down to 1e-3: many runs end more than 100 above the best


def cec2017(function: int, dimension: int) -> Problem:
    key = ("CEC2017Functions", function, dimension)
    return Problem(partial(_cec_value, key), _cec(*key).bounds, _cec(*key).f_opt, CEC_SCALE)


def cec2011(number: int, best: float) -> Problem:
    key = ("CEC2011Functions", number)
    return Problem(partial(_cec_value, key), _cec(*key).bounds, best, abs(best))


def many_affine(number: int, dimension: int) -> Problem:
    """MA-BBOB: a blend of a few BBOB functions (Vermetten et al. 2023)."""
    return Problem(partial(_many_affine_value, number, dimension), [BOX] * dimension, 0.0)


def problem(name: str, instance: int) -> Problem:
    return mirrored(PROBLEMS[name](), np.random.default_rng([instance, *name.encode()]))


# The libraries' objects cannot be pickled, so an objective holds only their key.
def _cec_value(key: tuple[Any, ...], x: Floats) -> float:
    return _cec(*key)([x.tolist()])[0]


def _many_affine_value(number: int, dimension: int, x: Floats) -> float:
    return _many_affine(number, dimension)(x)


@cache
def _cec(suite: str, *arguments: int) -> Any:
    import minionpy

    return getattr(minionpy, suite)(*arguments)


@cache
def _many_affine(number: int, dimension: int) -> Any:
    import ioh

    return ioh.problem.ManyAffine(number, dimension)


# In each family every third problem is held out of tuning.
FAMILIES: dict[str, dict[str, Callable[[], Problem]]] = {
    "CEC 2017": {f"cec-f{f}-d10": partial(cec2017, f, 10) for f in range(4, 31)},
    "MA-BBOB": {
        f"ma-{n}-d{d}": partial(many_affine, n, d)
        for n, d in enumerate([5] * 6 + [10] * 9 + [20] * 3, start=1)
    },
    "Real": {
        "cassini1": physics.cassini1,
        "cassini2": partial(physics.trajectory, "Cassini2", 8.383),
        "messenger": partial(physics.trajectory, "Messenger", 8.630),
        "fm-sound": fits.fm_sound,
        "rosetta": partial(physics.trajectory, "Rosetta", 1.343),
        "sagas": partial(physics.trajectory, "Sagas", 18.19),
        "lennard-jones": physics.lennard_jones,
        "radar-code": partial(cec2011, 7, 0.5),
        "silicon": partial(cec2011, 5, -36.929),
        "coating": physics.coating,
        "gtoc1": partial(physics.trajectory, "Gtoc1", -1_581_950.0),
        "antenna": partial(cec2011, 10, -21.8425),
        "dispatch-6": partial(cec2011, 13, 15_444.19),
        "dispatch-15": partial(cec2011, 15, 32_692.4),
        "dispatch-13": partial(cec2011, 14, 17_963.83),
    },
}
PROBLEMS = {name: make for family in FAMILIES.values() for name, make in family.items()}
HELD_OUT = [name for family in FAMILIES.values() for name in list(family)[2::3]]
TUNING = [name for name in PROBLEMS if name not in HELD_OUT]
