"""An island-model optimizer for expensive objectives. Start with `minimize`."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from algorithms import BSO, MILSCA, SPO, Algorithm, Results, Task
    from islands.api import maximize, minimize
    from islands.backends.simulated import Simulated
    from islands.errors import InputError, ObjectiveError, RunError
    from islands.problem.command import Command
    from islands.problem.parameters import Choice, Float, Int
    from islands.search.migration import Migration
    from islands.views.progress import Progress
    from islands.views.result import Result, load

# Names load on first use: every Ray worker imports this package, and needs none of them.
_HOMES = {
    "algorithms": ("BSO", "MILSCA", "SPO", "Algorithm", "Results", "Task"),
    "islands.api": ("maximize", "minimize"),
    "islands.backends.simulated": ("Simulated",),
    "islands.errors": ("InputError", "ObjectiveError", "RunError"),
    "islands.problem.command": ("Command",),
    "islands.problem.parameters": ("Choice", "Float", "Int"),
    "islands.search.migration": ("Migration",),
    "islands.views.progress": ("Progress",),
    "islands.views.result": ("Result", "load"),
}

__all__ = [
    "BSO",
    "MILSCA",
    "SPO",
    "Algorithm",
    "Choice",
    "Command",
    "Float",
    "InputError",
    "Int",
    "Migration",
    "ObjectiveError",
    "Progress",
    "Result",
    "Results",
    "RunError",
    "Simulated",
    "Task",
    "load",
    "maximize",
    "minimize",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            _check_not_shadowed()
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'islands' has no attribute {name!r}")


def _check_not_shadowed() -> None:
    spec, ours = find_spec("algorithms"), Path(__file__).parents[1] / "algorithms" / "__init__.py"
    if spec and spec.origin and Path(spec.origin).resolve() != ours.resolve():
        raise ImportError(
            f"{spec.origin} hides the package `algorithms`, which islands needs: "
            "rename it, or run an experiment file with the `islands` command"
        )


def __dir__() -> list[str]:
    return __all__
