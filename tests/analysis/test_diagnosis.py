import numpy as np
import pytest
from scipy.optimize import rosen

from islands import BSO, Choice, Int
from islands.analysis.diagnosis import RunAnalysis
from islands.reporting.answers import answers
from tests.reporting.runs import designed
from tests.support import BOX, bowl, inline

RANDOM = np.random.default_rng(0).uniform(-5, 5, (150, 3))


def approaching(distances, offset=0.0):
    """Random points, and then points at these distances from the optimum."""
    directions = RANDOM[20 : 20 + len(distances)]
    late = 1 + directions / np.linalg.norm(directions, axis=1, keepdims=True) * np.c_[distances]
    return designed(lambda x: offset + bowl(x), BOX, [*RANDOM[:20].tolist(), *late.tolist()])


@pytest.mark.parametrize("offset", [0, -30, 1e6])
@pytest.mark.parametrize(
    ("distances", "verdict"),
    [
        (np.geomspace(1, 0.05, 60), "Yes"),
        (np.geomspace(1e-5, 7e-8, 60), "No"),  # from 7e-14 to 5e-15 in the last fifth
        (np.linspace(0.5, 2, 60), "Perhaps"),  # stalled, and never converged
    ],
)
def test_the_advice_ignores_round_off_and_a_constant(distances, verdict, offset):
    assert RunAnalysis(approaching(distances, offset)).advice.verdict == verdict


def test_rosenbrocks_valley_is_not_taken_for_the_end():
    result = inline(rosen, [(-5, 5)] * 6, budget=300, algorithms=[BSO(preset="paper")])
    assert result.fun > 1 and RunAnalysis(result).advice.helps


def test_an_exhausted_space_and_a_hopeless_constraint_need_no_more():
    assert not RunAnalysis(inline(lambda p: p["n"], {"n": Int(0, 3)}, budget=9)).advice.helps
    hopeless = designed(lambda x: {"value": 0, "constraints": [1]}, BOX, RANDOM[:20].tolist())
    assert "violation hardly fell" in str(RunAnalysis(hopeless).advice)


def test_the_digits_are_those_that_have_settled():
    run = RunAnalysis(approaching(np.geomspace(1e-2, 1e-4, 60), offset=3))
    assert "settled to 7 digits" in answers(run)["best"][1]
    assert all(5e-5 < error < 5e-4 for error in run.wander.values())


def test_only_a_parameter_that_presses_against_a_bound_is_said_to():
    def cost(p):
        return 1 + p["presses"] + p["switch"] + (p["inside"] - 0.5) ** 2

    space = {"presses": (0, 1), "idle": (0, 1), "inside": (0, 1), "switch": Int(0, 1)}
    points = [
        dict(zip(space, [*x, int(x[0] * 99) % 2], strict=True)) for x in RANDOM[:60] / 10 + 0.5
    ]
    best = {"presses": 0, "idle": 1, "inside": 0.5, "switch": 0}
    assert RunAnalysis(designed(cost, space, [best, *points])).on_bounds == {"presses": "low"}


def test_constraints_are_broken_active_or_slack():
    def limited(x):
        return {"value": 0, "constraints": {"a": x[1] - 9, "b": x[0] - 1, "c": 2 - x[0] / 9}}

    run = RunAnalysis(designed(limited, BOX, [[1, 0, 0], *RANDOM[:39].tolist()]))
    states = [(own.name, own.state, own.met) for own in run.constraints]
    met = (1 + (RANDOM[:39, 0] <= 1).sum()) / 40
    assert states == [("c", "broken", 0), ("b", "active", met), ("a", "slack", 1)]


def test_failures_are_placed_unless_they_are_scattered():
    def fragile(p):
        if p["kind"] == "b" and p["x"] > 0:
            raise ValueError("diverged")
        return None if int(p["y"] * 1e6) % 5 == 0 else 1.0

    points = [{"x": x, "y": y, "kind": "ab"[int(z > 0)]} for x, y, z in RANDOM]
    run = RunAnalysis(
        designed(fragile, {"x": (-5, 5), "y": (-5, 5), "kind": Choice(["a", "b"])}, points)
    )
    groups = {group.message: group for group in run.failures}
    region = run.region(diverged := groups.pop("ValueError: diverged"))
    assert region.failed == region.tried == diverged.count
    assert "kind = b" in str(region) and "x >= 0." in str(region)
    assert [run.region(group) for group in groups.values()] == [None]
