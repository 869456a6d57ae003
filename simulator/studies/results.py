"""The object that every command returns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError, match_name
from simulator.engine.folder import PAGE, claim, read_outcome, store_report
from simulator.engine.outcome import Outcome, fingerprint
from simulator.reporting import export
from simulator.reporting.export import plain_report
from simulator.reporting.report import Finding, Report, ReportTable
from simulator.reporting.style import WIDTH, drawn
from simulator.scenario import migrations
from simulator.scenario.registry import POLICIES
from simulator.studies.index import study_named
from simulator.studies.worlds import split

OLD_LEADER_NOTE = (
    "These results are from an early version. Wherever the leading model's share is said to be of "
    "those who use a model, it is of all applicants, including those who write by hand."
)


def build_report(outcome: Outcome) -> Report:
    """From the stored tables alone. A user's study that is not loaded gets a plain one."""
    study = study_named(outcome.command)
    if not study:
        return plain_report("", outcome)
    worlds = {name: _up_to_date(own) for name, own in split(outcome).items()}
    if worlds:
        report: Report = study.build_worlds_report(outcome, worlds)
    else:
        report = study.build_report(_up_to_date(outcome))
    if migrations.has_only_old_leader(outcome.command, outcome.tables):
        report.findings.insert(0, Finding("old_leader", OLD_LEADER_NOTE))
    return report


def _up_to_date(outcome: Outcome) -> Outcome:
    """Older results in today's shape, so that no report has to know of them."""
    tables, options = migrations.with_later_tables(outcome.command, outcome.tables), outcome.options
    if migrations.has_only_old_leader(outcome.command, tables):
        tables = {name: migrations.with_old_leader_as_leader(own) for name, own in tables.items()}
        if options.get("metric") == migrations.OLD_LEADER:
            options = options | {"metric": migrations.LEADER}
    return replace(outcome, tables=tables, options=options)


class Results(Outcome):
    """Pandas tables, as `tables["summary"]` or `.summary`, with their findings and figures."""

    folder: Path | None = None  # Where they were last saved or read from.
    _inputs: Sequence[Path] = ()  # The files that the command read, which `save` must spare.

    @classmethod
    def of(cls, outcome: Outcome, folder: Path | None = None) -> "Results":
        results = cls(**vars(outcome))
        results.folder = folder
        return results

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"No table '{name}'. These results have: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Results of {self.command}: {', '.join(self.tables)}>"

    def __str__(self) -> str:
        rests_on = "\n- ".join(["What this rests on:", *self.assumptions])
        notes = [f"Note: {note}" for note in self.notes]
        memo = ["\n".join([s.heading, *s.paragraphs]) for s in self._report.memo if s.paragraphs]
        answer = filter(None, [*self.findings, self._report.snippet])
        return "\n\n".join([self._report.title, *notes, *answer, *memo, rests_on])

    def _repr_html_(self) -> str:
        from simulator.reporting.page import notebook_html

        return notebook_html(self._report, self)

    @cached_property
    def _report(self) -> Report:
        return build_report(self)

    @property
    def findings(self) -> list[Finding]:
        """The report's sentences, the answer first. Each also has a `kind` and `values`."""
        said = [*self._report.findings, *self._report.details]
        return [text if isinstance(text, Finding) else Finding("other", text) for text in said]

    @property
    def assumptions(self) -> list[str]:
        """What the findings rest on."""
        return list(self._report.assumptions)

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        return [chart.name for chart in self._report.figures]

    def world(self, name: str) -> "Results":
        """Of several worlds, one: with all the findings and figures that it has when run alone."""
        worlds = split(self)
        return Results.of(worlds[match_name(name, worlds, "world of these results")])

    def plot(self, name: str | None = None, *, width: float = WIDTH, footnote: bool = True) -> Any:
        """A matplotlib figure, `width` inches wide; by default the main one.

        A journal's column is about 3.3 inches. If you leave out the footnote, which says what the
        figure assumes, say that in your caption.
        """
        if not isinstance(width, Real) or not 2.5 <= float(width) <= 30:
            raise InputError(f"width: give inches, from 2.5 to 30, not {width!r}.")
        charts = {chart.name: chart for chart in self._report.figures}
        wanted = name or next(iter(charts), "")
        return drawn(charts[match_name(wanted, charts, "figure")].draw, width, footnote)

    def to_latex(self, table: str | pd.DataFrame | None = None) -> str:
        """A table as a LaTeX `tabular`, with intervals. It needs the booktabs package.

        Give a table's name, some rows and columns of one, or the title of a table in the report.
        The default is the report's main table.
        """
        return export.to_latex(self._sheet(table))

    def to_markdown(self, table: str | pd.DataFrame | None = None) -> str:
        """A table as Markdown, with intervals. It takes what `to_latex` takes."""
        return export.to_markdown(self._sheet(table))

    def _sheet(self, table: str | pd.DataFrame | None) -> ReportTable:
        if isinstance(table, pd.DataFrame):
            has_names = any(table.index.names)  # As after `set_index` or `groupby`.
            return export.with_intervals("", table.reset_index(drop=not has_names))
        if table in self.tables:
            return export.with_intervals(table, self.tables[table])
        report = self._report
        shown = [*(section.table for section in report.memo), *report.tables, report.parameters]
        sheets = {sheet.title: sheet for sheet in shown if sheet}
        names = [*sheets, *self.tables]
        name = match_name(names[0] if table is None else str(table), names, "table")
        return sheets.get(name) or self._sheet(name)

    def save(self, folder: str | Path, *, force: bool = False, report: bool = True) -> Path:
        """Write the results folder. One that holds files is refused unless `force` is set."""
        path = Path(folder).expanduser()
        with claim(path, self._inputs) as held:
            run = fingerprint(self.command, self.scenario, self.options)
            held.admit(run, force, resume=False, new=[PAGE] if report else [])
            held.commit(self)
            self.folder = path
            if report:
                write_page(self)
        return path


def write_page(results: Results) -> None:
    from simulator.reporting.page import report_files

    assert results.folder
    store_report(results.folder, report_files(results._report, results))


def load_results(dir: str | Path) -> Results:
    """The results that a command, or `save`, stored in a folder."""
    path = Path(dir).expanduser()
    path = path.parent if path.name in ("manifest.json", "report.html") else path
    return Results.of(read_outcome(path), path)


def report(dir: str | Path) -> Results:
    """Draw the figures and the page again from stored results."""
    results = load_results(dir)
    policies = results.scenario.policies if results.scenario else {}
    if unknown := [name for name, policy in policies.items() if policy.kind not in POLICIES]:
        results.notes.append(
            f"The code of {listing(unknown)} is not loaded, so its own sentences, tables and "
            "figures are left out. To have them, add --import FILE.py."
        )
    write_page(results)
    return results
