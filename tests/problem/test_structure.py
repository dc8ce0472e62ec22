"""Steps, catalogues, branches and mixtures, through every interface."""

import json
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import islands
from islands import Choice, Float, InputError, Int, Mixture
from islands.analysis.diagnosis import RunAnalysis
from islands.problem.space import Space
from tests.support import QUIET, Counting, inline, searched, simulated

SECTION = Choice(
    {
        "rod": {"r": (1, 9), "holes": 0},
        "tube": {
            "r": Float(2, 20, log=True),
            "wall": Int(2, 8, step=2),
            "lining": Choice({"none": {}, "resin": {"blend": Mixture(["a", "b", "c"], total=100)}}),
        },
        "none": {},
    }
)
SPACE = {"gap": Float(0, 1, step=0.05), "section": SECTION, "size": Choice([22, 10, 15, 12])}
TOML = """
seed = 1
tracking = false
[space]
gap = { low = 0, high = 1, step = 0.05 }
size = { choices = [22, 10, 15, 12] }
grade = { choices = ["S", "M", "L"], ordered = true }
[space.section.choices.tube]
blend = { mixture = { a = [0.1, 0.5], b = [0, 1] }, total = 1 }
wall = [1, 8]
[space.section.choices.rod]
r = [1, 9]
"""
KEYS = {
    "rod": {"r", "holes"},
    "none": set(),
    ("tube", "none"): {"r", "wall", "lining"},
    ("tube", "resin"): {"r", "wall", "lining", "blend"},
}


def cost(p):
    shared = (p["gap"] - 0.15) ** 2 + abs(p["size"] - 12) / 10
    if p["section"] != "tube":
        return shared + 2 + p.get("r", 1) / 10
    lining = (p["blend"]["a"] - 60) ** 2 / 1e4 if "blend" in p else 0.5
    return shared + np.log(p["r"] / 7) ** 2 + abs(p["wall"] - 4) / 10 + lining


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        (Float(0, 0.3, step=0.05), [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]),
        (Float(-0.7, 0.35, step=0.3), [-0.7, -0.4, -0.1, 0.2]),
        (Float(1e-9, 3.1e-9, step=1e-9), [1e-9, 2e-9, 3e-9]),
        (Float(0, 1, step=1 / 3), [0, 1 / 3, 2 / 3, pytest.approx(1)]),
        (Int(3, 20, step=5), [3, 8, 13, 18]),
    ],
)
def test_steps_are_exact(entry, values):
    result = inline(objective := Counting(lambda p: p["a"]), {"a": entry}, budget=50)
    found = sorted(call["a"] for call in objective.calls)
    assert found == values and result.reason == "exhausted"
    assert {type(value) for value in found} == {int if isinstance(entry, Int) else float}


@pytest.mark.parametrize(
    ("entry", "lookup"),
    [
        (Float(0.5, 4, step=0.1), [round(0.5 + 0.1 * k, 1) for k in range(36)]),
        (Int(5, 180, step=5), list(range(5, 181, 5))),
        (Choice(np.random.default_rng(0).permutation(1.1 ** np.arange(36))), 1.1 ** np.arange(36)),
        (Choice([f"s{k}" for k in range(36)], ordered=True), [f"s{k}" for k in range(36)]),
    ],
)
def test_steps_and_catalogues_are_searched_as_their_indices(entry, lookup):
    def by_index(p):
        return sum((k - best) ** 2 for k, best in zip(p.values(), (3, 30, 17, 22), strict=True))

    def by_value(p):
        return by_index({name: list(lookup).index(value) for name, value in p.items()})

    listed = inline(by_value, dict.fromkeys("abcd", entry), budget=60)
    indexed = inline(by_index, dict.fromkeys("abcd", Int(0, 35)), budget=60)
    assert listed.history.value.equals(indexed.history.value)


def test_numbers_may_be_left_unordered():
    space = Space.of({"a": Choice([1, 2, 3], ordered=False), "b": Choice([True, False])})
    assert not any(axis.ordered for axis in Space.from_description(space.describe()).discrete)


def test_the_objective_gets_its_branch_alone_and_no_point_twice():
    result = simulated(objective := Counting(cost), SPACE, budget=150, workers=4, run_dir="run")
    for p in objective.calls:
        branch = (p["section"], p["lining"]) if "lining" in p else p["section"]
        assert p.keys() == {"gap", "section", "size", *KEYS[branch]}
        assert p["section"] != "rod" or 1 <= p["r"] <= 9
    assert len(set(map(str, objective.calls))) == 150 and result.fun == cost(result.x)
    history = result.history
    assert history["params.r"].isna().equals(history["params.section"] == "none")
    assert np.allclose(history.filter(like="blend").dropna().sum(axis=1), 100)
    loaded = islands.load("run")
    assert loaded.x == result.x and loaded.history.equals(history) and loaded.report().exists()
    assert json.loads(json.dumps(loaded.summary()))["x"] == result.x


