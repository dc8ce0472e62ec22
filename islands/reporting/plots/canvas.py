"""What all plots share. A plot is a list of panels, which a page lays out to fit its width."""

import functools
import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import NDArray

WIDTH = 10.0  # inches
WIDE, SMALL = (5.3, 3.3), (3.0, 2.1)
DPI = 110
LINE, LINES = 24, 3  # of a label
# Values that span more than this factor are drawn on a log scale.
LOG_SPAN = 200
STYLE: Any = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "islands"}

Style = dict[str, Any]


class Panel(NamedTuple):
    """A `small` one is about a parameter, and its `name` is that of its horizontal axis."""

    name: str
    draw: Callable[[Axes], object]
    small: bool = False
    height: float = 0.0  # inches, if it needs more than usual


class Picture(Figure):
    """Shows in a notebook without pyplot, which would keep it for ever."""

    def _repr_png_(self) -> bytes:
        return png(self)

    def draw(self, renderer: RendererBase) -> None:
        """With installed fonts for the scripts that matplotlib's own lacks."""
        for label in self.findobj(Text):
            if not (shown := label.get_text()).isascii():
                families = [family for letter in shown if (family := _family_with(letter))]
                label.set_fontfamily([*dict.fromkeys([*label.get_fontfamily(), *families])])
        super().draw(renderer)


@functools.cache
def _family_with(letter: str) -> str | None:
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if letter.isspace() or usual.get_char_index(ord(letter)):
        return None
    return next((family for family, letters in _system_fonts() if ord(letter) in letters), None)


@functools.cache
def _system_fonts() -> list[tuple[str, dict[int, Any]]]:
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        try:  # matplotlib's list of fonts may be older than this file
            font_manager.fontManager.addfont(path)
        except (OSError, RuntimeError):  # such as a bitmap font
            continue
        font = font_manager.get_font(path)
        fonts.append((font.family_name, font.get_charmap()))
    return fonts


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI)
    return buffer.getvalue()


def svg(panel: Panel) -> bytes:
    """Its text stays text, so the browser draws any script."""
    width, height = SMALL if panel.small else WIDE
    buffer = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # this machine needs no font for it
        size = (width, max(height, panel.height))
        figure = Figure(size, layout=None if panel.small else "constrained")
        # A layout engine draws twice, and there may be dozens of small panels.
        axes = figure.add_axes((0.24, 0.2, 0.71, 0.7)) if panel.small else figure.add_subplot()
        axes.spines[["top", "right"]].set_visible(False)
        panel.draw(axes)
        figure.savefig(buffer, format="svg", dpi=1.5 * DPI, metadata={"Date": None})
    return buffer.getvalue()


def figure_of(panels: list[Panel]) -> Picture:
    small = panels[0].small
    rows = math.ceil(len(panels) / (4 if small else 2))
    height = max(2.7 if small else 3.8, *(panel.height for panel in panels))
    with matplotlib.rc_context(STYLE):
        figure, grid = canvas(rows * height, rows, math.ceil(len(panels) / rows))
        for axes in grid[len(panels) :]:
            axes.remove()
        for panel, axes in zip(panels, grid, strict=False):
            panel.draw(axes)
            if small:
                axes.set_xlabel(text(panel.name))
    return figure


def canvas(
    height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Picture, list[Axes]]:
    figure = Picture(figsize=(WIDTH, height), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def legend(axes: Axes, columns: int = 4) -> None:
    if handles := axes.get_legend_handles_labels()[0][:16]:
        above: Style = {"loc": "lower center", "bbox_to_anchor": (0.5, 1.0), "columnspacing": 1.0}
        axes.legend(handles=handles, ncols=columns, frameon=False, handlelength=1.2, **above)


def dots(axes: Axes, x: Any, y: Any, size: float = 6, color: Any = "C0", **style: Any) -> Any:
    """As pixels, which for thousands of marks take less room in a page than outlines."""
    style = {"linewidths": 0, "rasterized": np.size(x) > 100} | style
    return axes.scatter(x, y, size, color, **style)


def star(axes: Axes, x: float, y: float, label: str = "best") -> None:
    axes.scatter(
        x, y, 130, "C3", marker="*", edgecolors="white", label=label, clip_on=False, zorder=5
    )


def colour(index: int) -> str:
    return f"C{index % 10}"


def text(label: object, width: int = LINE, lines: int = LINES) -> str:
    """Users' text, wrapped. Names often differ at one end, so only the middle is ever left out."""
    plain = re.sub(r"[\x00-\x1f]", " ", str(label))
    if len(plain) > (room := width * lines):
        plain = f"{plain[: room // 2 - 1]}…{plain[-(room // 2) :]}"
    # textwrap breaks at spaces: so after each of these, where it has to.
    words = re.sub(r"([_./])", r"\1 ", plain.replace(" ", "\0 "))
    wrapped = "\n".join(textwrap.wrap(words, width + 4)) if len(plain) > width else words
    # Between dollar signs matplotlib would read a formula.
    return wrapped.replace(" ", "").replace("\0", " ").replace("$", r"\$")


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """Evenly spread, with the first and the last."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def log_scale(axes: Axes, direction: str = "y") -> None:
    """With plain labels, since typesetting powers of ten takes longer than all the rest."""
    axes.set(**{f"{direction}scale": "log"})
    ruler = axes.xaxis if direction == "x" else axes.yaxis
    ruler.set_major_locator(ticker.LogLocator(numticks=4 if direction == "x" else 7))
    ruler.set_major_formatter("{x:g}")
    ruler.set_minor_locator(ticker.NullLocator())


def scale_values(axes: Axes, values: NDArray[Any], sign: float, kept: Any = ()) -> None:
    """Keep the good end readable when the worst values are far off, and `kept` in view."""
    if not len(values := sign * values[np.abs(values) < 1e100]):
        return
    kept = sign * np.asarray(kept, float)
    best, middle, far, worst = np.quantile(values, [0.0, 0.5, 0.8, 1.0])
    if sign > 0 and best > 0 and worst > LOG_SPAN * best:
        log_scale(axes)
        axes.set_ylim(best / (worst / best) ** 0.05, worst * (worst / best) ** 0.05)
        return
    # Most values of a converged run are all but equal, and say nothing about its scale.
    apart = values[values > best + 1e-9 * (worst - best)]
    if len(apart):
        middle, far = np.quantile(apart, [0.5, 0.8])
    if worst - best > LOG_SPAN / 10 * (middle - best):
        worst = min(worst, best + 1.2 * (kept[np.abs(kept) < 1e100].max(initial=far) - best))
    margin = 0.05 * (worst - best) or 0.05 * abs(best) or 1.0
    axes.set_ylim(*sorted((sign * (best - margin), sign * (worst + margin))))
