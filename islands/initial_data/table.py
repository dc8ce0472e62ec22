"""Initial data as columns, whatever its source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from islands.errors import InputError, brief
from islands.initial_data.headings import heading_of

MAX_POINTS = 2_000_000


@dataclass
class Table:
    """Columns have the keys that `Headings` gives them, such as `params.<name>` and `value`."""

    source: str
    rows: Sequence[int]  # each row's number, as the user would look it up
    columns: dict[str, Sequence[Any]]
    ignored: list[str] = field(default_factory=list)  # the other headings
    unit: str = "row"
    decimal_commas: set[str] = field(default_factory=set)

    def only(self, key: str, rows: Iterable[bool]) -> "Table":
        """One column, with its other cells emptied."""
        cells = [cell if kept else "" for cell, kept in zip(self.columns[key], rows, strict=True)]
        return replace(self, columns={key: cells})

    def decimal_mark(self, key: str) -> str:
        return "," if key in self.decimal_commas else "."

    def place(self, row: int, key: str) -> str:
        cell = self.columns[key][row]
        shown = brief(cell.item() if hasattr(cell, "item") and not cell.shape else cell)
        return f"{self.unit} {self.rows[row]}, {heading_of(key)} = {shown}"

    def error(self, row: int, key: str, reason: str) -> InputError:
        return InputError(f"{self.source}, {self.place(row, key)}: {reason}")


def check_size(source: str, count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{source} has more than the limit of {MAX_POINTS:,} points")
