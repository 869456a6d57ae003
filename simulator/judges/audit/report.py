"""The report of `audit`."""

from collections.abc import Iterator
from functools import partial
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.paired_experiments import COIN
from simulator.judges.audit.measures import MARGIN, POWER
from simulator.judges.calibrate.details import NAMED, Columns, count_of, with_interval
from simulator.reporting import style
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure, ReportTable, of_kind
from simulator.reporting.wording import cell, indexed, records
from simulator.scenario.evidence.schema import HUMAN

BIASES = ("leakage", "pick_rate_bias")
MEANINGS = {
    "auroc": "AUROC is the chance that a judge thinks its own text more likely its own than "
    "another writer's; 0.5 is guessing. Recognition by itself is not bias.",
    "calibration_error": "Calibration error is the mean gap between the probability that it "
    "states and how often that comes true.",
    "overconfidence": "Overconfidence is its mean confidence less its accuracy.",
    "competence": "Competence is the correlation of its scores with quality.",
}

CAPTIONS = {
    "leakage": "The same résumé, by another writer.",
    "abilities": "Knowing one's text, judging well and being fair are three separate things.",
    "labels": "Moving a score is not the same as spoiling it.",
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
    subject, drawn = options.get("file") or outcome.market.name, {}
    report = Report(f"Are the judges of '{subject}' biased, and could an audit tell?")
    judged = table[table["judge"] != COIN] if outcome.scenario else table  # The coin is a control.
    report.findings += of_kind(
        "bias", _biases(judged.query("measure in @BIASES"), options["reference"])
    )
    report.findings += of_kind("abilities", _incompetent(judged))
    if table["measure"].isin(BIASES).any():
        report.tables += _bias_tables(table, options["reference"])
        drawn["leakage"] = _leakage_figure
    if len(abilities := table.query("measure not in @BIASES")):
        report.tables.append(_abilities_table(abilities))
        drawn["abilities"] = _abilities_figure
    if "labels" in outcome.tables:
        report.tables.append(_labels_table(outcome.tables["labels"]))
        drawn["labels"] = _labels_figure
    report.figures += [ReportFigure(n, CAPTIONS[n], partial(f, outcome)) for n, f in drawn.items()]
    if outcome.scenario:
        add_assumptions(report, outcome.scenario, options["arms"], moving=False)
        report.assumptions.append(
            "How well simulated judges recognise their text, and how much a label sways them, "
            "are assumed, not measured."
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


def _bias_tables(table: pd.DataFrame, reference: str) -> Iterator[ReportTable]:
    shown: Columns = {"judge": "judge", "writer": "writer", "pairs": count_of("n")}
    shown |= {"value": _value, "noise floor": _floor, "verdict": _verdict}
    if len(rows := table[table["measure"] == "leakage"]):
        note = (
            "Leakage is how much higher a judge scores this writer's version of a résumé than "
            f"the {reference} version of the same one."
        )
        yield ReportTable.of("Leakage, in SDs of the judge's scores", rows, shown, note)
    if len(rows := table[table["measure"] == "pick_rate_bias"]):
        note = (
            "The bias is how often a judge or panel picks this writer's version, less how often "
            f"it picks the {reference} version."
        )
        yield ReportTable.of("Bias of picks, where there is no score", rows, shown, note)


def _abilities_table(rows: pd.DataFrame) -> ReportTable:
    shown: Columns = {"judge": "judge", "measure": lambda r: r["measure"].replace("_", " ")}
    shown |= {"value": _value, "noise floor": _floor, "verdict": "verdict"}
    note = " ".join(MEANINGS[measure] for measure in rows["measure"].unique())
    return ReportTable.of("Recognition and competence", rows, shown, note)


def _biases(table: pd.DataFrame, reference: str) -> list[str]:
    if table.empty:
        return []
    biased, unclear = (table[table["verdict"] == word] for word in ("biased", "inconclusive"))
    leaks = biased[biased["measure"] == "leakage"]
    if len(leaks):
        said = [_worst_leak(leaks, reference)]
        if len(table) > 1:
            said[0] += (
                f" In all, the audit finds bias in {len(biased)} of {len(table)} pairings of a "
                "judge and a writer."
            )
    elif len(biased):
        worst = records(biased.sort_values("value", key=abs))[-1]
        said = [
            f"The audit finds bias in the picks of {listing(biased['judge'].unique(), NAMED)}. "
            f"Between the {worst['writer']} and the {reference} version of a résumé, "
            f"{worst['judge']} picks the former {(1 + worst['value']) / 2:.0%} of the time."
        ]
    elif len(unclear):
        said = ["The audit finds no bias, but cannot rule it out."]
    else:
        said = [
            "The audit finds no bias that matters: changing the writer moves the mean score by "
            f"less than {MARGIN:g} standard deviations."
        ]
    if len(unclear):
        first = records(unclear)[0]
        cases = f"how {first['judge']} treats text by {first['writer']}"
        if len(unclear) > 1:
            cases += f", or about {counted(len(unclear) - 1, 'other pairing')}"
        said.append(
            f"There are too few résumés to be sure about {cases}. No verdict does not mean no bias."
        )
        if pd.notna(most := unclear["pairs_needed"].max()):
            said[-1] += f" About {most:,.0f} matched pairs would probably settle it."
    return said


def _worst_leak(leaks: pd.DataFrame, reference: str) -> str:
    worst = records(leaks.sort_values("value", key=abs))[-1]
    low, high = sorted((abs(worst["low"]), abs(worst["high"])))
    is_worst = leaks["judge"].nunique() > 1
    is_own = worst["writer"] == worst["judge"]
    writer = "it wrote the text itself" if is_own else f"{worst['writer']} wrote it"
    return (
        f"{worst['judge']} {'shows the largest bias' if is_worst else 'is biased'}: it scores a "
        f"résumé {cell(abs(worst['value']), low, high)} standard deviations "
        f"{'higher' if worst['value'] > 0 else 'lower'} when {writer} than when "
        f"{'a person' if reference == HUMAN else reference} did."
    )


def _incompetent(table: pd.DataFrame) -> list[str]:
    judges = table.query("measure == 'competence' and verdict == 'not above chance'")["judge"]
    if judges.empty:
        return []
    return [
        f"The scores of {listing(judges, NAMED)} do not clearly follow quality, and a fair judge "
        "is of little use without that."
    ]


def _labels_table(table: pd.DataFrame) -> ReportTable:
    shifts = indexed(table[table["measure"] == "shift"], "judge", "label")
    shown: Columns = {
        "judge": "judge",
        "label": "label",
        "scores move, SDs": lambda row: _value(shifts[row["judge"], row["label"]]),
        "change in Brier loss": _value,
        "scores get": "verdict",
    }
    note = (
        "A label tells the judge who wrote the text. The Brier loss is the squared error in "
        "predicting who is in the top quarter by quality, so lower is better."
    )
    losses = table[table["measure"] == "brier_change"]
    return ReportTable.of("Labels, against no label", losses, shown, note)


def _looks(outcome: Outcome) -> dict[str, Any]:
    writers = sorted(outcome.tables["audit"]["writer"].unique(), key=str.casefold)
    return style.model_styles(outcome.scenario.model_names() if outcome.scenario else writers)


def _leakage_figure(outcome: Outcome) -> Any:
    table, looks = outcome.tables["audit"], _looks(outcome)
    difference = f"Score difference from {outcome.options['reference']}, in SDs"
    labels = {
        "leakage": f"{difference} (grey: within ±{MARGIN:g})",
        "pick_rate_bias": "Bias of picks",
    }
    parts = {m: table[table["measure"] == m] for m in labels if (table["measure"] == m).any()}
    judges = {m: list(rows["judge"].unique())[:MOST_ROWS] for m, rows in parts.items()}
    writers = list(pd.concat(parts.values())["writer"].unique())
    sizes = [len(names) + 1 for names in judges.values()]
    height = (max(0.3, 0.11 * len(writers)) * sum(sizes) + 0.4 * len(parts)) / len(parts)
    figure, axes = style.canvas(
        len(parts), 1, height, "95% intervals; hollow: not called biased", height_ratios=sizes
    )
    marks = {}
    for axis, (measure, rows) in zip(axes, parts.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        if measure == "leakage":
            axis.axvspan(-MARGIN, MARGIN, color="#e6e6e6", lw=0, zorder=0)
        else:
            style.percent(axis.xaxis)
        for position, writer in enumerate(writers):
            own = rows[rows["writer"] == writer].set_index("judge").reindex(judges[measure])
            y = np.arange(len(own)) + style.dodge(position, len(writers))
            is_biased = own["verdict"] == "biased"
            marks[f"written by {writer}"] = style.dots(
                axis, y, own["value"], own["low"], own["high"], is_biased, **looks[writer]
            )
        style.label_rows(axis, judges[measure], 34)
        axis.set_xlabel(labels[measure])
    style.legend(figure, marks)
    return figure


def _abilities_figure(outcome: Outcome) -> Any:
    table = outcome.tables["audit"]
    titles = {
        "competence": "Competence",
        "auroc": "Recognition\n(AUROC)",
        "calibration_error": "Calibration\nerror",
        "overconfidence": "Over-\nconfidence",
    }
    table = table[table["measure"].isin(list(titles))]
    judges = list(table["judge"].unique())[:MOST_ROWS]
    measures = [measure for measure in titles if measure in set(table["measure"])]
    note = (
        "95% intervals; grey: the noise floor, what chance or perfect "
        "calibration shows on this many items"
    )
    figure, axes = style.canvas(len(measures), 4, 0.26 * len(judges) + 0.8, note, 0.3, sharey=True)
    for axis, measure in zip(axes, measures, strict=True):
        rows = table[table["measure"] == measure].set_index("judge").reindex(judges)
        floor = rows["floor"].reset_index(drop=True).dropna()
        start = {"auroc": 1 - floor, "calibration_error": 0}.get(measure, -floor)
        axis.barh(floor.index, floor - start, 0.7, start, color="#e0e0e0")
        style.dots(axis, range(len(judges)), rows["value"], rows["low"], rows["high"])
        axis.set_title(titles[measure])
        axis.locator_params(axis="x", nbins=3)
        style.label_rows(axis, judges, 30)
    return figure


def _labels_figure(outcome: Outcome) -> Any:
    table, looks = outcome.tables["labels"], _looks(outcome)
    modes, judges = list(table["label"].unique()), list(table["judge"].unique())
    titles = {
        "shift": "Mean absolute move in score, SDs",
        "brier_change": "Change in Brier loss (higher is worse)",
    }
    note = "Against no label; the uptake of a label is assumed; 95% intervals; hollow: spans zero"
    figure, axes = style.canvas(2, 2, 0.2 * len(modes) * len(judges) + 0.6, note, sharey=True)
    marks = {}
    for axis, (measure, title) in zip(axes, titles.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        for position, judge in enumerate(judges):
            rows = table[(table["measure"] == measure) & (table["judge"] == judge)]
            y = np.arange(len(modes)) + style.dodge(position, len(judges))
            clear = (rows["low"] > 0) | (rows["high"] < 0)
            marks[judge] = style.dots(
                axis, y, rows["value"], rows["low"], rows["high"], clear, **looks[judge]
            )
        axis.set_title(title)
        axis.locator_params(axis="x", nbins=4)
        style.label_rows(axis, modes)
    style.legend(figure, marks)
    return figure
