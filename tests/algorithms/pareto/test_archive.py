import moocore
import numpy as np
import pytest

from islands.algorithms import Results, Task
from islands.algorithms.pareto.archive import MAX_FRONT, MAX_OTHERS, Archive
from islands.algorithms.pareto.indicators import hypervolume_gain, maximin


def evaluated(objectives, constraints=None, seed=0):
    objectives = np.array(objectives, float)
    points = np.random.default_rng(seed).random((len(objectives), 3))
    return Results.of(range(len(points)), points, objectives[:, 0], constraints, objectives)


def archive_of(results):
    archive = Archive(Task(3, objectives=results.objectives.shape[1]), np.random.default_rng(0))
    archive.add(results)
    archive.update()
    return archive


def on_a_sphere(count, k, rng):
    points = np.abs(rng.standard_normal((count, k)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@pytest.mark.parametrize("k", [2, 3, 4, 6])
def test_the_gain_is_the_change_in_hypervolume(k):
    rng = np.random.default_rng(k)
    front = on_a_sphere(15, k, rng)
    for point in [
        front[0],
        *np.minimum(on_a_sphere(20, k, rng) * rng.uniform(0.7, 1.4, (20, 1)), 1),
    ]:
        change = moocore.hypervolume([*front, point], 1.1) - moocore.hypervolume(front, 1.1)
        assert hypervolume_gain(point, front) == pytest.approx(change, abs=1e-12)
        assert (maximin(point[None], front)[0][0] > 0) == (change > 1e-14)


def test_a_point_far_beyond_the_nadir_still_gains():
    assert hypervolume_gain(np.array([-0.2, 5.0]), np.eye(2)) == pytest.approx(0.2 * 0.1)


def test_the_front_is_feasible_and_the_next_best_fill_up_the_members():
    rows = [[0, 0], [np.nan, 0], [3, 3], [1, 1], [2, 2], [0, 0]]
    archive = archive_of(evaluated(rows, [[2], [0], [0], [0], [0], [1]]))
    assert archive.front.ids.tolist() == [3]
    assert archive.members.ids.tolist() == [3, 4, 2, 5]


def test_a_far_end_that_gains_next_to_nothing_does_not_set_the_scale():
    line = [[t, 1 - t] for t in np.linspace(0, 1, 11)]
    assert archive_of(evaluated([*line, [-1e-9, 50]])).span == pytest.approx([1, 1])


def test_a_repeated_penalty_is_no_member():
    line = [[t, 1 - t] for t in np.linspace(0, 1, 5)]
    archive = archive_of(evaluated([*line, [-1, 100], [-2, 100]]))
    assert archive.best(10).ids.tolist() == [0, 1, 2, 3, 4]
    assert archive.span == pytest.approx([1, 1])


def test_a_far_price_returns_to_the_front_once_the_others_recur_too():
    prices = [[1, 4], [2, 3], [3, 2], [100, 1]]
    archive = archive_of(evaluated([*prices, prices[-1]]))
    archive.add(evaluated(np.add(prices[:3], [0, 1]), seed=1))
    archive.update()
    assert archive.front.objectives[:, 0].max() == 100


def test_it_stays_bounded_and_keeps_the_ends():
    objectives = on_a_sphere(3 * MAX_FRONT, 3, np.random.default_rng(0))
    archive = archive_of(evaluated([*objectives, *(objectives + 1)]))
    assert len(archive.data) <= MAX_FRONT + MAX_OTHERS
    assert (archive.front.objectives.min(axis=0) == objectives.min(axis=0)).all()


def test_a_migrant_is_accepted_unless_it_is_dominated_and_is_kept_once():
    archive = archive_of(evaluated([[t, 1 - t] for t in np.linspace(0, 1, 6)]))
    migrants = evaluated([[0.3, 0.55], [0.9, 0.9]], seed=1)
    for _ in range(2):
        assert archive.admit(migrants).tolist() == [True, False]
        assert (len(archive.front), len(archive.data)) == (6, 8)
