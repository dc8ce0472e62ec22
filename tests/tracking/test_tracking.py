import os
import re
import shlex
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from mlflow import MlflowClient

import islands
from islands.tracking import process
from tests.support import ISLANDS, bowl, free_port, inline, require, simulated, wait_until
from tests.tracking.stores import assert_holds_whole_run, curve, runs_in, runs_of


def test_each_island_is_a_child_run_and_a_resume_continues_them(store, capsys, monkeypatch):
    algorithms = [islands.BSO(preset="paper", p_one=0.25), "spo", "milsca"]
    space = {"a b/../<c>": (-5, 5), "d": (-5, 5)}
    settings = {"algorithms": algorithms, "workers": 4, "run_dir": Path("run").resolve()}
    settings |= {"tracking": None, "progress": True, "maximize": True}

    def peak(p):
        return 7 - sum(value**2 for value in p.values())

    simulated(peak, space, budget=200, **settings)
    assert (
        "run `islands ui` and open http://127.0.0.1:5000/#/experiments/" in capsys.readouterr().err
    )
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result = simulated(peak, space, budget=400, **settings)

    client, runs = runs_in("../mlflow.db")
    by_name = {run.data.tags["islands.island"]: run for run in runs}
    parent = by_name.pop("")
    assert len(runs) == 4 and set(by_name) == {"bso", "spo", "milsca"}
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert parent.data.metrics["best_value"] == result.fun
    assert (parent.data.params["budget"], parent.data.params["resume1.budget"]) == ("200", "400")
    assert {file.path for file in client.list_artifacts(parent.info.run_id)} == {
        "report.html",
        "result.json",
    }
    steps, values = zip(*curve(client, parent, "best_value"), strict=True)
    assert len(set(steps)) == len(steps) > 5 and list(values) == sorted(values)
    assert by_name["bso"].data.params["p_one"] == "0.25"
    for name, run in by_name.items():
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert run.data.params["algorithm"] == name
        assert set(run.data.metrics) == {
            "best_value",
            "diversity",
            "clusters",
            "migrants_accepted",
            "share_of_workers",
        }
        steps, values = zip(*curve(client, run, "best_value"), strict=True)
        assert len(set(steps)) == len(steps) > 10 and steps[0] < 200 < steps[-1]
        assert list(values) == sorted(values)
        assert values[-1] == result.history.value[result.history.island == name].max()


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["down", "silent"])
def test_a_server_in_trouble_does_not_stop_the_run(trouble, capsys):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if trouble == "silent" else free_port()
        result = inline(budget=50, run_dir="run", tracking=f"http://ada:secret@127.0.0.1:{port}")
    told = capsys.readouterr().err
    assert result.nfev == 50 and "is behind" in told and "islands sync" in told
    assert "secret" not in told + Path("run/journal.jsonl").read_text()


@pytest.mark.slow
def test_two_runs_create_one_store_and_a_locked_one_catches_up_later(command):
    script = "import islands; islands.minimize(sum, [(0, 1)], budget=20, backend='inline')"
    racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert len(runs_in()[1]) == 8
    with sqlite3.connect("mlflow.db") as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        result = inline(bowl, budget=60, run_dir="run", tracking=None)
    assert len(runs_in()[1]) == 8
    assert command("sync", "run")[0] == 0
    runs = runs_in()[1]
    assert len(runs) == 12
    assert [
        r.data.metrics["best_value"] for r in runs if r.data.metrics.get("evaluations") == 60
    ] == [result.fun]


