"""Reads a value, and any residuals, constraints and extras, from what a program wrote."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from islands.errors import InputError, brief
from islands.problem.command.labels import last_entry
from islands.problem.command.options import Options
from islands.problem.command.process import MAX_OUTPUT_BYTES, STDOUT, CommandError
from islands.problem.returns import by_name

# Fortran writes D for E, and drops the letter when the exponent has three digits. A range or a
# date seldom has its one digit before the point.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")
_BARE_EXPONENT = re.compile(r"([-+]?\d?\.\d+)([-+][1-3]\d\d)")


@dataclass(frozen=True)
class OutputParser:
    """Each pattern is a label that a number follows, or has a group that is the number."""

    options: Options
    objectives: tuple[str, ...] = ()

    def check(self) -> None:
        """Whether the options suit the run's objectives."""
        labels, names = self.options.value, list(self.objectives)
        if not names and isinstance(labels, list | dict):
            raise InputError("command.value has several labels: name them in objectives")
        if names and self.options.residuals:
            raise InputError(
                "command.residuals does not go with objectives: they guide the search for one value"
            )
        in_order = isinstance(labels, list) and len(labels) == len(names)
        if names and labels is not None and not (in_order or self._labelled() >= set(names)):
            raise InputError(
                f"command.value should have a label for each of {names}: "
                "a list in that order, or a table of name = label"
            )

    def read(self, folder: Path) -> dict[str, Any]:
        options = self.options
        text = _text(folder / (options.output or STDOUT))
        returned: dict[str, Any] = {
            name: _find(mark, text) for name, mark in options.extras.items()
        }
        if isinstance(options.value, dict):
            returned |= {name: _find(mark, text) for name, mark in options.value.items()}
        elif isinstance(options.value, list):
            returned |= self._named([_find(mark, text) for mark in options.value])
        elif options.value:
            returned["value"] = _find(options.value, text)
        elif self.objectives:
            if not self._labelled() >= set(self.objectives):
                returned |= self._several_unlabelled(text.strip())
        elif not options.residuals or text.rstrip().endswith("}"):
            returned |= _unlabelled(text, complete=not options.residuals)
        if options.residuals:
            returned["residuals"] = _numbers(folder / options.residuals)
        if options.constraints:
            returned["constraints"] = [_find(pattern, text) for pattern in options.constraints]
        return returned

    def is_finite(self, returned: dict[str, Any]) -> bool:
        """Whether the program has given all of its answer."""
        labels = self.options.value
        names = self.objectives or (labels if isinstance(labels, dict) else ())
        one = returned.get("value", returned.get("residuals"))
        numbers: Any = [returned.get(name) for name in names] or one
        try:
            return bool(np.isfinite(numbers).all())
        except (TypeError, ValueError):
            return False

    def _labelled(self) -> set[str]:
        labels = self.options.value
        return {
            *self.options.extras,
            *(labels if isinstance(labels, dict) else ["value"] * bool(labels)),
        }

    def _named(self, numbers: list[float]) -> dict[str, Any]:
        return by_name(numbers, self.objectives) if self.objectives else {"value": numbers}

    def _several_unlabelled(self, text: str) -> dict[str, Any]:
        """A JSON object that ends the text, or else a number for each on the last line."""
        if text.endswith("}"):
            return by_name(
                _json_object(text, [*self.objectives, "value", "constraints"]), self.objectives
            )
        last_line = text.rpartition("\n")[2]
        if len(words := re.findall(r"[^\s,;()\[\]]+", last_line)) != len(self.objectives):
            raise CommandError(
                f"ended with exit status 0, but gave {brief(last_line)}, not a number for each of "
                f"{list(self.objectives)}, on its last line; to look elsewhere, give `value` labels"
            )
        return self._named([_number(word, "on its last line") for word in words])


def _text(path: Path) -> str:
    if not path.is_file():
        raise CommandError(f"ended with exit status 0, but did not write {path.name}")
    if path.stat().st_size > MAX_OUTPUT_BYTES:
        raise CommandError(f"wrote a {path.name} past the limit of {MAX_OUTPUT_BYTES >> 20} MB")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _numbers(path: Path) -> list[float]:
    """All that a file holds, but for comments."""
    text = re.sub("#.*", "", _text(path))
    if re.search(r"(?m),[ \t]*,|^[ \t]*,", text):
        raise CommandError(f"ended with exit status 0, but left a cell of {path.name} empty")
    words = text.replace(",", " ").split()
    with suppress(ValueError):
        return list(map(float, words))
    return [_number(word, f"in {path.name}") for word in words]


def _unlabelled(text: str, complete: bool) -> dict[str, Any]:
    """A JSON object that ends the text, or else a number alone on the last line."""
    text = text.strip()
    last_line = text.rpartition("\n")[2].strip()
    if last_line.endswith("}"):
        return _json_object(text, ["value", "residuals"] if complete else [])
    advice = "on its last line; to look elsewhere, give `value` the number's label"
    return {"value": _number(last_line, advice)}


def _json_object(text: str, keys: Sequence[str]) -> dict[str, Any]:
    """The one that ends the text. It has one of the `keys`, if there are any."""
    for candidate in (text.rpartition("\n")[2], text[text.rfind("\n{") + 1 :], text):
        with suppress(ValueError, RecursionError):
            returned = json.loads(candidate)
            if returned.keys() & set(keys) or not keys:
                return returned
    wanted = " or ".join(map(repr, keys or ["value", "residuals"]))
    raise CommandError(f"ended with exit status 0, but not with a JSON object with a {wanted}")


def _find(pattern: re.Pattern[str], text: str) -> float:
    found = last_entry(pattern, text)
    if found is None:
        raise CommandError(f"ended with exit status 0, but gave no {pattern.pattern!r}")
    return _number(found, f"for {pattern.pattern!r}")


def _number(text: str, where: str) -> float:
    try:
        bare = _BARE_EXPONENT.fullmatch(text.strip())
        return float(bare.expand(r"\1e\2") if bare else _FORTRAN_EXPONENT.sub("e", text))
    except ValueError:
        message = f"ended with exit status 0, but gave {brief(text)}, not a number, {where}"
        raise CommandError(message) from None
