"""What a comparison concludes from given outcomes."""

import numpy as np
import pytest

from islands.cli.compare.chart import chart
from islands.cli.compare.design import Run
from islands.cli.compare.measures import make_groups
from islands.cli.compare.presentation import tables
from islands.cli.compare.runner import RunOutcome
from islands.cli.compare.trial import Trace
from islands.cli.compare.verdict import conclusion, verdict

SEEDS = np.arange(7)


def group(setups, tie=None, unit=1.0, offset=0.0, start=9.0):
    """Each set-up has its runs' final costs, and the seconds that they take."""
    runs, outcomes = [], []
    for setup, (finals, length) in setups.items():
        for seed, final in enumerate(finals):
            seconds = length * (1 + seed / 100)
            costs = [offset + unit * cost for cost in (start, 8.5, 8.0, final)]
            trace = Trace([seconds * t for t in (0.01, 0.05, 0.2, 1)], [1, 5, 20, 100], costs)
            trace = trace if final < np.inf else Trace([], [], [])
            runs.append(Run(setup, "fit.toml", "fit.toml", seed, {}, tie))
            outcomes.append(RunOutcome(trace, None, 1.0, seconds, 100, []))
    return make_groups(runs, outcomes)[0]


def standings(group):
    return [(row.setup, row.standing) for row in group.rows]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, -7.5), (1, 1e5), (1e-9, 0), (1e9, 0)])
def test_round_off_ties_and_the_quicker_wins(unit, offset):
    setups = {
        "slow": (7.5 + 1e-15 * SEEDS, 14_000),
        "quick": (7.5 + 2e-14 + 1e-15 * SEEDS, 1_000),
        "rough": (7.501 + 1e-5 * SEEDS, 400),
    }
    ranked = group(setups, unit=unit, offset=offset)
    assert standings(ranked) == [("quick", "best"), ("slow", "tie"), ("rough", "worse")]
    sentence = verdict(ranked).sentence
    assert sentence.startswith("quick wins on time: quick and slow tie")
    assert "in 1,030 s, against 14,420 s for slow (p = 0.00058)" in sentence


def test_a_penalty_at_the_start_makes_no_tie_but_the_user_can():
    setups = {"b": (7.501 + 1e-5 * SEEDS, 1), "a": (7.5 + 1e-5 * SEEDS, 10)}
    assert verdict(group(setups, start=1e30)).sentence == (
        "a wins: its median value is 7.50003, ahead of b by 0.001 (p = 0.00058)."
    )
    assert standings(group(setups, tie=0.01)) == [("b", "best"), ("a", "tie")]


def test_equal_medians_do_not_hide_frequent_misses():
    ranked = group({"chancy": ([1.0] * 11 + [5.0] * 9, 1), "sure": ([1.0] * 20, 10)})
    assert standings(ranked) == [("sure", "best"), ("chancy", "worse")]
    assert "which chancy reaches less often" in verdict(ranked).sentence


def test_too_few_seeds_are_named_with_the_number_that_would_do():
    few, enough = (group({"a": ([1.0] * n, 1), "b": ([5.0] * n, 1)}) for n in (3, 4))
    assert standings(few) == [("a", "best"), ("b", "unclear")] and few.rows[1].p == 0.1
    assert "too few seeds" in verdict(few).sentence and "at least 4" in verdict(few).sentence
    assert (verdict(few).winner, verdict(enough).winner) == (None, "a")
    assert conclusion([few, enough], None)[-1] == (
        "Of the 2 tables, a wins 1 and there is no clear winner in 1 (at p < 0.05)."
    )


def test_chance_seldom_makes_a_set_up_worse():
    rng = np.random.default_rng(0)
    alike = (group({name: (rng.random(7), 1) for name in "abcde"}) for _ in range(40))
    assert sum(any(row.standing == "worse" for row in ranked.rows) for ranked in alike) <= 5


def test_with_no_feasible_run_none_is_best():
    ranked = group({"a": ([np.inf] * 4, 1), "b": ([np.inf] * 4, 10)})
    assert standings(ranked) == [("a", "infeasible"), ("b", "infeasible")]
    assert verdict(ranked) == ("No run found a feasible point, so no set-up is best.", None)
    assert "0 of 4" in tables([ranked], None) and "nan" not in tables([ranked], None)
    assert "no feasible point" in chart([ranked]).axes[0].get_title()


def test_scores_of_zero_name_no_best_either():
    runs = [Run(s, "both", name, 0, {}, None) for s in "ab" for name in ("spring", "speed-reducer")]
    groups = make_groups(runs, [RunOutcome(Trace([], [], []), None, 1.0, 1.0, 5, [])] * 4)
    assert standings(groups[0]) == [("a", "infeasible"), ("b", "infeasible")]
    assert conclusion(groups, None) == ["No run found a feasible point, so no set-up is best."]


def test_where_most_runs_are_infeasible_those_that_are_not_count():
    ranked = group({"never": ([np.inf] * 5, 1), "seldom": ([1.0, 2.0] + [np.inf] * 3, 1)})
    assert standings(ranked) == [("seldom", "best"), ("never", "infeasible")]
    assert "feasible in 2 of 5 runs, while never is feasible in 0" in verdict(ranked).sentence


def test_every_curve_is_on_the_chart_and_clear_of_the_others():
    setups = {"exact": (7.5 + 0 * SEEDS, 15_000), "near": (7.5001 + 0 * SEEDS, 400)}
    figure = chart([group(setups | {"far": (7.9 + 0 * SEEDS, 50)})])
    figure.draw_without_rendering()
    (axes,) = figure.axes
    to_box, ends = axes.transData + axes.transAxes.inverted(), []
    for line in axes.lines:
        points = to_box.transform(line.get_xydata()[np.isfinite(line.get_ydata())])
        assert ((points > 0) & (points < 1)).all() and np.ptp(points[:, 0]) > 0.2
        ends.append(points[-1, 1])
    assert len(ends) == 3 and np.diff(ends).min() > 0.1