def test_a_finite_tree_is_exhausted():
    tree = Choice({"a": {"n": Int(1, 20)}, "b": {"n": Int(1, 2), "m": Choice(["x", "y"])}, "c": {}})
    result = simulated(lambda p: p.get("n", 0), {"kind": tree}, budget=99, workers=3)
    assert (result.reason, result.nfev, result.x) == ("exhausted", 25, {"kind": "c"})


def test_a_tree_is_replayed_exported_and_read_back(command, capsys):
    settings = {"workers": 3, "reproducible": True, "budget": 80}
    simulated(cost, SPACE, run_dir="run", callback=lambda p: p.nfev > 30, **settings)
    first = simulated(cost, SPACE, run_dir="run", **settings)
    assert searched(first).equals(searched(inline(cost, SPACE, **settings)))
    assert "cannot be replayed" not in capsys.readouterr().err
    for name in ("history.csv", "history.parquet"):
        command("export", "run", "--output", name)
    for initial in ("run", "history.csv", "history.parquet", first.history):
        second = inline(cost, SPACE, budget=1, initial=initial)
        assert second.log.tickets == 81 and second.fun <= first.fun
        np.testing.assert_allclose(second.log.table["x"][:80], first.log.table["x"], rtol=1e-15)
    assert inline(cost, SPACE, budget=1, initial=[first.x]).x == first.x


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"gap": 0.12, "section": "none"}, "steps of 0.05"),
        ({"gap": 0, "section": "rod"}, "no column for the parameter 'r'"),
        ({"gap": 0, "section": "rod", "r": 15}, "from 1.0 to 9.0"),
        (
            {"gap": 0, "section": "tube", "r": 15, "wall": 2, "lining": "resin"}
            | {"blend": {"a": 1, "b": 2, "c": 3}},
            "their total",
        ),
    ],
)
def test_a_start_outside_the_tree_is_refused(point, message):
    with pytest.raises(InputError, match=message):
        inline(cost, SPACE, budget=1, initial=[point | {"size": 10}])


@pytest.mark.parametrize(
    ("before", "after", "harmless"),
    [
        (Float(0, 1, step=0.1), Float(-0.5, 1, step=0.05), True),
        (Float(0, 1, step=0.1), Float(-0.05, 1.1, step=0.1), False),
        (Float(0, 1), Float(0, 1, step=0.1), False),
        (Choice([10, 20]), Choice([10, 20, 15]), True),
        (Choice({"a": {"r": (0, 1)}, "b": {}}), Choice({"a": {"r": (0, 2)}, "b": {}}), True),
        (Choice({"a": {"r": (0, 1)}, "b": {}}), Choice({"a": {}, "b": {"r": (0, 1)}}), False),
        (Mixture(["a", "b"]), Mixture(["a", "b"], total=2), False),
    ],
)
def test_changes_of_structure_on_resume(before, after, harmless):
    def run(entry, budget):
        space = {"p": entry, "y": (0, 1)}
        return inline(lambda p: p["y"], space, budget=budget, run_dir="run", accept_changes=True)

    first = run(before, 8)
    if harmless:
        assert searched(run(after, 12))[:8].equals(searched(first))
    else:
        with pytest.raises(InputError, match="another run_dir"):
            run(after, 12)


@given(
    st.lists(st.tuples(st.floats(0, 0.15), st.floats(0.5, 1)), min_size=2, max_size=6), st.data()
)
def test_shares_keep_their_bounds_and_their_total(bounds, data):
    space = Space.of({"m": Mixture({f"c{i}": pair for i, pair in enumerate(bounds)})})
    u = data.draw(st.lists(st.floats(0, 1), min_size=space.dimension, max_size=space.dimension))
    x = space.decode(np.array([u]))
    shares = list(space.arguments.one(x[0])["m"].values())
    assert sum(shares) == pytest.approx(1, abs=1e-12)
    assert all(low <= share <= high for share, (low, high) in zip(shares, bounds, strict=True))
    assert np.allclose(space.decode(space.encode(x)), x, atol=1e-12)


@pytest.mark.parametrize("order", ["abcd", "cdab", "dacb"])
def test_an_optimum_on_an_edge_of_the_simplex_is_reached(order):
    wanted = {"a": 0.7, "b": 0.5, "c": -0.1, "d": -0.2}

    def distance(p):
        return sum((p["m"][name] - share) ** 2 for name, share in wanted.items())

    shares = inline(distance, {"m": Mixture(list(order))}, budget=250).x["m"]
    assert shares == pytest.approx({"a": 0.6, "b": 0.4, "c": 0, "d": 0}, abs=1e-4)
    assert shares["c"] == shares["d"] == 0


def test_a_vectorized_objective_gets_nan_outside_a_branch():
    def columns(p):
        assert (np.isnan(p["wall"]) == (p["section"] != "tube")).all()
        return p["gap"] + np.nan_to_num(p["blend"]["a"])

    assert set(inline(columns, SPACE, budget=60, vectorized=True).history.status) == {"ok"}


