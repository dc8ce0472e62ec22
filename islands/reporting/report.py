"""One self-contained HTML page about a run."""

import base64
import math
import re
import time
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from matplotlib.colors import TABLEAU_COLORS

from islands.analysis import formatting
from islands.analysis.best_point import settled_digits
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.uncertainty import serial_correlation
from islands.problem.parameters import label
from islands.reporting import answers
from islands.reporting.plots import PLOTS
from islands.reporting.plots.canvas import svg

MOST_ROWS = 60


def write_report(run: RunAnalysis, path: Path) -> Path:
    result, log = run.result, run.log
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": formatting.number,
        "point": formatting.point,
        "cell": _cell,
        "count": "{:,}".format,
        "percent": lambda share: "-" if math.isnan(share) else f"{share:.1%}",
        "constraint": answers.constraint_name,
        "wrapped": _wrapped,
        "svg": lambda panel: base64.b64encode(svg(panel)).decode(),
    }
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        run=run,
        result=result,
        log=log,
        began=time.strftime("%Y-%m-%d %H:%M", time.localtime(log.header["created"])),
        answers=answers.answers(run),
        tolerance=run.ranges and answers.tolerance(run),
        ranges={v.name: run.ranges.row(v) for v in run.ranges.variables} if run.ranges else {},
        best={} if result.x is None else formatting.named_values(result.x),
        serial=serial_correlation(result.residuals),
        digits=settled_digits,
        colours=list(TABLEAU_COLORS.values()),
        zip=zip,
        most=MOST_ROWS,
        panels=lambda kind: PLOTS[kind](run),
    )
    path.write_text(page, encoding="utf-8")
    return path


def _cell(value: Any, error: float = math.inf, digits: int = 6) -> str:
    """A parameter's value. A number has enough digits to show a change by `error`."""
    if not isinstance(value, float):
        return str(label(value))
    if 0 < error < abs(value) < math.inf:
        digits = min(max(digits, math.ceil(math.log10(abs(value) / error)) + 1), 15)
    return "?" if math.isnan(value) else formatting.number(value, digits)


def _wrapped(words: str) -> Markup:
    """Numbers and long names, with what trails them, stay whole or break after an underscore."""

    def whole(match: re.Match[str]) -> str:
        return f'<span class="whole">{match[0].replace("_", "_<wbr>")}</span>'

    return Markup(
        re.sub(
            r"\w{20,}(?: \(\d+%\))?[,.]?|[-\d.]*\de-\d+|(?<==)-[\d.]+", whole, str(escape(words))
        )
    )
