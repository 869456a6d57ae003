"""Fitting a figure to its width: the grid of panels, and text that wraps to the room it has."""

import io
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from math import ceil
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator

TALLEST = 9.0  # Inches: a page's column, with room for a caption.
LABEL_SHARE = 0.42  # The most of a figure's width that the names of rows may take.
TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # Publishers refuse the default, Type 3.


class Panel(Axes):
    def set_title(
        self, label: str, fontdict: Any = None, loc: Any = None, *more: Any, **style: Any
    ) -> Text:
        """A new title replaces ours, which matplotlib would keep as a separate, left-hand one."""
        ours: Text = self._left_title  # type: ignore[attr-defined]
        if loc == "center":
            ours.set_text("")
        fontdict = {"fontsize": ours.get_fontsize(), "fontweight": "bold"} | (fontdict or {})
        return super().set_title(label, fontdict, loc or "left", *more, **style)


class PaperFigure(Figure):
    """A figure that can be saved for a publisher, or shown in a notebook, as it is."""

    footnote: Text | None = None

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(TRUETYPE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def grid(
    panels: int, across: int, size: tuple[float, float], **shared: Any
) -> tuple[Any, list[Any]]:
    figure = PaperFigure(figsize=size, layout="constrained")
    FigureCanvasAgg(figure)  # Measures text.
    down = ceil(panels / across)
    for key, count in (("width_ratios", across), ("height_ratios", down)):
        if len(shared.get(key) or ()) != count:  # They were meant for another grid.
            shared.pop(key, None)
    shared["subplot_kw"] = {"axes_class": Panel} | shared.get("subplot_kw", {})
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for unused in axes[panels:]:
        unused.remove()
    for axis in axes[panels - across : panels]:
        axis.xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:panels]


def panels_across(panels: int, across: int, height: float, narrowing: float) -> int:
    """Fewer in a narrower figure, unless stacking them would run off the page."""
    fewest = max(1, min(across, int(across * narrowing + 0.3)))
    fitting = (n for n in range(fewest, across) if ceil(panels / n) * height <= TALLEST - 1)
    return next(fitting, across)


