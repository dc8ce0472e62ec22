"""Named numbers of each evaluation, such as its constraints, as a matrix."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from islands.algorithms.core.domain import Floats, Ints

Entries = Sequence[float] | Mapping[str, float]


class Columns:
    """A row for each ticket. What an evaluation did not give is NaN."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        # A column with no name of its own has its number.
        self._places = {name: place for place, name in enumerate(names)}
        self._matrix = np.empty((0, 0))

    def __len__(self) -> int:
        return len(self._places)

    @property
    def names(self) -> list[str]:
        return sorted(self._places, key=self._places.__getitem__)

    def __getitem__(self, tickets: Ints) -> Floats:
        if not self._places:
            return np.empty((len(tickets), 0))
        self._reserve(int(tickets.max(initial=0)))
        return self._matrix[tickets]

    def row(self, ticket: int) -> dict[str, float]:
        return dict(zip(self.names, self[np.array([ticket])][0].tolist(), strict=True))

    def update(self, rows: Mapping[int, Entries]) -> None:
        """By ticket. Rows that follow one another with the same names are stored at once."""
        for names, alike in itertools.groupby(rows, lambda ticket: _names(rows[ticket])):
            tickets = list(alike)
            numbers: list[Any] = [rows[ticket] for ticket in tickets]
            if isinstance(names, int):
                self._places |= {str(place): place for place in range(len(self), names)}
                places = list(range(names))
            else:
                for name in [name for name in names if name not in self._places]:
                    self._name(name, names)
                places = [self._places[name] for name in names]
                numbers = [list(entries.values()) for entries in numbers]
            self._reserve(max(tickets))
            self._matrix[np.ix_(tickets, places)] = numbers

    def align(self, entries: Entries) -> list[float]:
        """The numbers in the order of the columns."""
        if not isinstance(entries, Mapping):
            return list(entries)
        known = entries.keys() == self._places.keys()
        return [entries[name] for name in (self.names if known else entries)]

    def _name(self, name: str, entries: tuple[str, ...]) -> None:
        """Earlier data may have listed, with no names, what the objective names."""
        unnamed = (n for n in self.names if n == str(self._places[n]) and n not in entries)
        self._places[name] = self._places.pop(next(unnamed, name), len(self))

    def _reserve(self, ticket: int) -> None:
        rows, width = self._matrix.shape
        if ticket >= rows or width < len(self):
            grown = np.full((max(rows, 2 * ticket + 1), len(self)), np.nan)
            grown[:rows, :width] = self._matrix
            self._matrix = grown


def _names(entries: Entries) -> tuple[str, ...] | int:
    """Or how many there are, if they have none."""
    return tuple(entries) if isinstance(entries, dict | Mapping) else len(entries)
