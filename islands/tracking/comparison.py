"""A comparison in MLflow: one parent run, with a child for each set-up."""

import hashlib
import json
import math
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from islands.tracking import address, pages
from islands.tracking.environment import disable_telemetry

EXPERIMENT = "islands comparisons"
RECORD = "mlflow.json"  # in a comparison's folder: its id, and where it went
CONTENT = "islands.content"  # the digest of a child that is complete


@dataclass(frozen=True)
class Child:
    name: str
    params: dict[str, Any]
    metrics: dict[str, dict[int, float]]  # by step


@dataclass(frozen=True)
class Comparison:
    name: str
    conclusion: str
    children: list[Child]
    files: list[Path]


def read_record(folder: Path) -> dict[str, str]:
    """Empty unless the folder's comparison has been tracked."""
    return json.loads((folder / RECORD).read_text()) if (folder / RECORD).exists() else {}


def log_comparison(uri: str | None, folder: Path, comparison: Comparison) -> str:
    """Says how to see it, or why it is not there: the results are in their folder either way."""
    uri, key = address.resolve(uri), read_record(folder).get("id") or uuid.uuid4().hex
    draft = folder / f"{RECORD}.new"
    draft.write_text(json.dumps({"id": key, "tracking": address.redacted(uri)}))
    draft.replace(folder / RECORD)
    disable_telemetry()
    from islands.tracking.store import explain

    try:
        return address.ui_hint(uri, _log(uri, key, comparison))
    except Exception as error:
        return f"MLflow does not have the comparison: {explain(uri, error)}"


def _log(uri: str, key: str, comparison: Comparison) -> str:
    """A logged value cannot be changed, so a child whose figures have changed is replaced."""
    from mlflow.entities import Metric

    from islands.tracking.store import Store

    store = Store(uri, address.resolve_experiment(None, EXPERIMENT))
    client, now = store.client, round(1000 * time.time())
    found = store.runs(pages.COMPARISON, key)
    tags = {pages.COMPARISON: key, pages.SETUP: "", pages.STARTED: pages.date(now / 1000)}
    earlier = next((run for run in found if not run.data.tags[pages.SETUP]), None)
    parent = store.put(earlier, comparison.name, tags, {}, now).info.run_id
    missing = {
        hashlib.sha256(repr((parent, *entry)).encode()).hexdigest(): entry
        for entry in enumerate(comparison.children)
    }
    for run in found:
        if run is not earlier and not missing.pop(run.data.tags.get(CONTENT, ""), None):
            client.delete_run(run.info.run_id)
    for content, (number, child) in missing.items():
        tags = {pages.COMPARISON: key, pages.SETUP: child.name} | pages.child_of(parent, number)
        run_id = store.put(None, child.name, tags, child.params, now).info.run_id
        metrics = [
            Metric(name, value, now, step)
            for name, curve in child.metrics.items()
            for step, value in curve.items()
            if math.isfinite(value)
        ]
        client.log_batch(run_id, metrics)
        client.set_terminated(run_id)
        client.set_tag(run_id, CONTENT, content)
    for file in comparison.files:
        client.log_artifact(parent, str(file))
    page = pages.comparison(store.experiment, parent)
    charts = pages.curves(store.experiment, pages.COMPARISON, key)
    links = f"[The tables and bands]({page}), [the set-ups' metrics]({charts})"
    client.set_tag(parent, pages.NOTE, f"{pages.as_text(comparison.conclusion)}\n\n{links}")
    client.set_terminated(parent)
    return page
