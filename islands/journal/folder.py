"""A run's folder: who may use it, and whether a problem is the one that it holds."""

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from islands.errors import InputError, brief
from islands.journal.log import Record, RunLog

LOCK_NAME = "run.lock"
LOCK_WAIT_SECONDS = 1  # `is_running` holds the lock for an instant


def new_folder() -> Path:
    """A folder under runs/ that sorts by date and that no other run can have drawn."""
    Path("runs").mkdir(exist_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = Path("runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


@contextmanager
def claim(folder: Path | None) -> Iterator[Path]:
    """Hold `folder`, or a new one, for one run."""
    own = folder is None
    try:
        folder = Path(os.path.expanduser(folder or new_folder())).resolve()  # noqa: PTH111
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK_NAME)
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise InputError(f"{folder} is in use by a run that is still going") from None
    except OSError as error:
        raise InputError(f"run_dir: cannot use {error.filename}: {error.strerror}") from None
    try:
        yield folder
    finally:
        lock.release()
        if own and {file.name for file in folder.iterdir()} <= {LOCK_NAME}:  # it never began
            shutil.rmtree(folder)


def is_running(folder: Path) -> bool:
    try:
        with FileLock(folder / LOCK_NAME, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # someone else's folder, or a read-only copy
        return False


def check_same_problem(log: RunLog, problem: Record, accept_changes: bool, folder: Path) -> None:
    """Refuse to mix the values of one problem with those of another."""
    before = log.header | (log.session if log.records["session"] else {})
    doubtful, fatal = _space_changes(before["space"], problem["space"])
    if before["direction"] != problem["direction"]:
        fatal.append(f"the direction was {before['direction']}, and is now {problem['direction']}")
    old, new = before["objective"], problem["objective"]
    if old["name"] != new["name"]:
        doubtful.append(f"the objective was {old['name']}, and is now {new['name']}")
    elif old["source"] != new["source"]:
        doubtful.append(
            f"the source of the objective {new['name']} has changed, or a number that it holds"
        )
    if not fatal and (accept_changes or not doubtful):
        return
    advice = (
        f"Name another run_dir; initial={str(folder)!r} would start it from this run's points."
        if fatal
        else "If the recorded values still hold, go on with accept_changes=True (on the command "
        "line, --accept-changes). Otherwise name another run_dir."
    )
    raise InputError(f"{folder} holds another problem: {'; '.join(fatal + doubtful)}.\n{advice}")


def _space_changes(before: Record, after: Record) -> tuple[list[str], list[str]]:
    """Changes under which the recorded points keep their meaning, and those that spoil it."""
    old, new = before["parameters"], after["parameters"]
    if list(old) != list(new) or before["named"] != after["named"]:
        return [], [
            f"the space had the parameters {brief(list(old))}, and now has {brief(list(new))}"
        ]
    doubtful: list[str] = []
    fatal: list[str] = []
    for name in old:
        if old[name] != new[name]:
            noun = "values" if "choices" in old[name] else "bounds"
            change = (
                f"the {noun} of {name!r} were {_show(old[name])}, and are now {_show(new[name])}"
            )
            (doubtful if _keeps_points(old[name], new[name]) else fatal).append(change)
    return doubtful, fatal


def _keeps_points(old: dict[str, Any], new: dict[str, Any]) -> bool:
    if "choices" in old and "choices" in new:
        count = len(old["choices"])
        both_constant = count == len(new["choices"]) == 1
        return both_constant or (count > 1 and new["choices"][:count] == old["choices"])
    if old.get("type") != new.get("type"):
        return False
    return new["low"] <= old["low"] and new["high"] >= old["high"]


def _show(parameter: dict[str, Any]) -> str:
    if "choices" in parameter:
        return brief(parameter["choices"])
    return f"({parameter['low']}, {parameter['high']}{', log' if parameter['log'] else ''})"
