import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import islands
from islands import Choice, Int
from tests.support import Counting, bowl, inline, searched, simulated


class RandomSearch(islands.Algorithm):
    def ask(self, count):
        return self.rng.random((count, self.task.dimension))

    def tell(self, results):
        pass


@given(st.integers(1, 150), st.integers(1, 40), st.integers(1, 5), st.booleans(), st.booleans())
def test_the_budget_is_exact(budget, workers, count, reproducible, noisy):
    objective = Counting()
    algorithms = ["bso", "spo", "milsca", islands.SPO(preset="paper"), RandomSearch][:count]
    settings = {"workers": workers, "reproducible": reproducible, "noisy": noisy}
    result = simulated(objective, budget=budget, algorithms=algorithms, **settings)
    assert len(objective.calls) == result.nfev == len(result.history) == budget
    assert noisy or result.fun == result.history.value.min() == bowl(result.x)


@pytest.mark.parametrize("budget", [1, 7])
def test_a_budget_below_the_workers(budget):
    objective = Counting()
    simulated(objective, budget=budget, workers=8, algorithms=["bso", "spo", "milsca", "bso"])
    assert len(objective.calls) == budget


@pytest.mark.parametrize("algorithms", [["bso"], ["spo"], ["milsca"], ["bso", "spo", "milsca"]])
def test_every_worker_is_busy_from_the_first_points_on(algorithms):
    history = simulated(budget=400, workers=8, algorithms=algorithms).history
    assert (history.started == 0).sum() == 8
    for _, own in history.groupby("worker"):
        assert np.allclose(own.started.iloc[1:], own.finished.iloc[:-1])


@pytest.mark.parametrize("algorithm", ["bso", "spo", "milsca"])
def test_one_dimension(algorithm):
    assert inline(space=[(-5, 5)], budget=300, algorithms=[algorithm]).fun < 1e-3


def test_no_result_is_seen_before_it_has_finished():
    asked_knowing = []

    class Spy(RandomSearch):
        known = 0

        def ask(self, count):
            asked_knowing.extend([self.known] * count)
            return super().ask(count)

        def tell(self, results):
            self.known += len(results)

    history = simulated(budget=200, workers=16, algorithms=[Spy]).history
    finished_by_then = np.searchsorted(np.sort(history.finished), history.started, side="right")
    assert asked_knowing == list(finished_by_then)


def test_the_time_limit():
    result = simulated(time_limit=20, workers=4)
    assert 19 < result.history.finished.max() <= 20
    assert "time limit" in result.message


