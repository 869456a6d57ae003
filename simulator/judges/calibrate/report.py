"""The report of `calibrate`: the edge and its parts first, then what each kind of input adds."""

import tomllib
from functools import partial
from math import sqrt
from typing import Any

import pandas as pd
from scipy import special

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import excludes_zero
from simulator.judges.calibrate.from_matrix import LIFT, PASS_RATE, WIN_RATE
from simulator.judges.calibrate.logs import FEWEST_ITEMS
from simulator.judges.calibrate.tables import NOT_IDENTIFIED, REFERENCE, SEPARATED, TERMS
from simulator.reporting.arm_figures import lift_map
from simulator.reporting.assumptions import EDGE_MEANING
from simulator.reporting.report import Columns, Finding, Report, ReportFigure, ReportTable, of_kind
from simulator.reporting.wording import cell, columns, indexed, ranged, records, share, share_of
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import load_scenario

NAMED = 4  # Findings name this many; the tables have them all.
READINGS = {
    PASS_RATE: "A judge is taken to pass the résumés above a fixed score, with scores that are "
    "normal and equally spread for every writer.",
    WIN_RATE: "Each cell is taken as a writer's win rate against one baseline. Every lift and edge "
    "is proportional to the assumed weight of wording in a score.",
    LIFT: "The values are taken to be in standard deviations of each judge's scores.",
}
TASTES = {
    "writer": "liked by other vendors",
    "self": "likes itself",
    "vendor": "likes its vendor",
    "slope": "slope",
}
ABOUT_TASTES = (
    "In standard deviations of scores. A slope above 1 is a judge that separates writers more "
    "sharply than other vendors' judges do. What it likes in itself and in its vendor's models "
    "is what remains once that is allowed for."
)
ABOUT_EFFECTS = (
    "A writer effect is how much all judges like a model's text. Self-preference is how much "
    "more the model itself likes it, with no allowance for its slope."
)
IN_SDS = "Both are in standard deviations of the judge's scores."
IN_PROBITS = (
    "A position effect is a judge's liking for the text shown first. In probit units, 1 turns an "
    "even comparison into a 76% win rate."
)
ABOUT_LIFTS = (
    "What each writer's text adds to each judge's score. A column that stands out is a writer "
    "effect. A diagonal that stands out is self-preference."
)
NO_EDGE = (
    "The own-text edge, which drives lock-in, cannot be measured here. It needs two models that "
    "each judged both their own text and the other's."
)


def with_interval(row: Any, key: str, **form: Any) -> str:
    """A row's value under `key`, with its interval."""
    return cell(*columns(row, key), **form)


def build_report(outcome: Outcome) -> Report:
    tables, is_pairwise = outcome.tables, "misfit" in outcome.tables
    has_edge = "edges" in tables and tables["edges"]["edge"].notna().any()
    report = Report(f"What do the judges in {outcome.options['file']} favour?")
    if "tastes" in tables:
        title = "Shared taste and self-preference"
        report.tables.append(_by_name(title, tables["tastes"], TASTES, ABOUT_TASTES))
    note = f"{ABOUT_EFFECTS} {IN_PROBITS if is_pairwise else IN_SDS}"
    report.tables.append(_by_name("Fitted effects", tables["effects"], TERMS, note))
    if has_edge:
        rests_on_wording = is_pairwise or outcome.options["matrix"] == WIN_RATE
        report.findings.append(_edge(tables["edges"], rests_on_wording))
    report.findings += _parts_of_edge(outcome, is_pairwise)
    if "lifts" in tables and tables["lifts"]["lift"].fillna(0).any():
        report.figures.append(ReportFigure("lifts", ABOUT_LIFTS, partial(_lifts_figure, outcome)))
    if is_pairwise:
        _add_pair_details(report, outcome)
    elif outcome.options["matrix"]:
        _add_matrix_details(report, outcome)
    else:
        _add_score_details(report, outcome)
    if "prompt_ratios" in tables:
        report.findings.append(Finding("prompt", _prompt(tables["prompt_ratios"])))
    if has_edge:
        report.assumptions.append(f"The own-text edge is {EDGE_MEANING}.")
    elif "edges" in tables:
        report.findings.append(Finding("no_edge", NO_EDGE))
    report.assumptions.append(
        "Brackets are 95% intervals. What the file cannot give is carried over from the bundled "
        "evidence, and is marked as assumed in evidence.toml."
    )
    return report


