"""A comparison's file, and the runs that it stands for."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from islands.analysis.formatting import dotted
from islands.cli.misplaced import ADVICE
from islands.errors import InputError

MAX_RUNS = 100_000
_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")
# The comparison itself decides these for each run.
RESERVED = ("seed", "backend", "address", "run_dir", "tracking", "experiment", "progress")

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Entry(BaseModel):
    """One item of `problems`. Its further keys are settings for this problem."""

    model_config = ConfigDict(extra="allow")

    name: str  # an experiment file or a built-in problem, with ranges such as f{1..24}
    group: str | None = None  # problems of one group share a table
    seeds: Count | None = None
    tie: Positive | None = None


@dataclass(frozen=True)
class Run:
    setup: str
    group: str
    problem: str
    repeat: int
    settings: dict[str, Any]  # with dotted keys
    tie: float | None


class Design(BaseModel):
    model_config = ConfigDict(extra="forbid")

    problems: Annotated[list[Entry], Field(min_length=1)]
    seeds: Count = 10
    tie: Positive | None = None  # the largest difference that does not matter
    settings: dict[str, Any] = {}
    setups: dict[str, dict[str, Any]] = {}
    grid: dict[str, Any] = {}
    backend: Literal["simulated", "ray"] = "simulated"
    duration: Positive = 1.0
    parallel: Count | None = None
    address: str | None = None
    run_dir: str | None = None
    tracking: str | Literal[False] | None = None

    @field_validator("problems", mode="before")
    @classmethod
    def _names_are_entries(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return [{"name": entry} if isinstance(entry, str) else entry for entry in given]

    @model_validator(mode="before")
    @classmethod
    def _own_keys_are_at_the_top(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in dotted(given):
            table, _, name = key.rpartition(".")
            if name in cls.model_fields and re.fullmatch(r"settings|grid|setups(\.[^.]+)?", table):
                raise InputError(f"{name} stands under [{table}]: {ADVICE}")
        return given

    def all_setups(self) -> dict[str, dict[str, Any]]:
        """Each named set-up with each combination from the grid."""
        grid = dotted(self.grid)
        for key, values in grid.items():
            if not isinstance(values, list) or not values:
                raise InputError(f"grid.{key} = {values!r}: should be a list of values to try")
        _check_size(math.prod(map(len, grid.values())))
        setups = {}
        for name, own in (self.setups or {"": {}}).items():
            for values in itertools.product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                parts = [name, *(f"{key}={_show(value)}" for key, value in point.items())]
                setups[" ".join(parts).strip() or "default"] = dotted(own) | point
        return setups

    def runs(self) -> list[Run]:
        setups = self.all_setups()
        runs: list[Run] = []
        for entry in self.problems:
            seeds, tie = entry.seeds or self.seeds, entry.tie or self.tie
            common = dotted(self.settings) | dotted(entry.model_extra or {})
            for problem in _expanded(entry.name):
                _check_size(len(runs) + seeds * len(setups))
                runs += [
                    Run(setup, entry.group or entry.name, problem, repeat, common | own, tie)
                    for repeat in range(seeds)
                    for setup, own in setups.items()
                ]
        counts = Counter((run.group, run.problem, run.setup, run.repeat) for run in runs)
        if (twice := counts.most_common(1)[0])[1] > 1:
            raise InputError(f"problem {twice[0][1]!r} is listed twice: give each its own group")
        for key in {key for run in runs for key in run.settings} & set(RESERVED):
            raise InputError(f"{key} cannot be set for a run: the comparison decides it")
        return runs


def _expanded(name: str) -> Iterator[str]:
    if (match := _RANGE.search(name)) is None:
        yield name
        return
    if int(match[1]) > int(match[2]):
        raise InputError(f"problem {name!r}: the range {match[0]} is empty")
    for number in range(int(match[1]), int(match[2]) + 1):
        yield from _expanded(f"{name[: match.start()]}{number}{name[match.end() :]}")


def _show(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_show, value))
    if isinstance(value, dict):
        return "(" + " ".join(f"{key}={_show(entry)}" for key, entry in value.items()) + ")"
    return str(value)


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"the comparison has more than the limit of {MAX_RUNS:,} runs")
