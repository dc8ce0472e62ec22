import math
import warnings
from pathlib import Path

import numpy as np
import pytest

import islands
from islands.reporting.plots import PLOTS
from islands.reporting.plots.canvas import text
from tests.reporting.runs import LONG_NAMES, a_front, a_run, designed, thirty_long_names
from tests.support import BOX, bowl, inline, skip_unless_in_ci

RANDOM = np.random.default_rng(0).uniform(-5, 5, (60, 3))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "run",
    [
        lambda: inline(budget=1),
        lambda: inline(lambda x: 0.0, [(0, 1)], budget=30, migration=False),
        lambda: inline(lambda x: {"value": x[0], "constraints": [1]}, [(0, 1)] * 2, budget=30),
        lambda: inline(lambda x: {"value": None, "constraints": [1 + x[0]]}, [(0, 1)], budget=20),
        lambda: inline(lambda x: 1e200 * bowl(x), budget=30),
        lambda: inline(
            lambda x: -math.inf if x[0] < -3 else bowl(x), [(-5, 5)] * 5, budget=60, noisy=True
        ),
        lambda: inline(
            lambda x: {"a": x[0], "b": 0, "constraints": [1]}, objectives=["a", "b"], budget=20
        ),
    ],
)
def test_odd_runs_can_be_drawn(run):
    result = run()
    assert result.report().read_text().count("<img") >= 3
    assert result.plot("optima")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_the_plots_show_the_run_in_the_users_sign():
    result = a_run()
    assert result.plot().axes[0].lines[0].get_ydata()[-1] == result.fun > 0
    titles = {axes.get_xlabel(): axes.get_title() for axes in result.plot("parameters").axes}
    assert titles == {"stages": "best on the high bound", "rate": "", r"\$\kind\$": ""}
    (stages,) = (axes for axes in result.plot("slices").axes if axes.get_xlabel() == "stages")
    x, change = stages.lines[0].get_data()
    drawn = np.isfinite(change)
    assert drawn.sum() > 1 and change[drawn] == pytest.approx(x[drawn] - 8, abs=0.3)
    with pytest.raises(islands.InputError, match=", ".join(PLOTS)):
        result.plot("everything")


@pytest.mark.slow
def test_thirty_long_names_are_all_drawn_and_can_be_told_apart():
    figure = thirty_long_names().plot("parameters")
    assert {axes.get_xlabel().replace("\n", "") for axes in figure.axes} == set(LONG_NAMES)


def test_a_name_that_is_cut_keeps_both_ends():
    assert text("first_" + "long_" * 40 + "last", 20, 1) == "first_lon…_long_last"


def test_chinese_names_are_drawn_with_an_installed_font():
    if not Path("/usr/share/fonts/truetype/wqy").exists():
        skip_unless_in_ci("fonts-wqy-microhei is not installed")
    result = inline(lambda p: p["温度"], {"温度": (0, 1)}, budget=3)
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each box
        result.plot("parameters").savefig("plot.png")


def test_failure_rates_have_counts_and_say_what_was_never_tried():
    points = [[x] for x in (0.1, 0.2, 0.3, 0.4, 7.1, 7.2)]
    result = designed(lambda x: None if x[0] > 0.35 else x[0], [(0, 8)], points)
    (axes,) = result.plot("failures").axes
    assert [t.get_text() for t in axes.texts] == ["1 of 4", *["not tried"] * 6, "2 of 2"]
    assert [bar.get_height() for bar in axes.patches if not bar.get_hatch()] == [0.25, 1]


def test_every_island_stays_in_view_when_a_run_converges_tightly():
    result = inline(
        lambda x: bowl(x) - 7, budget=600, algorithms=["spo", islands.BSO(preset="paper")]
    )
    axes = result.plot().axes[0]
    (low, high), ends = axes.get_ylim(), [line.get_ydata()[-1] for line in axes.lines]
    assert len(ends) == 3 and low < min(ends) <= max(ends) < high


def test_large_infeasible_values_do_not_flatten_the_plot():
    def penalized(x):
        return {"value": 1e9 if x[0] > -1 else x[1], "constraints": [x[0] + 1]}

    axes = designed(penalized, BOX, RANDOM.tolist()).plot("parameters").axes[0]
    assert np.ptp(axes.get_ylim()) < 12


def test_a_noisy_run_is_not_drawn_by_its_lucky_draws():
    rng = np.random.default_rng(0)
    result = designed(
        lambda x: 5 + rng.normal(), [(0, 1)], rng.random((400, 1)).tolist(), noisy=True
    )
    assert result.history.value.min() < 3 < 4.2 < result.plot().axes[0].lines[0].get_ydata()[-1]


def test_a_front_is_drawn_in_the_users_signs():
    result = a_front(2)
    drawn = result.plot("front").axes[0].collections[0].get_offsets()
    np.testing.assert_array_equal(drawn, result.front[["f0", "f1"]])
    assert result.plot().axes[0].lines[0].get_ydata()[-1] == pytest.approx(result.hypervolume)
    with pytest.raises(islands.InputError, match="no front"):
        inline(budget=3).plot("front")
