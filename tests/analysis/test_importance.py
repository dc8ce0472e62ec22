import numpy as np
import pytest

import islands
from experiments.benchmarks.importance import ranks_rightly
from experiments.problems.sensitivity import HELD_OUT, TUNING
from islands import Choice, Int, Mixture
from islands.analysis.anova import AnovaProcess
from islands.analysis.diagnosis import RunAnalysis
from islands.problem.space import Space
from islands.reporting.answers import answers
from tests.reporting.runs import designed
from tests.support import BOX, inline


def sampled(objective, space, count=80, **settings):
    parsed = Space.of(space)
    points = parsed.arguments.each(parsed.sample(count, np.random.default_rng(0)))
    unique = {repr(p): p if isinstance(p, dict) else p.tolist() for p in points}
    return designed(objective, space, list(unique.values()), **settings)


def weighted(x):
    return 2 * x[0] + x[1]  # shares of 0.8, 0.2 and 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ellipsoid", "borehole", "otl-circuit", "waves", "kinks"])
def test_a_search_of_50_evaluations_a_parameter_ranks_them(name):
    known = (TUNING | HELD_OUT)[name]
    shares = inline(known.formula, known.box, budget=50 * len(known.box)).importance
    assert shares.sum() == pytest.approx(1) and shares.is_monotonic_decreasing
    found = shares.sort_index().to_numpy()
    assert ranks_rightly(found, known.importance(20_000)) and found[-1] < 0.02


def test_a_crowd_at_a_flat_optimum_does_not_hide_the_slopes_around_it():
    rng, weights = np.random.default_rng(0), np.array([1, 0.6, 0.3, 0])
    points = rng.uniform(-1, 1, (150, 4)) * np.geomspace(0.7, 0.01, 150)[:, None]
    points[-1] = 0
    result = designed(lambda x: weights @ x**4, [(-1, 1)] * 4, points.tolist())
    assert result.importance.tolist() == pytest.approx([0.69, 0.25, 0.06, 0], abs=0.05)


def test_it_names_the_parameters_that_it_cannot_order():
    rng = np.random.default_rng(0)
    result = sampled(lambda x: 3 * x[0] + x[1] + x[2] + rng.normal(0, 0.5), BOX, noisy=True)
    run = RunAnalysis(result)
    (twins,), (low, high) = (own := run.importances["value"]).unordered, own.intervals["x0"]
    assert set(twins) == {"x1", "x2"} and low < 9 / 11 < high
    assert f"The order of {' and '.join(twins)} is unsure." in answers(run)["parameters"][1]


def test_ishigamis_indices_and_its_one_interaction():
    result = sampled(*TUNING["ishigami"], count=150)
    totals = np.array([0.5576, 0.4424, 0.2437, 0])  # in closed form
    assert result.importance.sort_index().tolist() == pytest.approx(totals / totals.sum(), abs=0.03)
    (pair,) = RunAnalysis(result).importances["value"].pairs
    assert {pair.first, pair.second} == {"x0", "x2"} and pair.share == pytest.approx(0.24, abs=0.07)


@pytest.mark.parametrize(
    ("objective", "count", "doubt"),
    [
        (lambda x: np.sin(1e6 * x.sum()), 80, "held-out"),
        (weighted, 6, "too few"),
        (lambda x: 1.0, 20, "the same"),
    ],
)
def test_it_says_when_the_data_cannot_tell(objective, count, doubt):
    result = sampled(objective, BOX, count)
    assert result.importance.isna().all() and doubt in result.importance.attrs["doubt"]
    with pytest.raises(islands.InputError, match="cannot tell"):
        result.plot("importance")


@pytest.mark.parametrize(
    "objective",
    [
        lambda x: 1e-200 * weighted(x),
        lambda x: None if x[2] > 2 else weighted(x),
        lambda x: {"value": weighted(x), "constraints": [x[0]]},
    ],
)
def test_scale_failures_and_constraints_do_not_change_it(objective):
    assert sampled(objective, BOX, 40).importance.tolist() == pytest.approx([0.8, 0.2, 0], abs=0.02)


def test_noise_is_no_parameters_share():
    rng = np.random.default_rng(0)
    result = inline(
        lambda x: weighted(x) + rng.normal(), budget=100, noisy=True, algorithms=["bso"]
    )
    assert result.importance.tolist() == pytest.approx([0.8, 0.2, 0], abs=0.07)


def test_several_objectives_count_alike():
    result = sampled(lambda x: [x[0], 1e6 * weighted(x)], BOX, 30, objectives=["a", "b"])
    assert result.importance.tolist() == pytest.approx([0.9, 0.1, 0], abs=0.02)


def test_every_kind_of_parameter():
    def cost(p):
        return 6 * (p["metal"] == "tin") + p["n"] + 5 * p["mix"]["a"] + 3 * p.get("r", 0.5)

    space = {"metal": Choice(["tin", "lead"]), "n": Int(0, 5), "mix": Mixture(["a", "b"])}
    space["shape"] = Choice({"rod": {"r": (0, 1)}, "none": {"idle": (0, 1)}})
    shares = sampled(cost, space).importance
    totals = {"metal": 9, "n": 35 / 12, "mix.a": 25 / 12, "mix.b": 25 / 12, "r": 3 / 8}
    totals |= {"shape": 3 / 16, "idle": 0}
    expected = {name: total / sum(totals.values()) for name, total in totals.items()}
    assert shares.to_dict() == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("anchor", [None, np.array([0.3, 0.6])])
def test_the_gradient_of_the_kernels_loss(anchor):
    rng = np.random.default_rng(0)
    points, outputs, kernel = rng.random((12, 2)), rng.normal(size=(12, 1)), rng.normal(size=11)
    kernel[-1] = 1.0

    def loss(step):
        return AnovaProcess(kernel + step, points, outputs, anchor).loss()

    slopes = [(loss(step)[0] - loss(-step)[0]) / 2e-6 for step in 1e-6 * np.eye(11)]
    assert loss(0)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-6)
