import json
import sys
from pathlib import Path

import numpy as np
import pytest

from experiments.benchmarks import ours
from experiments.problems import load
from islands.cli.compare.design import Design
from islands.cli.compare.trial import Trial
from islands.cli.experiment import read_toml
from tests.support import ROOT, calls_made

MODEL = """
from tests.support import bowl, take_number

def peak(x):
    take_number()
    return 5 - bowl(x)
"""
PEAK = (
    'objective = "peak.py:peak"\ndirection = "maximize"\nspace = [[-5, 5], [-5, 5]]\nbudget = 200\n'
)


def write(comparison):
    Path("peak.py").write_text(MODEL)
    Path("peak.toml").write_text(PEAK)
    Path("study.toml").write_text(comparison)
    return "study.toml"


def test_the_better_setup_wins_the_rank_test_and_nothing_is_run_twice(command):
    file = write(
        'problems = ["peak.toml"]\nseeds = 6\ntracking = false\n[grid]\nworkers = [8]\n'
        'algorithms = [["milsca"], [{name = "bso", preset = "paper"}]]'
    )
    status, output, told = command("compare", file, "--json")
    best, worse = json.loads(output)["peak.toml"]
    assert status == 0 and best["setup"] == "workers=8 algorithms=milsca"
    assert 5 >= best["upper_quartile"] >= best["median"] >= best["lower_quartile"] > worse["median"]
    assert worse["p"] < 0.05 and best["seconds_to_goal"] < worse["seconds_to_goal"]
    assert told.splitlines()[-1].startswith(f"{best['setup']} wins: ")
    assert Path("runs/study/convergence.png").exists()

    assert calls_made() == 2 * 6 * 200
    assert "Median" in command("compare", file, "--set", "seeds=7")[1]
    assert calls_made() - 2 * 7 * 200 in (1, 2)  # recorded points were checked


def test_scores_agree_with_the_benchmarks(command):
    file = write(
        'problems = ["bbob/f{8..9}/d3/i6"]\nseeds = 1\ntracking = false\n'
        "settings = {workers = 8, time_limit = 30}"
    )
    ((row,),) = json.loads(command("compare", file, "--json")[1]).values()
    trials = [Trial(f"bbob/f{number}/d3/i6", 8, 30) for number in (8, 9)]
    scores = [load(t.problem).score(ours.run(load(t.problem), t).at(30)) for t in trials]
    assert row["mean"] == pytest.approx(np.mean(scores))


@pytest.mark.slow
def test_on_ray(command, shared_ray):
    file = write(
        'problems = ["peak.toml"]\nseeds = 1\nbackend = "ray"\ntracking = false\n'
        'settings = {workers = 1, budget = 20}\ngrid.algorithms = ["bso", "spo"]'
    )
    status, output, told = command("compare", file, "--json")
    assert status == 0, told
    assert len(json.loads(output)["peak.toml"]) == 2
    assert calls_made() == 40
    assert "of which 0 are still to do" in command("compare", file)[2]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("grid.workers = [4, 0]", "workers = 0"),
        ("grid.workers = 4", "should be a list"),
        ("grid.migration.topology = ['ring', 'rung']", "'rung'"),
        ("settings.seed = 1", "the comparison decides"),
        ("[settings]\nseeds = 3", "seeds stands under [settings]: a setting belongs at the top"),
        ("[setups.wide]\nduration = 3", "duration stands under [setups.wide]"),
        ("seeds = 1000000", "limit"),
        ("tie = -1", "tie"),
        ("grid.direction = ['minimize', 'maximize']", "the same direction and objectives"),
    ],
)
def test_every_run_is_checked_before_any_is_made(command, rest, message):
    status, _, told = command("compare", write(f'problems = ["peak.toml"]\n{rest}'))
    assert status == 2 and message in told and not calls_made()


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples/comparisons").glob("*.toml")), ids=lambda f: f.name
)
def test_the_shipped_comparisons_run(command, file):
    problem = "spring" if file.stem == "ablation" else "../hymod.toml"
    small = [f"problems=['{problem}']", "seeds=1", "settings.budget=40", "tracking=false"]
    status, output, _ = command("compare", file, "--json", *(f"--set={change}" for change in small))
    assert status == 0
    assert len(json.loads(output)[problem]) == len(Design(**read_toml(file)).all_setups()) > 3


def test_a_table_of_scores_ends_with_their_verdict(command):
    file = write(
        'problems = [{name = "bbob/f{1..2}/d2/i6", group = "A"}, '
        '{name = "bbob/f{8..10}/d2/i6", group = "B"}]\nseeds = 1\ntracking = false\n'
        "settings = {workers = 32, budget = 64}\ngrid.algorithms = ['bso', 'spo']"
    )
    *lines, last = command("compare", file)[1].splitlines()
    start = lines.index("Mean score, with the groups weighing the same")
    for line in lines[start + 4 : start + 6]:
        a, b, both = map(float, line.split("|")[2:5])
        assert both == pytest.approx((a + b) / 2, abs=0.001)
    assert last.startswith("Together: No clear winner") and "too few seeds" in last


