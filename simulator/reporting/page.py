"""The figures as files, and one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2

from simulator.engine.folder import FIGURES, PAGE
from simulator.engine.outcome import Outcome
from simulator.reporting.report import Report
from simulator.reporting.style import COLUMN, drawn, house_style

KINDS: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # Nearly as small, in half the time.
    "svg": {"metadata": {"Date": None}},  # With no date, a file repeats exactly.
    "pdf": {"metadata": {"CreationDate": None}},
}


def image(figure: Any, kind: str = "png", dpi: int = 200) -> bytes:
    """A figure from `drawn` as a file. Its layout is then fixed."""
    from simulator.reporting import layout  # Matplotlib is slow to import.

    buffer = io.BytesIO()
    with house_style(), layout.plain_fonts():
        if figure.get_layout_engine():
            layout.freeze(figure)
        figure.savefig(buffer, format=kind, dpi=dpi, **KINDS[kind])
    return buffer.getvalue()


def report_files(report: Report, outcome: Outcome) -> dict[str, bytes]:
    """The figures and then the page, by their paths in a results folder."""
    files, pictures, narrow = {}, {}, {}
    for chart in report.figures:
        figure = drawn(chart.draw)
        for kind in KINDS:
            files[f"{FIGURES}/{chart.name}.{kind}"] = image(figure, kind)
        pictures[chart.name] = _encoded(files[f"{FIGURES}/{chart.name}.png"])
    # A layout is slow, so only the first figure gets one for phones. The others scroll sideways.
    for chart in report.figures[:1]:
        narrow[chart.name] = _encoded(image(drawn(chart.draw, COLUMN), dpi=220))
    page = _render("page.html", report=report, outcome=outcome, pictures=pictures, narrow=narrow)
    return files | {PAGE: page.encode()}


def notebook_html(report: Report, outcome: Outcome) -> str:
    """The findings, the main figure and the main tables, in the notebook's own style."""
    picture = _encoded(image(drawn(report.figures[0].draw), dpi=150)) if report.figures else ""
    return _render(
        "notebook.html", report=report, notes=outcome.notes, tables=outcome.tables, picture=picture
    )


def _encoded(png: bytes) -> str:
    return base64.b64encode(png).decode()


def _render(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return templates.get_template(template).render(kinds=KINDS, **values)
