"""The report of `audit`."""

from functools import partial
from math import nan
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.paired_experiments import COIN
from simulator.judges.audit.measures import MARGIN, POWER
from simulator.judges.calibrate.report import NAMED, with_interval
from simulator.reporting import style
from simulator.reporting.arm_figures import DotPanel, dot_figure
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable, of_kind
from simulator.reporting.wording import records

BIASES = {"leakage": "Leakage, in SDs of the judge's scores", "pick_rate_bias": "Bias of picks"}
MEANINGS = {
    "leakage": "Leakage is how much higher a judge scores this writer's version of a résumé than "
    "the {reference} version of the same one.",
    "pick_rate_bias": "The bias is how often a judge or panel picks this writer's version, less "
    "how often it picks the {reference} version.",
    "auroc": "AUROC is the chance that a judge thinks its own text more likely its own than "
    "another writer's; 0.5 is guessing. Recognition by itself is not bias.",
    "calibration_error": "Calibration error is the mean gap between the probability that it "
    "states and how often that comes true.",
    "overconfidence": "Overconfidence is its mean confidence less its accuracy.",
    "competence": "Competence is the correlation of its scores with quality.",
}
MOST_ROWS = 60


def _value(row: Any) -> str:
    return with_interval(row, "value", percent=row["measure"] == "pick_rate_bias")


def _floor(row: Any) -> str:
    return _value({**row, "value": row["floor"], "low": nan, "high": nan})


def _verdict(row: Any) -> str:
    need = row["pairs_needed"]
    return str(row["verdict"]) + ("" if pd.isna(need) else f"; needs {need:,.0f} pairs")


def build_report(outcome: Outcome) -> Report:
    table, options = outcome.tables["audit"], outcome.options
    subject, reference = options.get("file") or outcome.market.name, options["reference"]
    report = Report(f"Are the judges of '{subject}' biased, and could an audit tell?")
    judged = table[table["judge"] != COIN] if outcome.scenario else table  # The coin is a control.
    report.findings += of_kind("bias", _biases(judged[judged["measure"].isin(BIASES)], reference))
    report.findings += of_kind("abilities", _incompetent(judged))
    is_bias = table["measure"].isin(BIASES)
    for measure, rows in table[is_bias].groupby("measure"):
        report.tables.append(_table(BIASES[str(measure)], rows, "writer", reference))
    if is_bias.any():
        draw = partial(_leakage_figure, table[is_bias], reference)
        report.figures.append(ReportFigure("leakage", "The same résumé, by another writer.", draw))
    if len(rows := table[~is_bias]):
        report.tables.append(_table("Recognition and competence", rows, "measure", reference))
    if outcome.scenario:
        add_assumptions(report, outcome.scenario, options["arms"], moving=False)
        report.assumptions.append(
            "How well simulated judges recognise their text, and how much a label sways them "
            "(labels.csv), are assumed, not measured."
        )
    else:
        report.assumptions.append("The versions of an item differ only in who wrote them.")
    report.assumptions += [
        f"A leakage is called equivalent to zero if its 90% interval lies within ±{MARGIN:g}. "
        "Otherwise it is biased if its 95% interval excludes zero, and inconclusive if not.",
        f"The pairs needed give an {POWER:.0%} chance of a verdict, if the estimate is the truth.",
        "The noise floor is the value that a fair, blind or perfectly calibrated judge stays "
        "under 95% of the time, on this many items.",
    ]
    return report


def _table(title: str, rows: pd.DataFrame, by: str, reference: str) -> ReportTable:
    shown: Columns = {"judge": "judge", by: by, "n": "{n:,}".format_map}
    shown |= {"value": _value, "noise floor": _floor, "verdict": _verdict}
    note = " ".join(MEANINGS[measure] for measure in rows["measure"].unique())
    return ReportTable.of(title, rows, shown, note.format(reference=reference))


def _biases(table: pd.DataFrame, reference: str) -> list[str]:
    if table.empty:
        return []
    biased, unclear = (table[table["verdict"] == word] for word in ("biased", "inconclusive"))
    if len(biased):
        # A leakage comes before any bias of picks, since their units differ.
        worst = max(records(biased), key=lambda r: (r["measure"] == "leakage", abs(r["value"])))
        unit = "standard deviations" if worst["measure"] == "leakage" else "of the picks"
        said = [
            f"The audit finds bias in {len(biased)} of {counted(len(table), 'pairing')} of a judge "
            f"and a writer. At worst, with {worst['judge']} judging, the {worst['writer']} version "
            f"of a résumé {'leads' if worst['value'] > 0 else 'trails'} the {reference} version: "
            f"the difference is {_value(worst)} {unit}."
        ]
    elif len(unclear):
        said = ["The audit finds no bias, but cannot rule it out."]
    else:
        said = [
            "The audit finds no bias that matters: changing the writer moves the mean score by "
            f"less than {MARGIN:g} standard deviations."
        ]
    if len(unclear):
        said.append(
            f"There are too few résumés to be sure about {counted(len(unclear), 'pairing')} of a "
            "judge and a writer. No verdict does not mean no bias."
        )
        if pd.notna(most := unclear["pairs_needed"].max()):
            said[-1] += f" About {most:,.0f} matched pairs would probably settle it."
    return said


def _incompetent(table: pd.DataFrame) -> list[str]:
    judges = table.query("measure == 'competence' and verdict == 'not above chance'")["judge"]
    if judges.empty:
        return []
    return [
        f"The scores of {listing(judges, NAMED)} do not clearly follow quality, and a fair judge "
        "is of little use without that."
    ]


def _leakage_figure(table: pd.DataFrame, reference: str) -> Any:
    table = table[table["judge"].isin(table["judge"].unique()[:MOST_ROWS])]
    table = table.assign(mean=table["value"], is_clear=table["verdict"] == "biased")
    panels = [
        DotPanel(BIASES[str(measure)], rows, percent=measure == "pick_rate_bias", line=0)
        for measure, rows in table.groupby("measure")
    ]
    note = f"A colour is a writer, against {reference}; 95% intervals; hollow: not called biased"
    looks = style.model_styles(sorted(table["writer"].unique(), key=str.casefold))
    return dot_figure(panels, "judge", note, "writer", looks)
