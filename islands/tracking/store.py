"""Opens an MLflow store safely, and finds and makes our runs in it."""

import itertools
import os
import re
import shlex
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import sqlalchemy
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.entities import Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store import db_migrations
from mlflow.store.db.db_types import DATABASE_ENGINES

from islands.errors import RunError
from islands.tracking.address import BY_ID, HIDDEN, redacted, sqlite_file, sqlite_uri
from islands.tracking.timeout import RequestTimer, TimedClient

LONGEST_KEY, LONGEST_VALUE, MOST_RUNS = 250, 6_000, 50_000
GIVE_CREDENTIALS = "a run's folder keeps no credentials: put the whole URI in MLFLOW_TRACKING_URI"


class Store:
    """One experiment of a store."""

    def __init__(self, uri: str, experiment: str, timer: RequestTimer | None = None) -> None:
        self.uri, self.client = uri, open_store(uri, timer)
        self.experiment = _experiment_id(self.client, uri, experiment)

    def runs(self, kind: str, key: str) -> list[Run]:
        return self.client.search_runs([self.experiment], tagged(kind, key), max_results=MOST_RUNS)

    def put(
        self, run: Run | None, name: str, tags: dict[str, str], params: dict[str, Any], start: int
    ) -> Run:
        """Gives `run`, or a new one, what it lacks. A param keeps its first value."""
        run = run or self.client.create_run(self.experiment, start, tags, name)
        texts = {_as_key(key): str(value)[:LONGEST_VALUE] for key, value in params.items()}
        self.client.log_batch(
            run.info.run_id,
            params=[Param(k, text) for k, text in texts.items() if k not in run.data.params],
            tags=[RunTag(k, text) for k, text in tags.items() if run.data.tags.get(k) != text],
        )
        return run


def tagged(kind: str, key: str) -> str:
    """The filter for the runs that stand for one of our runs or comparisons."""
    return f"tags.`{kind}` = '{uuid.UUID(key).hex}'"


def open_store(uri: str, timer: RequestTimer | None = None) -> MlflowClient:
    if HIDDEN in uri and uri == redacted(uri):  # what is left of it may name another database
        raise RunError(GIVE_CREDENTIALS)
    file, timer = sqlite_file(uri), timer or RequestTimer()
    if file and not file.exists():
        # A store whose creation is cut short, or raced, never opens again: so it appears whole.
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".mlflow-") as scratch:
            draft = Path(scratch, file.name)
            MlflowClient(sqlite_uri(draft)).search_experiments()
            with suppress(FileExistsError):
                os.link(draft, file)
    elif re.split("[+:]", uri)[0] in DATABASE_ENGINES:
        timer.call(_check_schema, uri)
    return cast(MlflowClient, TimedClient(MlflowClient(uri), timer))


def _check_schema(uri: str) -> None:
    """MLflow would migrate some older stores unasked, which locks their own version out."""
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    known = [step.revision for step in ScriptDirectory(db_migrations.__path__[0]).walk_revisions()]
    if found in known[1:]:
        upgrade = shlex.join([sys.executable, "-m", "mlflow", "db", "upgrade", redacted(uri)])
        raise RunError(f"an older MLflow made this store. Back it up, and run `{upgrade}`")
    if found and found not in known:
        raise RunError("a newer MLflow made this store: upgrade the mlflow package")


def explain(uri: str, error: BaseException) -> str:
    """Libraries quote a URI in pieces and in any encoding: with a secret, their text stays out."""
    code = getattr(error, "error_code", None)
    if isinstance(error, RunError | ImportError):
        return str(error)
    if uri == redacted(uri):
        advice = f"; {GIVE_CREDENTIALS}" if code in ("UNAUTHENTICATED", "PERMISSION_DENIED") else ""
        return str(error).partition("\n")[0][:300] + advice
    while cause := error.__cause__ or error.__context__:
        error = cause
    kind = code if isinstance(error, MlflowException) else type(error).__name__
    unclear = redacted(uri).endswith(f"//{HIDDEN}")
    return f"{kind}" + ("; percent-encode any / ? # @ in the credentials" if unclear else "")


def _experiment_id(client: MlflowClient, uri: str, name: str) -> str:
    if name.startswith(BY_ID):
        return client.get_experiment(name.removeprefix(BY_ID)).experiment_id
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


def _as_key(name: str) -> str:
    """MLflow refuses other characters, and names that look like paths."""
    return re.sub(r"[^\w.\- ]|\.(?=\.)|^\.", "_", name)[:LONGEST_KEY]
