"""The report of `calibrate`: the edge and its parts first, then what each kind of input adds."""

import tomllib
from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import excludes_zero
from simulator.judges.calibrate import details, figures
from simulator.judges.calibrate.from_matrix import WIN_RATE
from simulator.judges.calibrate.tables import NOT_IDENTIFIED, REFERENCE, SEPARATED, TERMS
from simulator.reporting.assumptions import EDGE_MEANING
from simulator.reporting.findings import Finding, advice, of_kind
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, records
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import load_scenario

NAMED = 4  # Findings name this many; the tables have them all.
MOST_COLUMNS = 12  # Of the table of lifts on the page; lifts.csv has them all.
MOST_PAIRS = 100
TASTES = {
    "writer": "liked by other vendors",
    "self": "likes itself",
    "vendor": "likes its vendor",
    "slope": "slope",
}
FIGURES = {
    "lifts": (
        "What each writer's text adds to each judge's score. A column that stands out is a writer "
        "effect. A diagonal that stands out is self-preference."
    ),
    "effects": "What all judges like, apart from what a judge likes only in its own text.",
    "edges": "How much each pair of models prefers its own text to the other's.",
}


def build_report(outcome: Outcome) -> Report:
    tables, options = outcome.tables, outcome.options
    is_pairwise = "misfit" in tables
    report = Report(f"What {_subject(outcome)} say?")
    has_edge = "edges" in tables and tables["edges"]["edge"].notna().any()
    effects = tables["effects"]
    if has_edge:
        report.findings.append(_edge(tables["edges"], is_pairwise or options["matrix"] == WIN_RATE))
    if is_pairwise:
        report.findings += of_kind(
            "win_rate", details.win_rate(tables["win_rates"], options["reference"])
        )
    split, in_probits = tables.get("tastes", effects), is_pairwise and "tastes" not in tables
    judges = tables["win_rates" if is_pairwise else "lifts"]["judge"].unique()
    if len(judges) > 1 or not is_pairwise:
        best = _best_writer(outcome, split, list(judges), in_probits)
        report.findings += of_kind("best_writer", best)
    report.findings += of_kind("self_preference", _self_preference(split, in_probits))
    report.findings += of_kind("vendor", _vendor(split))
    if not is_pairwise:
        report.findings += of_kind(
            "own_lift", _own_lift(tables["lifts"], effects, figures.zero_of(outcome))
        )
    if "tastes" in tables:
        report.tables.append(_tastes_table(split))
    report.tables.append(_effects_table(effects, is_pairwise))
    if "edges" in tables and tables["lifts"].query("status != @REFERENCE")["lift"].notna().any():
        report.tables.append(_lifts_table(outcome))
    if has_edge:
        report.tables.append(_edges_table(tables["edges"]))
    report.figures += _figures(outcome, is_pairwise)
    if is_pairwise:
        details.add_pair_details(report, outcome)
    elif options["matrix"]:
        details.add_matrix_details(report, outcome)
    else:
        details.add_score_details(report, outcome)
    if has_edge:
        report.assumptions.append(f"The own-text edge is {EDGE_MEANING}.")
    if "prompt_ratios" in tables:
        _add_prompt(report, tables["prompt_ratios"])
    if "edges" in tables and not has_edge:
        report.findings.append(
            Finding(
                "no_edge",
                "The own-text edge, which drives lock-in, cannot be measured here. It needs two "
                "models that each judged both their own text and the other's.",
            )
        )
    if "scenario.toml" in outcome.files and has_edge:
        report.details.append(
            advice(
                "To see how far these judges are from lock-in, run `hiresim tipping "
                "scenario.toml` in the results folder. `hiresim compare scenario.toml` shows "
                "where their market goes."
            )
        )
    elif "scenario.toml" in outcome.files:
        report.details.append(
            advice(
                "To see where this market goes, run `hiresim compare scenario.toml` in the results "
                "folder."
            )
        )
    return report


def _subject(outcome: Outcome) -> str:
    tables, file = outcome.tables, outcome.options["file"]
    if "misfit" in tables:
        return f"do the {tables['misfit']['judgements'].iloc[0]:,} judgements in {file}"
    if outcome.options["matrix"]:
        return f"does the table in {file}"
    return f"do the {tables['judges']['scores'].sum():,} scores in {file}"


