"""What the report adds for pairwise judgements: position, limits of the design, and misfit."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, records, share
from simulator.storage.outcome import Outcome
from simulator.studies.calibrate import figures
from simulator.studies.calibrate.correlation import ALL_MODELS
from simulator.studies.calibrate.tables import NOT_IDENTIFIED, SEPARATED, TERMS

NAMED = 4
FEW_ROWS = 12  # A table this short is shown in the terminal too.


def add_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    effects, misfit = tables["effects"], records(tables["misfit"])[0]
    report.findings += [
        *_position(effects),
        *_limits(effects),
        *_inseparable(effects, tables["pairs"]),
        *_misfit(misfit, tables["fit"]),
    ]
    for name, other, value, title in (
        ("pairs", "opponent", "bias", "Raw bias for own text, which mixes all three effects"),
        ("win_rates", "author", "rate", "Raw win rates, ties as halves"),
    ):
        body = [
            [r["judge"], r[other], f"{r['n']:,}", share(r[value], r["low"], r["high"])]
            for r in records(tables[name])
        ]
        if body:
            columns = ["judge", other, "n", value]
            report.tables.append(ReportTable(title, columns, body, "", len(body) <= FEW_ROWS))
    if "correlations" in tables:
        add_correlations(report, tables["correlations"])
    else:
        report.assumptions.append(
            "How judges' errors correlate is carried over: too few items are known to be shared."
        )
    caption = "Marks far from the line are what the model misses."
    report.figures.append(
        ReportFigure("fit", caption, partial(figures.observed_against_fitted, outcome))
    )
    report.assumptions += [
        "Apart from their own text and the position, all judges are taken to share one taste.",
        f"Brackets are 95% intervals, clustered by {misfit['items']:,} items."
        if misfit["items"]
        else "Brackets are 95% intervals, widened by the Pearson dispersion where it is above 1.",
        "Pairwise choices give neither validity nor how much wording weighs in a score. Both are "
        "assumed, and every lift and edge is proportional to that weight; a log of scores needs "
        'neither. If the versions differ in content too, measure = "statistical-parity" gives '
        "the smaller weight.",
    ]


def win_rate(rates: pd.DataFrame, reference: str) -> list[str]:
    """With one judge there is nobody to compare it with, and the win rate is the answer."""
    others = rates[rates["author"] != reference]
    if rates["judge"].nunique() > 1 or others.empty:
        return []
    best = records(others.nlargest(1, "rate"))[0]
    rate = share(best["rate"], best["low"], best["high"])
    rank = f", the most of the {len(others)} authors besides {reference}" if len(others) > 1 else ""
    return [f"With {best['judge']} judging, {best['author']} wins {rate} of comparisons{rank}."]


def _position(effects: pd.DataFrame) -> list[str]:
    rows = effects[effects["term"] == "first"].dropna(subset="low")
    clear = rows[(rows["low"] > 0) | (rows["high"] < 0)]
    if clear.empty:
        return ["No judge clearly favours the first or the second position."] if len(rows) else []
    top, *others = records(clear.sort_values("estimate", key=abs, ascending=False))
    place = "first" if top["estimate"] > 0 else "second"
    low, high = sorted((abs(top["low"]), abs(top["high"])))
    said = (
        f"{top['name']} favours the text shown {place}, by "
        f"{cell(abs(top['estimate']), low, high)} probit units."
    )
    if others:
        said += f" Position also sways {listing((row['name'] for row in others), NAMED)}."
    return [said]


def _limits(effects: pd.DataFrame) -> list[str]:
    sentences = {
        NOT_IDENTIFIED: "This design cannot identify {}. That needs known, varied display orders, "
        "and judges who also compare others' texts.",
        SEPARATED: "Some comparisons always went one way, so {} could be far larger than the "
        "finite estimate shown.",
    }
    said = []
    for flag, sentence in sentences.items():
        flagged = effects[effects["flag"] == flag].groupby("term", sort=False)["name"]
        if terms := [f"the {TERMS[term]} of {listing(names, NAMED)}" for term, names in flagged]:
            said.append(sentence.format("; or ".join(terms)))
    return said


def _inseparable(effects: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    """Where a judge's liking for its own text cannot be split up, the whole is still known."""
    judges = effects.query("term == 'self' and flag == @NOT_IDENTIFIED")["name"]
    rows = records(pairs[pairs["judge"].isin(judges)].nlargest(1, "bias"))
    return [
        f"The raw bias for own text, which mixes these effects, is largest for {row['judge']} "
        f"against {row['opponent']}: {share(row['bias'], row['low'], row['high'])}."
        for row in rows
    ]


def _misfit(misfit: Any, cells: pd.DataFrame) -> list[str]:
    if misfit["degrees_of_freedom"] <= 0:
        return ["The design has no comparisons to spare, so the fit cannot be checked."]
    dispersion = f"Pearson dispersion {misfit['dispersion']:.2f}, where 1 is expected"
    if misfit["p_value"] >= 0.05:
        return [f"The model shows no clear misfit ({dispersion})."]
    worst = cells.loc[cells["residual"].abs().idxmax()]
    return [
        f"The model misfits ({dispersion}), so these judges differ in more than self-preference "
        f"and position. The worst case is {worst['judge']} judging {worst['a']} against "
        f"{worst['b']}: {share(worst['observed'], worst['low'], worst['high'])} observed, "
        f"{worst['fitted']:.0%} fitted."
    ]


def add_correlations(report: Report, table: pd.DataFrame) -> None:
    body = [
        [r["judge"], r["other"], f"{r['items']:,}", cell(r["correlation"], r["low"], r["high"])]
        for r in records(table)
    ]
    if body[-1][0] == ALL_MODELS:
        report.findings.append(
            f"On the same items the models' errors correlate at {body[-1][3]}. Real differences "
            "between two texts count as shared error, and ties weaken it."
        )
    columns = ["judge", "other", "items", "correlation"]
    report.tables.append(ReportTable("Correlation of errors", columns, body, in_terminal=False))
