"""The report of `calibrate`: the edge and its parts first, then what each kind of input adds."""

import tomllib
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import excludes_zero
from simulator.judges.calibrate import details
from simulator.judges.calibrate.details import NAMED, Columns, with_interval
from simulator.judges.calibrate.from_matrix import WIN_RATE
from simulator.judges.calibrate.tables import NOT_IDENTIFIED, REFERENCE, SEPARATED, TERMS
from simulator.reporting import style
from simulator.reporting.arm_figures import lift_map
from simulator.reporting.assumptions import EDGE_MEANING
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable, advice, of_kind
from simulator.reporting.wording import indexed, records
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import load_scenario

MOST_COLUMNS = 12  # Of the table of lifts on the page; lifts.csv has them all.
MOST_PAIRS = 100
TASTES = {
    "writer": "liked by other vendors",
    "self": "likes itself",
    "vendor": "likes its vendor",
    "slope": "slope",
}
CAPTIONS = {
    "lifts": "What each writer's text adds to each judge's score. A column that stands out is a "
    "writer effect. A diagonal that stands out is self-preference.",
    "effects": "What all judges like, apart from what a judge likes only in its own text.",
    "edges": "How much each pair of models prefers its own text to the other's.",
}
NO_EDGE = (
    "The own-text edge, which drives lock-in, cannot be measured here. It needs two models that "
    "each judged both their own text and the other's."
)
TRY_PANELS = "To learn how best to screen with these judges, run `hiresim panels` on this folder."

PANEL_TITLES = {
    "writer": "All judges like\nthe writer",
    "self": "Judge likes\nits own text",
    "first": "Judge likes\nthe first shown",
}

MOST_ROWS = 60
MOST_PAIRS_DRAWN = 20
AVERAGE = "the average writer"


def build_report(outcome: Outcome) -> Report:
    tables, is_pairwise = outcome.tables, "misfit" in outcome.tables
    has_edge = "edges" in tables and tables["edges"]["edge"].notna().any()
    report = Report(f"What {_subject(outcome)} say?", figures=_figures(outcome, is_pairwise))
    if has_edge:
        rests_on_wording = is_pairwise or outcome.options["matrix"] == WIN_RATE
        report.findings.append(_edge(tables["edges"], rests_on_wording))
    report.findings += _parts_of_edge(outcome, is_pairwise)
    if "tastes" in tables:
        report.tables.append(_tastes_table(tables["tastes"]))
    report.tables.append(_effects_table(tables["effects"], is_pairwise))
    if "edges" in tables and tables["lifts"].query("status != @REFERENCE")["lift"].notna().any():
        report.tables.append(_lifts_table(outcome))
    if has_edge:
        report.tables.append(_edges_table(tables["edges"]))
    if is_pairwise:
        details.add_pair_details(report, outcome)
    elif outcome.options["matrix"]:
        details.add_matrix_details(report, outcome)
    else:
        details.add_score_details(report, outcome)
    if "prompt_ratios" in tables:
        _add_prompt(report, tables["prompt_ratios"])
    if has_edge:
        report.assumptions.append(f"The own-text edge is {EDGE_MEANING}.")
    elif "edges" in tables:
        report.findings.append(Finding("no_edge", NO_EDGE))
    if "scenario.toml" in outcome.files:
        report.details.append(advice(TRY_PANELS))
    return report


def _parts_of_edge(outcome: Outcome, is_pairwise: bool) -> list[Finding]:
    """Which writer all judges like, and which judges like themselves or their vendor."""
    tables, found = outcome.tables, []
    split = tables.get("tastes", tables["effects"])
    in_probits = is_pairwise and "tastes" not in tables
    judges = list(tables["win_rates" if is_pairwise else "lifts"]["judge"].unique())
    if is_pairwise and len(judges) == 1:
        found += of_kind("win_rate", _win_rate(tables["win_rates"], outcome.options["reference"]))
    else:
        found += of_kind("best_writer", _best_writer(outcome, split, judges, in_probits))
    found += of_kind("self_preference", _self_preference(split, in_probits))
    found += of_kind("vendor", _vendor(split))
    if not is_pairwise:
        found += of_kind(
            "own_lift", _own_lift(tables["lifts"], tables["effects"], zero_of(outcome))
        )
    return found


def _subject(outcome: Outcome) -> str:
    tables, file = outcome.tables, outcome.options["file"]
    if "misfit" in tables:
        return f"do the {tables['misfit']['judgements'].iloc[0]:,} judgements in {file}"
    if outcome.options["matrix"]:
        return f"does the table in {file}"
    return f"do the {tables['judges']['scores'].sum():,} scores in {file}"


