"""What a search found, in sentences."""

from collections.abc import Iterator
from math import nan
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.experiments.concentration import NO_MAJORITY
from simulator.experiments.events import CONTROL_TOO, LOCK_IN, ONE_WINNER
from simulator.experiments.variants import EDGE
from simulator.reporting import wording
from simulator.reporting.findings import Finding, advice
from simulator.reporting.key_labels import key_phrase
from simulator.reporting.report import Report
from simulator.reporting.wording import capitalised, is_effect, records
from simulator.scenario.loading import STRENGTH
from simulator.scenario.parameters import RULE_COLUMNS
from simulator.scenario.schema import BASELINE
from simulator.studies.tipping import tables
from simulator.studies.tipping.subjects import INTENSITIES
from simulator.studies.tipping.view import NOT_HIRING, View

MOST_ARMS = 3  # Beside the first. The page has the others.
PAST, SHORT = "past", "short of"
INSTEAD = {  # What happens in place of lock-in.
    NO_MAJORITY: "no model keeps a majority, even from a head start",
    ONE_WINNER: "one model wins whichever starts ahead, which is dominance",
    CONTROL_TOO: "the market keeps its leader without any bias too, so the bias is not the cause",
}


def add_findings(report: Report, view: View) -> None:
    arms = view.outcome.options["arms"]
    # An arm that the key does not reach answers no question, so it comes last.
    ordered = sorted(arms, key=lambda arm: not view.rows("threshold", arm)["key_acts"].all())
    first, *others = (
        Finding("threshold", _arm(view, arm), arm=arm, thresholds=view.thresholds(arm))
        for arm in ordered
    )

    def said(**texts: str) -> list[Finding]:
        return [Finding(kind, text) for kind, text in texts.items() if text]

    report.findings += [
        first,
        *said(rules=_rules(view), measured_edges=_measured(view)),
        *others[:MOST_ARMS],
    ]
    report.findings += _limits(view)
    report.details += others[MOST_ARMS:]
    report.details += said(intensities=_intensities(view), other_key=_why_edge(view))
    report.details += said(horizon=_horizon(view))


def _arm(view: View, arm: str) -> str:
    rows = records(view.rows("threshold", arm))
    under = "with no policy" if arm == BASELINE else f"under {arm}"
    if pd.isna(rows[0]["threshold"]):
        return f"{capitalised(under)}, {_no_crossing(view, rows[0])}"
    if len(rows) == 1 and pd.notna(rows[0]["shift"]):
        return f"{capitalised(under)}, {_shift(view, rows[0])}"
    words = {tables.RISES: "more", tables.FALLS: "less"}
    text = (
        f"{capitalised(under)}, {view.event_name} becomes {words[rows[0]['crossing']]} likely "
        f"than not once {key_phrase(view.key)} passes {view.threshold_text(rows[0])}"
    )
    if len(rows) > 1:
        again = (f"{words[r['crossing']]} likely past {view.threshold_text(r)}" for r in rows[1:])
        return f"{text}, and then {listing(again)}. The chance crosses half {len(rows)} times."
    return f"{text}. {_distance(view, rows[0])}".strip()


def _shift(view: View, row: Any) -> str:
    threshold = view.threshold_text(row)
    if not is_effect({f"diff{end}": row[f"shift{end}"] for end in ("", "_low", "_high")}):
        return f"the threshold is {threshold}, which is not clearly different."
    text = f"the threshold {'rises' if row['shift'] > 0 else 'falls'} to {threshold}"
    side = _side(view, row)
    return f"{text}. This scenario is {side} that point." if side else f"{text}."


def _own(view: View) -> tuple[float, float, float]:
    """The scenario's own value. Only an edge can have an interval."""
    if view.on_edge:
        edge, low, high = view.outcome.tables["edges"].iloc[0][["edge", "low", "high"]]
        return (edge, edge, edge) if pd.isna(low) else (edge, low, high)
    value = nan if view.own is None else view.own
    return value, value, value


def _side(view: View, row: Any) -> str:
    """Where the scenario lies from a threshold, if that is clear."""
    (_, own_low, own_high), (_, low, high) = _own(view), view.threshold(row)
    return PAST if own_low > high else SHORT if own_high < low else ""


def _distance(view: View, row: Any) -> str:
    """How far the scenario is from tipping."""
    if view.own is None:
        return ""
    (own, low, high), side = _own(view), _side(view, row)
    has = f"This scenario has {view.value_text(own)}"
    if view.on_edge:
        has = f"This scenario's edge is {wording.cell(own, low, high, decimals=2)}"
    if not side:
        return f"{has}, which is about at that threshold."
    if side == PAST or not view.on_edge:
        return f"{has}, which is {side} that threshold."
    threshold = view.threshold(row)[0]
    if low <= 0:
        return f"{has}: it would have to rise by {threshold - own:.2f} to get there."
    return f"{has}: it would have to be {threshold / own:.1f} times as large to get there."


def _no_crossing(view: View, row: Any) -> str:
    seen = f"{row['happened']} of {row['replicates']} replicates"
    if not row["key_acts"]:
        return (
            f"{key_phrase(view.key)} has no effect on the market, so there is no threshold. "
            f"{capitalised(view.event_name)} occurs in {seen}."
        )
    low, high = map(view.value_text, view.ends)
    course = f"as {key_phrase(view.key)} goes from {low} to {high}"
    level = {
        tables.NEVER: "stays less likely than not",
        tables.ALWAYS: "stays more likely than not",
        tables.UNCLEAR: "shows no clear threshold",
    }[row["crossing"]]
    text = f"{view.event_name} {level} {course}: it occurs in {seen}."
    if not row["happened"]:
        text = f"{view.event_name} occurs in none of {row['replicates']} replicates, {course}."
    if view.event == LOCK_IN and row["crossing"] == tables.NEVER:
        text += _instead(view.rows("replicates", row["arm"]))
    return text