def _parts_of_edge(outcome: Outcome, is_pairwise: bool) -> list[Finding]:
    """Which writer all judges like, and which judges like themselves."""
    tables, found = outcome.tables, []
    split = tables.get("tastes", tables["effects"])
    in_probits = is_pairwise and "tastes" not in tables
    judges = list(tables["win_rates" if is_pairwise else "lifts"]["judge"].unique())
    if is_pairwise and len(judges) == 1:
        found += of_kind("win_rate", _win_rate(tables["win_rates"], outcome.options["reference"]))
    else:
        found += of_kind("best_writer", _best_writer(outcome, split, judges, in_probits))
    found += of_kind("self_preference", _self_preference(split, in_probits))
    if not is_pairwise:
        found += of_kind("own_lift", _own_lift(outcome))
    return found


def _edge(edges: pd.DataFrame, rests_on_wording: bool) -> Finding:
    mean = records(edges)[-1]
    if pd.isna(mean["low"]):
        liking = "may or may not prefer their own text"
    elif not excludes_zero(mean["low"], mean["high"]):
        liking = "show no clear preference for their own text over a rival model's"
    elif mean["edge"] > 0:
        liking = "prefer their own text to a rival model's"
    else:
        liking = "do not prefer their own text to a rival model's"
    edge, assumed = with_interval(mean, "edge"), own_text_edge(load_scenario("lock-in"))[0]
    text = f"On average, these judges {liking}: the own-text edge is {edge} standard deviations."
    if rests_on_wording:
        text += " Its size rests on an assumed weight of wording in a score."
    text += f" For scale, the bundled lock-in scenario assumes {assumed:.2f}."
    return Finding("edge", text, edge=edge)


def _win_rate(rates: pd.DataFrame, reference: str) -> list[str]:
    """With one judge there is nobody to compare it with, and the win rate is the answer."""
    return [
        f"With {best['judge']} judging, {best['author']} wins {share_of(best, 'rate')} of "
        "comparisons, and no other challenger wins more."
        for best in records(rates[rates["author"] != reference].nlargest(1, "rate"))
    ]


def _size(row: Any, in_probits: bool) -> str:
    if in_probits:
        rate = share(*(special.ndtr(end / sqrt(2)) for end in columns(row, "estimate")))
        return f"enough to win {rate} of comparisons that would otherwise be even"
    return f"{with_interval(row, 'estimate')} standard deviations"


def _self_preference(effects: pd.DataFrame, in_probits: bool) -> list[str]:
    rows = effects[effects["term"] == "self"].dropna(subset="estimate")
    liking = rows[rows["low"].fillna(rows["estimate"]) > 0].sort_values("estimate", ascending=False)
    if liking.empty:
        return ["Taken one at a time, no judge clearly favours its own text."] if len(rows) else []
    top = records(liking)[0]
    text = f"{top['name']} favours itself, by {_size(top, in_probits)}."
    if len(liking) > 1:
        text += f" There is self-preference in {listing(liking['name'][1:], NAMED)} too."
    return [text]


def _own_lift(outcome: Outcome) -> list[str]:
    """Where no other judge read a model's text, its own lift is known but cannot be split."""
    lifts, effects, zero = outcome.tables["lifts"], outcome.tables["effects"], _zero_of(outcome)
    alone = effects.query("term == 'self' and flag == @NOT_IDENTIFIED")["name"]
    own = lifts[(lifts["judge"] == lifts["writer"]) & lifts["judge"].isin(alone)]
    return [
        f"{row['judge']} gives its own text a lift of {with_interval(row, 'lift')} "
        f"standard deviations over {zero}. It takes another judge of the same writers "
        "to tell self-preference from a writer that every judge likes."
        for row in records(own.query("status not in (@REFERENCE, 'assumed')").nlargest(1, "lift"))
    ]


