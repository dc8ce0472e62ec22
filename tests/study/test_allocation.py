import numpy as np
import pytest

import islands
from islands.algorithms import Results, Task
from islands.study.allocation import WorkerAllocator
from tests.support import simulated


def record(shares, costs):
    """One result from each island."""
    for island, cost in enumerate(costs):
        shares.record(island, Results.of([0], [[0.5]], [cost]))


def test_points_are_dealt_by_weight():
    shares, dealt = WorkerAllocator(Task(1, islands=3), adaptive=True), np.zeros(3)
    for island, weight in enumerate([1.0, 1.0, 8.0]):
        shares.set_weight(island, weight)
    for _ in range(1000):
        island, count = shares.allot(1, [0, 1, 2], [], 1)
        shares.charge(island, count)
        dealt[island] += count
    assert dealt == pytest.approx([100, 100, 800], abs=3)


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_large_gains_earn_more_than_many_small_ones_until_progress_stalls(scale):
    shares, best = WorkerAllocator(Task(1, islands=3), adaptive=True), 0.0
    for step in range(200):
        leap = step % 5 == 0
        best -= 1.0 if leap else 1e-3
        record(shares, scale * np.array([best if leap else 5, 5 if leap else best, 5]))
    leaping, _, idle = shares.shares
    assert leaping > 2 * idle
    for _ in range(200):
        record(shares, [scale * 5] * 3)
    assert shares.shares == pytest.approx([1 / 3] * 3, abs=0.01)


@pytest.mark.parametrize(("adaptive", "noisy"), [(False, False), (True, True)])
def test_progress_earns_nothing_with_fixed_shares_or_noise(adaptive, noisy):
    shares = WorkerAllocator(Task(1, islands=2, noisy=noisy), adaptive)
    for step in range(200):
        record(shares, [-step, 5])
    assert shares.shares == [0.5, 0.5]


def test_a_busy_island_keeps_its_share():
    allocator, dealt = WorkerAllocator(Task(1, islands=2, workers=8), adaptive=True), np.zeros(2)
    allocator.set_weight(0, 9.0)
    allocator.set_weight(1, 1.0)
    for turn in range(5000):
        free, busy = ([0, 1], []) if turn % 10 == 0 else ([1], [0])
        if allotted := allocator.allot(1, free, busy, 1):
            allocator.charge(*allotted)
            dealt[allotted[0]] += 1
    assert dealt / dealt.sum() == pytest.approx([0.9, 0.1], abs=0.01)


class Uniform(islands.Algorithm):
    def ask(self, count):
        return self.rng.random((count, self.task.dimension))

    def tell(self, results):
        pass


@pytest.mark.parametrize("others", [["milsca"], ["bso", "spo", "milsca"]])
def test_a_users_island_gets_a_fair_share(others):
    history = simulated(budget=200, workers=2, algorithms=[Uniform, *others]).history
    assert (history.island == "uniform").mean() > 0.7 / (1 + len(others))


def test_with_several_objectives_the_reward_goes_to_points_that_lead_the_front():
    allocator = WorkerAllocator(Task(1, islands=2, objectives=2), adaptive=True)
    line = np.linspace([0, 1], [1, 0], 10)
    for period in range(4):
        # The first island has the lowest value, and only the second moves the front.
        for island, objectives in enumerate([line * [0, 1] + [-9, 5], line - 0.1 * period]):
            results = Results.of(range(10), np.zeros((10, 1)), objectives[:, 0], None, objectives)
            allocator.record(island, results)
    assert allocator.shares[1] > 3 * allocator.shares[0]