def _edge(edges: pd.DataFrame, rests_on_wording: bool) -> Finding:
    mean = records(edges)[-1]
    size = f"{cell(mean['edge'], mean['low'], mean['high'])} standard deviations"
    if pd.isna(mean["low"]):
        answer = f"The own-text edge, a judge's liking for its own text over a rival's, is {size}."
    elif not excludes_zero(mean["low"], mean["high"]):
        answer = (
            "These judges show no clear preference for their own text over a rival model's: "
            f"the own-text edge is {size}."
        )
    elif mean["edge"] > 0:
        answer = (
            f"These judges prefer their own text to a rival model's: the own-text edge is {size}."
        )
    else:
        answer = (
            f"These judges prefer a rival model's text to their own: the own-text edge is {size}."
        )
    if rests_on_wording:
        answer += " Its size rests on an assumed weight of wording in a score."
    assumed = own_text_edge(load_scenario("lock-in"))[0]
    text = f"{answer} For scale, the bundled lock-in scenario assumes {assumed:.2f}."
    return Finding("edge", text, edge=cell(mean["edge"], mean["low"], mean["high"]))


def _estimate(row: Any) -> str:
    if row is None or row["flag"] in (NOT_IDENTIFIED, REFERENCE):
        return str(row["flag"]) if row else ""
    text = cell(row["estimate"], row["low"], row["high"], signed=True)
    return f"{text} {SEPARATED}" if row["flag"] == SEPARATED else text


def _size(row: Any) -> str:
    return f"{cell(row['estimate'], row['low'], row['high'])} standard deviations"


def _self_preference(effects: pd.DataFrame, is_pairwise: bool) -> list[str]:
    rows = effects[effects["term"] == "self"].dropna(subset="estimate")
    rows = rows.sort_values("estimate", ascending=False)
    if rows.empty:
        return []
    if rows["low"].isna().all():
        top = records(rows)[0]
        if top["estimate"] <= 0:
            return ["No judge likes its own text more than other judges do."]
        return [f"{top['name']} favours itself most, by {_size(top)} beyond what others give it."]
    liking, disliking = rows[rows["low"] > 0], rows[rows["high"] < 0]
    unclear = rows[(rows["low"] <= 0) & (rows["high"] >= 0)]
    if len(unclear) == len(rows) > 1:
        return ["Taken one at a time, no judge shows clear self-preference."]
    said = []
    for top in records(liking.head(1)):
        if is_pairwise:
            said.append(
                f"{top['name']} favours itself: where other judges would be evenly split, it picks "
                f"its own text {details.as_win_rate(top)} of the time."
            )
        else:
            said.append(
                f"{top['name']} favours itself: it scores its own text {_size(top)} higher than "
                "other judges' scores would lead one to expect."
            )
    if len(liking) > 1:
        verb = "favours itself" if len(liking) == 2 else "favour themselves"
        said.append(f"{listing(liking['name'][1:], NAMED)} {verb} too.")
    if len(disliking):
        verb = "marks its" if len(disliking) == 1 else "mark their"
        said.append(f"{listing(disliking['name'], NAMED)} {verb} own text down.")
    if len(unclear):
        said.append(f"There is no clear self-preference for {listing(unclear['name'], NAMED)}.")
    return [" ".join(said)]


def _vendor(split: pd.DataFrame) -> list[str]:
    rows = split[(split["term"] == "vendor") & (split["low"] > 0)]
    return [
        f"{top['name']} favours its vendor's other models, by {_size(top)}."
        for top in records(rows.nlargest(1, "estimate"))
    ]


def _text_by(writer: str) -> str:
    return {HUMAN: "human text", figures.AVERAGE: writer}.get(writer, f"text by {writer}")


def _own_lift(lifts: pd.DataFrame, effects: pd.DataFrame, zero: str) -> list[str]:
    """Where no other judge read a model's text, its own lift is known but cannot be split."""
    alone = effects.query("term == 'self' and flag == @NOT_IDENTIFIED")["name"]
    own = lifts[(lifts["judge"] == lifts["writer"]) & lifts["judge"].isin(alone)]
    return [
        f"{row['judge']} gives its own text a lift of {cell(row['lift'], row['low'], row['high'])} "
        f"standard deviations over {_text_by(zero)}. It takes another judge of the same writers "
        "to tell self-preference from a writer that every judge likes."
        for row in records(own.query("status not in (@REFERENCE, 'assumed')").nlargest(1, "lift"))
    ]


def _best_writer(
    outcome: Outcome, effects: pd.DataFrame, judges: list[str], is_pairwise: bool
) -> list[str]:
    writers = effects[effects["term"] == "writer"]
    if writers["estimate"].isna().any():
        return []
    best = records(writers.nlargest(1, "estimate"))[0]
    baseline = _text_by(figures.zero_of(outcome))
    if best["flag"] == REFERENCE or best["low"] <= 0:
        clear = (writers["low"] > 0).any()
        return [] if clear else [f"No writer's text is clearly liked more than {baseline}."]
    if is_pairwise:
        size = f"the fit has it beating {baseline} {details.as_win_rate(best)} of the time"
    else:
        size = f"it scores {_size(best)} above {baseline}"
    if len(judges) == 1:
        return [
            f"{judges[0]} likes text by {best['name']} best: {size}. One judge cannot show "
            "whether others would agree."
        ]
    models = tomllib.loads(outcome.files.get("evidence.toml", "")).get("models", {})
    vendor = {name: models.get(name, {}).get("family", name) for name in (*judges, best["name"])}
    meaning = "That is a writer effect, which other judges share, and not self-preference."
    if "tastes" not in outcome.tables and [*vendor.values()].count(vendor[best["name"]]) > 1:
        meaning = (
            "That may be a vendor's liking for its own models, which this log cannot rule out."
        )
    return [f"Judges like text by {best['name']} best: {size}. {meaning}"]


