"""The result that users get."""

import functools
import math
import os
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.ranges import Ranges, tolerances
from islands.analysis.result import BaseResult
from islands.errors import InputError, brief
from islands.journal.file import Journal

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(BaseResult):
    """What a run found. docs/python.md describes each attribute."""

    @functools.cached_property
    def importance(self) -> "pd.Series":
        """Each parameter's share of the value's variation over the space, the largest first.

        All are NaN if the evaluations cannot tell, and then `attrs["doubt"]` says why.
        """
        import pandas as pd

        shares = pd.Series(self._analysis.importance, name="importance").rename_axis("parameter")
        shares = shares.sort_values(ascending=False, kind="stable")
        each = self._analysis.importances.values()
        shares.attrs = {
            "doubt": next((own.doubt for own in each if own.doubt), None),
            "held_out": min(own.model.held_out if own.model else 0.0 for own in each),
            "by_rank": any(own.by_rank for own in each),
            "unordered": [group for own in each for group in own.unordered],
        }
        return shares

    def ranges(self, within: float = 0.01, *, absolute: bool = False) -> "pd.DataFrame":
        """How far each parameter can move alone, from `low` to `high`, with the value this near.

        `within` is a share of `fun`, or with `absolute` a difference in value. An end that the
        evaluations cannot tell is NaN.
        """
        if isinstance(within, bool) or not (isinstance(within, Real) and 0 < within < math.inf):
            raise InputError(f"within = {brief(within)}: give a number above 0, such as 0.01")
        if not (usual := self._analysis.ranges):
            raise InputError("there are no ranges: no feasible point has a finite value")
        margins = np.full_like(usual.tolerances, within) if absolute else tolerances(self, within)
        if (margins != usual.tolerances).any():
            return Ranges(self, self._analysis.variables, margins).table()
        return usual.table()

    def plot(self, kind: str = "convergence") -> "Figure":
        """One of the report's pictures. docs/looking-at-a-run.md lists the kinds."""
        from islands.reporting.plots import plot

        return plot(self._analysis, kind)

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write one HTML page that answers the usual questions: by default in `run_dir`."""
        from islands.reporting.report import write_report

        return write_report(self._analysis, Path(path or (self.run_dir or Path()) / "report.html"))

    @functools.cached_property
    def _analysis(self) -> RunAnalysis:
        return RunAnalysis(self)


def load(run_dir: str | os.PathLike[str]) -> Result:
    """The result so far of a finished, killed or still running run."""
    folder = Path(run_dir).expanduser().resolve()
    log = Journal.open(folder).log
    if not log.records["session"]:
        raise InputError(f"the run in {folder} was killed before it began: start it again")
    return Result(log, folder)
