"""The user's questions about a run, each answered in a sentence or two."""

import math

import numpy as np

from islands.analysis.advice import least_gain
from islands.analysis.best_point import settled_digits
from islands.analysis.diagnosis import WITHIN, RunAnalysis
from islands.analysis.formatting import MOST_NAMES, listed, number, point, value_text
from islands.analysis.importance import IDLE, NEGLIGIBLE
from islands.analysis.ranges import UNKNOWN

FEWEST_FOR_A_COURSE = 5  # points of a front
PINNED = 1e-6  # of the range
SHORT_POINT = 160  # characters


def answers(run: RunAnalysis) -> dict[str, tuple[str, str]]:
    """A question and its answer for each section of the report."""
    several = bool(run.log.objectives)
    return {
        "best": (
            "What is the front?" if several else "What is the best point, and to how many digits?",
            _best(run),
        ),
        "constraints": ("Which constraints are active or broken?", _constraints(run)),
        "parameters": (
            "Which parameters matter, and how far can each move?",
            f"{_importance(run)} {_ranges(run)}",
        ),
        "budget": ("Would more budget help?", str(run.advice)),
        "failures": ("What failed, and where?", _failures(run)),
    }


def tolerance(run: RunAnalysis) -> str:
    assert run.ranges
    funs = run.result.fun if run.log.objectives else {"the value": run.result.fun}
    margins = dict(zip(funs, run.ranges.tolerances.tolist(), strict=True))
    usual = {name: math.isclose(margins[name], WITHIN * abs(fun)) for name, fun in funs.items()}
    if all(usual.values()):
        return f"{'each objective' if run.log.objectives else 'the value'} within {WITHIN:.0%}"
    return listed(f"{name} within {margin:.2g}" for name, margin in margins.items())


def _best(run: RunAnalysis) -> str:
    result = run.result
    if result.ticket is None:
        return "There is none: no evaluation has given a value."
    if not result.success:
        return "No point is feasible. The report shows the one that breaks the constraints least."
    if run.log.objectives:
        return _front(run)
    sentence = f"Its value is {_value(run)}."
    if len(where := point(result.x)) < SHORT_POINT:
        sentence += f" It lies at {where}{'.' * (not where.endswith('...'))}"
    if run.on_bounds:
        bounds = listed(f"the {side} bound of {name}" for name, side in run.on_bounds.items())
        sentence += f" It presses against {bounds}: a better point may lie outside."
    if (others := len(result.optima) - 1) > 0:
        second = number(result.optima[1].fun, 6)
        sentence += f" There are {others + 1:,} distinct optima; the next has {second}."
    return sentence


def _value(run: RunAnalysis) -> str:
    fun, stderr = run.result.fun, run.result.stderr
    if not math.isfinite(fun):
        return number(fun)
    if run.log.noisy:
        rough = stderr is None
        return (
            f"roughly {fun:.3g}" if rough else f"{fun:.5g}, with a standard error of {stderr:.2g}"
        )
    error = float(np.abs(run.log.table["value"][run.runners_up] - fun).max(initial=0))
    if not (run.wander and (error or fun)):
        return number(fun)
    if digits := settled_digits(fun, error):
        return f"{number(fun, max(digits, 6))}, settled to {digits} digit{'s' * (digits > 1)}"
    if error < least_gain(run.result):
        return f"{fun:.2g}, which is 0 to within {error:.1g}"
    return f"{number(fun, 6)}, and no digit has settled"


def _front(run: RunAnalysis) -> str:
    size, balanced = len(run.log.front()), value_text(run.result.fun)
    if size == 1:
        return f"It is a single point, with {balanced}."
    sentence = f"It has {size:,} points. A balanced one has {balanced}."
    courses = [f"{name} {own.course}" for name, own in run.trade_offs.items() if own.course]
    return sentence + f" Along it, {listed(courses)}." * bool(
        courses and size > FEWEST_FOR_A_COURSE
    )


