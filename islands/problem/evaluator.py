"""Calls the objective. Whatever it returns or raises becomes an outcome."""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from islands.problem.arguments import Arguments
from islands.problem.objectives import Signs
from islands.problem.outcomes import (
    BadReturnError,
    Detail,
    Outcome,
    Outcomes,
    Parsed,
    Status,
    storable,
    timed_out,
)
from islands.problem.returns import BadShapeError, by_name, parse_return, split_rows

# No point of a batch starts later than this after the first, so a slow one holds up no others.
BATCH_SECONDS = 0.05


class EvaluationTimeout(BaseException):
    """Interrupts an objective that runs in this process and has passed its timeout."""


@dataclass(frozen=True)
class Evaluator:
    objective: Callable[[Any], Any]
    arguments: Arguments
    vectorized: bool
    sign: float  # -1 when maximizing
    signs: Signs
    let_through: tuple[type[BaseException], ...] = ()

    def evaluate(
        self, x: NDArray[np.float64], on_each: Callable[[Outcome], object] | None = None
    ) -> Outcomes:
        """Evaluate rows of `x` in turn, for as long as a batch may take."""
        if self.vectorized:
            return self._evaluate_together(x)
        outcomes = []
        began = previous = time.perf_counter()
        for argument in self.arguments.each(x):
            try:
                value, status, detail = parse_return(
                    self.objective(argument), self.sign, self.signs
                )
            except BaseException as error:
                value, status, detail = self._caught(error)
            now = time.perf_counter()
            outcomes.append(Outcome(value, status, detail, now - previous))
            previous = now
            if on_each:
                on_each(outcomes[-1])
            if now - began > BATCH_SECONDS:
                break
        return Outcomes.of(outcomes)

    def _evaluate_together(self, x: NDArray[np.float64]) -> Outcomes:
        began, misshapen = time.perf_counter(), False
        try:
            returned = self.objective(self.arguments.together(x))
            if not self.signs and _is_plain_column(returned, len(x)):
                ends = np.full(len(x), time.perf_counter() - began)
                return Outcomes(returned.copy(), np.full(len(x), Status.OK), ends, together=True)
            if self.signs and isinstance(returned, tuple):  # of columns, as in `return mass, sag`
                returned = by_name(returned, self.signs)
            rows = split_rows(returned, len(x))
            parsed = [parse_return(row, self.sign, self.signs) for row in rows]
        except BaseException as error:
            parsed, misshapen = [self._caught(error)] * len(x), isinstance(error, BadShapeError)
        seconds = time.perf_counter() - began
        outcomes = Outcomes.of_one_call([Outcome(*row, seconds) for row in parsed])
        outcomes.misshapen = misshapen
        return outcomes

    def _caught(self, error: BaseException) -> Parsed:
        if isinstance(error, self.let_through):
            raise error
        if isinstance(error, EvaluationTimeout):
            return timed_out(*error.args)[:3]
        if isinstance(error, BadReturnError):
            return math.nan, Status.ERROR, {"error": storable(f"TypeError: {error}")}
        own_frames = error.__traceback__.tb_next if error.__traceback__ else None
        detail: Detail = {
            "error": storable("".join(traceback.format_exception_only(error)).strip()),
            "traceback": storable("".join(traceback.format_exception(None, error, own_frames))),
        }
        crashed = isinstance(error, SystemExit | MemoryError)
        return math.nan, Status.CRASH if crashed else Status.ERROR, detail


def _is_plain_column(returned: Any, count: int) -> bool:
    return (
        type(returned) is np.ndarray
        and returned.shape == (count,)
        and returned.dtype == np.float64
        and bool(np.isfinite(returned).all())
    )
