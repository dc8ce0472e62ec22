"""Turns coordinates into what the objective takes. Workers load this, so it needs only numpy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Arguments:
    """Coordinates have a column for each free parameter: its value, or the index of its choice."""

    named: bool
    template: dict[str, Any]  # every parameter in order; the constants hold their values
    free: tuple[str, ...]
    integers: frozenset[str]
    choices: dict[str, NDArray[np.object_]]

    def together(self, x: NDArray[np.float64]) -> Any:
        """For a vectorized objective: a fresh (n, d) array, or a dict of columns and constants."""
        if self.named:
            return self.template | self.columns(x)
        if len(self.free) == len(self.template):
            return x.copy()
        return np.column_stack(np.broadcast_arrays(*(self.template | self.columns(x)).values()))

    def each(self, x: NDArray[np.float64]) -> Any:
        """One fresh argument for each row."""
        if not self.named:
            return map(np.ndarray.copy, self.together(x))
        columns = [column.tolist() for column in self.columns(x).values()]
        rows = zip(*columns, strict=True)
        return (self.template | dict(zip(self.free, row, strict=True)) for row in rows)

    def one(self, x: NDArray[np.float64]) -> Any:
        return next(self.each(x[None]))

    def columns(self, x: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
        """The values of each free parameter, in its own type."""
        columns: dict[str, NDArray[Any]] = {}
        for name, column in zip(self.free, x.T, strict=True):
            if name in self.choices:
                columns[name] = self.choices[name][column.astype(np.int64)]
            else:
                columns[name] = column.astype(np.int64 if name in self.integers else np.float64)
        return columns
