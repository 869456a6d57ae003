"""Finished results with their report, and the parts of the page that every study has."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial

import streamlit as st

from simulator.explorer import address, display, uploads
from simulator.explorer.memory import Recent, finished_jobs
from simulator.explorer.settings import Setting
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.studies.results import Results, build_report

FIGURE_TITLES = {
    "convergence": "The leading model's share over time",
    "winners": "Which model wins",
    "effects": "Effects, with intervals",
    "writer_shares": "What applicants write with",
    "judge_shares": "What employers screen with",
    "lifts": "Each judge's bias for each writer",
    "adopters": "What adopters gain",
}


@dataclass
class Shown:
    results: Results
    _pictures: dict[str, str] = field(default_factory=dict)

    @cached_property
    def report(self) -> Report:
        return build_report(self.results)

    def figure(self, chart: ReportFigure) -> None:
        if chart.name not in self._pictures:
            self._pictures[chart.name] = display.figure_html(chart)
        st.html(self._pictures[chart.name])

    def opening(self) -> None:
        display.paragraphs(self.results.notes, "caution")
        display.paragraphs(self.report.findings[:1], "answer")
        display.paragraphs(self.report.findings[1:])

    def more(self, charts: list[ReportFigure], sheets: Iterable[ReportTable], key: str) -> None:
        display.heading("What this rests on")
        display.paragraphs(self.report.assumptions)
        if sheets := list(sheets):
            with st.expander("More tables"):
                for sheet in sheets:
                    display.table(sheet)
        if charts:
            titles = {c.name: FIGURE_TITLES.get(c.name, display.figure_title(c)) for c in charts}
            options = {"none": "Choose a figure"} | titles
            name = address.widget(Setting(key, "More figures", "", "none", options=options))
            for chart in (chart for chart in charts if chart.name == name):
                self.figure(chart)


def results_button(shown: Shown | None) -> None:
    """Until the results are in, it is there but cannot be pressed."""
    if shown is None:
        st.button("Download the results", disabled=True)
    else:
        archive = partial(uploads.zipped, shown.results)
        st.download_button("Download the results", archive, "results.zip", on_click="ignore")


JOBS = finished_jobs()
FINISHED: Recent[Shown] = Recent(
    400_000_000,
    lambda shown: 20_000_000 + sum(t.memory_usage().sum() for t in shown.results.tables.values()),
)
