"""The built-in problems, which are loaded by reference like a user's objective."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import ArrayLike

from islands.algorithms.core.domain import Floats
from islands.errors import InputError

CATALOGUE = "experiments.problems:load"


class KnownFront(Protocol):
    names: list[str]

    def share(self, objectives: Floats) -> float: ...


class Problem(Protocol):
    objective: Callable[[Any], Any]
    space: Any
    truth: Callable[[Any], float] | None  # the objective without its noise, if it has any
    front: KnownFront | None  # with one, a value is the share of its hypervolume that is missing

    def score(self, values: ArrayLike) -> Floats: ...


def is_builtin(name: str) -> bool:
    return not name.endswith(".toml")


def load_builtin(name: str) -> Problem:
    """A fresh copy, since a noisy one has a generator."""
    try:
        return _catalogue()(name)
    except ImportError as error:
        raise InputError(f"the built-in problem {name!r} does not load: {error}") from None


@functools.cache
def _catalogue() -> Callable[[str], Problem]:
    return pkgutil.resolve_name(CATALOGUE)
