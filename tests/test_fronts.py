"""Several objectives, from the return to the front. tests/test_properties.py has its definition."""

import csv
import json
from collections import namedtuple
from io import StringIO
from pathlib import Path

import moocore
import numpy as np
import optuna
import pandas as pd
import pytest

import islands
from islands.algorithms import Results, Task
from islands.analysis.front import Scale, curve_steps, hypervolume_curve
from islands.cli.main import main
from islands.study.patience import Stagnation
from tests.support import QUIET, Counting, inline, on_ray

SPACE = {"depth": (1, 2), "flaw": (0, 1)}
GOALS = {"mass": "minimize", "stiffness": "maximize"}
NAMES = list(GOALS)


def beam(p):
    return p["depth"] + p["flaw"], p["depth"] ** 3 - p["flaw"]


def search(objective=beam, **settings):
    return inline(objective, SPACE, **{"objectives": GOALS, "budget": 8} | settings)


def told(*returns, objectives=NAMES):
    study = islands.Study(SPACE, objectives=objectives, **QUIET)
    study.tell_all(zip((trial.id for trial in study.ask(len(returns))), returns, strict=True))
    return study.result()


def command(capfd, line, status=0):
    capfd.readouterr()
    with pytest.raises(SystemExit) as exit:
        main(line.split())
    out, err = capfd.readouterr()
    assert exit.value.code == status, err
    return err if status else out


def test_each_form_of_return():
    result = told(
        (1, 9),
        np.array([1.0, 9.0]),
        {"stiffness": 9, "mass": 1, "value": 3, "note": "thin"},
        {"value": [1, 9]},
        namedtuple("Beam", "stiffness mass")(9, 1),
        pd.Series({"stiffness": 9, "mass": 1}),
    )
    assert result.front[NAMES].to_numpy().tolist() == [[1, 9]] * 6
    assert result.fun == {"mass": 1, "stiffness": 9}
    assert result.history.loc[2, ["value", "note"]].tolist() == [3, "thin"]


def test_what_is_partly_missing_is_kept_but_not_on_the_front():
    met = {"constraints": [-1]}
    result = told(
        {"mass": 5, "stiffness": 5} | met,
        {"mass": 1, "stiffness": None} | met,
        {"mass": 2, "stiffness": -np.inf} | met,
        {"mass": 3, "constraints": [1]},
        {"value": None, "constraints": [2]},
        None,
    )
    assert result.history["status"].tolist() == ["ok", "nan", "nan", "ok", "ok", "nan"]
    assert result.history["mass"][:4].tolist() == [5, 1, 2, 3]
    assert result.front.index.tolist() == [0]


def test_with_no_feasible_point_the_front_is_empty():
    result = told({"value": (1, 2), "constraints": [3]}, {"value": (3, 4), "constraints": [1]})
    assert result.front.empty and result.hypervolume == 0 and not result.success
    assert result.fun == {"mass": 3, "stiffness": 4}


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        (1.0, r"2 numbers in the order \['mass', 'stiffness'\]"),
        ((1, 2, 3), "2 numbers"),
        ({1, 2}, "2 numbers"),
        ((1, "stiff"), "each objective should be one number"),
        ({"mass": 1, "stifness": 2}, "has no 'stiffness'"),
        ({"mass": 1, "stiffness": 2, "residuals": [1, 2]}, "sum of squares as one of them"),
    ],
)
def test_a_wrong_return_is_explained(returned, reason):
    with pytest.raises(islands.ObjectiveError, match=reason):
        search(lambda p: returned, budget=2)
    with pytest.raises(islands.InputError, match=reason):
        told(returned)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"objectives": ["mass"]}, "two or more"),
        ({"objectives": list("abcdefg")}, "at most 6"),
        ({"objectives": "mass"}, "a list of names"),
        ({"objectives": ["mass", "mass"]}, "twice"),
        ({"objectives": ["mass", 2]}, "text"),
        ({"objectives": ["minimize", "maximize"]}, "should give names"),
        ({"objectives": {"mass": "min", "sag": "minimize"}}, "direction of 'mass'"),
        ({"objectives": ["mass", "status"]}, "another name"),
        ({"objectives": ["mass", "params.depth"]}, "another name"),
        ({"target": 0}, "good enough"),
        ({"find": "all"}, "result.front"),
        ({"noisy": True}, "luckiest"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, reason):
    with pytest.raises(islands.InputError, match=reason):
        search(**settings)


