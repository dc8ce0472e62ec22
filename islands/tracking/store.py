"""Opens an MLflow store safely."""

import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from islands.tracking.address import SQLITE, sqlite_file


def open_store(uri: str) -> MlflowClient:
    file = sqlite_file(uri)
    if file and not file.exists():
        # A store whose creation is cut short, or raced, never opens again: so it appears whole.
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".mlflow-") as scratch:
            draft = Path(scratch, file.name)
            MlflowClient(f"{SQLITE}{draft}").search_experiments()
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
