"""The report of `calibrate`: the edge and its parts first, then what each kind of input adds."""

import tomllib
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import excludes_zero
from simulator.judges.calibrate import details
from simulator.judges.calibrate.details import NAMED, as_win_rate, with_interval
from simulator.judges.calibrate.from_matrix import WIN_RATE
from simulator.judges.calibrate.tables import NOT_IDENTIFIED, REFERENCE, SEPARATED, TERMS
from simulator.reporting.arm_figures import DotPanel, dot_figure
from simulator.reporting.assumptions import EDGE_MEANING
from simulator.reporting.findings import Finding, of_kind
from simulator.reporting.lift_map import lift_map
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import indexed, records, share_of
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import load_scenario

MOST_PAIRS, MOST_ROWS = 100, 60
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
}
NO_EDGE = (
    "The own-text edge, which drives lock-in, cannot be measured here. It needs two models that "
    "each judged both their own text and the other's."
)
AVERAGE = "the average writer"


def build_report(outcome: Outcome) -> Report:
    tables, is_pairwise = outcome.tables, "misfit" in outcome.tables
    has_edge = "edges" in tables and tables["edges"]["edge"].notna().any()
    report = Report(f"What {_subject(outcome)} say?")
    if "tastes" in tables:
        report.tables.append(_tastes_table(tables["tastes"]))
    report.tables.append(_effects_table(tables["effects"], is_pairwise))
    if has_edge:
        rests_on_wording = is_pairwise or outcome.options["matrix"] == WIN_RATE
        report.findings.append(_edge(tables["edges"], rests_on_wording))
        report.tables.append(_edges_table(tables["edges"]))
    report.findings += _parts_of_edge(outcome, is_pairwise)
    drawn = {"effects": _effects_figure}
    if "lifts" in tables and tables["lifts"]["lift"].fillna(0).any():
        drawn = {"lifts": _lifts_figure, **drawn}
    report.figures += [ReportFigure(n, CAPTIONS[n], partial(f, outcome)) for n, f in drawn.items()]
    if is_pairwise:
        details.add_pair_details(report, outcome)
    elif outcome.options["matrix"]:
        details.add_matrix_details(report, outcome)
    else:
        details.add_score_details(report, outcome)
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
        found += of_kind("own_lift", _own_lift(outcome))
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
        liking = "may or may not prefer their own text"
    elif not excludes_zero(mean["low"], mean["high"]):
        liking = "show no clear preference for their own text over a rival model's"
    elif mean["edge"] > 0:
        liking = "prefer their own text to a rival model's"
    else:
        liking = "do not prefer their own text to a rival model's"
    edge, assumed = with_interval(mean, "edge"), own_text_edge(load_scenario("lock-in"))[0]
    text = f"These judges {liking}: the own-text edge is {edge} standard deviations."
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


def _size(row: Any, in_probits: bool = False) -> str:
    if in_probits:
        return f"enough to win {as_win_rate(row)} of comparisons that would otherwise be even"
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


def _vendor(split: pd.DataFrame) -> list[str]:
    rows = split[(split["term"] == "vendor") & (split["low"] > 0)]
    return [
        f"{top['name']} favours its vendor's other models, by {_size(top)}."
        for top in records(rows.nlargest(1, "estimate"))
    ]


def _text_by(writer: str) -> str:
    return {HUMAN: "human text", AVERAGE: writer}.get(writer, f"text by {writer}")


def _own_lift(outcome: Outcome) -> list[str]:
    """Where no other judge read a model's text, its own lift is known but cannot be split."""
    lifts, effects, zero = outcome.tables["lifts"], outcome.tables["effects"], zero_of(outcome)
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
    size = f"it leads {baseline} by {_size(best, in_probits)}"
    if len(judges) == 1:
        return [f"{judges[0]} likes text by {best['name']} best: {size}. Other judges may differ."]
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


def _edges_table(edges: pd.DataFrame) -> ReportTable:
    rows = pd.concat([edges.iloc[:-1].nlargest(MOST_PAIRS, "edge"), edges.tail(1)])
    shown: Columns = {"model": "a", "rival": "b", "edge": partial(with_interval, key="edge")}
    note = f"The last row is the mean of {counted(len(edges) - 1, 'pair')}."
    return ReportTable.of("Own-text edges", rows, shown, note, is_open=False)


def _prompt(ratios: pd.DataFrame) -> str:
    measured = records(ratios.dropna(subset="ratio"))
    if shares := [f"{share_of(row, 'ratio')} for {row['judge']}" for row in measured]:
        return f"Of a judge's lifts, the debiasing prompt leaves {listing(shares)}."
    return "The debiasing prompt cannot be measured: no judge has clear lifts without it."


def zero_of(outcome: Outcome) -> str:
    """What lifts and writer effects are measured from."""
    return str(outcome.options["reference"] or AVERAGE)


def _lifts_figure(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"].copy()
    table.loc[table["status"] == "assumed", ["lift", "low", "high"]] = float("nan")
    note = f"From {outcome.options['file']}, against {zero_of(outcome)}"
    if table["low"].isna().all():
        return lift_map(table, f"{note}; no intervals")
    return lift_map(table, note, "± is the 95% interval")


def _effects_figure(outcome: Outcome) -> Any:
    table = outcome.tables["effects"].rename(columns={"estimate": "mean"})
    table = table[table["name"].isin(table["name"].unique()[:MOST_ROWS])]
    panels = [
        DotPanel(TERMS[str(term)], rows, line=0) for term, rows in table.groupby("term", sort=False)
    ]
    unit = "Probit units" if "misfit" in outcome.tables else "SDs of score"
    intervals = "95% intervals" if table["low"].notna().any() else "no intervals"
    return dot_figure(panels, "name", f"{unit}, writers against {zero_of(outcome)}; {intervals}")