def test_the_balanced_point_and_the_hypervolume_have_no_units():
    points = np.array([[0, 10], [1, 6], [4, 4], [8, 1], [10, 0], [9, 9]])
    plain = told(*points)
    changed = told(*(points * [1e6, -1e-3] + [5, 7]), objectives=GOALS)
    assert plain.fun == {"mass": 4, "stiffness": 4} and changed.ticket == plain.ticket
    area = 1 * 1 + 3 * 5 + 4 * 7 + 2 * 10 + 1 * 11  # up to (11, 11)
    assert [plain.hypervolume, changed.hypervolume] == pytest.approx([area / 11**2] * 2)


@pytest.mark.filterwarnings("error")
def test_the_largest_float_may_be_a_penalty():
    most = np.finfo(float).max
    result = told((0, most), (1, 2), (2, 1), (most, -most))
    assert len(result.front) == 4 and 0 < result.hypervolume < np.inf


@pytest.mark.parametrize("penalty", [20, 1e9])
def test_a_penalty_does_not_move_the_balanced_point(penalty):
    points = [(1 + t, 1 - t) for t in np.linspace(0, 1, 5)]
    result = told(*points, *[(0, penalty)] * 6)
    assert len(result.front) == 11 and result.fun == {"mass": 1.5, "stiffness": 0.5}


def test_a_common_scale_leaves_out_penalties_but_not_a_far_part_of_the_front():
    points = np.array([[1, 4], [2, 3], [3, 2], [50, 1], [0, 1e9]])
    assert Scale.around(points).extent == pytest.approx(1.1 * np.array([49, 3]))


@pytest.mark.parametrize(
    "worst",
    [[(1e9, 1e9)] * 10, [(0, 1e9)] * 10, [(3.0**n, 3.0**n) for n in range(3, 13)]],
    ids=["penalties", "penalties in one", "heavy tails"],
)
def test_huge_first_values_do_not_hide_later_gains(worst):
    first = [(2 + t, 3 - t) for t in np.linspace(0, 1, 10)]
    before, after = hypervolume_curve(told(*worst, *first, (2, 2)).log, [20, 21])
    assert after.hypervolume > 1.05 * before.hypervolume


def test_the_estimated_hypervolume_is_near_the_exact_one():
    points = moocore.generate_ndset(60, 6, "concave-sphere", seed=1)
    scale = Scale.around(points)
    exact = moocore.hypervolume(scale(points), ref=1)
    assert scale.hypervolume(points) == pytest.approx(exact, rel=0.03)


def test_a_hypervolume_once_shown_stays_true():
    kept, shown = [], []

    def callback(progress):
        kept.append(progress)
        shown.append((progress.nfev, progress.front_size, progress.hypervolume, progress.fun))

    search(budget=25, run_dir="run", callback=callback)
    result = search(budget=40, run_dir="run", callback=callback)
    assert np.isnan([row[2] for row in shown if row[0] < 20]).all()
    fixed = [row[:3] for row in shown if row[0] >= 20]
    np.testing.assert_allclose(hypervolume_curve(result.log, [row[0] for row in fixed]), fixed)
    assert fixed[-1][2] == result.hypervolume and shown[-1][3] == result.fun
    assert [progress.x["depth"] + progress.x["flaw"] for progress in kept] == [
        row[3]["mass"] for row in shown
    ]
    assert set(curve_steps(25)[:-1]) < set(curve_steps(40))


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        np.column_stack,
        lambda f: dict(zip(NAMES, f, strict=True)),
        lambda f: pd.DataFrame(dict(zip(NAMES, f, strict=True))),
    ],
)
def test_vectorized(form):
    history = search(lambda p: form(beam(p)), vectorized=True, budget=12).history
    depth, flaw = history["params.depth"], history["params.flaw"]
    np.testing.assert_allclose(history[NAMES].T, beam({"depth": depth, "flaw": flaw}))


