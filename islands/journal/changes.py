"""Whether the problem that a run is resumed with is the one that its journal holds."""

from pathlib import Path
from typing import Any

import numpy as np

from islands.errors import InputError, brief
from islands.journal.log import Record, RunLog
from islands.problem.levels import ON_A_STEP
from islands.problem.region import Region


class ChangedProblemError(InputError):
    def __init__(self, folder: Path | None, changes: list[str], fatal: bool = False) -> None:
        self.arguments = folder, changes, fatal
        advice = (
            f"Name another run_dir; initial={str(folder)!r} would start it from this run's points."
            if fatal
            else "If the recorded values still hold, go on with accept_changes=True (on the "
            "command line, --accept-changes). Otherwise name another run_dir."
        )
        super().__init__(f"{folder} holds another problem: {'; '.join(changes)}.\n{advice}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments


def check_same_problem(
    log: RunLog, problem: Record, accept_changes: bool, folder: Path | None
) -> None:
    """Refuse to mix the values of one problem with those of another."""
    before = log.header | (log.session if log.records["session"] else {})
    doubtful, fatal = _space_changes(before["space"], problem["space"])
    was, now = (list(p.get("objectives", {}).items()) for p in (before, problem))
    if was != now:
        fatal.append(f"it had {_show_objectives(was)}, and now has {_show_objectives(now)}")
    elif before["direction"] != problem["direction"]:
        fatal.append(f"the direction was {before['direction']}, and is now {problem['direction']}")
    old, new = before["objective"]["name"], problem["objective"]["name"]
    if old != new:
        doubtful.append(f"the objective was {old}, and is now {new}")
    if fatal or (doubtful and not accept_changes):
        raise ChangedProblemError(folder, fatal + doubtful, bool(fatal))


def check_rule(log: RunLog, region: Region, folder: Path) -> None:
    """A recorded point that `require` no longer allows could become the answer."""
    tickets = np.append(log.recorded(), sorted(log.pending)).astype(np.int64)
    if broken := np.count_nonzero(~region.allows(log.table["x"][tickets])):
        raise ChangedProblemError(folder, [f"{broken:,} of its points break require"], fatal=True)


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


def _keeps_points(old: Record, new: Record) -> bool:
    """Whether all recorded coordinates keep their place and their meaning."""
    if old == new or "mixture" in old | new or old.get("type") != new.get("type"):
        return old == new
    if "choices" not in old:
        step = new.get("step")
        offsets = (
            np.array([old["low"] - new["low"], old.get("step", step / 2)]) / step if step else 0.0
        )
        on_steps = np.abs(offsets - np.rint(offsets)).max() < ON_A_STEP
        return new["low"] <= old["low"] and new["high"] >= old["high"] and bool(on_steps)
    before, after = old["choices"], new["choices"]
    if isinstance(before, dict) and isinstance(after, dict):
        same_names = [(k, *own) for k, own in before.items()] == [
            (k, *own) for k, own in after.items()
        ]
        return same_names and all(
            _keeps_points(p, after[k][n]) for k in before for n, p in before[k].items()
        )
    if isinstance(before, dict) or isinstance(after, dict):
        return False
    return len(before) == len(after) == 1 or (len(before) > 1 and after[: len(before)] == before)


def _show_objectives(directions: list[tuple[str, str]]) -> str:
    return f"the objectives {dict(directions)}" if directions else "one objective"


def _show(parameter: Record) -> str:
    if "low" not in parameter:
        plain = parameter.keys() == {"choices"}
        return brief(parameter["choices"] if plain else parameter)
    scale = (
        ", log"
        if parameter["log"]
        else f", step {parameter['step']}"
        if "step" in parameter
        else ""
    )
    return f"({parameter['low']}, {parameter['high']}{scale})"
