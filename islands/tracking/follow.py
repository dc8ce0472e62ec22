"""The tracking process. Its standard output gets one line of JSON: the run's page, or an error."""

import fcntl
import json
import os
import select
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from filelock import FileLock

from islands.journal.file import Journal
from islands.result import Result
from islands.tracking.address import sqlite_file
from islands.tracking.store import explain
from islands.tracking.sync import MlflowSync
from islands.tracking.timeout import RequestTimer

SYNC_SECONDS = 3.0
RETRY_SECONDS = 15.0
DYING_SECONDS = 1.0  # after a kill, for the other processes of the run to stop writing
LOCK_WAIT_SECONDS = 600
# How long one request may take once the run is over, in each mode. See process.py for the modes.
TIMEOUT_SECONDS = {"follow": 5.0, "once": 30.0, "queued": 30.0}


def main(mode: str, run_dir: str, experiment: str) -> NoReturn:
    """Follows the journal until standard input can be read, and then sends the result."""
    folder, uri, timer = Path(run_dir), os.environ["MLFLOW_TRACKING_URI"], RequestTimer()
    sys.stdout = sys.stderr  # MLflow prints links of its own
    if not sqlite_file(uri):  # SQLite gives up on a lock by itself, and is otherwise just busy
        threading.Thread(target=_time_out, args=(timer, TIMEOUT_SECONDS[mode])).start()
    if mode == "queued":
        time.sleep(SYNC_SECONDS)  # lets changes gather
    journal, sync, sent, pause, released = None, None, 0, 0.0, False
    while True:
        over = _is_over(pause)
        # The run's own process has said so, and holds the folder's lock only to wait for us.
        released = over and bool(released or os.read(0, 1))
        if over and not released and mode == "follow":
            time.sleep(DYING_SECONDS)
        try:
            with FileLock(folder / "tracking.lock", timeout=LOCK_WAIT_SECONDS):
                if mode == "queued":  # a change from now on needs another process
                    fcntl.flock(1, fcntl.LOCK_UN)
                sync = sync or MlflowSync(uri, experiment, timer)
                # A resume that is refused cuts the journal back.
                if not journal or (over and journal.log.needs_check):
                    journal = Journal.open(folder)
                journal.catch_up()
                if over:
                    result = Result(journal.log, None if released else folder)
                    result.run_dir = folder
                    _exit({"page": sync.finish(result, always_report=mode != "follow")})
                if journal.length != sent:
                    sync.update(Result(journal.log, folder))
                    sent = journal.length
            pause = SYNC_SECONDS
        except Exception as error:
            if _is_over():
                _exit({"error": explain(uri, error)})
            pause = RETRY_SECONDS


def _is_over(wait: float = 0.0) -> bool:
    return bool(select.select([sys.stdin], [], [], wait)[0])


def _time_out(timer: RequestTimer, seconds: float) -> None:
    timer.wait_for_timeout(seconds, _is_over)
    _exit({"error": "it did not answer in time"})


def _exit(status: dict[str, str]) -> NoReturn:
    os.write(1, json.dumps(status).encode() + b"\n")
    os._exit(0)  # the user is waiting, and unloading MLflow takes half a second
