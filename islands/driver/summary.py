"""What the user is told as a run ends."""

import math
import shlex
from collections import Counter
from pathlib import Path

from islands.analysis.formatting import front_text, number, plus_minus, point, value_text
from islands.errors import ObjectiveError, brief
from islands.journal.log import RunLog
from islands.problem.outcomes import Status
from islands.reporting.display import Display
from islands.result import Result


def print_summary(result: Result, display: Display) -> None:
    stopped = result.reason == "signal"
    say = display.warn if stopped else display.say
    say(result.message)
    if result.success and result.hypervolume is not None:
        say(f"{front_text(len(result.log.front()), result.hypervolume)}.")
        say(f"A balanced point has {value_text(result.fun)} at {point(result.x)}")
    elif result.success:
        say(f"Best value {number(result.fun)}{plus_minus(result.stderr)} at {point(result.x)}")
    if result.x is not None and (failures := _failures(result.log)):
        failed = result.nfev - result.log.successes
        display.say(
            f"{failed:,} evaluations failed, with errors such as {brief(_commonest(failures))}"
        )
    if dropped := sorted(result.log.dropped):
        display.warn(f"The objective's {brief(dropped)} were not kept: only numbers and texts are.")
    if omitted := _constraints_omitted(result.log):
        display.warn(
            f"{omitted:,} evaluations gave a value but not all the constraints that others gave, "
            "so they do not count as feasible."
        )
    if unused := _unused_residuals(result.log):
        display.warn(
            f"{len(unused):,} evaluations count by their value alone, without their residuals: "
            f"{unused[0]}."
        )
    if result.run_dir:
        say(
            how_to_resume(result.log, result.run_dir)
            if stopped
            else f"Run folder: {result.run_dir}"
        )


def how_to_resume(log: RunLog, folder: Path) -> str:
    if log.session["origin"]:
        return f"To go on: islands resume {shlex.quote(str(folder))}"
    return f"To go on, make the same call with run_dir={str(folder)!r}"


def raise_if_it_never_worked(result: Result) -> None:
    log, failures = result.log, _failures(result.log)
    if log.successes or result.reason == "signal" or not (failures or result.reason == "hopeless"):
        return
    cause = " it returned NaN, None or infinity"
    if failures:
        error = _commonest(failures)
        detail = next(d for d in reversed(log.details.values()) if d.get("error") == error)
        trace = detail.get("traceback", "")
        cause = "\n\n" + (trace if error in trace else f"{error}\n{trace}").rstrip()
    failure = ObjectiveError(f"the objective failed in all {log.evaluations:,} evaluations:{cause}")
    failure.result = result
    raise failure


def _constraints_omitted(log: RunLog) -> int:
    if not log.constraints:
        return 0
    tickets = log.evaluated()
    worked = tickets[log.table["status"][tickets] == Status.OK]
    return int((log.costs(worked) == math.inf).sum())


def _unused_residuals(log: RunLog) -> list[str]:
    texts = (detail.get("texts", {}).get("residuals", "") for detail in log.details.values())
    return [text for text in texts if " residuals" in text]


def _failures(log: RunLog) -> Counter[str]:
    return Counter(detail["error"] for detail in log.details.values() if "error" in detail)


def _commonest(failures: Counter[str]) -> str:
    return failures.most_common(1)[0][0]