def test_patience_counts_from_the_last_gain_of_the_front():
    stagnation = Stagnation(Task(1, 100, 1, 1, objectives=2))

    def after(*points):
        f = np.array(points) * [1, 1e6]
        stagnation.observe(Results.of(range(len(f)), f[:, :1], f[:, 0], None, f), 0, np.inf)
        return stagnation.evaluations

    assert after((-1, 1e9), (0, 2), (0, 1), (1, 0)) == 0  # a penalty hides no gain
    assert after((2, 2)) == 1
    assert after((0.5, 0.5), (0.6, 0.6)) == 1
    assert after((0.495, 0.495), (-0.001, 1)) == 3
    assert after((0.48, 0.5)) == 0
    flat = search(lambda p: np.round(beam(p)), patience=15, budget=500)
    assert flat.reason == "patience"


def test_a_resume_refuses_other_objectives():
    search(run_dir="run")
    journal = Path("run/journal.jsonl").read_bytes()
    for objectives in (None, NAMES, dict(reversed(GOALS.items())), GOALS | {"cost": "minimize"}):
        with pytest.raises(islands.InputError, match="it had the objectives"):
            search(run_dir="run", objectives=objectives, budget=12, accept_changes=True)

    def stiffer(p):
        return beam(p)[0], beam(p)[1] + 0.5

    stiffer.__name__ = "beam"
    with pytest.raises(islands.InputError, match=r"has changed.*'stiffness'"):
        search(stiffer, run_dir="run", budget=12)
    assert Path("run/journal.jsonl").read_bytes() == journal


@pytest.mark.parametrize("form", ["folder", "history", "csv", "pairs", "optuna", "named optuna"])
@pytest.mark.filterwarnings("ignore:.*experimental")
def test_earlier_data_cost_nothing_and_stay_on_the_front(form, capfd):
    earlier = search(run_dir="earlier")
    points = (
        earlier.history[["params.depth", "params.flaw"]]
        .set_axis(list(SPACE), axis=1)
        .to_dict("records")
    )
    given = {"folder": "earlier", "history": earlier.history, "csv": "a.csv"}.get(form)
    command(capfd, "export earlier --output a.csv")
    if form == "pairs":
        given = [(p, beam(p)) for p in points]
    elif "optuna" in form:
        study = optuna.create_study(directions=list(GOALS.values()))
        if "named" in form:
            study.set_metric_names(NAMES)
        for p in points:
            study.enqueue_trial(p)
        study.optimize(lambda t: beam({n: t.suggest_float(n, *SPACE[n]) for n in SPACE}), 8)
        given = study.trials_dataframe()
    objective = Counting(lambda p: (9, 0))
    result = search(objective, initial=given, budget=2)
    assert result.nfev == len(objective.calls) == 2 and not any(
        p in points for p in objective.calls
    )
    assert result.front[NAMES].equals(earlier.front[NAMES]) and result.x == earlier.x
    assert set(result.front["purpose"]) == {"given"}


def test_a_further_output_of_an_earlier_run_becomes_an_objective():
    earlier = inline(lambda p: {"value": beam(p)[0], "stiffness": beam(p)[1]}, SPACE, budget=3)
    history = search(objectives=["value", "stiffness"], initial=earlier, budget=1).history
    assert history.query("purpose == 'given'")["stiffness"].equals(earlier.history["stiffness"])


def test_earlier_data_that_lack_an_objective_or_are_corrected():
    point = {"depth": 1.5, "flaw": 0.0}
    with pytest.warns(UserWarning, match="no column 'stiffness'"):
        result = search(initial=[point | {"mass": 1.5}], budget=1)
    assert result.x == point and result.fun["stiffness"] == 1.5**3
    search(initial=[(point, (1.5, 3))], run_dir="run", budget=1)
    with pytest.raises(islands.InputError, match=r"has the stiffness 4\.0"):
        search(initial=[(point, (1.5, 4))], run_dir="run")