def wrap(text: Text, room: float, upright: bool = False, may_shrink: bool = True) -> float:
    """Break a text into even lines, at most `room` pixels long. Returns the height gained."""
    if not text.get_text() or not text.get_visible():
        return 0.0
    before, words = text.get_window_extent(), text.get_text().replace("-\n", "-").replace("\n", " ")
    box, lines = before, text.get_text().count("\n") + 1
    while (box.height if upright else box.width) > room and lines < 12:
        lines += 1
        widths = range(len(words) // lines + 1, len(words) + 1)
        breaks = (textwrap.wrap(words, width, break_long_words=False) for width in widths)
        text.set_text("\n".join(next(parts for parts in breaks if len(parts) <= lines)))
        box = text.get_window_extent()
    length = box.height if upright else box.width
    if length > room and may_shrink:  # One long word.
        text.set_fontsize(max(5.0, float(text.get_fontsize()) * room / length))
    return 0.0 if upright else box.height - before.height


def _fit_row_names(axis: Any, room: float) -> None:
    labels = axis.get_yticklabels()
    if any(label.get_window_extent().width > room for label in labels):
        size = min(labels[0].get_fontsize(), max(6, labels[0].get_fontsize() - 1))
        for label in labels:
            label.set_fontsize(size)
            wrap(label, room)
        smallest = min(size, *(label.get_fontsize() for label in labels))
        names = [label.get_text() for label in labels]
        axis.set_yticks(axis.get_yticks(), names, fontsize=smallest, linespacing=0.95)


def _row_crowding(axis: Any) -> float:
    """How many times taller a panel must be for the names of its rows to stand apart."""
    if not axis.axison or not isinstance(axis.yaxis.get_major_locator(), FixedLocator):
        return 1.0
    boxes = [label.get_window_extent() for label in axis.get_yticklabels() if label.get_text()]
    gap = 2 * axis.figure.dpi / 72
    needs = (
        (one.height + other.height + 2 * gap) / apart
        for one, other in pairwise(boxes)
        if (apart := abs(one.y0 + one.y1 - other.y0 - other.y1))
    )
    return float(max([1.0, *needs]))


def _make_room_for_rows(figure: Any) -> None:
    crowding = max(map(_row_crowding, figure.axes), default=1.0)
    heights = {round(axis.bbox.y0): axis.bbox.height for axis in figure.axes}
    _grow(figure, (min(crowding, 2) - 1) * sum(heights.values()))


def _ticks_collide(axis: Any) -> bool:
    low, high = sorted(axis.get_xlim())
    labels = [label for label in axis.get_xticklabels() if low <= label.get_position()[0] <= high]
    boxes = [label.get_window_extent().padded(1.5) for label in labels if not label.get_rotation()]
    return any(one.overlaps(other) for one, other in pairwise(boxes))


def _fit_ticks(axis: Any) -> None:
    """Fewer ticks on a scale; slanted ones where each is a name."""
    if isinstance(axis.xaxis.get_major_locator(), MaxNLocator):
        for bins in (4, 3, 2, 1):
            if not _ticks_collide(axis):
                return
            axis.locator_params(axis="x", nbins=bins)
    if _ticks_collide(axis):
        for label in axis.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")


def _grow(figure: Any, pixels: float) -> None:
    figure.set_figheight(figure.get_figheight() + pixels / figure.dpi)


def fit(figure: Any) -> None:
    """Lay the figure out: wrap every text that overflows, and grow by what that takes."""
    width = figure.bbox.width
    if getattr(figure, "footnote", None):
        _grow(figure, wrap(figure.footnote, 0.93 * width))
    for axis in figure.axes:
        _fit_row_names(axis, LABEL_SHARE * width)
    if not (engine := figure.get_layout_engine()):
        return
    for attempt in range(3):  # Wrapping moves the panels a little.
        engine.execute(figure)
        laid_out = figure.get_figheight(), [axis.get_ylabel() for axis in figure.axes]
        gained = _fit_panel_texts(figure, may_shrink=attempt > 0)
        if not gained or attempt == 2:
            _make_room_for_rows(figure)
        _grow(figure, gained)
        if not gained:
            break
    crowded = list(filter(_ticks_collide, figure.axes))
    for axis in crowded:
        _fit_ticks(axis)
    if crowded or laid_out != (figure.get_figheight(), [axis.get_ylabel() for axis in figure.axes]):
        engine.execute(figure)


def freeze(figure: Any) -> None:
    """Keep the panels and their labels in place. Otherwise each save works them out again."""
    figure.set_layout_engine(None)  # Not "none", which still draws the figure twice for a save.
    for panel in (panel for panel in figure.axes if isinstance(panel, Panel)):
        panel.apply_aspect()
        for axis in (panel.xaxis, panel.yaxis):
            if axis.get_label_text():
                axis.get_tightbbox()  # It moves the label beside the ticks.
            pixels = axis.label.get_transform().transform(axis.label.get_position())
            axis.set_label_coords(*panel.transAxes.inverted().transform(pixels))
            for tick in axis.majorTicks:
                tick.label1.set_in_layout(False)


@contextmanager
def plain_fonts() -> Iterator[None]:
    """Have matplotlib embed fonts without the tables that a PDF does not use.

    Trimming those to the letters in use would take a third of the time of saving the PDF.
    """
    load_font = subset.load_font

    def load_plain(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for table in {"GDEF", "GPOS", "GSUB", "MATH", "kern", "post"} & set(font.keys()):
            del font[table]
        if "glyf" in font:  # Numbers replace the glyphs' names, which were in "post".
            font.setGlyphOrder([".notdef", *map(str, range(1, font["maxp"].numGlyphs))])
        return font

    subset.load_font = load_plain
    try:
        yield
    finally:
        subset.load_font = load_font


def _fit_panel_texts(figure: Any, may_shrink: bool) -> float:
    gained: dict[int, float] = {}  # Pixels of height, by row of panels.
    for axis in figure.axes:
        box = axis.get_position(original=True).transformed(figure.transFigure)
        beside = [other.bbox.x0 for other in figure.axes if other.bbox.x0 > box.x1]
        right = min(beside, default=figure.bbox.width) - 5
        extra = wrap(axis._left_title, right - axis.bbox.x0, may_shrink=may_shrink)
        # A label is centred, and shares the gap beside it with its neighbour's.
        room = box.width + (right - box.x1) * (1 if beside else 2)
        extra += wrap(axis.xaxis.label, room, may_shrink=may_shrink)
        wrap(axis.yaxis.label, 1.1 * box.height, upright=True, may_shrink=may_shrink)
        gained[round(box.y0)] = max(gained.get(round(box.y0), 0), extra)
    return sum(gained.values())


def add_legend(figure: Any, handles: list[Any], names: list[str], across: int) -> None:
    """Above the panels: in one row if that fits, and otherwise in as many columns as do."""
    for columns in [len(names), *range(min(across, len(names) - 1), 0, -1)]:
        legend = figure.legend(handles, names, loc="outside upper center", ncols=max(1, columns))
        box = legend.get_window_extent()
        if box.width <= 0.96 * figure.bbox.width or columns <= 1:
            break
        legend.remove()
    rows = ceil(len(names) / max(1, columns))
    _grow(figure, box.height * (rows - 1) / max(1, rows))
