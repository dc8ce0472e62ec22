"""Which store and experiment a run goes to, and how much of the store's URI may be shown."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from islands.journal.log import Record

SQLITE = "sqlite:///"
UI_ADDRESS = "http://127.0.0.1:5000"
HIDDEN = "***"
BY_ID = "MLFLOW_EXPERIMENT_ID="  # starts an experiment that is given by its id, not its name

_HOST_AND_PATH = re.compile(r"([\w.-]*|\[[\da-fA-F:]+\])(:\d+)?(/[\w./~%-]*)?")
_HARMLESS_QUERY = re.compile(r"((charset|driver|sslmode|timeout)=[\w.+-]*(&|\Z))*")


def resolve(uri: str | None, earlier: str | None = None) -> str:
    """The store that `tracking=uri` means, for a run that has gone to `earlier` so far."""
    ambient = os.environ.get("MLFLOW_TRACKING_URI")
    store = uri or earlier or ambient or f"{SQLITE}mlflow.db"
    if ambient and (not uri or HIDDEN in uri) and _location(ambient) == _location(store):
        store = ambient  # it has the credentials, which are neither kept nor shown
    return anchored(store, Path.cwd())


def resolve_experiment(name: str | None, default: str = "islands") -> str:
    number = os.environ.get("MLFLOW_EXPERIMENT_ID")
    ambient = os.environ.get("MLFLOW_EXPERIMENT_NAME") or (number and BY_ID + number)
    return name or ambient or default


def last_used(sessions: list[Record], key: str) -> str | None:
    """The run's "tracking" or "experiment". Untracked sessions do not change it."""
    return next((session[key] for session in reversed(sessions) if session[key]), None)


def destination(
    uri: str | bool | None, experiment: str | None, sessions: list[Record]
) -> tuple[str | None, str | None]:
    """The store and experiment for these settings, after these sessions of the run."""
    experiment = experiment or last_used(sessions, "experiment")
    if uri is False:
        return None, experiment
    earlier = last_used(sessions, "tracking")
    if (file := sqlite_file(earlier or "")) and not file.exists():
        earlier = None  # the project has been moved
    return resolve(uri if isinstance(uri, str) else None, earlier), resolve_experiment(experiment)


def anchored(uri: str, folder: Path) -> str:
    """The URI in a form that holds in any working folder."""
    file = sqlite_file(uri)
    return sqlite_uri((folder / file).resolve()) + "".join(uri.partition("?")[1:]) if file else uri


def sqlite_uri(file: Path) -> str:
    escaped = str(file).replace("%", "%25").replace("?", "%3F")
    # Given the short scheme, MLflow would make folders that have the escapes in their names.
    return f"{SQLITE}{file}" if escaped == str(file) else f"sqlite+pysqlite:///{escaped}"


def sqlite_file(uri: str) -> Path | None:
    match = re.match(r"sqlite(?:\+pysqlite)?:///([^?]+)", uri)
    return Path(unquote(match[1])) if match else None


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def redacted(uri: str) -> str:
    """Only what is known to be harmless. HIDDEN marks a gap that the store cannot do without.

    URL parsers do not serve: given `host:5432/db?password=a@b`, SQLAlchemy's finds the host `b`.
    """
    scheme = match[0] if (match := re.match(r"[\w+-]+://", uri)) else ""
    rest, local = uri.removeprefix(scheme), sqlite_file(uri)
    credentials, _, rest = ("", "", rest) if local else rest.rpartition("@")
    place, mark, query = rest.partition("?")
    ambiguous = re.search("[/?#]" if is_server(uri) else "(?s)[?;].*=", credentials)
    if ambiguous or not (local or _HOST_AND_PATH.fullmatch(place)):
        return scheme + HIDDEN
    # A server's credentials can also come from MLflow's own variables.
    user = f"{HIDDEN}@" if credentials and not is_server(uri) else ""
    return scheme + user + place + mark + (query if _HARMLESS_QUERY.fullmatch(query) else HIDDEN)


def _location(uri: str) -> str:
    return redacted(uri).replace(f"{HIDDEN}@", "").partition("?")[0].rstrip("/")


def ui_hint(uri: str, page: str) -> str:
    command = "islands ui"
    if uri != sqlite_uri(Path("mlflow.db").resolve()):
        command += f" --tracking {shlex.quote(redacted(uri))}"
    first = "" if is_server(uri) else f"run `{command}` and "
    return f"To see it in MLflow, {first}open {link(uri, page)}"


def link(uri: str, page: str, ui_address: str = UI_ADDRESS) -> str:
    return f"{redacted(uri).rstrip('/') if is_server(uri) else ui_address}/{page}"
