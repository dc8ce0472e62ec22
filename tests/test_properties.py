"""What holds of every run, over combinations of the features. A new feature joins `runs`."""

import math
import tempfile
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import islands
from islands.analysis.front import hypervolume_curve
from islands.problem.arguments import flattened
from tests.support import QUIET

NOISE = 0.01
rarely = st.sampled_from([False, False, True])


@dataclass
class Problem:
    space: dict
    sign: int
    noise: float
    constraints: str  # "none", "always", or what is left out where they are violated
    failures: bool
    rng: np.random.Generator
    residuals: str  # "none", "alone", or "beside" a value
    calls: list = field(default_factory=list)

    def truth(self, p):
        wells = (p.get("a", 1) ** 2 - 1) ** 2 + 0.1 * p.get("a", 0)
        value = self.sign * (wells + abs(p.get("n", 2) - 2) + (p.get("kind", "b") != "b"))
        value += self.sign * (p.get("r", 0.5) + p.get("mix.u", 0))
        return np.square(self.misfits(p)).sum() if self.residuals == "alone" else value

    def misfits(self, p):
        a = p.get("a", 1)
        return np.array([a * a - 1, 0.1 * (a + 2), p.get("n", 2) - 2, p.get("kind", "b") != "b"])

    def violation(self, p):
        return -1.0 if self.constraints == "none" else -0.5 - p.get("a", p.get("n", 0) - 3.0)

    def fails(self, p):
        return self.failures and (p.get("a", 0) > 1.5 or p.get("n") == 5)

    def feasible(self, p):
        return not self.fails(p) and self.violation(p) <= 0

    def outcome(self, p):
        outcome = self.scalar_outcome(p)
        if self.residuals != "none":
            lost = outcome["value"] is None or self.fails(p)
            outcome["residuals"] = None if lost else self.misfits(p)
        if self.residuals == "alone":
            del outcome["value"]
        return outcome

    def scalar_outcome(self, p):
        value = math.nan if self.fails(p) else self.truth(p) + self.noise * self.rng.normal()
        g = math.nan if self.fails(p) else self.violation(p)
        if self.constraints == "none" or (g > 0 and self.constraints == "constraints"):
            return {"value": value}
        return {
            "value": None if g > 0 and self.constraints == "value" else value,
            "constraints": [g],
        }

    def one(self, p):
        self.calls.append(p := flattened(p))
        return 1 / 0 if self.fails(p) else self.outcome(p)

    def many(self, columns):
        columns = flattened(columns)
        points = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        points = [{k: v for k, v in p.items() if v == v} for p in points]  # NaN is inactive
        self.calls += points
        rows = list(map(self.outcome, points))
        return {key: [row.get(key, []) for row in rows] for key in {*rows[0], "constraints"}}


@dataclass
class Several(Problem):
    """Further objectives, which conflict with the first and often tie."""

    signs: dict = field(default_factory=dict)

    def truth(self, p):
        a, n = p.get("a", 0), p.get("n", 0)
        rest = [1e6 * ((a - 0.5) ** 2 - n), round(a) + (p.get("kind") == "b"), -a, n * a, 0.0]
        numbers = [self.sign * super().truth(p), *rest]
        return {
            name: sign * f for (name, sign), f in zip(self.signs.items(), numbers, strict=False)
        }

    def outcome(self, p):
        values, g = self.truth(p), math.nan if self.fails(p) else self.violation(p)
        if self.fails(p) or (g > 0 and self.constraints == "value"):
            values["error"] = None
        if self.constraints == "none" or (g > 0 and self.constraints == "constraints"):
            return values
        return values | {"constraints": [g]}

    def one(self, p):
        returned = super().one(p)
        return returned if "constraints" in returned else tuple(returned.values())


def excess(p):
    return p.get("a", 0) + 0.5 * p.get("n", 0) - 2.45


def allowed(p):
    return excess(p) <= 0


