"""What MLflow shows through kills, resumes and syncs, under noise, and of a front."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import islands
from islands.tracking import ui
from islands.tracking.sync import MlflowSync
from islands.tracking.timeout import RequestTimer
from tests.support import ROOT, bowl, inline, simulated, wait_until
from tests.tracking.stores import artifacts, assert_holds_whole_run, curve, runs_of

NOTE = "mlflow.note.content"
# It waits in the call whose number it is given, and holds the run's folder meanwhile.
SCRIPT = """
import itertools, pathlib, sys, time
from tests.support import bowl, inline
calls = itertools.count(1)
def objective(x):
    if next(calls) == int(sys.argv[1]):
        pathlib.Path("waiting").touch()
        time.sleep(600)
    return bowl(x)
inline(objective, budget=100, run_dir="run", tracking=None, workers=1)
"""


@pytest.fixture
def start():
    started = []

    def start_until(call):
        Path("waiting").unlink(missing_ok=True)
        started.append(subprocess.Popen([sys.executable, "-c", SCRIPT, str(call)]))
        wait_until(Path("waiting").exists)
        return psutil.Process(started[-1].pid)

    yield start_until
    for process in started:
        process.kill()
        process.wait()


def shown(store):
    """The state, as each view of the parent run gives it."""
    client, runs = runs_of(islands.load("run").log, store)
    if not (parent := runs.get("")):
        return None
    note = parent.data.tags.get(NOTE, "").partition(".")[0]
    statuses = {run.info.status for run in runs.values()}
    return statuses, note, parent.data.metrics.get("evaluations"), artifacts(client, parent)


def send(store, result):
    """What a tracking process does, without the time that one takes to start."""
    MlflowSync(store, "islands", RequestTimer()).update(result)
    return runs_of(result.log, store)


@pytest.mark.slow
def test_it_is_true_through_kills_syncs_and_resumes(store, start, command):
    going, killed = "The run is still going", "The run was killed"
    run = start(31)
    wait_until(lambda: shown(store) == ({"RUNNING"}, going, 30, set()))
    assert command("sync", "run")[0] == 0 and shown(store) == ({"RUNNING"}, going, 30, set())
    run.kill()
    wait_until(lambda: shown(store) == ({"KILLED"}, killed, 30, {"result.json"}))

    run = start(1)  # in the check of its objective, which may take hours
    wait_until(lambda: shown(store) == ({"RUNNING"}, going, 30, set()))
    processes = [*run.children(), run]
    for process in processes:  # as when the machine goes down
        process.kill()
    psutil.wait_procs(processes)
    assert shown(store)[0] == {"RUNNING"}
    ui._page(store, None)
    assert shown(store) == ({"KILLED"}, killed, 30, {"result.json", "report.html"})

    run = start(25)
    wait_until(lambda: shown(store) == ({"RUNNING"}, going, islands.load("run").nfev, set()))
    assert islands.load("run").nfev > 50


@pytest.mark.slow
def test_a_refused_resume_leaves_it_as_it_was(store):
    first = inline(lambda x: bowl(x), budget=40, run_dir="run", tracking=store)
    before, calls = runs_of(first.log, store)[1][""], itertools.count()

    def changed(x):
        if next(calls) == 1:
            wait_until(lambda: shown(store)[0] == {"RUNNING"})
        return bowl(x) + 100

    changed.__name__ = "<lambda>"
    with pytest.raises(islands.InputError, match="changed"):
        simulated(changed, budget=400, workers=8, run_dir="run", tracking=store)
    after = runs_of(first.log, store)[1][""]
    assert next(calls) > 1 and after.to_dictionary() == before.to_dictionary()
    assert_holds_whole_run(store, first)


def test_a_lucky_draw_is_in_no_view(store, command):
    rng, seen = np.random.default_rng(0), []
    noisy = {"budget": 600, "workers": 32, "maximize": True, "run_dir": "run", "noisy": True}
    result = simulated(lambda x: 5 - abs(x[0]) / 9 + rng.normal(), callback=seen.append, **noisy)
    client, runs = send(store, result)
    assert curve(client, runs[""], "best_value") == [(600, result.fun)]
    assert [name for name, run in runs.items() if "best_value" in run.data.metrics] == [""]
    views = [seen[len(seen) // 2].fun, *(island.fun for island in seen[-1].islands)]
    views += [run.data.metrics["best_estimate"] for run in runs.values()]
    assert seen[-1].fun == result.fun
    assert max(views) < 6.3 < 7 < result.history.value.max()
    assert f"{result.history.value.max():.8g}" not in command("status", "run")[1]


def test_a_resume_that_declares_noise_takes_back_the_lucky_draws(store):
    rng = np.random.default_rng(0)
    settings = {"objective": lambda _: rng.normal(), "run_dir": "run", "workers": 32}
    first = simulated(budget=60, **settings)
    assert send(store, first)[1][""].data.metrics["best_value"] == first.history.value.min()
    result = simulated(budget=120, noisy=True, accept_changes=True, **settings)
    client, runs = send(store, result)
    assert [curve(client, run, "best_value") for _, run in sorted(runs.items())] == [
        [(120, result.fun)],
        *[[]] * 3,
    ]


def test_a_best_value_that_a_new_constraint_puts_in_doubt_is_taken_back(store):
    settings = {"run_dir": "run", "workers": 32, "accept_changes": True}
    send(store, simulated(budget=40, **settings))
    result = simulated(lambda x: {"value": bowl(x), "constraints": [1]}, budget=50, **settings)
    assert not any("best_value" in run.data.metrics for run in send(store, result)[1].values())


def test_a_front_has_its_size_and_a_hypervolume_on_one_scale(store):
    def pair(x):
        return [bowl(x), -1e6 * bowl(-x)]

    objectives = {"cost": "minimize", "gain": "maximize"}
    parents = []
    for budget in (8, 60, 200):  # the first ends before its scale is fixed
        result = simulated(pair, budget=budget, objectives=objectives, workers=32, run_dir="run")
        client, runs = send(store, result)
        parents.append(parent := runs.pop(""))
        assert parent.data.metrics["hypervolume"] == pytest.approx(result.hypervolume)
        assert parent.data.metrics["front_size"] == len(result.front)
    assert parents[1].info.run_id == parent.info.run_id and "best_value" not in parent.data.metrics
    assert parent.data.params["objectives.gain"] == "maximize"
    whole = dict(curve(client, parent, "hypervolume"))
    assert len(whole) > 30 and list(whole.values()) == sorted(whole.values())
    for run in runs.values():
        own = curve(client, run, "hypervolume")
        assert own[-1][1] > 0 and all(value <= whole[step] for step, value in own)


def test_given_values_alone_are_no_best_value_and_the_runs_stay(store):
    initial = pd.DataFrame({"x0": [0], "x1": [0], "x2": [0], "value": [3]})
    result = inline(lambda _: None, budget=2, initial=initial)
    first, second = (send(store, result)[1][""] for _ in range(2))
    assert first.info.run_id == second.info.run_id and "best_value" not in second.data.metrics


@pytest.mark.slow
def test_stored_runs_of_every_format_are_sent(store):
    for journal in (ROOT / "tests/journal").glob("format-*/*/journal.jsonl"):
        result = islands.load(shutil.copytree(journal.parent, Path(*journal.parts[-3:-1])))
        assert send(store, result)[1][""].data.metrics["evaluations"] == result.nfev
