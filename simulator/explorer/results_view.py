"""Running a study for someone who is waiting, remembering it, and showing its own report."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Lock
from typing import Any, Generic, TypeVar

import streamlit as st

from simulator.engine.execution import Progress, Runner
from simulator.engine.jobs import Output
from simulator.explorer import address, display, uploads
from simulator.explorer.editing import Control, in_page_words
from simulator.explorer.preview import markets_left, previews
from simulator.reporting.report import Report, ReportFigure
from simulator.scenario.schema import Scenario
from simulator.studies.results import Results, build_report

Item = TypeVar("Item")


class Recent(Generic[Item]):
    """Forgets the oldest items once their sizes pass `most`. The newest always stays."""

    def __init__(self, most: int, size: Callable[[Item], int] = lambda _: 1) -> None:
        self._most, self._size, self._lock = most, size, Lock()
        self._items: dict[str, Item] = {}

    def items(self) -> dict[str, Item]:
        with self._lock:
            return dict(self._items)

    def add(self, new: Mapping[str, Item]) -> None:
        with self._lock:
            self._items = {key: item for key, item in self._items.items() if key not in new}
            self._items |= new
            total = sum(map(self._size, self._items.values()))
            while total > self._most and len(self._items) > 1:
                total -= self._size(self._items.pop(next(iter(self._items))))


def finished_jobs(most_bytes: int = 300_000_000) -> Recent[Output]:
    return Recent(most_bytes, lambda output: sum(rows.nbytes for rows in output.values()))


@contextmanager
def remembering(jobs: Recent[Output], progress: Progress) -> Iterator[Runner]:
    """A runner whose work is kept even if it is interrupted, as it is by any click."""
    with Runner(progress=progress, finished=jobs.items()) as runner:
        try:
            yield runner
        finally:
            jobs.add(runner.finished)


@dataclass
class Shown:
    results: Results
    _pictures: dict[str, str] = field(default_factory=dict)

    @cached_property
    def report(self) -> Report:
        return build_report(self.results)

    def picture(self, chart: ReportFigure) -> str:
        if chart.name not in self._pictures:
            self._pictures[chart.name] = display.figure_html(chart)
        return self._pictures[chart.name]

    def size(self) -> int:
        return 20_000_000 + sum(t.memory_usage().sum() for t in self.results.tables.values())


JOBS = finished_jobs()
FINISHED: Recent[Shown] = Recent(400_000_000, Shown.size)


def played(kind: Any, scenario: Scenario, preview: bool = False, **options: Any) -> Shown:
    key = kind.__name__ + uploads.scenario_file(scenario)
    status, body, expected = st.empty(), st.empty(), 0

    def progress(done: int, total: int, message: str) -> None:
        total = max(total, expected)
        status.progress(done / total, display.as_text(f"{message}: {done:,} of {total:,} markets"))

    if not (shown := FINISHED.items().get(key)):
        status.progress(0.0, "Simulating")
        study = kind.given(scenario=scenario, **options)
        with remembering(JOBS, progress) as runner:
            expected = markets_left(study, runner) if preview else 0
            for caution, chart in previews(study, runner) if preview else ():
                picture = display.figure_html(chart)
                with body.container():
                    display.paragraphs([caution], "caution")
                    st.html(picture)
            shown = Shown(study.results(runner))
        shown.picture(shown.report.figures[0])
    FINISHED.add({key: shown})  # Also when it was there, so that what is in use is kept longest.
    status.empty()
    body.empty()
    return shown


def show(shown: Shown, labels: Mapping[str, str]) -> None:
    results, report = shown.results, shown.report
    display.paragraphs([in_page_words(note, labels) for note in results.notes], "caution")
    display.paragraphs(report.findings, "answer")
    for chart in report.figures[:1]:
        st.html(shown.picture(chart))
    display.tables(sheet for sheet in report.tables if sheet.is_open)
    archive = partial(uploads.zipped, results)
    st.download_button("Download the results", archive, "results.zip", on_click="ignore")
    for heading, texts in report.sections().items():
        display.heading(heading)
        display.paragraphs(texts)
    display.heading("What this rests on")
    display.paragraphs(report.assumptions)
    display.tables(sheet for sheet in report.tables if not sheet.is_open)
    if charts := {chart.name: chart for chart in report.figures[1:]}:
        titles = {"none": "Choose a figure"}
        titles |= {name: display.figure_title(chart) for name, chart in charts.items()}
        name = address.choice(Control("figure", "More figures", "", "none", titles), st.selectbox)
        if name in charts:
            st.html(shown.picture(charts[name]))
