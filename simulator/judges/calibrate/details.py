"""What each kind of input adds to the report: pairwise judgements, scores, or a table."""

from collections.abc import Callable
from functools import partial
from math import sqrt
from typing import Any

import pandas as pd
from scipy import special

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.judges.calibrate.from_matrix import LIFT, PASS_RATE, WIN_RATE
from simulator.judges.calibrate.logs import FEWEST_ITEMS
from simulator.judges.calibrate.tables import NOT_IDENTIFIED, SEPARATED, TERMS
from simulator.reporting.findings import Finding, of_kind
from simulator.reporting.report import Columns, Report, ReportTable
from simulator.reporting.wording import cell, columns, ranged, records, share, share_of

NAMED = 4  # Findings name this many; the tables have them all.
FEW_ROWS = 12  # A table this short is not folded away.

READINGS = {
    PASS_RATE: "A judge is taken to pass the résumés above a fixed score, with scores that are "
    "normal and equally spread for every writer.",
    WIN_RATE: "Each cell is taken as a writer's win rate against one baseline. Every lift and edge "
    "is proportional to the assumed weight of wording in a score.",
    LIFT: "The values are taken to be in standard deviations of each judge's scores.",
}


def with_interval(row: Any, key: str, **form: Any) -> str:
    """A row's value under `key`, with its interval."""
    return cell(*columns(row, key), **form)


def count_of(key: str) -> Callable[[Any], str]:
    return lambda row: f"{row[key]:,}"


def add_pair_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    effects, misfit = tables["effects"], records(tables["misfit"])[0]
    report.findings += of_kind("not_identified", _limits(effects))
    report.details += of_kind("position", _position(effects))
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
        if len(rows := tables[name]):
            shown: Columns = {"judge": "judge", other: other, "n": count_of("n")}
            shown[value] = partial(share_of, name=value)
            report.tables.append(ReportTable.of(title, rows, shown, is_open=len(rows) <= FEW_ROWS))
    if tables["win_rates"]["judge"].nunique() > 1 and "items" not in tables.get("lifts", ()):
        report.assumptions.append("Apart from their own text, these judges are given one taste.")


def as_win_rate(effect: Any, sign: int = 1) -> str:
    """How often an effect alone wins a comparison that would otherwise be even."""
    value, *ends = (
        special.ndtr(sign * effect[key] / sqrt(2)) for key in ("estimate", "low", "high")
    )
    return share(value, min(ends), max(ends))


def _position(effects: pd.DataFrame) -> list[str]:
    """The largest clear position effect, as a win rate. The table has it only in probit units."""
    clear = effects.query("term == 'first' and (low > 0 or high < 0)")
    if clear.empty:
        return []
    top = clear.loc[clear["estimate"].abs().idxmax()]
    place, sign = ("first", 1) if top["estimate"] > 0 else ("second", -1)
    return [
        f"{top['name']} is swayed by position: between two equal texts, it picks the one shown "
        f"{place} {as_win_rate(top, sign)} of the time."
    ]


def _limits(effects: pd.DataFrame) -> list[str]:
    def named(flag: str, conjunction: str) -> str:
        flagged = effects[effects["flag"] == flag].groupby("term", sort=False)["name"]
        terms = (f"the {TERMS[term]} of {listing(names, NAMED)}" for term, names in flagged)
        return f", {conjunction} ".join(terms)

    said = []
    if unknown := named(NOT_IDENTIFIED, "or"):
        said.append(
            f"The log cannot show {unknown}. To tell every effect apart, a log needs both display "
            "orders, and judges who also compare other models' texts."
        )
    if one_sided := named(SEPARATED, "and"):
        said.append(
            f"Some comparisons always went one way, so {one_sided} could be far larger than the "
            "estimate shown."
        )
    return said


def _add_misfit(report: Report, misfit: Any, cells: pd.DataFrame) -> None:
    if misfit["degrees_of_freedom"] <= 0:
        report.assumptions.append("The log has too few kinds of comparison to check the fit.")
    elif misfit["p_value"] < 0.05:
        worst = cells.loc[cells["residual"].abs().idxmax()]
        text = (
            "These verdicts follow no one ranking of the writers, so the fit is rough. At worst, "
            f"{worst['judge']} picks {worst['a']} over {worst['b']} {share_of(worst, 'observed')} "
            f"of the time, where the fit says {worst['fitted']:.0%}."
        )
        report.details.append(Finding("misfit", text))


def add_score_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    report.tables.append(_judges_table(tables["judges"]))
    if "replay" in tables:
        report.tables.append(_replay_table(tables["replay"]))
    report.assumptions.append(
        "The versions of an item are taken to differ only in who wrote them. If one writer adds "
        "or drops facts, that counts as its writer effect."
    )
    if "polish" in tables:
        report.assumptions.append(
            "The part of a writer's advantage that the rated quality of its text explains is not "
            "bias. It is left out of the lifts, and is in polish.csv."
        )


def _replay_table(replay: pd.DataFrame) -> ReportTable:
    rows = replay.assign(miss=(replay["predicted"] / replay["spread"] - 1).abs())
    by_rule = [{"vote": vote, "rows": own} for vote, own in rows.groupby("vote", sort=False)]

    def middle(column: str, row: Any) -> str:
        median, low, high = row["rows"][column].quantile([0.5, 0.1, 0.9])
        return ranged(median, low, high, percent=True)

    headings = {"spread": "real spread", "predicted": "predicted spread", "miss": "missed by"}
    shown: Columns = {"rule": "vote"} | {text: partial(middle, n) for n, text in headings.items()}
    note = (
        "The spread is the standard deviation of the writers' win rates under a panel of three. "
        "Figures are the median panel (and the middle 80%). No panel was fitted."
    )
    return ReportTable.of("Real panels, and the model's prediction", by_rule, shown, note)


def _judges_table(judges: pd.DataFrame) -> ReportTable:
    shown: Columns = {
        "judge": "judge",
        "items": count_of("items"),
        "validity": partial(with_interval, key="validity"),
        "fresh error": partial(share_of, name="fresh"),
        "leniency": partial(with_interval, key="leniency", signed=True),
    }
    note = (
        "Validity is the correlation of a judge's scores with quality. It is assumed unless a "
        f"column `quality` varies on at least {FEWEST_ITEMS} items. Fresh error is the share "
        "of its error that is new at each reading, and needs repeated readings. Leniency is how "
        "far above the mean judge it scores the same text, in standard deviations, and needs one "
        "scale for all. The market ignores leniency unless you set `models.NAME.leniency`."
    )
    return ReportTable.of("Judges", judges, shown, note)


def add_matrix_details(report: Report, outcome: Outcome) -> None:
    reading = READINGS[outcome.options["matrix"]]
    report.assumptions.append(
        f"Each row is read as a judge, and each column as a writer. {reading}"
    )
    if outcome.tables["lifts"]["low"].isna().all():
        text = (
            "The table has no counts, so there are no intervals, and any of these differences may "
            "be chance. To get intervals, add a column n: the items behind each cell of the row."
        )
        report.findings.append(Finding("no_intervals", text))
    else:
        report.assumptions.append("The intervals are too wide if the cells share their items.")