def _instead(replicates: pd.DataFrame) -> str:
    upper = replicates[replicates["value"] >= replicates["value"].median()]
    shares = upper["ending"].value_counts(normalize=True)
    if shares.iloc[0] > 0.5 and (reason := INSTEAD.get(shares.index[0])):
        return f" At the higher values, the usual outcome is that {reason}."
    return ""


def _measured(view: View) -> str:
    if not view.on_edge:
        return ""
    edges = view.measured["edge"]
    text = (
        "The own-text edge is how much more a judge likes its own model's text than a rival "
        "model's, in standard deviations of its scores. Estimates from real data run from "
        f"{edges.min():.2f} to {edges.max():.2f}"
    )
    if len(hiring := edges[~view.measured["about"].isin([NOT_HIRING, ""])].dropna()):
        text += f", and those about hiring from {hiring.min():.2f} to {hiring.max():.2f}"
    return f"{text}."


def _rules(view: View) -> str:
    if (table := view.rows("rules")).empty:
        return ""
    firsts = table.drop_duplicates(RULE_COLUMNS)
    found, lead = firsts.dropna(subset="threshold"), "The rules of learning are assumed."
    if found.empty:
        return f"{lead} None of {len(firsts)} pairs of rules gives a threshold in this range."
    lowest = records(found.nsmallest(1, "threshold"))[0]
    return (
        f"{lead} Of {len(firsts)} pairs of rules, there is a threshold for {len(found)}. "
        f"The lowest is {view.threshold_text(lowest)}, with {view.setting(lowest)}."
    )


def _intensities(view: View) -> str:
    table = view.rows("intensities")
    if table.empty:
        return ""
    firsts = table.drop_duplicates(list(INTENSITIES))
    found, rest = firsts["threshold"].dropna() * view.scale, firsts[firsts["threshold"].isna()]
    lead = "How sharply each side follows its signal (its intensity) is assumed."
    if found.empty:
        return f"{lead} None of {len(firsts)} plausible settings gives a threshold in this range."
    ends = " to ".join(dict.fromkeys(map(view.value_text, found.agg(["min", "max"]))))
    if rest.empty:
        return f"{lead} Across plausible settings, the threshold with no policy is about {ends}."
    own = firsts.iloc[0][list(INTENSITIES)]
    is_duller = (rest[list(INTENSITIES)] < own).any(axis=1).all()
    where = ", where a side chooses less sharply" if is_duller else ""
    course = "there is no threshold in this range"
    if (rest["crossing"] == tables.NEVER).all():
        course = f"{view.event_name} stays unlikely over the whole range"
    return (
        f"{lead} In {len(found)} of {len(firsts)} plausible settings, the threshold with no policy "
        f"is about {ends}. In the rest{where}, {course}."
    )


def _why_edge(view: View) -> str:
    """Why a search with no --vary did not keep to evidence.strength."""
    if view.searched != EDGE or view.outcome.options["vary"]:
        return ""
    instead = "So this search adds to each judge's lift for its own text, and changes no other."
    first = view.outcome.tables["threshold"].iloc[0]
    if first["key"] != STRENGTH:
        return (
            "Scaling every lift with evidence.strength cannot reach an edge at which lock-in "
            f"starts, because this scenario's edge is negative or close to zero. {instead}"
        )
    replicates = view.outcome.tables["replicates"]
    return (
        f"Scaling every lift, up to evidence.strength = {first['range_high']:g}, does not make "
        f"lock-in likely.{_instead(replicates[replicates['key'] == STRENGTH])} {instead}"
    )


def _horizon(view: View) -> str:
    if view.key.casefold() == "rounds":
        return ""
    table, market = view.rows("threshold").drop_duplicates("arm"), view.outcome.market
    table = table[table["key_acts"] | ~table["key_acts"].any()]
    text = f"These are results after {wording.duration(market, table['rounds'].max())}"
    settled = table.set_index("arm")["settled"].astype("boolean")
    if settled.fillna(False).all():
        return f"{text}, by when they have settled."
    if view.outcome.market.long_run:
        unsettled = listing(settled.index[~settled.fillna(False)])
        return f"{text}, the cap of the long run. They have not clearly settled under {unsettled}."
    if len(moving := settled.index[~settled.fillna(True)]):
        text += f", when markets are still moving under {listing(moving)}"
    return f"{text}. A threshold can move with the horizon, and a long run follows it."


def _limits(view: View) -> Iterator[Finding]:
    table = view.rows("threshold").dropna(subset="threshold")
    vague = table.loc[~table["precise"], "arm"].unique()
    if len(vague) and view.outcome.options["precision"]:
        yield advice(
            f"The search under {listing(vague)} used up its replicates before it reached the "
            "precision asked for. Raise --replicates for a narrower interval."
        )
    margin = (table["range_high"] - table["range_low"]) / 100
    at_end = (table["low"] < table["range_low"] + margin) | (
        table["high"] > table["range_high"] - margin
    )
    if at_end.any():
        yield Finding(
            "at_an_end",
            f"The interval under {listing(table.loc[at_end, 'arm'].unique())} reaches an end of "
            "the range, so the threshold may lie outside it.",
        )
