"""What each kind of input adds to the report: pairwise judgements, scores, or a table."""

from functools import partial
from math import sqrt
from typing import Any

import pandas as pd
from scipy import special

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.judges.calibrate import figures
from simulator.judges.calibrate.from_matrix import LIFT, PASS_RATE, WIN_RATE
from simulator.judges.calibrate.logs import FEWEST_ITEMS
from simulator.judges.calibrate.tables import ALL_MODELS, NOT_IDENTIFIED, SEPARATED, TERMS
from simulator.reporting.findings import Finding, of_kind
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, records, share

NAMED = 4
FEW_ROWS = 12  # A table this short is not folded away.

PARTS = {
    "shared": "Share of a judge's error that every judge makes too",
    "family": "Share that only models of one vendor have in common",
    "fresh": "Share that is new each time a judge reads the same text",
    "wording": "How far a score moves with the wording alone, in standard deviations",
}
READINGS = {
    PASS_RATE: "A judge is taken to pass the résumés above a fixed score, with scores that are "
    "normal and equally spread for every writer.",
    WIN_RATE: "Each cell is taken as a writer's win rate against one baseline. Every lift and edge "
    "is proportional to the assumed weight of wording in a score.",
    LIFT: "The values are taken to be in standard deviations of each judge's scores.",
}


