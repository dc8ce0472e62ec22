"""An algorithm's hyperparameters, apart from its state."""

from abc import ABC, abstractmethod
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from islands.algorithms.core.algorithm import Algorithm, Task

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Range = tuple[Positive, Positive]
Goal = Literal["best", "all", "front"]  # what a run is to find


class Table(BaseModel):
    """Named and checked numbers. Lengths are shares of a parameter's range."""

    # Validators are built on first use: an island's process gets its settings already checked.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Settings(Table, ABC):
    """What users choose of an algorithm."""

    @abstractmethod
    def start(self, task: Task, rng: np.random.Generator) -> Algorithm:
        """A new search with these settings."""

    def use_residuals(self, task: Task) -> bool:
        """Whether to be started anew, and given residuals, once the objective returns some."""
        return False

    def unused(self, goal: Goal) -> list[str]:
        """The settings that were changed, but would have no effect on such a run."""
        return []
