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
from simulator.judges.calibrate.tables import ALL_MODELS, NOT_IDENTIFIED, SEPARATED, TERMS
from simulator.reporting import style
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable, of_kind
from simulator.reporting.wording import cell, columns, ranged, records, share

Columns = dict[str, Any]  # As `ReportTable.of` takes them.
NAMED = 4  # Findings name this many; the tables have them all.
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


def with_interval(row: Any, key: str, **form: Any) -> str:
    """A row's value under `key`, with its `low` and `high`."""
    return cell(row[key], row["low"], row["high"], **form)


def count_of(key: str) -> Callable[[Any], str]:
    return lambda row: f"{row[key]:,}"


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
        if len(rows := tables[name]):
            shown: Columns = {"judge": "judge", other: other, "n": count_of("n")}
            shown[value] = partial(with_interval, key=value, percent=True)
            report.tables.append(ReportTable.of(title, rows, shown, is_open=len(rows) <= FEW_ROWS))
    if "correlations" in tables:
        _add_correlations(report, tables["correlations"])
    else:
        report.assumptions.append(
            "The correlation of judges' errors is assumed, since too few items are known to have "
            "had two judges."
        )
    caption = "Marks far from the line are what the model misses."
    report.figures.append(ReportFigure("fit", caption, partial(_fit_figure, outcome)))
    if tables["win_rates"]["judge"].nunique() > 1 and "items" not in tables.get("lifts", ()):
        report.assumptions.append("Apart from their own text, these judges are given one taste.")
    report.assumptions.append(
        f"Brackets are 95% intervals, clustered by {misfit['items']:,} items."
        if misfit["items"]
        else "Brackets are 95% intervals, widened by the Pearson dispersion where it is above 1."
    )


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
    return [
        f"The raw bias for own text, which mixes these effects, is largest for {row['judge']} "
        f"against {row['opponent']}: {with_interval(row, 'bias', percent=True)}."
        for row in records(pairs[pairs["judge"].isin(judges)].nlargest(1, "bias"))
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
    text = (
        "These verdicts follow no one ranking of the writers, so the fit is rough. At worst, "
        f"{worst['judge']} picks {worst['a']} over {worst['b']} "
        f"{with_interval(worst, 'observed', percent=True)} of the time, where the fit says "
        f"{worst['fitted']:.0%}."
    )
    report.details.append(Finding("misfit", text))


def colours_of(outcome: Outcome) -> dict[str, Any]:
    return style.model_colours(sorted(outcome.tables["effects"]["name"].unique(), key=str.casefold))


def _fit_figure(outcome: Outcome) -> Any:
    colour = colours_of(outcome)
    note = "A mark is one judge's comparison of two authors; 95% intervals"
    figure, (left, right) = style.canvas(2, 2, 3.2, note, 1)
    left.plot([0, 1], [0, 1], color=style.GREY, lw=0.9)
    right.axhspan(-2, 2, color="#e6e6e6", lw=0, zorder=0)
    marks = {}
    for position, (judge, rows) in enumerate(outcome.tables["fit"].groupby("judge", sort=False)):
        rows, mark = rows.head(500), style.MARKS[position % len(style.MARKS)]
        fitted, own = rows["fitted"], colour[judge]
        left.vlines(fitted, rows["low"], rows["high"], color=own, lw=0.6, alpha=0.35)
        marks[judge] = left.plot(fitted, rows["observed"], mark, color=own, ms=3.5)[0]
        right.plot(fitted, rows["residual"], mark, color=own, ms=3.5)
    left.set(title="Observed against fitted", ylabel="Observed win rate")
    right.set(title="Misfit (grey: what chance allows)", ylabel="Pearson residual")
    for axis in (left, right):
        axis.set_xlabel("Fitted win rate")
        style.percent(axis.xaxis, whole=True)
    style.percent(left.yaxis, whole=True)
    style.legend(figure, dict(list(marks.items())[:20]))
    return figure


def _add_correlations(report: Report, table: pd.DataFrame) -> None:
    shown: Columns = {"judge": "judge", "other": "other", "items": count_of("items")}
    shown["correlation"] = partial(with_interval, key="correlation")
    note = "A vote cannot remove error that judges share."
    report.tables.append(ReportTable.of("Correlation of errors", table, shown, note, is_open=False))
    if ALL_MODELS in set(table["judge"]):
        report.assumptions.append(
            "Real differences between two texts count as shared error, and ties weaken the "
            "correlation."
        )


def add_score_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    if "polish" in tables:
        shown: Columns = {
            "writer": "writer",
            "polish": partial(with_interval, key="polish", signed=True),
        }
        note = (
            "Quality was rated on each text. The part of a writer's advantage that it explains is "
            "polish and not bias, and is left out of the lifts. It is in SDs of score."
        )
        report.tables.append(ReportTable.of("Polish", tables["polish"].dropna(), shown, note))
    if tables["judges"].query("not set_aside")["validity"].isna().all():
        text = (
            "How well the scores follow quality is unknown, so it is assumed. Measuring it takes "
            f"a column `quality` that varies, on at least {FEWEST_ITEMS} items."
        )
        report.details.append(Finding("validity", text))
    report.tables.append(_judges_table(tables["judges"]))
    if "replay" in tables:
        report.tables.append(_replay_table(tables["replay"]))
    if "errors" in tables:
        report.tables.append(_errors_table(tables["errors"]))
    if "correlations" in tables:
        _add_correlations(report, tables["correlations"])
    report.assumptions += [
        "The versions of an item are taken to differ only in who wrote them. If one writer adds "
        "or drops facts, that counts as its writer effect.",
        "What the log cannot give is carried over from the bundled evidence, and is marked as "
        "assumed in evidence.toml.",
        "Brackets are 95% intervals, clustered by item.",
    ]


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
        "validity": lambda row: cell(*columns(row, "validity")),
        "fresh error": lambda row: share(*columns(row, "fresh")),
        "leniency": lambda row: cell(*columns(row, "leniency"), signed=True),
    }
    note = (
        "Validity is the correlation of a judge's scores with quality. Fresh error is the share "
        "of its error that is new at each reading, and needs repeated readings. Leniency is how "
        "far above the mean judge it scores the same text, in standard deviations, and needs one "
        "scale for all. The market ignores leniency unless you set `models.NAME.leniency`."
    )
    if judges["validity"].isna().any():
        note += " Where validity is unknown, the shares and correlations of error assume it."
    return ReportTable.of("Judges", judges, shown, note)


def _errors_table(errors: pd.DataFrame) -> ReportTable:
    shown: Columns = {
        "part": "part",
        "value": lambda row: with_interval(row, "value", percent=row["part"] != "wording"),
        "status": "status",
        "meaning": lambda row: PARTS[row["part"]],
    }
    note = "An assumed share is what the log implies, given an assumed validity or family share."
    return ReportTable.of(
        "Errors", errors, shown, note if "assumed" in set(errors["status"]) else ""
    )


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
        report.assumptions.append(
            "Brackets are 95% intervals that take the cells as independent. They are too wide if "
            "every cell rests on the same items."
        )
    report.assumptions.append(
        "A table gives neither validity nor how errors are shared. Both are carried over from the "
        "bundled evidence, and are marked as assumed in evidence.toml."
    )
