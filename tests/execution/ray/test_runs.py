import os
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray

import islands
from tests.support import bowl, calls_made, inline, on_ray, searched, take_number, wait_until

pytestmark = pytest.mark.usefixtures("shared_ray")


@pytest.mark.slow
def test_one_island_keeps_more_workers_busy_than_there_are_cpus():
    def meets_the_others(x):
        take_number()
        wait_until(lambda: calls_made() >= 5)
        return {"value": bowl(x), "pid": os.getpid(), "threads": int(os.environ["OMP_NUM_THREADS"])}

    history = on_ray(meets_the_others, budget=37, workers=5, algorithms=["milsca"]).history
    assert len(history) == calls_made() == 37
    assert history.pid.nunique() == 5 and set(history.threads) == {1}
    assert ray.is_initialized()


@pytest.mark.slow
def test_a_reproducible_run_is_the_same_on_every_backend_though_an_island_dies():
    def unsteady(x):
        if take_number() == 60:
            _actor("IslandHost").kill()
        time.sleep(np.random.default_rng().uniform(0, 0.01))
        return bowl(x)

    settings = {"budget": 150, "workers": 3, "reproducible": True}
    assert searched(on_ray(unsteady, **settings)).equals(searched(inline(**settings)))


def _actor(kind):
    """From inside a worker: a process of this Ray that holds such an actor."""
    siblings = psutil.Process().parent().children()
    return max((p for p in siblings if _title(p).startswith(f"ray::{kind}")), key=lambda p: p.pid)


def _title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


@pytest.mark.slow
def test_the_death_of_an_island_and_of_the_coordinator_is_survived(capsys):
    def saboteur(x):
        if victim := {40: "IslandHost", 120: "CoordinatorHost"}.get(take_number()):
            _actor(victim).kill()
        time.sleep(0.02)
        return bowl(x)

    result = on_ray(saboteur, budget=300, workers=2)
    assert result.nfev == 300 <= calls_made() <= 302
    assert set(result.history.status) == {"ok"} and result.fun < 0.01
    told = capsys.readouterr().err
    assert "was started again" in told and "coordinator died" in told


@pytest.mark.slow
def test_the_time_limit_does_not_wait_for_a_hang_and_the_callback_stops_a_run():
    assert "time limit" in on_ray(lambda x: time.sleep(600), time_limit=4, workers=1).message
    lock = threading.Lock()  # the callback stays in this process, so it may hold one
    result = on_ray(budget=10**6, workers=1, callback=lambda p: lock and p.nfev >= 10)
    assert "callback" in result.message and 10 <= result.nfev < 10**6


@pytest.mark.slow
def test_the_objective_may_start_ray_tasks():
    def nested(x):
        return ray.get(ray.remote(bowl).remote(x))

    assert on_ray(nested, budget=6, algorithms=["bso"], timeout=100).log.successes == 6


@pytest.mark.slow
def test_a_resume_is_checked_on_one_worker_so_that_seeded_noise_is_no_change():
    def make(shift):
        rng = np.random.default_rng(0)
        return lambda x: bowl(x - shift) + 0.01 * rng.normal()

    settings = {"workers": 2, "run_dir": "run", "algorithms": ["bso"]}
    inline(make(0), budget=40, **settings)
    assert on_ray(make(0), budget=60, **settings).nfev == 60
    journal = Path("run/journal.jsonl").read_bytes()
    with pytest.raises(islands.InputError, match="has changed"):
        on_ray(make(3), budget=5000, **settings)
    assert Path("run/journal.jsonl").read_bytes() == journal


def test_an_island_that_is_slow_to_answer_keeps_its_share():
    class Quick(islands.Algorithm):
        def ask(self, count):
            return self.rng.random((count, 3))

        def tell(self, results):
            pass

    class Slow(Quick):
        def ask(self, count):
            time.sleep(0.02)
            return super().ask(count)

    settings = {"budget": 200, "workers": 2, "adaptive_shares": False}
    history = on_ray(algorithms=[Slow, Quick], **settings).history
    assert (history.island == "slow").sum() == pytest.approx(100, abs=10)


def test_a_deleted_folder_ends_the_run_with_the_best_so_far():
    def callback(progress):
        shutil.rmtree("run", ignore_errors=True)

    with pytest.raises(islands.RunError, match="deleted") as raised:
        on_ray(budget=10**5, workers=1, run_dir="run", callback=callback, algorithms=["bso"])
    assert raised.value.result.fun == bowl(raised.value.result.x)


@pytest.mark.slow
def test_a_rule_and_a_tree_are_the_same_on_ray():
    tree = islands.Choice({"one": {}, "mix": {"m": islands.Mixture(["a", "b"])}})
    space = {"x": (0, 1), "y": islands.Float(0, 1, step=0.1), "kind": tree}
    settings = {
        "budget": 60,
        "workers": 2,
        "reproducible": True,
        "require": lambda p: p["x"] > p["y"],
    }

    def objective(p):
        return p["x"] - p["y"] + p.get("m", {"a": 1})["a"]

    assert searched(on_ray(objective, space, **settings)).equals(
        searched(inline(objective, space, **settings))
    )
