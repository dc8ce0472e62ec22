import numpy as np
import pytest

from islands.algorithms.pareto.outliers import extreme, ordinary, outlier_limits, penalized


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        ([5], 5),
        ([1, 2, 1e9], 1e9),  # two values show no extent
        ([1, 2, 3, 23], 23),
        ([1, 2, 3, 24], 3),
        ([1, 2, 3, *[1e9] * 20], 3),
        ([*range(6), 1e3, 1e9], 5),
        ([1, 2, 3, 101, 102, 103], 103),  # half of the values are no outliers
    ],
)
def test_an_outlier_lies_past_a_wide_gap_in_the_worst_quarter(values, limit):
    assert outlier_limits(column(values)).tolist() == [limit]


def test_some_point_is_always_ordinary():
    points = np.array([[1, 1e9], [2, 1e9], [3, 1e9], [1e9, 1], [1e9, 2], [1e9, 3], [1e9, 1e9]])
    assert ordinary(points).tolist() == [True] * 6 + [False]


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ([1, 2, 3, 99, 99, np.inf, np.inf], 2),
        ([1, 2, 3, 99], 0),
        ([1, 1, 2, 2, 3, 3, 99, 99], 0),
        ([np.inf, np.inf], 0),
    ],
)
def test_a_penalty_is_an_outlier_that_alone_recurs(values, count):
    assert penalized(column(values)).sum() == count


def test_extreme_values_need_no_gap():
    assert extreme(column([*range(9), 1e5, 1e6, np.inf])).sum() == 1
