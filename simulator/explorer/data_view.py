"""Uploading a log or a table, to see the market that it implies, and uploading a scenario."""

import hashlib
from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer import address, display, results_view, uploads
from simulator.explorer.editing import Control, in_page_words, of_field
from simulator.explorer.results_view import FINISHED, Recent, Shown
from simulator.judges.calibrate import Calibrate
from simulator.scenario.schema import Scenario
from simulator.studies.options import options_of

UPLOADED: Recent[Scenario] = Recent(20)
FILES = "log files"  # In the session, since an upload control forgets them when it is out of view.
WHICH_KIND = "What does the file hold?"
KINDS = {
    "log": "A log: a row for each score, or for each comparison of two texts",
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
            "writer. Files are read on the computer that runs the explorer, and are not stored."
        ]
    )
    if new := _uploaded("Your log or table: CSV, TSV, JSON, Parquet or Excel", "log"):
        st.session_state[FILES] = new
        _empty("log")
        address.forget("log.")
        st.rerun()
    if not (files := st.session_state.get(FILES)):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        display.paragraphs([f"Loaded: {', '.join(name for name, _ in files)}"])
        st.button("Remove", on_click=st.session_state.pop, args=[FILES])
    kind = address.choice(Control("log.kind", WHICH_KIND, "", "", KINDS))
    with st.expander("How to read the file"):
        options, labels = _reading_controls()
    if kind:
        try:
            shown = _calibration(files, options | {"matrix": None if kind == "log" else kind})
            display.heading(shown.report.title)
            has_market = "scenario.toml" in shown.results.files
            if has_market and st.button("See the market that this implies", type="primary"):
                _open(uploads.implied_market(shown.results))
                st.rerun()
            results_view.show(shown, labels)
        except InputError as error:
            display.error(in_page_words(str(error), labels))


def _reading_controls() -> tuple[dict[str, Any], dict[str, str]]:
    """The values of those options of `calibrate` that have a title, and each flag's label."""
    options, labels = {}, {"--matrix": WHICH_KIND}
    for name, (field, option) in options_of(Calibrate).items():
        if field.title:
            labels[option.written] = field.title
            is_switch, is_several = field.default is False, field.default in ([], {})
            control = of_field(f"log.{name}", field, False if is_switch else "")
            example = f"{option.metavar}, …" if is_several else option.metavar
            value = address.choice(control, **{} if is_switch else {"placeholder": example})
            options[name] = (
                [v for v in map(str.strip, value.split(",")) if v] if is_several else value or None
            )
    return options, labels


def load_scenario_control() -> None:
    with st.popover("Load a scenario"):
        label = "A scenario.toml or manifest.json, with any evidence file that it names"
        if files := _uploaded(label, "scenario"):
            try:
                _open(uploads.read_scenario(files))
            except InputError as error:
                display.error(error)
            else:
                _empty("scenario")
                st.rerun()


def _open(scenario: Scenario) -> None:
    """It opens as it is in the file, whatever was changed since it was last loaded."""
    name = f"upload-{hashlib.sha256(uploads.scenario_file(scenario).encode()).hexdigest()[:16]}"
    UPLOADED.add({name: scenario})
    address.forget(f"{name}.")
    address.change({"scenario": [name], "view": []})


def _uploaded(label: str, name: str) -> uploads.Files:
    key = f"{name} upload {st.session_state.setdefault(f'{name} uploads', 0)}"
    files = st.file_uploader(label, accept_multiple_files=True, key=key)
    return [(file.name, file.getvalue()) for file in files]


def _empty(name: str) -> None:
    st.session_state[f"{name} uploads"] += 1  # A new key makes a new control.


def _calibration(files: uploads.Files, options: dict[str, Any]) -> Shown:
    key = repr([options, *((name, hashlib.sha256(data).hexdigest()) for name, data in files)])
    if not (shown := FINISHED.items().get(key)):
        shown = Shown(uploads.calibrated(files, options))
        FINISHED.add({key: shown})
    return shown
