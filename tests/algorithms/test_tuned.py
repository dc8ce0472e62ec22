"""What the tuned presets promise beyond the contract."""

import cProfile
import gc
from pathlib import Path

import numpy as np
import pytest

from islands.algorithms import BSO, MILSCA, REGISTRY, SPO, Results
from tests.algorithms.driver import rastrigin, start


@pytest.mark.parametrize("settings", REGISTRY.values())
@pytest.mark.parametrize("workers", [1, 50, 3000])
def test_fills_any_number_of_workers(settings, workers):
    run = start(settings(), rastrigin, 4, workers=workers)
    pending = run.ask(workers)
    for _ in range(40):
        count = max(1, workers // 8)
        run.tell(pending[-count:])  # the oldest points never come back
        pending = Results.join([pending[:-count], run.ask(count)])
        assert len(pending) == workers


@pytest.mark.parametrize("settings", REGISTRY.values())
@pytest.mark.parametrize("factor", [2.0**-200, 2.0**200])
def test_the_scale_of_values_changes_no_point(settings, factor):
    plain = start(settings(), rastrigin, 3).run(600, batch=4)
    scaled = start(settings(), lambda points: factor * rastrigin(points), 3).run(600, batch=4)
    assert np.array_equal(plain.points, scaled.points)


def test_spo_stays_in_the_cube_where_the_values_underflow():
    """As far out on a Gaussian's tail. The driver checks each point."""
    start(SPO(), lambda points: 1e-318 * rastrigin(points), 2).run(300, batch=4)


@pytest.mark.slow
@pytest.mark.parametrize("settings", REGISTRY.values())
def test_memory_does_not_grow_with_the_run(settings):
    """Counts the bytes of every array that the algorithm can reach."""

    def size(thing, seen):
        if id(thing) in seen or isinstance(thing, type) or callable(thing):
            return 0
        seen.add(id(thing))
        if isinstance(thing, np.ndarray):
            return thing.nbytes
        return sum(size(part, seen) for part in gc.get_referents(thing))

    run, sizes = start(settings(), rastrigin, 3, workers=64), []
    for budget in (5_000, 50_000):
        run.run(budget, batch=64)
        run.algorithm.harvest()
        sizes.append(size(run.algorithm, set()))
    assert 0 < sizes[1] < 3 * sizes[0] + 100_000


@pytest.mark.parametrize(
    ("settings", "find_all"), [(BSO, False), (SPO, False), (MILSCA, False), (MILSCA, True)]
)
def test_models_and_gradients_stop_once_the_task_says_so(settings, find_all):
    run = start(settings(), rastrigin, 6, find_all=find_all)

    def modules_at_work():
        with cProfile.Profile() as profile:
            run.run(run.asked + 1000)
        return {Path(getattr(entry.code, "co_filename", "")).stem for entry in profile.getstats()}

    costly = {"quadratic", "rbf", "lbfgs"}
    assert modules_at_work() & costly
    run.algorithm.task.use_surrogates = False
    run.run(run.asked + 200)
    assert not modules_at_work() & costly


def bso_sizes(run, steps):
    sizes = []
    for _ in range(steps):
        run.step(10)
        sizes.append(len(run.algorithm.population()))
    return sizes


def test_bso_starts_with_as_many_members_as_the_workers_need_and_shrinks():
    run = start(BSO(), rastrigin, 4)
    run.algorithm.task.workers = 200
    sizes = bso_sizes(run, 50)
    assert max(sizes) == 100 and sizes[-1] < 30


def test_a_migrant_waits_while_bso_explores():
    def course(migrants):
        run = start(BSO(), rastrigin, 6)
        run.run(100, batch=4)
        run.algorithm.adopt(migrants, "nearest")
        return run.run(280, batch=4).points, run.run(700, batch=4).points

    alone, joined = course(Results.empty(6)), course(Results.of([0], [[0.37] * 6], [0.0]))
    assert np.array_equal(alone[0], joined[0])
    assert not np.array_equal(alone[1], joined[1])


@pytest.mark.parametrize("coupling", [0, 1])
def test_spo_asks_for_more_workers_only_where_the_axes_act_separately(coupling):
    def bowl(points):
        return np.square(points - 0.4).sum(axis=1) + coupling * (points - 0.4).sum(axis=1) ** 2

    run, weights = start(SPO(tuning={"lbfgs_weight": 1e-9}), bowl, 5), []
    run.algorithm.warm(Results.of([0], [[0.4] * 5], [0.0]))
    for _ in range(400):
        run.step(1)
        weights.append(run.algorithm.allocation_weight)
    assert (np.mean(weights) > 5) == (not coupling)
    assert weights[-1] < 2 or coupling


def test_the_first_sample_grows_with_the_workers():
    def points(objective):
        run = start(MILSCA(), objective, 4)
        run.algorithm.task.workers = 200
        return run.run(110, batch=10).points

    same = (points(rastrigin) == points(lambda x: -rastrigin(x))).all(axis=1)
    assert same.tolist() == [True] * 100 + [False] * 10