def test_a_simulated_hang_ends_at_the_timeout():
    history = simulated(budget=100, workers=4, timeout=1.5).history
    late = history[history.status == "timeout"]
    assert len(late) and np.allclose(late.finished - late.started, 1.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_target_keeps_what_was_in_flight(sign):
    objective = Counting(lambda x: sign * (bowl(x) + 3))
    result = simulated(objective, budget=5000, workers=8, target=sign * 3.5, maximize=sign < 0)
    assert 3 <= sign * result.fun <= 3.5
    assert result.nfev == len(objective.calls) == result.history.index.max() + 1 < 1000
    assert "target" in result.message


def test_the_callback_sees_progress_and_stops_the_run():
    seen = []

    def callback(progress):
        seen.append((progress.nfev, progress.fun))
        assert progress.fun == -bowl(progress.x)
        assert sum(island.nfev for island in progress.islands) == progress.nfev
        return progress.nfev >= 30

    result = inline(lambda x: -bowl(x), budget=500, callback=callback, maximize=True)
    assert [count for count, _ in seen] == list(range(1, 31))
    assert (result.nfev, result.fun) == seen[-1]


def test_a_callback_that_raises_loses_nothing():
    with pytest.raises(ZeroDivisionError):
        inline(budget=100, run_dir="run", callback=lambda progress: 1 / (progress.nfev - 20) > 9)
    assert islands.load("run").nfev == 20


@pytest.mark.parametrize(
    "settings", [{"workers": 1}, {"workers": 8}, {"workers": 8, "reproducible": True}]
)
def test_a_grid_is_paid_for_once(settings):
    objective = Counting(lambda p: (p["a"] - 3) ** 2 + p["b"])
    result = simulated(objective, {"a": Int(0, 9), "b": Int(0, 9)}, budget=500, **settings)
    assert len({(call["a"], call["b"]) for call in objective.calls}) == len(objective.calls) == 100
    assert result.x == {"a": 3, "b": 0}
    assert "exhausted" in result.message


def test_an_optimum_in_a_corner_is_paid_for_once():
    history = simulated(lambda x: x.sum(), budget=1500, workers=8).history
    assert not history.filter(like="params").duplicated().any()


def test_an_algorithm_stuck_on_one_point_does_not_hang_the_run():
    class Stuck(RandomSearch):
        def ask(self, count):
            return np.full((count, 3), 0.25)

    assert inline(budget=30, algorithms=[Stuck]).nfev == 30


def test_an_algorithm_with_no_more_points_ends_the_run():
    class Finite(RandomSearch):
        left = 5

        def ask(self, count):
            self.left -= 1
            return super().ask(count if self.left >= 0 else 0)

    result = inline(budget=30, algorithms=[Finite])
    assert result.nfev == 5 and "No island" in result.message


def test_a_point_outside_the_cube_is_the_algorithms_fault():
    class Wild(RandomSearch):
        def ask(self, count):
            return super().ask(count) + 1

    with pytest.raises(islands.RunError, match=r"Wild\.ask gave a point outside"):
        inline(budget=30, algorithms=[Wild])


def test_an_island_that_fails_late_is_started_again(capsys):
    class Tiring(RandomSearch):
        told = 0

        def tell(self, results):
            self.told += len(results)
            if self.told > 150:
                raise np.linalg.LinAlgError("singular")

    assert simulated(budget=400, workers=4, algorithms=[Tiring]).nfev == 400
    assert "singular" in capsys.readouterr().err


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([None, 0.5]))
@pytest.mark.slow
def test_reproducible_runs_do_not_depend_on_the_order_of_results(timing, workers, target):
    settings = {"budget": 120, "workers": workers, "reproducible": True, "target": target}
    assert searched(simulated(timing=timing, **settings)).equals(searched(inline(**settings)))


def test_a_drawn_seed_is_recorded():
    first = inline(budget=50, seed=None)
    assert searched(inline(budget=50, seed=first.seed)).equals(searched(first))
    assert not searched(inline(budget=50, seed=first.seed + 1)).equals(searched(first))


SWITCHES = {name: Choice([False, True]) for name in "abc"}


def test_feasible_beats_infeasible():
    def on_count(p):
        return {"value": sum(p.values()), "constraints": [p["b"] - 0.5]}

    result = inline(on_count, SWITCHES, budget=50, maximize=True)
    assert result.success and result.x == {"a": True, "b": False, "c": True}


def test_with_no_feasible_point_the_least_violating_one_is_given():
    def impossible(p):
        return {"value": -sum(p.values()), "constraints": [1 + sum(p.values())]}

    result = inline(impossible, SWITCHES, budget=50)
    assert not result.success and not any(result.x.values())
    assert "No feasible point" in result.message and result.optima == []


def test_constraints_that_first_appear_in_mid_run():
    def early_exit(x):
        if len(objective.calls) < 10:
            return 1e9
        return {"value": bowl(x), "constraints": [2 - x[0]]}

    objective = Counting(early_exit)
    result = inline(objective, budget=600)
    assert result.x[0] >= 2 and result.fun < 1.2


def test_quick_failures_do_not_stop_a_run_whose_slow_evaluations_work():
    clock = iter([3600.0] + [0.0] * 500)
    backend = islands.Simulated(duration=lambda: next(clock))
    objective = Counting(lambda x: 1 / 0 if len(objective.calls) <= 50 else bowl(x))
    result = inline(objective, budget=200, workers=2, backend=backend)
    assert result.nfev == 200 and result.success


@pytest.mark.slow
def test_a_million_evaluations_take_little_more_memory_than_their_history():
    tracemalloc.start()
    try:
        result = inline(lambda x: (x**2).sum(axis=1), [(-5, 5)] * 10, budget=10**6, vectorized=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2.5 * result.history.memory_usage().sum()
