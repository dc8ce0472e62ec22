"""Opens an MLflow store safely."""

import itertools
import os
import re
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Param, Run
from mlflow.exceptions import MlflowException

from islands.errors import InputError, RunError
from islands.tracking.address import sqlite_file, sqlite_uri, without_password

LONGEST_KEY, LONGEST_VALUE = 250, 6_000


def open_store(uri: str) -> MlflowClient:
    file = sqlite_file(uri)
    if file and not file.exists():
        # A store whose creation is cut short, or raced, never opens again: so it appears whole.
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".mlflow-") as scratch:
            draft = Path(scratch, file.name)
            MlflowClient(sqlite_uri(draft)).search_experiments()
            with suppress(FileExistsError):
                os.link(draft, file)
    return MlflowClient(uri)


def experiment_id(client: MlflowClient, uri: str, name: str) -> str:
    file = sqlite_file(uri)
    artifacts = (file.parent / "mlruns" / "islands").as_uri() if file else None
    # The name of a deleted experiment cannot be used again.
    for attempt in itertools.count(1):
        candidate = name if attempt == 1 else f"{name}-{attempt}"
        experiment = client.get_experiment_by_name(candidate)
        if experiment is None:
            try:
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return client.create_experiment(candidate, artifacts, kind)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
                experiment = client.get_experiment_by_name(candidate)
        if experiment and experiment.lifecycle_stage == "active":
            break
    assert experiment is not None
    return experiment.experiment_id


def runs_of(client: MlflowClient, experiments: list[str], run: str | None) -> list[Run]:
    """The MLflow runs that stand for one of our runs, or for any; the latest first."""
    condition = f"= '{uuid.UUID(run).hex}'" if run else "LIKE '%'"
    return client.search_runs(experiments, f"tags.`islands.run` {condition}")


def latest(uri: str, run: str | None) -> tuple[str, str | None]:
    """The experiment of our latest run; or that of a given run, and its parent run."""
    try:
        client = MlflowClient(uri)
        found = runs_of(client, [e.experiment_id for e in client.search_experiments()], run)
    except MlflowException as error:
        raise RunError(f"cannot open MLflow: {without_password(uri)}: {error.error_code}") from None
    parents = [entry.info for entry in found if not entry.data.tags["islands.island"]]
    if run and not parents:
        raise InputError("MLflow does not have this run yet: `islands sync` sends it")
    return (parents[0].experiment_id, run and parents[0].run_id) if parents else ("0", None)


def as_key(name: str) -> str:
    """MLflow refuses other characters, and names that look like paths."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)|^\.", "_", name)[:LONGEST_KEY]


def as_params(values: dict[str, Any]) -> list[Param]:
    texts = {as_key(key): str(value)[:LONGEST_VALUE] for key, value in values.items()}
    return [Param(key, text) for key, text in texts.items()]
