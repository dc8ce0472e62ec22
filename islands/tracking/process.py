"""Starts the process that copies a journal to MLflow.

It runs in one of three modes: "follow" beside a run, "once" for `islands sync`, and "queued" for
a study. Once the run is over it ends by itself: when it is done, or a request fails or times out.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from islands.journal.log import RunLog
from islands.reporting.display import Display
from islands.tracking import address
from islands.tracking.environment import environment

# A scheduler that has sent SIGTERM will not wait long.
HURRIED_SECONDS = 3.0

# It yields to the workers. The niceness is relative: only root may lower an inherited one.
_START = (
    "import os, sys; os.nice(10); sys.path.append(sys.argv[1]); "
    "from islands.tracking.follow import main; main(*sys.argv[2:])"
)


class Tracker:
    """With no `uri` it does nothing."""

    def __init__(
        self, folder: Path | None, uri: str | None, experiment: str | None, mode: str = "follow"
    ) -> None:
        self._folder, self._uri, self._experiment, self._mode = folder, uri, experiment, mode
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self._output = tempfile.TemporaryFile()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._process:  # after an error too, MLflow must learn that the run is over
            self._wait(None if isinstance(error, Exception) else HURRIED_SECONDS)
        self._output.close()

    def start(self) -> None:
        if self._uri and self._folder and not self._process:
            self._process = _spawn(
                self._mode, self._folder, self._uri, self._experiment, self._output
            )

    def release(self) -> None:
        """Tell it that the run is over."""
        self.start()
        if self._process and self._process.stdin:
            # Closing is not enough: a process that the objective has forked may hold the pipe.
            with suppress(BrokenPipeError, ValueError), self._process.stdin as pipe:
                pipe.write(b"over")

    def finish(self, display: Display, kept: Path | None, hurry: bool = False) -> bool:
        """Say how to see the run, or why MLflow does not have it. True if it does."""
        if not self._uri:
            return False
        self._wait(HURRIED_SECONDS if hurry else None)
        status = _status(self._output) or {"error": "its update was cut short"}
        if "error" in status:
            _warn(display, self._uri, status["error"], kept)
        else:
            display.say(address.ui_hint(self._uri, status["page"]))
        return "error" not in status

    def _wait(self, seconds: float | None) -> None:
        self.release()
        assert self._process is not None
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
        finally:
            self._process.kill()
            self._process.wait()


def catch_up(folder: Path, log: RunLog, uri: str | None, experiment: str | None = None) -> bool:
    """Send MLflow what it lacks of a run, and say whether that worked."""
    sessions = log.records["session"]
    uri = address.resolve(uri, address.last_used(sessions, "tracking"))
    experiment = experiment or address.last_used(sessions, "experiment")
    with Tracker(folder, uri, experiment, "once") as tracker:
        return tracker.finish(Display(enabled=True), None)


def sync_later(folder: Path, uri: str, experiment: str | None) -> None:
    """Return at once, and leave a process that brings MLflow up to date with the journal.

    The process inherits the lock on its output, and holds it until it reads the journal. So one
    at most is queued, and it sees every change that was made while the lock was taken.
    """
    import fcntl  # not on Windows, where this module must still load

    with (folder / "tracking.log").open("a+b") as output:
        try:
            fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if error := _status(output).get("error"):  # of the last process, which had no one to tell
            _warn(Display(enabled=False), uri, error, folder)
        output.truncate(0)
        process = _spawn("queued", folder, uri, experiment, output)
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie


def _spawn(
    mode: str, folder: Path, uri: str, experiment: str | None, output: IO[bytes]
) -> subprocess.Popen[bytes]:
    home = Path(__file__).parents[2]
    uri, experiment = address.anchored(uri, Path.cwd()), address.resolve_experiment(experiment)
    return subprocess.Popen(
        # -P keeps the working folder off the path: it may have modules named like ours.
        [sys.executable, "-P", "-c", _START, home, mode, folder.resolve(), experiment],
        # The end of its input, however it comes, says that the run is over.
        stdin=subprocess.PIPE if mode == "follow" else subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.DEVNULL,
        env=environment() | {"MLFLOW_TRACKING_URI": uri},  # a command line is for all to read
        process_group=0,  # Ctrl-C and a hangup are not for it
    )


def _status(output: IO[bytes]) -> dict[str, Any]:
    output.seek(0)
    lines = [line for line in output if line.startswith(b"{")]
    return json.loads(lines[-1]) if lines else {}


def _warn(display: Display, uri: str, error: str, folder: Path | None) -> None:
    shown = address.redacted(uri)
    display.warn(f"MLflow at {shown} is behind: {error}")
    if folder:
        secret = ", with the whole URI in MLFLOW_TRACKING_URI" if shown != uri else ""
        display.warn(f"To catch up{secret}: islands sync {shlex.quote(str(folder))}")
