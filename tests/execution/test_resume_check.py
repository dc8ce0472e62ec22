"""A resume measures whether the objective is still the same."""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import islands
from islands import InputError
from tests.support import Counting, bowl, inline, searched, simulated

DATA = {}


def from_a_global(x):
    return bowl(x - DATA["shift"])


def from_a_file(x):
    return bowl(x - float(Path("shift.txt").read_text()))


def scaled(x):
    """Its optimum stays where it is, with the value 0."""
    return (1 + DATA["shift"]) * bowl(x)


def with_a_large_offset(x):
    return 1e9 + from_a_global(x)


def by_its_constraint(x):
    return {"value": bowl(x), "constraints": [DATA["shift"] - 3 - x[0]]}


def gains_a_constraint(x):
    return {"value": bowl(x), "constraints": [2 - x[0]] if DATA["shift"] else []}


def now_fails(x):
    return 1 / 0 if DATA["shift"] else bowl(x)


def near_its_optimum(x):
    return bowl(x) + DATA["shift"] * (bowl(x) < 1)


def with_some_jitter(x):
    return from_a_global(x) + 1e-3 * DATA["rng"].normal()


def shift(by):
    DATA.update(shift=by, rng=np.random.default_rng(int(by)))
    Path("shift.txt").write_text(str(by))


@pytest.mark.parametrize("more", [0, 100])
@pytest.mark.parametrize(
    "objective",
    [
        *(from_a_global, from_a_file, scaled, with_a_large_offset, by_its_constraint),
        *(gains_a_constraint, now_fails, near_its_optimum, with_some_jitter),
    ],
)
def test_a_changed_objective_is_refused_and_leaves_no_trace(objective, more):
    shift(0.0)
    first = simulated(objective, budget=150, workers=4, run_dir="run")
    journal = Path("run/journal.jsonl").read_bytes()
    shift(2.0)
    with pytest.raises(InputError, match=r"(?s)objective has changed.*accept_changes"):
        simulated(objective, budget=150 + more, workers=4, run_dir="run")
    assert Path("run/journal.jsonl").read_bytes() == journal
    shift(0.0)
    again = simulated(objective, budget=150 + more, workers=4, run_dir="run")
    assert again.nfev == 150 + more and searched(again)[:150].equals(searched(first))


@pytest.mark.parametrize("second", [(0, 2), islands.Int(0, 5), islands.Choice([1, 0, 2])])
def test_a_change_to_a_term_that_the_best_point_lacks_is_refused(second):
    def run(price):
        def cost(p):
            return 1 + (p["a"] - 1) ** 2 + price * p["b"]

        space, start = {"a": (0, 2), "b": second}, {"a": 1.0, "b": 0}
        return inline(cost, space, budget=12, initial=[start], run_dir="run")

    assert run(1).x == {"a": 1, "b": 0}
    with pytest.raises(InputError, match="has changed"):
        run(-1)


def test_a_changed_script_of_a_command_is_refused():
    def run():
        command = islands.Command([sys.executable, "-S", "{here}/model.py", "{x0}"])
        return inline(command, [(0, 1)], budget=4, run_dir="run")

    Path("model.py").write_text("import sys; print(sys.argv[1])")
    run()
    Path("model.py").write_text("import sys; print(float(sys.argv[1]) + 1)")
    with pytest.raises(InputError, match="has changed"):
        run()


def test_a_resume_says_so_and_its_check_is_neither_budget_nor_history(capsys):
    inline(Counting(), budget=12, run_dir="run")
    assert not capsys.readouterr().err
    result = inline(objective := Counting(), budget=30, run_dir="run")
    assert "Resuming" in capsys.readouterr().err
    assert len(objective.calls) - 18 == result.log.records["check"][0]["evaluations"] <= 2
    assert searched(result).equals(searched(inline(budget=30)))


def test_accepted_changes_are_not_checked_and_become_the_new_standard():
    objective = Counting(from_a_global)
    shift(0.0)
    inline(objective, budget=40, run_dir="run")
    shift(2.0)
    inline(objective, budget=60, run_dir="run", accept_changes=True)
    assert len(objective.calls) == 60
    assert inline(objective, budget=80, run_dir="run").nfev == 80
    shift(0.0)
    with pytest.raises(InputError, match="has changed"):
        inline(objective, budget=90, run_dir="run")


def test_the_other_workers_do_not_wait_for_the_check():
    simulated(budget=20, workers=4, run_dir="run")
    durations = iter([1000.0] + [1.0] * 200)
    clock = islands.Simulated(lambda: next(durations))
    result = inline(budget=110, workers=4, run_dir="run", backend=clock)
    resumed = result.history[20:]
    assert resumed.finished.max() - resumed.started.min() == pytest.approx(30)
    assert result.fun < 1e-3 and result.log.records["check"]


