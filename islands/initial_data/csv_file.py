"""Reads a CSV file as people and spreadsheets save it."""

import csv
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from islands.errors import InputError
from islands.initial_data.cells import GRAMMARS
from islands.initial_data.headings import CONSTRAINT_PREFIX, PARAMETER_PREFIX, Headings
from islands.initial_data.table import Table, check_size
from islands.problem.parameters import Float, Int

MAX_CSV_BYTES = 128 * 2**20
DELIMITERS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 100
# `islands export` puts an apostrophe before text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=[=+\-@'\t\r])")


def read_csv(path: Path, source: str, headings: Headings) -> Table:
    if path.stat().st_size > MAX_CSV_BYTES:
        raise InputError(f"{source} is past the limit of {MAX_CSV_BYTES >> 20} MB; use Parquet")
    delimiter, header_line, header = _find_header(path, headings)
    if any("\0" in heading for heading in header):
        raise InputError(f"{source} is not UTF-8 text; save it as CSV UTF-8")
    places, ignored = headings.choose(source, header)
    width = max(place for place, heading in enumerate(header) if heading.strip()) + 1
    lines: list[int] = []
    rows: list[list[str]] = []
    try:
        for line, cells in _rows(path, delimiter):
            if line <= header_line or cells == header or _is_comment(cells, width):
                continue
            if "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"{source}, line {line}: it has more cells than the header; "
                    f"put quotes around any cell that holds {delimiter!r}"
                )
            row = [cells[place] if place < len(cells) else "" for place in places.values()]
            if "".join(row).strip():
                lines.append(line)
                rows.append(row)
                check_size(source, len(rows))
    except csv.Error as error:
        after = lines[-1] if lines else header_line
        raise InputError(f"{source}, after line {after}: {error}; check its quotes") from None
    columns = zip(*rows, strict=True) if rows else ([] for _ in places)
    table = Table(source, lines, dict(zip(places, columns, strict=True)), ignored, unit="line")
    table.decimal_commas = _decimal_commas(table, headings, delimiter)
    return table


def _rows(path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # A stray byte in a column of notes does no harm; in a column that counts, it is reported.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            yield reader.line_num, [_GUARD.sub("", c) if c[:1] == "'" else c for c in cells]


def _find_header(path: Path, headings: Headings) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the first row that names the most columns."""
    best: tuple[tuple[int, int, bool, int], str, list[str]] | None = None
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            for line, cells in itertools.islice(_rows(path, delimiter), MAX_ROWS_ABOVE_HEADER + 1):
                matched = headings.match(cells)
                merit = (-len(headings.missing(matched)), len(matched), bool(cells), -line)
                if best is None or merit > best[0]:
                    best = merit, delimiter, cells
    return (best[1], -best[0][-1], best[2]) if best else (",", 0, [])


def _is_comment(cells: list[str], width: int) -> bool:
    return width > 1 and "".join(cells[:1]).startswith("#") and not "".join(cells[1:]).strip()


def _decimal_commas(table: Table, headings: Headings, delimiter: str) -> set[str]:
    """The columns whose decimal mark is a comma. 1,234 alone could be read either way."""
    parameters = headings.space.parameters
    ranges = (name for name, kind in parameters.items() if isinstance(kind, Float | Int))
    numeric = {*headings.value_keys, *(PARAMETER_PREFIX + name for name in ranges)}
    keys = (key for key in table.columns if key in numeric or key.startswith(CONSTRAINT_PREFIX))
    marks = {key: _proven_mark(table, key) for key in keys}
    proven = set(marks.values()) - {None}
    usual = "," if proven == {","} else "."
    # Where nothing else is known, a point is decimal unless semicolons suggest otherwise.
    trusted = usual if len(proven) == 1 or (not proven and delimiter != ";") else None
    for key in (key for key, mark in marks.items() if not mark):
        for row, cell in enumerate(table.columns[key]):
            if set(cell) & (set(GRAMMARS) - {trusted}) and _possible_marks(cell):
                reason = "its mark could be decimal or separate thousands; add a 0, or remove it"
                raise table.error(row, key, reason)
    return {key for key in table.columns if (marks.get(key) or usual) == ","}


def _proven_mark(table: Table, key: str) -> str | None:
    cells, witnesses = table.columns[key], dict[str, int]()
    has_commas = "," in "".join(cells)
    for row, cell in enumerate(cells):
        if len(marks := _possible_marks(cell)) == 1:
            witnesses.setdefault(marks[0], row)
            if not has_commas:
                break
    if len(witnesses) > 1:
        reason = f"this has a decimal comma, but {table.place(witnesses['.'], key)} has a point"
        raise table.error(witnesses[","], key, reason + "; use one mark throughout")
    return next(iter(witnesses), None)


def _possible_marks(cell: str) -> list[str]:
    return [mark for mark, grammar in GRAMMARS.items() if grammar.fullmatch(cell.strip())]