def _edge(edges: pd.DataFrame, rests_on_wording: bool) -> Finding:
    mean = records(edges)[-1]
    if pd.isna(mean["low"]):
        start = "The own-text edge, a judge's liking for its own text over a rival's,"
    elif not excludes_zero(mean["low"], mean["high"]):
        start = (
            "These judges show no clear preference for their own text over a rival model's: "
            "the own-text edge"
        )
    elif mean["edge"] > 0:
        start = "These judges prefer their own text to a rival model's: the own-text edge"
    else:
        start = "These judges prefer a rival model's text to their own: the own-text edge"
    edge, assumed = with_interval(mean, "edge"), own_text_edge(load_scenario("lock-in"))[0]
    text = f"{start} is {edge} standard deviations."
    if rests_on_wording:
        text += " Its size rests on an assumed weight of wording in a score."
    text += f" For scale, the bundled lock-in scenario assumes {assumed:.2f}."
    return Finding("edge", text, edge=edge)


def _win_rate(rates: pd.DataFrame, reference: str) -> list[str]:
    """With one judge there is nobody to compare it with, and the win rate is the answer."""
    others = rates[rates["author"] != reference]
    if others.empty:
        return []
    best = records(others.nlargest(1, "rate"))[0]
    rate = with_interval(best, "rate", percent=True)
    rank = f", the most of the {len(others)} authors besides {reference}" if len(others) > 1 else ""
    return [f"With {best['judge']} judging, {best['author']} wins {rate} of comparisons{rank}."]


def _size(row: Any) -> str:
    return f"{with_interval(row, 'estimate')} standard deviations"


def _self_preference(effects: pd.DataFrame, in_probits: bool) -> list[str]:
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
        if in_probits:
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
    return {HUMAN: "human text", AVERAGE: writer}.get(writer, f"text by {writer}")


def _own_lift(lifts: pd.DataFrame, effects: pd.DataFrame, zero: str) -> list[str]:
    """Where no other judge read a model's text, its own lift is known but cannot be split."""
    alone = effects.query("term == 'self' and flag == @NOT_IDENTIFIED")["name"]
    own = lifts[(lifts["judge"] == lifts["writer"]) & lifts["judge"].isin(alone)]
    return [
        f"{row['judge']} gives its own text a lift of {with_interval(row, 'lift')} "
        f"standard deviations over {_text_by(zero)}. It takes another judge of the same writers "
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
    baseline = _text_by(zero_of(outcome))
    if best["flag"] == REFERENCE or best["low"] <= 0:
        clear = (writers["low"] > 0).any()
        return [] if clear else [f"No writer's text is clearly liked more than {baseline}."]
    if in_probits:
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
    meaning = "is a writer effect, which other judges share, and not self-preference"
    if "tastes" not in outcome.tables and [*vendor.values()].count(vendor[best["name"]]) > 1:
        meaning = "may be a vendor's liking for its own models, which this log cannot rule out"
    return [f"Judges like text by {best['name']} best: {size}. That {meaning}."]


def _by_name(title: str, effects: pd.DataFrame, terms: dict[str, str], note: str) -> ReportTable:
    """A row for each model, and a column for each of these terms, under its heading."""
    found = indexed(effects, "term", "name")

    def estimate(term: str, name: str) -> str:
        if not (row := found.get((term, name))):
            return ""
        if row["flag"] in (NOT_IDENTIFIED, REFERENCE):
            return str(row["flag"])
        text = with_interval(row, "estimate", signed=True)
        return f"{text} {SEPARATED}" if row["flag"] == SEPARATED else text

    shown = {heading: partial(estimate, term) for term, heading in terms.items()}
    return ReportTable.of(title, effects["name"].unique(), {"name": str, **shown}, note)


def _tastes_table(split: pd.DataFrame) -> ReportTable:
    terms = {term: name for term, name in TASTES.items() if term in set(split["term"])}
    note = (
        "In standard deviations of scores. A slope above 1 is a judge that separates writers more "
        "sharply than other vendors' judges do. What it likes in itself and in its vendor's models "
        "is what remains once that is allowed for."
    )
    return _by_name("Shared taste and self-preference", split, terms, note)


def _effects_table(effects: pd.DataFrame, is_pairwise: bool) -> ReportTable:
    terms = {term: name for term, name in TERMS.items() if is_pairwise or term != "first"}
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
    return _by_name("Fitted effects", effects, terms, note)


def _lift(row: Any) -> str:
    return "not measured" if row["status"] == "assumed" else with_interval(row, "lift")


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
        f"{zero_of(outcome)}, in standard deviations of that judge's scores."
    )
    if len(every) > len(writers):
        note += f" lifts.csv has all {len(every)} writers."
    return ReportTable("Lifts", ["judge", *writers], body, note, is_open=len(writers) <= 4)


def _edges_table(edges: pd.DataFrame) -> ReportTable:
    rows = pd.concat([edges.iloc[:-1].nlargest(MOST_PAIRS, "edge"), edges.tail(1)])
    shown: Columns = {"model": "a", "rival": "b", "edge": partial(with_interval, key="edge")}
    note = f"The last row is the mean of {counted(len(edges) - 1, 'pair')}."
    return ReportTable.of("Own-text edges", rows, shown, note, is_open=False)


