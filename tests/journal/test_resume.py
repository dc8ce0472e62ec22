import errno
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import islands
from islands import InputError
from tests.support import BOX, Counting, bowl, inline, searched, simulated


def rugged(x):
    return np.nan if x[1] < -4 else {"value": bowl(x), "constraints": [x[0] - 4], "mass": np.inf}


@functools.cache
def whole_run(reproducible):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"budget": 150, "workers": 5, "reproducible": reproducible}
        result = simulated(Counting(rugged), run_dir=folder, **settings)
        return Path(folder, "journal.jsonl").read_bytes(), result, settings


@given(st.floats(0, 1), st.booleans(), st.sampled_from([b"", b"\0\0\0\0", b"\n"]))
def test_a_journal_cut_anywhere_resumes(share, reproducible, debris):
    journal, unbroken, settings = whole_run(reproducible)
    cut = round(share * len(journal))
    kept = journal[:cut] + (debris if cut > journal.index(b"\n") else b"")
    complete = [
        line for line in journal.splitlines(True) if line in kept and b'"evaluated"' in line
    ]
    recorded = {tuple(x) for line in complete for x in json.loads(line)["x"]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "journal.jsonl").write_bytes(kept)
        objective = Counting(rugged)
        result = simulated(objective, run_dir=folder, timing=1, **settings)
        assert searched(islands.load(folder)).equals(searched(result))
    new = set(map(tuple, objective.calls)) - recorded
    checks = sum(record["evaluations"] for record in result.log.records["check"])
    assert result.nfev == 150 == len(new) + len(recorded)
    assert len(objective.calls) - len(new) == checks <= 2
    assert recorded <= set(map(tuple, result.history.filter(like="params").to_numpy()))
    assert not reproducible or searched(result).equals(searched(unbroken))


def test_load_gives_what_the_run_gave():
    result = simulated(rugged, budget=300, workers=4, run_dir="run", maximize=True)
    loaded = islands.load("run")
    assert loaded.history.equals(result.history)
    assert loaded.summary() == result.summary()


def test_a_finished_run_is_only_checked():
    first, objective = inline(Counting(), budget=50, run_dir="run"), Counting()
    assert inline(objective, budget=50, run_dir="run").fun == first.fun
    assert len(objective.calls) <= 2 and (objective.calls[0] == first.x).all()


@pytest.mark.parametrize("change", [{"seed": 2}, {"workers": 6}, {"algorithms": ["milsca", "bso"]}])
@pytest.mark.slow
def test_a_run_that_cannot_be_replayed_goes_on_from_where_it_was(change):
    def valley(x):
        return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))

    box = [(-5, 5)] * 8
    first = simulated(valley, box, budget=500, run_dir="run")
    second = simulated(valley, box, budget=800, run_dir="run", **change)
    afresh = simulated(valley, box, budget=300, **change)
    assert second.nfev == 800 and searched(second)[:500].equals(searched(first))
    assert second.fun < 0.9 * first.fun
    assert second.history.value[500:600].median() < afresh.history.value[:100].median() / 10
    assert second.history.started[500:].min() >= first.history.finished.max()


def test_starting_points_are_entered_once():
    for budget in (30, 60):
        result = inline(budget=budget, run_dir="run", workers=2, initial=[[0.1, 0.2, 0.3]])
    assert (result.history["params.x0"] == 0.1).sum() == 1


def other_bowl(x):
    return bowl(x)


@pytest.mark.parametrize(
    ("change", "difference", "may_be_harmless"),
    [
        (
            {"space": [(-5, 5), (-5, 9), (-5, 5)]},
            r"'x1' were \(-5.0, 5.0\), and are now \(-5.0, 9.0\)",
            True,
        ),
        ({"space": [(-5, 5), (0, 5), (-5, 5)]}, "bounds of 'x1'", False),
        ({"space": BOX[:2]}, "parameters", False),
        ({"maximize": True}, "direction was minimize", False),
        ({"objective": other_bowl}, "objective was bowl, and is now other_bowl", True),
    ],
)
def test_another_problem_is_refused(change, difference, may_be_harmless):
    first = inline(budget=20, run_dir="run")
    before = Path("run/journal.jsonl").read_bytes()
    with pytest.raises(InputError, match=difference) as raised:
        inline(budget=40, run_dir="run", accept_changes=not may_be_harmless, **change)
    assert "another run_dir" in str(raised.value)
    assert Path("run/journal.jsonl").read_bytes() == before
    if may_be_harmless:
        result = inline(budget=40, run_dir="run", accept_changes=True, **change)
        assert searched(result)[:20].equals(searched(first))
        assert inline(budget=50, run_dir="run", **change).nfev == 50


def test_two_runs_cannot_share_a_folder():
    def intrude(progress):
        assert "still going" in islands.load("run").message
        with pytest.raises(InputError, match="in use"):
            inline(budget=5, run_dir="run")
        return True

    assert inline(budget=5, run_dir="run", callback=intrude).nfev == 1


def test_ctrl_c_gives_the_best_so_far_and_the_way_to_go_on(capsys):
    def interrupted(x):
        if len(objective.calls) == 41:
            os.kill(os.getpid(), signal.SIGINT)
        return bowl(x)

    objective = Counting(interrupted)
    with pytest.raises(KeyboardInterrupt) as raised:
        inline(objective, budget=100, run_dir="run")
    result = raised.value.result
    assert result.nfev == 40 and "SIGINT" in result.message
    assert f"run_dir={str(result.run_dir)!r}" in capsys.readouterr().err
    assert searched(inline(objective, budget=100, run_dir="run")).equals(
        searched(inline(budget=100))
    )


def test_a_full_disk_stops_the_run_and_it_resumes():
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        with pytest.raises(islands.RunError, match=os.strerror(errno.EFBIG)):
            inline(budget=200, run_dir="run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert 0 < islands.load("run").nfev < 200
    assert searched(inline(budget=200, run_dir="run")).equals(searched(inline(budget=200)))


def test_damage_in_the_middle_is_named_and_left_alone():
    inline(budget=20, run_dir="run")
    lines = Path("run/journal.jsonl").read_bytes().splitlines(True)
    Path("run/journal.jsonl").write_bytes(b"".join([*lines[:4], b"{oops\n", *lines[4:]]))
    with pytest.raises(InputError, match="line 5 of"):
        inline(budget=30, run_dir="run")
    assert Path("run/journal.jsonl").read_bytes().endswith(lines[-1])


def test_ctrl_c_ends_a_loop_over_runs():
    script = (
        "import os, signal, islands\n"
        "for seed in range(3):\n"
        "    print(seed, flush=True)\n"
        "    islands.minimize(lambda x: os.kill(os.getpid(), signal.SIGINT), [(0, 1)], budget=5,\n"
        "                     backend='inline', tracking=False)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("0\n", -signal.SIGINT)
