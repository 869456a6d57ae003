"""The comparison: the answer to the scenario's question, and what lies behind it."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from simulator.engine.outcome import fingerprint
from simulator.explorer import address, display, uploads
from simulator.explorer.controls import Chosen
from simulator.explorer.memory import remembering
from simulator.explorer.previews import compare_gradually
from simulator.explorer.shown import FINISHED, JOBS, Shown, results_button
from simulator.reporting.arm_wording import describe_arm, describe_baseline, limits_of
from simulator.reporting.findings import kind_of
from simulator.reporting.style import WIDTH
from simulator.reporting.wording import capitalised
from simulator.scenario.schema import BASELINE, Scenario


def show(chosen: Chosen) -> None:
    scenario = chosen.scenario
    options = {"name": scenario.name, "question": scenario.question}
    key = fingerprint("compare", scenario, options)
    # Every place is emptied before the run, so that nothing of the last settings stays in view.
    with st.container(horizontal=True, vertical_alignment="center"):
        text = uploads.scenario_file(scenario)
        st.download_button("Download the scenario", text, "scenario.toml", on_click="ignore")
        download = st.empty()
        with download:
            results_button(None)
    status, body = st.empty(), st.empty()
    if not (shown := FINISHED.items().get(key)):
        body.html('<p class="note">The first results will appear here.</p>')
        status.progress(0.0, "Simulating")

        def progress(done: int, total: int, message: str) -> None:
            if not chosen.scenario.long_run:
                total = scenario.replicates * (1 + len(scenario.default_arms()))
            status.progress(min(1.0, done / total), f"{message}: {done:,} of {total:,} markets")

        with remembering(JOBS, progress) as runner:
            for results in compare_gradually(scenario, runner):
                shown = Shown(results)
                if results.market.replicates < scenario.replicates:
                    _provisional(shown, scenario, body)
        assert shown
        FINISHED.add({key: shown})
    status.progress(1.0, "Drawing")
    with body.container():
        _final(shown, chosen)
    with download:
        results_button(shown)
    count = scenario.replicates
    status.caption(f"All {count} replicates are in." if count > 1 else "The one replicate is in.")


def _provisional(shown: Shown, scenario: Scenario, place: DeltaGenerator) -> None:
    picture = display.figure_html(shown.report.figures[0], [WIDTH])
    done = shown.results.market.replicates
    with place.container():
        said = f"Provisional: from {done} of {scenario.replicates} replicates."
        display.paragraphs([said, *shown.results.notes], "caution")
        display.paragraphs(shown.report.findings[:1], "answer")
        st.html(picture)


def _final(shown: Shown, chosen: Chosen) -> None:
    results, report = shown.results, shown.report
    shown.opening()
    if "unsettled" in map(kind_of, report.findings) and not chosen.scenario.long_run:
        change = {f"{chosen.prefix}long-run": ["yes"]}
        st.button("Play on until it settles", on_click=address.change, args=[change])
    leading = [c for c in report.figures if c is report.figures[0] or c.name == "convergence"]
    for chart in leading:
        shown.figure(chart)
    if len(arms := results.options["arms"]) > 1:
        display.heading("What is compared")
        display.definitions({arm: _meaning(chosen.scenario, arm) for arm in arms})
    display.heading("In more detail")
    display.paragraphs(report.details)
    for sheet in (sheet for sheet in report.tables if sheet.is_open):
        display.table(sheet)
    folded_away = (sheet for sheet in report.tables if not sheet.is_open)
    shown.more(
        [c for c in report.figures if c not in leading], folded_away, f"{chosen.prefix}figure"
    )


def _meaning(scenario: Scenario, arm: str) -> str:
    what = describe_baseline(scenario) if arm == BASELINE else describe_arm(scenario, arm)
    return f"{capitalised(', '.join([what, *limits_of(scenario, arm)]))}."
