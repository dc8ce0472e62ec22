"""Whole runs with several objectives, on fronts that are known."""

import numpy as np
import pytest

import islands
from islands.algorithms import BSO, MILSCA, SPO

QUIET = {"run_dir": False, "tracking": False, "progress": False}
LINE = np.linspace(0, 1, 201)


def search(objective, space=3, budget=100, count=2, workers=4, **settings):
    space = [(0, 1)] * space if isinstance(space, int) else space
    settings |= {"objectives": list("abcdef"[:count]), "backend": islands.Simulated()}
    return islands.minimize(objective, space, budget=budget, workers=workers, **QUIET | settings)


def farthest(result, front):
    """How far the worst-served point of the true front is from being dominated."""
    found = result.front[list("abcdef"[: front.shape[1]])].to_numpy()
    return (found - front[:, None]).max(axis=2).min(axis=1).max()


def lift(x):
    return np.square(np.asarray(x) - 0.3).sum()


def concave(x):
    return x[0] + lift(x[1:]), 1 - x[0] ** 2 + lift(x[1:])


def disconnected(x):
    return x[0], (2 - x[0] ** 0.5 - x[0] * np.sin(6 * np.pi * x[0])) / 2 + lift(x[1:])


def constrained(x):
    """The front is a quarter of a circle, which the constraint keeps points out of."""
    return {"a": x[0], "b": x[1] + lift(x[2:]), "constraints": [0.81 - x[0] ** 2 - x[1] ** 2]}


CONCAVE = np.array([concave([t]) for t in LINE])
FRONTS = {
    concave: CONCAVE,
    disconnected: np.array([disconnected([t]) for t in LINE]),
    constrained: 0.9 * np.column_stack([np.cos(LINE * np.pi / 2), np.sin(LINE * np.pi / 2)]),
}


@pytest.mark.slow
@pytest.mark.parametrize("objective", FRONTS)
def test_a_front_is_covered_from_end_to_end(objective, seed):
    assert farthest(search(objective, 5, 200, seed=seed), FRONTS[objective]) < 0.03


@pytest.mark.parametrize("algorithm", [BSO, SPO, MILSCA])
def test_each_method_finds_a_front_alone(algorithm, seed):
    assert farthest(search(concave, budget=50, algorithms=[algorithm], seed=seed), CONCAVE) < 0.08


def test_units_and_offsets_of_the_objectives_do_not_matter(seed):
    def rescaled(x):
        a, b = concave(x)
        return 1e6 * a - 3e7, 1e-6 * b + 1e-3

    front = search(rescaled, budget=60, seed=seed).front
    found = np.column_stack([(front["a"] + 3e7) / 1e6, (front["b"] - 1e-3) / 1e-6])
    assert (found - CONCAVE[:, None]).max(axis=2).min(axis=1).max() < 0.05


class Climber(islands.Algorithm):
    point, cost = 0.5, np.inf

    def ask(self, count):
        return self.rng.normal(self.point, 0.1, (count, self.task.dimension)).clip(0, 1)

    def tell(self, results):
        assert results.objectives is None
        if (best := results.best()).costs[0] < self.cost:
            self.point, self.cost = best.points[0], best.costs[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "algorithms", [[Climber], [kind(preset="paper") for kind in (BSO, SPO, MILSCA)]]
)
def test_searches_for_one_objective_take_part_through_a_scalarization(algorithms, seed):
    result = search(concave, 4, 1500, algorithms=algorithms, seed=seed)
    assert farthest(result, CONCAVE) < 0.08
    assert result.front["island"].nunique() == len(algorithms)


@pytest.mark.slow
@pytest.mark.parametrize("broken", [(np.nan, np.nan), (1e12, 1e12), (100, 100), (-1, 1e9)])
def test_it_keeps_away_from_failures_and_penalties(broken, seed):
    result = search(lambda x: concave(x) if x[1] > 0.25 and x[0] > 0 else broken, seed=seed)
    assert farthest(result, CONCAVE) < 0.05
    assert (result.history["b"] < 9).mean() > 0.7


@pytest.mark.slow
def test_it_finds_a_small_feasible_region_with_no_values_outside_it(seed):
    def objective(x):
        g = np.square(x[1:] - 0.25).sum() - 0.02
        a, b = concave(x) if g <= 0 else (None, None)
        return {"a": a, "b": b, "constraints": [g]}

    assert farthest(search(objective, 5, 150, seed=seed), CONCAVE) < 0.05


@pytest.mark.slow
def test_a_front_may_run_through_several_branches_and_along_a_rule(seed):
    kinds = {"low": {"u": (0, 1)}, "high": {"v": (0, 1)}, "poor": {}}
    space = {"t": (0, 1), "s": (0, 1), "n": islands.Int(0, 20), "kind": islands.Choice(kinds)}

    def objective(p):
        suits = p["kind"] == ("low" if p["t"] < 0.5 else "high")
        excess = 0.2 * (not suits) + lift(p.get("u", p.get("v", 0))) + abs(p["n"] - 7) / 20
        return p["t"], p["s"] + excess

    result = search(objective, space, 300, require=lambda p: 1 - p["t"] - p["s"], seed=seed)
    assert farthest(result, np.column_stack([LINE, 1 - LINE])) < 0.06


@pytest.mark.slow
def test_six_objectives_are_each_brought_near_their_best(seed):
    centres = 0.2 + 0.6 * np.eye(6)
    result = search(lambda x: np.square(x - centres).sum(axis=1), 6, 250, count=6, seed=seed)
    assert result.front[list("abcdef")].min().median() < 0.03
    assert len(result.front) > 120


def test_it_goes_on_from_given_points(seed):
    first = search(concave, 6, 60, seed=seed)
    second = search(concave, 6, 12, initial=first.history, seed=seed + 1)
    new = second.history.tail(12)
    assert (new["b"] + new["a"] ** 2 - 1).median() < 0.02


@pytest.mark.slow
def test_a_cheap_run_needs_no_model():
    def objective(x):
        lifts = np.square(x[:, 1:] - 0.3).sum(axis=1)
        return x[:, 0] + lifts, 1 - x[:, 0] ** 2 + lifts

    result = search(objective, 8, 50_000, workers=1, vectorized=True, seed=0)
    assert farthest(result, CONCAVE) < 0.005


def test_islands_that_share_nothing_else_accept_each_others_front():
    migration = islands.Migration(share_evaluations=False)
    result = search(concave, budget=60, migration=migration, seed=0)
    migrants = [m for record in result.log.records["migration"] for m in record["migrants"]]
    assert {m["kind"] for m in migrants if m["accepted"]} == {"elite", "centre"}


@pytest.mark.slow
def test_a_constraint_may_be_infinite_at_all_of_the_first_points(seed):
    def objective(x):
        return {"value": concave(x), "constraints": [np.inf if x[2] < 0.85 else -1]}

    assert len(search(objective, budget=40, seed=seed).front) > 3
