"""The report of `validate`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import records
from simulator.studies.validate import figures


def failures(table: pd.DataFrame) -> list[str]:
    return list(table.loc[~table["holds"].astype("boolean").fillna(True), "check"])


def _result(row: Any) -> str:
    if pd.isna(row["holds"]):
        return "not tested"
    allowed = "direction only" if pd.isna(row["tolerance"]) else f"±{100 * row['tolerance']:g}"
    return f"{'yes' if row['holds'] else 'NO'} ({allowed})"


def _table(title: str, table: pd.DataFrame, note: str = "") -> ReportTable:
    body = [
        [
            row["check"],
            row["role"],
            f"{100 * row['published']:.1f}",
            f"{100 * row['simulated']:.1f} [{100 * row['low']:.1f}, {100 * row['high']:.1f}]",
            _result(row),
        ]
        for row in records(table)
    ]
    return ReportTable(title, ["check", "role", "published", "simulated", "holds"], body, note)


def build_report(outcome: Outcome) -> Report:
    table, controls = outcome.tables["validation"], outcome.tables["controls"]
    report = Report("Does the model reproduce what was published?")
    answer, votes, misses, *sizes = _findings(table, controls)
    report.findings += [
        Finding("checks", answer, failed=failures(table)),
        Finding("misses", misses),
    ]
    report.details += [Finding("votes", votes), *(Finding("overshoots", text) for text in sizes)]
    tests = table["role"].eq("held-out") | table["check"].isin(failures(table))
    tests = table[tests].sort_values("holds", kind="stable")
    roles = (
        "An input goes straight into the model, and a fitted figure was used to set a parameter. "
        "Only held-out figures test the model."
    )
    report.tables += [
        _table("Tests and failures, in percent", tests, roles),
        _table("Inputs and fitted figures, in percent", table.drop(tests.index)),
        _table("The votes under other assumptions", controls, "These do not decide the exit code."),
    ]
    caption = "Published figures beside simulated ones. Checks of direction alone are in the table."
    report.figures.append(ReportFigure("validation", caption, partial(figures.validation, outcome)))
    report.assumptions += [
        "How applicants and employers learn is not validated. One survey gives the employers' "
        "rate of switching, and no data exist on the applicants'.",
        "The checks of the market use the bundled mixed-market, whatever --set changes.",
        outcome.market.evidence.data.note,
        "Brackets are 95% intervals of the simulation. The published figures have errors too.",
    ]
    return report


def _findings(table: pd.DataFrame, controls: pd.DataFrame) -> list[str]:
    tested, failed = table.dropna(subset="holds"), failures(table)
    answer = f"All {len(tested)} checks hold"
    if failed:
        answer = f"{len(failed)} of {len(tested)} checks fail ({'; '.join(failed)})"
    held_out = (tested["role"] == "held-out").sum()
    passes = controls.groupby("experiment", sort=False)["holds"].all()
    untested = table[table["holds"].isna()]
    misses = (untested["simulated"] - untested["published"]).abs()
    worst = untested.loc[misses.idxmax()]
    return [
        f"{answer}. Only {held_out} of them test the model, since the rest were put in or fitted.",
        "The majority votes are modest evidence, because their tolerance was set after a first "
        f"sketch. They also hold under {listing(passes.index[passes]) or 'none of the controls'}, "
        f"and fail under {listing(passes.index[~passes]) or 'none'}.",
        f"Another {len(untested)} figures are shown without a test. The model misses most on "
        f'"{worst["check"]}": {worst["simulated"]:.0%} against '
        f"a published {worst['published']:.0%}.",
        *_overshoots(tested),
    ]


def _overshoots(tested: pd.DataFrame) -> list[str]:
    """A check of direction holds however far off the size is, so say when it is far off."""
    directions = tested[tested["tolerance"].isna()]
    if not (large := (directions["simulated"] / directions["published"] > 2).sum()):
        return []
    return [
        f"In {large} of the {len(directions)} checks of direction alone, the simulated effect is "
        "more than twice the published one."
    ]
