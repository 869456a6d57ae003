"""What all figures share: colours, marks, layout and text that stays text."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from threading import RLock
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import Scenario

WIDTH = 7.5  # Inches: a journal's full page.
COLUMN = 3.3  # One of its two columns.
NARROW = 5.0  # Below this width, text and marks are smaller.
INK = "#222222"
# Arms keep clear of the first models' colours, and differ in dashes and marks too.
ARM_COLOURS = (INK, "#D55E00", "#882255", "#5544BB", "#999933", "#44AA99", "#AA4499", "#661100")
DASHES: tuple[Any, ...] = ("-", (0, (5, 2)), (0, (1.2, 1.2)), (0, (6, 1.5, 1.2, 1.5)))
MARKS = "os^DvP*X"
SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlepad": 8,
    "axes.titley": 1.0,  # Otherwise each drawing measures all the ticks, to keep clear of them.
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
    "text.hinting": "no_hinting",  # So that text measures the same at every resolution.
    "svg.fonttype": "none",
    "svg.hashsalt": "hiresim",
}
NARROW_SETTINGS: Any = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titlepad": 5,
    "figure.constrained_layout.h_pad": 0.035,
    "figure.constrained_layout.w_pad": 0.035,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 2.2,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.4,
}
# Matplotlib's own font has no Chinese, Japanese or Korean. These stand in, where installed.
FALLBACKS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Microsoft YaHei", "Malgun Gothic"),
    *("Hiragino Sans GB", "Arial Unicode MS"),
)
_DRAWING = RLock()  # Matplotlib's settings are global, and the explorer draws from threads.
_WIDTH = ContextVar("width", default=WIDTH)
GREY = "#8c8c8c"
OTHER = "other models"
MOST_MODELS = 8
# Okabe and Ito's palette, then Tol's: both are safe for colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288"),
    *("#999933", "#44AA99", "#882255", "#AA4499", "#661100", "#DDCC77"),
)
MARKERS = "os^DvPX<>p*hH"  # One for each colour.
BUNDLED = (
    *("gpt-4o", "llama-3.3-70b", "deepseek-v3", "qwen-2.5-72b", "gpt-4o-mini"),
    *("claude-haiku-5.5", "gpt-6-luna", "gemini-4-hydrogen", "deepseek-v4.1-flash"),
    *("mistral-7b", "gpt-4-turbo", "llama-3.2-3b", "llama-3.2-1b"),
)


@contextmanager
def house_style() -> Iterator[None]:
    import matplotlib

    with _DRAWING, matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The SVG still has the letter.
        yield


def drawn(draw: Callable[[], Any], width: float = WIDTH, footnote: bool = True) -> Any:
    """The figure that `draw` makes with `canvas`, laid out to be `width` inches wide."""
    from matplotlib import rc_context
    from matplotlib.font_manager import get_font_names
    from matplotlib.text import Text

    from simulator.reporting import layout

    with house_style(), rc_context(NARROW_SETTINGS if width < NARROW else {}):
        before = _WIDTH.set(width)
        try:
            figure = draw()
        finally:
            _WIDTH.reset(before)
        if not footnote and getattr(figure, "footnote", None):
            figure.footnote.set(visible=False, text="", in_layout=False)
        if width < NARROW:
            _shrink_text(figure)
        for text in figure.findobj(Text):
            text.set_parse_math(False)
            if any(east_asian_width(letter) == "W" for letter in text.get_text()):
                installed = sorted(set(FALLBACKS) & set(get_font_names()))
                text.set(fontfamily=["sans-serif", *installed], fontweight="normal")
        layout.fit(figure)
    return figure


def _shrink_text(figure: Any) -> None:
    """Text that was given a size of its own does not follow the settings."""
    for text in figure.texts:
        text.set_fontsize(6 if text is getattr(figure, "footnote", None) else 7)
    for text in (text for axis in figure.axes for text in axis.texts):
        text.set_fontsize(min(text.get_fontsize(), 6))


def is_narrow() -> bool:
    """Whether the figure being drawn is for one column, and so has room for less detail."""
    return _WIDTH.get() < NARROW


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


def canvas(
    panels: int,
    across: int,
    height: float,
    footnote: str = "",
    extra: float = 0.8,
    may_stack: bool = True,
    **shared: Any,
) -> tuple[Any, list[Any]]:
    """A figure with this many panels, each `height` inches tall; fewer `across` if it is narrow."""
    from simulator.reporting import layout

    width, across = _WIDTH.get(), min(across, panels)
    if is_narrow():
        height, extra = 0.75 * height, 0.75 * extra
    if may_stack:
        across = layout.panels_across(panels, across, height, width / WIDTH)
    size = width, min(height * ceil(panels / across) + extra, 60)
    figure, axes = layout.grid(panels, across, size, **shared)
    if footnote:
        figure.footnote = figure.supxlabel(footnote, size=7.5, color="#555555")
    return figure, axes


def legend(figure: Any, entries: dict[str, Any], across: int = 5) -> None:
    from simulator.reporting import layout

    layout.add_legend(figure, list(entries.values()), distinct(entries), across)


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


def model_styles(names: Sequence[str], leaders: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """Each model's `color` and `marker`. A bundled model has the same ones everywhere.

    Other models take the free ones in order. If those run out, the `leaders` still differ.
    """
    own = [name for name in names if name not in (*BUNDLED, HUMAN, OTHER)]
    taken = [name for name in BUNDLED if name in names]
    if leaders and len(own) + len(taken) > len(PALETTE):
        own.sort(key=lambda name: name not in leaders)
        taken = [name for name in taken if name in leaders]
    free = sorted(set(range(len(PALETTE))) - set(map(BUNDLED.index, taken)))
    places = {name: (n, n) for n, name in enumerate(BUNDLED)}
    for n, name in enumerate(own):
        repeat, place = divmod(n, len(free))
        places[name] = free[place], (free[place] + repeat) % len(MARKERS)
    styles = {name: (PALETTE[colour], MARKERS[mark]) for name, (colour, mark) in places.items()}
    styles = {HUMAN: (GREY, "d")} | styles | {OTHER: ("#222222", ".")}
    return {name: {"color": colour, "marker": mark} for name, (colour, mark) in styles.items()}


def leading_models(table: pd.DataFrame) -> list[str]:
    """The models to show by name: `human`, and those whose share is ever highest."""
    peaks = table.groupby("model", sort=False)["share"].max().drop(HUMAN, errors="ignore")
    # "Other" never stands for a single model.
    kept = peaks.index if len(peaks) <= MOST_MODELS + 1 else peaks.nlargest(MOST_MODELS).index
    return [model for model in table["model"].unique() if model == HUMAN or model in kept]


def with_others(table: pd.DataFrame, leaders: Sequence[str], keys: list[str]) -> pd.DataFrame:
    """The leaders' rows, then the share of the rest as OTHER for each combination of `keys`."""
    leads = table["model"].isin(leaders)
    rest = table[~leads].groupby(keys, sort=False, as_index=False)["share"].sum()
    return pd.concat([table[leads], rest.assign(model=OTHER)], ignore_index=True)
