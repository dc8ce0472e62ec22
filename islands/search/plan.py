"""Everything that a coordinator needs, apart from the journal and a backend."""

from dataclasses import dataclass

from algorithms import Task
from islands.problem.initial import Initial
from islands.problem.space import Space
from islands.search.pace import Pace
from islands.settings import Settings


@dataclass(frozen=True)
class Plan:
    settings: Settings  # with its seed drawn
    islands: list[int]  # for each entry of `algorithms`, its island's number in the journal
    initial: Initial | None

    def task(self, space: Space, pace: Pace) -> Task:
        tuned = [a for a in self.settings.algorithms if getattr(a, "preset", None) == "tuned"]
        return Task(
            dimension=space.dimension,
            budget=pace.expected_budget,
            workers=pace.workers,
            islands=len(self.islands),
            discrete=space.discrete,
            noisy=self.settings.noisy,
            find_all=self.settings.find == "all",
            tolerance=self.settings.tolerance,
            partners=tuple(type(a).__name__ for a in tuned if self.settings.migration),
            cheap=pace.cheap,
        )

    def seed(self, *stream: int) -> tuple[int, ...]:
        """Entropy for one of the run's independent random streams."""
        assert self.settings.seed is not None
        return (self.settings.seed, *stream)
