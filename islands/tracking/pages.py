"""Our tags in MLflow, and the pages of its UI that they lead to."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode

RUN, COMPARISON = "islands.run", "islands.comparison"  # the id, on a parent and its children
ISLAND, SETUP = "islands.island", "islands.setup"  # a child's name; empty on a parent
FOLDER, MEASURE = "islands.folder", "islands.measure"
STARTED = "islands.started"  # last, on a parent
PARENT, NOTE, COLOUR = "mlflow.parentRunId", "mlflow.note.content", "mlflow.runColor"
COMPARISON_PAGE = "comparison.html"
# Those of the plots: matplotlib's first ten.
COLOURS = "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"

# Without it, MLflow opens on its empty GenAI view.
_WORKFLOW = "workflowType=machine_learning"


def child_of(parent: str, number: int) -> dict[str, str]:
    return {PARENT: parent, COLOUR: f"#{COLOURS.split()[number % 10]}"}


def date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def experiment(number: str) -> str:
    return f"#/experiments/{number}/runs?{_WORKFLOW}"


def comparison(number: str, parent: str) -> str:
    return f"#/experiments/{number}/runs/{parent}/artifacts/{COMPARISON_PAGE}?{_WORKFLOW}"


def curves(number: str, kind: str, key: str) -> str:
    """The charts of a parent with its children. In the order of dates, those are folded away."""
    query = {"compareRunsMode": "CHART", "searchFilter": f"tags.{kind}='{key}'"}
    query |= {"orderByKey": f"tags.`{ISLAND if kind == RUN else SETUP}`", "orderByAsc": "true"}
    return f"{experiment(number)}&{urlencode(query)}"


def as_text(text: str) -> str:
    """For Markdown, such as a run's description."""
    special = r"[<>&*`\[\]|\\~#@\n]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: f"&#{ord(match[0])};", text)
