"""What a comparison shows, in words: who won, by how much, and how surely."""

import math
from collections import Counter
from typing import NamedTuple

from islands.analysis.formatting import listed
from islands.cli.compare.ranking import LEVEL, Group, Row


class Verdict(NamedTuple):
    sentence: str
    winner: str | None = None


def conclusion(groups: list[Group], together: Group | None) -> list[str]:
    """A sentence for each group, and last one for all."""
    verdicts = [verdict(group) for group in groups]
    if len(groups) == 1:
        return [verdicts[0].sentence]
    lines = [f"{group.name}: {own.sentence}" for group, own in zip(groups, verdicts, strict=True)]
    if together:
        return [*lines, f"{together.name}: {verdict(together).sentence}"]
    wins = Counter(own.winner for own in verdicts)
    parts = [f"{setup} wins {count}" for setup, count in wins.most_common() if setup]
    parts += [f"there is no clear winner in {wins[None]}"] * bool(wins[None])
    return [*lines, f"Of the {len(groups)} tables, {listed(parts)} (at p < {LEVEL})."]


def verdict(group: Group) -> Verdict:
    first, *others = group.rows
    if not first.feasible:
        return Verdict("No run found a feasible point, so no set-up is best.")
    if not others:
        return Verdict(f"{first.setup} is the only set-up: {_result(group, first)}.")
    if tied := [row for row in others if row.standing == "tie"]:
        return _by_time(group, first, tied, others[len(tied) :])
    p = max(row.p or 0.0 for row in others)
    rival = others[0] if p < LEVEL else next(row for row in others if row.standing != "worse")
    lead = f"{_result(group, first)}, {_margin(group, first, rival)}"
    if p < LEVEL:
        return Verdict(f"{first.setup} wins: {lead} (p = {p:.2g}).", first.setup)
    doubt = _doubt(group, rival.p or 0.0)
    return Verdict(f"No clear winner: {first.setup} leads, as {lead}, but {doubt}.")


def _by_time(group: Group, first: Row, tied: list[Row], rest: list[Row]) -> Verdict:
    names = listed([row.setup for row in (first, *tied)])
    level = group.shown(group.typical[first.setup])
    tie = f"{names} tie at a {group.average} {group.measure} of {level:{group.digits}}"
    tie += "" if group.scored else f" (to within {group.tolerance:.1g})"
    if rest:
        tie += f", {_margin(group, first, rest[0])} (p = {rest[0].p:.2g})"
    quick, slow = first.seconds_to_best, tied[0].seconds_to_best
    lead = f"gets there in {seconds(quick)} s, against {seconds(slow)} s for {tied[0].setup}"
    if not quick < slow < math.inf:
        few = f", and {_doubt(group, 1.0)}" if group.size < group.runs_needed else ""
        return Verdict(f"No clear winner: {tie}{few}.")
    if (p := group.speed_p) < LEVEL:
        return Verdict(f"{first.setup} wins on time: {tie}; it {lead} (p = {p:.2g}).", first.setup)
    return Verdict(f"No clear winner: {tie}; {first.setup} {lead}, but {_doubt(group, p)}.")


def seconds(count: float) -> str:
    return "-" if count == math.inf else f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def _result(group: Group, row: Row) -> str:
    if (loss := group.typical[row.setup]) == math.inf:
        return f"it is feasible in {row.feasible} of {group.size} runs"
    return f"its {group.average} {group.measure} is {group.shown(loss):{group.digits}}"


def _margin(group: Group, first: Row, rival: Row) -> str:
    ours, theirs = group.typical[first.setup], group.typical[rival.setup]
    if theirs == math.inf:
        return f"while {rival.setup} is feasible in {rival.feasible} of {group.size} runs"
    if theirs <= ours + group.tolerance:
        return f"which {rival.setup} reaches less often"
    return f"ahead of {rival.setup} by {theirs - ours:.3g}"


def _doubt(group: Group, p: float) -> str:
    if group.size >= group.runs_needed:
        return f"that may be chance (p = {p:.2g})"
    return (
        f"too few seeds were run to show any difference ({group.size} runs of each set-up, "
        f"where it takes at least {group.runs_needed})"
    )
