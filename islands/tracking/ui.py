"""Serves the MLflow UI on this machine, and opens it on the right view."""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from islands.errors import InputError, RunError
from islands.process.signals import require_posix, stopping_on_signals
from islands.result import load
from islands.tracking import address, pages
from islands.tracking.comparison import read_record
from islands.tracking.environment import disable_telemetry, environment
from islands.tracking.process import catch_up

if TYPE_CHECKING:
    from mlflow.entities import Run

HOST = "127.0.0.1"


def serve(folder: Path | None, tracking: str | None, port: int) -> int:
    """Blocks until it is interrupted. For a tracking server there is only a link to open."""
    subject, earlier = _subject(folder)
    uri = address.resolve(tracking, earlier)
    if (file := address.sqlite_file(uri)) and not file.exists():
        raise InputError(f"there is no MLflow store at {file}: name a run's folder, or --tracking")
    link = address.link(uri, _page(uri, subject), f"http://{HOST}:{port}")
    if address.is_server(uri):
        _show(link)
        return 0
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port}: {error}") from None
    require_posix()
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(
        [*command, "--workers", "1", "--uvicorn-opts", "--log-level warning"],
        env=environment() | settings,
        stdout=sys.stderr,
        start_new_session=True,
    )
    try:
        with stopping_on_signals():
            while server.poll() is None and not _answers(port):
                time.sleep(0.1)
            if server.poll() is None:
                _show(link)
            return 1 if server.wait() else 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _subject(folder: Path | None) -> tuple[tuple[str, str] | None, str | None]:
    """The tag of the folder's run or comparison with its id, and the store that it went to."""
    if folder is None:
        return None, None
    if record := read_record(folder):
        return (pages.COMPARISON, record["id"]), record["tracking"]
    log = load(folder).log
    return (pages.RUN, log.header["id"]), address.last_used(log.records["session"], "tracking")


def _page(uri: str, subject: tuple[str, str] | None) -> str:
    """That of the subject, or of the run or comparison that was started last."""
    disable_telemetry()
    from islands.tracking.store import explain, open_store, tagged

    try:
        client = open_store(uri)
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        wanted = tagged(*subject) if subject else ""
        found = client.search_runs(experiments, wanted, order_by=[f"tags.`{pages.STARTED}` DESC"])
    except Exception as error:
        shown = address.redacted(uri)
        raise RunError(f"cannot open MLflow at {shown}: {explain(uri, error)}") from None
    for run in found:
        _end_if_dead(uri, run)
    for run in found:
        experiment, tags = run.info.experiment_id, run.data.tags
        if pages.RUN in tags:
            return pages.curves(experiment, pages.RUN, tags[pages.RUN])
        if pages.COMPARISON in tags:
            return pages.comparison(experiment, tags.get(pages.PARENT, run.info.run_id))
    if subject:
        remedy = "`islands sync`" if subject[0] == pages.RUN else "`islands compare`"
        raise InputError(f"MLflow does not have this run yet: {remedy} sends it")
    return pages.experiment("0")


def _end_if_dead(uri: str, run: "Run") -> None:
    """A run that was killed with its tracking process has had no one to tell MLflow."""
    folder = run.data.tags.get(pages.FOLDER)
    if run.info.status != "RUNNING" or not folder:
        return
    with suppress(InputError, RunError, OSError):  # it is gone, or on another machine
        result = load(folder)
        same = result.log.header["id"] == run.data.tags[pages.RUN]
        if same and result.reason not in ("running", "open"):
            catch_up(Path(folder), result.log, uri, address.BY_ID + run.info.experiment_id)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _show(link: str) -> None:
    print(link, flush=True)
    if sys.stdout.isatty() and (sys.platform == "darwin" or os.environ.get("DISPLAY")):
        webbrowser.open(link)
