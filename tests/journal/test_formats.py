"""Stored runs keep opening. Each folder holds a journal, and what its own version loaded it as."""

import json
import shutil
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import islands
from islands.journal.file import Journal
from islands.problem.outcomes import Status
from tests.journal import stored
from tests.support import inline

FOLDERS = sorted(Path(__file__).parent.glob("format-*/*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: f"{f.parent.name}/{f.name}")
def test_a_stored_run_loads_whole_and_resumes(folder, capsys):
    shutil.copytree(folder, "run")
    loaded = islands.load("run")
    summary, history = (
        json.loads((folder / "result.json").read_text()),
        pd.read_csv(folder / "history.csv"),
    )
    assert {key: loaded.summary()[key] for key in summary} | {"run_dir": None} == summary
    assert pd.read_csv(StringIO(loaded.history.to_csv()))[history.columns].equals(history)
    if folder.name == "study":
        study = islands.Study(stored.BOX, run_dir="run", **stored.QUIET)
        assert [trial.id for trial in study.pending] == [0, 6, 12]
        study.tell_all((t.id, stored.constrained(t.x)) for t in study.pending + study.ask(22))
        assert study.result().nfev == 40 and study.result().fun <= loaded.fun
        return
    resumed = stored.run(folder.name, "run", budget=loaded.nfev + 30)
    assert resumed.nfev == loaded.nfev + 30 and resumed.success
    for name in loaded.log.signs or ["value"]:
        assert set(loaded.history[name].dropna()) <= set(resumed.history[name])
    assert (
        resumed.history.filter(like="constraints").shape[1]
        == loaded.history.filter(like="constraints").shape[1]
    )
    assert islands.load("run").history.equals(resumed.history)


def test_a_report_on_format_1():
    shutil.copytree(Path(__file__).with_name("format-1") / "mixed", "run")
    assert islands.load("run").report().stat().st_size > 10_000


def test_a_newer_format_is_refused():
    Path("journal.jsonl").write_text('{"type":"run","format":3}\n')
    with pytest.raises(islands.InputError, match="upgrade"):
        islands.load(".")


def test_format_2_holds_objectives_residuals_and_inactive_parameters():
    inline(budget=1, run_dir="run")
    journal, residuals = Journal.open(Path("run")), np.random.default_rng(0).normal(size=(2, 5000))
    rows = journal.log.new_rows(2)
    rows["ticket"], rows["status"], rows["x"] = [1, 2], Status.OK, [[1, np.nan, 3], [4, 5, 6]]
    objectives = [{"mass": 2.0, "sag": np.inf}, {"sag": 3.0, "mass": 4.0}]
    with journal.writing():
        Path("run/residuals.bin").write_bytes(b"torn!")
        details = [
            {"objectives": o, "residuals": r} for o, r in zip(objectives, residuals, strict=True)
        ]
        journal.record(rows, dict(enumerate(details, 1)))
    log = Journal.open(Path("run")).log
    np.testing.assert_array_equal(log.table["x"][1:], rows["x"])
    assert log.objectives.names == ["mass", "sag"]
    assert log.objectives[np.array([1, 2])].tolist() == [[2, np.inf], [4, 3]]
    np.testing.assert_array_equal([log.details[t]["residuals"] for t in (1, 2)], residuals)
    assert sum(file.stat().st_size for file in Path("run").iterdir()) < 1.1 * residuals.nbytes
