"""Live progress on standard error: a table on a terminal or in a notebook, plain lines in a log."""

import sys
import time

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from islands.analysis.formatting import duration, front_text, number
from islands.analysis.progress import Progress

REDRAW_SECONDS = 0.25
# Plain lines come ever more seldom, so that a week's log stays short.
LINE_SECONDS = (5.0, 300.0)
DRAWING_SHARE = 0.03


class Display:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live: Live | None = None
        if enabled and (self._console.is_interactive or self._console.is_jupyter):
            self._live = Live(
                console=self._console, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
            )
        self._opened = time.monotonic()
        self._next = self._opened + (0 if self._live else LINE_SECONDS[0])

    @property
    def due(self) -> bool:
        return self._enabled and time.monotonic() >= self._next

    def show(self, progress: Progress) -> None:
        began = time.monotonic()
        if self._live:
            self._live.update(_panel(progress))
            self._live.start()
            self._live.refresh()
            pause = max(REDRAW_SECONDS, (time.monotonic() - began) / DRAWING_SHARE)
        else:
            self.say(_headline(progress))
            least, most = LINE_SECONDS
            pause = min(max((began - self._opened) / 10, least), most)
        self._next = time.monotonic() + pause

    def close(self, progress: Progress) -> None:
        if self._enabled:
            self.show(progress)
        if self._live:
            self._live.stop()

    def say(self, text: str) -> None:
        if self._enabled:
            self.warn(text)

    def warn(self, text: str) -> None:
        """Shown even with `progress=False`."""
        if text:
            self._console.print(Text(text), soft_wrap=True)


def island_table(progress: Progress) -> Table:
    table = Table("island", box=None, pad_edge=False)
    several = progress.front_size is not None
    for heading in ("evaluations", "on the front" if several else "best", "share", "migrants"):
        table.add_column(heading, justify="right")
    for row in progress.islands:
        found = f"{row.on_front:,}" if several else number(row.fun)
        cells = (f"{row.nfev:,}", found, f"{row.share:.0%}", f"{row.accepted:,}")
        table.add_row(Text(row.name), *cells)
    return table


def _headline(progress: Progress) -> str:
    of_budget = f"/{progress.budget:,}" if progress.budget else ""
    parts = [f"{progress.nfev:,}{of_budget} evaluations"]
    if progress.front_size is None:
        parts.append(f"best {number(progress.fun)}")
    else:
        parts.append(front_text(progress.front_size, progress.hypervolume))
    if progress.failures:
        parts.append(f"{progress.failures:,} failed")
    parts.append(f"{duration(progress.elapsed)} elapsed")
    if left := progress.seconds_left:
        parts.append(f"{duration(left)} left")
    return ", ".join(parts)


def _panel(progress: Progress) -> RenderableType:
    bar = Table.grid()
    bar.add_row(ProgressBar(total=1.0, completed=progress.fraction, width=60))
    return Group(bar, Text(_headline(progress)), island_table(progress))