def _best_writer(
    outcome: Outcome, effects: pd.DataFrame, judges: list[str], in_probits: bool
) -> list[str]:
    writers = effects[effects["term"] == "writer"]
    if writers["estimate"].isna().any():
        return []
    best = records(writers.nlargest(1, "estimate"))[0]
    if best["flag"] == REFERENCE or best["low"] <= 0:
        return []
    size = f"it leads {_zero_of(outcome)} by {_size(best, in_probits)}"
    if len(judges) == 1:
        return [f"{judges[0]} likes text by {best['name']} best: {size}. Other judges may differ."]
    models = tomllib.loads(outcome.files.get("evidence.toml", "")).get("models", {})
    vendor = {name: models.get(name, {}).get("family", name) for name in (*judges, best["name"])}
    meaning = "is a writer effect, which other judges share, and not self-preference"
    if "tastes" not in outcome.tables and [*vendor.values()].count(vendor[best["name"]]) > 1:
        meaning = "may be a vendor's liking for its own models, which this log cannot rule out"
    return [f"Judges like text by {best['name']} best: {size}. That {meaning}."]


def _by_name(title: str, effects: pd.DataFrame, terms: dict[str, str], note: str) -> ReportTable:
    """A row for each model, and a column for each of these terms that occurs, under its heading."""
    found = indexed(effects, "term", "name")

    def estimate(term: str, name: str) -> str:
        if not (row := found.get((term, name))):
            return ""
        if row["flag"] in (NOT_IDENTIFIED, REFERENCE):
            return str(row["flag"])
        text = with_interval(row, "estimate", signed=True)
        return f"{text} {SEPARATED}" if row["flag"] == SEPARATED else text

    shown = {terms[term]: partial(estimate, term) for term in terms if term in set(effects["term"])}
    return ReportTable.of(title, effects["name"].unique(), {"name": str, **shown}, note)


def _prompt(ratios: pd.DataFrame) -> str:
    measured = records(ratios.dropna(subset="ratio"))
    if shares := [f"{share_of(row, 'ratio')} for {row['judge']}" for row in measured]:
        return f"Of a judge's lifts, the debiasing prompt leaves {listing(shares)}."
    return "The debiasing prompt cannot be measured: no judge has clear lifts without it."


def _zero_of(outcome: Outcome) -> str:
    """What lifts and writer effects are measured from."""
    reference = outcome.options["reference"]
    return f"the {reference} text" if reference else "the average writer"


def _lifts_figure(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"].copy()
    table.loc[table["status"] == "assumed", ["lift", "low", "high"]] = float("nan")
    note = f"From {outcome.options['file']}, against {_zero_of(outcome)}"
    margins = "± is the 95% interval" if table["low"].notna().any() else "no intervals"
    return lift_map(table, note, margins)


def _add_pair_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    effects, misfit = tables["effects"], records(tables["misfit"])[0]
    report.findings += of_kind("not_identified", _limits(effects))
    report.assumptions.append(
        "Pairwise choices give neither validity nor how much wording weighs in a score. Both are "
        "assumed, and every lift and edge is proportional to that weight; a log of scores needs "
        "neither. To play another weight, state evidence.wording in the scenario."
    )
    _add_misfit(report, misfit, tables["fit"])
    if tables["win_rates"]["judge"].nunique() > 1 and "items" not in tables.get("lifts", ()):
        report.assumptions.append("Apart from their own text, these judges are given one taste.")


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


def _add_score_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    shown: Columns = {"judge": "judge", "validity": partial(with_interval, key="validity")}
    note = (
        "Validity is the correlation of a judge's scores with quality. It is assumed unless a "
        f"column `quality` varies on at least {FEWEST_ITEMS} items."
    )
    report.tables.append(ReportTable.of("Judges", tables["judges"], shown, note))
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


def _add_matrix_details(report: Report, outcome: Outcome) -> None:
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