def test_the_environment_names_the_store_and_no_run_folder_is_needed(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///store/other.db")
    inline(budget=30, tracking=None, experiment="calibration")
    client, runs = runs_in("store/other.db")
    assert {client.get_experiment(run.info.experiment_id).name for run in runs} == {"calibration"}
    assert os.listdir() == ["store"]  # noqa: PTH208


@pytest.mark.slow
def test_a_folder_whose_name_means_something_in_a_uri(monkeypatch, capsys):
    Path("what? 50%25 é").mkdir()
    monkeypatch.chdir("what? 50%25 é")
    inline(budget=10, tracking=None, progress=True)
    assert "run `islands ui` and open" in capsys.readouterr().err
    assert Path("mlflow.db").exists() and len(list(Path("..").iterdir())) == 1


@pytest.mark.slow
def test_a_user_who_may_not_raise_priority_can_run_under_nice(store):
    require("nice", "setpriv")
    unprivileged = ["setpriv", "--bounding-set=-sys_nice"] if os.geteuid() == 0 else []
    script = "import islands; islands.minimize(sum, [(0, 1)], budget=20, backend='inline')"
    subprocess.run([*unprivileged, "nice", "-n", "15", sys.executable, "-c", script], check=True)
    assert {run.info.status for run in runs_in()[1]} == {"FINISHED"}


def test_runs_are_ended_although_their_artifacts_cannot_be_stored(store, capsys):
    Path("mlruns").write_text("a file, where the artifacts' folder would be")
    inline(budget=20, tracking=store)
    assert "is behind" in capsys.readouterr().err
    assert [run.info.status for run in runs_in()[1]] == ["FINISHED"] * 4


@pytest.mark.slow
def test_an_older_store_is_left_alone_and_the_advice_works(capsys):
    from alembic.command import upgrade
    from mlflow.store.db.utils import _get_alembic_config
    from mlflow.store.tracking.dbmodels.initial_models import Base
    from sqlalchemy import create_engine

    Base.metadata.create_all(create_engine("sqlite:///mlflow.db"))
    upgrade(_get_alembic_config("sqlite:///mlflow.db"), "0584bdc529eb")  # as MLflow 2.22 makes it
    before = Path("mlflow.db").read_bytes()
    result = inline(budget=60, run_dir="run", tracking=None)
    assert Path("mlflow.db").read_bytes() == before
    first, second = re.search("`(.*)`\nTo catch up: islands (.*)", capsys.readouterr().err).groups()
    subprocess.run(first, shell=True, check=True)
    subprocess.run([*ISLANDS, *shlex.split(second)], check=True)
    assert_holds_whole_run("mlflow.db", result)


def test_a_newer_store_asks_for_a_newer_mlflow(store, command):
    with sqlite3.connect("mlflow.db") as database:
        database.execute("UPDATE alembic_version SET version_num = 'from_later'")
    assert "upgrade the mlflow package" in command("ui")[2]


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["NAME", "ID"])
def test_the_environment_names_the_experiment_and_a_resume_stays(variable, store, monkeypatch):
    number = MlflowClient(store).create_experiment("lab")
    monkeypatch.setenv(f"MLFLOW_EXPERIMENT_{variable}", "lab" if variable == "NAME" else number)
    inline(budget=20, run_dir="run", tracking=store)
    if variable == "NAME":
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "another")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///another.db")
        inline(budget=30, run_dir="run", tracking=False)
        assert_holds_whole_run(store, inline(budget=60, run_dir="run", tracking=None))
    assert [run.info.experiment_id for run in runs_in()[1]] == [number] * 4


def trackers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("queued" in child.cmdline())
    return found


@pytest.mark.slow
def test_many_calls_of_sync_later_share_a_process_and_the_last_state_is_sent(store):
    first = inline(budget=40, run_dir="run")
    for _ in range(100):
        process.sync_later(Path("run"), "sqlite:///mlflow.db", None)
    assert len(trackers()) == 1
    wait_until(lambda: runs_of(first.log, store)[1])  # it has read the journal
    result = inline(budget=80, run_dir="run")
    for _ in range(100):
        process.sync_later(Path("run"), store, None)
    assert len(trackers()) <= 2
    wait_until(lambda: not trackers())
    assert_holds_whole_run(store, result)


@pytest.mark.slow
def test_sync_later_ends_by_itself_and_the_next_call_tells_of_its_failure(capsys):
    inline(budget=10, run_dir="run")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        process.sync_later(Path("run"), uri, None)
        wait_until(lambda: not trackers())
    process.sync_later(Path("run"), uri, None)
    assert "is behind" in capsys.readouterr().err
    wait_until(lambda: not trackers())


@pytest.mark.slow
def test_a_healthy_local_store_is_waited_for_while_the_tracker_uses_no_cpu(store):
    """As on a loaded machine, where the tracker of a killed run may be slow to let go."""
    Path("run").mkdir()
    earlier_tracker = FileLock("run/tracking.lock", thread_local=False)
    earlier_tracker.acquire()
    threading.Timer(12, earlier_tracker.release).start()
    assert_holds_whole_run(store, inline(budget=60, run_dir="run", tracking=store))
