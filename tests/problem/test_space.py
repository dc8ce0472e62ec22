import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds

import islands
from islands import Choice, Float, InputError, Int
from islands.problem.space import Space
from tests.support import Counting, bowl, inline


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ((2, 1), "low is above high"),
        ((0, math.nan), "finite"),
        ((-math.inf, 0), "finite"),
        ((None, 1), "numbers"),
        (("rk45", "bdf"), "Choice"),
        ([1, 2, 3], "Choice"),
        (Float(0, 1, log=True), "above 0"),
        (Int(0.5, 3), "whole numbers"),
        (Int(0, 10**30), "whole numbers"),
        (Choice([]), "from 1 to"),
        (Choice(range(10**12)), "from 1 to 10,000"),
        (Choice("abc"), "must be a list"),
        (Choice(["a", "b", "a"]), "twice"),
        ({"low": 0, "hihg": 1}, "did you mean 'space.rate.high'"),
    ],
)
def test_a_bad_parameter_is_named(entry, reason):
    with pytest.raises(InputError, match=reason) as raised:
        inline(space={"fine": (0, 1), "rate": entry}, budget=5)
    assert "rate" in str(raised.value)


@pytest.mark.parametrize(
    ("space", "reason"),
    [
        ([(0, 1), (3, 2)], "'x1'"),
        ((0, 1), "pairs"),
        ([], "nothing to search"),
        ([(0, 1)] * 5_001, "limit is 5,000"),
        ({1: (0, 1)}, "must be text"),
        (None, "pairs or a dict"),
    ],
)
def test_a_bad_space_is_refused(space, reason):
    with pytest.raises(InputError, match=reason):
        inline(space=space, budget=5)


@pytest.mark.parametrize(
    "space",
    [Bounds([0, -1], [1, 2]), np.array([[0, 1], [-1, 2]]), zip([0, -1], [1, 2], strict=True)],
)
def test_other_forms_of_bounds(space):
    assert Space.of(space).describe() == Space.of([(0, 1), (-1, 2)]).describe()


def test_equal_bounds_are_a_constant():
    objective = Counting()
    result = inline(objective, [(-5, 5), (1, 1), (-5, 5)], budget=50)
    assert {call[1] for call in objective.calls} == {1.0}
    assert result.x.shape == (3,)
    assert set(result.history["params.x1"]) == {1.0}


def test_each_parameter_arrives_in_its_own_type():
    shapes, setting = [(1, 2), (3, 4)], object()
    space = {"n": Int(1, 4), "r": Float(1e-3, 10, log=True), "shape": Choice(shapes), "c": setting}
    objective = Counting(lambda p: p["r"] + p["n"] + p["shape"][0])
    result = inline(objective, space, budget=200)
    assert {type(call["n"]) for call in objective.calls} == {int}
    assert {call["n"] for call in objective.calls} == {1, 2, 3, 4}
    assert all(1e-3 <= call["r"] <= 10 and call["c"] is setting for call in objective.calls)
    assert result.x["shape"] is shapes[0]


def test_the_objective_may_write_to_its_argument():
    def vandal(x):
        value = bowl(x)
        x[:] = 1e9
        return value

    result = inline(vandal, budget=100)
    assert result.fun == bowl(result.x)


def test_objects_as_choices_have_names_in_a_loaded_run():
    space = {"f": Choice([math.sin, math.cos]), "x": (0, 1)}
    live = inline(lambda p: p["f"](p["x"]), space, budget=40, run_dir="run")
    assert live.x["f"] is math.sin
    assert islands.load("run").x["f"] == "sin"


@given(st.floats(-1e308, 1e308), st.floats(-1e308, 1e308), st.floats(0, 1))
def test_points_stay_inside_and_both_ends_are_exact(a, b, unit):
    low, high = sorted((a, b))
    space = Space.of(
        {"x": (low, high), "log": Float(0.3, 7e5, log=True), "n": Int(3, 900, log=True)}
    )
    x = space.decode(np.array([[0.0], [1.0], [unit]]).repeat(space.dimension, axis=1))
    assert (x[0] == space.low).all()
    assert (x[1] == space.high).all()
    assert (space.low <= x[2]).all() and (x[2] <= space.high).all()
    assert space.decode(space.encode(x))[2, -1] == x[2, -1]
