"""Problems with known best values, by name: `load("hymod")`, `load("bbob/f8/d10/i6")`."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from experiments.problems import (
    coco,
    conditional,
    designs,
    fits,
    fronts,
    hymod,
    hyperparameters,
    physics,
    regressions,
    rugged,
    smooth,
)
from experiments.problems.problem import Problem
from islands.errors import InputError, unknown

__all__ = ["FAMILIES", "REAL", "Problem", "family_names", "load"]

REAL: dict[str, Callable[[], Problem]] = {
    "hymod": hymod.problem,
    "cassini1": physics.cassini1,
    "speed-reducer": designs.speed_reducer,
    "spring": designs.spring,
    "spring-mixed": designs.spring_mixed,
    "lynx-hare": fits.lynx_hare,
    "fm-sound": fits.fm_sound,
    "lennard-jones": physics.lennard_jones,
    "coating": physics.coating,
}

TUNING: dict[str, Callable[[], Problem]] = {
    "kernel-ridge": hyperparameters.kernel_ridge,
    "support-vectors": hyperparameters.support_vectors,
    "digits": hyperparameters.digits,
    **{
        f"model-choice-{data}": partial(conditional.model_choice, data)
        for data in ("friedman", "diabetes", "digits")
    },
}

# Each takes an instance, as in "branin/i6". A mixed problem's optimum must lie on whole numbers.
SMOOTH: dict[str, Callable[[int], Problem]] = {
    **{name: partial(smooth.plain, name) for name in smooth.SMOOTH | smooth.CONSTRAINED},
    **{
        f"tree-{d}x{w}x{s}": partial(conditional.tree, d, w, s)
        for d, w, s in ((1, 3, 3), (2, 2, 1), (1, 6, 2), (3, 2, 1), (2, 3, 2))
    },
    **{f"front/{name}": partial(fronts.problem, name) for name in fronts.NAMES},
    **{f"rugged/{name}": partial(rugged.problem, name) for name in rugged.PROBLEMS},
    **{f"noisy-{name}": partial(smooth.noisy, name) for name in smooth.SMOOTH},
    **{
        f"mixed-{name}": partial(smooth.mixed, name)
        for name in ("ackley", "colville", "levy", "powell", "rosenbrock", "zakharov")
    },
}

# Each takes a function's number, a dimension and an instance.
FAMILIES: dict[str, Callable[[int, int, int], Problem]] = {
    "bbob": coco.bbob,
    "mixint": coco.mixint,
    "additive-noise": coco.additive_noise,
    "relative-noise": coco.relative_noise,
}


def load(name: str) -> Problem:
    """A fresh copy of the named problem."""
    if name == "fit/hymod":
        return hymod.fit_problem()
    if name in REAL | TUNING:
        return (REAL | TUNING)[name]()
    if (match := re.fullmatch(r"(.+)/i(\d+)", name)) and match[1] in SMOOTH:
        return SMOOTH[match[1]](int(match[2]))
    if (fit := re.fullmatch(r"fit/(.+)/i(\d+)", name)) and fit[1] in regressions.MODELS:
        return regressions.problem(fit[1], int(fit[2]))
    match = re.fullmatch(r"([a-z-]+)/f(\d+)/d(\d+)/i(\d+)", name)
    if not match or match[1] not in FAMILIES:
        patterns = (f"{family}/f8/d10/i6" for family in FAMILIES)
        raise InputError(
            unknown("problem", name, [*REAL, *TUNING, *patterns, "branin/i6", "fit/osborne/i1"])
        )
    function, dimension, instance = map(int, match.groups()[1:])
    if function not in coco.FUNCTIONS or dimension < 2 or instance < 1:
        raise InputError(f"problem {name!r}: f goes from 1 to 24, d from 2 and i from 1")
    return FAMILIES[match[1]](function, dimension, instance)


def family_names(
    family: str, functions: Sequence[int], dimension: int, instances: Sequence[int]
) -> list[str]:
    return [f"{family}/f{f}/d{dimension}/i{i}" for i in instances for f in functions]
