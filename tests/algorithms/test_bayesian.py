import numpy as np
import pytest
from scipy.stats import norm

from islands.algorithms import Results, Task
from islands.algorithms.bayesian.acquisition import log_expected_improvement
from islands.algorithms.bayesian.search import BayesianSearch
from tests.algorithms.driver import Driver, rastrigin, tilted
from tests.support import inline


def start(objective, dimension, **task):
    return Driver(BayesianSearch(Task(dimension, **task), np.random.default_rng(0)), objective)


def length_of_opening(run):
    while run.algorithm.pays(1):
        run.step(1)
    return run.asked


def test_the_expected_improvement_is_the_textbooks_and_ranks_where_that_underflows():
    z = np.linspace(-8, 20, 57)
    expected = np.log(2 * (norm.pdf(z) + z * norm.cdf(z)))
    assert log_expected_improvement(2 * z, np.full(57, 2.0)) == pytest.approx(expected, abs=1e-6)
    assert (np.diff(log_expected_improvement(-np.logspace(1, 3.9, 30), np.ones(30))) < 0).all()


def test_the_scale_and_offset_of_values_change_nothing():
    plain = start(rastrigin, 3).run(10, batch=1)
    moved = start(lambda points: 1e-9 * rastrigin(points) - 1e-7, 3).run(10, batch=1)
    assert moved.points == pytest.approx(plain.points, abs=1e-4)


def test_points_in_flight_are_spread_out():
    run = start(rastrigin, 3)
    run.run(10, batch=1)
    points = run.ask(12).points
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(12)
    assert distances.min() > 1e-3


def test_it_ends_once_the_model_is_exact_or_nothing_gains():
    assert length_of_opening(start(lambda x: np.square(x - 0.3).sum(axis=1), 3)) < 70
    assert length_of_opening(start(lambda x: np.ones(len(x)), 3)) < 45


def test_it_steps_aside_for_a_crowd_or_many_parameters():
    assert start(tilted, 3, workers=16).algorithm.pays(16)
    assert not start(tilted, 3).algorithm.pays(500)
    assert not start(tilted, 3, workers=200).algorithm.pays(1)
    assert not start(tilted, 60).algorithm.pays(1)


def test_it_follows_a_curved_valley_to_the_bottom_however_high_the_walls():
    def valley(points):
        x = 10 * points - 5
        return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(axis=1)

    run = start(valley, 3)
    length_of_opening(run)
    assert run.algorithm.settled
    assert run.algorithm.best.lowest_cost < 1e-6


def test_unknown_values_and_constraints_still_lead_to_the_optimum():
    def objective(points):
        known = np.where(points[:, 0] >= 0.8, 1.0, np.nan)
        limits = np.column_stack([0.8 - points[:, 0], known * (0.7 - points[:, 1])])
        return known * points.sum(axis=1), limits

    assert start(objective, 2).run(40, batch=1).lowest_cost == pytest.approx(1.5, abs=1e-2)


def test_a_long_history_is_not_kept_whole():
    run, points = start(tilted, 3), np.random.default_rng(0).random((20_000, 3))
    run.algorithm.warm(earlier := Results.of(np.arange(20_000), points, tilted(points)))
    assert len(run.algorithm.data) <= 1_000
    assert run.run(15, batch=1).lowest_cost < earlier.lowest_cost


def test_it_gets_the_first_evaluations_of_a_default_run():
    assert set(inline(budget=12).history["island"]) == {"milsca"}
