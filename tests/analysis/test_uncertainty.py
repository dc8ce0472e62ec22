from functools import partial

import numpy as np
import pytest
from scipy import stats

import islands
from tests.support import inline, simulated

TIMES = np.linspace(0, 4, 25)
SPACE = {"a": (0.5, 20), "k": islands.Float(1e-3, 1e2, log=True), "c": (-5, 5)}


def data(seed=0):
    return 3 * np.exp(-1.3 * TIMES) + 0.5 + np.random.default_rng(seed).normal(0, 0.1, len(TIMES))


def decay(p, measured=None):
    measured = data() if measured is None else measured
    return {"residuals": p["a"] * np.exp(-p["k"] * TIMES) + p["c"] - measured}


def exact_covariance(p, columns=slice(None)):
    fall = np.exp(-p["k"] * TIMES)
    jacobian = np.column_stack([fall, -p["a"] * TIMES * fall, np.ones(len(TIMES))])[:, columns]
    variance = np.square(decay(p)["residuals"]).sum() / (len(TIMES) - jacobian.shape[1])
    return variance * np.linalg.inv(jacobian.T @ jacobian)


def efficiency(p):
    return decay(p) | {"value": 1 - np.square(decay(p)["residuals"]).mean() / data().var()}


def rounded(p):
    return {"residuals": np.round(decay(p)["residuals"], 4)}


@pytest.mark.parametrize(
    "run",
    [
        lambda: inline(decay, SPACE, budget=100),
        lambda: inline(rounded, SPACE, budget=150),
        lambda: simulated(decay, SPACE, workers=16, time_limit=20),
        lambda: inline(decay, SPACE, budget=600, algorithms=["milsca"]),
        lambda: inline(efficiency, SPACE, budget=100, maximize=True),
    ],
)
def test_it_agrees_with_the_exact_jacobian(run):
    result = run()
    table, covariance = result.uncertainty, exact_covariance(result.x)
    errors, t = np.sqrt(covariance.diagonal()), stats.t.ppf(0.975, len(TIMES) - 3)
    assert table["value"].to_dict() == result.x and set(table["status"]) == {"ok"}
    np.testing.assert_allclose(table["stderr"], errors, rtol=0.05)
    np.testing.assert_allclose(result.correlation, covariance / np.outer(errors, errors), atol=0.03)
    a, k = table.loc["a"], table.loc["k"]
    assert a["high"] - a["value"] == pytest.approx(t * a["stderr"])
    assert k["value"] / k["low"] == pytest.approx(np.exp(t * k["stderr"] / k["value"]))


def test_its_evaluations_come_out_of_the_budget_and_a_loaded_run_has_the_same():
    best = inline(decay, SPACE, budget=100).x
    result = inline(decay, SPACE, budget=30, initial=[best], algorithms=["bso"], run_dir="run")
    assert result.nfev == 30 and (result.history["purpose"] == "jacobian").sum() == 6
    errors = np.sqrt(exact_covariance(result.x).diagonal())
    np.testing.assert_allclose(result.uncertainty["stderr"], errors, rtol=0.1)
    loaded = islands.load("run")
    assert loaded.uncertainty.equals(result.uncertainty)
    assert loaded.correlation.equals(result.correlation)


@pytest.mark.parametrize("merge", [lambda k, b: k * b, lambda k, b: k + b - 1, lambda k, b: k])
def test_what_the_data_cannot_determine_has_no_interval(merge):
    space = SPACE | {"k": (0.2, 5), "b": (0.5, 2)}
    result = inline(lambda p: decay(p | {"k": merge(p["k"], p["b"])}), space, budget=200)
    table, alone = result.uncertainty, merge(2, 3) == 2
    vague = ["b"] if alone else ["k", "b"]
    assert set(table["status"][vague]) <= {"undetermined", "at bound"}
    assert not np.isfinite(table.loc[vague, ["stderr", "high"]]).any(axis=None)
    covariance = exact_covariance(result.x | {"k": merge(result.x["k"], result.x["b"])})
    np.testing.assert_allclose(table["stderr"][["a", "c"]] ** 2, covariance[[0, 2], [0, 2]], 0.05)


def test_a_parameter_on_a_bound_has_no_interval_and_counts_as_fixed():
    result = inline(decay, SPACE | {"c": (0.8, 5)}, budget=120)
    table = result.uncertainty
    assert list(table["status"]) == ["ok", "ok", "at bound"]
    assert table.loc["c", ["stderr", "low", "high"]].isna().all()
    covariance = exact_covariance(result.x, slice(2))
    np.testing.assert_allclose(table["stderr"][:2] ** 2, covariance.diagonal(), 0.05)


def test_a_corner_is_on_bounds_and_a_small_value_in_a_wide_range_is_not():
    corner = inline(decay, {"a": (5, 9), "k": (0.01, 0.1), "c": (2, 3)}, budget=100)
    assert set(corner.uncertainty["status"]) == {"at bound"}
    wide = inline(lambda p: decay(p | {"k": 1.3}), {"a": (0, 1e7), "c": (-5, 5)}, budget=80)
    errors = np.sqrt(exact_covariance(wide.x | {"k": 1.3}, [0, 2]).diagonal())
    np.testing.assert_allclose(wide.uncertainty["stderr"], errors, rtol=0.05)


def test_with_too_little_to_go_on_nothing_is_claimed():
    assert set(inline(decay, SPACE, budget=3).uncertainty["status"]) == {"unmeasured"}
    two = inline(lambda p: {"residuals": decay(p)["residuals"][::20]}, SPACE, budget=80).uncertainty
    assert not np.isfinite(two["stderr"]).any()
    plain = inline(budget=10)
    assert plain.uncertainty is None and plain.correlation is None and plain.residuals is None


@pytest.mark.slow
def test_the_intervals_cover_the_truth():
    truth, covered = np.array([3, 1.3, 0.5]), []
    for seed in range(200):
        table = inline(partial(decay, measured=data(seed)), SPACE, budget=70, seed=seed).uncertainty
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    shares = np.mean(covered, axis=0)
    assert ((shares >= 0.9) & (shares <= 0.99)).all(), shares
