"""The examples' own problems, in this process: Ray and MLflow have their tests elsewhere."""

import functools
import runpy
import shutil
from itertools import product
from pathlib import Path

import pytest

import islands
from islands.cli.experiment import Experiment

EXAMPLES = Path(__file__).parents[1] / "examples"
INLINE = {"backend": "inline", "run_dir": False, "tracking": False, "progress": False, "seed": 0}


@pytest.fixture
def run_script(monkeypatch):
    monkeypatch.setattr(islands, "minimize", functools.partial(islands.minimize, **INLINE))
    return lambda name: runpy.run_path(str(EXAMPLES / name))


def test_the_ode_calibration_finds_the_known_fit(run_script):
    script = run_script("calibrate_ode.py")
    known = dict(
        zip(script["rates"], [5.926e-5, 2.963e-5, 2.047e-5, 2.745e-4, 3.998e-5], strict=True)
    )
    result = script["result"]
    assert result.fun == pytest.approx(19.872, abs=0.002)
    assert result.x == pytest.approx(known, rel=0.01)
    assert set(result.uncertainty["status"]) == {"ok"}


def test_the_beam_is_feasible(run_script):
    result = run_script("design_beam.py")["result"]
    assert result.success
    assert result.x["material"] == "aluminium"


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
def test_the_filter_meets_its_limit():
    result = (
        Experiment.read(EXAMPLES / "filter/filter.toml")
        .with_overrides(None, INLINE | {"budget": 200})
        .run()
    )
    assert (result.history["status"] == "ok").all()
    assert result.success
    assert result.fun < -10


@pytest.mark.slow
def test_the_controllers_front_spans_its_limits(run_script):
    front = run_script("tune_controller.py")["front"]
    assert len(front) > 20 and front["sensitivity"].min() < 1.2 < 2.2 < front["sensitivity"].max()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
def test_the_filters_front_has_the_design_that_meets_the_limit():
    experiment = Experiment.read(EXAMPLES / "filter/front.toml")
    front = experiment.with_overrides(None, INLINE | {"budget": 200}).run().front
    assert front.query("lowest >= -1")["leak"].min() < -10 and front["leak"].min() < -80


def test_all_the_optima_are_found_and_drawn(run_script):
    script = run_script("all_optima.py")
    assert len(script["equal"].optima) == 4
    assert len(script["near"].optima) == 21  # the whole numbers with i^2 + j^2 <= 5
    assert Path("optima.png").stat().st_size > 10_000


@pytest.mark.slow
def test_the_catalogue_beam_is_near_the_lightest_of_all():
    beam = Experiment.read(EXAMPLES / "catalogue/beam.toml")
    model = runpy.run_path(str(EXAMPLES / "catalogue/beam.py"))
    sizes = range(100, 401, 10), range(50, 201, 10), [4, 5, 6, 8, 10, 12, 15], [3, 4, 5, 6, 8]
    names = ("shape", "depth", "width", "flange", "web")
    designs = [dict(zip(names, row, strict=True)) for row in product(["welded"], *sizes)]
    outcomes = [model["mass"](p) for p in designs if max(model["stable"](p)) <= 0]
    lightest = min(o["value"] for o in outcomes if max(o["constraints"].values()) <= 0)
    results = [beam.with_overrides(None, INLINE | {"seed": seed}).run() for seed in range(3)]
    assert all(result.success and max(model["stable"](result.x)) <= 0 for result in results)
    assert lightest <= sorted(result.fun for result in results)[1] <= 1.03 * lightest