def test_a_vectorized_objective_can_compute_with_catalogues():
    def columns(p):
        assert p["bolt"].dtype == np.int64 and p["grade"].dtype == object
        return np.sqrt(p["ohms"]) + np.log(p["bolt"]) + np.isnan(p["turns"])

    space = {"ohms": Choice([1, 1.5, 2.2]), "bolt": Choice([6, 8]), "grade": Choice([1, "A"])}
    space["coil"] = Choice({"fixed": {"turns": 3}, "none": {}})
    result = inline(columns, space, budget=30, vectorized=True)
    assert set(result.history.status) == {"ok"} and type(result.x["ohms"]) is int


def test_plots_and_warnings_tell_branches_with_one_name_apart():
    def misfit(p):
        level = p["a"] if p["model"] == "high" else 0
        return {"residuals": np.array([level - 14, level - 16, p["b"] - 2])}

    branches = {"low": {"a": (0, 1), "b": (0, 1)}, "high": {"a": (10, 30), "b": (0, 1)}}
    result = inline(misfit, {"model": Choice(branches)}, budget=50)
    assert RunAnalysis(result).on_bounds == {"b": "high"}
    dots = result.plot("uncertainty").axes[0].collections[1].get_offsets()
    assert dots[:, 0].tolist() == pytest.approx([0.25, 1], abs=0.01)
    titles = {axes.get_xlabel(): axes.get_title() for axes in result.plot("parameters").axes}
    assert titles["b (high)"] and not titles["b (low)"]


def test_a_fit_gives_intervals_for_its_branch_alone():
    t = np.linspace(0, 1, 20)
    y = 2 * t + 0.01 * np.random.default_rng(0).normal(size=20)
    space = {
        "k": Float(0, 1, step=0.5),
        "model": Choice({"flat": {"c": (0, 3)}, "line": {"s": (0, 3)}}),
    }
    result = inline(
        lambda p: {"residuals": p.get("s", 0) * t + p.get("c", 0) + p["k"] - y}, space, budget=120
    )
    (row,) = result.uncertainty.itertuples()
    assert (row.Index, row.status) == ("s", "ok") and row.stderr == pytest.approx(0.0037, rel=0.5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (Float(0, 1, step=0), "step must be"),
        (Float(1, 9, log=True, step=1), "does not go with log"),
        (Int(0, 9, step=1.5), "whole number"),
        (Float(0, 1, step=1e-20), "too fine"),
        (Choice({"a": 1, "b": 2}), "a dict of its parameters"),
        (Choice({"a": {"y": (0, 1)}, "b": {}}), "would be named 'y'"),
        (Choice({"a": {"p": (0, 1)}, "b": {}}), "would be named 'p'"),
        (Choice([1, 2], ordered="yes"), "True or False"),
        (Mixture("abc"), "different names"),
        (Mixture(["a", "a"]), "different names"),
        (Mixture(["a", "b"], total=0), "total must be"),
        (Mixture({"a": (0.6, 1), "b": (0.5, 1)}), "between 1.1 and 2"),
        (Mixture({"a": (-1, 1), "b": (0, 1)}), "from 0 up"),
    ],
)
def test_a_bad_entry_is_explained(entry, message):
    with pytest.raises(InputError, match=message):
        Space.of({"p": entry, "y": (0, 1)})


def test_a_command_in_a_file_gets_its_branch_and_resumes(command):
    Path("model.py").write_text(
        "import json, sys\n"
        "p, (wall, a) = json.load(open('p.json')), sys.argv[1:]\n"
        "assert wall == (format(p['wall'], '.1f') if 'wall' in p else '')\n"
        "assert a == (str(p['blend']['a']) if 'wall' in p else '')\n"
        "print(p['gap'])"
    )
    args = json.dumps([sys.executable, "-S", "model.py", "{wall:.1f}", "{blend.a}"])
    table = f"[command]\nargs = {args}\nparams_file = 'p.json'"
    Path("f.toml").write_text(f"backend = 'inline'\nbudget = 8\n{TOML}\n{table}")
    assert command("run", "f.toml", "--run-dir", "run")[0] == 0
    assert command("resume", "run", "--budget", 16)[0] == 0
    history = islands.load("run").history
    assert list(history.status) == ["ok"] * 16 and history["params.section"].nunique() == 2


def test_ask_and_tell_leave_other_branches_empty(command):
    Path("f.toml").write_text(TOML)
    for _ in range(3):
        trials = pd.read_csv(StringIO(command("ask", "f.toml", "--run-dir", "run", "-n", 8)[1]))
        assert trials.r.isna().equals(trials.section == "tube")
        trials.assign(value=trials.gap).round(4).to_csv("told.csv", index=False)
        assert command("tell", "run", "told.csv")[0] == 0
    log = islands.load("run").log
    assert log.evaluations == 24 and sum("start" in r for r in log.records["asked"]) == 1


def test_a_study_that_starts_in_a_branch_is_reopened_as_it_was():
    start = {"gap": 0.15, "section": "none", "size": 12}
    for _ in range(2):
        study = islands.Study(SPACE, initial=[start], **QUIET | {"run_dir": "run"})
        study.ask(2)
    assert study.pending[0].x == start and len(study.result().log.records["session"]) == 1
