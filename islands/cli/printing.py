"""Results and status as text on standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
from pydantic_core import to_json
from rich.console import Console
from rich.table import Table

from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.formatting import named_values, number, plus_minus, point, value_text
from islands.reporting.display import island_table
from islands.result import Result

MOST_OPTIMA = 10
MOST_FAILURES = 10


@contextmanager
def redirect_output() -> Iterator[None]:
    """What an objective prints, or a program that it starts, is not the result."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(output, 1)
        os.close(output)


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(to_json(result.summary(), inf_nan_mode="null").decode())
    else:
        _print_best(_console(), result)


def print_status(result: Result, as_json: bool) -> None:
    diagnosis = RunAnalysis(result)
    if as_json:
        print(to_json(result.summary() | diagnosis.summary(), inf_nan_mode="null").decode())
        return
    console = _console()
    console.print(_grid(diagnosis.facts()), "", sep="\n")
    _print_best(console, result)
    console.print("", island_table(diagnosis.progress))
    if diagnosis.failures:
        table = Table("failures", "status", "cause", box=None, pad_edge=False)
        for group in diagnosis.failures[:MOST_FAILURES]:
            table.add_row(f"{group.count:,}", group.status, group.message)
        console.print("", table)


def _print_best(console: Console, result: Result) -> None:
    if result.x is None:
        return
    values = [(f"  {name}", repr(value)) for name, value in named_values(result.x).items()]
    if result.log.objectives:
        _print_front(console, result, values)
        return
    heading = "best value" if result.success else "value (infeasible)"
    console.print(_grid([(heading, f"{result.fun!r}{plus_minus(result.stderr)}"), *values]))
    if len(result.optima) > 1:
        table = Table("optimum", "value", "converged", "at", box=None, pad_edge=False)
        for rank, optimum in enumerate(result.optima[:MOST_OPTIMA], 1):
            converged = "yes" if optimum.converged else "no"
            table.add_row(str(rank), number(optimum.fun), converged, point(optimum.x))
        console.print("", table)
        if (more := len(result.optima) - MOST_OPTIMA) > 0:
            console.print(f"and {more:,} more: --json lists them all")


def _print_front(console: Console, result: Result, values: list[tuple[str, str]]) -> None:
    log, front = result.log, result.log.front()
    heading = "balanced point" if result.success else "least infeasible"
    rows = [(heading, value_text(result.fun)), *values]
    if not result.success:
        console.print(_grid(rows))
        return
    size = [
        ("front", f"{len(front):,} point{'s' * (len(front) > 1)}"),
        ("hypervolume", number(result.hypervolume or 0, 6)),
    ]
    table = Table(
        "objective", "direction", "best", "balanced", "worst on the front", box=None, pad_edge=False
    )
    for name, column in log.values(front).items():
        best, worst = (column[row(log.signs[name] * column)] for row in (np.argmin, np.argmax))
        cells = (number(cell, 6) for cell in (best, result.fun[name], worst))
        table.add_row(name, log.header["objectives"][name], *cells)
    console.print(_grid(size + rows), "", table)


def _grid(rows: list[tuple[str, Any]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console
