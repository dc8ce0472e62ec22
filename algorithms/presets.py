"""Settings that serve both a tuned and a published method."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_serializer, model_validator

from islands.algorithms.core import Algorithm, Task
from islands.algorithms.core.settings import Goal, Settings
from islands.algorithms.multistart.niching import Niching
from islands.algorithms.multistart.tuning import NichingTuning
from islands.algorithms.pareto.tuning import ParetoTuning

Method = Callable[..., Algorithm]
TABLES = ("tuning", "niching", "pareto")


class Presets(Settings):
    """Refuses a setting that the chosen preset would ignore."""

    # Its name among `Task.partners`, the published method, the tuned one, and that for fronts.
    methods: ClassVar[tuple[str, Method, Method, Method]]
    # The tuned preset reads these and the tables. The paper preset reads all but the tables.
    tuned_settings: ClassVar[tuple[str, ...]] = ()
    pareto_settings: ClassVar[tuple[str, ...]] = ()  # those that it reads for a front

    preset: Literal["tuned", "paper"] = Field("tuned", description="'paper' is as published")
    niching: NichingTuning = Field(
        default_factory=NichingTuning, description="the tuned numbers under find='all'"
    )
    pareto: ParetoTuning = Field(
        default_factory=ParetoTuning, description="the tuned numbers for several objectives"
    )

    @model_validator(mode="after")
    def _refuse_ignored(self) -> Self:
        for name in self.model_dump(exclude_defaults=True):
            if self.preset == "paper" and name in TABLES:
                raise ValueError(f"{name} is a setting of the tuned method: drop preset='paper'")
            if self.preset == "tuned" and name not in (*self.tuned_settings, *TABLES):
                raise ValueError(f"{name} is a setting of the published method: add preset='paper'")
        return self

    @model_serializer(mode="wrap")
    def _dump(self, dump_all: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Of the tables only the changes, or a run's record would drown in them."""
        tables = {
            n: getattr(self, n).model_dump(mode="json", exclude_defaults=True) for n in TABLES
        }
        return {name: value for name, value in (dump_all(self) | tables).items() if value != {}}

    def start(self, task: Task, rng: np.random.Generator) -> Algorithm:
        name, paper, tuned, pareto = self.methods
        if self.preset == "tuned" and task.find_all:
            return Niching(name, self.niching, task, rng)
        if self.preset == "tuned" and task.objectives > 1:
            return pareto(self, task, rng)
        return (tuned if self.preset == "tuned" else paper)(self, task, rng)

    def unused(self, goal: Goal) -> list[str]:
        used = {
            "best": ("tuning", *self.tuned_settings),
            "all": ("niching",),
            "front": ("pareto", *self.pareto_settings),
        }
        changed = self.model_dump(exclude_defaults=True) if self.preset == "tuned" else {}
        return [name for name in changed if name not in used[goal]]
