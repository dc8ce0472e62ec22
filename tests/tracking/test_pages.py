"""The pages that we link to, and a comparison's runs."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from mlflow.entities import ViewType
from playwright.sync_api import expect, sync_playwright

from tests.support import ISLANDS, free_port, require, simulated
from tests.tracking.stores import curve, runs_in

HOSTILE = "<b>*x*</b> | [y](z) _a_"


@pytest.fixture
def comparison():
    Path("fits").mkdir()
    Path("fits/fit.toml").write_text('objective = "tests.support:bowl"\nspace = [[-5, 5], [-5, 5]]')
    Path("study.toml").write_text(
        "problems = ['./fits/fit.toml']\nseeds = 4\nparallel = 1\nsettings.workers = 32\n"
        f"[setups]\nshort.budget = 2\n'{HOSTILE}'.budget = 100"
    )
    return "study.toml"


def test_a_comparison_has_plain_names_and_no_twin(store, comparison, command):
    def compare(*changes):
        _, output, told = command("compare", comparison, "--json", *changes)
        client, runs = runs_in()
        by_name = {run.info.run_name: run for run in runs}
        assert len(runs) == 3 and set(by_name) == {"study", "short", HOSTILE}
        return json.loads(output), told.splitlines()[-1], client, by_name

    tables, sentence, client, runs = compare()
    for rank, row in enumerate(tables["./fits/fit.toml"], 1):
        metrics = runs[row["setup"]].data.metrics
        assert (metrics["rank"], metrics["median"]) == (rank, row["median"])
        assert curve(client, runs[row["setup"]], "value_by_millisecond")[-1][1] == row["median"]
    assert sentence.partition(" wins: ")[2] in runs["study"].data.tags["mlflow.note.content"]

    compare()
    assert len(client.search_runs([runs["study"].info.experiment_id], "", ViewType.ALL)) == 3
    more = "--set=problems=['./fits/fit.toml', {name = './fits/fit.toml', group = '../b.toml'}]"
    changed = compare(more)[3]
    assert changed["study"].info.run_id == runs["study"].info.run_id
    assert {"fits-fit/median", "b/median"} < set(changed["short"].data.metrics)


@contextmanager
def served(*arguments):
    """The link that `islands ui` prints."""
    command = [*ISLANDS, "ui", *arguments, "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield ui.stdout.readline().strip()
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 130


@pytest.mark.slow
def test_the_links_open_on_the_islands_curves_and_on_the_verdict(store, comparison, command):
    require("chromium")
    simulated(budget=200, workers=32, tracking=store, progress=True, run_dir="run")
    curves = command("sync", "run")[2].split()[-1].partition("#")[2]
    sentence = command("compare", comparison)[1].splitlines()[-1]
    with served() as link, sync_playwright() as playwright:
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=closed)
        page = browser.new_page()
        expect.set_options(timeout=90_000)
        page.goto(link)
        shown = page.frame_locator("iframe")
        expect(shown.get_by_text(sentence, exact=True)).to_be_visible()
        expect(shown.get_by_role("cell", name=HOSTILE, exact=True)).to_be_visible()
        assert shown.get_by_role("img").evaluate("image => image.naturalWidth")

        page.goto(f"{link.partition('#')[0]}#{curves}")
        for island in ("bso", "spo", "milsca"):
            expect(page.get_by_text(f"{island} (best_value)")).to_be_attached()
        expect(
            page.locator(".js-plotly-plot").first.locator("path.js-line").nth(3)
        ).to_be_attached()