def add_pair_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    effects, misfit = tables["effects"], records(tables["misfit"])[0]
    report.findings += of_kind("not_identified", _limits(effects))
    report.details += of_kind("position", _position(effects))
    report.details += of_kind("raw_bias", _inseparable(effects, tables["pairs"]))
    report.assumptions.append(
        "Pairwise choices give neither validity nor how much wording weighs in a score. Both are "
        "assumed, and every lift and edge is proportional to that weight; a log of scores needs "
        "neither. To play another weight, state evidence.wording in the scenario."
    )
    _add_misfit(report, misfit, tables["fit"])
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
            "The correlation of judges' errors is assumed, since too few items are known to have "
            "had two judges."
        )
    caption = "Marks far from the line are what the model misses."
    report.figures.append(
        ReportFigure("fit", caption, partial(figures.observed_against_fitted, outcome))
    )
    if tables["win_rates"]["judge"].nunique() > 1 and "items" not in tables.get("lifts", ()):
        report.assumptions.append("Apart from their own text, these judges are given one taste.")
    report.assumptions += [
        f"Brackets are 95% intervals, clustered by {misfit['items']:,} items."
        if misfit["items"]
        else "Brackets are 95% intervals, widened by the Pearson dispersion where it is above 1.",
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


def as_win_rate(effect: Any, sign: int = 1) -> str:
    """How often an effect alone wins a comparison that would otherwise be even."""
    value, *ends = (
        special.ndtr(sign * effect[key] / sqrt(2)) for key in ("estimate", "low", "high")
    )
    return share(value, min(ends), max(ends))


def _position(effects: pd.DataFrame) -> list[str]:
    rows = effects[effects["term"] == "first"].dropna(subset="low")
    clear = rows[(rows["low"] > 0) | (rows["high"] < 0)]
    if clear.empty:
        return ["No judge clearly favours the first or the second position."] if len(rows) else []
    top, *others = records(clear.sort_values("estimate", key=abs, ascending=False))
    place, sign = ("first", 1) if top["estimate"] > 0 else ("second", -1)
    said = (
        f"{top['name']} is swayed by position: between two equal texts, it picks the one shown "
        f"{place} {as_win_rate(top, sign)} of the time."
    )
    if others:
        said += f" Position also sways {listing((row['name'] for row in others), NAMED)}."
    return [said]


def _limits(effects: pd.DataFrame) -> list[str]:
    def named(flag: str, conjunction: str) -> str:
        flagged = effects[effects["flag"] == flag].groupby("term", sort=False)["name"]
        terms = (f"the {TERMS[term]} of {listing(names, NAMED)}" for term, names in flagged)
        return f", {conjunction} ".join(terms)

    said, unknown = [], set(effects.loc[effects["flag"] == NOT_IDENTIFIED, "term"])
    if unknown == {"first"}:
        said.append(
            f"The display order is unknown, so the log cannot show {named(NOT_IDENTIFIED, 'or')}."
        )
    elif unknown:
        said.append(
            f"The log cannot show {named(NOT_IDENTIFIED, 'or')}. That needs both display orders, "
            "and judges who also compare other models' texts."
        )
    if one_sided := named(SEPARATED, "and"):
        said.append(
            f"Some comparisons always went one way, so {one_sided} could be far larger than the "
            "estimate shown."
        )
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


def _add_misfit(report: Report, misfit: Any, cells: pd.DataFrame) -> None:
    if misfit["degrees_of_freedom"] <= 0:
        report.assumptions.append("The log has too few kinds of comparison to check the fit.")
        return
    dispersion = f"The Pearson dispersion is {misfit['dispersion']:.2f}, where 1 is expected"
    if misfit["p_value"] >= 0.05:
        report.assumptions.append(f"{dispersion}: there is no clear misfit.")
        return
    report.assumptions.append(f"{dispersion}: the model misfits.")
    worst = cells.loc[cells["residual"].abs().idxmax()]
    report.details.append(
        Finding(
            "misfit",
            "These verdicts follow no one ranking of the writers, so the fit is rough. "
            f"At worst, {worst['judge']} picks {worst['a']} over {worst['b']} "
            f"{share(worst['observed'], worst['low'], worst['high'])} of the time, where the fit "
            f"says {worst['fitted']:.0%}.",
        )
    )


def add_correlations(report: Report, table: pd.DataFrame) -> None:
    body = [
        [r["judge"], r["other"], f"{r['items']:,}", cell(r["correlation"], r["low"], r["high"])]
        for r in records(table)
    ]
    if body[-1][0] == ALL_MODELS:
        report.details.append(
            Finding(
                "shared_error",
                f"On the same items, the models' errors have a correlation of {body[-1][3]}. A "
                "vote cannot remove error that judges share.",
            )
        )
        report.assumptions.append(
            "Real differences between two texts count as shared error, and ties weaken the "
            "correlation."
        )
    columns = ["judge", "other", "items", "correlation"]
    report.tables.append(ReportTable("Correlation of errors", columns, body, is_open=False))


def add_score_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    judges = tables["judges"]
    if "polish" in tables:
        _add_polish(report, tables["polish"])
    rated = judges[~judges["set_aside"]].dropna(subset="validity")
    report.details.append(Finding("validity", _validity(rated)))
    for row in records(judges[judges["leniency_low"] > 0].nlargest(1, "leniency")):
        text = (
            f"{row['judge']} scores the same text {cell(*columns(row, 'leniency'))} standard "
            "deviations above the mean judge. That changes no ranking, so the market ignores it "
            "unless you set `models.NAME.leniency`."
        )
        report.findings.append(Finding("leniency", text, judge=row["judge"]))
    body = [
        [
            row["judge"],
            f"{row['items']:,}",
            cell(*columns(row, "validity")),
            share(*columns(row, "fresh")),
            cell(*columns(row, "leniency"), signed=True),
        ]
        for row in records(judges)
    ]
    note = (
        "Validity is the correlation of a judge's scores with quality. Fresh error is the share "
        "of its error that is new at each reading, and needs repeated readings. Leniency is how "
        "far above the mean judge it scores the same text, in standard deviations, and needs one "
        "scale for all."
    )
    if judges["validity"].isna().any():
        note += " Where validity is unknown, the shares and correlations of error assume it."
    report.tables.append(
        ReportTable("Judges", ["judge", "items", "validity", "fresh error", "leniency"], body, note)
    )
    if "errors" in tables:
        _add_errors(report, tables["errors"])
    if "correlations" in tables:
        add_correlations(report, tables["correlations"])
    report.assumptions += [
        "The versions of an item are taken to differ only in who wrote them. If one writer adds "
        "or drops facts, that counts as its writer effect.",
        "What the log cannot give is carried over from the bundled evidence, and is marked as "
        "assumed in evidence.toml.",
        "Brackets are 95% intervals, clustered by item.",
    ]


def _validity(rated: pd.DataFrame) -> str:
    if rated.empty:
        return (
            "How well the scores follow quality is unknown, so it is assumed. Measuring it takes "
            f"a column `quality` that varies, on at least {FEWEST_ITEMS} items."
        )
    worst, best = (records(rated.sort_values("validity"))[end] for end in (0, -1))
    highest, lowest = (cell(*columns(judge, "validity")) for judge in (best, worst))
    if len(rated) == 1:
        return f"The scores of {best['judge']} have a correlation of {highest} with quality."
    return (
        f"The correlation of scores with quality runs from {lowest} for {worst['judge']} to "
        f"{highest} for {best['judge']}."
    )


def _add_errors(report: Report, errors: pd.DataFrame) -> None:
    body = []
    for row in records(errors):
        value = cell(row["value"], row["low"], row["high"], percent=row["part"] != "wording")
        body.append([row["part"], value, row["status"], PARTS[row["part"]]])
        if (row["part"], row["status"]) == ("shared", "measured"):
            report.details.append(
                Finding(
                    "shared_error",
                    f"Judges share {value} of their error, and a vote cannot remove that part.",
                )
            )
    note = "An assumed share is what the log implies, given an assumed validity or family share."
    if "assumed" not in set(errors["status"]):
        note = ""
    report.tables.append(ReportTable("Errors", ["part", "value", "status", "meaning"], body, note))


def _add_polish(report: Report, polish: pd.DataFrame) -> None:
    rows = records(polish.dropna(subset="low"))
    body = [[r["writer"], cell(r["polish"], r["low"], r["high"], signed=True)] for r in rows]
    note = "The part of a writer's advantage that its rated quality explains, in SDs of score."
    report.tables.append(ReportTable("Polish", ["writer", "polish"], body, note))
    writer, value = body[max(range(len(rows)), key=lambda at: abs(rows[at]["polish"]))]
    report.findings.append(
        Finding(
            "polish",
            "Quality was rated on each text, so the advantage that it explains is polish and not "
            f"bias, and is left out of the lifts. It is largest for {writer}: {value} standard "
            "deviations.",
        )
    )


def add_matrix_details(report: Report, outcome: Outcome) -> None:
    reading = READINGS[outcome.options["matrix"]]
    report.assumptions.append(
        f"Each row is read as a judge, and each column as a writer. {reading}"
    )
    if outcome.tables["lifts"]["low"].isna().all():
        report.findings.append(
            Finding(
                "no_intervals",
                "The table has no counts, so there are no intervals, and any of these "
                "differences may be chance. To get intervals, add a column n: the items behind "
                "each cell of the row.",
            )
        )
    else:
        report.assumptions.append(
            "Brackets are 95% intervals that take the cells as independent. They are too wide if "
            "every cell rests on the same items."
        )
    report.assumptions.append(
        "A table gives neither validity nor how errors are shared. Both are carried over from the "
        "bundled evidence, and are marked as assumed in evidence.toml."
    )
