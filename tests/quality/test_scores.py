"""Guards the search's quality, on a slice of the benchmarks. Nothing here is timed.

Rounding differs between CPUs and sends a seeded run down another path, so each floor leaves room
for a function or two to go badly.
"""

import numpy as np
import pytest

from experiments.benchmarks.runner import run_trial
from experiments.demo import rastrigin
from experiments.problems import family_names, load
from islands.cli.compare.trial import Trial
from tests.quality.seeds import FIRST, seeds
from tests.support import inline, simulated

FUNCTIONS = (1, 2, 6, 7, 8, 10, 11, 13, 14, 17)


def score(family, dimension, workers, time, contestant="islands", functions=FUNCTIONS):
    scores = []
    for name in family_names(family, functions, dimension, [9 + FIRST]):
        scores.append(load(name).score(run_trial(contestant, Trial(name, workers, time)).at(time)))
    return np.mean(scores)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dimension", "workers", "time", "floor"),
    [(5, 32, 40, 0.7), (10, 32, 50, 0.52), (5, 1, 800, 0.65)],
)
def test_bbob(dimension, workers, time, floor):
    assert score("bbob", dimension, workers, time) > floor


@pytest.mark.slow
def test_a_warm_start_loses_little():
    assert score("bbob", 5, 32, 40, "resumed") > 0.65


@pytest.mark.slow
def test_tuned_bso_alone():
    assert score("bbob", 5, 1, 600, "bso") > 0.25


@pytest.mark.slow
def test_relative_noise():
    assert score("relative-noise", 5, 32, 60, functions=(1, 2, 14)) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("name", "time"), [("hymod", 38), ("speed-reducer", 60), ("spring", 100)])
def test_real_problems_reach_their_goals(name, time):
    values = [run_trial("islands", Trial(name, 8, time, repeat)).values[-1] for repeat in seeds(3)]
    assert np.median(values) <= load(name).goal


@pytest.mark.slow
@pytest.mark.parametrize("workers", [2, 16])
def test_the_demo_finds_its_global_minimum(workers):
    options = {"budget": 2000, "workers": workers, "target": 0.5}  # the next lowest is near 1
    runs = [simulated(rastrigin, [(-5.12, 5.12)] * 5, seed=s, **options) for s in seeds(10)]
    assert sum(run.reason == "target" for run in runs) >= 8


@pytest.mark.parametrize("run", [inline, simulated])
def test_learns_to_keep_out_of_a_failing_region(run):
    def total(x):
        return x.sum() if x.sum() <= 1 else np.nan

    settings = {"maximize": True, "budget": 150} | ({"workers": 8} if run is simulated else {})
    results = [run(total, [(0, 1)] * 2, seed=seed, **settings) for seed in seeds(5)]
    assert np.median([result.fun for result in results]) >= 0.99
    assert np.median([(result.history["status"] != "ok").sum() for result in results]) <= 75
