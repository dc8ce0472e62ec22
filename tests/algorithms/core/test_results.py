import numpy as np
import pytest

from islands.algorithms import Results

NAN, INF = np.nan, np.inf


def ranked(*rows):
    """Each row is a value, followed by its constraints."""
    table = np.array(rows, dtype=float)
    return Results.of(range(len(rows)), np.zeros((len(rows), 1)), table[:, 0], table[:, 1:])


@pytest.mark.parametrize("missing", [NAN, INF])
def test_a_known_violation_ranks_a_row_whatever_else_is_unknown(missing):
    results = ranked([missing, 3, -1], [0, 1, NAN], [missing, NAN, 2], [9, 0, -1], [-9, 2, 2])
    assert results.best(5).ids.tolist() == [3, 1, 2, 0, 4]
    assert not results.failed.any()
    assert results.violations.tolist() == [3, 1, 2, 0, 4]
    assert results.values.tolist() == [INF, 0, INF, 9, -9]
    assert results.constraints[:3].tolist() == [[3, -1], [1, INF], [INF, 2]]


@pytest.mark.parametrize("row", [[NAN, -1, 0], [INF, -1, 0], [1, NAN, -1], [NAN, NAN, NAN]])
def test_a_row_with_something_unknown_and_nothing_violated_has_failed(row):
    results = ranked(row)
    assert results.failed.all()
    assert np.isposinf([*results.values, *results.violations, *results.constraints[0]]).all()


def test_an_infinite_constraint_is_violated_and_not_unknown():
    results = ranked([1, INF], [1, 1e200], [1, -INF])
    assert results.best(3).ids.tolist() == [2, 1, 0]
    assert np.isfinite(results.constraints).all()
    assert not results.failed.any()


def test_objectives_follow_their_rows_and_are_unknown_together():
    objectives = [[1.0, 2.0], [3.0, np.nan], [5.0, 6.0], [7.0, np.nan]]
    constraints = [[0.0], [0.0], [np.nan], [1.0]]
    results = Results.of(range(4), np.zeros((4, 1)), [1, 3, 5, 7], constraints, objectives)
    assert results.failed.tolist() == [False, True, True, False]
    joined = Results.join([Results.empty(1), results[2:], results[:2]])
    assert joined.objectives.tolist() == [[np.inf] * 2] * 2 + [[1.0, 2.0], [np.inf] * 2]
