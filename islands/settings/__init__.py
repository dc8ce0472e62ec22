"""A run's settings. Python calls and experiment files are checked by this one model."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, model_validator

from islands import algorithms
from islands.algorithms import Algorithm
from islands.errors import InputError, brief, unknown
from islands.problem.objectives import read_objectives
from islands.settings.migration import Migration
from islands.settings.simulated import Simulated
from islands.validation import checked

MAX_WORKERS = 100_000
MAX_ISLANDS = 256

_PLAIN = (
    *("budget", "time_limit", "target", "workers", "resources", "timeout", "seed"),
    *("adaptive_shares", "find", "tolerance", "noisy", "vectorized", "reproducible"),
    "patience",
)

_NEED_ONE_OBJECTIVE = {
    "target": "one number cannot say when a front is good enough. Stop by patience or a callback",
    "find": "local optima are those of one value. result.front has all the best trade-offs",
    "noisy": "the front would be that of the luckiest draws. Average repeats in the objective",
}

AlgorithmEntry = algorithms.Settings | type[Algorithm]
AlgorithmLike = AlgorithmEntry | type[algorithms.Settings] | str | Mapping[str, Any]


def _algorithms(given: Any) -> tuple[AlgorithmEntry, ...]:
    entries = given if isinstance(given, list | tuple) else [given]
    if not 1 <= len(entries) <= MAX_ISLANDS:
        raise ValueError(f"should list from 1 to {MAX_ISLANDS} algorithms, one for each island")
    return tuple(_algorithm(entry, index) for index, entry in enumerate(entries))


def _algorithm(entry: Any, index: int) -> AlgorithmEntry:
    if isinstance(entry, algorithms.Settings):
        return entry
    options = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    kind = options.pop("name", None)
    if isinstance(kind, str):
        if kind.lower() not in algorithms.REGISTRY:
            raise InputError("algorithms: " + unknown("algorithm", kind, algorithms.REGISTRY))
        kind = algorithms.REGISTRY[kind.lower()]
    if isinstance(kind, type) and issubclass(kind, algorithms.Settings):
        return checked(kind, options, prefix=f"algorithms.{index}.")
    if isinstance(kind, type) and issubclass(kind, Algorithm) and not options:
        return kind
    raise InputError(
        f"algorithms.{index} = {brief(entry)}: should be one of {', '.join(algorithms.REGISTRY)}, "
        "a settings object such as islands.BSO(), or a subclass of islands.Algorithm"
    )


def _migration(given: Any) -> Migration | Literal[False]:
    if isinstance(given, Mapping):
        return checked(Migration, given, prefix="migration.")
    if given is True:
        return Migration()
    if given is False or isinstance(given, Migration):
        return given
    raise ValueError("should be islands.Migration(...), or False")


def _backend(given: Any) -> str | Simulated:
    if isinstance(given, Simulated) or given in ("ray", "inline"):
        return given
    raise ValueError("should be 'ray', 'inline' or islands.Simulated(...)")


def _run_dir(given: Any) -> Path | Literal[False] | None:
    if given is None or given is False:
        return given
    if isinstance(given, str | os.PathLike) and str(given):
        return Path(given)
    raise ValueError("should be a folder's path, or False")


def _tracking(given: Any) -> str | Literal[False] | None:
    if given is None or given is True:
        return None
    if given is False:
        return given
    if isinstance(given, str) and re.match(r"(?!file:)[\w+-]+://|databricks$", given):
        return given
    # Anything but a plain path may hold a password.
    shown = f" = {brief(given)}" if re.fullmatch(r"[\w./-]*", str(given)) else ""
    raise InputError(
        f"tracking{shown}: should be an MLflow URI, such as sqlite:///mlflow.db or http://host, "
        "or False"
    )


Seconds = Annotated[float, Field(gt=0)]


class Settings(BaseModel):
    """docs/python.md describes each of these."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True
    )

    objectives: Annotated[dict[str, str | None] | None, PlainValidator(read_objectives)] = None
    budget: Annotated[int, Field(ge=1)] | None = None
    time_limit: Seconds | None = None
    target: float | None = None
    patience: Annotated[int, Field(ge=1)] | None = None
    require: Callable[[Any], Any] | None = None
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] | None = None
    resources: dict[str, Annotated[float, Field(ge=0)]] | None = None
    timeout: Seconds | None = None
    algorithms: Annotated[tuple[Any, ...], PlainValidator(_algorithms)] = Field(
        default=("bso", "spo", "milsca"), validate_default=True
    )
    migration: Annotated[Migration | Literal[False], PlainValidator(_migration)] = Migration()
    adaptive_shares: bool = True
    find: Literal["best", "all"] = "best"
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    noisy: bool = False
    vectorized: bool = False
    initial: Any = None
    seed: Annotated[int, Field(ge=0)] | None = None
    reproducible: bool = False
    backend: Annotated[str | Simulated, PlainValidator(_backend)] = "ray"
    address: str | None = None
    run_dir: Annotated[Path | Literal[False] | None, PlainValidator(_run_dir)] = None
    accept_changes: bool = False
    tracking: Annotated[str | Literal[False] | None, PlainValidator(_tracking)] = Field(
        default=None, repr=False
    )
    experiment: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    progress: bool = True
    callback: Callable[[Any], Any] | None = None

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not (self.budget or self.time_limit or self.patience or self.backend == "study"):
            raise ValueError("give a budget (evaluations) or a time_limit (seconds), or patience")
        for name, reason in _NEED_ONE_OBJECTIVE.items() if self.objectives else ():
            if (given := getattr(self, name)) != Settings.model_fields[name].default:
                raise ValueError(f"{name} = {given!r} does not go with objectives: {reason}")
        if self.tolerance and self.find != "all":
            raise ValueError("tolerance says which local optima to keep, and needs find = 'all'")
        if self.reproducible and self.budget is None:
            raise ValueError("reproducible needs a budget: where a time_limit falls is chance")
        if self.backend != "ray" and (self.address or self.resources):
            raise ValueError("address and resources need backend = 'ray'")
        if self.address and self.address.startswith("ray://"):
            raise ValueError(
                f"address = {self.address!r}: Ray Client cannot reach the run's folder; "
                "start the run on a node of the cluster, with address = 'auto' or 'host:port'"
            )
        for index, entry in enumerate(self.algorithms):
            if isinstance(entry, algorithms.Settings):
                for name in entry.unused("front" if self.objectives else self.find):
                    run = "objectives" if self.objectives else f"find = {self.find!r}"
                    raise ValueError(
                        f"algorithms.{index}.{name} has no effect with {run}: leave it out"
                    )
        if self.migration:
            self.migration.check(len(self.algorithms))
        return self

    @property
    def ordered(self) -> bool:
        """Whether results reach the islands in ticket order, so that the run repeats exactly."""
        return self.reproducible or self.workers == 1

    def describe(self) -> dict[str, Any]:
        """What shapes the search, as plain data. Addresses stay out: they may hold passwords."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "migration": self.migration and self.migration.model_dump(mode="json"),
            "require": getattr(self.require, "__name__", "a rule") if self.require else None,
            "backend": self.backend if isinstance(self.backend, str) else "simulated",
        }


class StudySettings(Settings):
    backend: Literal["study"] = "study"
