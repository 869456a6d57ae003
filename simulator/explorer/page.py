"""The explorer's page. Streamlit runs this script again at every change."""

import sys
from functools import partial
from typing import Any

import streamlit as st

from simulator.common.errors import InputError, RunError
from simulator.explorer.controls import as_text, sidebar
from simulator.explorer.previews import compare_gradually, network_figure, zipped
from simulator.reporting.page import image
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.writing import to_toml
from simulator.studies.results import Results, build_report


def picture(place: Any, figure: Any) -> None:
    place.image(image(figure, dpi=150), width="stretch")


def show_network(scenario: Scenario) -> None:
    st.subheader("Who writes with what")
    last = scenario.rounds - 1
    round = st.slider("Round", 0, last, last) if last else 0
    arms = [BASELINE, *scenario.default_arms()]
    other = st.selectbox("Beside the baseline", arms[1:]) if len(arms) > 2 else arms[-1]
    shown = list(dict.fromkeys([BASELINE, other]))
    for column, arm in zip(st.columns(len(shown)), shown, strict=True):
        column.caption(as_text(arm))
        picture(column, network_figure(scenario, arm, round))


def show_details(results: Results) -> None:
    report = build_report(results)
    st.download_button(
        "Download the results", partial(zipped, results), "results.zip", on_click="ignore"
    )
    sheet = report.tables[0]
    st.subheader(sheet.title)
    st.table(
        [dict(zip(sheet.columns, map(as_text, row), strict=True)) for row in sheet.rows],
        hide_index=True,
    )
    st.subheader("What this rests on")
    st.markdown("\n".join(f"- {as_text(line)}" for line in [*results.notes, *report.assumptions]))
    charts = {
        chart.name.replace("_", " "): chart
        for chart in report.figures
        if chart.name != "convergence"
    }
    chart = charts[st.selectbox("More figures", list(charts))]
    picture(st, results.plot(chart.name))
    st.caption(chart.caption)


def main() -> None:
    st.set_page_config("hiresim", layout="wide")
    st.html("<style>.block-container { max-width: 70rem; padding-top: 3rem }</style>")
    with st.sidebar:
        scenario = sidebar(sys.argv[1])
    if scenario is None:
        st.info("A setting needs fixing; its message is beside it, in the side panel.")
        return
    st.subheader(as_text(scenario.question or f"Where does '{scenario.name}' go?"))
    curves, status, findings, network = st.empty(), st.empty(), st.empty(), st.container()
    st.download_button(
        "Download the scenario", to_toml(scenario), "scenario.toml", on_click="ignore"
    )
    st.caption("`hiresim compare scenario.toml` gives the same numbers.")

    def progress(done: int, total: int, _: str) -> None:
        status.progress(done / total, "Sharpening as replicates come in")

    memory = st.session_state.setdefault("finished jobs", {})
    for step, results in enumerate(compare_gradually(scenario, memory, progress)):
        picture(curves, results.plot("convergence"))
        findings.markdown("\n\n".join(map(as_text, results.findings)).replace("\\`", ""))
        if step == 0:
            with network:
                show_network(scenario)
    status.caption(f"All {scenario.replicates} replicates are in.")
    show_details(results)


if __name__ == "__main__":
    try:
        main()
    except (InputError, RunError) as error:
        st.error(as_text(str(error)))
