"""What a search found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.reporting import wording
from simulator.reporting.definitions import capitalised, describe_arm
from simulator.reporting.wording import is_effect, records
from simulator.scenario.schema import BASELINE
from simulator.stats.summary import NO_MAJORITY
from simulator.studies.key_labels import key_phrase
from simulator.studies.tipping import tables
from simulator.studies.tipping.events import CONTROL_TOO, LOCK_IN, ONE_WINNER
from simulator.studies.tipping.spans import STRENGTH
from simulator.studies.tipping.view import View
from simulator.studies.variants import EDGE

INSTEAD = {  # What happens in place of lock-in.
    NO_MAJORITY: "no model keeps a majority, even from a head start",
    ONE_WINNER: "one model wins whichever starts ahead, which is dominance",
    CONTROL_TOO: "the market keeps its leader without any bias too, so the bias is not the cause",
}


def findings(view: View) -> list[str]:
    arms = view.outcome.options["arms"]
    # An arm that the key does not reach answers no question, so it comes last.
    ordered = sorted(arms, key=lambda arm: not view.rows("threshold", arm)["key_acts"].all())
    first, *others = (_arm(view, arm) for arm in ordered)
    parts = [first, _measured(view), *others, _intensities(view), _why_edge(view), _horizon(view)]
    return [part for part in (*parts, *_limits(view)) if part]


def _arm(view: View, arm: str) -> str:
    rows = records(view.rows("threshold", arm))
    under = "with no policy"
    if arm != BASELINE:
        under = f"under {arm} ({describe_arm(view.outcome.market, arm)})"
    if pd.isna(rows[0]["threshold"]):
        return f"{capitalised(under)}, {_no_crossing(view, rows[0])}"
    subject = f"{capitalised(under)}, {view.event_name}"
    words = {tables.RISES: "more", tables.FALLS: "less"}
    text = (
        f"{subject} becomes {words[rows[0]['crossing']]} likely than not once "
        f"{key_phrase(view.key)} passes {view.threshold_text(rows[0])}"
    )
    if len(rows) > 1:
        again = (f"{words[r['crossing']]} likely past {view.threshold_text(r)}" for r in rows[1:])
        return f"{text}, and then {listing(again)}. The chance crosses half {len(rows)} times."
    is_compared = pd.notna(rows[0]["shift"])
    return f"{text}. {_shift(view, rows[0]) if is_compared else _distance(view, rows[0])}".strip()


def _shift(view: View, row: Any) -> str:
    if not is_effect({f"diff{end}": row[f"shift{end}"] for end in ("", "_low", "_high")}):
        return "That is not clearly different from the threshold with no policy."
    return f"The policy moves the threshold by {view.shift_text(row)}."


def _distance(view: View, row: Any) -> str:
    """How far the scenario is from tipping."""
    if view.own is None:
        return ""
    middle, low, high = view.threshold(row)
    has = f"This scenario has {view.value_text(view.own)}"
    if view.on_edge:
        own = view.outcome.tables["edges"].iloc[0]
        has = f"This scenario's edge is {wording.cell(own['edge'], own['low'], own['high'])}"
        if own["low"] <= high and own["high"] >= low:
            return f"{has}, which cannot be told apart from that threshold."
    if low <= view.own <= high:
        return f"{has}, which is about at that threshold."
    if view.own > middle:
        return f"{has}, which is past that threshold."
    if not view.on_edge:
        return f"{has}, which is short of that threshold."
    if view.own <= 0 or own["low"] <= 0:
        return f"{has}: it would have to rise by {middle - view.own:.2f} to get there."
    return f"{has}: it would have to be {middle / view.own:.1f} times as large to get there."


def _no_crossing(view: View, row: Any) -> str:
    seen = f"{row['happened']} of {row['replicates']} replicates"
    if not row["key_acts"]:
        return (
            f"{key_phrase(view.key)} has no effect on the market, so there is no threshold. "
            f"{capitalised(view.event_name)} occurs in {seen}."
        )
    low, high = map(view.value_text, view.ends)
    level = {
        tables.NEVER: "stays less likely than not",
        tables.ALWAYS: "stays more likely than not",
        tables.UNCLEAR: "shows no clear threshold",
    }[row["crossing"]]
    text = (
        f"{view.event_name} {level} as {key_phrase(view.key)} goes from {low} to {high}: "
        f"it occurs in {seen}."
    )
    if view.event == LOCK_IN and row["crossing"] == tables.NEVER:
        text += _instead(view.rows("replicates", row["arm"]))
    return text


def _instead(replicates: pd.DataFrame) -> str:
    upper = replicates[replicates["value"] >= replicates["value"].median()]
    shares = upper["ending"].value_counts(normalize=True)
    if shares.iloc[0] > 0.5 and (reason := INSTEAD.get(shares.index[0])):
        return f" In most of those from the upper half of the range, {reason}."
    return ""


def _measured(view: View) -> str:
    if not view.on_edge:
        return ""
    measured = view.outcome.tables["edges"].iloc[1:]
    edges = measured["edge"]
    text = (
        "The own-text edge is how much more a judge scores its own model's text than a rival "
        f"model's, in standard deviations. In {len(edges)} estimates from real data it is "
        f"{edges.min():.2f} to {edges.max():.2f}"
    )
    if (view.rows("threshold", BASELINE)["low"] * view.scale).min() > edges.max():
        text += ", which is below the threshold"
    return f"{text}; a single pair of models reaches {measured['most'].max():.2f}."


def _intensities(view: View) -> str:
    table = view.rows("intensities")
    if table.empty:
        return ""
    firsts = table.drop_duplicates(list(table.columns[:2]))
    found, count = records(firsts.dropna(subset="threshold").sort_values("threshold")), len(firsts)
    lead = "How sharply each side follows its signal (its intensity) is assumed."
    if not found:
        return f"{lead} None of {count} plausible settings gives a threshold in this range."
    ends = [
        f"{view.threshold_text(row)} ({view.setting(row)})"
        for row in ([found[0], found[-1]] if found[1:] else found)
    ]
    text = f"{lead} In {len(found)} of {count} plausible settings, the threshold with no policy "
    text += f"runs from {' to '.join(ends)}." if found[1:] else f"is {ends[0]}."
    if len(found) < count:
        text += f" In the other {count - len(found)}, the chance does not cross half in this range."
    return text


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
    if view.outcome.options["long_run"]:
        unsettled = listing(settled.index[~settled.fillna(False)])
        return f"{text}, the cap of the long run. They have not clearly settled under {unsettled}."
    if len(moving := settled.index[~settled.fillna(True)]):
        text += f", when markets are still moving under {listing(moving)}"
    return f"{text}. A threshold can move with the horizon; --long-run follows it until it stops."


def _limits(view: View) -> Iterator[str]:
    table = view.rows("threshold").dropna(subset="threshold")
    vague = table.loc[~table["precise"], "arm"].unique()
    if len(vague) and view.outcome.options["precision"]:
        yield (
            f"The search under {listing(vague)} used up its replicates before it reached the "
            "precision asked for. Raise --replicates for a narrower interval."
        )
    margin = (table["range_high"] - table["range_low"]) / 100
    at_end = (table["low"] < table["range_low"] + margin) | (
        table["high"] > table["range_high"] - margin
    )
    if at_end.any():
        yield (
            f"The interval under {listing(table.loc[at_end, 'arm'].unique())} reaches an end of "
            "the range, so the threshold may lie outside it."
        )