@pytest.mark.parametrize(
    ("printed", "options"),
    [
        ("{depth} {flaw}", {}),
        ("[{depth}, {flaw}]", {}),
        ('{"stiffness": {flaw}, "mass": {depth}}', {}),
        ("k = {flaw}, m = {depth}", {"value": ["m", "k"]}),
        ("k = {flaw}, m = {depth}", {"value": {"stiffness": "k", "mass": "m"}}),
    ],
)
def test_a_program_gives_several_numbers(printed, options):
    history = search(islands.Command(["echo", printed], **options), budget=2, run_dir="run").history
    np.testing.assert_array_equal(history[NAMES], history.filter(like="params."))
    assert not list(Path("run").glob("evaluations/*"))


@pytest.mark.parametrize(
    ("options", "objectives", "reason"),
    [
        ({"value": "m"}, GOALS, "a label for each"),
        ({"value": ["m"]}, GOALS, "a label for each"),
        ({"value": ["m", "k"]}, None, "name them in objectives"),
        ({"residuals": "misfit"}, GOALS, "does not go with objectives"),
        ({}, ["a", "b", "c"], "not a number for each"),
    ],
)
def test_a_command_that_does_not_suit_the_objectives(options, objectives, reason):
    with pytest.raises((islands.InputError, islands.ObjectiveError), match=reason):
        search(islands.Command("echo {depth} {flaw}", **options), objectives=objectives, budget=1)


def test_the_command_line(capfd):
    Path("beam.toml").write_text(
        'budget = 22\nbackend = "inline"\ntracking = false\n'
        '[objectives]\nmass = "minimize"\nstiffness = "maximize"\n'
        '[command]\nargs = "echo {depth} {depth}"\n[space]\ndepth = [1, 2]\n'
    )
    printed = json.loads(command(capfd, "run beam.toml --run-dir run --json"))
    assert len(printed["front"]) == 22
    assert {"x": printed["x"], "fun": printed["fun"]} in printed["front"]
    command(capfd, "resume run --budget 24")
    status, hypervolume = command(capfd, "status run"), islands.load("run").hypervolume
    assert "24 points" in status and f"{hypervolume:.6g}" in status
    front = pd.read_csv(StringIO(command(capfd, "export run --front")))
    assert len(front) == 24 and front["mass"].is_monotonic_increasing
    inline(budget=1, run_dir="single")
    assert "one objective" in command(capfd, "export single --front", status=2)


def test_ask_and_tell_have_a_column_for_each_objective(capfd):
    Path("lab.toml").write_text(
        'objectives = ["heat", "error"]\ntracking = false\n[space]\nheat = [20, 90]\n'
    )
    header, *rows = csv.reader(StringIO(command(capfd, "ask lab.toml --run-dir lab -n 4")))
    assert header == ["id", "params.heat", "heat", "error"]

    def tell(*cells, status=0):
        filled = [[*row[:2], *two] for row, two in zip(rows, cells, strict=False)]
        Path("told.csv").write_text("\n".join(map(";".join, [header, *filled])))
        return command(capfd, "tell lab told.csv", status)

    assert "it has no error" in tell(("1,5", "2"), ("3", ""), status=2)
    tell(("1,5", "2"), ("3", "1"), ("1", "failed"), ("", ""))
    tell(("1,5", "2"))
    assert "has been told" in tell(("1,5", "7"), status=2)
    study = islands.Study.open("lab")
    assert [trial.id for trial in study.pending] == [3] and len(study.ask(2)) == 2
    assert study.result().front[["heat", "error"]].to_numpy().tolist() == [[1.5, 2], [3, 1]]
    assert study.result().history.loc[2, ["heat", "status"]].tolist() == [1, "nan"]


@pytest.mark.slow
def test_on_ray_with_crashes_and_a_resume():
    def objective(p):
        if p["flaw"] > 0.7:
            raise SystemExit
        return p["depth"] + p["flaw"], p["depth"] ** 3 - p["flaw"]

    settings = {"objectives": GOALS, "workers": 2, "run_dir": "run"}
    start = [{"depth": 1, "flaw": 1}]
    on_ray(objective, SPACE, budget=20, initial=start, **settings)
    result = on_ray(objective, SPACE, budget=40, **settings)
    assert result.nfev == 40 and result.history["status"][0] == "crash"
    assert tuple(result.fun.values()) == beam(result.x)
    assert islands.load("run").front.equals(result.front)
