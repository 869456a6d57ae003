"""A report's text, tables and figures on the page. A user's names always stay text."""

import base64
import re
from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path
from typing import Any
from uuid import uuid4

import jinja2
import streamlit as st

from simulator import reporting
from simulator.reporting.page import image
from simulator.reporting.report import ADVICE, ReportFigure, ReportTable, kind_of
from simulator.reporting.style import COLUMN, WIDTH, drawn
from simulator.reporting.wording import capitalised

MARKUP = re.compile(r"[\\`*_\[<$~#&@]|:\S|www\.|-[->]|^[-+>]|^\d+[.)] ")


def as_text(text: str) -> str:
    """For the elements that read Markdown. Screen readers say each escape, so few get any."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text) if MARKUP.search(text) else text


def style() -> None:
    st.html(Path(__file__).with_name("page.css"))
    st.html(Path(reporting.__file__).with_name("tables.css"))


def heading(text: str, level: int = 2) -> None:
    st.html(f'<h{level} class="heading">{escape(text)}</h{level}>')


def prose(texts: Iterable[str], kind: str = "") -> str:
    """As HTML. Advice on which command to run next is of no use here."""
    said = [f"<p>{escape(text)}</p>" for text in texts if text and kind_of(text) != ADVICE]
    return f'<div class="prose {kind}">{"".join(said)}</div>' if said else ""


def paragraphs(texts: Iterable[str], kind: str = "") -> None:
    if html := prose(texts, kind):
        st.html(html)


def note(text: str) -> None:
    paragraphs([text], "note")


def error(problem: object) -> None:
    st.error(as_text(" ".join(str(problem).splitlines())))


def start_download(name: str, text: str) -> None:
    """Streamlit's own button would fetch its file before a value that is being typed is taken."""
    source = f"data:text/plain;base64,{base64.b64encode(text.encode()).decode()}"
    link = f'Object.assign(document.createElement("a"), {{href: "{source}", download: "{name}"}})'
    # A script runs again only if its text has changed.
    st.html(f"<script>{link}.click() // {uuid4()}</script>", unsafe_allow_javascript=True)


@cache
def _macros() -> Any:
    loader = jinja2.FileSystemLoader(reporting.__path__)
    return jinja2.Environment(loader=loader, autoescape=True).get_template("macros.html").module


def tables(sheets: Iterable[ReportTable]) -> None:
    for sheet in sheets:
        title, table = escape(sheet.title), _macros().table(sheet)
        if sheet.is_open:
            st.html(f'<div class="sheet"><h3 class="heading">{title}</h3>{table}</div>')
        else:
            st.html(f'<details class="sheet"><summary>{title}</summary>{table}</details>')


def figure_title(chart: ReportFigure) -> str:
    return capitalised(chart.name.replace("_", " "))


def figure_html(chart: ReportFigure) -> str:
    """It is drawn for a wide page and for a phone, and the style sheet shows one."""
    caption, pictures = escape(chart.caption), []
    for kind, width, dpi in (("wide", WIDTH, 170), ("narrow", COLUMN, 240)):
        png = base64.b64encode(image(drawn(chart.draw, width), dpi=dpi)).decode()
        source = f"data:image/png;base64,{png}"
        pictures.append(f'<img class="{kind}" alt="{escape(figure_title(chart))}" src="{source}">')
    return f'<figure class="chart">{"".join(pictures)}<figcaption>{caption}</figcaption></figure>'
