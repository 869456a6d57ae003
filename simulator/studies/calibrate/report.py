"""The report of `calibrate`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, records, share
from simulator.storage.outcome import Outcome
from simulator.studies.calibrate import figures
from simulator.studies.calibrate.correlation import ALL_MODELS
from simulator.studies.calibrate.tables import NOT_IDENTIFIED, REFERENCE, SEPARATED

TERMS = {"writer": "writer effect", "self": "self-preference", "first": "position effect"}
NAMED = 8


def _estimate(row: Any) -> str:
    if row is None or row["flag"] in (NOT_IDENTIFIED, REFERENCE):
        return str(row["flag"]) if row else ""
    text = cell(row["estimate"], row["low"], row["high"], signed=True)
    return f"{text} {SEPARATED}" if row["flag"] == SEPARATED else text


def _named(row: Any) -> str:
    return f"{row['name']} {_estimate(row)}"


def build_report(outcome: Outcome) -> Report:
    tables, options = outcome.tables, outcome.options
    effects, misfit = tables["effects"], records(tables["misfit"])[0]
    report = Report(f"What do the {misfit['judgements']:,} judgements in {options['file']} say?")
    report.findings += [
        *_effects(effects, options["reference"]),
        *_limits(effects),
        *_inseparable(effects, tables["pairs"]),
        _misfit(misfit, tables["fit"]),
    ]
    found = {(row["term"], row["name"]): row for row in records(effects)}
    body = [
        [name, *(_estimate(found.get((term, name))) for term in TERMS)]
        for name in effects["name"].unique()
    ]
    note = "In probit units: 1 turns an even comparison into a 76% win rate."
    report.tables.append(ReportTable("Fitted effects", ["name", *TERMS.values()], body, note))
    for name, other, value, title in (
        ("pairs", "opponent", "bias", "Raw bias for own text, which mixes all three effects"),
        ("win_rates", "author", "rate", "Raw win rates, ties as halves"),
    ):
        body = [
            [r["judge"], r[other], f"{r['n']:,}", share(r[value], r["low"], r["high"])]
            for r in records(tables[name])
        ]
        report.tables += [
            ReportTable(title, ["judge", other, "n", value], body, in_terminal=False)
        ] * bool(body)
    _correlations(report, tables.get("correlations"))
    if "scenario.toml" in outcome.files:
        report.findings.append(
            "To see the market that this implies, run `hiresim compare` "
            "on scenario.toml in the results."
        )
    report.figures += [
        ReportFigure(
            "effects",
            "Three things that a raw pick rate confuses.",
            partial(figures.effects, outcome),
        ),
        ReportFigure(
            "fit",
            "Marks far from the line are what the model misses.",
            partial(figures.observed_against_fitted, outcome),
        ),
    ]
    report.assumptions += [
        "Apart from their own text and the position, all judges are taken to share one taste.",
        f"Brackets are 95% intervals, clustered by {misfit['items']:,} items."
        if misfit["items"]
        else "Brackets are 95% intervals, widened by the Pearson dispersion where it is above 1.",
        "A log gives neither validity nor the weight of wording; "
        "both are assumed. If "
        'the versions differ in content too, measure = "statistical-parity" gives the smaller '
        "weight.",
    ]
    return report


def _effects(effects: pd.DataFrame, reference: str) -> list[str]:
    known, said = effects.dropna(subset="low"), []
    writers = effects[effects["term"] == "writer"]
    best = records(writers.nlargest(1, "estimate"))[0]
    if best["low"] > 0 and writers["estimate"].notna().all():
        said.append(
            f"The writer that judges like best, on the estimates, is {best['name']}: "
            f"{_estimate(best)} over {reference}."
        )
    for term, likes, dislikes in (
        ("self", "Favour their own text, beyond its general appeal", "Disfavour it"),
        ("first", "Favour the first position", "Favour the second"),
    ):
        rows = known[known["term"] == term]
        parts = [
            f"{lead}: {listing(map(_named, records(side)))}."
            for lead, side in ((likes, rows[rows["low"] > 0]), (dislikes, rows[rows["high"] < 0]))
            if len(side)
        ]
        if len(zero := rows[(rows["low"] <= 0) & (rows["high"] >= 0)]):
            parts.append(
                f"No {TERMS[term]} that differs clearly from zero: {listing(zero['name'])}."
            )
        said += [" ".join(parts)] * bool(parts)
    return said


def _limits(effects: pd.DataFrame) -> list[str]:
    said = []
    for flag, text in (
        (
            NOT_IDENTIFIED,
            (
                "This design cannot identify {}. That needs known, varied display "
                "orders, and judges who also compare others' texts."
            ),
        ),
        (
            SEPARATED,
            (
                "Some comparisons always went one way, so {} could be far "
                "larger than the finite estimate shown."
            ),
        ),
    ):
        flagged = effects[effects["flag"] == flag].groupby("term", sort=False)["name"]
        if terms := [f"the {TERMS[term]} of {listing(names)}" for term, names in flagged]:
            said.append(text.format("; or ".join(terms)))
    return said


def _inseparable(effects: pd.DataFrame, pairs: pd.DataFrame) -> list[str]:
    """Where a judge's liking for its own text cannot be split up, the whole is still known."""
    judges = effects.query("term == 'self' and flag == @NOT_IDENTIFIED")["name"]
    cases = [
        f"{r['judge']} against {r['opponent']}, {share(r['bias'], r['low'], r['high'])}"
        for r in records(pairs[pairs["judge"].isin(judges)])
    ]
    shown = "; ".join(cases[:NAMED] + ["pairs.csv has the rest"] * (len(cases) > NAMED))
    return [f"The raw bias for own text, which mixes these effects: {shown}."] * bool(cases)


def _misfit(misfit: Any, cells: pd.DataFrame) -> str:
    if misfit["degrees_of_freedom"] <= 0:
        return "The design has no comparisons to spare, so the fit cannot be checked."
    size = (
        f"Pearson dispersion {misfit['dispersion']:.2f} on "
        f"{misfit['degrees_of_freedom']} degrees of freedom"
    )
    if misfit["p_value"] >= 0.05:
        return f"The model shows no clear misfit: {size}."
    worst = cells.loc[cells["residual"].abs().idxmax()]
    return (
        f"The model misfits: {size}, where 1 is expected. The worst case is {worst['judge']} "
        f"judging {worst['a']} against {worst['b']}: "
        f"{share(worst['observed'], worst['low'], worst['high'])} observed, {worst['fitted']:.0%} "
        "fitted."
    )


def _correlations(report: Report, table: pd.DataFrame | None) -> None:
    if table is None:
        report.findings.append(
            "How judges' errors correlate is carried over: too few items are known to be shared."
        )
        return
    body = [
        [r["judge"], r["other"], f"{r['items']:,}", cell(r["correlation"], r["low"], r["high"])]
        for r in records(table)
    ]
    if body[-1][0] == ALL_MODELS:
        report.findings.append(
            f"On the same items the models' errors correlate at {body[-1][3]}. Real differences "
            "between two texts count as shared error, and ties weaken it."
        )
    report.tables.append(
        ReportTable(
            "Correlation of errors",
            ["judge", "other", "items", "correlation"],
            body,
            in_terminal=False,
        )
    )
