"""What all figures share: colours, marks, layout and text that stays text."""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from threading import RLock
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from simulator.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

WIDTH = 7.5  # Inches: a journal's full page.
GREY, INK = "#8c8c8c", "#222222"
# Okabe and Ito's palette, then Tol's: both are safe for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#AA4499", "#661100", "#44AA99"),
)
FIXED = (
    *("gpt-4o", "llama-3.3-70b", "deepseek-v3", "qwen-2.5-72b", "gpt-4o-mini", "mistral-7b"),
    *("gpt-4-turbo", "llama-3.2-3b", "llama-3.2-1b"),
)
# Arms keep clear of the first models' colours, and differ in dashes and marks too.
ARM_COLOURS = (INK, "#D55E00", "#882255", "#5544BB", "#999933", "#44AA99", "#AA4499", "#661100")
DASHES: tuple[Any, ...] = ("-", (0, (5, 2)), (0, (1.2, 1.2)), (0, (6, 1.5, 1.2, 1.5)))
MARKS = "os^DvP*X"
SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlepad": 8,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hiresim",
}
# Matplotlib's own font has no Chinese, Japanese or Korean. These stand in, where installed.
FALLBACKS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Microsoft YaHei", "Malgun Gothic"),
    *("Hiragino Sans GB", "Arial Unicode MS"),
)
_DRAWING = RLock()  # Matplotlib's settings are global, and the explorer draws from threads.


@contextmanager
def house_style() -> Iterator[None]:
    import matplotlib

    with _DRAWING, matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The SVG still has the letter.
        yield


def drawn(draw: Callable[[], Any]) -> Any:
    from matplotlib.font_manager import get_font_names
    from matplotlib.text import Text

    with house_style():
        figure = draw()
        for text in figure.findobj(Text):
            text.set_parse_math(False)
            if any(east_asian_width(letter) == "W" for letter in text.get_text()):
                installed = sorted(set(FALLBACKS) & set(get_font_names()))
                text.set(fontfamily=["sans-serif", *installed], fontweight="normal")
    return figure


def model_colours(names: Sequence[str]) -> dict[str, str]:
    """A bundled model has one colour everywhere. Others take the free ones, in the given order."""
    fixed = {HUMAN: GREY} | dict(zip(FIXED, PALETTE, strict=False))
    free = [c for c in PALETTE if c not in {fixed.get(name) for name in names}] or list(PALETTE)
    others = [name for name in names if name not in fixed]
    return fixed | {name: free[n % len(free)] for n, name in enumerate(others)}


def arm_style(position: int, points: int = 0) -> dict[str, Any]:
    """Marks are staggered along a line, so that arms which coincide can all be seen."""
    step = max(1, points // 6)
    return {
        "color": ARM_COLOURS[position % len(ARM_COLOURS)],
        "linestyle": DASHES[position % len(DASHES)],
        "marker": MARKS[position % len(MARKS)],
        "markevery": (position * max(1, step // 4) % step, step),
    }


def short(name: object, width: int = 28) -> str:
    """Both ends stay, since models' names often differ only in a closing size or date."""
    text, head = str(name), width // 2
    return text if len(text) <= width else f"{text[:head]}…{text[head + 1 - width :]}"


def distinct(names: Iterable[object], width: int = 28) -> list[str]:
    """Short names, as much longer as it takes to tell them apart."""
    whole = list(map(str, names))
    while len({short(name, width) for name in whole}) < len(set(whole)):
        width += 2
    return [short(name, width) for name in whole]


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width)


def canvas(
    panels: int, across: int, height: float, footnote: str = "", extra: float = 0.8, **shared: Any
) -> tuple[Any, list[Any]]:
    """A figure with this many panels, each `height` inches tall."""
    from matplotlib.figure import Figure

    across = min(across, panels)
    down = ceil(panels / across)
    figure = Figure(figsize=(WIDTH, min(height * down + extra, 60)), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for unused in axes[panels:]:
        unused.remove()
    for axis in axes[panels - across : panels]:
        axis.xaxis.set_tick_params(labelbottom=True)
    if footnote:
        lines = ceil(len(footnote) / 125)  # Of even length, so that no word is left alone.
        figure.supxlabel(wrapped(footnote, len(footnote) // lines + 12), size=7.5, color="#555555")
    return figure, axes[:panels]


def legend(figure: Any, entries: dict[str, Any], across: int = 5) -> None:
    names = distinct(entries)
    widths = [len(name) + 9 for name in names]
    fits = len(widths) if sum(widths) <= 115 else min(across, 110 // max(widths))
    figure.legend(
        list(entries.values()),
        names,
        loc="outside upper center",
        ncols=max(1, fits),
    )


def percent(axis: Any, whole: bool = False) -> None:
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6) + 0.0:g}%")
    if whole:
        axis.axes.set(**{f"{axis.axis_name}lim": (-0.02, 1.02)})


def time_axis(axis: Any, scenario: Scenario) -> None:
    """Label an x axis that is plotted in rounds: in years, if the scenario has dates."""
    from matplotlib.ticker import MaxNLocator

    per_year = scenario.rounds_per_year
    axis.set_xlabel("Years" if per_year else "Round")
    if per_year:
        first, last = np.array(axis.get_xlim()) / per_year
        years = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(first, last)
        years = years[(first <= years) & (years <= last)]
        axis.set_xticks(years * per_year, [f"{year + 0.0:g}" for year in years])


def band(axis: Any, x: Any, rows: Any, value: str = "mean", **style: Any) -> Any:
    if len(rows) == 1:
        style.setdefault("marker", "o")
    (line,) = axis.plot(x, rows[value], **style)
    step = "post" if style.get("drawstyle") else None
    colour = line.get_color()
    axis.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.15, lw=0, step=step)
    return line


def dots(
    axis: Any, y: Any, value: Any, low: Any, high: Any, filled: Any = True, **style: Any
) -> Any:
    """Points with horizontal intervals. Hollow ones are those that are not `filled`."""
    colour, marker = style.get("color", INK), style.get("marker", "o")
    y, value = np.asarray(y, dtype=float), np.asarray(value, dtype=float)
    solid = np.broadcast_to(np.asarray(filled, dtype=bool), y.shape)
    axis.hlines(y, low, high, color=colour, lw=1.3)
    axis.plot(value[~solid], y[~solid], marker, color=colour, markerfacecolor="white")
    return axis.plot(value[solid], y[solid], marker, color=colour)[0]


def label_rows(axis: Any, names: Sequence[object], width: int = 28) -> None:
    axis.set_yticks(range(len(names)), distinct(names, width))
    axis.set_ylim(len(names) - 0.4, -0.6)
    axis.grid(axis="y", visible=False)
    axis.tick_params(axis="y", length=0)


def dodge(position: int, count: int, room: float = 0.6) -> float:
    return (position - (count - 1) / 2) * room / max(count, 1)
