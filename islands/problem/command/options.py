"""What a `Command` may be given, in Python or in a [command] table."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from islands.problem.command.inputs import is_inside

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|\d?>>?(&\d)?")


def _split(args: Any) -> Any:
    """A line is split before any value is put in, so that a value stays within one argument."""
    if not isinstance(args, str):
        return args
    for word in shlex.split(args, posix=False):
        if _SHELL_OPERATOR.fullmatch(word):
            raise ValueError(f"no shell runs this, so {word} has no meaning; use a script")
    return shlex.split(args)


def _text(given: Any) -> Any:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if isinstance(text, str) and "\0" in text:
        raise ValueError("should hold no NUL character")
    return text


def _inside(name: str) -> str:
    if not is_inside(name):
        raise ValueError("should be a path inside the evaluation's private folder")
    return name


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str | os.PathLike) else given


def _compiled(pattern: Any) -> Any:
    try:
        return re.compile(pattern, re.MULTILINE) if isinstance(pattern, str) else pattern
    except re.error as error:
        raise ValueError(f"should be a regular expression: {error}") from None


def _labels(given: Any) -> Any:
    """One, or one for each objective."""
    if isinstance(given, dict):
        return {name: _label(label) for name, label in given.items()}
    if isinstance(given, list | tuple):
        return list(map(_label, given))
    return None if given is None else _label(given)


def _label(given: Any) -> re.Pattern[str]:
    if not isinstance(given, str | re.Pattern):
        raise ValueError("should be a label, or a list or a table of them for several objectives")
    return _compiled(given)


def _paths(given: Any) -> list[Path] | dict[str, Path]:
    try:
        if isinstance(given, dict):
            return {os.fspath(name): Path(source) for name, source in given.items()}
        return [Path(source) for source in _listed(given)]
    except TypeError:
        raise ValueError("should be a list of paths, or a table of name = path") from None


Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_inside)]
Pattern = Annotated[re.Pattern[str], BeforeValidator(_compiled)]
Paths = Annotated[list[Path] | dict[str, Path], BeforeValidator(_paths)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    args: Annotated[list[Text], Field(min_length=1), BeforeValidator(_split)]
    templates: Paths = []
    files: Paths = []
    params_file: Name | None = None
    stdin: Name | None = None
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Text] = {}
    output: Name | None = None
    value: Annotated[
        Pattern | list[Pattern] | dict[str, Pattern] | None, PlainValidator(_labels)
    ] = None
    constraints: Annotated[list[Pattern], BeforeValidator(_listed)] = []
    residuals: Name | None = None
    extras: dict[str, Pattern] = {}
