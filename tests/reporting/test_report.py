import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

import islands
from islands.analysis.diagnosis import RunAnalysis
from tests.reporting.runs import HOSTILE, SPACE, a_run, design
from tests.support import inline, simulated


def test_status(command):
    result = a_run()
    status, output, _ = command("status", "run")
    assert (
        status == 0 and "400 of 400" in output and HOSTILE in output and "stages (high)" in output
    )
    facts = json.loads(command("status", "run", "--json")[1])
    assert [group["count"] for group in facts["failures"]] == [
        (result.history.status == "error").sum()
    ]
    assert facts["busy"] == pytest.approx(1.0, abs=0.03)
    assert sum(island["nfev"] for island in facts["islands"]) == 400


def test_idle_workers_are_told():
    waiting = simulated(budget=300, workers=20, algorithms=[islands.BSO(preset="paper")])
    assert RunAnalysis(waiting).busy < 0.7


def test_exported_text_stays_text(command):
    history = a_run().history
    header, *rows = csv.reader(io.StringIO(command("export", "run")[1]))
    assert {row[header.index("params.$\\kind$")] for row in rows} == {
        "'=1+1",
        HOSTILE,
        "''quoted",
        "None",
    }
    assert "'@mass" in header
    assert [float(row[0] or "nan") for row in rows] == pytest.approx(
        list(history.value), nan_ok=True
    )
    command("export", "run", "--output", "history.parquet")
    assert pd.read_parquet("history.parquet").value.equals(history.value)


@pytest.mark.parametrize("file", ["history.csv", "history.parquet"])
def test_an_export_is_read_back_by_initial(command, file):
    first = a_run()
    command("export", "run", "--output", file)
    second = inline(design, SPACE, budget=1, maximize=True, initial=file)
    assert second.fun >= first.fun and second.log.tickets == 401


def test_a_fit_shows_its_intervals_and_residuals():
    times = np.linspace(0, 1, 60)

    def line(p):
        return {"residuals": p["slope"] * times + p["level"] - np.sin(3 * times)}

    result = inline(line, {"slope": (-3, 3), "level": (-3, 3), HOSTILE: (0, 1)}, budget=60)
    page = result.report("report.html").read_text()
    assert f"{result.uncertainty['high']['slope']:.6g}" in page and "undetermined" in page
    assert "too narrow" in page and HOSTILE not in page
    dots = result.plot("residuals").axes[0].collections[0].get_offsets()
    np.testing.assert_array_equal(dots[:, 1], line(result.x)["residuals"])
    for kind in ("residuals", "uncertainty"):
        with pytest.raises(islands.InputError, match="residuals"):
            inline(budget=5).plot(kind)
