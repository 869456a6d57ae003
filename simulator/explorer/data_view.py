"""Uploading a log or a table, to see the market that it implies, and uploading a scenario."""

import hashlib
from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer import address, display, uploads
from simulator.explorer.memory import Recent
from simulator.explorer.shown import FINISHED, Shown, results_button
from simulator.explorer.wording import log_control
from simulator.scenario.schema import Scenario

UPLOADED: Recent[Scenario] = Recent(20)
KINDS = {
    None: "A log: a row for each score, or for each comparison of two texts",
    "pass-rate": "A pass-rate table: the share of each writer's texts that each judge passes",
    "win-rate": "A win-rate table: the share of comparisons that each writer wins, by judge",
    "lift": "A lift table: what each writer adds to each judge's score, in standard deviations",
}


def show() -> None:
    display.heading("What do your own judges imply?", 1)
    display.paragraphs(
        [
            "A log of scores has the columns judge, item, writer and score. A log of comparisons "
            "has judge, a, b and winner. A table has a row for each judge and a column for each "
            "writer. Files are read on the computer that runs the explorer, and are not kept."
        ]
    )
    label = "Your log or table: CSV, TSV, JSON, Parquet or Excel"
    files = _files(st.file_uploader(label, accept_multiple_files=True, key="log"))
    matrix = st.radio(log_control("matrix"), list(KINDS), format_func=KINDS.__getitem__)
    with st.expander("How to read the file"):
        texts, order = _reading_controls()
    body = st.empty()
    if files:
        body.html('<p class="note">Reading the file.</p>')
        try:
            shown = _calibration(files, _options(texts) | order | {"matrix": matrix})
        except InputError as error:
            with body:
                display.error(error)
        else:
            with body.container():
                _report(shown)


def load_scenario_control() -> None:
    with st.popover("Load a scenario"):
        label = "A scenario.toml or manifest.json, with any evidence file that it names"
        key = f"scenario upload {st.session_state.setdefault('scenarios loaded', 0)}"
        if files := _files(st.file_uploader(label, accept_multiple_files=True, key=key)):
            try:
                scenario = uploads.read_scenario(files)
            except InputError as error:
                display.error(error)
            else:
                st.session_state["scenarios loaded"] += 1  # A new key empties the control.
                _open(scenario)
                st.rerun()


def _open(scenario: Scenario) -> None:
    """Its name in the address follows from its contents, so a later upload revives old links."""
    name = f"upload-{hashlib.sha256(scenario.model_dump_json().encode()).hexdigest()[:16]}"
    UPLOADED.add({name: scenario})
    address.change({"scenario": [name], "view": []})


def _files(uploaded: Any) -> uploads.Files:
    return [(file.name, file.getvalue()) for file in uploaded]


def _reading_controls() -> tuple[dict[str, list[str]], dict[str, bool]]:
    meanings = {
        "column": "If your headings differ, as in: judge=reviewer, score=grade",
        "judge": "Its name, if the log has no judge column. For several files, one for each.",
        "missing": "Values that are not real scores, as in: -1",
        "winner": "If the values are not a, b and tie, as in: 1=a, 2=b, 0=tie",
        "reference": "The writer that counts as zero. Usually this is human.",
        "family": "Models of one vendor share some errors, as in: alpha=acme, beta=acme",
        "rename": "If one model goes by two names, as in: acme/alpha-latest=alpha",
        "low-is-best": "Their names, or all, or none.",
        "rescale": "Those who scored some texts out of 10 and others out of 100, say. Or none.",
    }
    texts = {}
    for name, meaning in meanings.items():
        parts = st.text_input(log_control(name)).split(",")
        texts[name] = [part.strip() for part in parts if part.strip()]
        st.caption(display.as_text(meaning))
    order = {n.replace("-", "_"): st.checkbox(log_control(n)) for n in ("shuffled", "a-first")}
    st.caption("For comparisons with no column for the display order.")
    return texts, order


def _options(texts: dict[str, list[str]]) -> dict[str, Any]:
    names = {"column": "columns", "winner": "winners", "family": "families"}
    options = {names.get(flag, flag.replace("-", "_")): given for flag, given in texts.items()}
    return options | {"reference": ", ".join(texts["reference"]) or None}


def _calibration(files: uploads.Files, options: dict[str, Any]) -> Shown:
    key = repr([options, *((name, hashlib.sha256(data).hexdigest()) for name, data in files)])
    if not (shown := FINISHED.items().get(key)):
        shown = Shown(uploads.calibrated(files, options))
        FINISHED.add({key: shown})
    return shown


def _report(shown: Shown) -> None:
    report = shown.report
    display.heading(report.title)
    shown.opening()
    with st.container(horizontal=True):
        if "scenario.toml" in shown.results.files:
            try:
                market = uploads.implied_market(shown.results)
            except InputError as error:
                display.error(error)
            else:
                label = "See the market that this implies"
                st.button(label, type="primary", on_click=_open, args=[market])
        results_button(shown)
    for chart in report.figures[:1]:
        shown.figure(chart)
    display.paragraphs(report.details)
    for sheet in (sheet for sheet in report.tables if sheet.is_open):
        display.table(sheet)
    shown.more(report.figures[1:], (t for t in report.tables if not t.is_open), "log-figure")
