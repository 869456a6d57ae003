"""The figures as files, and one page that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2

from simulator.files.atomic import write_text, writing
from simulator.reporting.report import Report
from simulator.reporting.style import drawn, house_style
from simulator.storage.folder import DRAWN, FIGURES, PAGE
from simulator.storage.outcome import Outcome

KINDS = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}  # No dates: files repeat.


def image(figure: Any, kind: str = "png", dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=KINDS[kind])
    return buffer.getvalue()


def write_report(report: Report, outcome: Outcome, folder: Path) -> Path:
    (folder / FIGURES).mkdir(exist_ok=True)
    names = [f"{chart.name}.{kind}" for chart in report.figures for kind in KINDS]
    write_text(folder / FIGURES / DRAWN, "\n".join(names))
    pictures, narrow = {}, {}
    for chart in report.figures:
        figure = drawn(chart.draw)
        for kind in KINDS:
            data = image(figure, kind)
            figure.set_layout_engine("none")  # The layout is settled; working it out again is slow.
            with writing(folder / FIGURES / f"{chart.name}.{kind}") as file:
                file.write(data)
            if kind == "png":
                pictures[chart.name] = base64.b64encode(data).decode()
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("page.html").render(
        report=report, outcome=outcome, pictures=pictures, narrow=narrow, kinds=KINDS
    )
    write_text(folder / PAGE, page)
    return folder / PAGE
