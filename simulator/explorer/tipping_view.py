"""Where the present settings stand against the tipping point."""

import streamlit as st

from simulator.common.errors import InputError
from simulator.engine.outcome import fingerprint
from simulator.experiments.playing import for_search
from simulator.explorer import display, limits
from simulator.explorer.controls import Chosen
from simulator.explorer.memory import remembering
from simulator.explorer.previews import tipping_point
from simulator.explorer.shown import FINISHED, JOBS, Shown, results_button


def show(chosen: Chosen) -> None:
    scenario = for_search(chosen.scenario)
    display.note(
        "How much self-preference would it take for this market to lock in? The search keeps your "
        "other settings and applies no policy. It plays a few hundred markets."
    )
    try:
        limits.check_search(scenario)
    except InputError as error:
        display.error(error)
        return
    key = fingerprint("tipping", scenario, {"name": scenario.name})
    download, status, body = st.empty(), st.empty(), st.empty()
    with download:
        results_button(None)
    if not (shown := FINISHED.items().get(key)):
        body.html('<p class="note">The tipping point will appear here.</p>')
        status.progress(0.0, "Searching")

        def progress(done: int, total: int, message: str) -> None:
            status.progress(done / total, display.as_text(message))

        with remembering(JOBS, progress) as runner:
            shown = Shown(tipping_point(scenario, runner))
        FINISHED.add({key: shown})
    with body.container():
        shown.opening()
        shown.figure(shown.report.figures[0])
        display.paragraphs(shown.report.details)
        for sheet in shown.report.tables:
            display.table(sheet)
        shown.more([], [], "")
    with download:
        results_button(shown)
    status.caption("The search is finished.")