def _constraints(run: RunAnalysis) -> str:
    if not run.constraints:
        ruled = ", and every point met your rule" * bool(run.log.settings.get("require"))
        return f"The objective returned no constraints{ruled}."
    where = "the balanced point" if run.log.objectives else "the best point"
    where = where if run.result.success else "the least infeasible point"
    parts = [
        f"{state.capitalize()} at {where}: {listed(names)}."
        for state in ("broken", "not given", "active")
        if (names := [constraint_name(c.name) for c in run.constraints if c.state == state])
    ] or [f"None is active at {where}."]
    feasible, count = int(np.isfinite(run.costs).sum()), len(run.costs)
    share = f"{feasible / max(count, 1):.0%}"
    return " ".join([*parts, f"{feasible:,} of {count:,} evaluations were feasible ({share})."])


def constraint_name(name: str) -> str:
    return f"constraint {name}" if name.isdigit() else name


def _importance(run: RunAnalysis) -> str:
    sentences = []
    for objective, own in run.importances.items():
        subject = f"For {objective}" if run.log.objectives else "Over the whole space"
        if not own.model:
            sentences.append(f"{subject}, the data cannot tell which matter: {own.doubt}.")
            continue
        first = [
            f"{n} ({own.shares[n]:.0%})"
            for n in own.ranked[: 3 if len(run.importances) < 3 else 2]
            if own.shares[n] >= NEGLIGIBLE
        ]
        roughly = ", as a rough guide" * own.model.rough
        first = first or ["no one parameter"]
        sentences.append(
            f"{subject}{roughly}, {listed(first)} matter{'s' * (len(first) == 1)} most."
        )
        if own.unordered:
            groups = " and of ".join(_stretch(names, own.ranked) for names in own.unordered)
            sentences.append(f"The order of {groups} is unsure.")
    if idle := [
        n for n in run.importance if all(n in own.idle for own in run.importances.values())
    ]:
        names = listed(idle) if len(idle) < MOST_NAMES else f"{len(idle):,} others"
        sentences.append(f"Under {IDLE:.1%} comes from {'each of ' * (len(idle) > 1)}{names}.")
    return " ".join(sentences)


def _stretch(names: list[str], ranked: list[str]) -> str:
    first = ranked.index(names[0]) + 1
    return (
        listed(names) if len(names) < MOST_NAMES else f"places {first} to {first + len(names) - 1}"
    )


def _ranges(run: RunAnalysis) -> str:
    if not (ranges := run.ranges):
        return ""
    movable = [variable for variable in ranges.variables if not variable.categorical]
    reals = [variable for variable in movable if not variable.discrete]
    ends = {variable.name: ranges.ends(variable) for variable in reals or movable}
    widths = {
        name: high.position - low.position
        for name, (low, high) in ends.items()
        if UNKNOWN not in (low.limit, high.limit)
    }
    if not widths:
        return "The data cannot tell how far they can move." * bool(ends)
    width = min(widths.values())
    if all(end.limit == "bound" for name in widths for end in ends[name]):
        room = f"{listed(widths)} can go anywhere"
    elif pinned := [name for name, width in widths.items() if width < PINNED]:
        room = f"{listed(pinned)} cannot move alone"
    else:
        tightest = min(widths, key=widths.__getitem__)
        room = f"{tightest} has the least room: {100 * width:.2g}% of its range"
    met = " and meet the constraints" * bool(run.constraints)
    return f"To keep {tolerance(run)}{met}, {room}."


def _failures(run: RunAnalysis) -> str:
    if not run.failures:
        return "Nothing failed."
    failed, first = int(run.failed.sum()), run.failures[0]
    cause = first.message if len(first.message) < 120 else f"{first.message[:120]}…"
    sentence = f"{failed:,} of {len(run.failed):,} evaluations failed"
    sentence += f", {'all' if first.count == failed else f'{first.count:,}'} like “{cause}”."
    if region := run.region(first):
        return f"{sentence} Where {region}, {region.failed:,} of {region.tried:,} did."
    return sentence + " No region of the space stands out." * (failed < len(run.failed))