def test_what_was_evaluated_before_an_unfinished_check_is_checked_later():
    shift(0.0)
    simulated(from_a_global, budget=20, workers=4, run_dir="run")
    shift(2.0)
    durations = iter([1000.0] + [1.0] * 200)
    clock = islands.Simulated(lambda: next(durations))
    with pytest.raises(ZeroDivisionError):
        stop = {"callback": lambda progress: 1 / (progress.nfev - 30) > 9}
        inline(from_a_global, budget=99, workers=4, run_dir="run", backend=clock, **stop)
    shift(0.0)
    with pytest.raises(InputError, match="has changed"):
        simulated(from_a_global, budget=99, workers=4, run_dir="run")


NOISES = {
    "normal": lambda x, rng: bowl(x) + rng.normal(),
    "relative": lambda x, rng: bowl(x) * rng.lognormal(0, 0.3),
    "heavy tails": lambda x, rng: bowl(x) + rng.standard_t(2),
    "counts": lambda x, rng: round(bowl(x) + 3 * rng.normal()),
    "rounding": lambda x, rng: bowl(x) * (1 + 1e-15 * rng.normal()),
    "failures": lambda x, rng: bowl(x) if rng.random() < 0.8 else None,
    "constraints": lambda x, rng: {"value": bowl(x), "constraints": [rng.normal() - x[0]]},
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.slow
def test_noise_is_no_change(noise, noisy):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        objective = Counting(lambda x, rng=rng: NOISES[noise](x, rng))
        for budget in (40, 50):
            result = inline(objective, budget=budget, noisy=noisy, seed=seed, run_dir=f"{seed}")
        assert result.nfev == 50


@pytest.mark.parametrize("seed", range(4))
def test_a_solver_that_starts_from_its_last_solution_is_no_change(seed):
    def misfit(x):
        while abs(np.cos(DATA["root"]) + 0.02 * x[0] - DATA["root"]) > 1e-4:
            DATA["root"] = np.cos(DATA["root"]) + 0.02 * x[0]
        return DATA["root"] + bowl(x)

    for budget in (40, 50):
        DATA["root"] = 0.0
        assert inline(misfit, budget=budget, seed=seed, run_dir="run").nfev == budget


def test_a_constraint_on_a_count_may_agree_with_itself_by_chance():
    def run(counts):
        def design(x):
            return {"value": bowl(x), "constraints": [next(counts) - 5]}

        return inline(design, budget=12, run_dir="run")

    run(itertools.cycle([0, 1]))
    assert run(itertools.cycle([2, 2, 2, 0, 1])).success


@pytest.mark.parametrize("noisy", [False, True])
def test_a_change_of_twenty_deviations_of_the_noise_is_refused(noisy):
    def make(shift, rng):
        return lambda x: bowl(x - shift) + 0.1 * rng.normal()

    for seed in range(2):
        rng, settings = np.random.default_rng(seed), {"noisy": noisy, "run_dir": f"{seed}"}
        simulated(make(0, rng), budget=120, workers=4, seed=seed, **settings)
        with pytest.raises(InputError, match="has changed"):
            simulated(make(0.85, rng), budget=120, workers=4, seed=seed, **settings)


def test_another_machines_rounding_is_no_change():
    inline(Counting(lambda x: 7 + bowl(x)), budget=100, run_dir="run")
    assert inline(Counting(lambda x: 7 + 1e-14 + bowl(x)), budget=110, run_dir="run").nfev == 110


def test_a_mended_objective_that_never_worked_resumes():
    shift(1.0)
    with pytest.raises(islands.ObjectiveError):
        inline(now_fails, budget=200, run_dir="run")
    shift(0.0)
    assert inline(now_fails, budget=200, run_dir="run").success
    kinds = [json.loads(line)["type"] for line in Path("run/journal.jsonl").open()]  # noqa: SIM115
    assert "check" not in kinds


def test_constraints_that_appear_during_the_check_are_no_change():
    def design(p):
        return {"value": p["n"], "constraints": [-1.0] * (p["n"] > 1)}

    def run(budget, **settings):
        space, starts = {"n": islands.Int(0, 9)}, [{"n": 0}, {"n": 1}]
        return inline(design, space, budget=budget, initial=starts, run_dir="run", **settings)

    run(2)
    durations = iter([1000.0] + [1.0] * 200)
    assert run(8, workers=2, backend=islands.Simulated(lambda: next(durations))).success