@pytest.mark.slow
def test_fronts_are_ranked_by_hypervolume_on_one_scale(command):
    """Each run's front is all that it found, so on a scale of its own each would look complete."""
    Path("pair.py").write_text("f = lambda x: [x[0] + x[1], 1e6 * (x[0] - x[1])]")
    Path("pair.toml").write_text(
        "objective = 'pair.py:f'\nspace = [[0, 1], [0, 1]]\n"
        "objectives = {cost = 'minimize', gain = 'maximize'}\nworkers = 32"
    )
    file = write("problems = ['pair.toml']\nseeds = 4\ntracking = false\ngrid.budget = [2, 150]")
    _, output, told = command("compare", file, "--json")
    long, short = json.loads(output)["pair.toml"]
    # The front is a diagonal, and the reference point lies a tenth beyond its ends.
    assert 0.71 / 1.21 > long["median"] > 0.4 > short["median"]
    assert told.splitlines()[-1].startswith("budget=150 wins: its median hypervolume is 0.")
    assert "of which 0 are still to do" in command("compare", file)[2]


def test_built_in_fronts_have_a_hypervolume_alone_and_a_score_in_a_group(command):
    file = write(
        'problems = ["front/spring/i1", "front/spring/i{1..2}"]\nseeds = 1\ntracking = false\n'
        "settings = {workers = 32, budget = 20}"
    )
    status, output, told = command("compare", file)
    assert status == 0, told
    assert "i1: final hypervolume" in output and "i{1..2}: final score" in output


def test_a_noisy_comparison_draws_estimates_all_along(command):
    Path("draw.py").write_text(
        "import numpy as np\nrng = np.random.default_rng(0)\nf = lambda x: rng.normal()"
    )
    Path("draw.toml").write_text(
        "objective = 'draw.py:f'\nspace = [[0, 1]]\nbudget = 200\nnoisy = true\nworkers = 32"
    )
    assert (
        command("compare", write("problems = ['draw.toml']\nseeds = 1\ntracking = false"))[0] == 0
    )
    (stored,) = Path("runs/study/problems").glob("*/*.json")
    values = json.loads(stored.read_text())["trace"]["values"]
    assert len(values) > 20 and min(values[-10:]) > -1.5  # the luckiest draw is near -2.7


def test_problems_keep_their_own_modules(command):
    for folder, offset in (("a", 0), ("b", 100)):
        Path(folder).mkdir()
        Path(folder, "helper.py").write_text(f"OFFSET = {offset}")
        Path(folder, "fit.py").write_text("import helper\nloss = lambda x: helper.OFFSET")
        Path(folder, "fit.toml").write_text(
            'objective = "fit.py:loss"\nspace = [[0, 1]]\nbudget = 3'
        )
    file = write('problems = ["a/fit.toml", "b/fit.toml"]\nseeds = 2\ntracking = false')
    assert [
        rows[0]["median"] for rows in json.loads(command("compare", file, "--json")[1]).values()
    ] == [0, 100]


EDITABLE = {
    "study.toml": "problems = ['fit.toml', 'program.toml']\nseeds = 1\ntracking = false",
    "fit.toml": "objective = 'fit.py:loss'\nalgorithms = ['darts.py:Darts']\n"
    "space = [[0, 1]]\nbudget = 5",
    "fit.py": "import helper\n"
    "def loss(x): return x[0] + helper.OFFSET + float(open('data.txt').read())",
    "helper.py": "OFFSET = 0",
    "data.txt": "0",
    "darts.py": "import islands\n"
    "class Darts(islands.Algorithm):\n"
    "    def ask(self, count):\n"
    "        import aim\n"
    "        return 0 + aim.LOW + 1e-3 * self.rng.random((count, 1))\n"
    "    def tell(self, results): pass",
    "aim.py": "LOW = 0",
    "program.toml": "space = [[0, 1]]\nbudget = 2\n"
    "command = {args = ['sh', '{here}/run.sh', '{x0}'], files = ['deck']}",
    "run.sh": "echo $((0 + $(cat deck)))",
    "deck": "0",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "medians"),
    [
        ("darts.py", "return 0", "return 0.5", [0.5, 0]),
        ("aim.py", "0", "0.5", [0.5, 0]),
        ("helper.py", "0", "20", [20, 0]),
        ("data.txt", "0", "20", [20, 0]),
        ("run.sh", "0", "20", [0, 20]),
        ("deck", "0", "20", [0, 20]),
    ],
)
def test_an_edit_makes_the_runs_anew(command, file, old, new, medians):
    def compare():
        status, output, told = command("compare", "study.toml", "--json")
        assert status == 0, told
        for module in ("fit", "darts", "helper"):  # as in a new process
            del sys.modules[module]
        return [rows[0]["median"] for rows in json.loads(output).values()]

    for name, text in EDITABLE.items():
        Path(name).write_text(text)
    assert compare() == pytest.approx([0, 0], abs=0.01)
    Path(file).write_text(EDITABLE[file].replace(old, new))
    assert compare() == pytest.approx(medians, abs=0.01)


def test_noise_is_not_taken_for_a_change_and_does_not_hide_a_large_one(command):
    Path("draw.py").write_text(
        "import itertools\nnoise = itertools.cycle([0.3, -1.1, 0.8, 0.1, -0.5, 1.4, -0.9])\n"
        "def loss(p): return next(noise) + float(open('level').read())"
    )
    Path("draw.toml").write_text(
        "objective = 'draw.py:loss'\nbudget = 20\nnoisy = true\n"
        "space = {x = [0, 1], kind = {choices = ['a', 2, true]}, shape = {choices = [[1, 2]]}}"
    )
    file = write("problems = ['draw.toml']\nseeds = 2\ntracking = false")
    for level, to_do in ((0, 2), (0, 0), (100, 2)):
        Path("level").write_text(str(level))
        assert f"of which {to_do} are still to do" in command("compare", file)[2]
