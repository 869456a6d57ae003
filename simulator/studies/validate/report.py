"""The report of `validate`."""

from functools import partial

import pandas as pd

from simulator.common.english import listing
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import records
from simulator.storage.outcome import Outcome
from simulator.studies.validate import figures

ROLES = {
    "input": "inputs are reproduced, which tests the arithmetic and no more",
    "fitted": "fitted figures are met, which is no evidence either",
    "held-out": "held-out figures are within tolerance; only these test the model",
}


def failures(table: pd.DataFrame) -> list[str]:
    return list(table.loc[~table["holds"].astype("boolean").fillna(True), "check"])


def _table(title: str, table: pd.DataFrame, note: str = "") -> ReportTable:
    body = [
        [
            row["check"],
            row["role"],
            f"{100 * row['published']:.1f}",
            f"{100 * row['simulated']:.1f} [{100 * row['low']:.1f}, {100 * row['high']:.1f}]",
            "limit"
            if pd.isna(row["holds"])
            else f"{'yes' if row['holds'] else 'NO'} (±{100 * row['tolerance']:g})",
        ]
        for row in records(table)
    ]
    return ReportTable(title, ["check", "role", "published", "simulated", "holds"], body, note)


def build_report(outcome: Outcome) -> Report:
    table, controls = outcome.tables["validation"], outcome.tables["controls"]
    report, tested = (
        Report("Does the model reproduce what was published?"),
        table.dropna(subset="holds"),
    )
    failed = failures(table)
    report.findings.append(
        f"{len(failed)} of {len(tested)} checks fail: {'; '.join(failed)}."
        if failed
        else f"All {len(tested)} checks with a tolerance hold."
    )
    counts = (
        f"{rows['holds'].sum()} of {len(rows)} {ROLES[role]}."
        for role, rows in tested.groupby("role", sort=False)
    )
    report.findings.append(" ".join(counts))
    passes = controls.groupby("experiment", sort=False)["holds"].all()
    report.findings.append(
        "The votes are modest evidence. Their tolerance was set after a first sketch; they also "
        f"hold under {listing(passes.index[passes]) or 'none of the controls'}, and fail under "
        f"{listing(passes.index[~passes]) or 'none'}."
    )
    misses = (
        f"{row['check'].removeprefix('rejected everywhere, ').removesuffix(' (a known miss)')}, "
        f"{row['simulated']:.0%} against {row['published']:.0%}"
        for row in records(table[table["holds"].isna()])
    )
    report.findings.append(f"Known misses in the share rejected everywhere: {'; '.join(misses)}.")
    report.tables += [
        _table("Published and simulated, in percent", table),
        _table("The votes under other assumptions", controls, "These do not decide the exit code."),
    ]
    report.figures.append(
        ReportFigure(
            "validation", "Published beside simulated.", partial(figures.validation, outcome)
        )
    )
    report.assumptions += [
        (
            "Nothing about learning is validated: no data exist on "
            "how fast either side switches models."
        ),
        outcome.market.evidence.data.note,
        (
            "Brackets are 95% intervals of the simulation; the published "
            "figures have errors of their own."
        ),
    ]
    return report
