import numpy as np
import pytest

import islands
from experiments.benchmarks.importance import range_errors
from experiments.problems import hymod
from islands import Choice, Float, Int, Mixture
from tests.reporting.runs import designed
from tests.support import inline

SQUARE = [(-2, 2)] * 2


def valley(x):
    return 100 + 4 * x[0] ** 2 + x[1] ** 2  # within 1% up to 0.5 and 1


def ends(table):
    return table[["low", "high"]].to_numpy(float)


@pytest.mark.slow
@pytest.mark.parametrize("objective", [hymod.rmse, hymod.fit])
def test_they_agree_with_a_direct_scan_on_hymod(objective):
    errors = range_errors(inline(objective, hymod.SPACE, budget=400))
    assert (
        np.isfinite(errors).sum() >= 9 and np.nanmedian(errors) < 0.03 and np.nanmax(errors) < 0.3
    )


def test_the_tolerance_is_a_share_of_the_best_or_a_difference():
    result = inline(lambda x: -valley(x), [*SQUARE, (0, 1)], maximize=True, budget=60)
    assert ends(result.ranges()) == pytest.approx(
        np.array([[-0.5, 0.5], [-1, 1], [0, 1]]), abs=0.02
    )
    assert result.ranges().high_limit.tolist() == ["value", "value", "bound"]
    assert result.ranges(0.04).high["x0"] == pytest.approx(1, abs=0.03)
    assert result.ranges(0.04, absolute=True).high["x0"] == pytest.approx(0.1, abs=0.005)
    for bad in (0, -1, "1%", True, np.nan):
        with pytest.raises(islands.InputError, match="within"):
            result.ranges(bad)


def test_they_are_not_cut_short_at_a_kink():
    rng, weights = np.random.default_rng(0), np.array([4, 3, 2, 1.0])
    points = rng.uniform(-1, 1, (150, 4)) * np.linspace(0.6, 0, 150)[:, None]
    result = designed(lambda x: 100 + weights @ np.abs(x), [(-2, 2)] * 4, points.tolist())
    assert ends(result.ranges()) == pytest.approx(np.outer(1 / weights, [-1, 1]), rel=0.25)


def test_a_best_value_of_zero_still_has_ranges():
    high = inline(lambda x: valley(x) - 100, SQUARE, budget=100).ranges().high
    assert 0.02 < high["x0"] < 0.3 and high["x1"] == pytest.approx(2 * high["x0"], rel=0.05)


@pytest.mark.parametrize(
    ("objective", "settings", "limit"),
    [
        (lambda x: {"value": valley(x), "constraints": {"g": x[1] - 0.4}}, {}, "constraints.g"),
        (lambda x: valley(x) if x[1] < 0.4 else None, {}, "failures"),
        (valley, {"require": lambda x: x[1] < 0.4}, "require"),
    ],
)
def test_what_else_ends_a_range_is_named(objective, settings, limit):
    paper = [islands.BSO(preset="paper")]  # it samples the whole region
    table = inline(objective, SQUARE, budget=400, algorithms=paper, **settings).ranges()
    assert (table.low_limit["x1"], table.high_limit["x1"]) == ("value", limit)
    assert ends(table)[1] == pytest.approx([-1, 0.4], abs=0.08)


def test_every_kind_of_parameter():
    def cost(p):
        own = np.log10(p["rate"]) ** 2 if p["shape"] == "rod" else 9
        return 100 + own + 0.2 * (p["n"] - 5) ** 2 + 100 * (p["mix"]["a"] - 0.5) ** 2

    space = {"n": Int(0, 10), "mix": Mixture(["a", "b"])}
    space["shape"] = Choice({"rod": {"rate": Float(1e-3, 1e3, log=True)}, "none": {"r": (0, 1)}})
    table = inline(cost, space, budget=120).ranges()
    assert table.choices["shape"] == ["rod"] and "r" not in table.index
    expected = np.array([[3, 7], [0.4, 0.6], [0.4, 0.6], [0.1, 10]])
    assert ends(table.drop("shape")) == pytest.approx(expected, rel=0.15)


@pytest.mark.slow
def test_noise_is_averaged_out_or_the_ends_are_unknown():
    rng = np.random.default_rng(0)
    result = inline(lambda x: valley(x) + 0.3 * rng.normal(), SQUARE, budget=150, noisy=True)
    assert np.diff(ends(result.ranges())).ravel() == pytest.approx([1, 2], rel=0.25)
    assert result.ranges(1e-6)[["low", "high"]].isna().to_numpy().sum() >= 2


def test_too_few_points_tell_nothing_and_an_infeasible_run_has_no_ranges():
    table = inline(valley, SQUARE, budget=4).ranges()
    assert np.isnan(ends(table)).all() and set(table.low_limit) == {"unknown"}
    with pytest.raises(islands.InputError, match="feasible"):
        inline(lambda x: {"value": 0, "constraints": [1]}, budget=5).ranges()


def test_a_parameter_that_never_moved_is_not_taken_for_idle():
    points = [[x, 0] for x in np.linspace(-1, 1, 21)]
    table = designed(valley, SQUARE, points).ranges()
    assert table.high_limit.tolist() == ["value", "unknown"]
