import numpy as np
import pytest

from experiments.benchmarks import runner, tune
from experiments.benchmarks.__main__ import app
from experiments.benchmarks.harness import PeerHarness, TimeUpError, WorkerGroup
from experiments.benchmarks.runner import BenchmarkRunner, run_trial
from experiments.problems import load
from islands.cli.compare.trial import Trace, Trial
from islands.errors import InputError

SPHERE = "bbob/f1/d2/i1"


def harness_with(durations, workers, time, monkeypatch):
    monkeypatch.setattr(Trial, "durations", lambda self: iter(durations).__next__)
    return PeerHarness(load(SPHERE), Trial(SPHERE, workers, time))


def test_a_batch_waits_for_its_slowest_point(monkeypatch):
    harness = harness_with([1, 3, 1, 1, 9], 2, 5, monkeypatch)
    group = WorkerGroup(harness, 2)
    group.batch(harness.random_points(3))
    assert group.now == 3
    with pytest.raises(TimeUpError):
        group.batch(harness.random_points(2))


def test_results_arrive_in_order_of_finishing_and_late_ones_do_not_count(monkeypatch):
    harness = harness_with([3, 1, 1, 9, 9], 2, 5, monkeypatch)
    corner, middle = np.full(2, 5.0), np.zeros(2)
    tags, told = enumerate([corner, corner, corner, middle, middle]), []
    harness.without_barrier(lambda: next(tags), lambda tag, _: told.append(tag))
    assert told == [1, 2, 0]
    assert harness.problem.objective(middle) < harness.problem.objective(corner)
    assert harness.trace() == Trace([1], [1], [harness.problem.objective(corner)])


def test_a_trace_keeps_each_improvement():
    trace = Trace.of([4, 1, 2, 3], [5, np.inf, 7, 8])
    assert list(trace.at([1, 2, 3.9, 4])) == [np.inf, 7, 7, 5]
    assert (trace.evaluations_to(5), trace.evaluations_to(4)) == (4, np.inf)


def test_durations_average_one():
    draw = Trial(SPHERE, 8, 1).durations()
    assert np.mean([draw() for _ in range(5000)]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("name", ["islands", "paper", "slsqp", "scipy-de"])
def test_only_feasible_values_count(name):
    values = run_trial(name, Trial("spring", 8, 100)).values
    assert load("spring").best <= values[-1] < 0.1


def test_noisy_runs_are_judged_by_the_truth_at_each_checkpoint():
    trial = Trial("additive-noise/f1/d2/i1", 8, 40)
    trace = run_trial("islands", trial)
    assert trace.times == [10, 20, 40]
    assert min(trace.values) >= load(trial.problem).best


def test_a_peer_runs_once_for_each_protocol(tmp_path, monkeypatch):
    cached, trials = BenchmarkRunner(cache=tmp_path), [Trial(SPHERE, 4, 10)]
    first = cached.run(trials, ("slsqp",))
    monkeypatch.setattr(runner, "run_trial", lambda *_: Trace([], [], []))
    assert cached.run(trials, ("slsqp",)) == first
    assert cached.run([Trial(SPHERE, 4, 20)], ("slsqp",)) != first


def test_an_unknown_contestant_is_refused():
    with pytest.raises(InputError, match="did you mean 'slsqp'"):
        BenchmarkRunner(contestants=("slsq",)).run([], ())


SLICE = "--dimensions 2 --functions 1 8 --instances 1 --workers 4 --time 20"


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (f"bbob {SLICE} --by-function", "Reaches slsqp's final score"),
        (f"noisy {SLICE}", "relative-noise, d = 2"),
        ("real --problems hymod --repeats 1 --time 5", "Evaluations to 7.52"),
    ],
)
def test_a_suite_prints_its_table(command, shown, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    app([*command.split(), "--contestants", "islands", "slsqp"], result_action="return_value")
    assert shown in capsys.readouterr().out


def test_the_rugged_suite_counts_wins_and_losses(capsys):
    options = (
        "--problems ma-2-d5 --workers 32 --time 20 --repeats 3 --contestants islands bso-paper"
    )
    app(["rugged", *options.split()], result_action="return_value")
    last = capsys.readouterr().out.strip().splitlines()[-1]
    assert last.replace(" ", "") == "|bso-paper|3|0|0|0.12|"


@pytest.mark.parametrize("peer", ["jso", "arrde", "l-srtde"])
def test_a_shrinking_peer_keeps_every_worker_busy_to_the_end(peer):
    pytest.importorskip("minionpy")
    trial = Trial("rugged/cec-f5-d10/i1", 8, 200)
    trace = run_trial(peer, trial)
    assert trace.evaluations[-1] == pytest.approx(8 * trace.times[-1], rel=0.1)
    assert load(trial.problem).best < trace.values[-1] < trace.values[0]


def test_the_regression_of_tune_finds_the_entry_that_matters():
    rng = np.random.default_rng(0)
    signs, problems = rng.choice([-1, 1], (400, 3)), np.arange(400) % 4
    errors = 10.0**problems * np.exp(rng.standard_normal(400) - signs[:, 1])
    effects, error = tune.rank_effects(signs, problems, errors)
    assert effects[1] > 8 * error and np.abs(effects[[0, 2]]).max() < 3 * error


@pytest.mark.slow
def test_tune_moves_every_entry_within_its_limits(capsys):
    options = "--entries spo.hop_sigma bso.exploring_crossover migration --suite bbob --time 3"
    app(["tune", *options.split(), "--runs", "48"], result_action="return_value")
    assert "migration.interval" in capsys.readouterr().out


@pytest.mark.parametrize("peer", ["dfols", "least-squares"])
def test_a_least_squares_peer_solves_an_easy_fit_within_its_time(peer):
    pytest.importorskip("dfols" if peer == "dfols" else "scipy")
    trace = run_trial(peer, Trial("fit/saturation/i1", workers=1, time=60))
    assert trace.values[-1] == pytest.approx(load("fit/saturation/i1").best, rel=1e-3)
    assert trace.times == trace.evaluations


def test_the_small_suite_tells_an_optimizer_from_random_search(tmp_path, capsys):
    options = ["--suites", "smooth", "--repeats", "1", "--cache", str(tmp_path)]
    app(["small", *options, "--contestants", "random", "cobyqa"], result_action="return_value")
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines() if "." in line]
    finals = {row[1].strip(): float(row[4]) for row in rows}
    assert finals["cobyqa"] > 1 + finals["random"]


@pytest.mark.parametrize("name", ["islands", "mo-cma-es", "nsga2", "sms-emoa", "optuna-tpe"])
def test_a_front_is_scored_by_the_hypervolume_that_it_misses(name):
    pytest.importorskip("pymoo")
    trace = run_trial(name, Trial("front/bnh/i1", 4, 12))
    assert trace.values == sorted(trace.values, reverse=True)
    assert trace.values[0] == 1
    assert 0 < trace.values[-1] < 0.2
