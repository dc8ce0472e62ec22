"""One run in MLflow: a parent, and a child for each island.

Each update goes on from what MLflow holds, so it is safe to repeat, in any process.
"""

import itertools
import math
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from pydantic_core import to_json

from islands.analysis.formatting import dotted
from islands.journal.log import Record, RunLog
from islands.result import Result
from islands.tracking import pages
from islands.tracking.curves import Curves
from islands.tracking.store import Store
from islands.tracking.timeout import RequestTimer

STATUSES = {"signal": "KILLED", "killed": "KILLED", "error": "FAILED", "hopeless": "FAILED"}
STATUSES |= {"running": "RUNNING", "open": "RUNNING"}
MOST_LISTED_PARAMETERS = 50
ARTIFACTS = ("result.json", "report.html")
CHECKING = " It has {:,} evaluations. The curves go on once its objective is found unchanged."


class MlflowSync:
    def __init__(self, uri: str, experiment: str, timer: RequestTimer) -> None:
        self._store, self._timer = Store(uri, experiment, timer), timer
        self._client = self._store.client
        self._note = ""  # the last that was written

    def update(self, result: Result) -> Run:
        """Gives the parent run."""
        log, sessions = result.log, result.log.records["session"]
        # A resume that is refused takes its records back, but MLflow cannot take back a value.
        checking = result.reason == "running" and log.needs_check
        certain = log.session["evaluations"] if checking else result.nfev
        sessions = sessions[:-1] if checking else sessions
        curves = Curves(result, sessions[-1]["settings"]["noisy"], certain)
        parent, *children = self._runs(result, sessions, curves.measure)
        for island, child in enumerate(children):
            self._send(log, child, curves, island)
        self._send(log, parent, curves, None)
        self._describe(result, parent, checking)
        # The parent comes last, so that its status stands for all.
        status, end = STATUSES.get(result.reason, "FINISHED"), _milliseconds(log, log.elapsed)
        for run in (*children, parent):
            # An end cannot be unset, so that of a resumed run moves on, and its duration is true.
            if run.info.status != status or run.info.end_time not in (None, end):
                self._client.set_terminated(run.info.run_id, status, end)
        return parent

    def finish(self, result: Result, always_report: bool) -> str:
        """Send all that there is, and give the page that shows it."""
        self._note = ""
        parent = self.update(result).info.run_id
        if result.reason != "running":  # else they would be out of date at once
            with tempfile.TemporaryDirectory() as scratch:
                summary = Path(scratch, "result.json")
                summary.write_bytes(to_json(result.summary(), indent=2, inf_nan_mode="null"))
                self._client.log_artifact(parent, str(summary))
            # After a signal or a kill nobody waits for the report.
            if result.nfev and (always_report or result.reason not in ("signal", "killed")):
                self._client.log_artifact(parent, str(result.report()))
        return self._page(result.log)

    def _send(self, log: RunLog, run: Run, curves: Curves, island: int | None) -> None:
        sent = {metric.key: metric.step for metric in run.to_proto().data.metrics}
        points = curves.of_run(sent) if island is None else curves.of_island(island, sent)
        metrics = [
            Metric(name, value, _milliseconds(log, curves.seconds(step)), step)
            for name, step, value in points
        ]
        self._client.log_batch(run.info.run_id, metrics)

    def _page(self, log: RunLog) -> str:
        return pages.curves(self._store.experiment, pages.RUN, log.header["id"])

    def _describe(self, result: Result, parent: Run, checking: bool) -> None:
        """When the state changes, the artifacts of the one before go."""
        note = pages.as_text(result.message) + CHECKING.format(result.nfev) * checking
        note += f"\n\n[The islands' curves]({self._page(result.log)})"
        if note == self._note and parent.info.status == STATUSES.get(result.reason, "FINISHED"):
            return
        with suppress(Exception):  # a server may allow its users to write, but not to delete
            artifacts = get_artifact_repository(parent.info.artifact_uri, self._store.uri)
            for name in ARTIFACTS:
                self._timer.call(artifacts.delete_artifacts, name)
        self._client.set_tag(parent.info.run_id, pages.NOTE, note)
        self._note = note

    def _runs(self, result: Result, sessions: list[Record], measure: str) -> list[Run]:
        """The parent, and then the islands. They are made anew if their curves no longer hold."""
        log, key = result.log, result.log.header["id"]
        found = {run.data.tags[pages.ISLAND]: run for run in self._store.runs(pages.RUN, key)}
        if "" in found and _is_outdated(found[""], result, measure):
            for island in sorted(found, reverse=True):
                self._client.delete_run(found.pop(island).info.run_id)
        params, start = _run_params(log, sessions), _milliseconds(log, 0)
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(log.header["created"]))
        tags = {pages.RUN: key, pages.ISLAND: "", pages.MEASURE: measure, pages.COLOUR: "#555555"}
        tags |= {pages.FOLDER: str(result.run_dir), pages.STARTED: pages.date(sessions[-1]["date"])}
        title = f"{params['objective']} {stamp}"
        runs = [parent := self._store.put(found.get(""), title, tags, params, start)]
        for number, island in enumerate(sessions[-1]["islands"]):
            name, settings = island["name"], _flat(island["settings"])
            tags = {pages.RUN: key, pages.ISLAND: name} | pages.child_of(parent.info.run_id, number)
            params = {"algorithm": island["algorithm"], **settings}
            runs.append(self._store.put(found.get(name), name, tags, params, start))
        return runs


def _is_outdated(parent: Run, result: Result, measure: str) -> bool:
    """As after a resume with `noisy`, or when a new constraint puts the best point in doubt."""
    if (parent.data.tags.get(pages.MEASURE) or measure) != measure:
        return True
    log, shown = result.log, parent.data.metrics.get("best_value")
    if shown is None or log.noisy or log.needs_check:
        return False
    return log.sign * shown < (log.sign * result.fun if result.success else math.inf)


def _milliseconds(log: RunLog, seconds: float) -> int:
    return round(1000 * (log.header["created"] + seconds))


def _run_params(log: RunLog, sessions: list[Record]) -> dict[str, Any]:
    first = sessions[0]
    space = list(first["space"]["parameters"].items())[:MOST_LISTED_PARAMETERS]
    directions = {"objectives": log.header["objectives"]} if log.objectives else {}
    params = {
        "objective": first["objective"]["name"],
        **dotted(directions or {"direction": log.header["direction"]}),
        "dimension": log.space.dimension,
        "algorithms": ", ".join(island["name"] for island in first["islands"]),
        **_flat(first["settings"]),
        **{f"space.{name}": to_json(entry).decode() for name, entry in space},
    }
    # A param cannot be changed, so what a resume changes gets a name of its own.
    for count, (old, new) in enumerate(itertools.pairwise(sessions), 1):
        before, after = _flat(old["settings"]), _flat(new["settings"])
        params |= {f"resume{count}.{k}": v for k, v in after.items() if before.get(k) != v}
    return params


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in dotted(settings).items() if value is not None}