def _figures(outcome: Outcome, is_pairwise: bool) -> list[ReportFigure]:
    names = ["effects"]
    if "lifts" in outcome.tables and outcome.tables["lifts"]["lift"].fillna(0).any():
        names.insert(1 if is_pairwise else 0, "lifts")
    if len(outcome.tables.get("edges", ())) > 2:
        names.append("edges")
    draw = {"effects": _effects_figure, "lifts": _lifts_figure, "edges": _edges_figure}
    return [ReportFigure(name, CAPTIONS[name], partial(draw[name], outcome)) for name in names]


def _add_prompt(report: Report, ratios: pd.DataFrame) -> None:
    left = partial(with_interval, key="ratio", percent=True)
    title = "Share of its lifts that the prompt leaves"
    note = "A judge with no clear lifts has nothing to reduce, so its share stays assumed."
    report.tables.append(ReportTable.of(title, ratios, {"judge": "judge", "share": left}, note))
    if shares := [
        f"{left(row)} for {row['judge']}" for row in records(ratios.dropna(subset="ratio"))
    ]:
        text = f"Of a judge's lifts, the debiasing prompt leaves {listing(shares, NAMED)}."
    else:
        text = "The debiasing prompt cannot be measured: no judge has clear lifts without it."
    report.findings.append(Finding("prompt", text))


def zero_of(outcome: Outcome) -> str:
    """What lifts and writer effects are measured from."""
    return str(outcome.options["reference"] or AVERAGE)


def _intervals(table: pd.DataFrame) -> str:
    if table["low"].isna().all():
        return "no intervals"
    return "95% intervals; hollow: spans zero"


def _lifts_figure(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"].copy()
    table.loc[table["status"] == "assumed", ["lift", "low", "high"]] = float("nan")
    note = f"From {outcome.options['file']}, against {zero_of(outcome)}"
    if table["low"].isna().all():
        return lift_map(table, f"{note}; no intervals")
    return lift_map(table, note, "± is the 95% interval")


def _edges_figure(outcome: Outcome) -> Any:
    table = outcome.tables["edges"]
    pairs = table.iloc[:-1].sort_values("edge", ascending=False)
    most = MOST_PAIRS_DRAWN // 2 if style.is_narrow() else MOST_PAIRS_DRAWN
    if len(pairs) > most:
        pairs = pd.concat([pairs.head(most // 2), pairs.tail(most // 2)])
    note = _intervals(table).capitalize()
    if len(pairs) < len(table) - 1:
        note += f"; the largest and smallest of {len(table) - 1} pairs"
    models = list(dict.fromkeys([*pairs["a"], *pairs["b"]]))
    short = dict(zip(models, style.distinct(models), strict=True))
    has_two_lines = max(map(len, short.values())) > (10 if style.is_narrow() else 18)
    joint = ",\n" if has_two_lines else " and "
    labels = [short[row.a] + joint + short[row.b] for row in pairs.itertuples()]
    rows = pd.concat([table.tail(1), pairs])
    height = (0.42 if has_two_lines else 0.24) * len(rows) + 0.8
    figure, (axis,) = style.canvas(1, 1, height, note, 0.3)
    axis.axvline(0, color=style.GREY, lw=0.9)
    is_clear = ~((rows["low"] <= 0) & (rows["high"] >= 0))
    style.dots(axis, range(len(rows)), rows["edge"], rows["low"], rows["high"], is_clear)
    style.label_rows(axis, ["Mean of all pairs", *labels], 62)
    axis.set_xlabel("Own-text edge, in SDs of score")
    return figure


def _effects_figure(outcome: Outcome) -> Any:
    table = outcome.tables["effects"]
    colour, names = details.colours_of(outcome), list(table["name"].unique())[:MOST_ROWS]
    is_pairwise = "misfit" in outcome.tables
    terms = {term: title for term, title in PANEL_TITLES.items() if is_pairwise or term != "first"}
    unit = "Probit units" if is_pairwise else "SDs of score"
    note = f"{unit}, writers against {zero_of(outcome)}; {_intervals(table)}"
    height = 0.28 * len(names) + 0.9
    figure, axes = style.canvas(len(terms), 3, height, note, 0.3, sharey=True, sharex=True)
    for axis, (term, title) in zip(axes, terms.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        for row in table[(table["term"] == term) & table["name"].isin(names)].itertuples():
            y = names.index(row.name)
            clear = not row.low <= 0 <= row.high and row.flag != REFERENCE
            style.dots(axis, [y], [row.estimate], row.low, row.high, clear, color=colour[row.name])
            if isinstance(row.flag, str):
                look = {"transform": axis.get_yaxis_transform(), "fontsize": 7, "color": "#555555"}
                axis.text(0.98, y + 0.1, row.flag, ha="right", **look)
        axis.set_title(title)
        style.label_rows(axis, names)
    return figure
