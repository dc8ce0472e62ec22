"""The report as a browser shows it."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.reporting.runs import HOSTILE, LONG_NAMES, a_front, a_run, thirty_long_names
from tests.support import inline, require

pytestmark = pytest.mark.slow

BROKEN_CELLS = """() => [...document.querySelectorAll("td:not(.words)")].filter(cell => {
    const range = document.createRange();
    range.setStart(cell, 0);
    range.setEnd(cell, cell.childNodes.length - cell.querySelectorAll("small").length);
    return range.getBoundingClientRect().height > 30 || cell.scrollWidth > cell.clientWidth + 1;
}).map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def show():
    """Opens a run's report, and checks that it fits a wide window and one of 400 pixels."""
    require("chromium")
    with sync_playwright() as playwright:
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=closed)

        def opened(result):
            page = browser.new_page()
            page.goto(result.report("report.html").resolve().as_uri())
            assert page.locator("script, img:not([src^='data:'])").count() == 0
            for width in (1200, 400):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert page.evaluate(BROKEN_CELLS) == []
                zooms = page.eval_on_selector_all(
                    "img", "all => all.map(i => i.width / i.naturalWidth)"
                )
                assert 0.7 < min(zooms) <= max(zooms) < 1.5
            return page

        yield opened


def answer(page, question):
    return page.locator(".answers dt", has_text=question).locator("+ dd")


def test_a_constrained_run(show):
    def plate(p):
        constraints = {"sag": 1 - p["depth"], "heat": p["width"] - 2.9}
        return {"value": p["depth"] + (p["width"] - 1) ** 2, "constraints": constraints}

    result = inline(plate, {"depth": (0, 3), "width": (0, 3)}, budget=100)
    page, feasible = show(result), result.history.feasible.sum()
    expect(answer(page, "constraints")).to_contain_text("Active at the best point: sag.")
    expect(answer(page, "constraints")).to_contain_text(
        f"{feasible} of 100 evaluations were feasible"
    )
    expect(page.get_by_role("row").filter(has_text="heat")).to_contain_text("slack")
    assert "<" not in page.locator(".answers").inner_text() and page.locator(".whole").count()
    headings = page.locator("h2").all_inner_texts()
    assert headings[0].startswith("What is the best point") and headings[-1] == "How the run went"


def test_failures_bounds_and_names_that_are_code(show):
    page = show(a_run())
    assert page.title() == "design: islands report"
    expect(page.get_by_role("cell", name=HOSTILE, exact=True).first).to_be_visible()
    expect(page.get_by_text("on its high bound")).to_be_visible()
    expect(answer(page, "failed")).to_contain_text("Where rate >= 0.")


def test_thirty_long_names(show):
    page = show(thirty_long_names())
    assert set(LONG_NAMES) <= set(page.locator("figcaption").all_inner_texts())
    expect(answer(page, "parameters matter")).to_contain_text("温度 (")


@pytest.mark.parametrize("count", [2, 6])
def test_a_front(show, count):
    result = a_front(count)
    page = show(result)
    expect(answer(page, "front")).to_contain_text(f"It has {len(result.front)} points")
    expect(answer(page, "front")).to_contain_text("x0 falls with f0")
    expect(page.get_by_alt_text("The front's hypervolume")).to_be_visible()
    expect(page.get_by_alt_text(" against ")).to_have_count(1 if count == 2 else 3)


def test_a_fit(show):
    times = np.linspace(0, 1, 40)
    data = 2 * np.exp(-3 * times) + np.random.default_rng(0).normal(0, 0.02, 40)

    def decay(p):
        return {"residuals": p["size"] * np.exp(-p["rate"] * times) - data}

    result = inline(decay, {"size": (0, 5), "rate": (0, 9)}, budget=60)
    page = show(result)
    interval = page.locator("table", has_text="95% from").get_by_role("row").filter(has_text="rate")
    expect(interval).to_contain_text(f"{result.uncertainty['high']['rate']:.6g}")
    expect(page.get_by_alt_text("95% intervals")).to_be_visible()
