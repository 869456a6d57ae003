"""The figures as files, and one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2

from simulator.engine.outcome import Outcome
from simulator.engine.ownership import FIGURES, PAGE
from simulator.reporting.report import Report
from simulator.reporting.style import COLUMN, drawn, house_style

KINDS = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # No dates: files repeat.


def image(figure: Any, kind: str = "png", dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=KINDS[kind])
    return buffer.getvalue()


def report_files(report: Report, outcome: Outcome) -> dict[str, bytes]:
    """The figures and then the page, by their paths in a results folder."""
    files, pictures, narrow = {}, {}, {}
    for chart in report.figures:
        figure = drawn(chart.draw)
        for kind in KINDS:
            files[f"{FIGURES}/{chart.name}.{kind}"] = image(figure, kind)
            figure.set_layout_engine("none")  # The layout is settled; working it out again is slow.
        pictures[chart.name] = _encoded(files[f"{FIGURES}/{chart.name}.png"])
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