def _by_name(effects: pd.DataFrame, terms: Iterable[str]) -> list[list[str]]:
    found = {(row["term"], row["name"]): row for row in records(effects)}
    return [
        [name, *(_estimate(found.get((term, name))) for term in terms)]
        for name in effects["name"].unique()
    ]


def _tastes_table(split: pd.DataFrame) -> ReportTable:
    terms = {term: name for term, name in TASTES.items() if term in set(split["term"])}
    note = (
        "In standard deviations of scores. A slope above 1 is a judge that separates writers more "
        "sharply than other vendors' judges do. What it likes in itself and in its vendor's models "
        "is what remains once that is allowed for."
    )
    title = "Shared taste and self-preference"
    return ReportTable(title, ["name", *terms.values()], _by_name(split, terms), note)


def _effects_table(effects: pd.DataFrame, is_pairwise: bool) -> ReportTable:
    terms = [term for term in TERMS if is_pairwise or term != "first"]
    body = _by_name(effects, terms)
    note = (
        "A writer effect is how much all judges like a model's text. Self-preference is how much "
        "more the model itself likes it, with no allowance for its slope. "
    )
    if is_pairwise:
        note += (
            "A position effect is a judge's liking for the text shown first. In probit units, 1 "
            "turns an even comparison into a 76% win rate."
        )
    else:
        note += "Both are in standard deviations of the judge's scores."
    return ReportTable("Fitted effects", ["name", *(TERMS[term] for term in terms)], body, note)


def _lift(row: Any) -> str:
    is_filled_in = row["status"] == "assumed"
    return "not measured" if is_filled_in else cell(row["lift"], row["low"], row["high"])


def _lifts_table(outcome: Outcome) -> ReportTable:
    lifts = outcome.tables["lifts"]
    every = lifts.loc[lifts["status"] != REFERENCE, "writer"].unique()
    writers = list(every[:MOST_COLUMNS])
    body = [
        [str(judge), *map(_lift, records(rows))]
        for judge, rows in lifts[lifts["writer"].isin(writers)].groupby("judge", sort=False)
    ]
    note = (
        "A lift is what a writer's text adds to a judge's score, compared with "
        f"{figures.zero_of(outcome)}, in standard deviations of that judge's scores."
    )
    if len(every) > len(writers):
        note += f" lifts.csv has all {len(every)} writers."
    return ReportTable("Lifts", ["judge", *writers], body, note, is_open=len(writers) <= 4)


def _edges_table(edges: pd.DataFrame) -> ReportTable:
    pairs = edges.iloc[:-1].nlargest(MOST_PAIRS, "edge")
    body = [
        [row["a"], row["b"], cell(row["edge"], row["low"], row["high"])]
        for row in records(pd.concat([pairs, edges.tail(1)]))
    ]
    note = f"The last row is the mean of {counted(len(edges) - 1, 'pair')}."
    return ReportTable("Own-text edges", ["model", "rival", "edge"], body, note, is_open=False)


def _figures(outcome: Outcome, is_pairwise: bool) -> list[ReportFigure]:
    names = ["effects"]
    if "lifts" in outcome.tables and outcome.tables["lifts"]["lift"].fillna(0).any():
        names.insert(1 if is_pairwise else 0, "lifts")
    if len(outcome.tables.get("edges", ())) > 2:
        names.append("edges")
    return [ReportFigure(n, FIGURES[n], partial(getattr(figures, n), outcome)) for n in names]


def _add_prompt(report: Report, ratios: pd.DataFrame) -> None:
    body = [
        [row["judge"], cell(row["ratio"], row["low"], row["high"], percent=True)]
        for row in records(ratios)
    ]
    note = "A judge with no clear lifts has nothing to reduce, so its share stays assumed."
    report.tables.append(
        ReportTable("Share of its lifts that the prompt leaves", ["judge", "share"], body, note)
    )
    if ratios["ratio"].isna().all():
        report.findings.append(
            Finding(
                "prompt",
                "The effect of the debiasing prompt cannot be measured: no judge has clear lifts "
                "without it.",
            )
        )
    else:
        judge, share = body[ratios["ratio"].argmax()]
        others = ", the most for any judge" if ratios["ratio"].count() > 1 else ""
        text = f"The debiasing prompt leaves {share} of {judge}'s lifts{others}."
        report.findings.append(Finding("prompt", text, judge=judge, left=share))