@st.composite
def runs(draw):
    kinds = {"a": (-2, 2), "n": islands.Int(0, 5), "kind": islands.Choice(["a", "b", "c"])}
    names = draw(st.sampled_from(["a", "a n", "a kind", "a n kind", "n kind"])).split()
    seed, sign, noisy = draw(st.integers(0, 999)), draw(st.sampled_from([1, -1])), draw(rarely)
    constraints = draw(st.sampled_from(["none", "always", "value", "constraints"]))
    rng = np.random.default_rng(seed)
    residuals = draw(st.sampled_from(["none", "beside" if noisy or sign < 0 else "alone"]))
    structure = draw(st.sets(st.sampled_from(["step", "catalogue", "branch", "mixture"])))
    if "step" in structure:
        kinds["a"] = islands.Float(-2, 2, step=0.1)
    if "catalogue" in structure:
        kinds["n"] = islands.Choice([3, 0, 5, 1, 2, 4])
    if "branch" in structure:
        kinds["kind"] = islands.Choice({"a": {"r": (0, 1)}, "b": {}, "c": {"r": islands.Int(0, 2)}})
    space, more = {name: kinds[name] for name in names}, {}
    if "mixture" in structure:
        space["mix"], more = islands.Mixture(["u", "v"]), {"mix.u": 0.25, "mix.v": 0.75}
    problem = Problem(space, sign, NOISE * noisy, constraints, draw(rarely), rng, residuals)
    options = {"seed": seed, "noisy": noisy, "budget": draw(st.integers(1, 90))}
    options |= {"vectorized": draw(rarely), "find": "all" if draw(rarely) else "best"}
    options |= {"workers": draw(st.sampled_from([1, 3, 12])), "reproducible": draw(rarely)}
    options["backend"] = "inline" if draw(rarely) else islands.Simulated(rng.lognormal)
    if options["backend"] != "inline" and draw(rarely):
        options["time_limit"] = draw(st.integers(1, 30))
    if draw(rarely):
        options["target"] = sign * draw(st.sampled_from([-1, 0.05, 0.2, 1.5]))
    starts = [
        {"a": -1.0, "n": 2, "kind": "b"},
        {"a": 0.9, "n": 3, "kind": "b"},
        {"a": 0.2, "n": 0, "kind": "c"},
    ]
    starts = [{name: s[name] for name in names} | more for s in starts[: draw(st.integers(0, 3))]]
    if "branch" in structure:
        starts = [start | {"r": 1} if start.get("kind") == "c" else start for start in starts]
    if draw(rarely):
        options["require"] = draw(st.sampled_from([allowed, excess]))
    if draw(rarely):
        options["patience"] = draw(st.integers(1, 30))
    if draw(rarely):
        labels = ["a", "error", "value", "f4", "f5", "f6"][: draw(st.integers(2, 6))]
        signs = {name: sign if draw(st.booleans()) else -sign for name in labels}
        problem = Several(space, sign, 0, constraints, problem.failures, rng, "none", signs=signs)
        directions = {name: "minimize" if s > 0 else "maximize" for name, s in signs.items()}
        options |= {"noisy": False, "find": "best", "target": None}
        options["objectives"] = labels if set(signs.values()) == {sign} else directions
    forms = {
        "point": lambda p: p,
        "value": lambda p: (p, problem.truth(p)),
        "all": lambda p: (p, problem.outcome(p)),
    }
    if starts:
        options["initial"] = list(map(forms[draw(st.sampled_from(list(forms)))], starts))
    stop_at = draw(st.integers(1, 60)) if draw(st.booleans()) else None
    return problem, options, starts, stop_at


def search(problem, options):
    run = islands.minimize if problem.sign > 0 else islands.maximize
    try:
        objective = problem.many if options["vectorized"] else problem.one
        return run(objective, problem.space, **QUIET | options)
    except islands.ObjectiveError as error:
        assert all(map(problem.fails, problem.calls))
        return error.result


def check(problem, options, starts, stop_at):
    with tempfile.TemporaryDirectory() as folder:
        options = options | {"run_dir": folder}
        if stop_at:
            search(problem, options | {"callback": lambda progress: progress.nfev >= stop_at})
        result, loaded = search(problem, options), islands.load(folder)
    assert str(loaded.summary()) == str(result.summary()) and loaded.history.equals(result.history)

    assert str(loaded.uncertainty) == str(result.uncertainty)
    if result.residuals is not None:
        np.testing.assert_array_equal(result.residuals, problem.misfits(result.x))

    history = result.history.filter(like="params.").rename(columns=lambda name: name[7:])
    points = [{k: v for k, v in p.items() if v == v} for p in history.to_dict("records")]
    paid = (result.history["purpose"] != "given").to_numpy()
    known, points, history = points, list(compress(points, paid)), history[paid]
    checks = sum(record["evaluations"] for record in result.log.records["check"])
    assert result.nfev == len(points) == len(problem.calls) - checks <= options["budget"]
    assert result.reason != "budget" or result.nfev == options["budget"]
    assert result.reason in (
        "budget",
        "exhausted",
        *options.keys() & {"target", "time_limit", "patience"},
    )
    assert "require" not in options or all(map(allowed, problem.calls))
    assert options["noisy"] or not history.duplicated().any()

    # Constraints that no evaluation has shown cannot be known of.
    if problem.constraints == "constraints" and "feasible" not in result.history:
        return
    assert result.success or not any(map(problem.feasible, points))
    if "objectives" in options:
        check_front(problem, result, known)
        assert loaded.front.equals(result.front)
        return
    for optimum in result.optima:
        x = flattened(optimum.x)
        assert problem.feasible(x) and x in points + starts
        assert options["noisy"] or optimum.fun == problem.truth(x)
    if result.success:
        assert result.optima[0].x == result.x and result.optima[0].fun == result.fun
        if result.stderr:
            assert result.fun == pytest.approx(problem.truth(flattened(result.x)), abs=6 * NOISE)
        values = [problem.sign * problem.truth(p) for p in points if problem.feasible(p)]
        assert options["noisy"] or problem.sign * result.fun <= min(values, default=math.inf)
    if result.reason == "target":
        assert result.success and problem.sign * (result.fun - options["target"]) <= 0


def check_front(problem, result, points):
    names, history, front = list(problem.signs), result.history, result.front
    feasible = history[history.get("feasible", history["status"] == "ok")]
    for row, values in feasible[names].to_dict("index").items():
        assert values == problem.truth(points[row])
        assert problem.feasible(points[row]) or history["purpose"][row] == "given"
    f = feasible[names].to_numpy() * list(problem.signs.values())
    dominated = ((f[:, None] <= f).all(axis=2) & (f[:, None] < f).any(axis=2)).any(axis=0)
    assert front.sort_index().equals(feasible[~dominated])
    if result.success:
        assert result.fun == problem.truth(flattened(result.x))
        assert flattened(result.x) in [points[row] for row in front.index]
        curve = hypervolume_curve(result.log)
        assert curve[-1] == (result.nfev, len(front), pytest.approx(result.hypervolume))
        assert (np.diff([step.hypervolume for step in curve]) > -1e-9).all()


@pytest.mark.parametrize("examples", [60, pytest.param(150, marks=pytest.mark.slow)])
def test_every_run_is_right(examples):
    @settings(max_examples=examples, phases=["generate"])
    @given(runs())
    def each(run):
        check(*run)

    each()
