"""Problems with several objectives: COCO's bbob-biobj, pymoo's problems, and two designs."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments.problems import designs
from experiments.problems.problem import Problem, ReferenceFront
from islands.algorithms.core.domain import Floats
from islands.problem.space import Space

REFERENCES = Path(__file__).with_name("fronts.json")
DTLZ_HIGH = 0.8  # of the distance variables, so that their optimum is not the centre of the box


class Definition(NamedTuple):
    """`outcomes` gives the objectives and the constraints for rows in the unit cube."""

    outcomes: Callable[[Floats], tuple[Floats, Floats]]
    dimension: int
    optimal: Floats | None = None  # the last coordinates of every point of the front, if known


def _pymoo(name: str, optimal: float | None = None, **options: int) -> Definition:
    from pymoo.problems import get_problem

    native = get_problem(name, **options)
    low, high, free = native.xl, native.xu.copy(), native.n_obj - 1
    if "dtlz" in name:
        high[free:] = DTLZ_HIGH

    def outcomes(points: Floats) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            return native.evaluate(low + points * (high - low), return_values_of=["F", "G"])

    tail = None if optimal is None else ((optimal - low) / (high - low))[free:]
    return Definition(outcomes, native.n_var, tail)


def _biobj(function: int, dimension: int) -> Definition:
    import cocoex

    options = f"dimensions: {dimension} function_indices: {function}"
    suite = cocoex.Suite("bbob-biobj", "instances: 1", options)
    native = suite[0]

    def outcomes(points: Floats, _keeps_it_alive: object = suite) -> tuple[Floats, Floats]:
        return np.array([native(x) for x in 10 * points - 5]), np.empty((len(points), 0))

    return Definition(outcomes, dimension)


def _design(single: Callable[[], Problem], *relaxed: int) -> Definition:
    """The `relaxed` constraints of a design are further objectives too."""
    problem = single()
    space = Space.of(problem.space)

    def outcomes(points: Floats) -> tuple[Floats, Floats]:
        returns = [problem.objective(space.arguments.one(x)) for x in space.decode(points)]
        g = np.array([outcome["constraints"] for outcome in returns])
        return np.column_stack([[outcome["value"] for outcome in returns], g[:, relaxed]]), g

    return Definition(outcomes, space.dimension)


def _biobj_problems(*keys: tuple[int, int]) -> dict[str, Callable[[], Definition]]:
    return {f"biobj-f{f}-d{d}": partial(_biobj, f, d) for f, d in keys}


TUNING: dict[str, Callable[[], Definition]] = {
    **_biobj_problems((1, 10), (2, 5), (5, 5), (10, 5), (20, 5), (28, 10), (41, 10), (46, 5)),
    "zdt1": partial(_pymoo, "zdt1", 0.0, n_var=30),
    "zdt4": partial(_pymoo, "zdt4", 0.0, n_var=5),
    "zdt6": partial(_pymoo, "zdt6", 0.0, n_var=10),
    "dtlz2": partial(_pymoo, "dtlz2", 0.5, n_var=10, n_obj=3),
    "dtlz7": partial(_pymoo, "dtlz7", 0.0, n_var=10, n_obj=3),
    "kursawe": partial(_pymoo, "kursawe"),
    **{name: partial(_pymoo, name) for name in ("bnh", "osy", "ctp1", "truss2d", "carside")},
    "spring": partial(_design, designs.spring, 1),
}
HELD_OUT: dict[str, Callable[[], Definition]] = {
    **_biobj_problems((4, 10), (14, 5), (17, 5), (36, 10)),
    "zdt2": partial(_pymoo, "zdt2", 0.0, n_var=12),
    "zdt3": partial(_pymoo, "zdt3", 0.0, n_var=12),
    "dtlz5": partial(_pymoo, "dtlz5", 0.5, n_var=8, n_obj=3),
    "c2dtlz2": partial(_pymoo, "c2dtlz2", 0.5, n_var=7, n_obj=3),
    **{name: partial(_pymoo, name) for name in ("tnk", "welded_beam")},
    "speed-reducer": partial(_design, designs.speed_reducer, 4, 5),
}
NAMES = TUNING | HELD_OUT


@cache
def definition(name: str) -> Definition:
    return NAMES[name]()


def problem(name: str, instance: int) -> Problem:
    """Each instance mirrors other axes."""
    dimension = definition(name).dimension
    mirrored = np.random.default_rng([dimension, instance]).random(dimension) < 0.5
    front = ReferenceFront(**json.loads(REFERENCES.read_text())[name])

    def objective(x: Floats) -> dict[str, Any]:
        (f,), (g,) = definition(name).outcomes(np.where(mirrored, 1 - x, x)[None])
        return dict(zip(front.names, f.tolist(), strict=True)) | {"constraints": g.tolist()}

    return Problem(objective, [(0.0, 1.0)] * dimension, best=0.0, front=front)
