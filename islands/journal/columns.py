"""Named numbers of each evaluation, such as its constraints, as a matrix."""

from collections.abc import Iterable, Mapping, Sequence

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

    def set(self, ticket: int, entries: Entries) -> None:
        if isinstance(entries, Mapping):
            for name in [name for name in entries if name not in self._places]:
                self._name(name, entries)
            places, numbers = [self._places[name] for name in entries], list(entries.values())
            self._reserve(ticket)
            self._matrix[ticket, places] = numbers
        else:
            self._places |= {str(place): place for place in range(len(self), len(entries))}
            self._reserve(ticket)
            self._matrix[ticket, : len(entries)] = entries

    def align(self, entries: Entries) -> list[float]:
        """The numbers in the order of the columns."""
        if not isinstance(entries, Mapping):
            return list(entries)
        known = entries.keys() == self._places.keys()
        return [entries[name] for name in (self.names if known else entries)]

    def _name(self, name: str, entries: Mapping[str, float]) -> None:
        """Earlier data may have listed, with no names, what the objective names."""
        unnamed = (n for n in self.names if n == str(self._places[n]) and n not in entries)
        self._places[name] = self._places.pop(next(unnamed, name), len(self))

    def _reserve(self, ticket: int) -> None:
        rows, width = self._matrix.shape
        if ticket >= rows or width < len(self):
            grown = np.full((max(rows, 2 * ticket + 1), len(self)), np.nan)
            grown[:rows, :width] = self._matrix
            self._matrix = grown
