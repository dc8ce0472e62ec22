"""A comparison as tables, as a page, and as runs for MLflow."""

import base64
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from markdown_it import MarkdownIt

from islands.cli.compare.chart import chart, moments
from islands.cli.compare.ranking import Group, Row
from islands.cli.compare.verdict import seconds
from islands.reporting.plots.canvas import png
from islands.tracking.comparison import Child
from islands.tracking.pages import COMPARISON_PAGE, as_text

LEAST_SECONDS = 100  # MLflow's steps are whole numbers, so shorter runs count milliseconds
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>islands comparison</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 70em; margin: 1em; background: white }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 12px }
th, td { padding: .2em .5em; border-bottom: 1px solid #ddd; text-align: left }
td { white-space: nowrap } img { max-width: 100% }
</style>
"""


def write_files(
    folder: Path, groups: list[Group], together: Group | None, sentences: list[str]
) -> list[Path]:
    """The page, which stands alone, and its text and picture."""
    *details, last = map(as_text, sentences)
    text = "\n\n".join([f"**{last}**", *details, tables(groups, together, as_text)])
    picture = png(chart(groups))
    inline = f"![Convergence bands](data:image/png;base64,{base64.b64encode(picture).decode()})"
    page = HEAD + MarkdownIt("js-default").render(f"{text}\n{inline}")
    contents = {COMPARISON_PAGE: page.encode(), "comparison.md": text.encode()}
    contents["convergence.png"] = picture
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in contents]


def tables(groups: list[Group], together: Group | None, escape: Callable[[str], str] = str) -> str:
    """`escape` is for the user's names."""
    parts = [_table(group, escape) for group in groups]
    if together:
        columns = [*groups, together]
        header = ["Set-up", *(escape(group.name) for group in columns)]
        rows = [
            [escape(setup), *(f"{group.shown(group.typical[setup]):.3f}" for group in columns)]
            for setup in together.samples
        ]
        parts.append(markdown_table("Mean score, with the groups weighing the same", header, rows))
    return "\n".join(parts)


def markdown_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in table)
    return "\n".join([title, "", *lines, ""])


def mlflow_children(groups: list[Group], setups: dict[str, dict[str, Any]]) -> list[Child]:
    children = {name: Child(name, settings, {}) for name, settings in setups.items()}
    for group, prefix in zip(groups, _prefixes(groups), strict=True):
        longest = max(map(group.length, setups))
        unit, rate = ("second", 1) if longest >= LEAST_SECONDS else ("millisecond", 1000)
        for rank, row in enumerate(group.rows, 1):
            figures = asdict(row) | {"rank": rank if row.feasible else None}
            curves = {k: {0: v} for k, v in figures.items() if isinstance(v, int | float)}
            steps = np.unique(np.ceil(rate * moments(group, row.setup)).astype(int))
            values = group.shown(group.band(row.setup, steps / rate)[1]).tolist()
            curves[f"{group.measure}_by_{unit}"] = dict(zip(steps.tolist(), values, strict=True))
            children[row.setup].metrics.update({prefix + k: v for k, v in curves.items()})
    return list(children.values())


def _prefixes(groups: list[Group]) -> list[str]:
    """MLflow shows the metrics of one prefix as a section."""
    if len(groups) == 1:
        return [""]
    names = ["-".join(re.findall(r"\w+", g.name.removesuffix(".toml")))[:100] for g in groups]
    return [
        f"{name}/" if name and names.count(name) == 1 else f"{name}-{number}/"
        for number, name in enumerate(names, 1)
    ]


def _table(group: Group, escape: Callable[[str], str]) -> str:
    def number(value: float) -> str:
        return format(value, group.digits) if math.isfinite(value) else "-"

    def cells(row: Row) -> dict[str, str]:
        return {
            "Set-up": escape(row.setup),
            "Standing": row.standing,
            **({"Feasible": f"{row.feasible} of {group.size}"} if some_failed else {}),
            **({"Mean": number(row.mean)} if group.scored else {}),
            "Median": number(row.median),
            "Quartiles": f"{number(row.lower_quartile)} to {number(row.upper_quartile)}",
            "p": "-" if row.p is None else f"{row.p:.2g}",
            "Seconds": seconds(row.seconds),
            f"Seconds to {number(float(group.shown(group.goal)))}": seconds(row.seconds_to_goal),
            "Seconds to the best": seconds(row.seconds_to_best),
        }

    some_failed = any(row.feasible < group.size for row in group.rows)
    title = f"{escape(group.name)}: final {group.measure} over {group.size:,} runs of each set-up"
    rows = [cells(row) for row in group.rows]
    return markdown_table(title, list(rows[0]), (list(row.values()) for row in rows))
